"""A model bound to a first batch or to one more, from a table, a file or a lazy query."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import BoundModel, Joint, Model, Variable, bind, scattered_points
from jigo.model.binding import bind_with
from jigo.model.digests import digests_of
from jigo.model.labelled import labels_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.rebinding import Rebinder
from jigo.posterior.record import Batch, Record
from jigo.statistics.splitting import key_columns, need_for_rows
from jigo.storage.updating.adding import added, condensed, new_first
from jigo.storage.updating.rebuilding import bind_record, binder_on, record_of
from jigo.tables import is_lazy
from jigo.tables.in_memory import without_totals
from jigo.tables.stored import as_data, gaps_of, same_rows

EARLIER_DRAWS = 512


def bound_first(model: Model, data: Any, batch: Any = None) -> tuple[BoundModel, Record | None]:
    """The record is None where `record_of` can make it when it is wanted."""
    name, found = batch_id(batch), _read(model, None, data) if isinstance(model, Model) else data
    if found is data or isinstance(found, dict):
        bound = bind(model, found)
        return bound, None if name is None else _named(model, record_of(bound), name)
    record = _named(model, replace(found[0], batches=(Batch(None, found[1]),)), name)
    return bind_record(model, record), record


def bound_after(model: Model, record: Record, data: Any, batch: Any = None) -> tuple[BoundModel, Record]:
    """On the record's rows and these."""
    name = batch_id(batch, record.batches)
    found = _read(model, record := condensed(model, record), data)
    longer, rows = added(model, record, found) if found is data or isinstance(found, dict) else found
    longer = replace(longer, batches=(*record.batches, Batch(None, rows)))
    longer = _named(model, longer, name, _results(model, record))
    try:
        longer = condensed(model, longer)
        return bind_record(model, longer), longer
    except JigoError:
        if longer.counts is None:  # the same fault, by its row among the new ones
            bind_with(
                binder_on(model, as_data(new_first(longer.columns, record.rows, rows), longer.groups), record.frozen)
            )
        raise


def _named(model: Model, record: Record, name: str | None, earlier_results: float = 0) -> Record:
    """With its last batch's id, unless that brought no result, and so leaves the id for the rows that were meant."""
    if name is None or _results(model, record) == earlier_results:
        return record
    return replace(record, batches=(*record.batches[:-1], Batch(name, record.batches[-1].rows)))


def _results(model: Model, record: Record) -> float:
    """How many responses are not missing. For a model with none, each row counts."""
    counts = np.ones(record.rows) if record.counts is None else record.counts
    seen = [np.sum(counts @ ~gaps_of(record.columns[name])) for name in model.responses]
    return sum(seen) if seen else record.rows


def _read(model: Model, record: Record | None, data: Any) -> Any:
    if not is_lazy(data):
        return without_totals(data, model.columns, key_columns(model))
    from jigo.storage.updating.scanning import scanned

    return scanned(model, record, data) if model.columns else {}


def batch_id(batch: Any, earlier: Sequence[Batch] = ()) -> str | None:
    if batch is not None and not isinstance(batch, str | Integral | dt.date | os.PathLike):
        raise JigoError(f"batch is {batch!r}, but must be text, a whole number, a date or a path.")
    name = None if batch is None else str(batch)
    for number, each in enumerate(earlier, 1):
        if name is not None and each.id == name:
            raise JigoError(
                f"The batch {name!r} is already in this posterior, as number {number} of {len(earlier)}, with "
                f"{each.rows:,} rows. Adding it again would count them twice. Skip it, or give new rows a new id."
            )
    return name


def with_rows(bound: BoundModel, record: Record, data: Any, purpose: str) -> BoundModel:
    """With the real observations in place of any pseudo-rows, on the same unknowns. `data` must be the fitted rows."""
    if data is None:
        if bound.digests is None:
            return bound
        raise JigoError(
            f"{purpose} needs the rows, and this posterior kept only their statistics. "
            f"Pass all {record.rows:,} of them, in any order, as rows=."
        )
    model = bound.model
    if is_lazy(data):
        from jigo.storage.updating.scanning import all_rows, scan_of

        data = all_rows(model, scan_of(model, data, record), f"{purpose} looks at each")
    data = without_totals(data, model.columns, key_columns(model))
    if reason := need_for_rows(model) or (bound.imputed and f"{bound.imputed[0]} is unknown in some"):
        if not same_rows(bound.columns, bind_with(binder_on(model, data, record.frozen)).columns, model.responses):
            raise JigoError(f"These are not the fitted rows in their order, which matters since {reason}. Drop rows=.")
        return bound
    binder = Rebinder(bound, data)
    observations = tuple(binder.observation(binder.statements[name]) for name in model.responses)
    factors = [each for each in bound.joint.factors if each.name not in model.responses]
    factors += [guard for each in observations for guard in binder.checks.observation(each)]
    joint = replace(bound.joint, observations=observations, factors=tuple(factors))
    whole = replace(bound, joint=joint, columns=binder.frame.columns, digests=None)
    if binder.drawn or digests_of(whole) != digests_of(bound) or not _agree(bound.joint, whole.joint):
        raise JigoError(
            f"These {binder.frame.rows.size:,} rows are not the {record.rows:,} that the posterior was fitted to. "
            "Pass every batch, as it was. To score other rows, use post.log_predictive(rows)."
        )
    return whole


def _agree(a: Joint, b: Joint) -> bool:
    """Equal responses may yet have other predictors, which would give another density."""
    points = scattered_points(a.unknowns, 2)
    first, second = (ex.evaluate(each.log_density(), points) for each in (a, b))
    return np.allclose(first, second, rtol=1e-9, atol=1e-6, equal_nan=True)


def earlier_draws(before: BoundModel, graph: DrawGraph, variable: Variable) -> np.ndarray | None:
    """Some of an earlier fit's draws of an unknown, along its axes as they now are. A new label borrows another's."""
    old = next((each for each in before.joint.unknowns if each.name == variable.name), None)
    if old is None or not old.value.size or graph.count < EARLIER_DRAWS:
        return None
    draws = graph.draws(old.value, old.axes)[np.linspace(0, graph.count, EARLIER_DRAWS, False).astype(np.intp)]
    for number, (was, now) in enumerate(zip(old.axes, variable.axes, strict=True), 1):
        places = labels_of(was).positions(labels_of(now))
        draws = draws.take(places, number)
        for count, place in enumerate(np.flatnonzero(places < 0), 1):
            column = draws.swapaxes(1, number)[:, place]
            column[:] = np.roll(column, 37 * count, 0)
    return draws.transpose(0, *(1 + variable.axes.index(axis) for axis in variable.value.axes))
