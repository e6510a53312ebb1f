"""Parquet files as a DuckDB relation with the columns c0, c1, …, and as the frame that was saved in them."""

import datetime as dt
import glob
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow
from duckdb import ConstantExpression as Constant, FunctionExpression, SQLExpression
from pyarrow import parquet, types

from jigo.errors import JigoError
from jigo.tables.columns import Coded
from jigo.tables.relations import Search, connect, has_a_sum, scanned, stacked
from jigo.tables.sheets import named_others, places_of, report
from jigo.tables.sources import Wanted
from jigo.tables.totals import HEAD, hints, other_labels, settled, suspects

# In rows: past this, less is read of the columns that are not wanted.
LONG = 1_000_000


class _File(NamedTuple):
    """`places` are among its own columns, and `folders` has the wanted ones that only its path gives."""

    path: str
    rows: int
    schema: Any
    places: dict[str, int]
    folders: dict[str, str | None]
    categoricals: set[str]


def open_parquet(
    pattern: str, paths: Sequence[str], wanted: Wanted, totals: str | None
) -> tuple[Any, Wanted, Callable[[dict[str, Any]], dict[str, Any]]]:
    """With the names and keys that its columns proved to be, and what restores their types."""
    try:
        first = _opened(paths[0], pattern, wanted)
        names = [name for name in wanted.names if name in first.places or name in first.folders]
        files = [first, *(_opened(path, pattern, Wanted(names)) for path in paths[1:])]
        restorers = {name: each for name in first.places if (each := _restorer(files, name))}
    except pyarrow.ArrowException as error:
        raise JigoError(f"The data cannot be read. {pattern}: {error}") from None
    found = replace(wanted, names=names, keys=[name for name in names if name in wanted.keys])
    connection, parts = connect(), []
    folders = {name: _typed({x.path: x.folders[name] for x in files if name in x.folders}) for name in names}
    for _, group in groupby(files, lambda each: each.schema.names):
        alike = list(group)
        drops = _totals(connection, alike, found, totals, len(files))
        parts.append(_relation(connection, alike, drops, folders))
    return (
        stacked(parts),
        found,
        lambda data: data | {name: restore(data[name]) for name, restore in restorers.items() if name in data},
    )


def _opened(path: str, pattern: str, wanted: Wanted) -> _File:
    """A folder called key=value is a column only from the pattern's first wildcard on, and hides none of the file's."""
    with parquet.ParquetFile(path) as file:
        rows, schema = file.metadata.num_rows, file.schema_arrow
    given = PurePath(pattern).parts
    fixed = next((at for at, part in enumerate(given) if glob.escape(part) != part and path != pattern), len(given))
    pairs = (map(unquote, part.split("=", 1)) for part in PurePath(path).parts[fixed:-1] if "=" in part)
    folders = {key: value for key, value in pairs if key not in schema.names}
    places, values = places_of([*schema.names, *folders], wanted, path), [*folders.values()]
    gaps = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
    outer = {
        name: None if (x := values[at - len(schema)]) in gaps else x for name, at in places.items() if at >= len(schema)
    }
    described = (schema.pandas_metadata or {}).get("columns", ())
    categoricals = {x.get("field_name", x["name"]) for x in described if x["pandas_type"] == "categorical"}
    return _File(path, rows, schema, {x: at for x, at in places.items() if x not in outer}, outer, categoricals)


def _typed(values: Mapping[str, str | None]) -> Mapping[str, Any]:
    """Whole numbers or dates if all are written just so, unlike 007."""
    for read in (int, dt.date.fromisoformat, dt.datetime.fromisoformat):
        with suppress(ValueError):
            if all(str(read(x)) == x for x in values.values() if x):
                return {path: x and read(x) for path, x in values.items()}
    return values


def _read(connection: Any, files: Sequence[_File]) -> Any:
    """Its columns go by position, since DuckDB takes names that differ in case for the same."""
    return scanned(
        connection, "read_parquet", (x.path for x in files), "union_by_name = true", "file_index, file_row_number"
    )


def _relation(connection: Any, files: Sequence[_File], drops: Sequence[list[int]], folders: Mapping[str, Any]) -> Any:
    relation, first = _read(connection, files), files[0]
    # These are DuckDB's virtual columns, which a real one of the same name would hide.
    hidden = {"file_index", "file_row_number"} & {name.lower() for name in first.schema.names}
    if hidden and (any(drops) or first.folders):
        raise JigoError(f"{first.path} has a column {min(hidden)!r}, a name that is needed. Rename that column.")
    fields = (
        SQLExpression(f"#{first.places[name] + 1}")
        if name in first.places
        else FunctionExpression(
            "list_extract", Constant([values[x.path] for x in files]), SQLExpression("file_index::BIGINT + 1")
        )
        for name, values in folders.items()
    )
    dropped = [(at << 40) + row for at, rows in enumerate(drops) for row in rows]
    if dropped:
        relation = relation.filter(f"NOT list_contains({dropped}, (file_index::BIGINT << 40) + file_row_number)")
    return relation.select(*(field.alias(f"c{i}") for i, field in enumerate(fields)))


def _totals(connection: Any, files: Sequence[_File], wanted: Wanted, totals: str | None, count: int) -> list[list[int]]:
    """The rows to drop from each of these files, which are alike, and are among `count` in all."""
    file, drops = files[0], [list[int]() for _ in files]
    kinds = [x.type.value_type if types.is_dictionary(x.type) else x.type for x in file.schema]
    is_number = [
        types.is_integer(x) or types.is_floating(x) or types.is_decimal(x) or types.is_boolean(x) for x in kinds
    ]
    is_text = [x in (pyarrow.string(), pyarrow.large_string(), pyarrow.string_view()) for x in kinds]
    is_label = [is_number[at] or is_text[at] or types.is_temporal(x) for at, x in enumerate(kinds)]
    keys = {
        name: at
        for name, at in file.places.items()
        if name in wanted.keys
        or (name in wanted.either and (not is_number[at] or file.schema.names[at] in file.categoricals))
    }
    others = other_labels(len(kinds), file.places.values(), lambda at: is_number[at] or not is_label[at])
    labels = {x: at for x, at in (keys | named_others(file.schema.names, others, file.places)).items() if is_label[at]}
    if totals == "keep" or not labels:
        return drops
    numbers = {
        name: f"TRY_CAST(#{at + 1} AS DOUBLE)" if is_text[at] or types.is_boolean(kinds[at]) else f"#{at + 1}"
        for name, at in file.places.items()
        if name not in keys and (is_number[at] or is_text[at])
    }
    relation, rows = _read(connection, files), sum(each.rows for each in files)
    written = {name: f"#{at + 1}" for name, at in file.places.items() if is_text[at] and name not in wanted.keys}
    search = Search(relation, {name: f"#{at + 1}" for name, at in labels.items()}, numbers, keys, count, written)

    def is_suspected(name: str) -> bool:
        counts = search.counts[name]
        if rows > LONG and name not in keys and len(counts) > HEAD // 4 and not hints(counts).any():
            return False  # ids, which take many times longer to read than the fit does
        query = relation.filter(search.may_hint(name, rows > LONG, is_text[labels[name]]))
        cells = query.select(f"CAST(#{labels[name] + 1} AS VARCHAR)").distinct().fetchall()
        return suspects((cell for (cell,) in cells), counts)

    if (
        rows <= HEAD
        or search.has_found
        or "file_index" in map(str.lower, file.schema.names)
        or any(map(is_suspected, labels))
    ):
        suspected: Iterable[int] = range(len(files))
    else:
        suspected = _with_a_sum(relation, search, len(files))
    for at, each in ((at, files[at]) for at in suspected):
        if found := search.totals(_read(connection, [each]), each.rows, each.path):
            report(each.path, each.rows - len(found), [settled(found, totals, each.path, "row", lambda row: row + 1)])
            drops[at] = [total.row for total in found]
    return drops


def _with_a_sum(relation: Any, search: Search, files: int) -> list[int]:
    """The files in which one row could add up the others. Often their statistics show that none can."""
    for field, head in search.summable.items():
        [(least, most)] = relation.aggregate(f"min({field}), max({field})").fetchall()
        if least is not None and not (least >= 0 and (most == 1 or (files == 1 and 4 * most < head.sum()))):
            is_large = has_a_sum((f"max(abs({x}::DOUBLE))", f"sum({x})") for x in search.summable)
            answers = relation.aggregate(f"file_index, {is_large}", "file_index").fetchall()
            return sorted(at for at, has_one in answers if has_one)
    return []


def _restorer(files: Sequence[_File], name: str) -> Callable[[Any], Any] | None:
    """DuckDB gives durations and periods as integers, zoned times in its own zone, and categoricals as their values."""
    fields = {x.path: x.schema.field(x.places[name]) for x in files if name in x.places}
    field = fields[files[0].path]
    for path, each in fields.items():
        if _unit(each) != _unit(field):
            raise JigoError(
                f"Column {name!r} holds {_unit(field) or field.type} in {files[0].path}, "
                f"but {_unit(each) or each.type} in {path}. Save both with one type."
            )
    if frequency := _frequency(field):
        return partial(_periods, name, frequency)
    if types.is_duration(field.type) or getattr(field.type, "tz", None):
        return lambda column: column.cast(field.type, safe=False)
    is_ordered = field.name in files[0].categoricals or getattr(field.type, "ordered", False)
    if is_ordered or types.is_dictionary(field.type):
        order = [x for file in files if is_ordered and name in file.places for x in _categories(file, name)]
        return partial(_categorical, list(dict.fromkeys(order)))
    return None


def _unit(field: Any) -> str:
    """What must agree between files, where DuckDB would mix the values unawares."""
    if frequency := _frequency(field):
        return f"periods of {frequency}"
    return str(field.type) if types.is_duration(field.type) else "zoned times" * bool(getattr(field.type, "tz", None))


def _frequency(field: Any) -> str | None:
    """Of pandas' periods. pyarrow knows that type only once pandas has written or read one."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    about = field.metadata or {}
    is_period = about.get(b"ARROW:extension:name") == b"pandas.period"
    return json.loads(about[b"ARROW:extension:metadata"])["freq"] if is_period else None


def _periods(name: str, frequency: str, column: Any) -> Any:
    try:
        import pandas
    except ImportError:
        raise JigoError(f"Column {name!r} holds pandas' periods. Install pandas, or save them as dates.") from None
    return pandas.PeriodIndex.from_ordinals(column.fill_null(np.iinfo(np.int64).min).to_numpy(), freq=frequency)


def _categories(file: _File, name: str) -> list[Any]:
    """In their order, unused ones too. Parquet keeps those only for text."""
    column = file.schema.names[file.places[name]]
    with parquet.ParquetFile(file.path, read_dictionary=[column]) as opened:
        batch = next(opened.iter_batches(1, columns=[column]), None)
    return batch[0].dictionary.to_pylist() if batch and types.is_dictionary(batch[0].type) else []


def _categorical(order: list[Any], column: Any) -> Coded:
    encoded = column.dictionary_encode().combine_chunks()
    used = encoded.dictionary.to_pylist()
    positions = {each: at for at, each in enumerate([*order, *sorted(set(used).difference(order))])}
    codes = np.array([*map(positions.get, used), -1], np.intp)[encoded.indices.fill_null(-1).to_numpy()]
    return Coded(codes, list(positions), ordered=bool(order), is_raw=True, is_categorical=True)
