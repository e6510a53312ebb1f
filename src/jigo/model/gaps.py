"""Missing predictors: the gaps in a column that a model both observes and uses, each of which is an unknown."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model.bound import Variable, on_rows
from jigo.model.labelled import is_rows
from jigo.model.tracing import Model, Statement


def in_binding_order(model: Model, with_gaps: Collection[str]) -> list[Statement]:
    """As they were written, but that a column with gaps is given its distribution before it is used."""
    if not with_gaps:
        return list(model.statements)
    by_name = {each.name: each for each in model.statements}
    done: dict[str, Statement] = {}

    def place(statement: Statement, waiting: tuple[str, ...]) -> None:
        if statement.name in waiting:
            name = next(each for each in waiting[waiting.index(statement.name) :] if each in with_gaps)
            raise JigoError(
                f"{name} has missing cells, and its own distribution depends on it, so they have no prior. Fill them "
                "in, or give each column a distribution that uses only the columns before it."
            )
        if statement.name not in done:
            priors = [x.detail for x in statement.symbols if x.op == "prior"]
            for name in (*priors, *(each for each in statement.predictors if each in with_gaps)):
                place(by_name[name], (*waiting, statement.name))
            done[statement.name] = statement

    for statement in model.statements:
        place(statement, ())
    return list(done.values())


def missing_cells(response: Variable, gaps: np.ndarray) -> Variable:
    """A response that is yet to be seen, in those rows alone. Its axis is labelled by their numbers."""
    some = on_rows(response, gaps)
    return replace(some, value=ex.unknown(response.name, some.axes))


def on_all_rows(cells: Expr, rows: Axis) -> Expr:
    """Each missing cell in its own row. The other rows borrow the cell before them, which `filled` discards."""
    axis = cells.axes[0]
    places = np.searchsorted(axis.labels, np.arange(rows.size), side="right") - 1
    return ex.take(cells, axis, ex.known(places.clip(0), [rows]))


def filled(column: Expr, cells: Expr) -> Expr:
    """A column of data, with `cells` in the rows where it is NaN."""
    values = np.asarray(column.detail)
    gaps = np.isnan(values)
    if gaps.all():
        return cells
    # What stands in the gaps is never used, but bounds and gradients look at it, so it is a value like the rest.
    recorded = ex.known(np.where(gaps, values.flat[gaps.argmin()], values), column.axes)
    return ex.where(ex.known(gaps, column.axes), cells, recorded)


def gaps_in(roots: Sequence[Expr], rows: Axis) -> np.ndarray | None:
    """The rows in which some formulas read a missing cell, if there are such."""

    def is_filled(x: Expr) -> bool:
        if x.op is not ex.where or x.args[0].unknowns or rows not in x.args[0].axes:
            return False
        return any(is_rows(axis) and axis.labels is not None for cells in x.args[1].unknowns for axis in cells.axes)

    conditions = [x.args[0] for x in ex.walk(roots) if is_filled(x)]
    masks = [ex.array(ex.total(x, *(axis for axis in x.axes if axis is not rows)), [rows]) != 0 for x in conditions]
    return np.any(masks, 0) if masks else None
