"""Big text files that can stay on disk, because DuckDB reads each of their lines as `sheets` would.

One pass over the bytes and one over the cells make sure of that. Any other file is read as a small one is.
"""

import os
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow

from jigo.tables.relations import Search, has_a_sum, quoted, scanned, stacked
from jigo.tables.sheets import Sheet, open_bytes
from jigo.tables.sources import Wanted
from jigo.tables.spellings import WORDS
from jigo.tables.totals import suspects

# In bytes: what is read at a time, and the size past which less is read of the columns that are not wanted.
CHUNK, LONG = 1 << 20, 20_000_000
# DuckDB's, in bytes. With its own larger one, a look at the first rows costs a fifth of a pass over millions.
BUFFER = 1 << 22
# Rows are worth counting if no more than this share of the first are distinct.
DISTINCT, FIRST = 0.9, 100_000
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_WORDS = ", ".join(f"'{word}'" for word in WORDS)


class FieldLayout(NamedTuple):
    """`fields` has the SQL of each wanted column. `counted` names a table of their distinct rows, if they are few."""

    separator: str
    width: int
    fields: tuple[str, ...]
    counted: str | None


def layouts_of(
    connection: Any, heads: Sequence[Sheet], wanted: Wanted, totals: str | None, files: int
) -> dict[str, tuple[FieldLayout, int, int]]:
    """The layout, rows and blank lines of each file that is plain. These start alike, and are among so many `files`."""
    blanks = {head.path: count for head in heads if (count := _blank_lines(head)) is not None}
    if not (heads := [head for head in heads if head.path in blanks]):
        return {}
    try:
        layout, rows = _surveyed(connection, heads, wanted, totals, files)
    except duckdb.InvalidInputException:  # such as a line with too many cells, in one of them
        halves = (heads[::2], heads[1::2]) if len(heads) > 1 else ()
        return dict(ChainMap(*(layouts_of(connection, half, wanted, totals, files) for half in halves)))
    return {path: (layout, count, blanks[path]) for path, count in rows.items()}


def _surveyed(
    connection: Any, heads: Sequence[Sheet], wanted: Wanted, totals: str | None, files: int
) -> tuple[FieldLayout, dict[str, int]]:
    """With the number of rows in each file that has no odd number and no total."""
    head, paths = heads[0], [each.path for each in heads]
    cells = {name: f"f{at}" for name, at in (head.places | head.others).items()}
    numbers = {name: _number(cells[name]) for name in wanted.names if name not in wanted.keys}
    relation = _read(connection, paths, head.separator, len(head.header))
    search = Search(relation, {x: field for x, field in cells.items() if x not in numbers}, numbers, wanted.keys, files)

    is_long, own = sum(map(os.path.getsize, paths)) > LONG, [cells[name] for name in wanted.names]
    others = [
        f"CASE WHEN {search.may_hint(x, is_long)} THEN coalesce({cells[x]}, '') END AS {cells[x]}" for x in head.others
    ]
    rows, counted = relation.select(", ".join(["file_index AS file", *own, *others, "1 AS n"])), None
    if len(relation.limit(FIRST).select(", ".join(own)).distinct()) <= DISTINCT * FIRST:
        # Then the questions below are asked of few rows, and a fit that only counts need not read the files again.
        rows.aggregate("* EXCLUDE (n), count(*) AS n", "ALL").to_table(counted := f"counted_{os.urandom(8).hex()}")
        rows = connection.table(counted)
    odd = " OR ".join(_is_odd(cells[name], name in wanted.counts) for name in numbers) or "false"
    labels = [*wanted.keys, *head.others]
    by = ", ".join(["file", *(cells[name] for name in labels)])
    sizes = [f"max(abs({x})) AS most{i}, sum({x} * n) AS sum{i}" for i, x in enumerate(search.summable)]
    groups = rows.aggregate(", ".join([by, f"sum(n)::BIGINT AS n, bool_or({odd}) AS odd", *sizes]), by).to_arrow_table()

    distinct = {name: groups[cells[name]].unique().to_pylist() for name in labels}
    is_suspected = search.has_found or any(
        suspects((x for x in each if x is not None or name in wanted.keys), search.counts[name])
        for name, each in distinct.items()
    )
    is_large = has_a_sum([(f"max(most{i})", f"sum(sum{i})") for i in range(len(sizes))])
    by_file = connection.from_arrow(groups).aggregate(f"file, sum(n), bool_or(odd), {is_large}", "file").fetchall()
    plain = {}
    for at, count, is_odd, has_one in by_file:
        is_checked = totals != "keep" and (is_suspected or has_one)
        if not is_odd and not (
            is_checked
            and search.totals(_read(connection, [paths[at]], head.separator, len(head.header)), count, paths[at])
        ):
            plain[paths[at]] = count
    padded = [name for name in wanted.keys if any(x != x.strip() for x in distinct[name] if x)]
    fields = cells | numbers | {name: f"nullif(trim({cells[name]}, '{_SPACES}'), '')" for name in padded}
    counted = counted if len(plain) == files else None
    return FieldLayout(head.separator, len(head.header), tuple(fields[name] for name in wanted.names), counted), plain


def counts_of(connection: Any, layout: FieldLayout) -> Any:
    """Each distinct row, and its count."""
    fields = ", ".join(f"{field} AS c{i}" for i, field in enumerate(layout.fields))
    return connection.table(layout.counted).aggregate(f"{fields}, sum(n)::BIGINT AS count", "ALL")


def relation_of(
    connection: Any, parts: Sequence[tuple[str, FieldLayout | Mapping[str, np.ndarray]]], wanted: Wanted
) -> Any:
    """With the columns c0, c1, …. Each part is a file's path, and its layout or else its columns."""
    relations = []
    for layout, group in groupby(parts, lambda part: part[1] if isinstance(part[1], FieldLayout) else None):
        paths, tables = zip(*group, strict=True)
        if layout:
            fields = ", ".join(f"{field} AS c{i}" for i, field in enumerate(layout.fields))
            relations.append(_read(connection, paths, layout.separator, layout.width).select(fields))
            continue
        held = {name: np.concatenate([each[name] for each in tables]) for name in wanted.names}
        columns = (
            pyarrow.array(x, pyarrow.string()) if name in wanted.keys else pyarrow.array(x, mask=np.isnan(x))
            for name, x in held.items()
        )
        relations.append(connection.from_arrow(pyarrow.table({f"c{i}": each for i, each in enumerate(columns)})))
    return stacked(relations)


def _blank_lines(head: Sheet) -> int | None:
    """How many lie between the rows, which DuckDB passes over. None if the bytes are not plain."""
    empty = re.compile(rb'\n([ \t"%b]*)\r?(?=\n)' % re.escape(head.separator.encode()))
    starts = np.zeros(256, bool)
    starts[list(f'\r\n \t"{head.separator}'.encode())] = True
    blank, last, has_quotes = 0, 0, False
    with open_bytes(head.path) as file:
        while lines := file.read(CHUNK) + file.readline():
            if not lines.isascii() and lines.decode(errors="replace").encode() != lines:
                return None
            has_quotes |= b'"' in lines
            if has_quotes and b' "' in lines:
                return None
            lines = b"\n" + lines + b"\n" * (not lines.endswith(b"\n"))
            codes = np.frombuffer(lines, np.uint8)
            found = empty.findall(lines) if starts[codes[np.flatnonzero(codes[:-1] == 10) + 1]].any() else []
            if any(found):
                return None
            blank += len(found)
            last = lines.count(b"\n", len(lines.rstrip(b"\r\n"))) - 1 + last * lines.isspace()
    # A blank line could be inside a quoted cell, and in a file of one column DuckDB takes it for a row.
    return None if (blank > last and has_quotes) or (blank and len(head.header) == 1) else blank - last


def _read(connection: Any, paths: Sequence[str], separator: str, width: int) -> Any:
    columns = ", ".join(f"f{i}: 'VARCHAR'" for i in range(width))
    dialect = f"""sep = {quoted(separator)}, quote = '"', escape = '"', header = true, auto_detect = false"""
    return scanned(
        connection, "read_csv", paths, f"{dialect}, columns = {{{columns}}}, buffer_size = {BUFFER}", "file_index"
    )


def _number(field: str) -> str:
    words = {word: value for word, value in WORDS.items() if np.isfinite(value)}
    return f"coalesce(TRY_CAST({field} AS DOUBLE), (MAP {words})[lower(trim({field}))])"


def _is_odd(field: str, is_count: bool) -> str:
    """DuckDB takes 1_000 for a number, and a count of 1.000 for 1."""
    marks = f"contains({field}, '_')" + f" OR (contains({field}, '.') AND {field} LIKE '%.___%')" * is_count
    is_number = f"isfinite(TRY_CAST({field} AS DOUBLE))"
    return f"CASE WHEN {is_number} THEN {marks} ELSE lower(trim({field})) NOT IN ({_WORDS}) END"
