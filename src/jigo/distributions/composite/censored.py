"""Censored(d, lower=, upper=): a draw of d, recorded as the bound wherever it reaches or passes one."""

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite.composite import Bounded
from jigo.distributions.composite.truncated import Truncated
from jigo.distributions.parts import Atom, SliceOrAtom, Window, greater, is_always, lesser, log_mass, within
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Censored(Bounded):
    """At a bound, `logpdf` is the log probability of being at or beyond it."""

    @property
    def has_atoms(self) -> bool:
        return True

    def conditions(self) -> Sequence[tuple[Value, str]]:
        conditions = [(self.lower < self.upper, "lower must be less than upper")]
        if self.discrete:
            are_whole = ex.equal(ex.floor(self.lower), self.lower) & ex.equal(ex.floor(self.upper), self.upper)
            conditions.append((are_whole, "the bounds of a count must be whole numbers"))
        return conditions

    def _recorded(self, x: Value) -> Value:
        return lesser(greater(x, self.lower), self.upper)

    def support(self) -> tuple[Value, Value]:
        least, most = self.base.support()
        return (
            self.lower if is_always(least, -np.inf) else self._recorded(least),
            self.upper if is_always(most, np.inf) else self._recorded(most),
        )

    def contains(self, x: Value) -> Value:
        return super().contains(x) & (ex.equal(x, self.lower) | ex.equal(x, self.upper) | self.base.contains(x))

    def _log_below(self) -> Value:
        return log_mass(within(self.base.parts(), Window(upper=self.lower)))

    def _log_above(self) -> Value:
        return log_mass(within(self.base.parts(), Window(lower=self.upper)))

    def log_density(self, x: Value) -> Value:
        def past_lower() -> Value:
            return ex.branch(x >= self.upper, self._log_above, lambda: self.base.log_density(x))

        return ex.branch(x <= self.lower, self._log_below, past_lower)

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        return Truncated(family, lower, upper)

    def parts(self) -> list[SliceOrAtom]:
        parts = within(self.base.parts(), Window(self.lower, self.upper, strict=True))
        if "lower" in self.given:
            parts.append(Atom(self._log_below(), self.lower))
        if "upper" in self.given:
            parts.append(Atom(self._log_above(), self.upper))
        return parts

    # Between the bounds, the tails are the base's own.

    def log_cdf(self, x: Value) -> Value:
        return ex.where(x < self.upper, self.base.guarded_log_cdf(x), 0.0)

    def log_sf(self, x: Value) -> Value:
        return ex.where(x < self.upper, self.base.guarded_log_sf(x), -np.inf)

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        return self._recorded(self.base.inverse_cdf(p, q))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return np.clip(self.base.draw(rng, shape), self.lower, self.upper)
