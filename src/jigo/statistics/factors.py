"""Terms of a density that stand for several rows, and remember what they stand for."""

from __future__ import annotations

from collections.abc import Callable

from jigo import expr as ex
from jigo.expr import Axes, Expr
from jigo.model import Factor, Variable
from jigo.records import record


@record
class Squares(Factor):
    """What `count` Normal residuals, whose squares add up to `squares`, say of their `precision`."""

    count: Expr = ex.ZERO
    squares: Expr = ex.ZERO
    precision: Expr = ex.ONE

    @staticmethod
    def of(name: str, count: Expr, squares: Expr, precision: Expr, axes: Axes = ()) -> Squares:
        log_density = count * (0.5 * ex.log(precision) - ex.LOG_SQRT_2PI) - 0.5 * precision * squares
        return Squares(name, log_density, axes, count=count, squares=squares, precision=precision)

    def map(self, change: Callable[[Expr], Expr]) -> Squares:
        return Squares.of(self.name, self.count, change(self.squares), change(self.precision), self.axes)


@record
class Case(Factor):
    """The density of `observation`, `holds` times over: 0 or 1 for a choice, or a count of equal rows."""

    observation: Variable | None = None
    holds: Expr = ex.ONE

    @staticmethod
    def of(observation: Variable, holds: Expr) -> Case:
        term = observation.term()
        return Case(term.name, ex.weigh(holds, term.log_density), term.axes, observation=observation, holds=holds)

    def map(self, change: Callable[[Expr], Expr]) -> Case:
        assert self.observation is not None
        return Case.of(self.observation.map(change), change(self.holds))
