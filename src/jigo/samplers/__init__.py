"""Markov chain samplers. They see a kernel, never a model."""

from jigo.samplers.kernel import Target
from jigo.samplers.metropolis.sampler import Metropolis
from jigo.samplers.nuts.initial_points import NoStartingPoint
from jigo.samplers.nuts.sampler import Nuts
from jigo.samplers.transitions import Ending, Transitions

__all__ = ["Ending", "Metropolis", "NoStartingPoint", "Nuts", "Target", "Transitions"]
