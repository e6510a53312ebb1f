"""`jg.Process` in a bound model: x₁ ~ start, and xₜ ~ step(xₜ₋₁)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.distribution import Distribution
from jigo.distributions.stepwise.base import Conditionals
from jigo.distributions.stepwise.in_turn import Site, Turns
from jigo.distributions.univariate import Univariate
from jigo.expr import Axes, Axis, Expr, Value


class MarkovProcess(Conditionals):
    """`step` has the placeholder `before` in its parameters. No value can lie outside `bounds`, two numbers.

    `first_step` is where `time` starts on the timeline, and `outcomes` holds the labels of the states, if any.
    """

    family = "Process"

    def __init__(
        self,
        start: Distribution,
        step: Distribution,
        before: Expr,
        time: Axis,
        bounds: tuple[float, float],
        outcomes: Axis | None = None,
        first_step: int = 0,
    ) -> None:
        super().__init__([start, step], [before])
        self.time, self.bounds, self.outcomes, self.first_step = time, bounds, outcomes, first_step
        self.discrete, self.proper = start.discrete, start.proper

    def conditionals(self, before: Expr) -> Sequence[Univariate]:
        """The start and the step. No step leads to the first place, which therefore repeats the second's inputs."""
        time = self.time
        later = ex.minimum(ex.maximum(time.positions, 1), time.size - 1)
        return self.families([before], [ex.take(x, time, later) for x in self.given.values()])  # type: ignore[return-value]

    def earlier(self, x: Expr) -> Expr:
        return ex.take(x, self.time, ex.maximum(self.time.positions - 1, 0))

    def support(self) -> tuple[Value, Value]:
        if self.discrete:
            return self.bounds
        start, step = self.conditionals(ex.ZERO)  # a continuous step's support does not move with the value before
        ends = (map(ex.as_expr, each) for each in zip(start.support(), step.support(), strict=True))
        lower, upper = (ex.where(self.time.positions < 1, *pair) for pair in ends)
        return lower, upper

    def contains(self, x: Expr) -> Expr:
        start, step = self.conditionals(self.earlier(x))
        return ex.as_expr(ex.where(self.time.positions < 1, start.contains(x), step.contains(x)))

    def log_start(self, first: Expr) -> Expr:
        return self._guarded(self.conditionals(ex.ZERO)[0], first)

    def log_step(self, before: Expr, x: Expr) -> Expr:
        """At each place along `time`, of which the first means nothing."""
        return self._guarded(self.conditionals(before)[1], x)

    def _guarded(self, family: Univariate, x: Expr) -> Expr:
        """The start and the step may each have fewer outcomes than the process has."""
        density, (lower, upper) = ex.as_expr(family.log_density(x)), family.support()
        if not self.discrete or ex.decided(ex.as_expr((lower <= self.bounds[0]) & (self.bounds[1] <= upper))):
            return density
        return ex.where((lower <= x) & (x <= upper), density, -np.inf)

    def log_densities(self, x: Expr) -> Expr:
        """Of each step, given the one before."""
        start = self.log_start(ex.take(x, self.time, 0))
        return ex.where(self.time.positions < 1, start, self.log_step(self.earlier(x), x))

    def log_density(self, x: Value) -> Value:
        return ex.total(self.log_densities(x), self.time)

    def sites(self, x: Expr, axes: Axes) -> list[Site]:
        is_first, steps = self.time.positions < 1, self.time.positions + self.first_step
        start, step = self.conditionals(self.earlier(x))
        return [Site(x, axes, start, steps, is_first), Site(x, axes, step, steps, ~is_first)]

    def draws(self, axes: Axes, parents: ex.Values, count: int, rng: np.random.Generator) -> np.ndarray:
        x = ex.placeholder("The process", axes)
        return ex.align(Turns(self.sites(x, axes)).draws(parents, count, rng)[x], x.axes, axes)
