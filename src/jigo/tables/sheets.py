"""The columns of a text file or a sheet, from under the header that names the wanted ones, with each row's line."""

import csv
import gzip
import io
import json
import warnings
from array import array
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from jigo.errors import JigoError, JigoWarning, MissingColumn
from jigo.tables.labels import loosely
from jigo.tables.sources import Wanted
from jigo.tables.spellings import readings
from jigo.tables.table import require_columns
from jigo.tables.totals import other_labels

SEPARATORS = "\t,;|"
# In rows: where the header may be, and what is held whole at a time.
HEADER_WITHIN, BATCH = 100, 500

NumberedRows = Iterable[tuple[int, Sequence[Any]]]


@dataclass
class Sheet:
    """`places` has the position of each wanted column, and `others` that of each one more where totals are labelled.

    Only those `columns` are kept. `skipped` counts, in words, the lines that are no rows.
    """

    path: str
    header: Sequence[Any]
    places: dict[str, int]
    others: dict[str, int]
    separator: str = ""
    columns: dict[int, list[Any]] = field(default_factory=dict)
    lines: MutableSequence[int] = field(default_factory=lambda: array("q"))
    skipped: list[str] = field(default_factory=list)

    def column(self, place: int) -> list[Any]:
        return self.columns[place]

    def at(self, row: int, name: str) -> str:
        return f"{self.path}, line {self.lines[row]}, column {name!r}"


def open_bytes(path: str) -> Any:
    return (gzip.open if path.lower().endswith(".gz") else open)(path, "rb")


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
        lines = _lines(text if strict else text[: csv.field_size_limit()])
        reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise JigoError(f"{path}, line {line}: {error}. Close its quotes, and double any inside them.") from None

    separator = max(SEPARATORS, key=lambda each: header_of(rows(each, strict=False), wanted)[0])
    return tidied(rows(separator, strict=True), path, wanted, separator)


def json_lines(text: str, path: str, wanted: Wanted) -> Sheet:
    records = []
    for line, each in enumerate(_lines(text), 1):
        try:
            records.append((line, {**json.loads(each.strip() or "{}")}))
        except (ValueError, TypeError, RecursionError):
            raise JigoError(
                f'{path}, line {line} is not JSON such as {{"a": 1}}. Put one object on each line.'
            ) from None
    header = list(dict.fromkeys(name for _, record in records for name in record))
    rows = [(line, ["" if (x := record.get(name)) is None else x for name in header]) for line, record in records]
    return tidied([(0, header), *rows], path, wanted)


def _lines(text: str) -> Iterable[str]:
    """StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def header_of(rows: NumberedRows, wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The merit and the position of the first row with the most wanted names, and then with the most cells."""
    names = set(map(loosely, wanted.names))
    cells = ([loosely(str(cell)) for cell in row] for _, row in islice(rows, HEADER_WITHIN))
    merits = [(len(names.intersection(row)), sum(map(bool, row))) for row in cells] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def named_others(header: Sequence[Any], places: Iterable[int], taken: Iterable[str]) -> dict[str, int]:
    """By the names in the header, or by their numbers where those are blank or repeated."""
    others, taken = dict[str, int](), {"", *taken}
    for at in places:
        name = str(header[at]).strip()
        others[f"number {at + 1}" if name in taken or name in others else name] = at
    return others


def tidied(rows: NumberedRows, path: str, wanted: Wanted, separator: str = "") -> Sheet:
    first = list(islice(rows := iter(rows), 2 * HEADER_WITHIN))
    if all(_is_empty(row) for _, row in first[:HEADER_WITHIN]):
        raise JigoError(f"{path} is empty. Give a table with the names of its columns above its rows.")
    start = header_of(first, wanted)[1]
    header, first = first[start][1], first[start + 1 :]
    places = places_of(header, wanted, path)

    def holds_numbers(at: int) -> bool:
        cells = [row[at] for _, row in first if at < len(row) and row[at] != ""]
        return 2 * sum(bool(readings(cell)) for cell in cells[:20]) > len(cells[:20])

    others = named_others(header, other_labels(len(header), places.values(), holds_numbers), places)
    sheet = Sheet(path, header, places, others, separator, {at: [] for at in (*places.values(), *others.values())})
    sheet.skipped += [f"{counted(start, 'line')} above the header"] * bool(start)
    data, seen = _data(sheet, chain(first, rows)), {at: dict[str, str]() for at in sheet.columns}
    while batch := list(islice(data, BATCH)):
        for at, column in sheet.columns.items():
            cells = list(map(itemgetter(at), batch))
            # Equal text is held once, unless it seldom repeats.
            column += map(seen[at].setdefault, cells, cells) if separator and len(seen[at]) < 100_000 else cells
    return sheet


def _data(sheet: Sheet, rows: NumberedRows) -> Iterator[Sequence[Any]]:
    """Each row that is not empty, as long as the header. Notes its line in the sheet, and counts the empty ones."""
    length, empty, pending = len(sheet.header), 0, 0
    width = max(place for place, name in enumerate(sheet.header, 1) if str(name).strip())
    for line, row in rows:
        if _is_empty(row):
            pending += 1  # those at the end of the file are no rows
            continue
        if len(row) != length and (len(row) < width or not _is_empty(row[width:])):
            raise JigoError(
                f"{sheet.path}, line {line} has {counted(len(row), 'cell')}, but the header has {width}. "
                f"Put quotes around any value with {sheet.separator!r} in it, and delete any line that is not data."
            )
        empty = pending
        sheet.lines.append(line)
        yield row if len(row) == length else [*row[:width], *[""] * (length - width)]
    sheet.skipped += [counted(empty, "empty row")] * bool(empty)


def _is_empty(row: Sequence[Any]) -> bool:
    return not (row and str(row[0]).strip()) and not "".join(map(str, row)).strip()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def report(path: str, rows: int, skipped: Sequence[str]) -> None:
    if skipped:
        warnings.warn(f"Read {rows:,} rows of {path}, and skipped {' and '.join(skipped)}.", JigoWarning, stacklevel=2)
