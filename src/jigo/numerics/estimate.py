"""A number with its error, kept by source so that what two estimates share cancels in their difference."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# From the most accurate to the least.
METHODS = ("exact", "quadrature", "monte carlo", "bridge sampling", "laplace approximation")


@dataclass(frozen=True)
class Estimate:
    """`errors` holds a signed number or a vector for each independent source. Their squares add up to the variance."""

    value: float
    method: str = "exact"
    errors: Mapping[object, Any] = field(default_factory=dict)

    @staticmethod
    def within(value: float, error: float, method: str) -> Estimate:
        """With an error that is all its own."""
        return Estimate(float(value), method, {object(): float(error)})

    @property
    def error(self) -> float:
        return math.sqrt(sum(np.sum(np.square(each)) for each in self.errors.values()))

    def __add__(self, other: Estimate) -> Estimate:
        errors = {key: self.errors.get(key, 0) + other.errors.get(key, 0) for key in {**self.errors, **other.errors}}
        return Estimate(self.value + other.value, max(self.method, other.method, key=METHODS.index), errors)

    def __sub__(self, other: Estimate) -> Estimate:
        return self + other.times(-1)

    def times(self, factor: float) -> Estimate:
        return Estimate(factor * self.value, self.method, {key: factor * each for key, each in self.errors.items()})


def log_sum(logs: list[Estimate]) -> Estimate:
    """The log of the sum of their exponentials."""
    log_total = float(np.logaddexp.reduce([each.value for each in logs]))
    shares = (each.times(math.exp(each.value - log_total)) for each in logs if each.value > -math.inf)
    weighted = sum(shares, Estimate(0.0))
    return Estimate(log_total, weighted.method, weighted.errors)
