"""Probability distributions, one family a file. Each is a plain value and a part of a model."""

from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import Domain, Parameter, deferring_checks
from jigo.distributions.univariate import Univariate
