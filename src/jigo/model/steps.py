"""The formulas of recurrences, given their values on a table. Those within a step see one place along its timeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from jigo import expr as ex
from jigo.distributions.composite.censored import is_marked
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr
from jigo.model.frame import Frame
from jigo.model.labelled import Labelled, is_rows, per
from jigo.model.symbols import Plate, Symbol, plates_of, walk
from jigo.model.timelines import Timeline
from jigo.model.tracing import Model, Statement, family_tree

if TYPE_CHECKING:
    from jigo.model.formulas import Formulas


def ordered_axis(frame: Frame, plate: Plate) -> Axis:
    axis = frame.axis(plate)
    if is_rows(axis):
        raise JigoError("Rows have no order. Name a timeline, as in time = jg.timeline(date).")
    if isinstance(axis.labels, Timeline) or axis in frame.layout.ordered:
        return axis
    if any(isinstance(label, str) for label in axis.labels) or any(a > b for a, b in pairwise(axis.labels)):
        raise JigoError(
            f"The labels of {plate.name} have no order to run along. Use jg.timeline({plate.name}), make the column an "
            'ordered categorical, or list them with jg.plate("name", […]).'
        )
    return axis


def off_the_rows(value: Labelled, axis: Axis) -> Labelled:
    if any(map(is_rows, value.axes)):
        raise JigoError(
            f"{value.name} is per row, and rows have no order. Bring it on to {axis.name} first, as "
            f"{value.name}.per({axis.name}), or as {value.name}.per(key, {axis.name}) for several series."
        )
    return value


def lagged(formulas: Formulas, x: Symbol) -> Labelled:
    axis = ordered_axis(formulas.frame, x.detail)
    value = _along(formulas.value_or_label(x.args[0], (axis,)), axis, x)
    fill = formulas.like(x.args[1], value)
    if not set(off_the_rows(fill, axis).axes) <= set(value.axes):
        raise JigoError(f"In {x}, the fill is {per(fill.axes)}, but {value.name} is {per(value.axes)}.")
    return replace(value, expr=ex.lag(value.expr, axis, int(x.args[2].detail), fill.expr), name=repr(x))


def summed(formulas: Formulas, x: Symbol) -> Labelled:
    axis = ordered_axis(formulas.frame, x.detail)
    value = formulas.value(x.args[0], (axis,))
    return Labelled(ex.cumulative(_along(value, axis, x).expr, axis), value.axes, repr(x))


def _along(value: Labelled, axis: Axis, within: Symbol) -> Labelled:
    if axis not in value.axes:
        off_the_rows(value, axis)
        raise JigoError(f"In {within}, {within.args[0]} is {per(value.axes)}, so it does not run along {axis.name}.")
    return value


def scanned(formulas: Formulas, x: Symbol) -> list[Labelled]:
    """Every carry of the scan to which x belongs."""
    before, starts, results, now = (part.args for part in x.args[:4])
    axis = ordered_axis(formulas.frame, x.detail)
    inputs = [off_the_rows(formulas.value(each.args[0], (axis,)), axis) for each in now]
    widest_first = sorted(inputs, key=lambda each: -len(each.axes))
    plates = tuple(dict.fromkeys([*(plate for each in widest_first for plate in each.axes), axis]))
    beside = tuple(plate for plate in plates if plate is not axis)
    first = [off_the_rows(formulas.value(start, beside), axis) for start in starts]
    if timed := [each for each in first if axis in each.axes]:
        raise JigoError(f"A scan starts before its first step, so its start {timed[0].name} cannot be per {axis.name}.")

    def step(carries: Sequence[Expr], axes: Sequence[Axes]) -> list[Labelled]:
        given = {
            symbol: Labelled(carry, own, symbol.detail)
            for symbol, carry, own in zip(before, carries, axes, strict=True)
        }
        given |= {symbol: _at_one_step(each, axis) for symbol, each in zip(now, inputs, strict=True)}
        within = formulas.within(given, results)
        return [_at_one_step(off_the_rows(within.value(each, beside), axis), axis) for each in results]

    def settled(axes: list[Axes]) -> list[Axes]:
        """A carry is per the plates of its start and of its result."""
        found = step([ex.placeholder("before", (*own, axis)) for own in axes], axes)
        wider = [tuple(dict.fromkeys(each.axes + own)) for each, own in zip(found, axes, strict=True)]
        return axes if list(map(len, wider)) == list(map(len, axes)) else settled(wider)

    try:
        axes = settled([each.axes for each in first])
    except JigoError:  # the step may sum or index the value before, which shows its plates only through the inputs
        axes = settled([tuple(dict.fromkeys(beside + each.axes)) for each in first])
    values = ex.scan(lambda carries: [each.expr for each in step(carries, axes)], [each.expr for each in first], axis)
    return [Labelled(value, _in_order(own, plates, axis), repr(x)) for value, own in zip(values, axes, strict=True)]


def _at_one_step(value: Labelled, axis: Axis) -> Labelled:
    """A step does not see its timeline among the plates, though its values still run along it."""
    return replace(value, axes=tuple(each for each in value.axes if each is not axis))


def _in_order(own: Axes, plates: Axes, axis: Axis) -> Axes:
    """As the inputs have them. Any other plate comes before those, or after them if it is a matrix's columns."""
    others = [each for each in own if each not in plates]
    last = [each for each in others if each.name.endswith(".columns")]
    return (*(each for each in others if each not in last), *(a for a in plates if a in own or a is axis), *last)


def refuse_same_step(statement: Statement, frame: Frame) -> None:
    """A response may depend on its own past, but a density that looks at the value itself is no distribution of it."""

    def inputs(x: Symbol) -> Sequence[Symbol]:
        is_frozen = x.op == "summary" and not x.detail[1] and not any(y.op in ("prior", "now") for y in walk([x]))
        return () if is_frozen else x.args[1:] if x.op == "lag" else x.args

    for x in walk([x for each in family_tree(statement.distribution) for x in each.given.values()], inputs):
        is_timed = x.op == "per" and any(frame.model.plates[plate.name].is_timeline for plate in plates_of(x))
        if is_timed and any(y.op == "column" and y.detail == statement.name for y in walk(x.args[:1], inputs)):
            raise JigoError(
                f"it uses {x} at the very step that it is meant to predict. Use its past, as in "
                f"jg.lag({x}, along={x.detail.name}, fill=0)."
            )


def refuse_censored_predictor(statement: Statement, model: Model) -> None:
    """A censored cell holds a bound, which a formula would take for the value."""
    for other in model.statements if is_marked(statement.distribution) else ():
        brought = [y for x in other.unseen.symbols if x.op == "per" for y in walk(x.args[:1]) if y.op == "column"]
        if statement.name in (*other.unseen.predictors, *(y.detail for y in brought)):
            raise JigoError(
                f"it is censored, and {other.name} reads it, which would take each bound for the value. Declare the "
                "true values as unknowns, with per=jg.rows, or leave it out of that formula."
            )
