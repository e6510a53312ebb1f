"""The rows that a regression keeps, and those rows as the columns that its model reads."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.formula.formula import Formula
from jigo.formula.terms.monotonic import ranked
from jigo.records import record
from jigo.tables import Keys, Labels, Reading, Table
from jigo.tables.dates import days_of
from jigo.tables.stored import Columns, appended, as_data

# How each of the user's columns is read. None is for dates of which it is not known whether they had a zone.
Readings = Mapping[str, Reading | None]
# The kept column of dates that a formula does not use, by which its residuals are checked.
DATE = "(date)"


@record
class Rows:
    """The predictors, as numbers or labels, and the response, of those rows that have one.

    Dates are days since 1970, and durations are days. The last rows came from a table of `given` rows, in which
    they had these `places`. A row with a weight stands here that many times.
    """

    columns: dict[str, Any]
    readings: Readings
    places: np.ndarray
    given: int

    def __len__(self) -> int:
        return max((len(x.codes if isinstance(x, Keys) else x) for x in self.columns.values()), default=0)

    @property
    def used(self) -> int:
        """How many of the `given` rows it has."""
        return int(np.count_nonzero(np.diff(self.places, prepend=-1)))

    def is_category(self, name: str) -> bool:
        """Numbers and dates are none, even where the formula groups by them too, as in year + (1 | year)."""
        keys = self.columns[name]
        return isinstance(keys, Keys) and (keys.ordered or not keys.labels or isinstance(keys.labels[0], str))

    def name_of_numbers(self, name: str) -> str:
        """The model's column that holds this one as numbers."""
        is_both = isinstance(self.columns[name], Keys) and not self.is_category(name)
        return f"as.numeric({name})" if is_both else name

    def for_model(self, formula: Formula) -> Columns:
        """With a key for each combination of groups, and with only the labels that occur."""
        found = {name: _used(x) if isinstance(x, Keys) else x for name, x in self.columns.items() if name != DATE}
        for name in (x for x in formula.measured if x in self.columns and self.name_of_numbers(x) != x):
            labels = list(found[name].labels)
            values = days_of(labels) if labels and isinstance(labels[0], dt.date) else np.array(labels, float)
            found[self.name_of_numbers(name)] = values[found[name].codes]
        for group in (group for group in formula.groups if len(group.keys) > 1):
            found[group.name] = _combined([found[key.value] for key in group.keys])
        if isinstance(outcomes := found.get(formula.name), Keys):
            order = Labels(ranked(replace(outcomes, ordered=True), formula.left.levels, formula.response))
            found[formula.name] = Keys(order.positions(outcomes.labels)[outcomes.codes], order, True)
        return found

    def with_columns(self, columns: Columns, names: Iterable[str]) -> Rows:
        """These, as new rows."""
        return replace(self, columns={name: columns[name] for name in names}, places=np.arange(len(self)))

    def after(self, earlier: Rows) -> Rows:
        return replace(self, columns=appended(earlier.columns, Table(as_data(self.columns), list(self.columns))))

    def plain(self) -> dict[str, Any]:
        """As a saved file holds them."""
        columns = {
            name: {"codes": x.codes, "labels": list(x.labels), "ordered": x.ordered} if isinstance(x, Keys) else x
            for name, x in self.columns.items()
        }
        return {"rows": columns, "readings": {name: x and x.plain() for name, x in self.readings.items()}}

    @staticmethod
    def of(plain: Mapping[str, Any]) -> Rows:
        columns = {
            name: Keys(x["codes"].astype(np.intp), Labels(x["labels"]), x["ordered"]) if isinstance(x, dict) else x
            for name, x in plain["rows"].items()
        }
        return Rows(columns, {name: x and Reading(**x) for name, x in plain["readings"].items()}, np.arange(0), 0)


@contextmanager
def numbering_rows(places: np.ndarray, earlier: int = 0) -> Iterator[None]:
    """Errors count rows as the user's table does, which has no `earlier` rows and has those that were left out."""

    def renumbered(match: re.Match) -> str:
        row = int(match[1]) - earlier
        return "an earlier row" if row < 0 else f"row {places[row]}" if row < len(places) else match[0]

    try:
        yield
    except JigoError as error:
        error.args = (re.sub(r"(?<!['\"`])\brow (\d+)", renumbered, str(error)), *error.args[1:])
        raise


def _used(keys: Keys) -> Keys:
    is_used = np.bincount(keys.codes, minlength=len(keys.labels)) > 0
    if is_used.all():
        return keys
    labels = Labels((keys.labels[at] for at in np.flatnonzero(is_used)), keys.labels.spelling)
    return Keys((is_used.cumsum() - 1)[keys.codes], labels, keys.ordered)


def _combined(parts: list[Keys]) -> Keys:
    """A label such as "north:7" for each combination that occurs."""
    examples, codes = np.arange(0), np.zeros(len(parts[0].codes), np.intp)
    for each in parts:
        _, examples, codes = np.unique(codes * len(each.labels) + each.codes, return_index=True, return_inverse=True)
    words = [np.array([repr(str(x)) if ":" in str(x) else str(x) for x in each.labels], object) for each in parts]
    cells = zip(*(x[each.codes[examples]] for x, each in zip(words, parts, strict=True)), strict=True)
    return Keys(codes, Labels(map(":".join, cells)), False)
