"""A file or a lazy query, summed into a record batch by batch. Imported only when one is given."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError, MissingValue
from jigo.memory import memory_limit
from jigo.model import Binder, Model, Symbol
from jigo.model.binding import bind_with
from jigo.model.symbols import walk
from jigo.posterior.record import Record
from jigo.statistics.splitting import key_columns, need_for_rows, runs_over_rows, summaries_of
from jigo.storage.updating import adding
from jigo.storage.updating.adding import added, as_statistics, cell_columns, has_statistics, summed
from jigo.storage.updating.rebuilding import binder_on, record_of
from jigo.tables.scans import Piece, PieceSource, TableScan

# Shares of the first rows that are distinct: below one a group-by pays, and above the other not even cells do.
WORTH_GROUPING, NO_CELLS = 0.9, 0.99
# What a fit holds for each number of its table, in copies, formulas and gradients.
BYTES_PER_NUMBER = 80


def scan_of(
    model: Model, data: Any, record: Record | None = None, by: Sequence[str] = (), optional: Sequence[str] = ()
) -> TableScan:
    """Of the model's columns, and of the further keys `by`."""
    earlier = record.columns if record else {}
    keys = {name: getattr(earlier.get(name), "labels", None) for name in (*key_columns(model), *by)}
    return TableScan(data, list(dict.fromkeys([*model.columns, *by])), keys, model.counts, optional=optional)


def all_rows(model: Model, scan: TableScan, reason: str) -> dict[str, Any]:
    _require_memory(model, scan.count(), scan.width, reason)
    return scan.table()


def scanned(model: Model, record: Record | None, data: Any) -> dict[str, Any] | tuple[Record, int]:
    """The table itself if it is short or must be whole; else the record with its rows summed in, and their number."""
    scan, most = scan_of(model, data, record), adding.MOST_ROWS
    if scan.held and scan.count() <= most:
        return scan.table()
    rows, distinct = scan.glance(model.columns, most + 1)
    if rows <= most:
        return scan.table()
    if reason := need_for_rows(model):
        return all_rows(model, scan, reason)
    reason = (
        f"its rows differ in {', '.join(x for x in cell_columns(model) if x not in key_columns(model)) or 'labels'}"
    )
    is_summed = has_statistics(model) or (record is not None and record.counts is not None)
    if not is_summed and distinct > NO_CELLS * rows and scan.glance(cell_columns(model), rows)[1] > NO_CELLS * rows:
        return all_rows(model, scan, reason)
    try:
        return _summed_in(model, record, scan, distinct <= WORTH_GROUPING * rows, reason)
    except MissingValue:
        if not model.observed_predictors or (record is not None and record.counts is not None):
            raise
        return all_rows(model, scan, "the missing cells of a predictor are unknowns")


def _summed_in(model: Model, record: Record | None, scan: TableScan, grouped: bool, reason: str) -> tuple[Record, int]:
    pieces, rows = scan.pieces(grouped=grouped, labelled=record is None), 0
    frozen = _summaries(model, pieces) if record is None else record.frozen
    if record is not None and record.counts is None:
        record = as_statistics(model, record)
    for piece in pieces():
        with piece.naming_rows():
            if record is None:
                first = record_of(bind_with(binder_on(model, piece.data, frozen)))
                record = summed(model, replace(first, batches=(), counts=np.zeros(0)), first.columns, piece.counts)
            else:
                record, _ = added(model, record, piece.data, piece.counts)
        rows += int(piece.counts.sum())
        assert record.counts is not None
        _require_memory(model, len(record.counts), scan.width, reason)
    assert record is not None
    return record, rows


def _require_memory(model: Model, rows: int, width: int, reason: str) -> None:
    if (needed := rows * width * BYTES_PER_NUMBER) > (memory := memory_limit()):
        raise JigoError(
            f"{model.name} needs {rows:,} rows in memory, since {reason}. That would take about {needed / 1e9:.2g} GB, "
            f"and this machine has {memory / 1e9:.2g} GB. Fit a sample, or round the predictors so that rows repeat."
        )


def _summaries(model: Model, pieces: PieceSource) -> dict[int, np.ndarray]:
    """Those that run over the rows, in one pass for each depth to which they nest."""
    frozen: dict[int, np.ndarray] = {}
    pending = {x: place for place, x in enumerate(summaries_of(model)) if runs_over_rows(x)}
    while ready := [x for x in pending if not any(each in pending for each in walk(x.args))]:
        parts: dict[Symbol, list[tuple]] = defaultdict(list)
        for piece in pieces():
            with piece.naming_rows():
                binder = binder_on(model, piece.data, frozen)
                for x in ready:
                    parts[x] += _moments(binder, x.args[0], piece)
        for x in ready:
            if not parts[x]:
                raise JigoError(f"{x} is undefined, because there is no row. Use a number in its place.")
            counts, sums, variances, least, greatest = map(np.array, zip(*parts[x], strict=True))
            mean = sums.sum(0) / counts.sum()
            sd = np.sqrt(np.average(variances + ((sums.T / counts).T - mean) ** 2, 0, counts))
            found = {"sum": sums.sum(0), "mean": mean, "sd": sd, "min": least.min(0), "max": greatest.max(0)}
            frozen[pending.pop(x)] = np.asarray(found[x.detail[0]])
    return frozen


def _moments(binder: Binder, x: Symbol, piece: Piece) -> list[tuple]:
    """The count, sum, variance and ends of a formula on the rows where it is not missing, if there are any."""
    frame = binder.frame
    is_response = (
        x.op == "column" and x.detail in frame.model.responses and f"{x.detail}.columns" not in frame.model.plates
    )
    value = frame.numbers(x.detail, missing=True) if is_response else binder.formulas.value(x)
    values = ex.array(value.expr, value.axes)
    kept = (piece.counts > 0) & (~np.isnan(values) if is_response else True)
    if not kept.any():
        return []
    values, counts = values[kept], piece.counts[kept]
    total = np.tensordot(counts, values, 1)
    return [
        (counts.sum(), total, np.average((values - total / counts.sum()) ** 2, 0, counts), values.min(0), values.max(0))
    ]
