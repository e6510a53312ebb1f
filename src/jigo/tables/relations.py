"""Files as a DuckDB relation, whose columns are called c0, c1, …. Imported only when a file is big, or Parquet."""

import glob
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import duckdb
import numpy as np
import pyarrow
from duckdb import CaseExpression, CoalesceOperator, ConstantExpression as Constant, FunctionExpression, SQLExpression

from jigo.errors import JigoError
from jigo.memory import memory_limit
from jigo.tables.parquet_totals import rows_to_drop
from jigo.tables.sheets import places_of
from jigo.tables.sources import Wanted, option
from jigo.tables.spellings import NOT_A_NUMBER, WORDS


def of_text(
    layouts: Mapping[tuple[str, int, tuple[int, ...]], Sequence[str]], held: Mapping[str, np.ndarray], wanted: Wanted
) -> Any:
    """The files on disk, by their separator, width and places of the wanted columns, then the rows that are held."""
    connection = _connect()
    parts = [_csv(connection, [*map(_literal, paths)], *layout, wanted) for layout, paths in layouts.items()]
    if held:
        columns = (
            pyarrow.array(x, pyarrow.string()) if name in wanted.keys else pyarrow.array(x, mask=np.isnan(x))
            for name, x in held.items()
        )
        parts.append(connection.from_arrow(pyarrow.table({f"c{i}": each for i, each in enumerate(columns)})))
    return reduce(lambda a, b: a.union(b), parts)


def of_parquet(paths: Sequence[str], wanted: Wanted, totals: str | None) -> tuple[Any, Wanted]:
    """With the names and keys that its columns proved to be."""
    connection = _connect()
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
    for path in paths:
        for row in rows_to_drop(path, found, totals, len(paths)):
            # These are DuckDB's virtual columns, which a real one of the same name would hide.
            for name in {"file_index", "file_row_number"} & {each.lower() for each in relation.columns}:
                raise JigoError(f"{path} has a column {name!r}, so its totals cannot be dropped. Rename that column.")
            relation = relation.filter(f"file_index != {paths.index(path)} OR file_row_number != {row}")
    return relation.select(*(value.alias(f"c{i}") for i, value in enumerate(values))), found


def _connect() -> Any:
    # A group-by that outgrows memory spills, and not into the working folder.
    spill = os.path.join(tempfile.gettempdir(), f"jigo-{os.urandom(8).hex()}")
    limit = f"{memory_limit() * 4 // 5}B"  # DuckDB's own share
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": spill, "memory_limit": limit}
    )


def _literal(path: str) -> str:
    return glob.escape(os.path.abspath(path))


def _csv(connection: Any, paths: list[str], separator: str, width: int, places: Sequence[int], wanted: Wanted) -> Any:
    dialect = {"sep": separator, "quotechar": '"', "escapechar": '"', "header": True, "hive_partitioning": False}
    columns = {f"f{i}": "VARCHAR" for i in range(width)}
    values = (
        SQLExpression(f"nullif(trim(f{place}), '')") if name in wanted.keys else _number(f"f{place}", name)
        for name, place in zip(wanted.names, places, strict=True)
    )
    relation = connection.read_csv(paths, auto_detect=False, columns=columns, **dialect)
    return relation.select(*(value.alias(f"c{i}") for i, value in enumerate(values)))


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
