"""Forecasts from earlier origins, scored beside the seasonal naive forecast, which repeats the last cycle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from jigo.analyses.forecasting.calendar import Calendar
from jigo.analyses.forecasting.fitting import LEAST_VALUES, forecasted
from jigo.analyses.forecasting.series import Places, Series
from jigo.analyses.readout import Readout
from jigo.analyses.wording import counted, words
from jigo.display import Grid, format_number
from jigo.errors import JigoError
from jigo.posterior.arguments import require_count

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

LEVELS = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
HEADERS = {
    "origin": "from",
    "rows": "values",
    "loss": "loss",
    "naive_loss": "naive loss",
    "covers_80": "in 80%",
    "covers_95": "in 95%",
    "naive_covers_80": "naive in 80%",
    "naive_covers_95": "naive in 95%",
    "totals_covers_90": "totals in 90%",
}


class Trial(NamedTuple):
    """One origin's `cells`, with draws of them shaped (draw, cell), the `naive` quantiles and each cell's `scale`."""

    origin: int
    cells: Places
    truth: np.ndarray
    draws: np.ndarray
    naive: np.ndarray
    scale: np.ndarray

    def scores(self) -> dict[str, float]:
        whose, counts = np.unique(self.cells.series, return_inverse=True, return_counts=True)[1:]
        found, y = {"rows": len(self.truth)}, self.truth
        for prefix, quantiles in (("", _quantiles(self.draws, LEVELS)), ("naive_", self.naive)):
            pinball = np.maximum(LEVELS[:, None] * (y - quantiles), (LEVELS[:, None] - 1) * (y - quantiles)).mean(0)
            found[f"{prefix}loss"] = np.sum(pinball / self.scale / counts[whose]) / len(counts)
            for name, k in (("covers_95", 0), ("covers_80", 1)):
                found[prefix + name] = np.mean((quantiles[k] <= y) & (y <= quantiles[-1 - k]))
        starts = np.cumsum(counts) - counts
        (low, high), totals = (
            _quantiles(np.add.reduceat(self.draws, starts, axis=1), [0.05, 0.95]),
            np.add.reduceat(y, starts),
        )
        found["totals_covers_90"] = np.mean((low <= totals) & (totals <= high))
        return {name: found[name] for name in HEADERS if name in found}


def _quantiles(draws: np.ndarray, levels: Any) -> np.ndarray:
    return np.quantile(draws, levels, axis=0, method="inverted_cdf")


def backtest(
    series: Series, options: Mapping[str, Any], origins: int, horizon: int, seed: int, executor: Any
) -> Backtest:
    require_count("origins", origins, 1)
    require_count("horizon", horizon, 1)
    first = int(np.isfinite(series.values).any(0).argmax())
    if (most := (series.steps - first - max(horizon, 2 * LEAST_VALUES)) // horizon) < origins:
        raise JigoError(
            f"A history of {series.steps - first:,} steps has room for {max(most, 0)} origins with a horizon of "
            f"{horizon:,}, not {origins}. Give backtest fewer origins=, or a shorter horizon=."
        )
    trials = []
    for origin in range(series.steps - origins * horizon, series.steps, horizon):
        past, cells = series.before(origin), series.seen(origin, origin + horizon)
        seasons = Calendar.of(series.times, origin - first, options).seasons
        # The longest that has a whole number of steps, such as the week of hours.
        period = round(
            max((each.period for each in seasons if not each.is_curve), default=seasons[0].period if seasons else 1)
        )
        naive, scale = _seasonal_naive(past.values, cells, period)
        # A capped value is not the truth, and a series with no change so far has no scale.
        is_scored = ~series.is_capped[cells.series, cells.step] & (scale > 0) & np.isfinite(naive[0])
        is_scored &= np.isfinite(past.values).sum(1)[cells.series] >= LEAST_VALUES
        if len(cells := cells[is_scored]):
            draws = forecasted(past, cells, options, seed, executor).draws.reshape(-1, len(cells))
            truth = series.values[cells.series, cells.step]
            trials.append(Trial(origin, cells, truth, draws, naive[:, is_scored], scale[is_scored]))
    if not trials:
        raise JigoError("There is nothing to score: no series both changed before an origin and has a value after it.")
    return Backtest(series, options, trials, horizon, period)


def _seasonal_naive(values: np.ndarray, cells: Places, period: int) -> tuple[np.ndarray, np.ndarray]:
    """Its quantiles, as of a walk from cycle to cycle with Normal steps, and the mean size of those steps."""
    steps = values.shape[1]
    changes = values[:, period:] - values[:, :-period]
    counts = np.maximum(np.isfinite(changes).sum(1), 1)
    scale, variance = (np.nansum(abs(changes) ** power, axis=1) / counts for power in (1, 2))
    cycles = np.pad(values, ((0, 0), (-steps % period, 0)), constant_values=np.nan).reshape(len(values), -1, period)
    back, phase = np.isfinite(cycles[:, ::-1]).argmax(1), (cells.step - steps) % period
    back = back[cells.series, phase]
    sd = np.sqrt(variance[cells.series] * (back + 1 + (cells.step - steps) // period))
    quantiles = cycles[cells.series, -1 - back, phase] + special.ndtri(LEVELS)[:, None] * sd
    quantiles = quantiles if (values < 0).any() else quantiles.clip(0)
    return quantiles if (values % 1 > 0).any() else quantiles.round(), scale[cells.series]


class Backtest(Readout):
    """`scores` are the means over the origins of the columns of `to_frame()`.

    The loss is the pinball loss at seven quantiles, over each series' mean absolute change from cycle to cycle.
    """

    kind = "backtest"

    def __init__(
        self, series: Series, options: Mapping[str, Any], trials: Sequence[Trial], horizon: int, period: int
    ) -> None:
        self._series, self._forecast_options, self._trials = series, options, trials
        self.options = {"origins": len(trials), "horizon": horizon, "period": period}

    @property
    def title(self) -> str:
        return f"Backtest of {words(self._forecast_options['value'])}"

    @cached_property
    def columns(self) -> dict[str, list]:
        scores = [each.scores() for each in self._trials]
        found = {name: np.array([each[name] for each in scores]).tolist() for name in scores[0]}
        return {"origin": [self._series.times[each.origin] for each in self._trials]} | found

    @property
    def scores(self) -> dict[str, float]:
        return {name: float(np.mean(x)) for name, x in self.columns.items() if name not in ("origin", "rows")}

    @property
    def figures(self) -> dict[str, Any]:
        return {"scores": self.scores}

    @property
    def reading(self) -> str:
        scores, options = self.scores, self.options
        ratio = scores["loss"] / scores["naive_loss"]
        return (
            f"In {counted(options['origins'], 'earlier forecast')} of {counted(options['horizon'], 'step')}, the loss "
            f"was {abs(ratio - 1):.0%} {'below' if ratio < 1 else 'above'} that of repeating the last "
            f"{counted(options['period'], 'value')}. The 80% intervals held {scores['covers_80']:.0%} of the "
            f"{sum(self.columns['rows']):,} values, and the 95% intervals {scores['covers_95']:.0%}. The 90% "
            f"intervals for each series' total held {scores['totals_covers_90']:.0%} of those."
        )

    @property
    def tables(self) -> list[Grid]:
        def cell(name: str, x: Any) -> str:
            return str(x) if name in ("origin", "rows") else f"{x:.0%}" if "covers" in name else format_number(x)

        return [Grid(HEADERS.values(), ([cell(name, row[name]) for name in HEADERS] for row in self._rows()))]

    def panels(self) -> list[Panel]:
        from jigo.analyses.forecasting.pictures import backtests

        return backtests(self._series, self._trials, self._forecast_options)

    def _plots(self) -> Kinds:
        return {"backtest": self.panels}
