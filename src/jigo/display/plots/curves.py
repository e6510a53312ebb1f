"""Plots along a number line: densities, bands, series, traces, updates and Bayes factors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from jigo.display.digits import format_number
from jigo.display.plots.figure import BLUE, COLOURS, INK, MUTED, ORANGE, SERIES, Panel, as_percent
from jigo.display.text import shortened

_LOOKS: dict[str, dict[str, Any]] = {"prior": {"color": MUTED, "ls": "--"}, "likelihood": {"color": ORANGE, "ls": ":"}}
_MOST_POINTS, _RANK_BINS = 3000, 20


class Shape(NamedTuple):
    """A density at each x or, if it is discrete, a probability."""

    x: np.ndarray
    y: np.ndarray
    is_discrete: bool = False


class Stretch(NamedTuple):
    """Some steps in time order, and the quantiles at each, shaped (LEVELS, step)."""

    x: np.ndarray
    quantiles: np.ndarray
    is_forecast: bool = False
    name: str = ""


def densities(
    title: str,
    note: str,
    shapes: Mapping[str, Shape],
    shaded: tuple[float, float],
    observed: float | None,
    is_share: bool,
) -> Panel:
    """The first shape is filled, more darkly within `shaded`, and the others are lines."""

    def draw(axes: Axes) -> None:
        (name, (x, y, is_discrete)), *others = shapes.items()
        inside = (shaded[0] <= x) & (x <= shaded[1])
        if is_discrete:
            axes.bar(x, y, 0.85, color=[(BLUE, 0.6 if each else 0.25) for each in inside], label=name)
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        else:
            axes.plot(x, y, color=BLUE, lw=2, label=name, zorder=3)
            axes.fill_between(x, y, color=BLUE, alpha=0.08, lw=0)
            axes.fill_between(x, y, where=inside.tolist(), color=BLUE, alpha=0.2, lw=0)
            axes.margins(x=0 if observed is None else 0.03)
        for name, shape in others:
            look: dict[str, Any] = _LOOKS.get(name, {"color": ORANGE}) | {"marker": "." if shape.is_discrete else ""}
            axes.plot(shape.x, shape.y, lw=1.8, label=name, zorder=4, **look)
        if observed is not None:
            axes.axvline(observed, color=ORANGE, lw=2, label="observed")
        if is_share:
            as_percent(axes)
        # A pole in another curve must not flatten the first.
        axes.set(yticks=[], ylim=(0, min(axes.get_ylim()[1], 5 * y.max()) or 1))

    return Panel(title, note, 2.3, draw)


def _band(
    axes: Axes, x: np.ndarray, lower: np.ndarray, upper: np.ndarray, alpha: float, name: str, colour: str = BLUE
) -> None:
    axes.fill_between(x, lower, upper, color=colour, alpha=alpha, lw=0, label=name)
    axes.grid(True, axis="y")
    axes.locator_params("y", nbins=7)


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    step = len(x) // _MOST_POINTS + 1
    name, size = "data" if step == 1 else f"1 row in {step:,}", 6 if len(x) < 200 else 3.5
    axes.plot(x[::step], y[::step], ".", color=INK, alpha=0.45, mew=0, ms=size, label=name)


def _as_dates(axes: Axes) -> None:
    """Matplotlib too counts days since 1970."""
    axes.xaxis.set(major_locator=(days := AutoDateLocator(maxticks=9)), major_formatter=ConciseDateFormatter(days))


def series(
    title: str,
    note: str,
    time: str,
    is_date: bool,
    parts: Sequence[Stretch],
    points: tuple[np.ndarray, np.ndarray] | None,
    apart: tuple[str, tuple[np.ndarray, np.ndarray]] | None,
) -> Panel:
    """Medians and bands along time. Data on their scale are `points`; others go `apart`, by name, in a strip below."""

    def draw(axes: Axes) -> None:
        for number, (x, quantiles, is_forecast, name) in enumerate(parts):
            colour, hidden = ORANGE if is_forecast else BLUE, "_" * (number > 0)
            if len(x) == 1:  # a band needs a width
                axes.vlines([*x, *x], quantiles[[0, 1], 0], quantiles[[4, 3], 0], color=colour, lw=[1.2, 4], alpha=0.5)
            look = "o" if len(x) == 1 else "-"
            name = hidden + name if name else "forecast" if is_forecast else "median"
            axes.plot(x, quantiles[2], look, color=colour, lw=1.6 if len(x) < 300 else 0.9, label=name, zorder=3)
            _band(axes, x, quantiles[1], quantiles[3], 0.28, hidden + "50%", colour)
            _band(axes, x, quantiles[0], quantiles[4], 0.13, hidden + "95%", colour)
        if points:
            _dots(axes, *points)
        if apart:  # the strip is the lowest third of the same frame
            low, high = axes.get_ylim()
            axes.set_yticks([y for y in axes.get_yticks() if low <= y <= high])
            axes.set_ylim(low - 0.6 * (high - low), high)
            strip = axes.inset_axes((0, 0, 1, 0.3), sharex=axes)
            _dots(strip, *apart[1])
            strip.xaxis.set_visible(False)
            strip.locator_params("y", nbins=2)
            strip.set_title(f"{shortened(apart[0], 40)}, the data", loc="left", size=9.5, color=MUTED, pad=2)
            strip.set_facecolor("#f5f7f9")
        if is_date:
            _as_dates(axes)
        else:
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
            axes.set_xlabel(shortened(time, 40))
        axes.margins(x=0.015)

    return Panel(title, note, 3.5 if apart else 2.7, draw)


class Dots(NamedTuple):
    """Rows, or averages of rows."""

    x: np.ndarray
    y: np.ndarray
    are_averages: bool = False


def bands(
    names: tuple[str, str],
    note: str,
    x: np.ndarray,
    series: Mapping[str, np.ndarray],
    new: np.ndarray | None,
    dots: Dots | None,
    is_date: bool,
    is_share: bool = False,
) -> Panel:
    """The quantiles of some expected values along a predictor, and the range of `new` rows. `names` is (x, y)."""

    def draw(axes: Axes) -> None:
        for (name, quantiles), colour in zip(series.items(), SERIES, strict=False):
            axes.plot(x, quantiles[2], color=colour, lw=2, label=shortened(name, 24), zorder=3)
            _band(axes, x, quantiles[0], quantiles[4], 0.3, "its 95% interval" * (len(series) == 1), colour)
        if new is not None:
            _band(axes, x, new[0], new[-1], 0.1, "95% of new rows")
        if dots and dots.are_averages:
            axes.plot(dots.x, dots.y, ".", color=INK, ms=9, mew=0, label="averages of the data")
        elif dots:
            _dots(axes, dots.x, dots.y)
        if is_date:
            _as_dates(axes)
        if is_share:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel=shortened(names[0], 40), ylabel=shortened(names[1], 30))

    return Panel(f"{names[1]} by {names[0]}", note, 3.4, draw)


def over_updates(title: str, steps: Sequence[str], axis: str, quantiles: np.ndarray) -> Panel:
    def draw(axes: Axes) -> None:
        x = np.arange(len(steps))
        axes.plot(x, quantiles[2], "o-" if len(x) <= 40 else "-", color=BLUE, ms=4, label="median")
        _band(axes, x, quantiles[1], quantiles[3], 0.3, "50% interval")
        _band(axes, x, quantiles[0], quantiles[4], 0.12, "95% interval")
        names = [shortened(each, 14) for each in steps]
        step = len(x) * (max(map(len, names)) + 2) // 60 + 1
        axes.set_xticks(x[::step], names[::step])
        axes.set_xlabel(axis)

    return Panel(title, "", 3, draw)


def traces(title: str, draws: np.ndarray) -> Panel:
    """Draws shaped (chain, draw) in order, and how each chain's ranks among them all are spread."""

    def draw(left: Axes, right: Axes) -> None:
        # Ties are broken at random, or they would fall to the chains in order.
        order = np.lexsort((np.random.default_rng(0).random(draws.size), draws.ravel()))
        bins = order.argsort().reshape(draws.shape) * _RANK_BINS // draws.size
        for at, chain in enumerate(draws):
            colour = COLOURS[at % len(COLOURS)]
            left.plot(chain, color=colour, lw=0.4, alpha=0.7)
            shares = np.bincount(bins[at], minlength=_RANK_BINS) / len(chain)
            right.stairs(shares, np.linspace(0, 1, _RANK_BINS + 1), baseline=None, color=colour, lw=1.2)
        right.axhline(1 / _RANK_BINS, color=MUTED, lw=1, ls="--")
        right.set(xlabel="rank", xticks=[], yticks=[], ylim=(0, max(2 / _RANK_BINS, right.get_ylim()[1])))
        left.set(xlabel="draw", xmargin=0)
        left.locator_params("y", nbins=4)

    return Panel(title, "Chains that agree overlap, and their ranks are level.", 1.7, draw, (2, 1))


def factor_curve(names: Sequence[str], prior: str, times: np.ndarray, log: np.ndarray, error: np.ndarray) -> Panel:
    """It is drawn in powers of ten, since a factor itself can overflow."""

    def power(y: float, _: int) -> str:
        return f"{float(format_number(10**y)):g}" if abs(y) < 5 else f"1e{y:g}"

    def draw(axes: Axes) -> None:
        order = np.argsort(times)
        axes.errorbar(times[order], log[order] / np.log(10), 2 * error[order] / np.log(10), fmt="o-", color=BLUE)
        axes.axhline(0, color=MUTED, lw=1)
        low, high = axes.get_ylim()
        axes.set(xscale="log", xlabel=f"width of the prior of {shortened(prior, 24)}", ylabel="Bayes factor")
        axes.set_ylim(min(low, -1.05, -0.15 * high), max(high, 1.05, -0.15 * low))
        shown = times[order][:: len(times) // 9 + 1]
        axes.set_xticks(shown, [f"×{each:.3g}" for each in shown])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=FuncFormatter(power))
        axes.grid(axis="y")
        for name, y, side in zip(names, (0.97, 0.04), ("top", "bottom"), strict=True):
            axes.text(0.5, y, f"favours {shortened(name, 40)}", transform=axes.transAxes, ha="center", va=side)

    return Panel(f"Bayes factor of {' against '.join(names)}", "", 3, draw)
