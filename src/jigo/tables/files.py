"""Files as a DuckDB relation. Imported only when a path is given.

Parquet, and big text files that are plain at both ends, stay on disk. All others are read line by line.
"""

import glob
import os
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import duckdb
import numpy as np
import psutil
import pyarrow
from duckdb import CaseExpression, CoalesceOperator, ConstantExpression as Constant, FunctionExpression, SQLExpression

from jigo.errors import JigoError, JigoWarning
from jigo.tables.sheets import JSON_LINES, WORKBOOKS, Sheet, delimited, open_bytes, places_of, read_sheet
from jigo.tables.sources import Source, Wanted, option
from jigo.tables.spellings import NOT_A_NUMBER, WORDS, is_text, label_text, numbers_of
from jigo.tables.totals import totals_of

PARQUET = (".parquet", ".pq")
# In bytes: of all the files, past which they are big; of each end that is looked at; in memory for one on disk.
BIG, END, SWELLING = 4_000_000, 16_000, 40


def open_files(source: Source, wanted: Wanted) -> tuple[Any, Wanted, bool]:
    """The columns as c0, c1, …, the names and keys that they proved to be, and whether the keys are bare text."""
    pattern = os.path.expanduser(source.path)
    found = [pattern] if os.path.isfile(pattern) else filter(os.path.isfile, glob.glob(pattern, recursive=True))
    if not (paths := sorted(found)):
        raise JigoError(f"No file matches {pattern!r}. Give the path of a file, or a pattern such as 'days/*.csv'.")
    # A group-by that outgrows memory spills, and not into the working folder.
    spill = os.path.join(tempfile.gettempdir(), f"jigo-{os.urandom(8).hex()}")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill})
    if all(path.lower().endswith(PARQUET) for path in paths):
        return *_parquet(connection, paths, wanted), False
    if any(path.lower().endswith(PARQUET) for path in paths):
        raise JigoError(f"{pattern!r} matches Parquet files and others. Give a pattern that matches one kind.")
    may_stay = source == Source(source.path) and not wanted.either and sum(map(_size, paths)) > BIG
    layouts, tables = defaultdict(list), []
    for path in paths:
        if sheet := _plain_ends(path, wanted) if may_stay else None:
            wanted = _settled(sheet, wanted)
            layouts[sheet.separator, len(sheet.header), tuple(sheet.places.values())].append(_literal(path))
            continue
        if SWELLING * _size(path) > psutil.virtual_memory().total:
            raise JigoError(f"{path} is too large to read line by line. Save it as Parquet, or as a plain UTF-8 CSV.")
        wanted = _settled(sheet := read_sheet(path, source, wanted), wanted)
        tables.append(_table(sheet, source, wanted))
    parts = [_csv(connection, each, *layout, wanted) for layout, each in layouts.items()]
    parts += [connection.from_arrow(pyarrow.concat_tables(tables))] if tables else []
    return reduce(lambda a, b: a.union(b), parts), wanted, True


def _size(path: str) -> int:
    return os.path.getsize(path) * (4 if path.lower().endswith(".gz") else 1)


def _literal(path: str) -> str:
    return glob.escape(os.path.abspath(path))


def _settled(sheet: Sheet, wanted: Wanted) -> Wanted:
    """The first file says which of the optional columns there are, and which hold text."""
    keys = [
        x for x, at in sheet.places.items() if x in wanted.keys or (x in wanted.either and is_text(sheet.column(at)))
    ]
    return Wanted(list(sheet.places), keys, wanted.counts)


def _numbers(sheet: Sheet, wanted: Wanted, decimal: str | None) -> dict[str, np.ndarray]:
    return numbers_of(sheet, [name for name in wanted.names if name not in wanted.keys], wanted.counts, decimal)


def _table(sheet: Sheet, source: Source, wanted: Wanted) -> Any:
    numbers, kept = _numbers(sheet, wanted, source.decimal), np.ones(len(sheet.rows), bool)
    for row, reason in totals_of(sheet, numbers, wanted.keys) if source.totals != "keep" else ():
        if source.totals is None:
            drop, keep = option("totals", "drop"), option("totals", "keep")
            raise JigoError(f"{reason} To leave it out, use {drop}. If it is data, use {keep}.")
        kept[row] = False
        sheet.skipped.append(f"1 row of totals (line {sheet.lines[row]})")
    if sheet.skipped:
        message = f"Read {kept.sum():,} rows of {sheet.path}, and skipped {' and '.join(sheet.skipped)}."
        warnings.warn(message, JigoWarning, stacklevel=2)
    columns = [
        pyarrow.array(numbers[name], mask=np.isnan(numbers[name]))
        if name in numbers
        else pyarrow.array([label_text(cell) or None for cell in sheet.column(place)], pyarrow.string())
        for name, place in sheet.places.items()
    ]
    return pyarrow.table({f"c{i}": column for i, column in enumerate(columns)}).filter(kept)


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


def _csv(connection: Any, paths: list[str], separator: str, width: int, places: Sequence[int], wanted: Wanted) -> Any:
    dialect = {"sep": separator, "quotechar": '"', "escapechar": '"', "header": True, "hive_partitioning": False}
    columns = {f"f{i}": "VARCHAR" for i in range(width)}
    values = (
        SQLExpression(f"nullif(trim(f{place}), '')") if name in wanted.keys else _number(f"f{place}", name)
        for name, place in zip(wanted.names, places, strict=True)
    )
    relation = connection.read_csv(paths, auto_detect=False, columns=columns, **dialect)
    return relation.select(*(value.alias(f"c{i}") for i, value in enumerate(values)))


def _parquet(connection: Any, paths: Sequence[str], wanted: Wanted) -> tuple[Any, Wanted]:
    relation = connection.read_parquet([*map(_literal, paths)], hive_partitioning=True, union_by_name=True)
    places = places_of(relation.columns, wanted, paths[0])
    for path in paths:  # read together, a column that one file lacks would pass for missing values
        places_of(connection.read_parquet(_literal(path), hive_partitioning=True).columns, Wanted([*places]), path)
    values = (
        _number(f"#{at + 1}", name)
        if str(relation.types[at]) == "VARCHAR" and name not in (*wanted.keys, *wanted.either)
        else SQLExpression(f"#{at + 1}")
        for name, at in places.items()
    )
    found = replace(wanted, names=list(places), keys=[name for name in places if name in wanted.keys])
    return relation.select(*(value.alias(f"c{i}") for i, value in enumerate(values))), found


def _number(field: str, name: str) -> Any:
    text, number = SQLExpression(field), SQLExpression(f"TRY_CAST({field} AS DOUBLE)")
    word = CoalesceOperator(SQLExpression(f"lower(trim({field}))"), Constant(""))
    cases = CaseExpression(number.isnotnull(), number)
    for spelling, value in WORDS.items():
        cases = cases.when(word == Constant(spelling), Constant(None if np.isnan(value) else value))
    before = f"Column {name!r} must hold numbers, but has the text '"
    after = f"'. {NOT_A_NUMBER} To read a big CSV file line by line, as a small one is, use {option('decimal', '.')}."
    return cases.otherwise(
        FunctionExpression("error", FunctionExpression("concat", Constant(before), text, Constant(after)))
    )
