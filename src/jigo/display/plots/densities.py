"""The curve of anything that has `quantile`, `cdf` and `pdf`, as a distribution does."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from jigo.display.digits import format_number
from jigo.display.plots.curves import Shape, densities
from jigo.display.plots.figure import Panel

_BINS, _MOST_BARS = 300, 120


def window(distribution: Any, margin: float = 0.12) -> tuple[float, float]:
    """Its middle 99%, less any long tail, and a margin, within its support."""
    low, left, right, high = distribution.quantile([0.005, 0.1, 0.9, 0.995])
    if right > left:
        low, high = max(low, left - 4 * (right - left)), min(high, right + 4 * (right - left))
    extra = margin * (high - low) or 1
    least, most = distribution.support()
    return max(low - extra, float(least)), min(high + extra, float(most))


def shape_of(distribution: Any, span: tuple[float, float], is_drawn: bool = False) -> Shape:
    """A distribution that `is_drawn` is known only by draws, so its histogram is smoothed."""
    low, high = span if span[1] > span[0] else (span[0] - 1, span[0] + 1)
    if distribution.discrete:
        step = (high - low) // _MOST_BARS + 1
        edges = np.arange(np.floor(low) - 1, np.ceil(high) + step, step)
        return Shape((edges[1:] + edges[:-1] + 1) / 2, np.diff(distribution.cdf(edges)) / step, step == 1)
    edges = np.linspace(low, high, _BINS + 1)
    x, step = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    if not (is_drawn or distribution.has_atoms):
        return Shape(x, distribution.pdf(x))
    values = np.diff(distribution.cdf(np.r_[np.nextafter(low, -np.inf), edges[1:]])) / step
    width = 0.15 * np.ptp(distribution.quantile([0.25, 0.75])) / step if is_drawn else 0
    return Shape(x, gaussian_filter1d(values, min(width, _BINS)) if width > 0.1 else values)


def density_panel(
    title: str,
    distribution: Any,
    shapes: dict[str, Shape],
    note: str = "",
    observed: float | None = None,
    is_share: bool = False,
) -> Panel:
    """The shapes, of which the first is the distribution's, under its median and interval."""
    figures = distribution.quantile([0.5, 0.025, 0.975])
    scaled = figures * (100 if is_share else 1)
    shown = [
        f"{x:.0f}" if distribution.discrete else format_number(x, np.ptp(scaled) / 4) + "%" * is_share for x in scaled
    ]
    note = "Median {}, 95% interval {} to {}. ".format(*shown) + note
    return densities(title, note, shapes, figures[1:], observed, is_share)
