"""A column as labels, and the position of each row's label among them."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.records import record
from jigo.tables.cells import Label, as_label, identity, is_missing, kind_of, shown
from jigo.tables.columns import Coded
from jigo.tables.labels import Labels


@record
class Keys:
    """Row i has the label `labels[codes[i]]`, or none where its code is -1.

    The labels are sorted, unless `ordered`: then they are a categorical's, used or not, in its order.
    """

    codes: NDArray[np.intp]
    labels: Labels
    ordered: bool


def to_keys(column: Coded, name: str, spelling: str = "", is_kept: bool = False) -> Keys:
    """The keys of a column. Only its distinct cells are looked at one by one. The rest is for its `Labels`."""
    if isinstance(column.categories, Labels):
        spelling, is_kept = spelling or column.categories.spelling, is_kept or column.categories.is_kept
    found = labels_in(column, name)  # Of one type, so each is its own identity.
    distinct = dict.fromkeys(found)
    distinct.pop(None, None)
    order = list(distinct) if column.ordered else sorted(distinct)
    positions = dict(zip(order, range(len(order)), strict=True))
    recode = np.array([*map(positions.get, found, repeat(-1)), -1], np.intp)
    return Keys(recode[column.codes], Labels(order, spelling, is_kept), column.ordered)


def coded(column: Coded | list[Any] | NDArray[Any]) -> Coded:
    """A column as its distinct cells."""
    if isinstance(column, list):
        return _code_cells(column)
    return _code_array(column) if isinstance(column, np.ndarray) else column


def labels_in(column: Coded, name: str) -> Sequence[Any]:
    """The label of each category, all of one kind, with None for the missing. Times are all dates, or none is."""
    cells = column.categories
    if (types := set(map(type, cells)) - {type(None)}) in ({str}, {int}, {dt.date}):
        return cells
    zones = {time.tzinfo for time in cells if time} if types == {dt.datetime} else set()
    if zones and None not in zones:
        with suppress(OverflowError):
            return cells if zones == {dt.UTC} else [time and time.astimezone(dt.UTC) for time in cells]
    if zones != {None}:
        cells = _each_label(column, name)
        if not any(isinstance(cell, dt.datetime) and not cell.tzinfo for cell in cells):
            return cells
        cells = [cell and identity(cell) for cell in cells]
    # pandas keeps dates as midnights, where Polars and Arrow keep dates.
    midnight = dt.time()
    return [time and time.date() for time in cells] if all(x.time() == midnight for x in cells if x) else cells


def _code_cells(cells: list[Any]) -> Coded:
    positions: dict[Any, int] = defaultdict(count().__next__)  # Numbers each cell as it first appears.
    try:
        codes = np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))
        distinct = list(positions)
        types = set(map(type, distinct))
        if not types <= {str, type(None)}:
            types = set(map(type, cells))
        # Equal cells may be different labels: True and 1, or the two 01:30s of a clock change.
        merged = (len(types - {type(None)}) > 1 and bool(types & {bool, np.bool_})) or any(
            getattr(cell, "tzinfo", None) not in (None, dt.UTC) for cell in distinct
        )
    except TypeError:  # A cell has no hash.
        merged = True
    if merged:
        return Coded(np.arange(len(cells)), cells, ordered=False, is_raw=True)
    return Coded(codes, distinct, ordered=False, is_raw=True)


def _code_array(array: NDArray[Any]) -> Coded:
    if array.dtype.kind in "iu" and len(array) and array.min() >= 0 and array.max() <= 2 * len(array):
        small = array.astype(np.intp, copy=False)  # Counting is several times faster than sorting.
        present = np.bincount(small) > 0
        return Coded((present.cumsum() - 1)[small], np.flatnonzero(present).tolist(), ordered=False)
    distinct, codes = np.unique(array, return_inverse=True)
    if array.dtype.kind == "M" and (distinct.astype("datetime64[us]") == distinct).all():
        times = distinct.astype("datetime64[us]").tolist()
        if set(map(type, times)) == {dt.datetime}:  # past the year 9999 they are ints
            return Coded(codes, times, ordered=False)
    return Coded(codes, distinct.tolist() if array.dtype.kind in "biu" else list(distinct), ordered=False)


def _each_label(column: Coded, name: str) -> list[Label | None]:
    def place(code: int) -> str:
        rows = np.flatnonzero(column.codes == code)
        return f"row {rows[0]}" if len(rows) else "an unused category"

    labels: list[Label | None] = []
    examples: dict[str, int] = {}
    for code, cell in enumerate(column.categories):
        try:
            label = None if is_missing(cell) else as_label(cell)
        except JigoError as error:
            raise JigoError(f"Column {name!r}, {place(code)}: {error}") from None
        labels.append(label)
        if label is not None:
            examples.setdefault(kind_of(label), code)
    if len(examples) > 1:
        mixture = " and ".join(f"{kind} ({shown(labels[code])} in {place(code)})" for kind, code in examples.items())
        is_zones = all(isinstance(labels[code], dt.date) for code in examples.values())
        remedy = "Give the time zone in every row, or in none." if is_zones else "Convert its labels to one type."
        raise JigoError(f"Column {name!r} mixes {mixture}. {remedy}")
    return labels
