"""What the parts of a model would not explain: outliers, peaks that recur, closures, and a jump at the end."""

from __future__ import annotations

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from jigo.analyses.forecasting.calendar import Calendar

WINDOW = 7  # values in a running median
# An outlier is this many robust sds out, and twice as far as all but one value in 50. So lumpy demand has none.
FAR, USUAL = 7.0, 0.98
LEAST_VALUES = 12
MAD_TO_SD = 1.4826
# A date has a peak that recurs if it is so many robust sds out, to one side, this share of the time and at least twice.
PEAK, OFTEN = 4.0, 0.6
# Nothing but zeros is a closure, if other steps have so few that luck would give it this seldom in a series.
LUCK = 0.02
STRAY = 0.01  # Zeros, or negative values, that are no more than this share of a series are outliers.
# A jump is measured from so many values before it, and from five times as many, so that the end of a dip is none.
# It is twice as large as most that came earlier.
BEFORE, MOST = 5, 0.95


def adjusted(z: np.ndarray, predictors: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Values shaped (label, step), less each phase's median, a fit to the predictors, and a straight trend."""
    found = np.full(z.shape, np.nan)
    phases = [each.phases[: z.shape[1]] for each in calendar.seasons if not each.is_curve]
    for own, values, x in zip(found, z, predictors, strict=True):
        if len(steps := np.flatnonzero(np.isfinite(values))) < 3:
            continue
        rest, x, is_told = values[steps], x[steps], np.ones(len(steps), bool)
        for phase in (each[steps] for each in phases):
            gaps = rest - ndimage.median_filter(rest, min(2 * (phase.max() // 2) + 1, len(rest)), mode="reflect")
            rest = rest - ndimage.median(gaps, phase, np.arange(phase.max() + 1))[phase]
            is_told &= np.bincount(phase)[phase] > 2  # else a value cannot be told from its phase's effect
        if 0 < x.shape[1] < len(steps) / 5:
            rest = rest - x @ np.linalg.lstsq(np.diff(x, axis=0), np.diff(rest))[0]
        lag = len(steps) // 8 + 1
        slope = np.median((rest[lag:] - rest[:-lag]) / (steps[lag:] - steps[:-lag]))
        own[steps] = np.where(is_told, rest - slope * steps, np.nan)
    return found


def residuals(levels: np.ndarray) -> np.ndarray:
    """From the running median, as in Hampel's (1974) filter."""
    found = levels.copy()
    for own in found:
        own[np.isfinite(own)] -= ndimage.median_filter(own[np.isfinite(own)], WINDOW, mode="mirror")
    return found


def robust_sds(residuals: np.ndarray) -> np.ndarray:
    """For each series, or NaN. A value that is its own median says nothing of the noise."""
    with warnings.catch_warnings(action="ignore"):
        return MAD_TO_SD * np.nanmedian(np.where(abs(residuals) > 1e-12, abs(residuals), np.nan), axis=1)


def outliers(residuals: np.ndarray, sds: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        counts, sizes = np.isfinite(residuals).sum(1), abs(residuals)
        usual = np.nanquantile(sizes, USUAL, axis=1, method="lower")
    return (sizes > np.fmax(FAR * sds, 2 * usual)[:, None]) & (counts >= LEAST_VALUES)[:, None]


def strays(values: np.ndarray) -> np.ndarray:
    """The few values that would keep a log scale from serving. Two at the end may be the start of something."""
    most = np.maximum(STRAY * np.isfinite(values).sum(1), values.shape[1] >= 2 * LEAST_VALUES)
    for is_odd in (values <= 0, values < 0):
        if (is_odd.sum(1) <= most).all() and not is_odd[:, -2:].all(1).any():
            return is_odd
    return np.zeros(values.shape, bool)


def recurring(scores: np.ndarray, calendar: Calendar) -> dict[str, np.ndarray]:
    """The dates of a month or a year that have a peak or a dip, as events. `scores` are residuals in sds."""
    with warnings.catch_warnings(action="ignore"):
        typical = np.nanmedian(scores, axis=0)
    found, is_free = {}, np.isfinite(typical) & ~calendar.has_event[: len(typical)]
    for name, steps in calendar.dates.items():
        own = typical[is_free & steps[: len(typical)]]
        if max(np.sum(own > PEAK), np.sum(own < -PEAK)) >= max(2, OFTEN * len(own)):
            found[name], is_free = steps, is_free & ~steps[: len(typical)]
    return found


def closures(values: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Shaped (label, past and future step): the phases, events and dates at which a series has only ever had zeros."""
    past, has_event = values.shape[1], calendar.has_event
    is_closed, is_zero = np.zeros((len(values), len(has_event)), bool), values == 0
    phases = [each.phases == k for each in calendar.seasons if not each.is_curve for k in np.unique(each.phases)]
    # A holiday may fall on a day that is closed anyway, so each kind is judged on the steps that the last left open.
    for kind in (phases, list(calendar.events.values()), list(calendar.dates.values())) if is_zero.any() else ():
        is_open = np.isfinite(values) & ~is_closed[:, :past]
        for steps in kind:
            own, others = is_open & steps[:past], is_open & ~(steps | has_event)[:past]
            if len(whose := np.flatnonzero(own.any(1) & ~(own & ~is_zero).any(1))):
                share = ((others & is_zero)[whose].sum(1) + 0.5) / (others[whose].sum(1) + 1)
                is_closed[whose[len(kind) * share ** own[whose].sum(1) < LUCK]] |= steps
    return is_closed


def jump(levels: np.ndarray, sd: float, has_event: np.ndarray, latest: int) -> tuple[np.ndarray, float]:
    """Of one series: any two or more of the `latest` steps that end it far to one side of the rest, and by how much."""
    steps = np.flatnonzero(np.isfinite(levels) & ~has_event[: len(levels)])
    if len(x := levels[steps]) < 2 * LEAST_VALUES:
        return steps[:0], 0.0
    before = np.median(sliding_window_view(x[:-2], BEFORE), axis=1)
    first, second = x[BEFORE:-1] - before, x[BEFORE + 1 :] - before
    sizes = np.where(first * second > 0, np.minimum(abs(first), abs(second)), 0)
    for at in range(len(x) - min(latest, len(x) // 4), len(x) - 1):
        runs = x[at:] - np.array([[before[at - BEFORE]], [np.median(x[max(at - 5 * BEFORE, 0) : at])]])
        size, least = np.median(runs, axis=1).mean(), (runs * np.sign(runs[0, 0])).min()
        if abs(size) > PEAK * sd and least > 2 * np.quantile(sizes[: at - BEFORE], MOST):
            return steps[at:], float(size)
    return steps[:0], 0.0
