"""From some series to a posterior, and from that to draws of their future on the user's own scale."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jigo.analyses.forecasting.calendar import Calendar
from jigo.analyses.forecasting.likelihoods import Scale, family_of, likelihood_of
from jigo.analyses.forecasting.model import ABOVE_ZERO, RESPONSE, Spacing, Structure
from jigo.analyses.forecasting.outliers import outliers, residuals, robust_sds
from jigo.analyses.forecasting.series import Places, Series
from jigo.api import Posterior
from jigo.api.fitting import fit
from jigo.errors import JigoError
from jigo.tables.cells import shown

CHAINS = 4
# Guesses at the noise: of counts beyond a Poisson's, where the values show none, and where they are too few to tell.
COUNT_NOISE, LEAST_NOISE, UNSEEN_NOISE = 0.25, 1e-3, 0.1
LEAST_VALUES = 3


class Forecaster:
    """The model of some series, whose `times` reach to the last of the `wanted` cells."""

    def __init__(self, series: Series, wanted: Places, options: Mapping[str, Any], controls: int | None = None) -> None:
        self.series, self.wanted, self.options, values = series, wanted, options, series.values
        if (count := np.isfinite(values).any(0).sum()) < LEAST_VALUES:
            whose = f" for {shown(series.labels[0])}" * (bool(options["by"]) and len(values) == 1)
            raise JigoError(
                f"There are values at only {count} times{whose}, and a forecast needs at least {LEAST_VALUES}. Add "
                "earlier rows"
                + (", or leave out pool=False, so that it borrows from the other series." if whose else ".")
            )
        self.likelihood = likelihood_of(values, options["likelihood"], options["value"])
        self.calendar = Calendar.of(series.times, series.steps - int(np.isfinite(values).any(0).argmax()), options)
        self.scale, is_counts = Scale.of(values, self.likelihood), self.likelihood == "counts"
        # A count's root has about the same noise whatever its mean (Anscombe, 1948).
        z = 2 * np.sqrt(values + 3 / 8) if is_counts else self.scale.standardised(values)
        rest = residuals(np.where(series.is_capped, np.nan, z), series.predictors, self.calendar)
        self.is_outlier = outliers(rest, 1 if is_counts else LEAST_NOISE, self.calendar) & (
            options["outliers"] == "drop"
        )
        sds = robust_sds(rest)
        noise = np.median(sds[np.isfinite(sds)]) if np.isfinite(sds).any() else UNSEEN_NOISE * (count < 10)
        self.structure = Structure(
            series.labels,
            series.steps,
            self.calendar,
            Spacing.of(self.calendar, values.shape, is_counts),
            options["predictors"],
            family_of(self.likelihood, noise, rest),
            self.likelihood == "zeros",
            COUNT_NOISE if is_counts else max(noise, LEAST_NOISE),
            bool(series.is_capped.any()),
            controls,
        )

    @cached_property
    def _standards(self) -> tuple[np.ndarray, np.ndarray]:
        """Each predictor's mean in each series, and its sd about those. That of one which never changed is infinite."""
        x = self.series.predictors
        with warnings.catch_warnings(action="ignore"):  # of a series with no rows
            means: Any = np.nanmean(x, axis=1)
            means = np.where(np.isnan(means), np.nanmean(means, axis=0), means)
            sds = np.sqrt(np.nanmean((x - means[:, None]) ** 2, axis=(0, 1)))
        return means, np.where(sds > 1e-12 * abs(means).max(0), sds, np.inf)

    def columns(self, cells: Places) -> dict[str, Any]:
        """Some cells as the model reads them."""
        means, sds = self._standards
        cells = replace(cells, predictors=(cells.predictors - means[cells.series]) / sds)
        return self.structure.columns(cells) | {
            "centre": self.scale.centre[cells.series],
            "capped": np.zeros(len(cells)),
        }

    def table(self) -> dict[str, Any]:
        """The wanted cells are rows with no response, so that the fit reaches them. So is the knot before the first."""
        series, seen = self.series, self.series.seen()
        found, at = self.columns(Places.joined([seen[:1], seen, self.wanted])), (seen.series, seen.step)
        found["knot"][0] = found["knot"].min() - 1
        values = series.values if self.likelihood == "counts" else self.scale.standardised(series.values)
        values = np.exp(values) if self.structure.family == "Gamma" else values
        responses = {RESPONSE: np.where(self.is_outlier, np.nan, values), ABOVE_ZERO: np.sign(series.values)}
        responses[ABOVE_ZERO][series.is_capped & (series.values == 0)] = np.nan  # with no stock, nothing is seen
        ends = (1, len(self.wanted))
        found |= {name: np.pad(x[at], ends, constant_values=np.nan) for name, x in responses.items()}
        return found | {"capped": np.pad(series.is_capped[at], ends)}

    def fitted(self, seed: int) -> Posterior:
        self._refuse_untried_predictors()
        draws = -(-self.options["draws"] // CHAINS)
        return fit(self.structure.model(), self.table(), seed, CHAINS, draws, self.options["method"])

    def _refuse_untried_predictors(self) -> None:
        (means, sds), wanted = self._standards, self.wanted
        is_new = ~np.isclose(wanted.predictors, means[wanted.series]) & np.isinf(sds)
        for name in np.array(self.options["predictors"])[is_new.any(0)]:
            raise JigoError(
                f"{name} has never changed within a series, so its effect is unknown, but it changes in the future. "
                "Leave it out of predictors=, or add history in which it changed."
            )

    def draws(self, posterior: Posterior, seed: int) -> np.ndarray:
        """Of the wanted cells, shaped (chain, draw, cell)."""
        prediction = posterior.predict(self.columns(self.wanted), seed)
        found = prediction[RESPONSE].draws
        if self.likelihood == "counts":
            return found
        found = self.scale.restored(np.log(found) if self.structure.family == "Gamma" else found, self.wanted.series)
        if self.scale.is_log and not (self.series.values % 1 > 0).any():
            found = np.maximum(found.round(), 1)
        return found * prediction[ABOVE_ZERO].draws if self.likelihood == "zeros" else found

    def choices(self) -> dict[str, Any]:
        """What it made of the series, in plain values."""
        calendar, is_seen, wanted = self.calendar, np.isfinite(self.series.values).any(0), self.wanted.step
        past, times = np.flatnonzero(is_seen), self.series.times
        is_unseen = np.zeros(len(wanted), bool)
        for phases in (each.phases for each in calendar.seasons if not each.is_curve):
            is_unseen |= ~np.isin(phases[wanted], phases[past])
        series, step = np.nonzero(self.is_outlier)
        return {
            "likelihoods": [self.likelihood],
            "families": [self.structure.family],
            "seasons": [each.adjective for each in calendar.seasons],
            "seasons_too_long": [each.adjective for each in calendar.too_long],
            "events": [name for name, steps in calendar.events.items() if steps[past].any()],
            "events_unseen": [name for name, x in calendar.events.items() if x[wanted].any() and not x[past].any()],
            "phases_unseen": [times[at] for at in np.unique(wanted[is_unseen])],
            "outliers": [(self.series.labels[k], times[at]) for k, at in zip(series, step, strict=True)],
        }


class Forecasted(NamedTuple):
    """If the series were not pooled, the `posterior` is the first's."""

    posterior: Posterior
    draws: np.ndarray
    choices: dict[str, Any]


def forecasted(
    series: Series, wanted: Places, options: Mapping[str, Any], seed: int, executor: Any = None
) -> Forecasted:
    if options["pool"] or len(series.labels) == 1:
        return together(series, wanted, options, seed)
    order = np.argsort(wanted.series, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(wanted.series[order])) + 1)
    tasks = [
        (series.only(wanted.series[rows[:1]]), replace(wanted[rows], series=0 * rows), options, seed + k)
        for k, rows in enumerate(groups)
    ]
    first = together(*tasks[0])  # which leaves its machine code on the disk for any workers
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    found = [first[1:], *(map if executor is None else executor.map)(_alone, tasks[1:])]
    draws = np.concatenate([each for each, _ in found], axis=2)[..., np.argsort(order)]
    choices = {key: list(dict.fromkeys(x for _, own in found for x in own[key])) for key in first.choices}
    return Forecasted(first.posterior, draws, choices)


def together(
    series: Series, wanted: Places, options: Mapping[str, Any], seed: int, controls: int | None = None
) -> Forecasted:
    forecaster = Forecaster(series, wanted, options, controls)
    posterior = forecaster.fitted(seed)
    draws = forecaster.draws(posterior, seed)
    # A sampler may run for longer than it was asked to.
    kept = np.linspace(0, draws.shape[1], -(-options["draws"] // CHAINS), endpoint=False, dtype=np.intp)
    return Forecasted(posterior, draws[:, kept], forecaster.choices())


def _alone(task: Sequence[Any]) -> tuple[np.ndarray, dict[str, Any]]:
    return together(*task)[1:]
