"""Lengths of time, as days."""

import datetime as dt
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import is_missing, shown
from jigo.tables.columns import Coded, place_in
from jigo.tables.dates import is_gap

# As Python, pandas and spreadsheets write them: "1 day, 2:00:00", "-1 days +23:00:00", "3 days", "36:15:00".
_SPAN = re.compile(r"(?=.)(?:(-?\d+) days?(?:,? \+?|$))?(?:(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?))?")


def is_span(text: str) -> bool:
    return bool(_SPAN.fullmatch(text))


def is_past_a_clock(text: str) -> bool:
    """Whether it is a duration, and cannot be a time of day."""
    return bool((x := _SPAN.fullmatch(text.strip())) and (x[1] or int(x[2]) >= 24))


def days_in(column: Coded, name: str) -> NDArray[np.float64]:
    """Of each distinct cell."""

    def days(cell: Any) -> float:
        if is_gap(cell) if isinstance(cell, str) else is_missing(cell):
            return np.nan
        if isinstance(cell, dt.timedelta | np.timedelta64):
            return float(np.timedelta64(cell) / np.timedelta64(1, "D"))
        if isinstance(cell, str) and (x := _SPAN.fullmatch(cell.strip())):
            return float(np.dot([float(part) for part in x.groups("0")], [86400, 3600, 60, 1])) / 86400
        raise JigoError(
            f"{place_in(column, name, cell)}: {shown(cell)} is not a duration such as '2 days 06:30:00'. "
            "Correct it, or leave it empty."
        )

    return np.array(list(map(days, column.categories)), float)
