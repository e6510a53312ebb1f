"""A column brought from the rows on to some plates: `size.per(store)`, or `spend.per(store, time)`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axes
from jigo.model.choices import by_outcome
from jigo.model.frame import Frame
from jigo.model.labelled import Grouped, Labelled, first_place
from jigo.model.symbols import Plate, Symbol, plates_of, walk
from jigo.model.timelines import Timeline
from jigo.model.tracing import Model
from jigo.tables.cells import shown


def cells_of_rows(frame: Frame, plates: Sequence[Plate]) -> tuple[Axes, np.ndarray]:
    """The plates' axes, and the number of each row's cell."""
    if wrong := [plate.name for plate in plates if len(plate.columns) != 1]:
        raise JigoError(f".per() takes key columns or a timeline, and {wrong[0]} is neither.")
    axes = tuple(map(frame.axis, plates))
    codes = [ex.array(frame.codes(plate.columns[0], axis).expr) for plate, axis in zip(plates, axes, strict=True)]
    return axes, np.ravel_multi_index(tuple(each.astype(np.intp) for each in codes), ex.shape_of(axes))


def grouped(
    frame: Frame, x: Labelled, plates: Sequence[Plate], earlier: Grouped | None, counts: np.ndarray | None = None
) -> Grouped:
    """x, which is per row and the same in all the rows of a cell, per cell. Only the rows that `counts` count.

    A group's value must agree with that in the `earlier` fit. Along a timeline, a new row replaces the fit's.
    """
    axes, cells = cells_of_rows(frame, plates)
    names, shape = " × ".join(plate.name for plate in plates), ex.shape_of(axes)
    is_timed = any(isinstance(axis.labels, Timeline) for axis in axes)
    if frame.rows not in x.axes or (x.expr.unknowns and not is_timed) or not set(axes).isdisjoint(x.axes):
        raise JigoError(f"{x.name}.per({', '.join(plate.name for plate in plates)}) needs data that is per row.")
    rows = np.arange(frame.rows.size) if counts is None else np.flatnonzero(counts)
    first = np.full(int(np.prod(shape)), -1)
    first[cells[rows[::-1]]] = rows[::-1]
    index, filled = ex.known(first.clip(0).reshape(shape), axes), ex.known((first >= 0).reshape(shape), axes)
    value = ex.take(x.expr, frame.rows, index) if len(rows) else ex.ZERO
    if earlier and earlier.value.expr.size:
        earlier = earlier.on(axes)
        is_new, old = filled if is_timed else filled & ~earlier.filled, earlier.value
        if old.outcomes and x.outcomes:  # the fit had only the labels in its rows, in their order
            old = by_outcome(old, x.outcomes.labels.positions(old.outcomes.labels))
        value, filled = ex.where(is_new, value, old.expr), filled | earlier.filled
    found = Labelled(value, (*axes, *x.axes[1:]), x.name, x.outcomes)

    if x.expr.unknowns or value.unknowns:
        differs = first[cells[rows]] != rows
    else:
        values = ex.array(value, found.axes).reshape(len(first), *ex.shape_of(x.axes[1:]))
        differs = (values[cells[rows]] != ex.array(x.expr, x.axes)[rows]).any(tuple(range(1, len(x.axes))))
    if differs.any():
        row = rows[differs.argmax()]
        cell = ", ".join(shown(a.labels[at]) for a, at in zip(axes, np.unravel_index(cells[row], shape), strict=True))
        remedy = f"Correct that row, or use {x.name} per row."
        if is_timed:
            remedy = f"Give each step one row or, with several series, name their key too: {x.name}.per(key, {names})."
        raise JigoError(
            f"{x.name} must be constant within each {names}, but in row {row} it "
            f"{'may differ' if x.expr.unknowns else 'differs'} from "
            f"{'the fit or ' * bool(earlier and not is_timed)}an earlier row of {cell}. {remedy}"
        )
    return Grouped(found, filled)


def filled_in(frame: Frame, x: Symbol, found: Grouped, fill: Labelled | None) -> Labelled:
    """The value of the "per" x in every cell."""
    value = found.value
    if ex.decided(found.filled):
        return value
    if fill is None:
        axes, needed = _cells_needed(frame, x)
        if not (lacking := needed & (ex.array(found.filled, axes) == 0)).any():
            return replace(value, expr=ex.where(found.filled, value.expr, 0))
        problem = f"{value.name} has no value{first_place(lacking, axes)[1]}, which has no row that gives one."
        if frame.earlier and frame.earlier.axes and any(isinstance(axis.labels, Timeline) for axis in axes):
            raise JigoError(f"{problem} Each step builds on the last, so add a new row for every step on the way.")
        raise JigoError(
            f"{problem} Add a row, or say what to use there with fill=, as in {value.name}.per(…, fill=0). If such "
            "steps do not count, as with trading days, number the others and make the timeline of those numbers."
        )
    _refuse_skipped_responses(frame, x, found)
    if not set(fill.axes) <= set(value.axes):
        raise JigoError(f"The fill of {value.name} must be one value, or be per some of its plates.")
    return replace(value, expr=ex.where(found.filled, value.expr, fill.expr))


def _fitted(frame: Frame, x: Symbol) -> tuple[Grouped, Axes, int] | None:
    """What the fit had of a "per" along a timeline, its axes now, and the timeline's place among them."""
    earlier, axes = frame.earlier and frame.earlier.grouped.get((x, "")), tuple(map(frame.axis, plates_of(x)))
    timed = [k for k, axis in enumerate(axes) if isinstance(axis.labels, Timeline)]
    return (earlier, axes, timed[0]) if earlier and earlier.value.expr.size and timed else None


def _up_to_the_last(cells: np.ndarray, axis: int) -> np.ndarray:
    return np.flip(np.logical_or.accumulate(np.flip(cells, axis), axis), axis)


def _refuse_skipped_responses(frame: Frame, x: Symbol, found: Grouped) -> None:
    """A fill stands for what was not recorded. It must not stand for a response that is yet to happen."""
    columns = {y.detail for y in walk(x.args[:1]) if y.op == "column"}
    if columns.isdisjoint(frame.model.responses) or not (fitted := _fitted(frame, x)):
        return
    earlier, axes, time = fitted
    has, is_future = (
        ex.array(found.filled, axes) != 0,
        ~_up_to_the_last(ex.array(earlier.on(axes).filled, axes) != 0, time),
    )
    is_read = _up_to_the_last(has & is_future, time)
    if not _stays_in_its_series(frame.model, x):
        is_read = np.max(is_read, tuple(k for k in range(len(axes)) if k != time), keepdims=True)
    if (skipped := is_read & is_future & ~has & np.logical_or.accumulate(has, time)).any():
        raise JigoError(
            f"{found.value.name} is yet to be seen{first_place(skipped, axes)[1]}. Each step builds on the last, so "
            "add a new row for every step on the way. If its value there is known, as on a closed day, give it in "
            "that row."
        )


def refuse_changed_priors(frame: Frame, x: Symbol, found: Grouped, value: Labelled) -> None:
    """The fitted steps of an unknown stay as they are, so the columns that its prior read there must too."""
    users = [each.name for each in frame.model.statements if each.kind == "prior" and x in set(each.symbols)]
    if not users or not (fitted := _fitted(frame, x)) or value.expr.unknowns or fitted[0].value.expr.unknowns:
        return
    earlier, axes, _ = fitted
    was, is_fitted = earlier.on(axes), Grouped(earlier.value, ex.ONE).on(axes).filled
    fill = next((arg.detail for arg in x.args[1:] if arg.op == "number"), np.nan)
    differs = is_fitted & found.filled & ~ex.equal(ex.where(was.filled, was.value.expr, fill), value.expr)
    if (changed := ex.array(differs, value.axes) != 0).any():
        raise JigoError(
            f"{value.name} differs from the fit's{first_place(changed, value.axes)[1]}, and the prior of {users[0]} "
            "read it there. Predict only later steps or, to ask what if, compute its effect with jg.scan, outside "
            "the prior."
        )


def _cells_needed(frame: Frame, x: Symbol) -> tuple[Axes, np.ndarray]:
    """All of them, but that rows which see only their own series need it only as far as their last step."""
    plates = plates_of(x)
    axes = tuple(map(frame.axis, plates))
    timed = [k for k, axis in enumerate(axes) if isinstance(axis.labels, Timeline)]
    has_keys = all(name in frame.table for plate in plates for name in plate.columns)
    if not (has_keys and len(timed) == 1 and _stays_in_its_series(frame.model, x)):
        return axes, np.ones(ex.shape_of(axes), bool)
    has_row = np.zeros(ex.shape_of(axes), bool)
    has_row.flat[cells_of_rows(frame, plates)[1]] = True
    return axes, _up_to_the_last(has_row, timed[0])


def _stays_in_its_series(model: Model, x: Symbol) -> bool:
    """Whether x reaches only responses, and each of those only through the cells of its own row and their past."""
    plates, users = plates_of(x), {x}
    keys = [plate.columns[0] for plate in plates]

    def looks_elsewhere(y: Symbol) -> bool:
        if y.op == "index":
            return y.args[0] in users and [key.op == "column" and key.detail for key in y.args[1:]][: len(keys)] != keys
        if y.op == "summary":
            return y.detail[1] is None or y.detail[1].name in keys
        if y.op in ("lag", "cumsum", "scan"):
            return y.detail.name in keys and not model.plates[y.detail.name].is_timeline
        return y.op == "matmul"

    for statement in model.statements:
        for y in statement.symbols:
            if not users.isdisjoint(y.args):
                if looks_elsewhere(y):
                    return False
                users.add(y)
        if statement.kind != "observe" and not users.isdisjoint(statement.symbols):
            return False
    return True
