"""Columns once they are read: copies that can be kept, joined and read again as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.records import record
from jigo.tables.columns import Coded, Wide
from jigo.tables.keys import Keys
from jigo.tables.labels import Labels
from jigo.tables.rules import Joined, Rules
from jigo.tables.table import Table


@record
class Matrix:
    """Floats shaped (rows, k), and the labels of the k columns if they have any."""

    values: np.ndarray
    labels: Labels | None


# A bare array holds one float for each row, with NaN for the missing.
Stored = Keys | Matrix | np.ndarray
Columns = dict[str, Stored]


def as_data(columns: Mapping[str, Stored], groups: Mapping[str, Columns] | None = None) -> dict[str, Any]:
    """What a Table reads back as the same columns. `groups` are their second tables."""
    if groups:
        return Joined(as_data(columns), Rules(), {key: as_data(table) for key, table in groups.items()})

    def plain(column: Stored) -> Any:
        if isinstance(column, Keys):
            return Coded(column.codes, column.labels, column.ordered)
        if isinstance(column, Matrix):
            return column.values if column.labels is None else Wide(list(column.values.T), column.labels)
        return column

    return {name: plain(column) for name, column in columns.items()}


def values_in(column: Stored) -> np.ndarray:
    """Numbers that are equal in just those rows in which the column is."""
    return column.codes if isinstance(column, Keys) else column.values if isinstance(column, Matrix) else column


def gaps_of(column: Stored) -> np.ndarray:
    """Whether each cell is missing."""
    return column.codes < 0 if isinstance(column, Keys) else np.isnan(values_in(column))


def same_rows(a: Columns, b: Columns, names: Sequence[str], any_order: bool = False) -> bool:
    """Whether the named columns of two tables hold the same cells. Labels and a matrix's columns go by name."""
    labels: dict[Any, int] = {}

    def numbers(column: Stored) -> np.ndarray:
        if isinstance(column, Keys):
            own = [x if isinstance(x, int | float) else labels.setdefault(x, len(labels)) for x in column.labels]
            return np.array([*own, np.nan], float)[column.codes]
        if isinstance(column, Matrix):
            return column.values[:, np.argsort(list(map(str, column.labels or range(column.values.shape[1]))))].T
        return column

    x, y = (np.vstack([numbers(each[name]) for name in names] or [np.zeros(0)]) for each in (a, b))
    if any_order:
        x, y = (each[:, np.lexsort(each)] for each in (x, y))
    return np.array_equal(x, y, equal_nan=True)


def taken(columns: Mapping[str, Stored], rows: np.ndarray) -> Columns:
    def some(column: Stored) -> Stored:
        if isinstance(column, Keys):
            return replace(column, codes=column.codes[rows])
        return replace(column, values=column.values[rows]) if isinstance(column, Matrix) else column[rows]

    return {name: some(column) for name, column in columns.items()}


def appended(columns: Mapping[str, Stored], table: Table) -> Columns:
    """The columns, followed by the table's of the same names, which must be of the same kinds."""
    joined: Columns = {}
    for name, old in columns.items():
        if isinstance(old, Keys):
            joined[name] = _joined_keys(old, table.keys(name, missing=True, like=old.labels), name)
        elif isinstance(old, Matrix):
            joined[name] = _joined_matrices(old, Matrix(*table.matrix(name, missing=True)), name)
        else:
            joined[name] = np.concatenate([old, table.numbers(name, missing=True, infinite=True)])
    return joined


def groups_after(earlier: Mapping[str, Columns], columns: Columns, data: Any) -> dict[str, Columns]:
    """The `earlier` second tables and the data's, in just the `columns`. A label's later row replaces its first."""
    groups = dict(earlier)
    for key, table in data.groups.items() if isinstance(data, Joined) else ():
        if key in columns:
            old = earlier.get(key) or taken({x: columns[x] for x in table if x in columns}, np.arange(0))
            both = appended(old, Table(table, list(old)))
            _, from_the_end = np.unique(values_in(both[key])[::-1], return_index=True)
            groups[key] = taken(both, -1 - from_the_end)
    return groups


def _joined_keys(old: Keys, new: Keys, name: str) -> Keys:
    """Labels are sorted, unless the earlier ones have an order of their own."""
    labels = old.labels
    if unseen := [label for label, at in zip(new.labels, labels.positions(new.labels), strict=True) if at < 0]:
        old.labels.check_new(new.labels, name)
        labels = Labels.union(old.labels, new.labels, plate=name)
        if old.ordered and new.ordered and len(new.labels) == len(labels):
            labels = new.labels
        elif old.ordered and (np.diff(labels.positions(old.labels)) < 0).any():
            labels = Labels([*old.labels, *unseen])
    if (spelling := old.labels.spelling or new.labels.spelling) != labels.spelling:
        labels = Labels(labels, spelling)
    codes = [np.append(labels.positions(each.labels), -1)[each.codes] for each in (old, new)]
    return Keys(np.concatenate(codes), labels, old.ordered)


def _joined_matrices(old: Matrix, new: Matrix, name: str) -> Matrix:
    order: Sequence[int] | np.ndarray = range(new.values.shape[1])
    if new.labels is not None:
        order = new.labels.positions(old.labels or Labels(range(old.values.shape[1])))
    if new.values.shape[1] != old.values.shape[1] or -1 in order:
        before, now = (list(each.labels or range(each.values.shape[1])) for each in (old, new))
        raise JigoError(f"The columns of {name!r} were {before} in the fit, but now are {now}. Give it the same ones.")
    return Matrix(np.concatenate([old.values, new.values[:, order]]), old.labels)
