"""Markov chain samplers. They see a kernel, never a model."""

from jigo.samplers.kernel import Target
from jigo.samplers.metropolis import Metropolis
from jigo.samplers.nuts import Nuts
from jigo.samplers.starts import NoStartingPoint
from jigo.samplers.transitions import Ending, Transitions

__all__ = ["Ending", "Metropolis", "NoStartingPoint", "Nuts", "Target", "Transitions"]
