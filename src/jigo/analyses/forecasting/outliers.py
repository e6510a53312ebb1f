"""Values that are far from their neighbours, by Hampel's (1974) filter, and the noise that it sees in the rest."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import ndimage

from jigo.analyses.forecasting.calendar import Calendar

WINDOW = 7  # values in a running median
# An outlier is this many robust sds out, and twice as far as all but one value in 50. So lumpy demand has none.
FAR, USUAL = 7.0, 0.98
LEAST_VALUES = 12
MAD_TO_SD = 1.4826


def residuals(z: np.ndarray, predictors: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Of values shaped (label, step), less their running median, each phase's median and a fit to the predictors."""
    found = np.full(z.shape, np.nan)
    phases = [each.phases[: z.shape[1]] for each in calendar.seasons if not each.is_curve]
    for own, values, x in zip(found, z, predictors, strict=True):
        if len(steps := np.flatnonzero(np.isfinite(values))) < 3:
            continue
        rest, x = values[steps], x[steps]
        for phase in (each[steps] for each in phases):
            gaps = rest - ndimage.median_filter(rest, min(2 * (phase.max() // 2) + 1, len(rest)), mode="reflect")
            medians = ndimage.median(gaps, phase, np.arange(phase.max() + 1))
            rest = rest - np.where(np.bincount(phase) > 2, medians, 0)[phase]
        if 0 < x.shape[1] < len(steps) / 5:
            rest = rest - x @ np.linalg.lstsq(np.diff(x, axis=0), np.diff(rest))[0]
        # Odd ends would make a trend's last values outliers, so the median is that of the detrended values.
        rest = rest - np.median(np.diff(rest) / np.diff(steps)) * steps
        own[steps] = rest - ndimage.median_filter(rest, WINDOW, mode="mirror")
    return found


def robust_sds(residuals: np.ndarray) -> np.ndarray:
    """For each series, or NaN. A value that is its own median says nothing of the noise."""
    with warnings.catch_warnings(action="ignore"):
        return MAD_TO_SD * np.nanmedian(np.where(abs(residuals) > 1e-12, abs(residuals), np.nan), axis=1)


def outliers(residuals: np.ndarray, least_sd: float, calendar: Calendar) -> np.ndarray:
    """A step that has an event is never one."""
    with warnings.catch_warnings(action="ignore"):
        counts, sizes = np.isfinite(residuals).sum(1), abs(residuals)
        usual = np.nanquantile(sizes, USUAL, axis=1, method="lower")
    limit = np.fmax(FAR * np.fmax(robust_sds(residuals), least_sd), 2 * usual)
    found = (sizes > limit[:, None]) & (counts >= LEAST_VALUES)[:, None]
    for steps in calendar.events.values():
        found &= ~steps[: found.shape[1]]
    return found
