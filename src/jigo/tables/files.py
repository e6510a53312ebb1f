"""The files that a path names, opened. Imported only when a path is given.

Parquet, and big text files that are plain throughout, stay on disk. All others are read line by line, and held.
"""

import glob
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from jigo.errors import JigoError
from jigo.memory import memory_limit
from jigo.tables.decoding import decoded
from jigo.tables.sheets import Sheet, counted, delimited, json_lines, open_bytes, report
from jigo.tables.sources import Source, Wanted
from jigo.tables.spellings import is_text, numbers_in
from jigo.tables.totals import hints, settled, texts_of, totals_in

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = tuple(f"{x}{gz}" for x in (".jsonl", ".ndjson", ".json") for gz in ("", ".gz"))
# In bytes: of all the files, past which they are big; of the end that has the header.
BIG, END = 4_000_000, 16_000
# The bytes of memory for one on disk, of delimited text and of other formats, and for a distinct number as it is read.
TEXT, OTHER, NUMBER = 10, 40, 600


class Files(NamedTuple):
    """`found` has the names and keys that the columns proved to be, and `is_text` says if the keys are bare text.

    `held` has the columns, unless a file stays on disk. `relation` starts DuckDB, which costs more than a small fit.
    `restored` gives the relation's columns back the types that DuckDB lacks.
    `counted` gives its distinct rows and their `count`, if checking the files has found those already.
    `line_of` gives the first line that has a label in a column that is held.
    """

    found: Wanted
    is_text: bool
    held: dict[str, np.ndarray] | None
    relation: Callable[[], Any]
    restored: Callable[[dict[str, Any]], dict[str, Any]] = dict
    counted: Callable[[], Any] | None = None
    line_of: Callable[[str, Any], str | None] | None = None


def open_files(source: Source, wanted: Wanted) -> Files:
    pattern = os.path.expanduser(source.path)
    if os.path.isdir(pattern):  # as pandas, Polars and Spark save a table in parts
        pattern = os.path.join(glob.escape(pattern), "**", "*.parquet")
    found = [pattern] if os.path.isfile(pattern) else filter(os.path.isfile, glob.glob(pattern, recursive=True))
    if not (paths := sorted(found)):
        raise JigoError(f"No file matches {pattern!r}. Give the path of a file, or a pattern such as 'days/*.csv'.")
    if all(path.lower().endswith(PARQUET) for path in paths):
        from jigo.tables.parquet import open_parquet

        relation, wanted, restored = open_parquet(pattern, paths, wanted, source.totals)
        return Files(wanted, False, None, lambda: relation, restored)
    if any(path.lower().endswith(PARQUET) for path in paths):
        raise JigoError(f"{pattern!r} matches Parquet files and others. Give a pattern that matches one kind.")
    return _open_text(paths, source, wanted)


def _open_text(paths: Sequence[str], source: Source, wanted: Wanted) -> Files:
    # All the cells of the first file say whether a column holds labels, and its header which optional ones there are.
    is_settled = not wanted.either and (not wanted.optional or len(paths) == 1)
    may_stay = is_settled and source.decimal != "," and not source.encoding and sum(map(_size, paths)) > BIG
    alike, on_disk, tables, connection = defaultdict(list), dict[str, Any](), {}, None
    for path in paths if may_stay else ():
        if head := _plain_start(path, wanted):
            wanted = _settled(head, wanted)
            alike[head.separator, *head.header].append(head)
    if alike:
        from jigo.tables import plain, relations

        connection = relations.connect()
        for heads in alike.values():
            on_disk |= plain.layouts_of(connection, heads, wanted, source.totals, len(paths))
    lines = {}
    for path in paths:
        if path in on_disk:
            _, rows, blank = on_disk[path]
            report(path, rows, [counted(blank, "empty row")] * bool(blank))
        else:
            wanted = _settled(sheet := _read(path, source, wanted), wanted)
            tables[path], lines[path] = _columns(sheet, source, wanted, len(paths))
    if not on_disk:
        held = {name: np.concatenate([each[name] for each in tables.values()]) for name in wanted.names}
        return Files(
            wanted, True, held, partial(_relation, None, [("", held)], wanted), line_of=partial(_line_of, held, lines)
        )
    parts: list[Any] = [(path, on_disk[path][0] if path in on_disk else tables[path]) for path in paths]
    counts = partial(plain.counts_of, connection, parts[0][1]) if not tables and parts[0][1].counted else None
    return Files(wanted, True, None, partial(_relation, connection, parts, wanted), counted=counts)


def _line_of(held: dict[str, np.ndarray], lines: dict[str, np.ndarray], name: str, label: Any) -> str | None:
    is_it = held[name] == label
    for path, numbers in lines.items():
        if (own := is_it[: len(numbers)]).any():
            return f"line {numbers[own.argmax()]} of {path}"
        is_it = is_it[len(numbers) :]
    return None


def _relation(connection: Any, parts: Sequence[Any], wanted: Wanted) -> Any:
    from jigo.tables import plain, relations

    return plain.relation_of(connection or relations.connect(), parts, wanted)


def _size(path: str) -> int:
    return os.path.getsize(path) * (4 if path.lower().endswith(".gz") else 1)


def _plain_start(path: str, wanted: Wanted) -> Sheet | None:
    """The first lines, if they are UTF-8 with the header first. Between semicolons, 1.234 would be in doubt."""
    if path.lower().endswith(WORKBOOKS + JSON_LINES) or _size(path) < 2 * END:
        return None
    with open_bytes(path) as file:
        start = file.read(END).rpartition(b"\n")[0]
    try:
        sheet = delimited(start.decode("utf-8-sig"), path, wanted)
    except (JigoError, UnicodeError):
        return None
    return None if sheet.separator == ";" or not sheet.lines or sheet.lines[0] != 2 else sheet


def _require_memory(path: str, needed: int) -> None:
    if _size(path) > BIG and needed > memory_limit():
        raise JigoError(
            f"{path} is too large to read line by line. Save it as Parquet, or as a plain CSV: UTF-8, with commas, "
            "the header first, numbers such as 1234.5, and no totals or empty rows."
        )


def _read(path: str, source: Source, wanted: Wanted) -> Sheet:
    _require_memory(path, _size(path) * (OTHER if path.lower().endswith(WORKBOOKS + JSON_LINES) else TEXT))
    if path.lower().endswith(WORKBOOKS):
        from jigo.tables.workbooks import read_workbook

        return read_workbook(path, source, wanted)
    with open_bytes(path) as file:
        text = decoded(file.read(), path, source.encoding)
    return (json_lines if path.lower().endswith(JSON_LINES) else delimited)(text, path, wanted)


def _settled(sheet: Sheet, wanted: Wanted) -> Wanted:
    """The first file says which of the optional columns there are, and which hold text."""
    keys = [
        x for x, at in sheet.places.items() if x in wanted.keys or (x in wanted.either and is_text(sheet.column(at)))
    ]
    return Wanted(list(sheet.places), keys, wanted.counts)


def _columns(sheet: Sheet, source: Source, wanted: Wanted, files: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """With the line of each row."""
    places = {name: sheet.places[name] for name in wanted.keys} | sheet.others
    labels = {name: texts_of(sheet.column(at)) for name, at in places.items()}
    names, kept = [name for name in wanted.names if name not in wanted.keys], np.ones(len(sheet.lines), bool)
    if sheet.separator and _size(sheet.path) > BIG:
        _require_memory(sheet.path, NUMBER * sum(len(set(sheet.column(sheet.places[name]))) for name in names))
    # The first column has a total's label even where it is otherwise of numbers, such as years.
    first, stub = sheet.column(0), next((name for name in names if sheet.places[name] == 0), None)
    cells = [x.strip() for x in set(map(str, first))] if stub else []
    words = set(compress(cells, hints(cells))) - {""}
    if stub and words:
        labels[stub], sheet.columns[0] = texts_of(first), ["" if str(x).strip() in words else x for x in first]
    numbers = _numbers(sheet, names, wanted.counts, source.decimal)
    if found := totals_in(labels, numbers, wanted.keys, files) if source.totals != "keep" else []:
        sheet.skipped.append(settled(found, source.totals, sheet.path, "line", sheet.lines.__getitem__))
        kept[[each.row for each in found]] = False
    if words:  # any that is left is no number
        sheet.columns[0] = [x if is_kept else "" for x, is_kept in zip(first, kept, strict=True)]
        numbers = _numbers(sheet, names, wanted.counts, source.decimal)
    report(sheet.path, kept.sum(), sheet.skipped)
    keys = {name: np.array([x or None for x in labels[name].texts], object)[labels[name].codes] for name in wanted.keys}
    return {name: (numbers | keys)[name][kept] for name in sheet.places}, np.array(sheet.lines)[kept]


def _numbers(sheet: Sheet, names: Sequence[str], counts: Collection[str], decimal: str | None) -> dict[str, Any]:
    """Those columns of a sheet, as floats."""
    cells = {
        name: [x if isinstance(x, str | int | float) else str(x) for x in sheet.column(sheet.places[name])]
        for name in names
    }
    distinct = {name: list(dict.fromkeys(cells[name])) for name in names}
    found = numbers_in(distinct, counts, decimal, sheet.separator, lambda name, x: sheet.at(cells[name].index(x), name))
    values = {name: dict(zip(distinct[name], found[name].values.tolist(), strict=True)) for name in names}
    return {name: np.fromiter(map(values[name].__getitem__, cells[name]), float, len(cells[name])) for name in names}
