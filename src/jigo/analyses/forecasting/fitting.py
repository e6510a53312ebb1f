"""From some series to a posterior, and from that to draws of their future on the user's own scale."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from jigo.analyses.forecasting.calendar import Calendar
from jigo.analyses.forecasting.likelihoods import Scale, likelihood_of
from jigo.analyses.forecasting.model import RESPONSE, Spacing, Structure
from jigo.analyses.forecasting.outliers import outliers, residuals, robust_sds
from jigo.analyses.forecasting.series import Cells, Series
from jigo.api import Posterior
from jigo.api.fitting import fit

CHAINS = 4
# Guesses at the noise, for counts beyond a Poisson's and where the values show none.
COUNT_NOISE, LEAST_NOISE = 0.25, 1e-3


class Forecaster:
    """The models of some series, whose `times` reach to the last of the `wanted` cells."""

    def __init__(self, series: Series, wanted: Cells, options: Mapping[str, Any]) -> None:
        self.series, self.wanted, self.options = series, wanted, options
        values = series.values
        self.likelihood = likelihood_of(values, options["likelihood"], options["value"])
        self.calendar = Calendar.of(series.times, series.steps - int(np.isfinite(values).any(0).argmax()), options)
        self.scale, is_counts = Scale.of(values, self.likelihood), self.likelihood == "counts"
        # A count's root has about the same noise whatever its mean (Anscombe, 1948).
        z = 2 * np.sqrt(values + 3 / 8) if is_counts else self.scale.standardised(values)
        rest = residuals(np.where(series.is_capped, np.nan, z), series.predictors, self.calendar)
        self.is_outlier = outliers(rest, 1 if is_counts else LEAST_NOISE, self.calendar) & (options["outliers"] == "drop")
        sds = robust_sds(rest)
        noise = np.median(sds[np.isfinite(sds)]) if np.isfinite(sds).any() else 0.1 if series.steps < 5 else 0
        noise = COUNT_NOISE if is_counts else max(noise, LEAST_NOISE)
        spacing, family = Spacing.of(self.calendar, values.shape, is_counts), "counts" if is_counts else "logistic"
        self.structure = Structure(
            series.labels, series.steps, self.calendar, spacing, options["predictors"], family, noise, bool(series.is_capped.any())
        )

    @cached_property
    def _standards(self) -> tuple[np.ndarray, np.ndarray]:
        """Each predictor's mean in each series, and its sd about those."""
        x = self.series.predictors
        with warnings.catch_warnings(action="ignore"):  # of a series with no rows
            means = np.nanmean(x, axis=1)
            means = np.where(np.isnan(means), np.nanmean(means, axis=0), means)
            sds = np.sqrt(np.nanmean((x - means[:, None]) ** 2, axis=(0, 1)))
        return means, np.where(sds > 1e-12 * abs(means).max(0), sds, np.inf)

    def columns(self, cells: Cells, structure: Structure | None = None) -> dict[str, Any]:
        """Some cells as a model reads them."""
        means, sds = self._standards
        cells = replace(cells, predictors=(cells.predictors - means[cells.series]) / sds)
        return (structure or self.structure).columns(cells) | {"centre": self.scale.centre[cells.series]}

    def table(self, structure: Structure, values: np.ndarray) -> dict[str, Any]:
        """The wanted cells are rows with no response, so that the fit reaches them. So is the knot before the first."""
        seen, wanted = self.series.seen(), self.wanted
        parts = seen[:1], seen, wanted
        cells = Cells(*(np.concatenate([getattr(x, name) for x in parts]) for name in ("series", "step", "predictors")))
        found, at = self.columns(cells, structure), (seen.series, seen.step)
        found["knot"][0] = found["knot"].min() - 1
        ends = (1, len(wanted))
        responses = np.pad(np.where(self.is_outlier, np.nan, values)[at], ends, constant_values=np.nan)
        return found | {RESPONSE: responses, "capped": np.pad(self.series.is_capped[at], ends)}

    def fitted(self, seed: Any, structure: Structure | None = None, values: np.ndarray | None = None) -> Posterior:
        if values is None:
            values = self.series.values if self.likelihood == "counts" else self.scale.standardised(self.series.values)
        structure, draws = structure or self.structure, -(-self.options["draws"] // CHAINS)
        return fit(structure.model(), self.table(structure, values), seed, CHAINS, draws, self.options["method"])

    def draws(self, posterior: Posterior, cells: Cells, seed: int) -> np.ndarray:
        """Shaped (draw, cell)."""
        found = _flat(posterior.predict(self.columns(cells), seed)[RESPONSE].draws)
        if self.likelihood == "counts":
            return found
        found = self.scale.restored(found, cells.series)
        if self.scale.is_log and not (self.series.values % 1 > 0).any():
            found = np.maximum(found.round(), 1)
        return found


def _flat(draws: np.ndarray) -> np.ndarray:
    return draws.reshape(-1, *draws.shape[2:])
