"""The plots of forecasts, their components and backtests, and of impacts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.forecasting.calendar import local_days
from jigo.analyses.forecasting.fitting import Forecaster
from jigo.analyses.forecasting.series import Places, Series
from jigo.analyses.wording import spoken, words
from jigo.api import Posterior
from jigo.display import plots
from jigo.display.plots import LEVELS, Panel, Stretch

if TYPE_CHECKING:
    from jigo.analyses.forecasting.backtest import Trial

LARGEST = 3  # series that get a plot of their own, beside the total
# The history that is shown is this many times as long as what follows it, and has at least so many steps.
HISTORY, LEAST_STEPS = 4, 60


def along(
    title: str,
    note: str,
    series: Series,
    options: Mapping[str, Any],
    parts: Sequence[tuple[np.ndarray, np.ndarray]],
    seen: Any = None,
    name: str = "forecast",
) -> Panel:
    """Each part is some steps, and draws at each. `seen` are steps and their values."""
    x = local_days(series.times, options) if series.is_dated else np.array(series.times, float)
    stretches = [
        Stretch(x[steps], np.quantile(draws, LEVELS, axis=0), name != "median", name) for steps, draws in parts
    ]
    return plots.series(title, note, options["time"], series.is_dated, stretches, seen and (x[seen[0]], seen[1]), None)


def _summed(cells: Places, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps, and the draws of the total at each."""
    order = np.argsort(cells.step, kind="stable")
    steps, starts = np.unique(cells.step[order], return_index=True)
    return steps, np.add.reduceat(draws[..., order], starts, axis=-1)


def largest(cells: Places, draws: np.ndarray) -> np.ndarray:
    labels, whose = np.unique(cells.series, return_inverse=True)
    return labels[np.argsort(-np.bincount(whose, abs(draws.mean(0))), kind="stable")]


def forecasts(
    series: Series, cells: Places, draws: np.ndarray, label: int | None, options: Mapping[str, Any]
) -> list[Panel]:
    """Of one label, or else of the total and the largest few."""
    labels, name = largest(cells, draws), words(options["value"])
    start = max(series.steps - max(HISTORY * (cells.step.max() + 1 - series.steps), LEAST_STEPS), 0)

    def panel(title: str, whose: Any) -> Panel:
        is_own = np.isin(cells.series, whose)
        steps, totals = _summed(cells[is_own], draws[:, is_own])
        is_whole = np.bincount(cells.step[is_own])[steps] == len(whose)
        history = series.values[whose, start:].sum(0)
        if not is_whole.any() or (len(whose) > 1 and np.isnan(history).all()):
            return None  # type: ignore[return-value]
        note = "Only at the times at which every series has a value." * bool(len(whose) > 1 and np.isnan(history).any())
        return along(
            title,
            note,
            series,
            options,
            [(steps[is_whole], totals[:, is_whole])],
            (np.arange(start, series.steps), history),
        )

    own = labels[:LARGEST] if label is None else [label]
    panels = [
        panel(f"{name}, {spoken(series.labels[at], options['by'])}" if options["by"] else name, [at]) for at in own
    ]
    total = [panel(f"{name}, in total", labels)] if label is None and len(labels) > 1 else []
    return [each for each in total + panels if each]


def components(forecaster: Forecaster, posterior: Posterior, label: int) -> list[Panel]:
    """The trend on the values' own scale, and how far each other part moves them from it."""
    series, scale, wanted, options = forecaster.series, forecaster.history.scale, forecaster.wanted, forecaster.options
    seen = series.seen()
    cells = Places.joined([seen[seen.series == label], wanted[wanted.series == label]])
    cells = cells[np.unique(cells.step, return_index=True)[1]]
    prediction, whose = (
        posterior.predict(forecaster.columns(cells), 0),
        f", {spoken(series.labels[label], options['by'])}" * bool(options["by"]),
    )
    periods, panels = {each.name: each for each in forecaster.history.calendar.seasons}, []
    for key in (name for name in prediction if name.endswith(" part") and not name.startswith(("chance", "swings"))):
        name, draws, shown = key.removesuffix(" part"), prediction[key].draws.reshape(-1, len(cells)), cells.step >= 0
        if name == "trend":
            rest = sum(prediction[f"{x} part"].draws.mean(2).reshape(-1, 1) for x in periods)
            draws, note = scale.restored(draws + rest, cells.series), "The typical value, without the other parts."
            title = f"Trend of {words(options['value'])}"
        else:
            if season := periods.get(name):
                shown = cells.step > cells.step[-1] - 2 * season.period
                draws = draws - draws[:, shown].mean(1, keepdims=True)
            draws = 100 * np.expm1(draws) if scale.is_log else draws * scale.unit[label]
            note = "The change that it makes" + (", in per cent." if scale.is_log else ".")
            title = (
                f"{season.adjective} season".capitalize()
                if season
                else {"events": "Holidays and events"}.get(name, name.capitalize())
            )
        panels.append(
            along(title + whose, note, series, options, [(cells.step[shown], draws[:, shown])], name="median")
        )
    return panels


def backtests(series: Series, trials: Sequence[Trial], options: Mapping[str, Any]) -> list[Panel]:
    parts = [_summed(each.cells, each.draws) for each in trials]
    seen = np.hstack([_summed(each.cells, each.truth) for each in trials])
    title = f"{words(options['value'])}{', in total' * (len(series.labels) > 1)}: earlier forecasts"
    return [
        along(title, "Each was made from the rows before it.", series, options, parts, (seen[0].astype(int), seen[1]))
    ]
