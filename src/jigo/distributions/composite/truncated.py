"""Truncated(d, lower=, upper=): the density f(x) / P(lower ≤ X ≤ upper) on that window."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite import quantiles
from jigo.distributions.composite.composite import Bounded
from jigo.distributions.continuous.uniform import Uniform
from jigo.distributions.parts import Slice, SliceOrAtom, Window, is_always, log_mass, scaled, within
from jigo.distributions.summaries.shortcuts import is_unimodal
from jigo.distributions.univariate import Univariate
from jigo.expr import Expr, Operand, Value

# The least probability that is handed to the quantile function of the base.
_TINY = 1e-280


class Truncated(Bounded):
    """`base`, given that it lies between the bounds, which are inclusive.

    An improper base is flat. It stays improper on a half-line, and is uniform between finite bounds.
    """

    def _check_improper(self, component: Univariate) -> None:
        """Truncation is the one change that an improper base allows."""

    @property
    def proper(self) -> bool:  # type: ignore[override]
        return self.base.proper or (self._is_closed("lower") and self._is_closed("upper"))

    def _is_closed(self, side: str) -> bool:
        bound = getattr(self, side)
        if isinstance(bound, Expr):
            is_finite = bool(bound.unknowns or np.isfinite(ex.array(bound)).all())
        else:
            bounds = bound.values() if isinstance(bound, dict) else [bound]
            is_finite = all(isinstance(each, Operand) or np.isfinite(each).all() for each in bounds)
        return is_finite or (isinstance(self.base, Truncated) and self.base._is_closed(side))

    def conditions(self) -> Sequence[tuple[Value, str]]:
        is_ordered = self.lower <= self.upper if self.has_atoms else self.lower < self.upper
        return [
            (is_ordered, "lower must be less than upper"),
            (self.log_kept() > -np.inf, "there must be some probability between the bounds"),
        ]

    def support(self) -> tuple[Value, Value]:
        return Window(self.lower, self.upper).cut(*self.base.support(), self.discrete)

    def contains(self, x: Value) -> Value:
        return Window(self.lower, self.upper).holds(x) & self.base.contains(x)

    def _kept(self) -> list[SliceOrAtom]:
        return within(self.base.parts(), Window(self.lower, self.upper))

    def log_kept(self) -> Value:
        if self.base.proper:
            return log_mass(self._kept())
        lower, upper = self.support()
        is_unbounded = is_always(lower, -np.inf) or is_always(upper, np.inf)
        return 0.0 if is_unbounded else ex.where(upper - lower < np.inf, ex.log(upper - lower), 0.0)

    def log_density(self, x: Value) -> Value:
        return self.base.log_density(x) - self.log_kept()

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        return Truncated(family, lower, upper)

    def parts(self) -> list[SliceOrAtom]:
        if self.base.proper:
            return scaled(self._kept(), -self.log_kept())
        lower, upper = self.support()
        return [Slice(0.0, Uniform.unchecked(lower=lower, upper=upper))]

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        if not self.base.proper:
            return super().draw(rng, shape)
        # The base's own draws, for as long as a fair share of them land in the window. The rest are inverted.
        draws = np.empty(shape or 1)
        wanted, is_worthwhile = np.arange(draws.size), True
        while len(wanted):
            members = self.members(draws.shape, np.unravel_index(wanted, draws.shape)) if self.batch_shape else self
            if not is_worthwhile:
                draws.flat[wanted] = Univariate.draw(members, rng, wanted.shape)
                break
            draws.flat[wanted] = trials = members.base.draw(rng, wanted.shape)
            missed = ~Window(members.lower, members.upper).holds(trials)
            wanted, is_worthwhile = wanted[missed], bool(missed.mean() < 0.85)
        return draws.reshape(shape)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        if not self.base.proper or self.has_atoms:
            return super().inverse_cdf(p, q)
        x, is_accurate = self._through_base(p, q)
        return self._completed(np.where(is_accurate, x, quantiles.at_breaks(self.parts(), p, q)), p, q)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self._through_base(p, q)[0] if self.base.proper else super().quantile_guess(p, q)

    def _through_base(self, p: np.ndarray, q: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The base's own quantile at the matching probability, and whether that kept p's digits."""
        parts, kept = self.base.parts(), np.exp(self.log_kept())
        below = np.exp(log_mass(within(parts, Window(upper=self.lower, strict=True)))) + p * kept
        above = np.exp(log_mass(within(parts, Window(lower=self.upper, strict=True)))) + q * kept
        x = self.base.inverse_cdf(np.maximum(below, _TINY), np.maximum(above, _TINY))
        is_accurate = np.minimum(p, q) * kept > 1e-3 * np.minimum(below, above) + _TINY
        return np.clip(x, *self.support()), is_accurate


is_unimodal.register(Truncated, lambda distribution: is_unimodal(distribution.base))
