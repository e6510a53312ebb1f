"""The few forms that a column takes once it is out of the user's container."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError, MissingValue
from jigo.records import record
from jigo.tables.cells import is_missing, shown
from jigo.tables.labels import Labels


@record
class Scalar:
    """One cell, repeated on every row."""

    cell: Any


@record
class Coded:
    """Row i holds `categories[codes[i]]`, and -1 is missing. `ordered`: the order is the user's.

    Only text that `is_raw` is read as dates, or checked for spellings. Any other has been through that already.
    `line_of` gives the file and line where a cell first occurs, if it knows.
    """

    codes: NDArray[np.integer]
    categories: Sequence[Any]
    ordered: bool
    is_raw: bool = False
    is_categorical: bool = False
    line_of: Callable[[Any], str | None] | None = None

    def used(self) -> list[Any]:
        """The categories that some row has."""
        return [self.categories[code] for code in np.unique(self.codes).tolist() if code >= 0]

    def __len__(self) -> int:
        return len(self.codes)


@record
class Wide:
    """The columns of a matrix."""

    columns: list["Column"]
    labels: Labels | None


# An array here holds numbers or times, in one dimension or two. Any other cells are in a list.
Column = Scalar | Coded | Wide | list[Any] | NDArray[Any]


def from_array(array: NDArray[Any], name: str) -> Column:
    """The column that a NumPy array holds."""
    if array.ndim == 0:
        return Scalar(array[()])
    if array.ndim > 2:
        raise JigoError(f"Column {name!r} has shape {array.shape}. Give one value for each row, or a 2-D matrix.")
    if array.dtype.kind not in "biufmM":
        if array.ndim == 2:
            return Wide(array.T.tolist(), None)
        return from_cells(array.tolist(), name)
    if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
        if array.dtype.kind in "biu":  # These have no NaN, and large integers do not survive as floats.
            return from_cells(array.tolist(), name)
        return np.asarray(array.filled(np.nan if array.dtype.kind == "f" else array.dtype.type("NaT")))
    return np.asarray(array)


def from_cells(cells: list[Any], name: str) -> Column:
    """The column that a list holds: a matrix where its cells are themselves lists or dicts."""
    first = next((cell for cell in cells if not is_missing(cell)), None)
    form = _form(first)
    if form is None:
        return cells
    blank = dict.fromkeys(first) if isinstance(first, Mapping) else [None] * form
    rows = [blank if is_missing(cell) else cell for cell in cells]
    for row, cell in enumerate(rows):
        if _form(cell) != form:
            raise JigoError(
                f"Column {name!r} has {shown(cell)} in row {row}, but begins with {shown(first)}. "
                "Give every row of a matrix the same entries."
            )
    if isinstance(first, Mapping):
        return Wide([[cell[label] for cell in rows] for label in first], Labels(first))
    if form == 0:
        return np.empty((len(rows), 0))
    return Wide([list(column) for column in zip(*rows, strict=True)], None)


def _form(cell: Any) -> Any:
    """The length or the keys of a matrix's row, and None for a single value."""
    if isinstance(cell, list | tuple) or (isinstance(cell, np.ndarray) and cell.ndim):
        return len(cell)
    return cell.keys() if isinstance(cell, Mapping) else None


def part_name(name: str, labels: Labels | None, position: int) -> str:
    """What messages call one column of a matrix."""
    return f"{name}[{position if labels is None else labels[position]}]"


def lengths(column: Column, name: str) -> dict[str, int]:
    """The number of rows of each part of a column that is not a scalar."""
    if isinstance(column, Wide):
        return {
            part: length
            for position, inner in enumerate(column.columns)
            for part, length in lengths(inner, part_name(name, column.labels, position)).items()
        }
    return {} if isinstance(column, Scalar) else {name: len(column)}


def one_per_row(column: Column, name: str, rows: int) -> Coded | list[Any] | NDArray[Any]:
    """A column as one cell for each row. A matrix of one column will do."""
    if isinstance(column, Scalar):
        return [column.cell] * rows
    if isinstance(column, Wide):
        width = len(column.columns)
        if width == 1:
            return one_per_row(column.columns[0], name, rows)
    elif isinstance(column, np.ndarray) and column.ndim == 2:
        width = column.shape[1]
        if width == 1:
            return column[:, 0]
    else:
        return column
    raise JigoError(
        f"Column {name!r} has shape ({rows}, {width}), but the model uses it as one value for each row. "
        f"Pass a single column, or use it as a matrix, as in {name} @ b."
    )


def some_rows(column: Column, rows: NDArray[np.intp]) -> Column:
    """A copy of these rows. Only a categorical keeps the labels that they lack."""
    if isinstance(column, Scalar):
        return [column.cell] * len(rows)
    if isinstance(column, Wide):
        return Wide([some_rows(each, rows) for each in column.columns], column.labels)
    if not isinstance(column, Coded):
        return [column[row] for row in rows.tolist()] if isinstance(column, list) else column[rows]
    codes, cells = column.codes[rows], column.categories
    if column.ordered:
        return replace(column, codes=codes)
    used = np.unique(codes[codes >= 0])
    kept = [cells[at] for at in used.tolist()]
    labels = Labels(kept, cells.spelling, cells.is_kept) if isinstance(cells, Labels) else kept
    return replace(column, codes=np.where(codes < 0, -1, used.searchsorted(codes)), categories=labels)


def line_of(column: Coded, cell: Any) -> str:
    """Where a cell first occurs, for an error: its file's line, or else its row."""
    if column.line_of and (line := column.line_of(cell)):
        return line
    cells = [x.strip() if isinstance(x, str) else x for x in column.categories]
    cell = cell.strip() if isinstance(cell, str) else cell
    codes = [code for code, each in enumerate(cells) if type(each) is type(cell) and each == cell]
    return f"row {np.isin(column.codes, codes).argmax()}"


def place_in(column: Coded, name: str, cell: Any) -> str:
    return f"Column {name!r}, {line_of(column, cell)}"


def missing_value(name: str, row: int) -> MissingValue:
    """The error for a gap in a column that must be complete."""
    return MissingValue(f"Column {name!r} has a missing value in row {row}. Fill it in, or drop that row.")
