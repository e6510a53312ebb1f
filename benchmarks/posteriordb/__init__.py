"""One port of each kind of model in posteriordb (github.com/stan-dev/posteriordb), which keeps the data."""

from . import hierarchies, latent, regressions, series
from .ports import PORTS, UNWRITTEN
