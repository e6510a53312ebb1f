"""A response on a timeline, from which later steps read it: as it was seen, or else as it is drawn."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical
from jigo.model.gaps import filled, on_all_rows
from jigo.model.grouping import cells_of_rows
from jigo.model.labelled import Labelled
from jigo.model.symbols import Plate, Symbol, plates_of, walk
from jigo.model.tracing import Model

if TYPE_CHECKING:
    from jigo.model.formulas import Formulas


def lagged_responses(model: Model) -> list[str]:
    """Those that the model reads along a timeline, so that a row's density depends on other rows' responses."""
    found = (x for statement in model.statements for x in statement.symbols if x.op == "per")
    return list(dict.fromkeys(y.detail for x in found for y in _parts(model, x) if y.op == "column"))


def _parts(model: Model, x: Symbol) -> list[Symbol]:
    """If x brings responses on to a timeline, their columns and the summaries in its formula."""
    if not any(model.plates[plate.name].is_timeline for plate in plates_of(x)):
        return []
    leaves = walk(x.args[:1], lambda y: () if y.op in ("summary", "per") else y.args)
    responses = [y for y in leaves if y.op == "column" and y.detail in model.responses]
    return responses and responses + [y for y in leaves if y.op in ("summary", "per")]


def with_history(formulas: Formulas, x: Symbol) -> tuple[Labelled, np.ndarray] | None:
    """What the "per" x brings from each row, and the rows that have it. None unless it reads a response."""
    frame, plates = formulas.frame, plates_of(x)
    if not (parts := _parts(frame.model, x)):
        return None
    axes, cells = cells_of_rows(frame, plates)
    earlier = frame.earlier.grouped.get((x, "")) if frame.earlier else None
    is_fitted = np.zeros(len(cells), bool)
    if earlier and earlier.value.expr.size and not formulas.is_afresh:
        is_fitted = ex.array(earlier.on(axes).filled, axes).ravel()[cells] != 0
    timed = next(k for k, plate in enumerate(plates) if frame.model.plates[plate.name].is_timeline)
    steps = frame.codes(plates[timed].columns[0], axes[timed]).expr

    seen = {y: _seen(formulas, y) for y in parts if y.op == "column"}
    cells_in = {
        y: on_all_rows(frame.cells[y.detail], frame.rows)
        for y, each in seen.items()
        if y.detail in frame.cells and len(each.axes) == 1
    }
    missing = {
        y: np.isnan(ex.array(each.expr, each.axes)).any(tuple(range(1, len(each.axes)))) for y, each in seen.items()
    }
    counts = ~np.any([gaps & (y not in cells_in) for y, gaps in missing.items()], 0)
    to_draw = ~counts & ~is_fitted & (formulas.feed is not None)
    given = {y: formulas.value_or_label(y) for y in parts if y not in seen}
    for y, each in seen.items():
        other = formulas.feed(y.detail, steps) if formulas.feed and (missing[y] & to_draw).any() else ex.ZERO
        given[y] = replace(each, expr=filled(each.expr, cells_in.get(y, other)))
    return formulas.within(given, x.args[:1]).value_or_label(x.args[0]), counts | to_draw


def _seen(formulas: Formulas, column: Symbol) -> Labelled:
    """NaN where the rows do not give it."""
    frame, name = formulas.frame, column.detail
    [family] = [each.distribution for each in frame.model.statements if each.name == name]
    outcomes = frame.earlier.outcomes.get(name) if frame.earlier else None
    if isinstance(family, Categorical) and not frame.earlier:
        outcomes = frame.axis(Plate(name, columns=(name,)))
    across = (frame.axis(column.columns),) if family and family.rank else ()
    if formulas.is_afresh or name not in frame.table:
        value = ex.constant(np.nan)
    elif across:
        value = frame.matrix(name, across[0], missing=True).expr
    else:
        value = (frame.codes(name, outcomes, missing=True) if outcomes else frame.numbers(name, missing=True)).expr
    return Labelled(value, (frame.rows, *across), name, outcomes)
