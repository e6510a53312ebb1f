"""An event that only asks where one quantity lies, whose probability its cdf therefore gives."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate
from jigo.expr import Axes, Expr
from jigo.posterior.draw_graph import DrawGraph
from jigo.records import record

_CONNECTIVES = {ex.logical_and, ex.logical_or, ex.logical_not}


@record
class Event:
    """`formula` joins comparisons, each of which has been rewritten to set `subject` against a cut."""

    formula: Expr
    subject: Expr
    stand_in: Expr
    cuts: tuple[Expr, ...]

    @staticmethod
    def of(x: Expr) -> Event | None:
        x, stand_in = _without_kinks(x), ex.unknown("subject", x.axes)
        subjects, cuts, done = set[Expr](), list[Expr](), dict[Expr, Expr]()
        for y in ex.walk([x], lambda y: y.args if y.op in _CONNECTIVES else ()):
            if not y.unknowns:
                done[y] = y
            elif y.op in _CONNECTIVES:
                done[y] = ex.rebuild(y, [done[arg] for arg in y.args])
            elif y.op in ex.CONDITIONS:
                sides = (y.args[0] - y.args[1], ex.ZERO) if all(arg.unknowns for arg in y.args) else y.args
                subjects |= {side for side in sides if side.unknowns}
                cuts += [side for side in sides if not side.unknowns]
                done[y] = ex.rebuild(y, [stand_in if side.unknowns else side for side in sides])
            else:
                return None
        return Event(done[x], subjects.pop(), stand_in, tuple(cuts)) if len(subjects) == 1 else None

    def probability(self, marginal: Univariate, axes: Axes) -> np.ndarray:
        """The sum over the stretches between cuts in which the event holds. A cut may be a stretch of its own."""
        cuts = np.stack([ex.array(each, axes) for each in self.cuts])
        # Further below than the rounding that a function of a count forgives, so that y / 100 < 0.29 leaves out 29.
        before = np.nextafter(cuts * (1 - np.copysign(4e-15, cuts)) - 4e-300, -np.inf)
        ends = np.sort(np.concatenate([cuts, before]) if marginal.has_atoms else cuts, axis=0)
        ones = np.ones_like(ends[:1])
        inside = np.concatenate([ends if marginal.has_atoms else np.nextafter(ends, -np.inf), np.inf * ones])
        holds = ex.evaluate(self.formula, {self.stand_in: _along(inside, axes, self.stand_in.axes)}, axes)
        below = np.concatenate([0 * ones, marginal.cdf(ends), ones])
        above = np.concatenate([ones, marginal.sf(ends), 0 * ones])
        masses = np.where(below[1:] < above[:-1], np.diff(below, axis=0), -np.diff(above, axis=0))
        return (holds * masses).sum(0).clip(0, 1)


def is_event(x: Expr, graph: DrawGraph) -> bool:
    lower, upper = graph.ends(x, x.axes)
    return bool(np.all((lower >= 0) & (upper <= 1))) and is_whole(x, graph)


def is_whole(root: Expr, graph: DrawGraph) -> bool:
    """Whether every value is a whole number."""
    return ex.is_whole(root, lambda x: x in graph.declared and graph.declared[x].distribution.discrete)


def _without_kinks(root: Expr) -> Expr:
    """With |x| < c as x < c and −c < x, and so on for the greater or the lesser of x and a number."""
    parts = {}
    for x in ex.walk([root], lambda y: y.args if y.op in _CONNECTIVES else ()):
        if x.op in (ex.less, ex.less_equal) and sum(bool(arg.unknowns) for arg in x.args) == 1:
            is_below = bool(x.args[0].unknowns)
            (bent, cut), compare = x.args if is_below else x.args[::-1], ex.less if x.op is ex.less else ex.less_equal
            if bent.op is ex.absolute:
                [y] = bent.args
                parts[x] = compare(y, cut) & compare(-cut, y) if is_below else compare(cut, y) | compare(y, -cut)
            elif bent.op in (ex.maximum, ex.minimum) and not all(arg.unknowns for arg in bent.args):
                a, b = (compare(y, cut) if is_below else compare(cut, y) for y in bent.args)
                parts[x] = a & b if is_below == (bent.op is ex.maximum) else a | b
    return ex.substitute([root], parts)[0] if parts else root


def _along(values: np.ndarray, axes: Axes, fewer: Axes) -> np.ndarray:
    """Values that vary only along some of their axes, along just those."""
    kept = values[(slice(None), *(slice(None) if axis in fewer else 0 for axis in axes))]
    return ex.align(kept, [axis for axis in axes if axis in fewer], fewer)
