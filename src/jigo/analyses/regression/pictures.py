"""A regression's own plots. Curves are on the response's scale, and averaged over the fitted rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.regression import effects
from jigo.display import plots
from jigo.display.plots import LEVELS, Kinds, Panel
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.formula.design import INTERCEPT
from jigo.formula.response import CENSORING
from jigo.tables import Keys, Labels
from jigo.tables.labels import suggestion
from jigo.tables.stored import values_in

if TYPE_CHECKING:
    from jigo.analyses.regression.regression import Regression

MOST_PANELS, GRID, BINS = 6, 60, 20
# New rows drawn at each point of a curve, and the share of them on each side of a quantile that is averaged.
NEW_ROWS, WINDOW = 4000, 0.01


def regression_kinds(fit: Regression, terms: Sequence[str]) -> Kinds:
    """`terms` are the coefficients' names. The fitting plot comes first."""
    names = [x for x, about in fit.predictors.items() if about["role"] == "predictor"]

    def along(
        x: str | None = None, at: Any = None, over: Any = None, points: bool = True, by: Any = None
    ) -> list[Panel]:
        if x is not None and x not in names:
            raise JigoError(f"The formula has no predictor {x!r}. {suggestion(x, names, 'predictors')}")
        shown = [x] if x else [each for each in names if each not in (at or ()) and each != by and _varies(fit, each)]
        return [_panel(fit, each, at, over, points, by) for each in shown[:MOST_PANELS]]

    def coefficients() -> list[Panel]:
        names = [name for name in terms if not name.endswith(INTERCEPT)] or terms
        quantiles = np.column_stack([fit[name].quantile(LEVELS) for name in names])
        places = plots.ends(quantiles[2])
        series, labels = {"estimate": quantiles[:, places]}, [names[at] for at in places]
        return [plots.intervals(fit.tables[0].title, labels, series, len(names), line=0)]

    kinds: Kinds = {"bands": along} if any(_varies(fit, x) for x in names) else {}
    return kinds | ({"coefficients": coefficients} if terms else {})


def _varies(fit: Regression, name: str) -> bool:
    return bool(np.ptp(values_in(fit.filled[name])))


def _panel(fit: Regression, x: str, at: Mapping[str, Any] | None, over: Any, points: bool, by: Any) -> Panel:
    levels, column, chances = effects.levels_of(fit, x), fit.filled[x], effects.wants_chances(fit, None)
    if not levels and over is None and len(distinct := np.unique(effects.numbers_in(column))) == 2:
        levels = fit.as_given(x, distinct)
    if not fit.is_whole:  # its file has no rows to average over
        at = {name: each["typical"] for name, each in fit.predictors.items() if name != x} | dict(at or {})
    if by is not None and chances:
        raise JigoError(
            "A plot of chances has a curve for each outcome already. In place of by=, hold a label with at=."
        )
    grid = fit.read_values(x, levels) if levels else _grid(fit, x, over)
    count, population = len(values_in(grid)), effects.Population(fit, x, by, at)
    found = population.averages(effects.set_to(grid), count, chances)
    cases = Axis(x, count)
    quantiles = np.quantile(found.expectation.graph.draws(found.of(cases.positions), found.axes(cases)), LEVELS, axis=0)
    labels = fit.outcomes if chances else list(population.by.labels) if population.by else ["expected"]
    series = dict(zip(map(str, labels), np.moveaxis(quantiles.reshape(len(LEVELS), count, -1), -1, 0), strict=True))
    if len(series) > plots.MOST_SERIES:
        raise JigoError(f"This has {len(series)} curves, and a plot shows up to {plots.MOST_SERIES}. Use average().")
    is_share = chances or fit.family.holds in ("flags", "trials", "shares")
    subject = f"chance of {fit.response}" if is_share and fit.family.holds != "shares" else fit.response
    held = [f"{name} = {value}" for name, value in (at or {}).items()]
    is_averaged = len(fit.predictors) - bool(fit.formula.trials) > 1 + len(held)
    note = " ".join([f"At {', '.join(held)}."] * bool(held) + ["Averaged over the other columns."] * is_averaged)
    has_data = points and fit.is_whole and len(series) == 1 and not at
    y, weights = _observed(fit) if has_data else (np.empty(0), np.empty(0))
    if levels:
        marks = {}
        if has_data:
            codes = (
                Labels(levels).positions(column.labels)[column.codes]
                if isinstance(column, Keys)
                else np.unique(column, return_inverse=True)[1]
            )
            marks = {"average of the data": _means(codes, y, weights, count)}
        places = np.arange(count) if count <= plots.MOST_ROWS else plots.ends(next(iter(series.values()))[2])
        series, marks = ({k: v[..., places] for k, v in each.items()} for each in (series, marks))
        labels = ["no", "yes"] if levels == [0, 1] else [levels[at] for at in places]
        panel = plots.intervals(f"{subject} by {x}", labels, series, count, marks, is_share=is_share)
        return replace(panel, note=f"{panel.note} {note}".strip())
    has_spread = fit.family.holds in ("numbers", "amounts", "shares", "counts") and len(series) == 1
    new = _new_rows(found.expectation, population.weights(count), count) if has_spread else None
    dots, numbers = None, effects.numbers_in(column)
    if has_data and has_spread:
        dots = plots.Dots(numbers[weights > 0], y[weights > 0])
    elif has_data:
        bins = np.unique(np.quantile(numbers, np.arange(1, BINS) / BINS)).searchsorted(numbers, "right")
        dots = plots.Dots(_means(bins, numbers, weights, BINS), _means(bins, y, weights, BINS), are_averages=True)
    return plots.bands((x, subject), note, effects.numbers_in(grid), series, new, dots, x in fit.dated, is_share)


def _grid(fit: Regression, x: str, over: Any) -> Any:
    column = fit.filled[x]
    if isinstance(column, Keys):
        if over is not None:
            raise JigoError(f"The curve of {x} runs through its fitted values, so it takes no over=. Use predict().")
        return effects.quantiles_of(column, 4 * GRID)
    low, high = (
        (fit.predictors[x]["low"], fit.predictors[x]["high"]) if over is None else fit.read_values(x, list(over))
    )
    if not high > low:
        raise JigoError(f"{x} has no range to run along. Give one, as in over=(0, 10).")
    return np.linspace(low, high, GRID)


def _observed(fit: Regression) -> tuple[np.ndarray, np.ndarray]:
    """The response, as a share of any trials, and its weight. A censored row has none."""
    columns = fit.kept.columns
    y, trials = effects.numbers_in(columns[fit.response]), columns.get(fit.formula.trials or "")
    weights = np.ones(len(y)) if trials is None else trials
    return y / np.fmax(weights, 1), weights * (columns.get(CENSORING, 0) == 0)


def _means(codes: np.ndarray, y: np.ndarray, weights: Any, count: int) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.bincount(codes, weights * y, count) / np.bincount(codes, weights, count)


def _new_rows(expectation: Any, weights: np.ndarray, count: int) -> np.ndarray:
    """The range of 95% of new rows at each point. The same random numbers at every point keep it smooth."""
    rng, rows = np.random.default_rng(0), len(weights)
    draws = min(-(-NEW_ROWS // rows), expectation.graph.count)
    shares = (rng.permutation(draws * rows).reshape(draws, rows) + 0.5) / (draws * rows)
    values = expectation.distribution(draws).quantile(np.tile(shares, count)).reshape(draws, count, rows)
    values, weights = np.moveaxis(values, 1, 0).reshape(count, -1), np.tile(weights, draws)
    around = np.add.outer([0.025, 0.975], np.linspace(-WINDOW, WINDOW, 41))
    return np.quantile(values, around, axis=1, weights=weights, method="inverted_cdf").mean(axis=1)
