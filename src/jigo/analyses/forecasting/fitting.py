"""From some series to a posterior, and from that to draws of their future on the user's own scale."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jigo.analyses.forecasting.history import History
from jigo.analyses.forecasting.model import ABOVE_ZERO, MEANS, RESPONSE, Spacing, Structure
from jigo.analyses.forecasting.series import Places, Series
from jigo.api import Posterior
from jigo.api.fitting import fit
from jigo.errors import JigoError
from jigo.tables.cells import shown

CHAINS = 4
LEAST_VALUES = 3
FAR_OUT = 3  # A predictor may go this many times its past range beyond that range.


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
        # An impact's placebos test its level, and a jump before its start may be the campaign's own anticipation.
        self.history = history = History.of(series, options, seeks_jumps="start" not in options)
        self.structure = Structure(
            series.labels,
            series.steps,
            history.calendar,
            Spacing.of(history.calendar, values.shape, history.likelihood == "counts"),
            options["predictors"],
            history.family,
            history.likelihood == "zeros",
            history.noise,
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
            "centre": self.history.scale.centre[cells.series],
            "capped": np.zeros(len(cells)),
        }

    def table(self) -> dict[str, Any]:
        """The wanted cells are rows with no response, so that the fit reaches them. So is the knot before the first."""
        series, seen = self.series, self.series.seen()
        found, at = self.columns(Places.joined([seen[:1], seen, self.wanted])), (seen.series, seen.step)
        found["knot"][0] = found["knot"].min() - 1
        history = self.history
        values = history.values if history.likelihood == "counts" else history.scale.standardised(history.values)
        responses = {
            RESPONSE: np.exp(values) if history.family == "Gamma" else values,
            ABOVE_ZERO: np.sign(history.values),
        }
        responses[ABOVE_ZERO][series.is_capped & (series.values == 0)] = np.nan  # with no stock, nothing is seen
        ends = (1, len(self.wanted))
        found |= {name: np.pad(x[at], ends, constant_values=np.nan) for name, x in responses.items()}
        return found | {"capped": np.pad(series.is_capped[at], ends)}

    def fitted(self, seed: int) -> Posterior:
        self._refuse_untried_predictors()
        draws = -(-self.options["draws"] // CHAINS)
        return fit(self.structure.model(), self.table(), seed, CHAINS, draws, self.options["method"])

    def _refuse_untried_predictors(self) -> None:
        (means, sds), wanted, past = self._standards, self.wanted, self.series.seen().predictors
        controls = 0 if self.structure.controls is None else len(MEANS) + self.structure.controls
        for k, name in enumerate(self.options["predictors"][: len(sds) - controls]):
            x, low, high = wanted.predictors[:, k], past[:, k].min(), past[:, k].max()
            if np.isinf(sds[k]) and not np.allclose(x, means[wanted.series, k]):
                raise JigoError(
                    f"{name} has never changed within a series, so its effect is unknown, but it changes in the "
                    "future. Leave it out of predictors=, or add history in which it changed."
                )
            if (beyond := np.maximum(low - x, x - high)).max() > FAR_OUT * (high - low) + 1e-9 * abs(high):
                raise JigoError(
                    f"{name} has been between {low:g} and {high:g}, which says nothing of its effect at "
                    f"{x[beyond.argmax()]:g}. Check its units in the future, or leave it out of predictors=."
                )

    def draws(self, posterior: Posterior, seed: int) -> np.ndarray:
        """Of the wanted cells, shaped (chain, draw, cell)."""
        history, wanted, columns = self.history, self.wanted, self.columns(self.wanted)
        prediction, jumps = posterior.predict(columns, seed), history.jumps[wanted.series]
        found = prediction[RESPONSE].draws
        # One number for each draw says which jumps last, since those of several series may have one cause.
        lasts = np.random.default_rng(seed).random((*found.shape[:2], 1)) < history.chances[wanted.series]
        if history.likelihood != "counts":
            z = np.log(found) if history.family == "Gamma" else found
            found = history.scale.restored(z + lasts * jumps, wanted.series)
            if history.scale.is_log and not (history.values % 1 > 0).any():
                found = np.maximum(found.round(), 1)
        elif jumps.any():
            moved = posterior.predict(columns | {"centre": columns["centre"] + jumps}, seed)
            found = np.where(lasts, moved[RESPONSE].draws, found)
        found = found * prediction[ABOVE_ZERO].draws if history.likelihood == "zeros" else found
        return found * ~history.is_closed[wanted.series, wanted.step]

    def choices(self) -> dict[str, Any]:
        """What it made of the series, in plain values."""
        history, series, wanted = self.history, self.series, self.wanted
        calendar, past, labels, times = history.calendar, np.flatnonzero(series.has_value), series.labels, series.times
        is_closed = history.is_closed[wanted.series, wanted.step]
        return {
            "likelihoods": [history.likelihood],
            "families": [history.family],
            "seasons": [each.adjective for each in calendar.seasons],
            "seasons_too_long": [each.adjective for each in calendar.too_long],
            "events": [name for name, steps in calendar.events.items() if steps[past].any()],
            "events_unseen": [
                name for name, x in calendar.events.items() if x[wanted.step].any() and not x[past].any()
            ],
            "peaks": history.peaks,
            "phases_unseen": [times[at] for at in np.unique(wanted.step[calendar.is_unseen(past)[wanted.step]])],
            "closed": [times[at] for at in np.unique(wanted.step[is_closed])],
            "outliers": [(labels[k], times[at]) for k, at in np.argwhere(history.is_outlier)],
            "jumps": [
                (labels[k], times[history.jumped[k][0]], float(history.chances[k]))
                for k in np.flatnonzero(history.chances)
            ],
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
