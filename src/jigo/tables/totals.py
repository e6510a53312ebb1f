"""A first or last row that only adds up the others."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.tables.cells import shown
from jigo.tables.sheets import Sheet
from jigo.tables.sources import option
from jigo.tables.spellings import label_text, readings

TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|合計|総計", re.IGNORECASE)

Numbers = Mapping[str, np.ndarray]


def totals_of(
    sheet: Sheet, numbers: Numbers, keys: Collection[str], partial: bool = False
) -> Iterator[tuple[int, str]]:
    """Each end row that has a label of its own, and is called a total or is the others' sum, with the reason.

    Where the sheet is a `partial` one, a total would be more than that sum.
    """
    for row in (0, len(sheet.rows) - 1) if len(sheet.rows) > 2 else ():
        others = {name: np.delete(x, row) for name, x in numbers.items()}
        summed = summed_in({name: x[row] for name, x in numbers.items()}, [others], partial)
        for name, label in _own_labels(sheet, row, keys):
            if summed or TOTAL.fullmatch(label):
                yield row, reason_for(sheet.at(row, name), label, summed)
                break


def refusal(reason: str) -> JigoError:
    drop, keep = option("totals", "drop"), option("totals", "keep")
    return JigoError(f"{reason} To leave it out, use {drop}. If it is data, use {keep}.")


def reason_for(place: str, label: str, summed: Sequence[str]) -> str:
    why = f", since it is the sum of the other rows in {' and '.join(map(repr, summed))}" * bool(summed)
    return f"{place}: {shown(label)} looks like a row of totals{why}."


def summed_in(own: Mapping[str, float], others: Iterable[Numbers], partial: bool = False) -> list[str]:
    """The columns of whole numbers, or else all, if in each the row is the sum of two or more others."""
    sums, filled, start = dict.fromkeys(own, 0.0), {name: set[int]() for name in own}, 0
    counts = {name for name, x in own.items() if not (x < 0 or x % 1 > 0)}
    for batch in others:
        for name, column in batch.items():
            x = np.nan_to_num(column)
            sums[name] += x.sum()
            filled[name].update(start + np.flatnonzero(x)[:2])
            counts -= {name} if ((x < 0) | (x != x.round())).any() else set()
        start += max(map(len, batch.values()), default=0)
    given = [name for name in own if (name in counts or not counts) and np.isfinite(own[name])]
    mine, theirs = (np.array([each[name] for name in given]) for each in (own, sums))
    if partial:
        return given if (mine >= theirs).all() and mine.any() else []
    are_several = len(set[int]().union(*(filled[name] for name in given))) >= 2
    return given if np.isclose(mine, theirs, 1e-12, 0).all() and are_several else []


def _own_labels(sheet: Sheet, row: int, keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those that no other row has: in the key columns, or else in any column of text."""
    places = {name: sheet.places[name] for name in keys} or {str(x): at for at, x in enumerate(sheet.header)}
    for name, place in places.items():
        cell = sheet.rows[row][place]
        if (keys or is_label(cell)) and sheet.column(place).count(cell) == 1:
            yield name, label_text(cell)


def is_label(cell: Any) -> bool:
    return not readings(cell) or not label_text(cell)
