"""Rows of totals in Parquet, by the rule for text files. Only a suspect costs a pass over a long file."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute, parquet, types

from jigo.errors import JigoError, JigoWarning, MissingColumn
from jigo.tables.sheets import places_of
from jigo.tables.sources import Wanted
from jigo.tables.spellings import is_text, label_text, readings
from jigo.tables.totals import TOTAL, is_label, reason_for, refusal, summed_in

# In rows: one batch, what is first looked at of each end, and the longest file whose sums are taken on any suspicion.
BATCH, END, SHORT = 65_536, 4096, 1_000_000
UNLIKELY = 100
_TEXT = (types.is_string, types.is_large_string)
_LABELS = (*_TEXT, types.is_integer)


def rows_to_drop(path: str, wanted: Wanted, totals: str | None, files: int = 1) -> list[int]:
    """Their numbers in one of so many `files`, from 0. Without `totals`, the option of `read`, they are refused."""
    if totals == "keep":
        return []
    try:
        with parquet.ParquetFile(path) as file:
            rows, found = file.metadata.num_rows, list(_totals(file, path, wanted, files))
    except pyarrow.ArrowException as error:
        raise JigoError(f"The data cannot be read. {path}: {error}") from None
    if found and totals is None:
        raise refusal(found[0][1])
    if found:
        skipped = " and ".join(f"1 row of totals (row {row + 1})" for row, _ in found)
        warnings.warn(f"Read {rows - len(found):,} rows of {path}, and skipped {skipped}.", JigoWarning, stacklevel=2)
    return [row for row, _ in found]


def _totals(file: Any, path: str, wanted: Wanted, files: int) -> Iterator[tuple[int, str]]:
    if (rows := file.metadata.num_rows) <= 2:
        return
    plain = [field.name for field in file.schema_arrow if not types.is_nested(field.type)]
    # A wanted column may be a matrix, or be only in a folder's name.
    try:
        columns = {
            name: plain[at] for name, at in places_of(plain, replace(wanted, optional=wanted.names), path).items()
        }
    except MissingColumn:
        return
    texts = [] if wanted.keys else [field.name for field in file.schema_arrow if _holds(field.type, _TEXT)]
    if not columns:
        return
    ends = _ends(file, [*columns.values(), *texts])
    keys = {
        name: column
        for name, column in columns.items()
        if name in wanted.keys
        or (name in wanted.either and _holds(ends[0][column].type, _TEXT) and is_text([*map(_cell, ends[0][column])]))
    }
    numbers = {name: column for name, column in columns.items() if name not in keys}
    labelled = keys if keys or wanted.keys else {column: column for column in texts}

    for row, end in zip((0, rows - 1), ends, strict=True):
        at = min(row, len(end) - 1)
        cells = {name: end[column][at] for name, column in labelled.items()}
        labels = {name: _cell(x) for name, x in cells.items() if not x.is_valid or _holds(x.type, _LABELS)}
        labels = {name: x for name, x in labels.items() if keys or is_label(x)}
        labels = {name: x for name, x in labels.items() if _is_once([end], labelled[name], end[labelled[name]][at])}
        if not labels:
            continue
        own = {name: float(_floats(end[column][at : at + 1])[0]) for name, column in numbers.items()}
        summed = []
        if rows <= SHORT or summed_in(own, _others([end], numbers, at), partial=True):
            summed = summed_in(own, _others(_batches(file, numbers.values()), numbers, row))
        for name, label in ((name, label_text(x)) for name, x in labels.items()):
            column = labelled[name]
            # Among many short files, some row is the sum of the others by chance: about one in as many as that sum.
            is_chance = (
                files > 1 and math.prod(own[x] for x in summed) < UNLIKELY * files and label.lower() not in ("", "all")
            )
            if ((summed and not is_chance) or TOTAL.fullmatch(label)) and _is_once(
                _batches(file, [column]), column, end[column][at]
            ):
                yield row, reason_for(f"{path}, row {row + 1}, column {name!r}", label, summed)
                break


def _holds(kind: Any, tests: Iterable[Callable[[Any], bool]]) -> bool:
    return any(test(kind.value_type if types.is_dictionary(kind) else kind) for test in tests)


def _batches(file: Any, columns: Iterable[str], size: int = BATCH, groups: Sequence[int] | None = None) -> Any:
    return file.iter_batches(size, groups, list(dict.fromkeys(columns)), use_threads=False)


def _ends(file: Any, columns: Sequence[str]) -> list[Any]:
    """The first rows and the last, which lie behind all the rest of their row group."""
    groups = (at for at in reversed(range(file.num_row_groups)) if file.metadata.row_group(at).num_rows)
    first, before, last = next(_batches(file, columns, END)), list[Any](), list[Any]()
    for batch in _batches(file, columns, groups=[next(groups)]):
        before, last = last, [batch]
    tail = pyarrow.Table.from_batches([*before, *last])
    return [first, tail.slice(max(len(tail) - END, 0))]


def _cell(scalar: Any) -> Any:
    """As a sheet would hold it."""
    if not scalar.is_valid:
        return ""
    return 0 if types.is_decimal(scalar.type) else str(scalar) if types.is_temporal(scalar.type) else scalar.as_py()


def _is_once(batches: Iterable[Any], column: str, cell: Any) -> bool:
    count = 0
    for x in (batch[column] for batch in batches):
        wanted = cell.value if cell.is_valid and types.is_dictionary(cell.type) else cell
        count += compute.sum(compute.equal(x, wanted)).as_py() or 0 if cell.is_valid else x.null_count
        if count > 1:
            return False
    return count == 1


def _others(batches: Iterable[Any], numbers: Mapping[str, str], row: int) -> Iterator[dict[str, np.ndarray]]:
    """The numbers, with one row's made 0."""
    for batch in batches:
        is_other = np.arange(len(batch)) != row
        yield {name: np.where(is_other, _floats(batch[column]), 0) for name, column in numbers.items()}
        row -= len(batch)


def _floats(column: Any) -> np.ndarray:
    """NaN for whatever is no number, which reading the file then refuses."""
    try:
        return np.asarray(compute.cast(column, pyarrow.float64(), safe=False))
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
        return np.array([readings(_cell(x)).get(".", np.nan) for x in column])
