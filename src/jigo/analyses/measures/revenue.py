"""Amounts with a long tail, such as orders, and revenue for each visitor.

A group's average order is Gamma. Unlike a LogNormal for each order, that centres on the true mean whatever the shape
of the tail. Its `shape` is worked out from the orders, and allows for what they leave unsure of their own variance.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

import jigo as jg
from jigo.analyses.measures.measure import Measure, Priors, by_row, rounded, weak_gamma
from jigo.analyses.measures.values import Mean, RawValues
from jigo.analyses.variances import BORROWED, order_variances
from jigo.api import Posterior
from jigo.distributions import Univariate
from jigo.model import Symbol
from jigo.statistics.tally import Tally

# Values are still amounts while refunds take back less than this share of each group's takings.
MOST_REFUNDED = 0.25
# Past this skewness and this variance / mean², the Normal interval of a mean covers too seldom.
LONG_TAIL_SKEW, LONG_TAIL_VARIANCE = 1, 0.5
# New orders are judged as if there were no more than this, so that a small drift in a large batch passes.
MOST_JUDGED = 100


class Amount(RawValues):
    """Every row is an order."""

    bounds, reserved = (0, math.inf), frozenset({"shape"})

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        return {"shape": 1 / self._variances}

    @cached_property
    def _variances(self) -> np.ndarray:
        return order_variances(self.tally)

    @property
    def errors(self) -> np.ndarray:
        def variance(x: Tally) -> np.ndarray:
            """Of one row. A few orders understate a group's own, so that of all groups is used where it is larger."""
            return x.total * x.mean / x.rows * (self._variances + x.zeros / x.rows)

        larger = np.maximum(variance(self.tally), variance(self.tally.overall()))
        return np.sqrt(np.where(larger > 0, larger, np.inf) / self.sizes)

    def data(self) -> dict[str, Any]:
        return {self.result: self.raw, self.size: self.sizes} | self.constants

    @property
    def _order_prior(self) -> Univariate:
        """At the scale of all orders, but not so high as to pull up a group whose orders are plainly smaller."""
        scale = np.min(2 * self.tally.mean[self.tally.weight >= 10], initial=self.tally.overall().mean[0] or 1)
        return jg.InverseGamma(1.5, rounded(1.5 * scale))

    def default_priors(self) -> Priors:
        return {"each": self._order_prior, "control": weak_gamma(self.tally.overall().mean[0], self.raw)}

    def observe(self, value: Symbol, key: Symbol | None, priors: Priors, is_separate: bool) -> None:
        shape = jg.column("shape") * jg.column(self.size)
        jg.observe(jg.column(self.result), jg.Gamma(shape, scale=by_row(value, key) / shape))

    def judged(self, result: np.ndarray, size: np.ndarray, code: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        groups, code = np.unique(code, return_inverse=True)
        new = Tally.of(*self.weighted(result, size), code, len(groups))
        return self._totals(new, np.minimum(new.weight, MOST_JUDGED)), groups

    def _totals(self, new: Tally, orders: np.ndarray) -> dict[str, Any]:
        return {self.result: new.with_zeros().mean, self.size: np.maximum(orders, 1)}


class Revenue(Amount):
    """A value for each visitor, often 0: the chance of buying, times the mean order."""

    reserved = frozenset({"buyers", "average_order", "shape"})

    def data(self) -> dict[str, Any]:
        buyers = self.tally.weight
        order = np.where(buyers > 0, self.tally.mean, np.nan)
        return {self.size: self.sizes, "buyers": buyers, "average_order": order} | self.constants

    @property
    def blank(self) -> dict[str, float]:
        return {self.size: 0, "buyers": 0, "average_order": np.nan}

    def default_priors(self) -> Priors:
        overall = self.tally.overall()
        control = weak_gamma((overall.mean[0] or 1) * (overall.weight[0] + 0.5) / overall.rows[0], self.raw)
        return {"each": jg.Beta(1, 1), "order": self._order_prior, "control": control}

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

    def _totals(self, new: Tally, orders: np.ndarray) -> dict[str, Any]:
        """With no order so far, there is no scale by which to judge one."""
        visitors = (new.rows * np.maximum(orders, 1) / np.maximum(new.weight, 1)).round()
        average = np.where((orders > 0) & self.tally.weight.any(), new.mean, np.nan)
        return {self.size: visitors, "buyers": orders, "average_order": average}


class SkewedMean(Amount):
    """The mean of long-tailed values, zeros included, as one Gamma average for each group."""

    @cached_property
    def constants(self) -> dict[str, np.ndarray]:
        # Like a variance, the share of zeros is borrowed from all groups until a group has some orders of its own.
        tally = self.tally
        share = (tally.weight + BORROWED) / (tally.rows + BORROWED * tally.rows.sum() / tally.weight.sum())
        return {"shape": share / (self._variances + 1 - share)}

    def data(self) -> dict[str, Any]:
        return super().data() | {self.result: np.maximum(self.raw, 1e-9 * self.tally.overall().mean)}

    def _totals(self, new: Tally, orders: np.ndarray) -> dict[str, Any]:
        """Rows that are all 0 show no units."""
        rows = (new.rows * np.maximum(orders, 1) / np.maximum(new.weight, 1)).round()
        return {self.result: np.where(new.total > 0, new.with_zeros().mean, np.nan), self.size: rows}

    def forecast_size(self, size: float) -> tuple[Any, Any]:
        return size, size

    def default_priors(self) -> Priors:
        overall = self.whole.overall().mean[0]
        each = jg.InverseGamma(0.5, rounded(0.5 * np.min(self.raw[self.tally.weight >= 10], initial=overall)))
        return {"each": each, "average": weak_gamma(overall, self.raw), "spread": jg.HalfNormal(1)}

    def pooled(self, key: Symbol, average: Symbol, spread: Symbol) -> Symbol:
        # Its mean is the average, and its sd is the spread times that.
        return jg.prior(self.name, jg.InverseGamma(2 + 1 / spread**2, average * (1 + 1 / spread**2)), per=key)

    def shrinkage(self, posterior: Posterior) -> np.ndarray:
        worth = 1 + posterior["spread"].draws.reshape(-1, 1) ** -2.0
        return (worth / (worth + self.constants["shape"] * self.sizes)).mean(0)


def has_large_refunds(tally: Tally) -> bool:
    """Takings are the total less the negative values, which are −∞ where a file did not keep them."""
    return bool((-tally.negative * (1 - MOST_REFUNDED) > MOST_REFUNDED * tally.total).any())


def is_long_tailed(tally: Tally) -> bool:
    variance, third = (tally.sum(a).sum() / tally.weight.sum() for a in (2, 3))
    return third > LONG_TAIL_SKEW * variance**1.5 and variance > LONG_TAIL_VARIANCE * tally.overall().mean[0] ** 2


def measure_of_values(tally: Tally, prior: Univariate | None) -> type[Measure]:
    """The model that suits raw values. A `prior` between 0 and 1 can be on the chance of buying, and others cannot."""
    if has_large_refunds(tally):
        return Mean
    if prior is not None:
        is_chance = prior.support()[0] >= 0 and prior.support()[1] <= 1
        return Revenue if is_chance and (tally.zeros.any() or tally.mean.max() > 1) else Mean
    return Revenue if tally.zeros.any() else Amount if is_long_tailed(tally) else Mean
