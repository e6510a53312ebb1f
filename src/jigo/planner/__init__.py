"""From a model to a plan: exact rewrites, one a file, and coordinates for what they leave."""

from jigo.planner.coordinates.centring import Centring, fitted_centring, group_effects
from jigo.planner.coordinates.density import Density
from jigo.planner.notes import block_note, quadrature_notes, sampling_notes
from jigo.planner.pipeline import Plan, make_plan
from jigo.planner.rewrite import Note, Pooling, Rewrite, listed
from jigo.planner.separable import by_label, owner
