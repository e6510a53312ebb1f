"""The sheet of a workbook that has the wanted columns, as its author saw it."""

import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from xml.etree import ElementTree

from jigo.errors import JigoError
from jigo.tables.cells import shown
from jigo.tables.rules import option
from jigo.tables.sheets import Sheet, header_of, tidied
from jigo.tables.sources import Source, Wanted
from jigo.tables.spellings import is_text, readings

# A row and a column, from 0, and the first and last of those that are merged.
Cell = tuple[int, int]
Merge = tuple[Cell, Cell]


def read_workbook(path: str, source: Source, wanted: Wanted) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    is_ods = path.lower().endswith(".ods")
    try:
        with CalamineWorkbook.from_path(path) as book:
            if source.sheet not in (None, *book.sheet_names):
                raise JigoError(f"{path} has no sheet {source.sheet!r}. Its sheets are {book.sheet_names}.")
            names = [source.sheet] if source.sheet else book.sheet_names
            opened = {name: book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in names}
        name = _chosen(opened, path, wanted)
        # calamine gives no formulas, and no merges of an .ods.
        merges, formulas = _of_ods(path, name) if is_ods else (opened[name].merged_cell_ranges, _of_xlsx(path, name))
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise JigoError(f"{path} cannot be read as a workbook: {error}. Save it again, as .xlsx or .csv.") from None

    rows: list[list[Any]] = opened[name].to_python(skip_empty_area=False)
    merges = [each for each in merges if each[0][0] < len(rows) and each[0][1] < len(rows[0])]
    for (top, left), (bottom, right) in merges:
        for row in rows[top : bottom + 1]:  # other programs may leave unseen values beneath a merge
            row[left : right + 1] = [rows[top][left], *[""] * (len(row[left : right + 1]) - 1)]
    start = header_of(enumerate(rows), wanted)[1]
    end = max([start, *(bottom for (top, _), (bottom, _) in merges if top <= start)])  # of a header of several rows
    numbered = [(at + 1, row) for at, row in enumerate(rows) if not start < at <= end]
    sheet = tidied(numbered, path, wanted)
    _require_values(sheet, [cell for cell in formulas if cell[0] > end], rows)
    _spread(sheet, [each for each in merges if each[1][0] >= start], rows, end, wanted)
    return sheet


def _chosen(sheets: dict[str, Any], path: str, wanted: Wanted) -> str:
    found = {name: header_of(enumerate(x.to_python(False, 100)), wanted)[0][0] for name, x in sheets.items()}
    best = [name for name in sheets if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise JigoError(f"In {path}, the sheets {best} all have the columns. Choose one: {option('sheet', best[0])}.")
    return best[0]


def _require_values(sheet: Sheet, formulas: Collection[Cell], rows: Sequence[Sequence[Any]]) -> None:
    """These formulas may never have been calculated. They were not, where none in a column is more than a stand-in."""
    for name, place in sheet.places.items():
        at = [row for row, column in formulas if column == place]
        values = [rows[row][place] if row < len(rows) else "" for row in at]
        if "" in values or (values and not any(values)):
            raise JigoError(
                f"{sheet.path}, line {at[values.index('') if '' in values else 0] + 1}, column {name!r} has a formula "
                "that was never calculated, since a program wrote it. Open the workbook in Excel or LibreOffice, "
                "recalculate it and save it, or have the program write values."
            )


def _spread(sheet: Sheet, merges: Sequence[Merge], rows: Sequence[Sequence[Any]], end: int, wanted: Wanted) -> None:
    """A merged label belongs to each of its cells. A merged number might too, or might be their sum."""
    positions = {line - 1: at for at, line in enumerate(sheet.lines)} if merges else {}
    for name, place in sheet.places.items():
        column = sheet.column(place)
        is_key = bool(merges) and (name in wanted.keys or (name in wanted.either and is_text(column)))
        for (top, left), (bottom, right) in (each for each in merges if each[0][1] <= place <= each[1][1]):
            value, covered = rows[top][left], range(left + 1, min(right + 1, len(sheet.header)))
            if top <= end:
                if any(row[at] != "" for at in covered for row in rows[end + 1 :]):
                    raise JigoError(
                        f"{sheet.path}, line {top + 1}: the heading {shown(value)} is merged over several columns. "
                        "Give each column a name of its own, and ask for that."
                    )
            elif is_key:
                for row in positions.keys() & range(top, bottom + 1):
                    column[positions[row]] = value
            elif value != "" and readings(value) and (bottom > top or any(sheet.header[at] != "" for at in covered)):
                raise JigoError(
                    f"{sheet.path}, line {top + 1}, column {name!r}: {shown(value)} is merged over several cells, so "
                    "could be the value of each or their sum. Unmerge them, and give each its own number."
                )


def _of_xlsx(path: str, name: str) -> list[Cell]:
    """The formulas with no result, and all formulas if the workbook says that their results are not to be trusted.

    openpyxl writes no result. XlsxWriter writes 0, unless given one, and asks for a recalculation on loading.
    """
    if not path.lower().endswith((".xlsx", ".xlsm")):
        return []
    with zipfile.ZipFile(path) as book:
        parts = {part.lower(): part for part in book.namelist()}
        about = ElementTree.fromstring(book.read(parts["xl/workbook.xml"]))
        link = next(x for x in map(_attributes, about.iterfind("{*}sheets/*")) if x["name"] == name)["id"]
        links = ElementTree.fromstring(book.read(parts["xl/_rels/workbook.xml.rels"]))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        text = book.read(parts[posixpath.normpath(posixpath.join("/xl", target))[1:].lower()])
    if not re.search(rb"<(\w+:)?f[ />]", text):
        return []
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in about.iterfind("{*}calcPr"))
    found, row = [], 0
    for cells in ElementTree.fromstring(text).iterfind("{*}sheetData/*"):
        row, column = int(cells.get("r", row + 1)), 0
        for cell in cells:
            column = _column_number(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if cell.find("{*}f") is not None:
                result = cell.findtext("{*}v")
                if is_stale and cell.get("t") in (None, "n") if result else result is None or cell.get("t") != "str":
                    found.append((row - 1, column - 1))
    return found


def _column_number(reference: str) -> int:
    return sum(26**at * (ord(x) - 64) for at, x in enumerate(reversed(reference.rstrip("0123456789"))))


def _of_ods(path: str, name: str) -> tuple[list[Merge], list[Cell]]:
    """The merges, and the formulas with no result."""
    with zipfile.ZipFile(path) as book:
        text = book.read("content.xml")
    merges, formulas = list[Merge](), list[Cell]()
    tables = ElementTree.fromstring(text).iterfind(".//{*}table") if re.search(rb"-spanned=|:formula=", text) else ()
    for table in (each for each in tables if _attributes(each)["name"] == name):
        for row, cells in _repeated(list(table.iterfind(".//{*}table-row")), "rows"):
            for column, cell in _repeated(list(cells), "columns"):
                given = _attributes(cell)
                down, across = (int(given.get(f"number-{each}-spanned", 1)) - 1 for each in ("rows", "columns"))
                merges += [((row, column), (row + down, column + across))] * bool(down or across)
                formulas += [(row, column)] * ("formula" in given and "value-type" not in given and not len(cell))
    return merges, formulas


def _repeated(elements: list[Any], noun: str) -> Iterator[tuple[int, Any]]:
    at = 0
    for each in elements:
        yield at, each
        at += int(_attributes(each).get(f"number-{noun}-repeated", 1))


def _attributes(element: Any) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
