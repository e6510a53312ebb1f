"""Means of raw values, and of values with known standard errors."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.measures.measure import Measure, Priors, by_row, rounded
from jigo.analyses.variances import widening
from jigo.distributions.parameters import COUNT, POSITIVE, REAL
from jigo.model import Symbol
from jigo.statistics.tally import Tally

# The groups get a variance each if they differ so much that one for all has a smaller p-value than this.
UNEQUAL_VARIANCES = 0.001
# Five rows from a long tail have about twice this skewness.
SKEWED = 0.3


class Measured(Measure):
    """Values with known standard errors."""

    name, options, domains = "mean", ("value", "se"), (REAL, POSITIVE)

    @staticmethod
    def weighted(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return result, size**-2.0

    @property
    def visitors(self) -> np.ndarray | None:
        return None

    @property
    def errors(self) -> np.ndarray:
        return self.tally.weight**-0.5

    def data(self) -> dict[str, Any]:
        return {self.result: self.raw, self.size: self.errors}

    def default_priors(self) -> Priors:
        return _normal_priors(self.raw, np.median(self.errors))

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        jg.observe(jg.column(self.result), jg.Normal(by_row(value, key), jg.column(self.size)))


class Lift(Measured):
    """Lifts that were measured elsewhere, with their standard errors."""

    name, options = "lift", ("lift", "se")

    def default_priors(self) -> Priors:
        return {"each": jg.Normal(0, max(1, rounded(5 * abs(self.raw).max())))}


class RawValues(Measure):
    """A raw value in each row. Zeros are tallied apart, so that more rows can still decide between the models."""

    name, options, domains = "mean", ("value", "rows"), (REAL, COUNT)

    @staticmethod
    def weighted(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return result, 1.0 * (result != 0)

    @cached_property
    def whole(self) -> Tally:
        return self.tally.with_zeros()

    @property
    def raw(self) -> np.ndarray:
        return self.whole.mean


class Mean(RawValues):
    """The model sees each group's average and its sum of squares, which say all that Normal rows do."""

    @cached_property
    def variance(self) -> float:
        """Within groups. Where they show none, the nearest thing that the values have to a scale."""
        within, overall = self.whole.squares.sum() / max((self.sizes - 1).sum(), 1), self.whole.overall()
        return float(within or overall.squares[0] / overall.rows[0] or overall.mean[0] ** 2 or 1)

    @property
    def typical_variance(self) -> float:
        """The geometric mean of the groups' own, which one wild group cannot carry off."""
        if not self.whole.squares.any():
            return self.variance
        degrees = self.sizes - 1
        own = np.maximum(self.whole.squares / np.maximum(degrees, 1), 1e-3 * self.variance)
        return math.exp(np.average(np.log(own), weights=degrees))

    @property
    def has_own_variances(self) -> bool:
        """Bartlett's test, with Box's (1953) allowance for long tails, which make equal variances look unequal."""
        degrees = self.sizes[self.sizes > 1] - 1
        if len(degrees) < 2:
            return False
        statistic = degrees.sum() * math.log(self.variance / self.typical_variance)
        correction = 1 + ((1 / degrees).sum() - 1 / degrees.sum()) / (3 * (len(degrees) - 1))
        correction *= max((self._kurtosis - 1) / 2, 1)
        return bool(special.chdtrc(len(degrees) - 1, max(statistic, 0) / correction) < UNEQUAL_VARIANCES)

    @property
    def _kurtosis(self) -> float:
        """Within groups. Unequal variances raise that of all rows together, so it is the groups' own if they are
        symmetric. A skewed group's mean and variance err together, and variances of their own would bias the average.
        """
        if not len(whole := self.whole[self.whole.squares > 0]):
            return 3
        skew, own = (whole.sum(a) / whole.rows / (whole.squares / whole.rows) ** (a / 2) for a in (3, 4))
        if abs(np.average(skew, weights=whole.rows)) > SKEWED:
            return self.sizes.sum() * whole.sum(4).sum() / whole.squares.sum() ** 2
        return float(np.average(own, weights=whole.rows))

    @property
    def errors(self) -> np.ndarray:
        degrees = np.maximum(self.sizes - 1, 1)
        own = self.whole.squares / degrees * widening(degrees)
        common = self.variance * widening(np.maximum((self.sizes - 1).sum(), 1))
        return np.sqrt(np.where(self.has_own_variances & (own > 0), own, common) / self.sizes)

    def data(self) -> dict[str, Any]:
        squares = np.where(self.sizes > 1, np.maximum(self.whole.squares, 1e-12 * self.variance), np.nan)
        return {self.result: self.raw, self.size: self.sizes, "squares": squares}

    def forecast_size(self, size: float) -> tuple[Any, Any]:
        return size, size

    def judged(self, result: np.ndarray, size: np.ndarray, code: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """Values that never varied give no scale by which to judge others."""
        return super().judged(result if self.whole.squares.any() else result * np.nan, size, code)

    def default_priors(self) -> Priors:
        variance = jg.InverseGamma(0.1, rounded(0.1 * self.variance))
        own = jg.InverseGamma(0.5, rounded(0.5 * self.typical_variance))
        return _normal_priors(self.raw, math.sqrt(self.variance)) | {"variance": variance, "variances": own}

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        own, rows = key if self.has_own_variances else None, jg.column(self.size)
        variance = by_row(jg.prior("variance", priors["variance" if own is None else "variances"], per=own), own)
        jg.observe(jg.column(self.result), jg.Normal(by_row(value, key), variance=variance / rows))
        jg.observe(jg.column("squares"), jg.Gamma(jg.maximum(rows - 1, 1) / 2, scale=2 * variance))


def _normal_priors(means: np.ndarray, noise: float) -> Priors:
    unit = rounded(math.hypot(means.std(), noise))
    wide = jg.Normal(round(means.mean(), 1 - math.floor(math.log10(unit))), rounded(100 * unit))
    return {"each": wide, "average": wide, "spread": jg.HalfStudentT(3, unit)}
