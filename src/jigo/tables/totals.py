"""A first or last row that only adds up the others."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from jigo.tables.cells import shown
from jigo.tables.sheets import Sheet
from jigo.tables.spellings import label_text, readings

_TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|合計|総計", re.IGNORECASE)


def totals_of(
    sheet: Sheet, numbers: Mapping[str, np.ndarray], keys: Collection[str], partial: bool = False
) -> Iterator[tuple[int, str]]:
    """Each end row that has a label of its own, and is called a total or is the others' sum, with the reason.

    Where the sheet is a `partial` one, a total would be more than that sum.
    """
    counts = {name: x for name, x in numbers.items() if not ((x < 0) | (x != x.round()))[~np.isnan(x)].any()}
    for row in (0, len(sheet.rows) - 1) if len(sheet.rows) > 2 else ():
        labels = _own_labels(sheet, row, keys)
        given = {name: x for name, x in (counts or numbers).items() if np.isfinite(x[row])}
        rest = np.nan_to_num([np.delete(x, row) for x in given.values()]).reshape(len(given), len(sheet.rows) - 1)
        own, sums = np.array([x[row] for x in given.values()]), rest.sum(1)
        is_sum = (own >= sums if partial else np.isclose(own, sums, 1e-12, 0)).all() and rest.any(0).sum() >= 2
        for name, label in labels:
            if is_sum or _TOTAL.fullmatch(label):
                why = f", since it is the sum of the other rows in {' and '.join(map(repr, given))}" * bool(is_sum)
                yield row, f"{sheet.at(row, name)}: {shown(label)} looks like a row of totals{why}."
                break


def _own_labels(sheet: Sheet, row: int, keys: Collection[str]) -> Iterator[tuple[str, str]]:
    """Those that no other row has: in the key columns, or else in any column of text."""
    places = {name: sheet.places[name] for name in keys} or {str(x): at for at, x in enumerate(sheet.header)}
    for name, place in places.items():
        cell = sheet.rows[row][place]
        if (keys or not readings(cell) or not label_text(cell)) and sheet.column(place).count(cell) == 1:
            yield name, label_text(cell)
