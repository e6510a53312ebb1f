"""Plots with a row for each label: intervals, shrinkage and the lifts of a test's arms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jigo.display.plots.figure import BLUE, GREEN, INK, MUTED, ORANGE, SERIES, WIDTH, Panel, as_percent
from jigo.display.text import shortened

# The quantiles by which anything uncertain is drawn.
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
MOST_ROWS, _EACH_END = 30, 12
_KEY = "Medians, with 50% and 95% intervals."


def ends(values: np.ndarray) -> np.ndarray:
    """The places to show, from the highest value down: all of them, or those at each end."""
    order = np.argsort(-values, kind="stable")
    return order if len(order) <= MOST_ROWS else np.r_[order[:_EACH_END], order[-_EACH_END:]]


def _rows(axes: Axes, labels: Sequence[Any], total: int, is_share: bool = False) -> np.ndarray:
    """Writes the labels down the side, and gives each one's height. A gap stands for those left out of `total`."""
    y = np.arange(len(labels))
    names = [", ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in labels]
    names = [shortened(each, int(4 * _width(axes))) for each in names]
    if total > len(labels):
        y[(half := len(y) // 2) :] += 1
        names.insert(half, f"⋮ {total - len(labels):,} more")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    if is_share:
        as_percent(axes)
    return y


def _width(axes: Axes) -> float:
    """Of the whole figure, in inches."""
    return axes.figure.bbox.width / axes.figure.dpi


def _height(labels: Sized, each: float = 0.22) -> float:
    return 0.9 + each * len(labels)


def _bars(axes: Axes, y: Any, quantiles: np.ndarray, colour: str, name: str | None = None) -> None:
    axes.hlines(y, quantiles[0], quantiles[4], colour, lw=1.3)
    axes.hlines(y, quantiles[1], quantiles[3], colour, lw=4)
    axes.plot(quantiles[2], y, "o", ms=6, mfc="white", mec=colour, mew=1.5, label=name)


def intervals(
    title: str,
    labels: Sequence[Any],
    series: Mapping[str, np.ndarray],
    total: int = 0,
    marks: Mapping[str, np.ndarray] | None = None,
    line: float | None = None,
    is_share: bool = False,
) -> Panel:
    """Each of `series` is shaped (LEVELS, label). `marks` are single values to set beside them."""

    def draw(axes: Axes) -> None:
        y = _rows(axes, labels, total, is_share)
        for at, (name, quantiles) in enumerate(series.items()):
            _bars(axes, y + 0.72 * (at - (len(series) - 1) / 2) / len(series), quantiles, SERIES[at], name)
        for name, values in (marks or {}).items():
            axes.plot(values, y, "x", color=ORANGE, mew=1.5, label=name)
        if line is not None:
            axes.axvline(line, color=MUTED, lw=1, ls="--", zorder=1)

    return Panel(title, _KEY, _height(labels, 0.1 + 0.12 * len(series)), draw)


def chances(title: str, by_outcome: Mapping[Any, float]) -> Panel:
    labels, values = list(by_outcome), np.array(list(by_outcome.values()), dtype=float)
    places = ends(values)

    def draw(axes: Axes) -> None:
        y = _rows(axes, [labels[at] for at in places], len(labels))
        axes.barh(y, values[places], 0.7, color=BLUE, alpha=0.6)

    return Panel(title, "The probability of each outcome.", _height(places), draw)


def pulls(title: str, labels: Sequence[Any], raw: np.ndarray, pooled: np.ndarray, is_share: bool = False) -> Panel:
    """A line from each group's own estimate to its pooled one."""
    places = ends(pooled)
    raw, pooled = raw[places], pooled[places]

    def draw(axes: Axes) -> None:
        y = _rows(axes, [labels[at] for at in places], len(labels), is_share)
        known = np.isfinite(raw)
        axes.hlines(y[known], raw[known], pooled[known], MUTED, lw=1)
        axes.plot(raw[known], y[known], "x", color=ORANGE, mew=1.5, label="raw")
        axes.plot(pooled, y, "o", color=BLUE, label="pooled")

    note = "Groups with less data are pulled further towards the rest."
    note += " Some have no finite raw estimate." * (not np.isfinite(raw).all())
    return Panel(title, note, _height(places), draw)


def lifts(
    title: str,
    note: str,
    labels: Sequence[Any],
    curves: Sequence[tuple[np.ndarray, np.ndarray]],
    quantiles: np.ndarray,
    remarks: Sequence[str],
    is_more_better: bool,
    total: int = 0,
) -> Panel:
    """For each arm, the density (x, y) of its lift, coloured by its sign, over its interval."""

    def draw(axes: Axes) -> None:
        rows = _rows(axes, labels, total)
        size = 9.5 if _width(axes) >= WIDTH else 9
        for row, (x, density), remark in zip(rows, curves, remarks, strict=True):
            fine = np.sort(np.r_[x, np.clip(0, x[0], x[-1])])
            top = row - 0.66 * np.interp(fine, x, density) / density.max()
            for side, colour in zip(
                (fine <= 0, fine >= 0), (ORANGE, GREEN) if is_more_better else (GREEN, ORANGE), strict=True
            ):
                axes.fill_between(fine[side], top[side], row, color=colour, alpha=0.3, lw=0)
                axes.plot(fine[side], top[side], color=colour, lw=1.4)
            axes.annotate(remark, (1, row), (6, -3), axes.get_yaxis_transform(), "offset points", size=size)
        _bars(axes, rows, quantiles, INK)
        axes.axvline(0, color=MUTED, lw=1, zorder=1)
        axes.set_ylim(rows[-1] + 0.25, -0.8)
        as_percent(axes, "+")

    return Panel(title, note + _KEY, 0.5 + (0.8 if len(labels) > 1 else 1.3) * len(labels), draw)
