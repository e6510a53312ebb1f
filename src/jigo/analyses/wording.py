"""Figures as a reading, a table or JSON shows them."""

import datetime as dt
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from jigo.display import format_number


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
