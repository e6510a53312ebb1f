"""Rows of totals in a table that the user made in Python. Most have no text that hints at one, and pass at once."""

import warnings
from collections.abc import Collection, Iterable, Sequence, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.errors import JigoError, JigoWarning
from jigo.tables.cells import is_missing
from jigo.tables.columns import Coded, some_rows
from jigo.tables.rules import Joined, Ruled, Rules
from jigo.tables.table import Table, open_table
from jigo.tables.totals import (
    HEAD,
    Texts,
    hints,
    other_labels,
    settled,
    summable,
    suspects,
    texts_of,
    totals_in,
    usual_size,
)


def without_totals(data: Any, names: Sequence[str], keys: Collection[str], either: Collection[str] = ()) -> Any:
    """The data itself if it has no totals. Otherwise its other rows, if its rules say to drop them."""
    rules = data.rules if isinstance(data, Ruled) else Rules()
    if rules.totals == "keep" or not names:
        return data
    search = TableSearch(data, names, keys, either, rules)
    if not search.labels or (search.rows > HEAD and not search.is_suspected()):
        return data
    if (kept := search.kept()) is None:
        return data
    columns, rules = columns_of(Table(data, search.names), data, search.names, kept), rules._replace(totals="keep")
    return Joined(columns, rules, data.groups) if isinstance(data, Joined) else Ruled(columns, rules)


def columns_of(table: Table, data: Any, names: Sequence[str], rows: np.ndarray) -> dict[str, Any]:
    """Copies of these rows of the data's table, in a form that `some_rows` and a Table take. No cell is judged."""
    fetch = open_table(data)[1]
    columns = {name: table.column(name) for name in names}
    for name in names:
        if getattr(getattr(native := fetch(name), "dtype", None), "name", "") == "category":
            columns[name] = getattr(native, "array", native)  # pandas' own tells whether it is a ranking
        elif isinstance(column := columns[name], Coded):
            columns[name] = replace(column, line_of=None)  # which holds all of a file
    return {name: some_rows(x, rows) for name, x in columns.items()}


class TableSearch:
    """`labels` has the columns of text in which a total may be named, with a pandas index."""

    def __init__(
        self, data: Any, names: Sequence[str], keys: Collection[str], either: Collection[str], rules: Rules
    ) -> None:
        available, fetch = open_table(data)
        self.names, self._rules = [name for name in names if available.count(name) == 1], rules
        self._own, self._keys = {name: fetch(name) for name in self.names}, {*keys}
        self.rows = max(map(_length, self._own.values()), default=0)

        def is_text(column: Any) -> bool:
            if _length(column) != self.rows or self.rows <= 2 or _is_numeric(column):
                return False
            ends = np.unique(np.r_[:20, self.rows - 1] % self.rows)
            return any(isinstance(cell, str) for cell in _cells(column, ends))

        def is_other(at: int) -> bool:
            return not (available.count(available[at]) == 1 and is_text(fetch(available[at])))

        places = other_labels(len(available), [available.index(name) for name in self.names], is_other)
        columns = {
            str(available[at]): fetch(available[at]) for at in places if at < len(available) and not is_other(at)
        }
        index: Any = getattr(next(iter(self._own.values()), None), "index", None)
        for at in range(levels := getattr(index, "nlevels", 0)):
            if is_text(level := index.get_level_values(at)):
                columns[f"index {at}" if levels > 1 else "index"] = level
        self.labels = {name: x for name, x in self._own.items() if is_text(x)} | columns
        self._either = either

    def texts(self, rows: np.ndarray) -> dict[str, Texts]:
        return {name: texts_of(_cells(column, rows)) for name, column in self.labels.items()}

    def numbers(self, written: bool = True) -> dict[str, np.ndarray]:
        """Those of the wanted columns that hold any, and `written` as text too. The fit will refuse any faulty one."""
        found = {}
        for name, column in self._own.items():
            if name not in self._keys and _length(column) == self.rows and (written or name not in self.labels):
                with suppress(JigoError):
                    table = Table(Ruled({name: column}, self._rules), [name])
                    if name not in self._either or table.kind(name) == "numbers":
                        found[name] = table.numbers(name, missing=True, infinite=True)
        return found

    def is_suspected(self) -> bool:
        """Past its first rows, a long table's labels are read only beside unusually large numbers, and in its last."""
        head, numbers = self.texts(np.arange(HEAD)), self.numbers(written=False)
        first, is_large = {name: x[:HEAD] for name, x in numbers.items()}, np.zeros(self.rows, bool)
        for name in summable(first):
            is_large |= abs(numbers[name]) > usual_size(first[name])
        is_large[-1] = True
        rest = self.texts(np.flatnonzero(is_large))
        return any(suspects(rest[name].texts, x.counts()) for name, x in head.items()) or bool(
            _is_hinted(head.values()) and totals_in(head, first, self._keys, 0)
        )

    def kept(self) -> np.ndarray | None:
        """The rows that are no totals, or None if that is all of them."""
        if not _is_hinted((labels := self.texts(np.arange(self.rows))).values()):
            return None
        numbers = self.numbers()
        labels = {name: x for name, x in labels.items() if name not in numbers}
        if not (found := totals_in(labels, numbers, {*self._keys, *self._either}, 0)):
            return None
        skipped = settled(found, self._rules.totals, None, "row", int)
        warnings.warn(f"Read {self.rows - len(found):,} rows, and skipped {skipped}.", JigoWarning, stacklevel=2)
        return np.delete(np.arange(self.rows), [each.row for each in found])


def _is_hinted(labels: Iterable[Texts]) -> bool:
    return any(hints(each.texts).any() for each in labels)


def _length(column: Any) -> int:
    """0 for a scalar or a matrix, and for jigo's own columns, which have been checked."""
    is_single = getattr(column, "ndim", 1) == 1 and len(getattr(column, "shape", ())) < 2
    is_column = isinstance(column, list | tuple) or (hasattr(column, "__array__") and isinstance(column, Sized))
    return len(column) if is_single and is_column else 0


def _is_numeric(column: Any) -> bool:
    return getattr(getattr(column, "dtype", None), "kind", "O") in "biufmM"


def _cells(column: Any, rows: np.ndarray) -> list[Any]:
    """Only these are taken out of the container, since a column of ids costs more to convert than a fit does."""
    library = type(column).__module__.partition(".")[0]
    if isinstance(column, list | tuple):
        cells = [column[row] for row in rows.tolist()]
    elif library == "pyarrow":
        cells = column.take(rows).to_pylist()
    elif library == "polars":
        cells = column.gather(rows).to_list()
    else:
        cells = (column if library == "pandas" else np.asarray(column)).take(rows).tolist()
    return [cell if type(cell) is str or not is_missing(cell) else "" for cell in cells]
