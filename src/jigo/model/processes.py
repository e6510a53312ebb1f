"""`jg.Process`, bound to the plates of its prior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Real

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical, Distribution
from jigo.distributions.anywhere import Anywhere, AnyWhole
from jigo.distributions.processes.linear import LinearSeries
from jigo.distributions.stepwise import MarkovProcess
from jigo.errors import JigoError
from jigo.expr import Axes, Axis
from jigo.model.bound import Variable
from jigo.model.constraints import support_of, supports_of
from jigo.model.formulas import Formulas
from jigo.model.frame import Frame
from jigo.model.labelled import Grouped, Labelled
from jigo.model.steps import ordered_axis
from jigo.model.tracing import Statement, column, family_tree
from jigo.tables import Labels

# Binds a statement's distribution on some plates, by these formulas.
BindFamily = Callable[[Statement, Axes, Formulas], Distribution]
# Bounds that a step has moved this many times are taken to have no end.
MOST_WIDENINGS = 3


def bound_process(statement: Statement, plates: Axes, formulas: Formulas, bind: BindFamily) -> Distribution:
    assert statement.distribution is not None
    if statement.kind != "prior" or not plates:
        raise JigoError(
            "A Process is a prior along a timeline, as in jg.prior(name, process, per=jg.timeline(date)). For a "
            "response that depends on its own past, give it a parameter with jg.lag(y.per(time), along=time, fill=0)."
        )
    name, time = statement.name, ordered_axis(formulas.frame, statement.per[-1])
    first, following = (replace(statement, distribution=each) for each in statement.distribution.components())
    start, before = bind(first, plates[:-1], formulas), ex.placeholder(name, plates)
    outcomes = start.axis if isinstance(start, Categorical) and not _is_numbered(start.axis) else None
    given = {statement.distribution.given["before"]: Labelled(before, plates, "before", outcomes)}

    # A step may index by the value before, which needs its bounds, and those may depend on the step's.
    bounds = _bounds(start, formulas, [])
    for widenings in range(MOST_WIDENINGS + 2):
        previous = Variable(name, before, plates, within(*bounds, start.discrete))
        step = bind(following, plates, formulas.within(given, following.symbols, previous))
        lower, upper = _bounds(step, formulas, [previous])
        if bounds[0] <= lower and upper <= bounds[1]:
            break
        if widenings >= MOST_WIDENINGS - 1:
            lower, upper = -np.inf if lower < bounds[0] else lower, np.inf if upper > bounds[1] else upper
        bounds = min(bounds[0], lower), max(bounds[1], upper)

    _require_same_states(start, step)
    if not step.discrete and any(before in ex.as_expr(end).unknowns for end in step.support()):
        raise JigoError(
            "The bounds of a continuous step cannot move with the value before. Give the steps themselves a prior, "
            "such as jg.HalfNormal(1) per step, and add them up with jg.cumsum."
        )
    # In a fit a Normal, linear one joins the Gaussian block. On new rows it is only drawn, as any other is.
    linear = None if formulas.frame.earlier else LinearSeries.of(start, step, before, time)
    return linear or MarkovProcess(start, step, before, time, bounds, outcomes)


def continued(whole: Variable, fitted: Labelled) -> tuple[Variable, ex.Expr]:
    """A process on plates that have grown, given its `fitted` part: what is to be drawn, and the value of the whole."""
    process, (*series, time) = whole.distribution, whole.axes
    assert isinstance(process, MarkovProcess)
    old = Grouped(fitted, ex.ONE).on(whole.axes)
    first = fitted.axes[-1].size if list(fitted.axes[:-1]) == series else 0  # a new series has no past
    window = Axis(time.name, time.size - first, Labels(time.labels[first:]))
    axes, steps = (*series, window), window.positions + first

    def conditionals(at: ex.Expr, before: ex.Expr) -> list[Distribution]:
        is_old, value = (ex.take(x, time, ex.maximum(at - 1, 0)) for x in (old.filled, old.value.expr))
        inputs = [ex.take(x, time, at) for x in process.given.values()]
        return process.families([ex.where(is_old, value, before)], inputs)

    before, rest = ex.placeholder(whole.name, axes), ex.unknown(whole.name, axes)
    start, step = conditionals(ex.constant(first), ex.ZERO)[first > 0], conditionals(steps, before)[1]
    later = MarkovProcess(start, step, before, window, process.bounds, process.outcomes, first)
    value = ex.where(old.filled, old.value.expr, ex.take(rest, window, ex.maximum(time.positions - first, 0)))
    return Variable(whole.name, rest, axes, later), value


def to_be_drawn(frame: Frame, response: Statement) -> Variable:
    """A response's unknown, with what can be said of its values before its parameters are bound."""
    family, name = response.distribution, response.name
    assert family is not None
    axes = (frame.rows, *([frame.axis(column(name).columns)] if family.rank else []))
    outcomes = frame.earlier.outcomes.get(name) if frame.earlier else None
    if outcomes or any(parameter.rank for each in family_tree(family) for parameter, _ in each.parameters()):
        ends = (0, outcomes.size - 1) if outcomes else (0 if family.discrete else -np.inf, np.inf)
    else:
        ends = family.support()
    lower, upper = (end if isinstance(end, Real) else np.inf * side for end, side in zip(ends, (-1, 1), strict=True))
    # Bounds that are given for each row are not taken to be reached.
    support = within(float(lower), float(upper), family.discrete).map(lambda _, __, x: ex.broadcast(x, axes[:1]))
    return Variable(name, ex.unknown(name, axes), axes, support)


def within(lower: float, upper: float, discrete: bool) -> Anywhere:
    return (AnyWhole if discrete else Anywhere).unchecked(lower=ex.constant(lower), upper=ex.constant(upper))


def _bounds(family: Distribution, formulas: Formulas, more: list[Variable]) -> tuple[float, float]:
    span = support_of(Variable("", ex.ZERO, (), family), supports_of([*formulas.variables, *more]))
    return float(span.lower), float(span.upper)


def _is_numbered(axis: Axis | None) -> bool:
    return axis is None or axis.labels == list(range(axis.size))


def _require_same_states(start: Distribution, step: Distribution) -> None:
    axes = [each.axis if isinstance(each, Categorical) else None for each in (start, step)]
    labels = ["0, 1, 2, …" if axis is None or _is_numbered(axis) else list(axis.labels) for axis in axes]
    if labels[0] != labels[1]:
        raise JigoError(
            f"The start's states are {labels[0]}, but the step's are {labels[1]}. Give both the same labels, in the "
            "same order."
        )
