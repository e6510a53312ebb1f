"""The named columns of a user's data, read as numbers, matrices or keys."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError, MissingColumn
from jigo.tables.cells import as_label, is_missing, kind_of, shown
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
from jigo.tables.keys import Keys, coded, to_keys
from jigo.tables.kinds import Kind, Reading
from jigo.tables.labels import Labels, changed_type, suggestion
from jigo.tables.numbers import check_values, to_amounts
from jigo.tables.rules import Ruled, Rules
from jigo.tables.written import as_dates, kind_of_text, spelt_once

# How an earlier table's column was read. A key's labels say it all.
Like = Reading | Labels | None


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
        available, fetch = _open(data)
        self.rules = data.rules if isinstance(data, Ruled) else Rules()
        self._like, self._counts = like or {}, counts
        self._distinct: dict[str, Coded] = {}
        self._dates: dict[str, tuple[Coded, str]] = {}
        self._indexed: tuple[str, Any] | None = None
        self._columns: dict[str, Column] = {}
        wanted = list(dict.fromkeys([*names, *(name for name in optional if name in available)]))
        require_columns(available, wanted)
        for name in wanted:
            self._columns[name] = self._read(fetch(name), name)
        self.rows = self._count_rows()

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def taken(self, rows: NDArray[Any]) -> "Table":
        """These rows, by position or by a mask. The cells of the others are never judged."""
        positions = np.arange(self.rows)[rows]
        columns = {name: some_rows(column, positions) for name, column in self._columns.items()}
        return Table(Ruled(columns, self.rules), list(columns), like=self._like, counts=self._counts)

    def kind(self, name: str) -> Kind:
        """What a column holds, where nothing else says. What may be either of two things is an error."""
        if earlier := _reading(self._like.get(name)):
            return Kind(earlier.kind)
        column = one_per_row(self._columns[name], name, self.rows)
        if isinstance(column, np.ndarray) and column.dtype.kind != "M":
            return Kind.DURATIONS if column.dtype.kind == "m" else Kind.NUMBERS
        if isinstance(column, np.ndarray):
            return Kind.DATES if (np.isnat(column) | (column == column.astype("datetime64[D]"))).all() else Kind.TIMES
        if isinstance(column, Coded) and (column.ordered or column.is_categorical):
            return Kind.LABELS
        if isinstance(column, list) and set(map(type, column)) <= {float, int, type(None)}:
            return Kind.NUMBERS
        cells = self._coded(name).categories
        types = {type(cell) for cell in cells if type(cell) is str or not is_missing(cell)}
        if any(issubclass(each, dt.timedelta | np.timedelta64) for each in types):
            return Kind.DURATIONS
        if not types or any(issubclass(each, Number | np.bool_) for each in types):
            return Kind.NUMBERS
        is_written = not any(issubclass(each, dt.date | np.datetime64) for each in types)
        if is_written and (kind := kind_of_text(self._coded(name), name, self.rules)) != Kind.DATES:
            return kind
        times = [time for time in self._dated(name, None, must=True)[0].categories if not is_missing(time)]
        if getattr(times[0], "tzinfo", None):
            return Kind.ZONED_TIMES
        labels = map(as_label, times)
        is_clocked = any(isinstance(time, dt.datetime) and time.time() != dt.time() for time in labels)
        return Kind.TIMES if is_clocked else Kind.DATES

    def reading(self, name: str, as_key: bool = False) -> Reading:
        """What a later table needs as `like`. A column that is used `as_key` holds labels, whatever its cells are."""
        kind, earlier = Kind.LABELS if as_key else self.kind(name), _reading(self._like.get(name)) or Reading("")
        if kind == Kind.LABELS:
            labels = self.keys(name, missing=True).labels
            known = Labels(earlier.labels)
            new = [label for label, at in zip(labels, known.positions(labels), strict=True) if at < 0]
            return Reading(kind, [*known, *new], labels.spelling or earlier.spelling)
        if kind.is_time:
            is_typed = isinstance(self._columns[name], np.ndarray)
            spelling = "" if is_typed else self._dated(name, earlier if earlier.kind else None, must=True)[1]
            return Reading(kind, spelling=spelling or earlier.spelling)
        currency = self._amounts(name, self._columns[name], self.rows)[1] if kind == Kind.NUMBERS else ""
        return Reading(kind, currency=currency or earlier.currency)

    def numbers(self, name: str, missing: bool = False, infinite: bool = False) -> NDArray[np.float64]:
        """A column as floats. `missing` lets gaps through as NaN, and `infinite` lets ±inf through."""
        column = self._columns[name]
        rows = min(self.rows, 1) if isinstance(column, Scalar) else self.rows
        values = self._amounts(name, column, rows)[0]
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
                values[:, position] = self._amounts(part, inner, self.rows)[0]
        elif isinstance(column, np.ndarray) and column.ndim == 2:
            values, labels = to_amounts(column, name, None, False)[0], None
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
        """A column as labels. `missing` lets gaps through, with the code -1. `like` takes the place of the table's."""
        earlier = _reading(self._like.get(name) if like is None else like)
        column, spelling = self._dated(name, earlier, must=bool(earlier and earlier.holds_times))
        if column.is_raw and any(isinstance(cell, str) for cell in column.categories):
            labels = earlier.labels if earlier else ()
            column = spelt_once(column, name, self.rules, labels if isinstance(labels, Labels) else Labels(labels))
        keys = to_keys(column, name, spelling or (earlier.spelling if earlier else ""), self.rules.labels == "keep")
        if not missing and self.rows and keys.codes.min() < 0:
            raise missing_value(name, int(keys.codes.argmin()))
        if like is None and earlier and keys.labels and earlier.holds not in ("", kind_of(keys.labels[0])):
            raise changed_type(name, earlier.holds, keys.labels[0])
        return keys

    def days(self, name: str, missing: bool = False) -> NDArray[np.float64]:
        """Dates or times as days since 1970, and durations as days. Numbers are such days already."""
        from jigo.tables.dates import days_of

        column, earlier = one_per_row(self._columns[name], name, self.rows), _reading(self._like.get(name))
        if isinstance(column, np.ndarray) and column.dtype.kind == "M" and not (earlier and "zone" in earlier.holds):
            values = (column.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")
        elif isinstance(column, np.ndarray) and column.dtype.kind == "m":
            values = column / np.timedelta64(1, "D")
        elif any(isinstance(x, dt.timedelta | np.timedelta64) for x in self._coded(name).categories[:2]):
            spans = self._coded(name)
            values = np.append([_in_days(x, name) for x in spans.categories], np.nan)[spans.codes]
        elif any(isinstance(x, Number) and not is_missing(x) for x in self._coded(name).categories[:2]):
            return self.numbers(name, missing)
        else:
            self._dated(name, earlier, must=True)
            keys = self.keys(name, missing=True)
            values = np.append(days_of(keys.labels), np.nan)[keys.codes]
        check_values(values, name, missing, infinite=False)
        return values

    def _coded(self, name: str) -> Coded:
        """Its distinct cells, with Periods and the like as their text."""
        if name not in self._distinct:
            column = coded(one_per_row(self._columns[name], name, self.rows))
            if column.is_raw and any(map(_is_wordlike, set(map(type, column.categories)))):
                cells = [as_label(x) if _is_wordlike(type(x)) else x for x in column.categories]
                column = replace(column, categories=cells)
            self._distinct[name] = column
        return self._distinct[name]

    def _dated(self, name: str, earlier: Reading | None, must: bool) -> tuple[Coded, str]:
        """Its distinct cells, with any that are written dates read, and their spelling. The fit's text stays text."""
        column = self._coded(name)
        if not must and (not column.is_raw or column.is_categorical or (earlier and earlier.holds)):
            return column, ""
        if name not in self._dates and (found := as_dates(column, name, self.rules, earlier, must)):
            self._dates[name] = found
        return self._dates.get(name, (column, ""))

    def _amounts(self, name: str, column: Column, rows: int) -> tuple[NDArray[np.float64], str]:
        cells = one_per_row(column, name, rows)
        values, currency = to_amounts(cells, name, self.rules.decimal, name in self._counts)
        earlier = _reading(self._like.get(name))
        if currency and earlier and earlier.currency not in ("", currency):
            raise JigoError(
                f"Column {name!r} was in {earlier.currency} in the fit, but now is in {currency}. Convert it."
            )
        return values, currency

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


def _reading(like: Like) -> Reading | None:
    return Reading.of(like) if isinstance(like, Labels) else like


def _in_days(cell: Any, name: str) -> float:
    if is_missing(cell):
        return np.nan
    if not isinstance(cell, dt.timedelta | np.timedelta64):
        raise JigoError(f"Column {name!r} holds durations, but also {shown(cell)}. Correct it, or leave it empty.")
    return float(np.timedelta64(cell) / np.timedelta64(1, "D"))


def _is_wordlike(cls: type) -> bool:
    return cls is not str and (issubclass(cls, str) or cls.__name__ == "Period")


def require_columns(available: list[Any], names: Sequence[str], source: str = "The data") -> None:
    for name in names:
        if (count := available.count(name)) > 1:
            raise JigoError(f"{source} has {count} columns named {name!r}. Rename or drop all but one.")
        if not count:
            raise MissingColumn(f"{source} has no column {name!r}. {suggestion(name, available, 'columns')}")


def _open(data: Any) -> tuple[list[Any], Callable[[Any], Any]]:
    if isinstance(data, Mapping):
        return data.names if isinstance(data, Ruled) else list(data), data.__getitem__

    from jigo.tables import frames

    if frame := frames.open_frame(data):
        return frame
    raise JigoError(
        f"The data is of type {type(data).__name__}. Give a dict of columns, such as "
        "{'y': [1, 2, 3]}, or a pandas, Polars or Arrow table."
    )
