"""Markov chains in NumPy alone: the Metropolis-Hastings rule, its proposals, and finite chains solved exactly."""

from jigo.markov.acceptance import log_acceptance
from jigo.markov.finite import MarkovChain
from jigo.markov.proposals import Independence, Moves, Proposal, RandomWalk, UniformWindow
