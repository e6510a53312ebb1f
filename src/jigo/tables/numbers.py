"""A column as float64."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import is_missing, shown
from jigo.tables.columns import Coded, Column, missing_value, place_in
from jigo.tables.keys import coded

_PLAIN = frozenset({float, int, bool, type(None), np.float64, np.int64})


def to_floats(column: Coded | list[Any] | NDArray[Any], name: str) -> NDArray[np.float64]:
    """A new array of the column's numbers, with NaN for the missing."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column.astype(np.float64, order="C")
    if isinstance(column, Coded):
        column = np.array([*column.categories, None], object)[column.codes].tolist()
    if _PLAIN.issuperset(map(type, column)):
        try:
            return np.array(column, np.float64)
        except OverflowError:
            pass  # The loop below finds the row.
    return np.array([_to_float(cell, name, row.__int__) for row, cell in enumerate(column)], np.float64)


def to_amounts(
    column: Coded | list[Any] | NDArray[Any],
    name: str,
    decimal: str | None,
    is_count: bool,
    beside: Iterable[Column],
) -> tuple[NDArray[np.float64], str]:
    """As `to_floats`, with text read as it is in a file, and its currency. The columns `beside` may show the mark."""
    if isinstance(column, np.ndarray) or (isinstance(column, Coded) and (column.is_categorical or not column.is_raw)):
        return to_floats(column, name), ""
    types = set(map(type, column.categories if isinstance(column, Coded) else column))
    if not any(issubclass(each, str) for each in types):
        return to_floats(column, name), ""
    from jigo.tables.spellings import numbers_in

    column = distinct = coded(column)
    used = np.bincount(column.codes + 1, minlength=len(column.categories) + 1)[1:] > 0
    is_text = np.array([isinstance(cell, str) for cell in column.categories], bool) & used
    texts, values = [column.categories[at] for at in np.flatnonzero(is_text).tolist()], np.full(len(used) + 1, np.nan)
    for at in np.flatnonzero(used & ~is_text).tolist():
        if not is_missing(cell := column.categories[at]):
            is_plain = type(cell) is float
            values[at] = cell if is_plain else _to_float(cell, name, lambda at=at: (distinct.codes == at).argmax())
    others = {} if decimal else {f"{name} {at}": x for at, each in enumerate(beside) if (x := _first_numbers(each))}
    has_commas = decimal == "," or any("," in x for each in others.values() for x in each)
    if not has_commas and not is_count and re.fullmatch(r"[\d.eE+-]*", "".join(texts)):
        with suppress(ValueError):
            values[:-1][is_text] = list(map(float, texts))
            return values[column.codes], ""
    found = numbers_in(
        {name: texts} | others, [name] * is_count, decimal, "", lambda _, x: place_in(distinct, name, x)
    )[name]
    values[:-1][is_text] = found.values
    return values[column.codes], found.currency


def _first_numbers(column: Column) -> list[str]:
    """A cell that shows the decimal mark, if the column starts with text that is all numbers."""
    from jigo.tables.spellings import readings

    cells = column.categories if isinstance(column, Coded) else column if isinstance(column, list) else ()
    found = {cell: readings(cell) for cell in cells[:100] if isinstance(cell, str)}
    return [cell for cell, each in found.items() if len(each) == 1][:1] if all(found.values()) else []


def check_values(values: NDArray[np.float64], name: str, missing: bool, infinite: bool) -> None:
    """Raise at the first missing or infinite value, unless those are allowed."""
    if np.isfinite(values).all():
        return
    bad = (np.isnan(values) & (not missing)) | (np.isinf(values) & (not infinite))
    if bad.any():
        row = int(bad.argmax())
        if np.isnan(values[row]):
            raise missing_value(name, row)
        raise JigoError(f"Column {name!r} has an infinite value in row {row}. Give a finite number, or drop that row.")


def _to_float(cell: Any, name: str, row: Callable[..., Any]) -> float:
    if is_missing(cell):
        return math.nan
    if isinstance(cell, dt.timedelta | np.timedelta64):
        found, remedy = "the duration", f"Divide it by a unit, as in {name} / np.timedelta64(1, 'D')."
    elif isinstance(cell, Real | Decimal | np.bool_):
        try:
            return float(cell)
        except OverflowError:
            raise JigoError(f"Column {name!r} has a number past 1e308 in row {row()}. Rescale it.") from None
    elif isinstance(cell, dt.date | np.datetime64):
        found = "the date"
        remedy = f"Convert it to days since a start, as in ({name} - start) / np.timedelta64(1, 'D')."
    elif isinstance(cell, str):
        found, remedy = "the text", f"Convert the column to numbers, or use it as a key, as in a[{name}]."
    else:
        found, remedy = f"the {type(cell).__name__}", "Give one real number for each row."
    raise JigoError(f"Column {name!r} must hold numbers, but row {row()} has {found} {shown(cell)}. {remedy}")
