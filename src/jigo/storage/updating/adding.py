"""More rows for a record: kept as they are, or summed into the statistics of their cells."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from jigo.errors import JigoError, MissingValue
from jigo.model import Model
from jigo.model.binding import bind_with
from jigo.model.digests import digest_of
from jigo.model.frame import table_after
from jigo.posterior.record import Record, Statistics
from jigo.statistics.accumulator import ImpossibleRow
from jigo.statistics.splitting import key_columns, need_for_rows, row_columns
from jigo.statistics.statements import BoundRows, reductions_of
from jigo.storage.updating.rebuilding import binder_on
from jigo.tables.stored import Columns, appended, as_data, gaps_of, groups_after, taken, values_in

# Cells that numbers tell apart may be as many as the rows, so they replace only a long table that they shorten.
MOST_ROWS, SHORTER = 100_000, 0.5


def cell_columns(model: Model) -> list[str]:
    """Those in which a cell's rows agree. Every key is one, so that no label is lost."""
    shared = row_columns(x for each in reductions_of(model) for x in each.shared)
    return list(dict.fromkeys([*key_columns(model), *shared]))


def has_statistics(model: Model) -> bool:
    """Whether labels alone make its cells, which are then no more on the last day than on the first."""
    return need_for_rows(model) is None and cell_columns(model) == key_columns(model)


def condensed(model: Model, record: Record) -> Record:
    """With statistics in place of the rows, where that is worth while."""
    if record.counts is not None or need_for_rows(model) or _has_gaps(model, record.columns):
        return record
    # A later batch may lack an observed predictor, and then needs the rows. A number of trials is seldom missing.
    if (not has_statistics(model) or model.observed_predictors.keys() - model.trials) and (
        record.rows <= MOST_ROWS or len(_cells(model, record.columns, record.rows)[0]) > SHORTER * record.rows
    ):
        return record
    return as_statistics(model, record)


def _has_gaps(model: Model, columns: Columns) -> bool:
    return any(gaps_of(columns[name]).any() for name in model.observed_predictors)


def as_statistics(model: Model, record: Record) -> Record:
    return summed(model, replace(record, counts=np.zeros(0)), record.columns, np.ones(record.rows))


def added(model: Model, record: Record, data: Any, counts: np.ndarray | None = None) -> tuple[Record, int]:
    """With a table's rows, each `counts` times over, and their number. The batch is for the caller to list."""
    table = table_after(model, record.columns, data)
    columns = appended(record.columns, table)
    record = replace(record, groups=groups_after(record.groups, record.columns, data))
    if record.counts is None:
        return replace(record, columns=columns), table.rows
    counts = np.ones(table.rows) if counts is None else counts
    return summed(model, record, new_first(columns, len(record.counts), table.rows), counts), int(counts.sum())


def new_first(columns: Columns, old: int, new: int) -> Columns:
    """With the last rows in front, where a fault in them is reported by its row in their own table."""
    return taken(columns, np.roll(np.arange(old + new), new))


def summed(model: Model, record: Record, columns: Columns, counts: np.ndarray) -> Record:
    """`columns` hold new rows, with their `counts`, and then the record's examples."""
    assert record.counts is not None
    new, binder = len(counts), binder_on(model, as_data(columns, record.groups), record.frozen)
    bound = bind_with(binder)
    if bound.imputed:
        row = np.argwhere(gaps_of(columns[bound.imputed[0]]))[0, 0]
        raise MissingValue(
            f"{bound.imputed[0]} is missing in row {row}, which makes it an unknown, and this posterior keeps only "
            "statistics of its rows. Fit all the rows together, with jg.fit."
        )
    examples, cell = _cells(model, columns, new + len(record.counts))
    statistics = {}
    for observation, reduction in zip(bound.joint.observations, reductions_of(model), strict=True):
        name, rows = observation.name, BoundRows(binder, observation)
        weights = np.append(counts, np.zeros(len(record.counts)))[rows.places]
        try:
            found, digest = reduction.of_rows(rows, cell[rows.places], weights), digest_of(bound, observation, weights)
        except ImpossibleRow as error:
            raise _impossible(model, name, rows.places[error.args[0]]) from None
        if old := record.statistics.get(name):
            found = reduction.accumulator(old.arrays, old.log_constant).renumbered(cell[new:]) + found
            digest = (digest + old.digest) % 2**64
        statistics[name] = Statistics(found.merged().arrays, found.log_constant, digest)
    totals = np.bincount(cell, np.append(counts, record.counts), len(examples))
    return replace(record, columns=taken(columns, examples), counts=totals, statistics=statistics)


def _cells(model: Model, columns: Columns, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """An example of each cell, and each row's cell. Rows that lack different responses are in different cells."""
    parts = [values_in(columns[name]) for name in cell_columns(model)]
    parts += [np.isnan(values_in(columns[name])) for name in model.responses]
    examples, cell = np.zeros(min(rows, 1), np.intp), np.zeros(rows, np.intp)
    for values in (x for part in parts for x in np.atleast_2d(part.T)):
        if not np.array_equal(values[examples][cell], values):
            kinds, codes = np.unique(values, return_inverse=True)
            _, examples, cell = np.unique(cell * len(kinds) + codes, return_index=True, return_inverse=True)
    return examples, cell


def _impossible(model: Model, name: str, row: int) -> JigoError:
    statement = next(each for each in model.statements if each.name == name)
    return JigoError(
        f"{name} has a value in row {row} that {statement.distribution} cannot give: an exposure of 0 allows no "
        "events. Correct that row."
    )
