"""Runs a plan: the one place where the compiler meets the samplers. Both are imported only if needed."""

from jigo.engine.batches import values_of
from jigo.engine.part import Part, WeightedNodes
from jigo.engine.parts import sampled_in
from jigo.engine.recovery import concrete, draws_of
from jigo.engine.solving import Earlier, planned_notes, solve
