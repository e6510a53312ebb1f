"""The rows of a text file or a workbook, each with its line, from under the header that names the wanted columns."""

import csv
import gzip
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from jigo.errors import JigoError, MissingColumn
from jigo.tables.decoding import decoded
from jigo.tables.labels import loosely
from jigo.tables.sources import Source, Wanted, option
from jigo.tables.table import require_columns

WORKBOOKS, JSON_LINES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
SEPARATORS = "\t,;|"
HEADER_WITHIN = 100

Rows = Iterable[tuple[int, Sequence[Any]]]


@dataclass
class Sheet:
    """`places` has the position of each wanted column. `skipped` counts, in words, the lines that are not in `rows`."""

    path: str
    header: Sequence[Any]
    places: dict[str, int]
    separator: str = ""
    lines: list[int] = field(default_factory=list)
    rows: list[Sequence[Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def column(self, place: int) -> list[Any]:
        return [row[place] for row in self.rows]

    def at(self, row: int, name: str) -> str:
        return f"{self.path}, line {self.lines[row]}, column {name!r}"


def open_bytes(path: str) -> Any:
    return (gzip.open if path.lower().endswith(".gz") else open)(path, "rb")


def read_sheet(path: str, source: Source, wanted: Wanted) -> Sheet:
    if path.lower().endswith(WORKBOOKS):
        return _workbook(path, source, wanted)
    with open_bytes(path) as file:
        text = decoded(file.read(), path, source.encoding)
    return (_json_lines if path.lower().endswith(JSON_LINES) else delimited)(text, path, wanted)


def places_of(header: Sequence[Any], wanted: Wanted, path: str) -> dict[str, int]:
    """An exact match wins. Failing one, letter case and spaces do not count."""
    names, places = [str(cell).strip() for cell in header], {}
    for name in wanted.names:
        alike = names if name in names else [name if loosely(each) == loosely(name) else each for each in names]
        if name in alike or name not in wanted.optional:
            require_columns([each for each in alike if each], [name], path)
            places[name] = alike.index(name)
    if not places:
        raise MissingColumn(
            f"{path} has none of the columns {', '.join(map(repr, wanted.names))}. Name them in line 1."
        )
    return places


def delimited(text: str, path: str, wanted: Wanted) -> Sheet:
    """The separator is the one that splits a line into the wanted names, so it is never a guess."""

    def rows(separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text if strict else text[: csv.field_size_limit()], newline=None)
        reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise JigoError(f"{path}, line {line}: {error}. Close its quotes, and double any inside them.") from None

    separator = max(SEPARATORS, key=lambda each: _header(rows(each, strict=False), wanted)[0])
    return _tidied(list(rows(separator, strict=True)), path, wanted, separator)


def _json_lines(text: str, path: str, wanted: Wanted) -> Sheet:
    records = []
    for line, each in enumerate(io.StringIO(text, newline=None), 1):
        try:
            records.append((line, {**json.loads(each.strip() or "{}")}))
        except (ValueError, TypeError, RecursionError):
            raise JigoError(
                f'{path}, line {line} is not JSON such as {{"a": 1}}. Put one object on each line.'
            ) from None
    header = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [(line, ["" if (x := record.get(name)) is None else x for name in header]) for line, record in records]
    return _tidied([(0, header), *rows], path, wanted)


def _workbook(path: str, source: Source, wanted: Wanted) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if source.sheet not in (None, *book.sheet_names):
                raise JigoError(f"{path} has no sheet {source.sheet!r}. Its sheets are {book.sheet_names}.")
            names = [source.sheet] if source.sheet else book.sheet_names
            opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheets = {each.name: list(enumerate(each.to_python(skip_empty_area=False), 1)) for each in opened}
    except CalamineError as error:
        raise JigoError(f"{path} cannot be read as a workbook: {error}. Save it again, as .xlsx or .csv.") from None
    found = {name: _header(rows, wanted)[0][0] for name, rows in sheets.items()}
    best = [name for name in sheets if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise JigoError(f"In {path}, the sheets {best} all have the columns. Choose one: {option('sheet', best[0])}.")
    return _tidied(sheets[best[0]], path, wanted)


def _header(rows: Rows, wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The merit and the position of the first row with the most wanted names, and then with the most cells."""
    names = set(map(loosely, wanted.names))
    cells = ([loosely(str(cell)) for cell in row] for _, row in islice(rows, HEADER_WITHIN))
    merits = [(len(names.intersection(row)), sum(map(bool, row))) for row in cells] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _tidied(rows: list[tuple[int, Any]], path: str, wanted: Wanted, separator: str = "") -> Sheet:
    while rows and _is_empty(rows[-1][1]):  # the end of the file, and no row
        rows.pop()
    if not rows:
        raise JigoError(f"{path} is empty. Give a table with the names of its columns above its rows.")
    start = _header(rows, wanted)[1]
    header, empty = rows[start][1], 0
    sheet = Sheet(path, header, places_of(header, wanted, path), separator)
    width = max(place for place, name in enumerate(header, 1) if str(name).strip())
    for line, row in islice(rows, start + 1, None):
        if _is_empty(row):
            empty += 1
            continue
        if len(row) != len(header) and (len(row) < width or not _is_empty(row[width:])):
            raise JigoError(
                f"{path}, line {line} has {counted(len(row), 'cell')}, but the header has {width}. "
                f"Put quotes around any value with {separator!r} in it, and delete any line that is not data."
            )
        sheet.lines.append(line)
        sheet.rows.append(row if len(row) == len(header) else [*row[:width], *[""] * (len(header) - width)])
    sheet.skipped += [f"{counted(start, 'line')} above the header"] * bool(start)
    sheet.skipped += [counted(empty, "empty row")] * bool(empty)
    return sheet


def _is_empty(row: Sequence[Any]) -> bool:
    return not (row and str(row[0]).strip()) and not "".join(map(str, row)).strip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
