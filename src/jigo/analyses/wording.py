"""Figures as a reading or a table shows them."""

from decimal import Decimal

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
