"""The files that a path names, opened. Imported only when a path is given.

Parquet, and big text files that are plain at both ends, stay on disk. All others are read line by line, and held.
"""

import glob
import os
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jigo.errors import JigoError, JigoWarning
from jigo.memory import memory_limit
from jigo.tables.sheets import JSON_LINES, WORKBOOKS, Sheet, delimited, open_bytes, read_sheet
from jigo.tables.sources import Source, Wanted
from jigo.tables.spellings import WORDS, is_text, label_text, numbers_of
from jigo.tables.totals import refusal, totals_of

PARQUET = (".parquet", ".pq")
# In bytes: of all the files, past which they are big; of each end that is looked at; in memory for one on disk.
BIG, END, SWELLING = 4_000_000, 16_000, 40


class Files(NamedTuple):
    """`found` has the names and keys that the columns proved to be, and `is_text` says if the keys are bare text.

    `held` has the columns, unless a file stays on disk. `relation` starts DuckDB, which costs more than a small fit.
    `restored` gives the relation's columns back the types that DuckDB lacks.
    """

    found: Wanted
    is_text: bool
    held: dict[str, np.ndarray] | None
    relation: Callable[[], Any]
    restored: Callable[[dict[str, Any]], dict[str, Any]] = dict


def open_files(source: Source, wanted: Wanted) -> Files:
    pattern = os.path.expanduser(source.path)
    found = [pattern] if os.path.isfile(pattern) else filter(os.path.isfile, glob.glob(pattern, recursive=True))
    if not (paths := sorted(found)):
        raise JigoError(f"No file matches {pattern!r}. Give the path of a file, or a pattern such as 'days/*.csv'.")
    if all(path.lower().endswith(PARQUET) for path in paths):
        from jigo.tables.relations import of_parquet

        parquet, wanted = of_parquet(paths, wanted, source.totals)
        return Files(wanted, False, None, lambda: parquet)
    if any(path.lower().endswith(PARQUET) for path in paths):
        raise JigoError(f"{pattern!r} matches Parquet files and others. Give a pattern that matches one kind.")
    may_stay = source == Source(source.path) and not wanted.either and sum(map(_size, paths)) > BIG
    layouts, tables = defaultdict(list), []
    for path in paths:
        if sheet := _plain_ends(path, wanted) if may_stay else None:
            wanted = _settled(sheet, wanted)
            layouts[sheet.separator, len(sheet.header), tuple(sheet.places.values())].append(path)
            continue
        if _size(path) > BIG:
            _require_memory(path)
        wanted = _settled(sheet := read_sheet(path, source, wanted), wanted)
        tables.append(_columns(sheet, source, wanted))
    held = {name: np.concatenate([each[name] for each in tables]) for name in wanted.names if tables}

    def relation() -> Any:
        from jigo.tables.relations import of_text

        return of_text(layouts, held, wanted)

    return Files(wanted, True, None if layouts else held, relation)


def _require_memory(path: str) -> None:
    if SWELLING * _size(path) > memory_limit():
        raise JigoError(f"{path} is too large to read line by line. Save it as Parquet, or as a plain UTF-8 CSV.")


def _size(path: str) -> int:
    return os.path.getsize(path) * (4 if path.lower().endswith(".gz") else 1)


def _settled(sheet: Sheet, wanted: Wanted) -> Wanted:
    """The first file says which of the optional columns there are, and which hold text."""
    keys = [
        x for x, at in sheet.places.items() if x in wanted.keys or (x in wanted.either and is_text(sheet.column(at)))
    ]
    return Wanted(list(sheet.places), keys, wanted.counts)


def _numbers(sheet: Sheet, wanted: Wanted, decimal: str | None) -> dict[str, np.ndarray]:
    return numbers_of(sheet, [name for name in wanted.names if name not in wanted.keys], wanted.counts, decimal)


def _columns(sheet: Sheet, source: Source, wanted: Wanted) -> dict[str, np.ndarray]:
    numbers, kept = _numbers(sheet, wanted, source.decimal), np.ones(len(sheet.rows), bool)
    for row, reason in totals_of(sheet, numbers, wanted.keys) if source.totals != "keep" else ():
        if source.totals is None:
            raise refusal(reason)
        kept[row] = False
        sheet.skipped.append(f"1 row of totals (line {sheet.lines[row]})")
    if sheet.skipped:
        message = f"Read {kept.sum():,} rows of {sheet.path}, and skipped {' and '.join(sheet.skipped)}."
        warnings.warn(message, JigoWarning, stacklevel=2)
    labels = {x: [label_text(cell) or None for cell in sheet.column(sheet.places[x])] for x in wanted.keys}
    return {name: (numbers[name] if name in numbers else np.array(labels[name], object))[kept] for name in sheet.places}


def _plain_ends(path: str, wanted: Wanted) -> Sheet | None:
    """The first and last lines, if DuckDB alone reads them rightly. It then refuses any odd line between them."""
    if path.lower().endswith(WORKBOOKS + JSON_LINES) or _size(path) < 2 * END:
        return None
    with open_bytes(path) as file:
        ends = file.read(END).rpartition(b"\n")[0] + b"\n"
        if not path.lower().endswith(".gz"):  # whose end lies behind all of the rest
            file.seek(-END, os.SEEK_END)
            ends += file.read().partition(b"\n")[2]
    try:
        sheet = delimited(text := ends.decode("utf-8-sig"), path, wanted)
        numbers = _numbers(sheet, wanted := _settled(sheet, wanted), None)
        for name, values in numbers.items():
            for cell, value in zip(sheet.column(sheet.places[name]), values, strict=True):
                if cell.strip().lower() not in WORDS and float(cell) != value:
                    return None
    except (JigoError, ValueError):
        return None
    is_odd = sheet.skipped or sheet.separator == ";" or ' "' in text or text.rstrip().count("\n") < 2
    return None if is_odd or any(totals_of(sheet, numbers, wanted.keys, partial=True)) else sheet
