"""Parquet and CSV files as a DuckDB relation. Imported only when a path is given."""

import csv
import datetime as dt
import glob
import gzip
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import duckdb
from duckdb import CaseExpression, CoalesceOperator, ColumnExpression, FunctionExpression, SQLExpression
from duckdb import ConstantExpression as Constant

from jigo.errors import JigoError, MissingColumn
from jigo.tables.columns import Coded
from jigo.tables.keys import Keys
from jigo.tables.labels import Labels
from jigo.tables.table import require_columns

PARQUET, SEPARATORS = (".parquet", ".pq"), {".csv": ",", ".tsv": "\t"}
# What a column of numbers may hold besides them, in any case.
WORDS = {"": None, "na": None, "n/a": None, "null": None, "true": 1.0, "false": 0.0}


def open_files(pattern: str, names: Sequence[str], keys: Collection[str]) -> tuple[Any, bool]:
    """The columns `names` of the files, called c0, c1, …, and whether those of them that are `keys` are bare text."""
    pattern = os.path.expanduser(pattern)
    found = [pattern] if os.path.isfile(pattern) else filter(os.path.isfile, glob.glob(pattern, recursive=True))
    paths = sorted(map(os.path.abspath, found))
    if not paths:
        raise JigoError(f"No file matches {pattern!r}. Give the path of a file, or a pattern such as 'days/*.csv'.")
    # A group-by that outgrows memory spills, and not into the working folder.
    spill = os.path.join(tempfile.gettempdir(), f"jigo-{os.urandom(8).hex()}")
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": spill})
    if all(path.lower().endswith(PARQUET) for path in paths):
        return _parquet(connection, paths, names), False
    layouts = defaultdict(list)
    for path in paths:
        layouts[_layout(path, names)].append(glob.escape(path))
    parts = (_csv(connection, each, *layout, names, keys) for layout, each in layouts.items())
    return reduce(lambda a, b: a.union(b), parts), True


def _parquet(connection: Any, paths: Sequence[str], names: Sequence[str]) -> Any:
    for path in paths:  # read together, a column that one file lacks would pass for missing values
        require_columns(connection.read_parquet(glob.escape(path), hive_partitioning=True).columns, names, path)
    relation = connection.read_parquet([*map(glob.escape, paths)], hive_partitioning=True, union_by_name=True)
    return relation.select(
        *(SQLExpression(f"#{relation.columns.index(x) + 1}").alias(f"c{i}") for i, x in enumerate(names))
    )


def _layout(path: str, names: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The separator and the header. Nothing is guessed, since a wrong guess would skip or split rows in silence."""
    separator = SEPARATORS.get(os.path.splitext(path.lower().removesuffix(".gz"))[1])
    if separator is None:
        raise JigoError(f"{path} cannot be read. Give files that are all .parquet, or all .csv or .tsv (or .csv.gz).")
    remedy = f"Save it as UTF-8, with the names in its first line and {separator!r} between the columns."
    try:
        with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
            header = [name.strip() for name in next(csv.reader(file, delimiter=separator), [])]
        require_columns(header, names, path)
    except (UnicodeError, csv.Error) as error:
        raise JigoError(f"{path} cannot be read: {error}. {remedy}") from None
    except MissingColumn as error:
        raise MissingColumn(f"{error} {remedy}" if len(header) <= 1 else str(error)) from None
    return separator, tuple(header)


def _csv(
    connection: Any,
    paths: list[str],
    separator: str,
    header: Sequence[str],
    names: Sequence[str],
    keys: Collection[str],
) -> Any:
    columns = {f"f{i}": "VARCHAR" for i in range(len(header))}
    dialect = {"sep": separator, "quotechar": '"', "escapechar": '"', "header": True, "hive_partitioning": False}
    relation = connection.read_csv(paths, auto_detect=False, columns=columns, **dialect)
    fields = {name: f"f{header.index(name)}" for name in names}
    values = (_label(field) if name in keys else _number(field, name) for name, field in fields.items())
    return relation.select(*(value.alias(f"c{i}") for i, value in enumerate(values)))


def _label(field: str) -> Any:
    return SQLExpression(f"nullif(trim({field}), '')")


def _number(field: str, name: str) -> Any:
    text, number = ColumnExpression(field), SQLExpression(f"TRY_CAST({field} AS DOUBLE)")
    word = CoalesceOperator(SQLExpression(f"lower(trim({field}))"), Constant(""))
    cases = CaseExpression(number.isnotnull(), number)
    for spelling, value in WORDS.items():
        cases = cases.when(word == Constant(spelling), Constant(value))
    before = f"Column {name!r} must hold numbers, but has the text '"
    after = "'. Write plain numbers such as 1234.5, and leave a missing one empty."
    return cases.otherwise(
        FunctionExpression("error", FunctionExpression("concat", Constant(before), text, Constant(after)))
    )


def typed(keys: Keys, earlier: Labels | None) -> Coded:
    """Text labels as numbers, dates or booleans if all are written just so (unlike 007), and the fit's were too."""
    texts: list[Any] = list(keys.labels)
    for read in () if earlier and isinstance(earlier[0], str) else (_as_number, _as_date, _as_boolean):
        with suppress(ValueError, KeyError):
            if len(set(labels := [read(text) for text in texts])) == len(texts):
                return Coded(keys.codes, labels, ordered=False)
    return Coded(keys.codes, texts, ordered=False)


def _as_number(text: str) -> float:
    return _just(float(text) if "." in text and math.isfinite(float(text)) else int(text), text)


def _as_date(text: str) -> dt.date:
    return _just((dt.date if len(text) == 10 else dt.datetime).fromisoformat(text), text)


def _as_boolean(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def _just(label: Any, text: str) -> Any:
    if str(label) != text:
        raise ValueError(text)
    return label
