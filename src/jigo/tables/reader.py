"""One column, read as whatever it holds. Every container's columns come through here."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import as_label, is_missing
from jigo.tables.columns import Coded
from jigo.tables.keys import Keys, coded, labels_in, to_keys
from jigo.tables.kinds import Kind, Reading
from jigo.tables.labels import Labels
from jigo.tables.rules import Rules
from jigo.tables.written import as_dates, kind_of_text, spelt_once

_SPANS, _TIMES = (dt.timedelta, np.timedelta64), (dt.date, np.datetime64)


class Reader:
    """`earlier` is how the column of this name was read in a fit."""

    def __init__(
        self, column: Coded | list[Any] | NDArray[Any], name: str, rules: Rules, earlier: Reading | None
    ) -> None:
        self._column, self._name, self._rules, self._earlier = column, name, rules, earlier
        self._dtype = column.dtype.kind if isinstance(column, np.ndarray) else ""
        self._dates: tuple[Coded, str] | None = None

    @cached_property
    def kind(self) -> Kind:
        column = self._column
        if isinstance(column, np.ndarray):
            if self._dtype != "M":
                return Kind.DURATIONS if self._dtype == "m" else Kind.NUMBERS
            return Kind.DATES if (np.isnat(column) | (column == column.astype("datetime64[D]"))).all() else Kind.TIMES
        if isinstance(column, Coded) and (column.ordered or column.is_categorical):
            return Kind.LABELS
        if isinstance(column, list) and set(map(type, column)) <= {float, int, type(None)}:
            return Kind.NUMBERS
        if self._has(*_SPANS):
            return Kind.DURATIONS
        if not self._types or self._has(Number, np.bool_):
            return Kind.NUMBERS
        is_written = not self._has(*_TIMES) and not self._has_periods
        if is_written and (kind := kind_of_text(self.distinct, self._name, self._rules)) != Kind.DATES:
            return kind
        first = next(filter(None, self.times), None)
        return Kind.DATES if not isinstance(first, dt.datetime) else Kind.ZONED_TIMES if first.tzinfo else Kind.TIMES

    @cached_property
    def distinct(self) -> Coded:
        """Its distinct cells, with a Period as its text."""
        column, types = self._coded, self._types - {str}
        if words := {each for each in types if issubclass(each, str) or each.__name__ == "Period"}:
            return replace(column, categories=[as_label(x) if type(x) in words else x for x in column.categories])
        return column

    @cached_property
    def times(self) -> list[Any]:
        """Each distinct cell as a date or a time, or None."""
        return list(labels_in(self._dated(must=True)[0], self._name))

    @property
    def spelling(self) -> str:
        """The fit's holds for good, since the model's own dates are written in it."""
        return (self._earlier.spelling if self._earlier else "") or (self._dates[1] if self._dates else "")

    def keys(self) -> Keys:
        earlier = self._earlier
        column = self._dated(must=earlier.holds_times if earlier and earlier.holds else self._has_periods)[0]
        if column.is_raw and self._has_text and not self._dates:
            known = earlier.labels if earlier else ()
            column = spelt_once(column, self._name, self._rules, known if isinstance(known, Labels) else Labels(known))
        return to_keys(column, self._name, self.spelling, self._rules.labels == "keep")

    def days(self) -> tuple[NDArray[np.float64], Kind]:
        """And what it was made of. Numbers give no days."""
        from jigo.tables.dates import days_of
        from jigo.tables.durations import days_in

        column, day = self._column, np.timedelta64(1, "D")
        if isinstance(column, np.ndarray) and self._dtype in "mM":
            if column.dtype.name in ("timedelta64[M]", "timedelta64[Y]"):
                raise JigoError(f"Column {self._name!r} holds months or years, of no fixed length. Give it as numbers.")
            spans = column if self._dtype == "m" else column.astype("datetime64[us]") - np.datetime64(0, "us")
            return spans / day, self.kind
        if self._dtype or (self._has(Number) and not self._has(*_SPANS)):
            return np.empty(0), Kind.NUMBERS
        is_span = self._earlier.kind == Kind.DURATIONS if self._earlier else self.kind == Kind.DURATIONS
        if is_span or self._has(*_SPANS):
            values, kind = days_in(self.distinct, self._name), Kind.DURATIONS
        else:
            is_zoned = getattr(next(filter(None, self.times), None), "tzinfo", None)
            values, kind = days_of(self.times), Kind.ZONED_TIMES if is_zoned else Kind.TIMES
        return np.append(values, np.nan)[self.distinct.codes], kind

    @cached_property
    def _coded(self) -> Coded:
        return coded(self._column)

    @cached_property
    def _types(self) -> set[type]:
        """Of the cells that are not missing."""
        cells = self._coded.categories
        types = set(map(type, cells))
        sure = types & {str, int, dt.date, dt.datetime}
        return sure | {x for x in types - sure if any(type(cell) is x and not is_missing(cell) for cell in cells)}

    def _has(self, *classes: type) -> bool:
        return any(issubclass(each, classes) for each in self._types)

    @property
    def _has_text(self) -> bool:
        return self.distinct is not self._coded or str in self._types

    @property
    def _has_periods(self) -> bool:
        is_free = not self._coded.is_categorical and self._rules.dates != "text"
        return is_free and any(each.__name__ == "Period" for each in self._types)

    def _dated(self, must: bool) -> tuple[Coded, str]:
        """Its distinct cells, with any that are written dates read, and their spelling. The fit's text stays text."""
        column, earlier = self.distinct, self._earlier
        is_settled = not column.is_raw or column.is_categorical or bool(earlier and earlier.holds)
        if not self._dates and (must or not is_settled) and self._has_text:
            self._dates = as_dates(column, self._name, self._rules, earlier, must)
        return self._dates or (column, "")


def check_days(values: NDArray[np.float64], name: str) -> None:
    """Numbers in place of dates are days since 1970, unless they look like years, spreadsheets' serials or 20260131."""
    is_odd = abs(values) > 36_525  # 2070 as days, and 2000 as a serial
    is_year = (values % 1 == 0) & (abs(values - 2000) <= 100)
    if (is_odd := is_odd | (is_year & (is_year | np.isnan(values)).all())).any():
        row = is_odd.argmax()
        raise JigoError(
            f"Column {name!r} has {values[row]:.0f} in row {row}, which is no date. Write it as 2026-01-31."
        )
