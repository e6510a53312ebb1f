"""The values that a model is fitted to, once all that it would not explain has been set apart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.analyses.forecasting import outliers as odd
from jigo.analyses.forecasting.calendar import Calendar
from jigo.analyses.forecasting.likelihoods import Scale, family_of, likelihood_of
from jigo.analyses.forecasting.model import Spacing
from jigo.analyses.forecasting.series import Series
from jigo.records import record

# Guesses at the noise: of counts beyond a Poisson's, where the values show none, and where they are too few to tell.
COUNT_NOISE, LEAST_NOISE, UNSEEN_NOISE = 0.25, 1e-3, 0.1


@record
class History:
    """`values` have NaN for all that is set apart. The `calendar` has any peaks that recur among its events.

    A series' last `jumped` steps lay about `jumps` from its level, on the model's scale.
    """

    values: np.ndarray
    calendar: Calendar
    likelihood: str
    family: str
    scale: Scale
    noise: float
    is_closed: np.ndarray
    is_outlier: np.ndarray
    peaks: list[str]
    jumped: list[np.ndarray]
    jumps: np.ndarray

    @staticmethod
    def of(series: Series, options: Mapping[str, Any], seeks_jumps: bool) -> History:
        calendar, past, drops = (
            Calendar.of(series.times, series.span, options),
            series.steps,
            options["outliers"] == "drop",
        )
        is_closed = odd.closures(np.where(series.is_capped, np.nan, series.values), calendar)
        values = np.where(is_closed[:, :past], np.nan, series.values)
        is_stray = odd.strays(values) & (drops and not options["likelihood"])
        likelihood = likelihood_of(np.where(is_stray, np.nan, values), options["likelihood"], options["value"])
        is_stray &= (values < 0) | (likelihood != "counts")
        values[is_stray], is_counts = np.nan, likelihood == "counts"
        scale = Scale.of(values, likelihood)

        # A count's root has about the same noise whatever its mean (Anscombe, 1948).
        z = 2 * np.sqrt(values + 3 / 8) if is_counts else scale.standardised(values)
        levels = odd.adjusted(np.where(series.is_capped, np.nan, z), series.predictors, calendar)
        residuals = odd.residuals(levels)
        seen = odd.robust_sds(residuals)
        sds = np.fmax(seen, 1 if is_counts else LEAST_NOISE)
        peaks = odd.recurring(residuals / sds[:, None], calendar)
        calendar = replace(calendar, events={**calendar.events, **peaks})
        is_outlier = odd.outliers(residuals, sds) & ~calendar.has_event[:past] & drops

        jumped, jumps = [np.arange(0)] * len(values), np.zeros(len(values))
        latest = max(Spacing.of(calendar, values.shape, is_counts).level // 2, 3)  # the level follows an earlier one
        for k in range(len(values) * (drops and seeks_jumps)):
            steps, jumps[k] = odd.jump(levels[k], sds[k], calendar.has_event, latest)
            if is_counts and len(steps):
                root = np.median(z[k, steps])
                jumps[k] = np.log(
                    max(root**2 / 4 - 3 / 8, 0.1 / len(steps)) / max((root - jumps[k]) ** 2 / 4 - 3 / 8, 0.1)
                )
            jumped[k], values[k, steps], is_outlier[k, steps] = steps, np.nan, False
        values[is_outlier] = np.nan

        noise = (
            np.median(seen[np.isfinite(seen)]) if np.isfinite(seen).any() else UNSEEN_NOISE * bool(np.nanstd(z) > 1e-9)
        )
        family, noise = family_of(likelihood, noise, residuals), COUNT_NOISE if is_counts else max(noise, LEAST_NOISE)
        return History(
            values,
            calendar,
            likelihood,
            family,
            scale,
            noise,
            is_closed,
            is_outlier | is_stray,
            list(peaks),
            jumped,
            jumps,
        )

    @property
    def chances(self) -> np.ndarray:
        """That each series' jump lasts. One step would be an outlier, and each further one makes it likelier."""
        lengths = np.array(list(map(len, self.jumped)))
        return np.maximum(lengths - 1, 0) / (lengths + 1)
