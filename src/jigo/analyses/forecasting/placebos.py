"""What treated series would have done, and the same question where nothing was done, which shows how far to trust
it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from jigo.analyses.forecasting import outliers as odd
from jigo.analyses.forecasting.fitting import Forecasted, together
from jigo.analyses.forecasting.model import MEANS
from jigo.analyses.forecasting.series import Places, Series
from jigo.errors import JigoError
from jigo.tables import Labels

# Besides the mean of all, so many controls are predictors.
MOST_CONTROLS = 8
# Noise in a predictor hides its slow effect, which matters most. So the mean is there too as it runs over some steps.
RUNNING = 9
# An earlier date needs so many times the period's steps before it, and at least so many steps.
BEFORE, LEAST_STEPS = 2, 8
PLACEBO_DRAWS = 400
# The model's own interval counts for as much as so many placebos.
TRUST = 1


class Contrast(NamedTuple):
    """The `total` of some series, as one, and other series as `controls`, shaped (control, step) and with no gaps."""

    total: Series
    controls: np.ndarray
    labels: Sequence[Any]

    @staticmethod
    def of(series: Series, treated: Sequence[int], controls: Sequence[int]) -> Contrast:
        own = series.only(list(treated))
        values, is_capped = own.values.sum(0, keepdims=True), own.is_capped[:1]
        total = replace(
            own,
            labels=Labels(["treated"]),
            values=values,
            predictors=own.predictors.mean(0, keepdims=True),
            is_capped=is_capped,
        )
        steps = np.arange(series.steps)
        filled = [np.interp(steps, steps[np.isfinite(x)], x[np.isfinite(x)]) for x in series.values[list(controls)]]
        return Contrast(
            total, np.reshape(filled, (len(controls), series.steps)), [series.labels[at] for at in controls]
        )

    def cells(self, start: int, end: int) -> Places:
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
        shares, linked = _shares(np.vstack([self.total.values, self.controls]), start)
        both = linked(np.vstack([shares, shares[1:].mean(0)]))
        mean, departures = both[-1], both[:-1] - both[-1]
        past = departures[:, :start][:, np.isfinite(departures[0, :start])]
        match = _correlations(past) + _correlations(np.diff(past))
        chosen = np.argsort(-match, kind="stable")[: min(MOST_CONTROLS, len(match) - 1, past.shape[1] // 10)]
        chosen = chosen[np.ptp(past[1:][chosen], axis=1) > 1e-9]
        return np.vstack([mean, ndimage.uniform_filter1d(mean, RUNNING), departures[1:][chosen]]), chosen


def _shares(values: np.ndarray, start: int) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Series in units of their own past, and a link on which they move together: a log that allows zeros, or none."""
    past = values[:, :start]
    mean, sd = np.nanmean(past, axis=1, keepdims=True), np.nanstd(past, axis=1, keepdims=True)
    if np.nanmin(values) < 0:
        return (values - mean) / np.maximum(sd, 1e-300), lambda x: x
    return values / np.maximum(mean, 1e-300), lambda x: np.log(x + 0.25 * (np.nanmin(x, axis=1, keepdims=True) == 0))


def screened(series: Series, controls: list[int], start: int) -> tuple[Series, list[int]]:
    """The series without the values that only one control had, and the controls that broke away after the `start`.

    Both are judged against the median of the controls, so it takes three.
    """
    if len(controls) < 3:
        return series, []
    shares, linked = _shares(Contrast.of(series, controls[:1], controls).controls, start)
    levels = linked(shares)
    levels -= np.median(levels[:, :start], axis=1, keepdims=True)
    levels -= np.median(levels, axis=0)
    rest, values = odd.residuals(levels), series.values.copy()
    # A control that is the median itself has no departures, so each is given the typical noise at least.
    sds = odd.robust_sds(rest)
    sds = np.fmax(sds, np.nanmedian(np.append(sds, 0)))
    is_spike = odd.outliers(rest, sds)
    values[controls] = np.where(is_spike, np.nan, values[controls])
    levels -= rest * is_spike
    changes = levels[:, start:].mean(1) - levels[:, max(2 * start - series.steps, 0) : start].mean(1)
    usual = np.maximum(np.maximum(levels[:, :start].std(1), sds), odd.MAD_TO_SD * np.median(abs(changes)))
    return replace(series, values=values), [controls[at] for at in np.flatnonzero(abs(changes) > odd.FAR * usual)]


def _correlations(rows: np.ndarray) -> np.ndarray:
    """Of the first row with each other."""
    rows = rows - rows.mean(1, keepdims=True)
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return rows[1:] @ rows[0]


class TotalScale(NamedTuple):
    """The scale on which a total's error is about Normal: the log, where no value is negative."""

    shift: float | None

    @staticmethod
    def of(values: np.ndarray) -> TotalScale:
        if np.nanmin(values) < 0:
            return TotalScale(None)
        return TotalScale(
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


def placebos_of(
    series: Series,
    treated: list[int],
    controls: list[int],
    period: tuple[int, int],
    options: Mapping[str, Any],
    seed: int,
) -> list[dict[str, Any]]:
    """On the controls that are nearest in size, and on the latest earlier periods. Those do not overlap."""
    (start, end), most, real = period, options["placebos"], Contrast.of(series, treated, controls)
    sizes = np.log(np.nanmean(abs(np.vstack([real.total.values, real.controls])[:, :start]), axis=1) + 1e-300)
    nearest = [
        controls[at] for at in np.argsort(abs(sizes[1:] - sizes[0]), kind="stable")[: most * (len(controls) > 1)]
    ]
    trials = [
        ("control", series.labels[at], Contrast.of(series, [at], [x for x in controls if x != at]), start, end)
        for at in nearest
    ]
    # An earlier period is as long as the true one, unless that leaves room for fewer than two.
    counts = np.append(0, np.isfinite(real.total.values[0]).cumsum())
    length = max(min(end - start, int(counts[start]) // (BEFORE + 2)), 1)
    starts = [
        at
        for at in range(start - length, 0, -length)
        if counts[at + length] > counts[at] >= max(BEFORE * length, LEAST_STEPS)
    ]
    trials += [("date", series.times[at], real, at, at + length) for at in starts[:most]]
    found = []
    for number, (kind, label, contrast, first, last) in enumerate(trials, 1):
        with suppress(JigoError):  # such as a season that was asked for, which an earlier date has no room for
            lift, sds = _placebo(contrast, first, last, options, seed + number)
            found += [{"kind": kind, "label": label, "lift": lift, "sds": sds}] * bool(np.isfinite(sds))
    return found


def _placebo(contrast: Contrast, start: int, end: int, options: Mapping[str, Any], seed: int) -> tuple[float, float]:
    """The lift that it finds, and that in its own sds."""
    scale, quick = TotalScale.of(contrast.total.values), {**options, "method": "nested_laplace", "draws": PLACEBO_DRAWS}
    with np.errstate(all="ignore"):
        totals = contrast.counterfactual(start, end, quick, seed)[0].draws.sum(2).ravel()
        actual, middle = np.nansum(contrast.total.values[0, start:end]), np.median(totals)
        return float((actual - middle) / abs(middle)), float((scale(actual) - scale(middle)) / scale(totals).std())


def widening(placebos: Sequence[Mapping[str, Any]], random: np.random.Generator, count: int) -> np.ndarray:
    """Draws of how many times too narrow the interval is, by the kind of placebo that fared worse. None is under 1.

    Errors in sds are Normal(0, s), and s² is scaled inverse χ² given them, so that few placebos leave it uncertain.
    """
    scores = [np.array([each["sds"] for each in placebos if each["kind"] == kind]) for kind in ("control", "date")]
    kinds = [(np.sum(each**2) + TRUST, len(each) + TRUST) for each in scores if len(each)]
    if not kinds:
        return np.ones(count)
    worst = max(squares / number for squares, number in kinds)
    number = max(len(placebos) + TRUST, 4)
    return np.sqrt(np.maximum(worst * number / random.chisquare(number, count), 1))
