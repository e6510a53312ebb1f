"""`jg.forecast`, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.analysis import Refit
from jigo.analyses.forecasting.analysis import MOST_SHOWN, SeriesAnalysis, figure, kept, opened, some, whole_seed
from jigo.analyses.forecasting.backtest import Backtest, backtest
from jigo.analyses.forecasting.calendar import Calendar
from jigo.analyses.forecasting.fitting import Forecaster, forecasted
from jigo.analyses.forecasting.options import checked
from jigo.analyses.forecasting.series import Places, Series, read_rows
from jigo.analyses.wording import counted, tail_headers, words
from jigo.display import Block, Grid, Paragraph
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.posterior.arguments import require_count
from jigo.posterior.drawn import drawn
from jigo.posterior.quantity import Quantity
from jigo.storage.updating import Batch
from jigo.storage.updating.updating import batch_id
from jigo.tables.columns import Coded
from jigo.tables.stored import Columns, taken

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

MOST_DRAWN = 3 * 10**8  # rows of the future, times draws


def forecast(
    data: Any,
    *,
    value: str,
    time: str,
    by: str | None = None,
    horizon: int | None = None,
    future: Any = None,
    predictors: Sequence[str] | None = None,
    holidays: str | None = None,
    events: Any = None,
    seasons: Sequence[str | float] | None = None,
    likelihood: str | None = None,
    missing: str = "unknown",
    censored: str | None = None,
    outliers: str = "drop",
    every: Any = None,
    stamp: str | None = None,
    zone: str | None = None,
    pool: bool = True,
    executor: Any = None,
    method: str = "nested_laplace",
    draws: int = 1000,
    prob: float = 0.95,
    seed: Any = None,
) -> Forecast:
    """Forecast a `value` for `horizon` steps, or for the rows of `future`, which holds any `predictors`.

    Each label of `by` is a series, and they learn from each other unless `pool` is false. Then an `executor` may fit
    them. `holidays` is a country's code, and `events` a dict of dates by name. `seasons` and `likelihood` override what
    the values suggest. With `missing="zero"`, a step with no row counts as 0. `censored` names a column that marks the
    values that were capped, as by stock. `method="auto"` samples the posterior exactly, which takes far longer.
    """
    options = checked(
        value=value,
        time=time,
        by=by,
        horizon=horizon,
        predictors=predictors,
        holidays=holidays,
        events=events,
        seasons=seasons,
        likelihood=likelihood,
        missing=missing,
        censored=censored,
        outliers=outliers,
        every=every,
        stamp=stamp,
        zone=zone,
        pool=bool(pool),
        method=method,
        draws=draws,
        prob=prob,
    )
    if (horizon is None) == (future is None):
        raise JigoError("Give either horizon=, a number of steps, or future=, a table of the times to forecast.")
    return Forecast(None, options, {"rows": {}, "future": None}).update(data, seed, future=future, executor=executor)  # type: ignore[arg-type]


class Forecast(SeriesAnalysis):
    """`prediction` is the joint quantity of the rows of `to_frame()`."""

    kind = "forecast"

    def update(
        self, rows: Any, seed: Any = None, batch: Any = None, *, future: Any = None, executor: Any = None
    ) -> Forecast:
        """The forecast that one call on the earlier rows and these would give.

        A horizon moves on. Unless a new `future` is given, the rows of the old one that are still to come serve.
        """
        name, refit = batch_id(batch, self.history), self._refit(rows, seed, future, executor)
        history = [*self.history, Batch(name if refit.has_results else None, refit.rows)]
        return Forecast(refit.posterior, self.options, refit.state, history)

    def predict(self, data: Any = None, seed: Any = None) -> Forecast:  # type: ignore[override]
        """The forecast of another future, such as one with other prices, from the same history.

        If it has the same labels and times, the two predictions are joint, so their difference is a quantity.
        """
        if data is None:
            return self
        rows = opened(self._state["rows"])
        future = read_rows(data, self.options, rows, is_future=True)
        seed = self._state["seed"] if seed is None else whole_seed(seed)
        found = Forecast(*_solved(rows, future, self.options, seed), self.history)
        # The same seed and the same cells give the same draws of the unknowns, so the two can be compared.
        (_, own), (_, other) = self._asked, found._asked
        if seed == self._state["seed"] and np.array_equal([own.series, own.step], [other.series, other.step]):
            found._origin = self._origin
        return found

    @cached_property
    def _origin(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(0)

    def _refit(self, data: Any, seed: Any, future: Any = None, executor: Any = None) -> Refit:
        rows, count, has_values = self._with_rows(data)
        if future is not None:
            future = read_rows(future, self.options, rows, is_future=True)
        elif self._state["future"]:
            future = _still_to_come(opened(self._state["future"]), Series.of(rows, self.options), self.options)
        posterior, _, state = _solved(rows, future, self.options, whole_seed(seed), executor)
        return Refit(posterior, state, count, has_values)

    @cached_property
    def _asked(self) -> tuple[Series, Places]:
        return _asked(self._series, self._state["future"] and opened(self._state["future"]), self.options)

    @cached_property
    def prediction(self) -> Quantity:
        (series, cells), options = self._asked, self.options
        table = dict.fromkeys(["time", options["time"]], Coded(cells.step, series.times, True))
        table |= dict.fromkeys(["label", options["by"] or "label"], Coded(cells.series, series.labels, True))
        return drawn(
            options["value"], self._state["draws"], Axis("row", len(cells)), table, self._is_approximate, self._origin
        )

    def __getitem__(self, name: str) -> Quantity:
        if name == self.options["value"]:
            return self.prediction
        if not self._has_one_model:
            raise JigoError(f"With pool=False each series has its own {name}. Forecast one series alone to see it.")
        return super().__getitem__(name)

    @property
    def _has_one_model(self) -> bool:
        return self.options["pool"] or len(self._asked[0].labels) == 1

    @property
    def data(self) -> dict[str, Any]:
        """The table that the model of `code()` was fitted to."""
        return self._forecaster(self._asked[1].series.min()).table()

    def _forecaster(self, label: int) -> Forecaster:
        series, cells = self._asked
        if self._has_one_model:
            return Forecaster(series, cells, self.options)
        own = cells[cells.series == label]
        return Forecaster(series.only([label]), Places(0 * own.series, own.step, own.predictors), self.options)

    def backtest(self, origins: int = 3, horizon: int | None = None, executor: Any = None) -> Backtest:
        """Forecast the last stretches of the history, each from the rows before it, and score those forecasts.

        A report that is written afterwards includes it.
        """
        horizon = max(int(self._asked[1].step.max()) + 1 - self._series.steps, 1) if horizon is None else horizon
        self._backtest = backtest(self._series, self.options, origins, horizon, self._state["seed"], executor)
        return self._backtest

    _backtest: Backtest | None = None

    @property
    def title(self) -> str:
        return f"Forecast of {words(self.options['value'])}"

    @cached_property
    def columns(self) -> dict[str, list]:
        (series, cells), prediction = self._asked, self.prediction
        times = list(map(self._local, series.times))
        figures = (self._draws.mean(0), *prediction.interval(self.options["prob"]))
        found = {"label": [series.labels[at] for at in cells.series], "time": [times[at] for at in cells.step]}
        return found | {
            name: np.asarray(x).tolist() for name, x in zip(("estimate", "lower", "upper"), figures, strict=True)
        }

    @property
    def _draws(self) -> np.ndarray:
        return self._state["draws"].reshape(-1, len(self._asked[1]))

    @property
    def figures(self) -> dict[str, Any]:
        total = self.prediction.sum()
        ends = dict(zip(("lower", "upper"), total.interval(self.options["prob"]), strict=True))
        tested = {"backtest": self._backtest.to_dict()} if self._backtest else {}
        return {"total": {"estimate": total.mean(), **ends}, "choices": self.choices, **tested}

    @cached_property
    def reading(self) -> str:  # type: ignore[override]
        (series, cells), options, totals = self._asked, self.options, self._draws.sum(1)
        steps, labels, name = np.unique(cells.step), len(np.unique(cells.series)), words(options["value"])
        first, last = (self._when(series.times[at]) for at in steps[[0, -1]])
        span = f"for {first}" if len(steps) == 1 else f"for the {self._step_name(len(steps))} from {first} to {last}"
        span += f", over {counted(labels, words(options['by']))}," if labels > 1 else ""
        # Numbers of either sign, such as temperatures, seldom add up to anything.
        if "any" in self.choices["likelihoods"] and len(cells) > 1:
            sentences = [f"The forecast of {name} {span} averages {self._estimate(totals / len(cells))}."]
        else:
            sentences = [
                f"The forecast of {name} {span} {'totals' if len(cells) > 1 else 'is'} {self._estimate(totals)}."
            ]
            if steps[0] >= series.steps >= (back := steps[-1] + 1 - steps[0]):
                at = cells.series, cells.step - steps[0] + series.steps - back
                before = np.where(series.is_capped[at], np.nan, series.values[at]).sum()
                if np.isfinite(before) and len(cells) == len(steps) * labels == back * labels:
                    sentences.append(f"Over the last {self._step_name(back)} it was {figure(before)}.")
        if jumps := self.choices["jumps"]:
            places = [
                f"{label} at " * bool(options["by"]) + f"{self._when(time)} ({share:.0%})"
                for label, time, share in jumps
            ]
            sentences.append(
                "The values jumped lately, and the forecast allows both for that lasting, with the chance shown, and "
                f"for its passing: {some(places)}. If you know the cause, give it as an event or a predictor."
            )
        if not self._state["future"]:
            if len(series.ended):
                ended = some([series.labels[at] for at in series.ended])
                sentences.append(f"Left out, since they seem to have ended: {ended}. To forecast them, give future=.")
            if count := options["horizon"] - len(steps):
                sentences.append(
                    f"It leaves out {self._step_name(count)} at points of the season that never had a value."
                )
        if times := self.choices["phases_unseen"]:
            sentences.append(
                f"The history has no value at the same point of the season as {some(list(map(self._when, times)))}, so "
                'those are guesses. If nothing happens then, give missing="zero".'
            )
        sentences.append(self._model_sentence)
        if len(series.labels) > 1:
            apart = "Each series is fitted alone, so totals across them leave out the shocks that they share."
            sentences.append("The series learn from each other, and share shocks." if options["pool"] else apart)
        return " ".join(sentences)

    @property
    def tables(self) -> list[Grid]:
        """A row for each step of one series, or else each series' total, the largest first."""
        cells, options = self._asked[1], self.options
        if len(np.unique(cells.series)) == 1:
            found, title = self.prediction, ""
            key, names, order = options["time"], list(map(self._when, self.columns["time"])), np.arange(len(cells))
        else:
            found, title = self.prediction.sum(by="label"), "Totals"
            key, names, order = (
                options["by"],
                list(map(str, found.labels)),
                np.argsort(-np.asarray(found.mean()), kind="stable"),
            )
        figures = np.array([found.mean(), *found.interval(options["prob"])]).T
        rows = [[names[at], *(figure(x, np.ptp(figures[at, 1:])) for x in figures[at])] for at in order[:MOST_SHOWN]]
        more = [f"{len(names) - MOST_SHOWN:,} more rows are not shown."] * (len(names) > MOST_SHOWN)
        return [Grid([key, "estimate", *tail_headers(options["prob"])], rows, title, more)]

    @property
    def notes(self) -> list[str]:
        (series, cells), notes = self._asked, super().notes
        if new := [series.labels[at] for at in np.unique(cells.series) if np.isnan(series.values[at]).all()]:
            notes.append(f"With no history, and so forecast as any series might be: {some(new)}.")
        if count := int(np.sum(cells.step < series.steps)):
            notes.append(
                f"Within the history, and so fitted rather than forecast: {counted(count, 'row')} of the future."
            )
        return notes

    def _plots(self) -> Kinds:
        from jigo.analyses.forecasting import pictures

        def history(label: Any = None) -> list[Panel]:
            return pictures.forecasts(*self._asked, self._draws, self._position(label), self.options)

        def components(label: Any = None) -> list[Panel]:
            at = pictures.largest(self._asked[1], self._draws)[0] if label is None else self._position(label)
            forecaster = self._forecaster(at)
            posterior = self.posterior if self._has_one_model else forecaster.fitted(self._state["seed"])
            return pictures.components(forecaster, posterior, at * self._has_one_model)

        def tested() -> list[Panel]:
            return (self._backtest or self.backtest()).panels()

        return {"forecast": history, "components": components, "backtest": tested}

    def _position(self, label: Any) -> Any:
        series, cells = self._asked
        at = None if label is None else series.labels.locate(label, self.options["by"] or "The forecast")
        if at is not None and at not in cells.series:
            raise JigoError(f"The future has no row for {label}, so there is no forecast of it to plot.")
        return at

    def _report_panels(self) -> list[Panel]:
        return [*self._plots()["forecast"](), *self._plots()["components"]()]

    @property
    def _appendices(self) -> dict[str, list[Block]]:
        found = self._backtest
        tested: list[Any] = [Paragraph(found.reading), *found.tables, *found.panels()] if found else []
        return {"Backtest": tested} | super()._appendices


def _asked(series: Series, future: Columns | None, options: Mapping[str, Any]) -> tuple[Series, Places]:
    if future:
        return series.asked(future, options)
    if names := options["predictors"]:
        raise JigoError(
            f"A forecast with predictors needs their future values. In place of horizon=, give future=, a table with "
            f"{options['time']} and {some(names)}."
        )
    require_count("horizon", options["horizon"], 1)
    longer, cells = series.ahead(options["horizon"])
    # A total should not hold a store that has shut, or Sundays if no Sunday ever had a row.
    is_unseen = Calendar.of(longer.times, series.span, options).is_unseen(np.flatnonzero(series.has_value))
    cells = cells[~np.isin(cells.series, series.ended)]
    return longer, cells if is_unseen[cells.step].all() else cells[~is_unseen[cells.step]]


def _solved(
    rows: Columns, future: Columns | None, options: Mapping[str, Any], seed: int, executor: Any = None
) -> tuple[Any, Any, dict[str, Any]]:
    """A forecast's posterior, options and state."""
    if executor is not None and options["pool"]:
        raise JigoError(
            "Series that learn from each other are one fit, which no executor can share out. Add pool=False."
        )
    series, cells = _asked(Series.of(rows, options), future, options)
    if len(cells) * options["draws"] > MOST_DRAWN:
        raise JigoError(
            f"{options['draws']:,} draws of {len(cells):,} rows are past the limit of {MOST_DRAWN:,} numbers. Ask for "
            "fewer draws= or a shorter horizon, or forecast some of the series at a time."
        )
    found = forecasted(series, cells, options, seed, executor)
    state = {"rows": kept(rows), "future": future and kept(future), "seed": seed}
    return found.posterior, options, state | {"draws": found.draws, "choices": found.choices}


def _still_to_come(future: Columns, series: Series, options: Mapping[str, Any]) -> Columns | None:
    keys: Any = future[options["time"]]
    is_later = np.array([each > series.times[-1] for each in keys.labels])[keys.codes]
    if not is_later.any() and options["horizon"] is None:
        raise JigoError(
            "These rows reach the end of the future that was given, so nothing is left to forecast. Give a new "
            "future= with them."
        )
    return taken(future, np.flatnonzero(is_later)) if is_later.any() else None
