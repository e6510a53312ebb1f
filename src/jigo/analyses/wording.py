"""Figures as a reading, a table or JSON shows them."""

import datetime as dt
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from jigo.display import format_number

_PLURAL = r"(?:(?<=ss|ch|sh)e|(?<=x)e|(?<=\w\w[^su]))s$"


def percent(share: float, resolution: float | None = None, signed: bool = False) -> str:
    if not np.isfinite(share):
        return "–"
    text = format_number(100 * share, resolution and 100 * resolution)
    return f"{'+' * bool(signed and share > 0)}{Decimal(text):f}%"  # 5e-5% is easily misread


def chance(probability: float) -> str:
    """Never 0% or 100%, which no data can show."""
    return ">99.9%" if probability > 0.999 else "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def amount(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 or count % 1 == 0 else format_number(count)


def spoken(label: Any, kind: str) -> str:
    """A label as a sentence names it: B, but arm 1."""
    return str(label) if isinstance(label, str | dt.date) and not str(label).isdecimal() else f"{kind} {label}"


def words(column: str) -> str:
    return column.replace("_", " ").strip() or column


def singular(noun: str) -> str:
    return re.sub(r"(?<=\w[^aeiou])ies$", "y", noun) if noun.endswith("ies") else re.sub(_PLURAL, "", noun)


def plural(noun: str) -> str:
    """Of an English noun that may be plural already. One in another script stays as it is."""
    if " of " in noun:
        return " of ".join([plural((parts := noun.split(" of ", 1))[0]), parts[1]])
    if singular(noun) != noun or not re.search("[a-z]$", noun):
        return noun
    return noun + "es" if re.search("(s|x|ch|sh)$", noun) else re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def unit_of(column: str, is_trials: bool = False) -> str:
    """One of what a column counts: a visitor for visitors, but a unit of time for time."""
    name = words(column)
    return singular(name) if singular(name) != name else "trial" if is_trials else f"unit of {name}"


def rate_subject(result: str, unit: str, is_share: bool) -> str:
    """Such as "click rate", "rate of buyers per visitor" or "number of orders per day"."""
    if singular(result) == result:
        return f"{result} rate" if is_share else f"average {result} per {singular(unit)}"
    return f"{'rate' if is_share else 'number'} of {result} per {singular(unit)}"


def counted(count: float, noun: str) -> str:
    return f"{amount(count)} {singular(noun) if count == 1 else plural(noun)}"


def sentence(text: str) -> str:
    """With a capital, unless it starts with a label, which keeps its own spelling."""
    return re.sub(r"^arm ", "Arm ", text)


def interval_text(prob: float, lower: str, upper: str) -> str:
    return f"{100 * prob:g}% interval {lower} to {upper}"


def tail_headers(prob: float) -> list[str]:
    return [f"{50 * (1 - prob):g}%", f"{50 * (1 + prob):g}%"]


def left_out(counts: Mapping[str, int]) -> list[str]:
    """A note for each reason, such as "with no price", that applies to any rows."""
    return [
        f"{n:,} row{'s' * (n != 1)} {why} {'was' if n == 1 else 'were'} left out." for why, n in counts.items() if n
    ]


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.isoformat() if isinstance(value, dt.date) else value
