"""Numbers and labels from the ways in which people write them."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import GAPS, as_seen, shown
from jigo.tables.columns import Coded
from jigo.tables.money import WITH_POINT, without_currency
from jigo.tables.rules import option

# What a column of numbers may hold besides them, in any case.
WORDS = dict.fromkeys(GAPS, math.nan) | {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
WORDS |= {"inf": math.inf, "-inf": -math.inf, "infinity": math.inf, "-infinity": -math.inf}
NOT_A_NUMBER = "Write plain numbers such as 1234.5, and leave a missing one empty."
# For each decimal mark: digits, bare or in threes, then any fraction and exponent.
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?)(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '’])\d{{3}}(?:\3\d{{3}})*)(?:[{mark}](\d*))?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Amounts(NamedTuple):
    values: NDArray[np.float64]
    currency: str = ""


def readings(cell: Any) -> dict[str, float]:
    """The number that a cell is under each decimal mark that makes it one."""
    return _amount(cell)[0]


def _amount(cell: Any) -> tuple[dict[str, float], str]:
    """Its readings, and its currency."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", float(str(cell + 0))) if isinstance(cell, int | float) else {}, ""
    written = as_seen(cell).strip().replace("−", "-")
    if (text := written.lower()) in WORDS or text.isdecimal():
        return dict.fromkeys(".,", WORDS[text] if text in WORDS else float(text)), ""
    text, currency = (None if text[0].isdigit() and text[-1].isdigit() else without_currency(written)) or (text, "")
    found = {mark: match for mark, pattern in _NUMBERS.items() if (match := pattern.fullmatch(text))}
    return {
        mark: float(f"{x[1]}{x[2].replace(x[3] or ' ', '')}.{x[4] or 0}{x[5] or ''}") for mark, x in found.items()
    }, currency


def is_text(cells: Sequence[Any]) -> bool:
    """Whether a column of no stated kind holds labels. A stray word among numbers must stay an error."""
    written = [cell for cell in set(map(label_text, cells)) if cell and cell.lower() not in WORDS]
    if written and all(re.fullmatch(r"\(\d\d?\)", as_seen(x)) for x in written):  # items of a list, and no debts
        return True
    return any(re.fullmatch(r"0\d+", x) for x in written) or 2 * sum(not readings(x) for x in written) > len(written)


def numbers_in(
    cells: Mapping[str, Sequence[Any]],
    counts: Collection[str],
    decimal: str | None,
    separator: str,
    at: Callable[[str, Any], str],
) -> dict[str, Amounts]:
    """The numbers of each column's distinct cells. `at` gives the place of a column's cell, for an error.

    A column has one currency, and one decimal mark: the one given, else the one that its cells show, else the others'.
    """

    def refusal(name: str, cell: Any, problem: str) -> JigoError:
        return JigoError(f"{at(name, cell)}: {shown(cell)} {problem}")

    read: dict[str, list[dict[str, float]]] = {name: [] for name in cells}
    marks, currencies = {}, dict.fromkeys(cells, "")
    for name in cells:
        marks[name] = {decimal} if decimal else {".", ","}
        for cell in cells[name]:
            each, currency = _amount(cell)
            if not each:
                raise refusal(name, cell, f"is not a number. {NOT_A_NUMBER}")
            if marks[name].isdisjoint(each):
                raise refusal(name, cell, f"is no number where the decimal mark is {min(marks[name])!r}. Use one mark.")
            currencies[name] = currencies[name] or currency
            if currency not in ("", currencies[name]):
                problem = f"is in {currency}, but other cells are in {currencies[name]}. Convert them to one currency."
                raise refusal(name, cell, problem)
            marks[name].intersection_update(each)
            read[name].append(each)
    shown_marks = {min(each) for each in marks.values() if len(each) == 1}
    columns = {}
    for name, currency in currencies.items():
        mark, pairs = min(marks[name]), zip(cells[name], read[name], strict=True)
        # As 1,234 and 1.234 are.
        if open_cells := [cell for cell, x in pairs if len(marks[name]) == 2 and abs(x["."] - x[","]) > 0]:
            written = {"," if "," in as_seen(str(cell)) else "." for cell in open_cells}
            has_point = currency in WITH_POINT
            if written == {","} and (name in counts or has_point):
                mark = "."
            elif written == {"."} and name in counts and separator == ";":
                mark = ","
            elif len(shown_marks) == 1:
                mark = min(shown_marks)
            elif written == {"."} and name not in counts and separator != ";" and (has_point or not currency):
                mark = "."
            else:
                both = readings(open_cells[0])
                ways = ", and ".join(f"for {both[each]:g} use {option('decimal', each)}" for each in ".,")
                raise refusal(name, open_cells[0], f"could be either of two numbers. Give the decimal mark: {ways}.")
        columns[name] = Amounts(np.array([each[mark] for each in read[name]], float), currency)
    return columns


def label_text(cell: Any) -> str:
    """A workbook keeps 7 as 7.0, and a day as its midnight."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def typed(column: Coded, was_text: bool) -> Coded:
    """A text file's labels as numbers or booleans if all are written just so (unlike 007), and the fit's were too."""
    texts: list[Any] = [unicodedata.normalize("NFC", x) if isinstance(x, str) else None for x in column.categories]
    for read in () if was_text else (_as_number, _as_boolean):
        with suppress(ValueError, KeyError):
            if len(set(labels := [text and read(text) for text in texts])) == len(texts):
                return replace(column, categories=labels)
    return replace(column, categories=texts)


def _as_number(text: str) -> float:
    return _just(float(text) if "." in text and math.isfinite(float(text)) else int(text), text)


def _as_boolean(text: str) -> bool:
    return {"true": True, "false": False}[text.lower()]


def _just(label: Any, text: str) -> Any:
    if str(label) != text:
        raise ValueError(text)
    return label
