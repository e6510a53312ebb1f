"""Small models of the kinds that a statistician writes, each with its true posterior."""

from . import bounds, changes, conflicts, curves, hierarchies, mixtures, switches
from .cases import CASES, GRID_ERROR, trial, truth_of
