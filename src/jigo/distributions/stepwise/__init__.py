"""Distributions of a bound model in which each step along a timeline is drawn given the steps before it."""

from jigo.distributions.stepwise.base import Stepwise
from jigo.distributions.stepwise.hidden_chain import HiddenChain
from jigo.distributions.stepwise.in_turn import Feedback, Site
from jigo.distributions.stepwise.markov import MarkovProcess
