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
from jigo.model.symbols import Plate
from jigo.model.timelines import Timeline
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


def filled_in(found: Grouped, fill: Labelled | None) -> Labelled:
    value = found.value
    if ex.decided(found.filled):
        return value
    if fill is None:
        place = first_place(ex.array(found.filled) == 0, found.filled.axes)[1]
        raise JigoError(
            f"{value.name} has no value{place}, which has no row that gives one. Add a row, or say what to use "
            f"there with fill=, as in {value.name}.per(…, fill=0)."
        )
    if not set(fill.axes) <= set(value.axes):
        raise JigoError(f"The fill of {value.name} must be one value, or be per some of its plates.")
    return replace(value, expr=ex.where(found.filled, value.expr, fill.expr))
