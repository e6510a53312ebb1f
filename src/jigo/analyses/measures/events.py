"""Successes in trials, and events in an exposure."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

import jigo as jg
from jigo.analyses.measures.measure import Measure, Priors, by_row, rounded, weak_gamma
from jigo.analyses.variances import FEW_GROUPS, design_effects
from jigo.distributions.parameters import COUNT, NON_NEGATIVE
from jigo.model import Symbol

# Rows are taken for totals if no group has ten. So are rows of a hundred or more on average, if no group has a
# hundred of them or all have as many, give or take two, which chance seldom deals.
FEWEST_UNITS, LARGE_ROW, MANY_ROWS = 10, 100, 100
# Among many groups, none is cut to fewer expected events than this.
FEWEST_EVENTS = 3


def are_totals(rows: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether each group's rows look like totals by day or segment, and not like units."""
    are_large = sizes.sum() >= LARGE_ROW * rows.sum()
    return bool(rows.max() < FEWEST_UNITS or (are_large and (rows.max() < MANY_ROWS or np.ptp(rows) <= 2)))


class Totals(Measure):
    """The model sees each group's two totals. Where rows differ by more than chance, it also sees their `excess`:
    the variance of the total is 1 + excess times that of independent trials or events.
    """

    name, reserved = "rate", frozenset({"excess"})

    @staticmethod
    def weighted(result: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return result / size, size

    @staticmethod
    @abstractmethod
    def unit_variance(rate: np.ndarray, size: np.ndarray) -> np.ndarray:
        """That of one trial, or of one unit of exposure."""

    @property
    def sizes(self) -> np.ndarray:
        return self.tally.weight

    @cached_property
    def effects(self) -> np.ndarray:
        return design_effects(self.tally, self.unit_variance(self.raw, self.sizes), self.level)

    @property
    def visitors(self) -> np.ndarray | None:
        """The rows, unless they look like totals by day or segment. Only the user knows if an exposure counts them."""
        if self.level and not are_totals(self.tally.rows, self.sizes):
            return self.tally.rows
        return self.sizes if np.all(self.sizes % 1 == 0) else None

    @property
    def errors(self) -> np.ndarray:
        # A few events understate a group's own variance, so that of all groups is used where it is larger.
        both = self.tally, self.tally.overall()
        own, overall = (self.unit_variance(self._smoothed(x.total, x.weight), x.weight) for x in both)
        return np.sqrt(self.effects * np.maximum(own, overall) / self.sizes)

    @staticmethod
    def _smoothed(result: Any, size: Any) -> Any:
        return (result + 0.5) / size

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        return {"excess": self.effects - 1} if self.effects.max() > 1 else {}

    @property
    def notes(self) -> list[str]:
        if self.effects.max() == 1 or self.keeps_rows:
            return []
        return [
            f"The rows differ by more than chance, so the intervals are about {np.median(self.effects) ** 0.5:.2g} "
            f"times as wide as the totals alone would give. That takes each row for one unit, such as a user. If the "
            "rows only add up unrelated visits by day or segment, give independent=True or --independent."
        ]

    def data(self) -> dict[str, Any]:
        return {self.result: self.tally.total.round(), self.size: self.sizes} | self.constants


class Chance(Totals):
    options, domains, bounds = ("successes", "trials"), (COUNT, COUNT), (0, 1)
    rule = "Successes cannot outnumber trials, and without trials= each row is one trial."

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return result > size

    @staticmethod
    def unit_variance(rate: np.ndarray, size: np.ndarray) -> np.ndarray:
        return rate * (1 - rate) * size / np.maximum(size - 1, 1)

    @staticmethod
    def _smoothed(result: Any, size: Any) -> Any:
        return (result + 0.5) / (size + 1)

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        """A BetaBinomial whose a + b is n / excess has the design effect (1 + excess) / (1 + excess / n), at most n."""
        n, effects = self.sizes, self.effects
        return {"excess": (effects - 1) / np.maximum(1 - effects / n, 0.01)} if effects.max() > 1 else {}

    def default_priors(self) -> Priors:
        # Jeffreys's prior, but with a mean of no more than ten times the rarer outcome's share. One huge group must not
        # set that far below the others'.
        overall, typical = self._smoothed(self.tally.total.sum(), self.sizes.sum()), self.raw.mean()
        shares = max(1 - overall, (1 - typical) / 2), max(overall, typical / 2)
        average = jg.Beta(*(max(0.5, rounded(0.05 / share)) for share in shares))
        return {"each": jg.Beta(1, 1), "average": average, "spread": jg.HalfNormal(1)}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        # 1/a + 1/b = spread², which is about the variance of the logit.
        return jg.prior(self.name, jg.Beta(1 / (spread**2 * (1 - average)), 1 / (spread**2 * average)), per=key)

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        trials, rate = jg.column(self.size), by_row(value, key)
        if not self.constants:
            return jg.observe(jg.column(self.result), jg.Binomial(trials, rate))
        weight = jg.maximum(trials, 1) / jg.column("excess")
        return jg.observe(jg.column(self.result), jg.BetaBinomial(trials, rate * weight, (1 - rate) * weight))


class EffectiveChance(Chance):
    """The model sees as many independent trials as each group's rows are worth. That is a little rougher than a
    BetaBinomial, but it is conjugate, and so serves any number of groups, pooled or not.
    """

    reserved = frozenset()

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        return {}

    def data(self) -> dict[str, Any]:
        n, successes, overall = self.sizes, self.tally.total.round(), self.tally.overall().mean
        is_common = successes > n / 2
        rare = np.where(is_common, n - successes, successes)
        # Among many groups, rounding very few events would bias their average.
        fewest = FEWEST_EVENTS * (len(n) > FEW_GROUPS) + 1e-9
        effects = np.minimum(self.effects, np.maximum(n * np.minimum(overall, 1 - overall) / fewest, 1))
        kept = np.maximum((rare / effects).round(), rare > 0)
        trials = np.maximum(np.where(rare > 0, n * kept / np.maximum(rare, 1), n / effects).round(), 1)
        return {self.result: np.where(is_common, trials - kept, kept), self.size: trials}

    def forecast_size(self, size: float) -> tuple[Any, Any]:
        trials = np.maximum((size / self.effects).round(), 1)
        return (trials, size / trials) if self.effects.max() > 1 else (size, 1)


class Count(Totals):
    options, domains, bounds = ("events", "exposure"), (COUNT, NON_NEGATIVE), (0, math.inf)
    rule = "Events need an exposure above 0."

    @staticmethod
    def breaks_rule(result: np.ndarray, size: np.ndarray) -> np.ndarray:
        return (result > 0) & (size == 0)

    @staticmethod
    def unit_variance(rate: np.ndarray, size: np.ndarray) -> np.ndarray:
        return rate

    @property
    def is_repeated(self) -> bool:
        """Only several rows of one group can tell overdispersion from the differences between groups."""
        return bool(self.tally.rows.max() > 1)

    @property
    def notes(self) -> list[str]:
        poisson = (
            "With one row for each total, the counts are taken to vary by Poisson chance alone. "
            "Give several rows, such as one for each day, to allow for more variation than that."
        )
        return super().notes if self.is_repeated else [poisson]

    def default_priors(self) -> Priors:
        weak = weak_gamma(self._smoothed(self.tally.total.sum(), self.sizes.sum()), self.raw)
        return {"each": weak, "average": weak, "spread": jg.HalfNormal(1)}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        return jg.prior(self.name, jg.Gamma(1 / spread**2, rate=1 / (spread**2 * average)), per=key)

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        mean = by_row(value, key) * jg.column(self.size)
        if not self.constants:
            return jg.observe(jg.column(self.result), jg.Poisson(mean))
        return jg.observe(jg.column(self.result), jg.NegativeBinomial(mean=mean, dispersion=mean / jg.column("excess")))


class CountByRow(Count):
    """The model sees every row, and so learns how one varies, as a forecast needs."""

    keeps_rows, reserved = True, frozenset()

    @property
    def code(self) -> np.ndarray:
        return self.rows["code"]

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        return {}

    def data(self) -> dict[str, Any]:
        return {self.result: self.rows["result"], self.size: self.rows["size"]}

    def default_priors(self) -> Priors:
        # Of the rate from one unit of exposure to the next, as a share: about 1 for a typical row.
        return super().default_priors() | {"variation": jg.HalfNormal(rounded(math.sqrt(np.median(self.rows["size"]))))}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        if not self.is_repeated:
            return super().pooled(key, average, spread)
        # This one is sampled, for which the log scale is the better.
        return jg.derived(self.name, jg.exp(jg.prior("log_rate", jg.Normal(jg.log(average), spread), per=key)))

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        if not self.is_repeated:
            return super().observe(value, key, priors, is_separate)
        # A dispersion in step with the exposure makes one row of a week the sum of seven days.
        exposure = jg.column(self.size)
        dispersion = exposure / jg.prior("variation", priors["variation"]) ** 2
        family = jg.NegativeBinomial(mean=by_row(value, key) * exposure, dispersion=dispersion)
        return jg.observe(jg.column(self.result), family)
