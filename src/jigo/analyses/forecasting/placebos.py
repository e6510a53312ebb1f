"""What treated series would have done, and the same question where nothing was done, which shows how far to trust
it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from jigo.analyses.forecasting.fitting import Forecasted, together
from jigo.analyses.forecasting.series import Cells, Series
from jigo.tables import Labels

# Besides the mean of all, so many controls are predictors.
MOST_CONTROLS = 8
# Noise in a predictor hides its slow effect, which matters most. So the mean is there too as it runs over some steps.
MEANS, RUNNING = ["the controls' mean", "its running mean"], 9
# An earlier date needs so many times the period's steps before it, and at least so many steps.
BEFORE, LEAST_STEPS = 2, 12
PLACEBO_DRAWS = 400
# The model's own interval counts for as much as so many placebos.
TRUST = 1


class Comparison(NamedTuple):
    """The `total` of some series, as one, and other series as `controls`, shaped (control, step) and with no gaps."""

    total: Series
    controls: np.ndarray
    labels: Sequence[Any]

    @staticmethod
    def of(series: Series, treated: Sequence[int], controls: Sequence[int]) -> Comparison:
        own = series.only(list(treated))
        values, is_capped = own.values.sum(0, keepdims=True), own.is_capped.any(0, keepdims=True)
        total = replace(
            own,
            labels=Labels(["treated"]),
            values=values,
            predictors=own.predictors.mean(0, keepdims=True),
            is_capped=is_capped,
        )
        steps = np.arange(series.steps)
        filled = [np.interp(steps, steps[np.isfinite(x)], x[np.isfinite(x)]) for x in series.values[list(controls)]]
        return Comparison(
            total, np.reshape(filled, (len(controls), series.steps)), [series.labels[at] for at in controls]
        )

    def cells(self, start: int, end: int) -> Cells:
        """Those of a period that have a value."""
        return self.total.seen(start, end)

    def counterfactual(self, start: int, end: int, options: Mapping[str, Any], seed: int) -> tuple[Forecasted, list]:
        """Its draws for the period's cells, and the controls that were predictors of their own."""
        predictors, chosen = self._predictors(start)
        names = MEANS * bool(self.labels) + [f"control {self.labels[at]}" for at in chosen]
        total = replace(self.total, predictors=np.concatenate([self.total.predictors, predictors.T[None]], axis=2))
        options = {**options, "predictors": [*options["predictors"], *names], "by": None}
        controls = len(chosen) if self.labels else None
        found = together(total.before(start), total.seen(start, end), options, seed, controls)
        return found, [self.labels[at] for at in chosen]

    def _predictors(self, start: int) -> tuple[np.ndarray, np.ndarray]:
        """The controls' mean, and the departures from it that best matched the total's before the `start`."""
        if not len(self.controls):
            return self.controls, np.arange(0)
        both = np.vstack([self.total.values, self.controls])
        if np.nanmin(both) >= 0:  # as shares of their own means, on a log scale that allows zeros
            both = both / np.maximum(np.nanmean(both[:, :start], axis=1, keepdims=True), 1e-300)
            both = np.vstack([both, both[1:].mean(0)])
            both = np.log(both + 0.25 * (np.nanmin(both, axis=1, keepdims=True) == 0))
        else:
            past = both[:, :start]
            both = (both - np.nanmean(past, axis=1, keepdims=True)) / np.maximum(
                np.nanstd(past, axis=1, keepdims=True), 1e-300
            )
            both = np.vstack([both, both[1:].mean(0)])
        mean, departures = both[-1], both[:-1] - both[-1]
        past = departures[:, :start][:, np.isfinite(departures[0, :start])]
        match = _correlations(past) + _correlations(np.diff(past))
        chosen = np.argsort(-match, kind="stable")[: min(MOST_CONTROLS, len(match) - 1, past.shape[1] // 10)]
        chosen = chosen[np.ptp(past[1:][chosen], axis=1) > 1e-9]
        return np.vstack([mean, ndimage.uniform_filter1d(mean, RUNNING), departures[1:][chosen]]), chosen


def _correlations(rows: np.ndarray) -> np.ndarray:
    """Of the first row with each other."""
    rows = rows - rows.mean(1, keepdims=True)
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return rows[1:] @ rows[0]


class Link(NamedTuple):
    """The scale on which a total's error is about Normal: the log, where no value is negative."""

    shift: float | None

    @staticmethod
    def of(values: np.ndarray) -> Link:
        if np.nanmin(values) < 0:
            return Link(None)
        return Link(
            float(np.nanmin(np.where(values > 0, values, np.inf)) if np.nanmax(values) else 1)
            * (np.nanmin(values) == 0)
        )

    def __call__(self, totals: Any) -> np.ndarray:
        return totals if self.shift is None else np.log(totals + self.shift)

    def widened(self, draws: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Paths shaped (draw, step), each with its total so many `times` as far from the middle as it was."""
        totals = draws.sum(1)
        moved = (times - 1) * (self(totals) - np.median(self(totals)))
        if self.shift is None:
            return draws + moved[:, None] / draws.shape[1]
        wider = np.maximum((totals + self.shift) * np.exp(moved) - self.shift, 0)
        return draws * np.divide(wider, totals, np.ones(len(totals)), where=totals > 0)[:, None]


def placebo(comparison: Comparison, start: int, end: int, options: Mapping[str, Any], seed: int) -> tuple[float, float]:
    """The lift that it finds, and that in its own sds."""
    cells, link = comparison.cells(start, end), Link.of(comparison.total.values)
    quick = {**options, "method": "nested_laplace", "draws": PLACEBO_DRAWS}
    totals = comparison.counterfactual(start, end, quick, seed)[0].draws.sum(2).ravel()
    actual, middle = comparison.total.values[0, cells.step].sum(), np.median(totals)
    with np.errstate(all="ignore"):
        return float((actual - middle) / abs(middle)), float((link(actual) - link(middle)) / link(totals).std())


def earlier_starts(comparison: Comparison, start: int, end: int, most: int) -> list[int]:
    """Of periods as long as the true one, or else as long as there is room for, which end before it. None overlap."""
    is_seen = np.isfinite(comparison.total.values[0])
    length = period_length(comparison, start, end)
    starts = range(start - length, 0, -length)
    return [
        at
        for at in starts
        if is_seen[:at].sum() >= max(BEFORE * length, LEAST_STEPS) and is_seen[at : at + length].any()
    ][:most]


def period_length(comparison: Comparison, start: int, end: int) -> int:
    return max(min(end - start, int(np.isfinite(comparison.total.values[0, :start]).sum()) // (BEFORE + 2)), 1)


def widening(scores: Sequence[np.ndarray], random: np.random.Generator, count: int) -> np.ndarray:
    """Draws of how many times too narrow the interval is, by the kind of placebo that fared worse. None is under 1.

    Errors in sds are Normal(0, s), and s² is scaled inverse χ² given them, so that few placebos leave it uncertain.
    """
    kinds = [(np.sum(each**2) + TRUST, len(each) + TRUST) for each in scores if len(each)]
    if not kinds:
        return np.ones(count)
    worst = max(squares / number for squares, number in kinds)
    number = max(sum(len(each) for each in scores) + TRUST, 4)
    return np.sqrt(np.maximum(worst * number / random.chisquare(number, count), 1))
