"""What one cell of a user's table means, whichever library made it."""

import datetime as dt
import enum
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from jigo.errors import JigoError

Label = str | int | bool | float | dt.date | dt.datetime
# What stands for a missing number or date, in any case. A spreadsheet saves its error cells in a CSV as they show.
GAPS = ("", "na", "n/a", "null", "nan", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# A terminal's colours, and control and zero-width characters, but for white space and the NUL that joins cells.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;]*m|[\x01-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)


def as_seen(text: str) -> str:
    """With characters of one width, and none that cannot be seen."""
    text = unicodedata.normalize("NFKC", text)
    return text if text.isprintable() else _UNSEEN.sub("", text)


def is_missing(cell: Any) -> bool:
    """True for None, NaN, NaT, pandas' NA and a masked entry."""
    if isinstance(cell, Decimal):
        return cell.is_nan()
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64 | dt.datetime):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "MaskedConstant")


def as_label(cell: Any) -> Label:
    """The plain Python value of a cell: whole floats become ints, and zoned times become UTC."""
    if type(cell) in (str, int, bool, dt.date):
        return cell
    if is_missing(cell):
        raise JigoError(f"{cell!r} is a missing value and cannot be a label. Give it a name.")
    if isinstance(cell, enum.Enum):
        return as_label(cell.value)
    if isinstance(cell, str) or type(cell).__name__ in ("Interval", "Period"):
        return str(cell)
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, np.datetime64 | dt.datetime):
        return _as_time(cell)
    if isinstance(cell, Real | Decimal) and not isinstance(cell, np.timedelta64):
        number: Any = cell
        if abs(number) != np.inf and number == int(number):
            return int(number)
        # Through its digits, so that a float32's 0.1 is the 0.1 that the user will ask for.
        return float(str(number) if isinstance(number, np.floating) else number)
    if isinstance(cell, dt.timedelta | np.timedelta64):
        raise JigoError(
            f"{cell} is a duration, and cannot be a label. Divide it by a unit, such as np.timedelta64(1, 'D')."
        )
    raise JigoError(
        f"{shown(cell)} is of type {type(cell).__name__} and cannot be a label. Use text, numbers, booleans or dates."
    )


def _as_time(cell: Any) -> Label:
    if isinstance(cell, np.datetime64):
        time = cell.astype("datetime64[us]")
        if time == cell and isinstance(time.item(), dt.datetime):
            return time.item()
    elif not getattr(cell, "nanosecond", 0):
        # In UTC, since Python takes the two 01:30s of a clock change for the same time.
        zone = dt.UTC if cell.tzinfo else None
        with suppress(OverflowError):
            local = cell.astimezone(zone) if zone else cell
            return dt.datetime.combine(local.date(), local.time(), zone)
    raise JigoError(f"{cell} cannot be a label. Use times in the years 1 to 9999, rounded to microseconds.")


def kind_of(label: Label) -> str:
    """The name of the set of labels that this one can be sorted with."""
    if isinstance(label, str):
        return "text"
    if isinstance(label, bool):
        return "booleans"
    if isinstance(label, dt.date):
        return "times with a time zone" if getattr(label, "tzinfo", None) else "dates"
    return "numbers"


def identity(label: Label) -> Any:
    """What a label is compared and sorted by: True is not 1, and a date is its own midnight."""
    if type(label) is bool:
        return (label,)
    if type(label) is dt.date:
        return dt.datetime(label.year, label.month, label.day)
    return label


def shown(cell: Any) -> str:
    """A cell as an error message quotes it."""
    if isinstance(cell, dt.date | np.number | np.datetime64):
        return str(cell)
    text = repr(str(cell) if isinstance(cell, str) else cell)
    return text if len(text) <= 80 else text[:77] + "..."
