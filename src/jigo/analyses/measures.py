"""The kinds of result that an analysis can estimate: how each is tallied, its default priors and its model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.rows import Tally
from jigo.distributions import Distribution
from jigo.distributions.parameters import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain
from jigo.model import Symbol

Priors = dict[str, Distribution]
# The groups get a variance each if they differ so much that one for all has a smaller p-value than this.
UNEQUAL_VARIANCES = 0.001


class Measure(ABC):
    """A result and its size are two columns. `name` is what the model calls each group's true value."""

    name: ClassVar[str]
    # The options that name those columns, and what the columns may hold.
    options: ClassVar[tuple[str, str]]
    domains: ClassVar[tuple[Domain, Domain]]
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    # What a row's result and size must not be, and the remedy.
    rule: ClassVar[str] = ""

    def __init__(self, tally: Tally, result: str, size: str) -> None:
        self.tally, self.totals, self.result, self.size = tally, tally.by_label(), result, size

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return np.zeros(len(result), bool)

    @staticmethod
    def tallied(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's size, weight and mean."""
        return size, size, result / np.where(size > 0, size, 1)

    @property
    def kept(self) -> Tally:
        """The rows that the model sees, and an update starts from."""
        return self.totals

    @property
    def raw(self) -> np.ndarray:
        return np.where(self.totals.weight > 0, self.totals.mean, np.nan)

    @property
    def visitors(self) -> np.ndarray | None:
        """How many were assigned to each group, if that is known."""
        return self.totals.size

    @property
    def notes(self) -> list[str]:
        return []

    def data(self) -> dict[str, Any]:
        return {self.result: self.kept.total.round(), self.size: self.kept.size}

    @abstractmethod
    def default_priors(self) -> Priors:
        """For "each" group on its own, and for the "average" and "spread" of pooled groups, among others."""

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        """Declare each group's value, as drawn from a population."""
        return jg.prior(self.name, jg.Normal(average, spread), per=key)

    def separate(self, key: Symbol | None, priors: Priors) -> Symbol:
        return jg.prior(self.name, priors["each"], per=key)

    @abstractmethod
    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        """State the likelihood, given the value of each label of `key`. `is_separate` if `separate` declared it."""


class Chance(Measure):
    name, options, domains, bounds = "rate", ("successes", "trials"), (COUNT, COUNT), (0, 1)
    rule = "Successes cannot outnumber trials, and without trials= each row is one trial."

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return result > size

    def default_priors(self) -> Priors:
        typical = (self.totals.total.sum() + 0.5) / (self.totals.size.sum() + 1)
        # Jeffreys's prior, but with a mean of no more than ten times the rarer outcome's share.
        average = jg.Beta(*(max(0.5, _rounded(0.05 / share)) for share in (1 - typical, typical)))
        return {"each": jg.Beta(1, 1), "average": average, "spread": jg.HalfNormal(1)}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        # 1/a + 1/b = spread², which is about the variance of the logit.
        return jg.prior(self.name, jg.Beta(1 / (spread**2 * (1 - average)), 1 / (spread**2 * average)), per=key)

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        jg.observe(jg.column(self.result), jg.Binomial(jg.column(self.size), _by_row(value, key)))


class Count(Measure):
    name, options, domains, bounds = "rate", ("events", "exposure"), (COUNT, NON_NEGATIVE), (0, math.inf)
    rule = "Events need an exposure above 0."

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return (result > 0) & (size == 0)

    @property
    def kept(self) -> Tally:
        return self.tally

    @property
    def visitors(self) -> np.ndarray | None:
        """The exposure, if it could be a number of them. Whether it is, only the user knows."""
        return self.totals.size if np.all(self.totals.size % 1 == 0) else None

    @property
    def is_repeated(self) -> bool:
        """Only several rows of one group can tell overdispersion from the differences between groups."""
        return len(self.tally.code) > len(self.tally.labels)

    @property
    def notes(self) -> list[str]:
        poisson = (
            "With one row for each total, the counts are taken to vary by Poisson chance alone. "
            "Give several rows, such as one for each day, to allow for more variation than that."
        )
        return [] if self.is_repeated else [poisson]

    def default_priors(self) -> Priors:
        weak = _weak_gamma((self.totals.total.sum() + 0.5) / self.totals.size.sum())
        # Of the rate from one unit of exposure to the next, as a share: about 1 for a typical row.
        variation = jg.HalfNormal(_rounded(math.sqrt(np.median(self.tally.size))))
        return {"each": weak, "average": weak, "spread": jg.HalfNormal(1), "variation": variation}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        if self.is_repeated:  # sampled, for which the log scale is the better
            return jg.derived(self.name, jg.exp(jg.prior("log_rate", jg.Normal(jg.log(average), spread), per=key)))
        return jg.prior(self.name, jg.Gamma(1 / spread**2, rate=1 / (spread**2 * average)), per=key)

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        mean = _by_row(value, key) * (exposure := jg.column(self.size))
        if not self.is_repeated:
            return jg.observe(jg.column(self.result), jg.Poisson(mean))
        # A dispersion in step with the exposure makes one row of a week the sum of seven days.
        dispersion = exposure / jg.prior("variation", priors["variation"]) ** 2
        return jg.observe(jg.column(self.result), jg.NegativeBinomial(mean=mean, dispersion=dispersion))


class Measured(Measure):
    """Values with known standard errors."""

    name, options, domains = "mean", ("value", "se"), (REAL, POSITIVE)

    @staticmethod
    def tallied(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.ones(len(size)), size**-2.0, result

    @property
    def visitors(self) -> np.ndarray | None:
        return None

    def data(self) -> dict[str, Any]:
        return {self.result: self.totals.mean, self.size: self.totals.weight**-0.5}

    def default_priors(self) -> Priors:
        return _normal_priors(self.totals.mean, np.median(self.totals.weight**-0.5))

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        jg.observe(jg.column(self.result), jg.Normal(_by_row(value, key), jg.column(self.size)))


class Mean(Measure):
    """Raw values. The model sees each group's average and its sum of squares, which say all that the rows do."""

    name, options, domains = "mean", ("value", "rows"), (REAL, COUNT)

    @property
    def variance(self) -> float:
        """Within groups. Where they show none, the nearest thing that the values have to a scale."""
        totals, overall = self.totals, self.totals.overall()
        within = totals.squares.sum() / max((totals.size - 1).sum(), 1)
        return float(within or overall.squares[0] / overall.size[0] or overall.mean[0] ** 2 or 1)

    @property
    def typical_variance(self) -> float:
        """The geometric mean of the groups' own, which one wild group cannot carry off."""
        if not self.totals.squares.any():
            return self.variance
        degrees = self.totals.size - 1
        own = np.maximum(self.totals.squares / np.maximum(degrees, 1), 1e-3 * self.variance)
        return math.exp(np.average(np.log(own), weights=degrees))

    @property
    def has_own_variances(self) -> bool:
        """Bartlett's test."""
        degrees = self.totals.size[self.totals.size > 1] - 1
        if len(degrees) < 2:
            return False
        statistic = degrees.sum() * math.log(self.variance / self.typical_variance)
        correction = 1 + ((1 / degrees).sum() - 1 / degrees.sum()) / (3 * (len(degrees) - 1))
        return bool(special.chdtrc(len(degrees) - 1, max(statistic, 0) / correction) < UNEQUAL_VARIANCES)

    def data(self) -> dict[str, Any]:
        totals = self.totals
        squares = np.where(totals.size > 1, np.maximum(totals.squares, 1e-12 * self.variance), np.nan)
        return {self.result: totals.mean, self.size: totals.size, "squares": squares}

    def default_priors(self) -> Priors:
        variance = jg.InverseGamma(0.1, _rounded(0.1 * self.variance))
        own = jg.InverseGamma(0.5, _rounded(0.5 * self.typical_variance))
        return _normal_priors(self.totals.mean, math.sqrt(self.variance)) | {"variance": variance, "variances": own}

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        own, rows = key if self.has_own_variances else None, jg.column(self.size)
        variance = _by_row(jg.prior("variance", priors["variance" if own is None else "variances"], per=own), own)
        jg.observe(jg.column(self.result), jg.Normal(_by_row(value, key), variance=variance / rows))
        jg.observe(jg.column("squares"), jg.Gamma(jg.maximum(rows - 1, 1) / 2, scale=2 * variance))


class Revenue(Measure):
    """A value for each visitor, often 0: the chance of buying, times the mean order.

    An arm's average order is Gamma. Unlike a LogNormal for each order, that centres on the true mean whatever the
    shape of the tail. The orders only estimate its variance, so it is as wide as the Student's t that allows for that.
    """

    name, options, domains, bounds = "mean", ("value", "rows"), (NON_NEGATIVE, COUNT), (0, math.inf)

    @staticmethod
    def tallied(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return size, 1.0 * (result > 0), result

    @property
    def raw(self) -> np.ndarray:
        return self.totals.total / self.totals.size

    def data(self) -> dict[str, Any]:
        totals, buyers = self.totals, self.totals.weight
        order = np.where(buyers > 0, totals.mean, np.nan)
        # Each arm's variance / mean², with ten more orders at that of all arms, and four more there at 2.
        degrees, squares = np.maximum(buyers - 1, 0), np.nan_to_num(totals.squares / order**2)
        common = (squares.sum() + 4 * 2) / (degrees.sum() + 4)
        shape = (degrees + 10) / (squares + 10 * common)
        # From n Gamma orders, variance / mean² has a relative variance of 2(1 + 1/shape)/n. A χ² has 2/degrees.
        freedom = np.maximum((degrees + 4) / (1 + 1 / shape), 2)
        shape *= (special.ndtri(0.975) / special.stdtrit(freedom, 0.975)) ** 2
        return {self.size: totals.size, "buyers": buyers, "average_order": order, "shape": shape}

    def default_priors(self) -> Priors:
        overall = self.totals.overall()
        order = overall.mean[0] or 1
        control = _weak_gamma(order * (overall.weight[0] + 0.5) / overall.size[0])
        return {"each": jg.Beta(1, 1), "order": jg.InverseGamma(1.5, _rounded(1.5 * order)), "control": control}

    def separate(self, key: Symbol | None, priors: Priors) -> Symbol:
        self._rate, self._order = jg.prior("rate", priors["each"], per=key), jg.prior("order", priors["order"], per=key)
        return jg.derived(self.name, self._rate * self._order)

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        rate = self._rate if is_separate else jg.prior("rate", priors["each"], per=key)
        order = self._order if is_separate else jg.derived("order", value / rate)
        buyers = jg.column("buyers")
        jg.observe(buyers, jg.Binomial(jg.column(self.size), rate[key]))
        shape = jg.column("shape") * jg.maximum(buyers, 1)
        jg.observe(jg.column("average_order"), jg.Gamma(shape, scale=order[key] / shape))


class Lift(Measured):
    """Lifts that were measured elsewhere, with their standard errors."""

    name, options = "lift", ("lift", "se")

    def default_priors(self) -> Priors:
        return {"each": jg.Normal(0, 1)}


MEASURES: dict[str, type[Measure]] = {each.__name__: each for each in (Chance, Count, Measured, Mean, Revenue, Lift)}


def _by_row(value: Symbol, key: Symbol | None) -> Symbol:
    return value if key is None else value[key]


def _weak_gamma(typical: float) -> Distribution:
    """Jeffreys's prior for a rate, with a mean of ten times the typical one."""
    return jg.Gamma(0.5, rate=_rounded(0.05 / typical))


def _normal_priors(means: np.ndarray, noise: float) -> Priors:
    unit = _rounded(math.hypot(means.std(), noise))
    wide = jg.Normal(round(means.mean(), 1 - math.floor(math.log10(unit))), _rounded(100 * unit))
    return {"each": wide, "average": wide, "spread": jg.HalfStudentT(3, unit)}


def _rounded(x: float) -> float:
    return float(f"{x:.2g}")
