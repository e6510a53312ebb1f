"""Numbers and labels from the ways in which people write them."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.tables.cells import shown
from jigo.tables.columns import Coded
from jigo.tables.keys import Keys
from jigo.tables.labels import Labels
from jigo.tables.sheets import Sheet
from jigo.tables.sources import option

# What a column of numbers may hold besides them, in any case.
WORDS = dict.fromkeys(("", "na", "n/a", "null", "nan"), math.nan) | {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
WORDS |= {"inf": math.inf, "-inf": -math.inf, "infinity": math.inf, "-infinity": -math.inf}
NOT_A_NUMBER = "Write plain numbers such as 1234.5, and leave a missing one empty."
# For each decimal mark: digits, bare or in threes, then any fraction and exponent.
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?)(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\3\d{{3}})*)(?:[{mark}](\d*))?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def readings(cell: Any) -> dict[str, float]:
    """The number that a cell is under each decimal mark that makes it one."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", float(str(cell + 0))) if isinstance(cell, int | float) else {}
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    if text in WORDS or text.isdecimal():
        return dict.fromkeys(".,", WORDS[text] if text in WORDS else float(text))
    found = {mark: match for mark, pattern in _NUMBERS.items() if (match := pattern.fullmatch(text))}
    return {mark: float(f"{x[1]}{x[2].replace(x[3] or ' ', '')}.{x[4] or 0}{x[5] or ''}") for mark, x in found.items()}


def is_text(cells: Sequence[Any]) -> bool:
    """Whether a column of no stated kind holds labels. A stray word among numbers must stay an error."""
    written = [cell for cell in set(map(label_text, cells)) if cell and cell.lower() not in WORDS]
    return any(re.fullmatch(r"0\d+", x) for x in written) or 2 * sum(not readings(x) for x in written) > len(written)


def numbers_of(sheet: Sheet, names: Sequence[str], counts: Collection[str], decimal: str | None) -> dict[str, Any]:
    """A column has one decimal mark: the one given, else the one that its cells show, else the other columns'."""
    cells = {
        name: [x if isinstance(x, str | int | float) else str(x) for x in sheet.column(sheet.places[name])]
        for name in names
    }
    read = {name: {cell: readings(cell) for cell in dict.fromkeys(cells[name])} for name in names}

    def refusal(name: str, cell: Any, problem: str) -> JigoError:
        return JigoError(f"{sheet.at(cells[name].index(cell), name)}: {shown(cell)} {problem}")

    marks = {}
    for name in names:
        marks[name] = {decimal} if decimal else {".", ","}
        for cell, each in read[name].items():
            if not each:
                raise refusal(name, cell, f"is not a number. {NOT_A_NUMBER}")
            if marks[name].isdisjoint(each):
                raise refusal(name, cell, f"is no number where the decimal mark is {min(marks[name])!r}. Use one mark.")
            marks[name].intersection_update(each)
    shown_marks = {min(each) for each in marks.values() if len(each) == 1}
    columns = {}
    for name in names:
        mark = min(marks[name])
        # As 1,234 and 1.234 are.
        open_cells = [cell for cell, x in read[name].items() if len(marks[name]) == 2 and abs(x["."] - x[","]) > 0]
        if open_cells:
            written = {"," if "," in unicodedata.normalize("NFKC", str(cell)) else "." for cell in open_cells}
            if name in counts and (written == {","} or (written == {"."} and sheet.separator == ";")):
                mark = "." if written == {","} else ","
            elif len(shown_marks) == 1:
                mark = min(shown_marks)
            elif written == {"."} and name not in counts and sheet.separator != ";":
                mark = "."
            else:
                both = read[name][open_cells[0]]
                ways = ", and ".join(f"for {both[each]:g} use {option('decimal', each)}" for each in ".,")
                raise refusal(name, open_cells[0], f"could be either of two numbers. Give the decimal mark: {ways}.")
        values = {cell: each[mark] for cell, each in read[name].items()}
        columns[name] = np.fromiter(map(values.__getitem__, cells[name]), float, len(cells[name]))
    return columns


def label_text(cell: Any) -> str:
    """A workbook keeps 7 as 7.0, and a day as its midnight."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def typed(keys: Keys, earlier: Labels | None) -> Coded:
    """Text labels as numbers, dates or booleans if all are written just so (unlike 007), and the fit's were too."""
    texts: list[Any] = [unicodedata.normalize("NFC", str(text)) for text in keys.labels]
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
