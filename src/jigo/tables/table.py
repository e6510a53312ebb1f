"""The named columns of a user's data, read as numbers, matrices or keys."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError, MissingColumn
from jigo.tables.cells import kind_of
from jigo.tables.columns import (
    Coded,
    Column,
    Scalar,
    Wide,
    from_array,
    from_cells,
    lengths,
    missing_value,
    one_per_row,
    part_name,
    some_rows,
)
from jigo.tables.keys import Keys
from jigo.tables.kinds import Kind, Like, Reading, check_same
from jigo.tables.labels import Labels, changed_type, suggestion
from jigo.tables.numbers import check_values, to_amounts, to_floats
from jigo.tables.reader import Reader, check_days
from jigo.tables.rules import Ruled, Rules


class Table:
    """The columns `names` of a dict or a data frame, and those of `optional` that it has.

    A scalar repeats on every row, and scalars alone are one row. No result shares the user's memory.
    Columns in `like` are read as an earlier table's were. In those of `counts`, 1,000 is a thousand.
    """

    def __init__(
        self,
        data: Any,
        names: Sequence[str],
        optional: Sequence[str] = (),
        like: Mapping[str, Like] | None = None,
        counts: Collection[str] = (),
    ) -> None:
        available, fetch = open_table(data)
        self.rules = data.rules if isinstance(data, Ruled) else Rules()
        self._like = {name: Reading.of(each) for name, each in (like or {}).items() if each is not None}
        self._counts = counts
        self._readers: dict[str, Reader] = {}
        self._currencies: dict[str, str] = {}
        self._indexed: tuple[str, Any] | None = None
        self._columns: dict[str, Column] = {}
        wanted = list(dict.fromkeys([*names, *(name for name in optional if name in available)]))
        require_columns(available, wanted)
        for name in wanted:
            self._columns[name] = self._read(fetch(name), name)
        self.rows = self._count_rows()

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def column(self, name: str) -> Column:
        """Out of its container, with no cell judged yet."""
        return self._columns[name]

    def taken(self, rows: NDArray[Any]) -> "Table":
        """These rows, by position or by a mask. The cells of the others are never judged."""
        positions = np.arange(self.rows)[rows]
        columns = {name: some_rows(column, positions) for name, column in self._columns.items()}
        return Table(Ruled(columns, self.rules), list(columns), like=self._like, counts=self._counts)

    def kind(self, name: str) -> Kind:
        """What a column holds, where nothing else says. What may be either of two things is an error."""
        return Kind(self._like[name].kind) if name in self._like else self.reader(name).kind

    def reading(self, name: str, as_key: bool = False) -> Reading:
        """What a later table needs as `like`. A column that is used `as_key` holds labels, whatever its cells are."""
        kind = Kind.LABELS if as_key else self.kind(name)
        earlier = self._like.get(name, Reading(kind))
        if kind == Kind.LABELS:
            labels, known = self.keys(name, missing=True).labels, Labels(earlier.labels)
            new = [label for label, at in zip(labels, known.positions(labels), strict=True) if at < 0]
            return Reading(kind, [*known, *new], labels.spelling)
        if kind == Kind.NUMBERS:
            if name not in self._currencies:
                self.numbers(name, missing=True, infinite=True)
            return Reading(kind, currency=earlier.currency or self._currencies[name])
        if name in self._like and not earlier.spelling:
            self.days(name, missing=True)
        return Reading(kind, spelling=self.reader(name).spelling)

    def numbers(self, name: str, missing: bool = False, infinite: bool = False) -> NDArray[np.float64]:
        """A column as floats. `missing` lets gaps through as NaN, and `infinite` lets ±inf through."""
        column = self._columns[name]
        rows = min(self.rows, 1) if isinstance(column, Scalar) else self.rows
        values = self._amounts(name, column, rows)
        values = values if rows == self.rows else values.repeat(self.rows)
        check_values(values, name, missing, infinite)
        return values

    def matrix(self, name: str, missing: bool = False) -> tuple[NDArray[np.float64], Labels | None]:
        """A matrix column as floats shaped (rows, k), and the labels of its columns if it has any."""
        column = self._columns[name]
        if isinstance(column, np.ndarray) and column.ndim == 2 and column.dtype.kind in "mM":
            column = Wide(list(column.T), None)
        if isinstance(column, Wide):
            values, labels = np.empty((self.rows, len(column.columns))), column.labels
            for position, inner in enumerate(column.columns):
                part = part_name(name, labels, position)
                values[:, position] = self._amounts(part, inner, self.rows)
        elif isinstance(column, np.ndarray) and column.ndim == 2:
            values, labels = to_floats(column, name), None
        else:
            raise JigoError(
                f"Column {name!r} has one value for each row, but the model uses it as a matrix. "
                f"Give it two dimensions: np.reshape({name}, (-1, 1)) is one column, and [{name}] is one row."
            )
        bad = np.isinf(values) if missing else ~np.isfinite(values)
        if bad.any():
            position = int(bad.argmax()) % values.shape[1]
            check_values(values[:, position], part_name(name, labels, position), missing, infinite=False)
        return values, labels

    def keys(self, name: str, missing: bool = False, like: Like = None) -> Keys:
        """A column as labels. `missing` lets gaps through, with the code -1. `like` serves if the table has none."""
        keys = self.reader(name, like).keys()
        if not missing and self.rows and keys.codes.min() < 0:
            raise missing_value(name, int(keys.codes.argmin()))
        if name in self._like and keys.labels and self._like[name].holds not in ("", kind_of(keys.labels[0])):
            raise changed_type(name, self._like[name].described, keys.labels[0])
        return keys

    def days(self, name: str, missing: bool = False) -> NDArray[np.float64]:
        """Dates or times as days since 1970, and durations as days. Numbers are such days already."""
        values, kind = self.reader(name).days()
        if kind == Kind.NUMBERS:
            values = self.numbers(name, missing)
            if name not in self._like or Kind(self._like[name].kind).is_time:
                check_days(values, name)
        elif name in self._like and not np.isnan(values).all():
            check_same(name, Kind(self._like[name].kind), kind)
        check_values(values, name, missing, infinite=False)
        return values

    def reader(self, name: str, like: Like = None) -> Reader:
        """That of a column with one cell for each row."""
        is_own = like is None or name in self._like
        if is_own and name in self._readers:
            return self._readers[name]
        earlier = self._like.get(name) if like is None or is_own else Reading.of(like)
        reader = Reader(one_per_row(self._columns[name], name, self.rows), name, self.rules, earlier)
        return self._readers.setdefault(name, reader) if is_own else reader

    def _amounts(self, name: str, column: Column, rows: int) -> NDArray[np.float64]:
        cells, others = one_per_row(column, name, rows), self._columns.values()
        values, currency = to_amounts(cells, name, self.rules.decimal, name in self._counts, others)
        self._currencies[name] = currency
        if currency and name in self._like and (before := self._like[name].currency) not in ("", currency):
            raise JigoError(f"Column {name!r} was in {before} in the fit, but now is in {currency}. Convert it.")
        return values

    def _read(self, value: Any, name: str) -> Column:
        if isinstance(value, Coded | Wide):
            return value
        if isinstance(value, np.ndarray):
            return from_array(value, name)
        if isinstance(value, list | tuple | range):
            return from_cells(list(value), name)
        if value is None or isinstance(value, str | bytes | Number | np.generic | dt.date):
            return Scalar(value)
        if isinstance(value, Mapping):
            return self._read_matrix(list(value), value.__getitem__, name)

        from jigo.tables import frames

        self._check_index(frames.pandas_index(value), name)
        if (column := frames.from_series(value, name)) is not None:
            return column
        if frame := frames.open_frame(value):
            return self._read_matrix(*frame, name)
        if hasattr(value, "__array__"):
            return from_array(np.asarray(value), name)
        if isinstance(value, Sequence):
            return from_cells(list(value), name)
        if isinstance(value, Iterable):
            raise JigoError(f"Column {name!r} is a {type(value).__name__}. Give a list, array or Series.")
        return Scalar(value)

    def _read_matrix(self, names: list[Any], fetch: Callable[[Any], Any], name: str) -> Wide:
        try:
            labels = Labels(names)
        except JigoError as error:
            raise JigoError(f"In the column names of {name!r}: {error}") from None
        parts = [self._read(fetch(key), part_name(name, labels, at)) for at, key in enumerate(names)]
        return Wide(parts, labels)

    def _check_index(self, index: Any, name: str) -> None:
        """pandas pairs rows by index and a table by position, so the two must agree."""
        if index is None:
            return
        first, known = self._indexed = self._indexed or (name, index)
        if len(index) == len(known) and not index.equals(known):
            raise JigoError(
                f"Columns {first!r} and {name!r} have different pandas indexes, so their rows could be "
                "paired in two ways. Pass pd.DataFrame(data) to pair them by index, "
                "or .to_numpy() of each to pair them by position."
            )

    def _count_rows(self) -> int:
        examples: dict[int, str] = {}
        for name, column in self._columns.items():
            for part, length in lengths(column, name).items():
                examples.setdefault(length, part)
        if len(examples) > 1:
            counts = ", ".join(f"{name!r} has {length}" for length, name in examples.items())
            raise JigoError(
                f"Columns differ in their number of rows: {counts}. "
                "Give each the same length, or a scalar to repeat on every row."
            )
        return next(iter(examples), 1 if self._columns else 0)


def require_columns(available: list[Any], names: Sequence[str], source: str = "The data") -> None:
    for name in names:
        if (count := available.count(name)) > 1:
            raise JigoError(f"{source} has {count} columns named {name!r}. Rename or drop all but one.")
        if not count:
            raise MissingColumn(f"{source} has no column {name!r}. {suggestion(name, available, 'columns')}")


def open_table(data: Any) -> tuple[list[Any], Callable[[Any], Any]]:
    """The names of its columns, and a way to get each as the user gave it."""
    if isinstance(data, Mapping):
        return data.names if isinstance(data, Ruled) else list(data), data.__getitem__

    from jigo.tables import frames

    if frame := frames.open_frame(data):
        return frame
    raise JigoError(
        f"The data is of type {type(data).__name__}. Give a dict of columns, such as "
        "{'y': [1, 2, 3]}, or a pandas, Polars or Arrow table."
    )
