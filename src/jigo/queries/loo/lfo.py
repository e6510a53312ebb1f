"""Each row, predicted from the past alone: leave-future-out cross-validation (Bürkner, Gabry and Vehtari, 2020).

A fit to the past serves for later steps too, with its draws weighted by the rows that have come since. When those
weights grow too uneven, the past is fitted again. Unlike the paper, each row of a step is scored on its own, as in
`log_predictive`, so a step may hold any number of series.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.model import BoundModel
from jigo.model.history import lagged_responses
from jigo.model.labelled import locate
from jigo.model.timelines import timeline_of
from jigo.numerics.estimate import Estimate
from jigo.planner import listed
from jigo.posterior.arguments import require_count
from jigo.posterior.by_label import keys_of
from jigo.posterior.model_fit import Fit, refit
from jigo.queries.evidence.ratio import log_ratio
from jigo.queries.loo.loo import (
    EXACT,
    IMPORTANCE,
    LOO,
    REFIT,
    likelihood_of,
    require_rows,
    timeline_columns,
    without_rows,
)
from jigo.queries.loo.psis import smoothed_weights
from jigo.queries.predict.log_predictive import (
    averaged_densities,
    error_from,
    is_enough,
    kept_rows,
    likelihood_by_row,
    log_likelihoods,
    monte_carlo_error,
)
from jigo.storage.updating.updating import with_rows
from jigo.tables import Keys
from jigo.tables.cells import shown

MOST_STEPS = 100  # that are predicted unasked, since each may take a refit
FEW_ROWS = 3  # in the average step. Without a sampler, so few each get the fit that makes their score exact
LEAST_SHARE = 0.1  # of the draws, that must still be effective once they are weighted


@dataclass(eq=False, repr=False)
class LFO(LOO):
    """As `LOO`, with a step for each label. Its density is the sum of its rows', given the rows `ahead` steps back."""

    ahead: int
    refits: int

    def _title(self) -> str:
        return f"Leaving out the future, {self.ahead:,} step{'s' * (self.ahead != 1)} ahead"

    def _notes(self) -> list[str]:
        span = f"They run from {self.labels[0]} to {self.labels[-1]}, and took {self.refits:,} fits."
        return [f"{super()._notes()[0]} {span}"]


def lfo(fit: Fit, ahead: int, start: Any, time: Any, rows: Any) -> LFO:
    require_count("ahead", ahead, 1)
    bound = with_rows(fit.bound, fit.record, rows, "Leaving out the future")
    require_rows(bound.joint, fit)
    if ahead > 1 and (lagged := lagged_responses(bound.model)):
        raise JigoError(
            f"The model takes earlier values of {listed(lagged)} as known, so it can be scored only with ahead=1."
        )
    axis, steps = steps_of(bound, time)
    forecaster = _Forecaster(fit, bound, steps)
    targets = _targets(np.unique(steps[forecaster.seen]), axis, start, ahead)
    is_exact = not fit.graph.has_sampler and np.isin(steps[forecaster.seen], targets).sum() <= FEW_ROWS * len(targets)
    found = []
    for step in targets:
        try:
            found.append(forecaster.scored(step, step - ahead, is_exact))
        except JigoError as error:
            raise JigoError(
                f"The rows of {shown(axis.labels[step])} cannot be predicted from their past. If that is too short, "
                f"give a later start=. {error}"
            ) from None
    values, shapes, methods = map(np.array, zip(*found, strict=True))
    labels, mcse = [axis.labels[step] for step in targets], monte_carlo_error(forecaster.error())
    return LFO(bound, "step", labels, values, shapes, methods, mcse, ahead, forecaster.refits)


def times_of(bound: BoundModel, time: Any) -> Keys:
    """Each row's time: the column that was given, or else that of the model's timeline."""
    if time is not None:
        return keys_of(time, bound.layout.axes["row"].size, "time", "date")
    if len(columns := timeline_columns(bound)) != 1:
        raise JigoError(
            f"Leaving out the future needs each row's time, and this model has {len(columns) or 'no'} timelines. "
            'Give a column of the fitted table, as in time=data["date"].'
        )
    keys = bound.columns[columns[0]]
    assert isinstance(keys, Keys)
    return keys


def steps_of(bound: BoundModel, time: Any) -> tuple[Axis, np.ndarray]:
    """The steps in order, and each row's among them. Times that lie on no even steps make one step each."""
    keys = times_of(bound, time)
    if time is None:
        labels = bound.layout.axes[timeline_columns(bound)[0]].labels
    else:
        try:
            labels = timeline_of(keys, "time", "")
        except JigoError:
            if isinstance(keys.labels[0], str) and not keys.ordered:
                raise
            labels = keys.labels
    return Axis("time", len(labels), labels), labels.positions(keys.labels)[keys.codes]


def _targets(present: np.ndarray, axis: Axis, start: Any, ahead: int) -> np.ndarray:
    if start is None:
        targets = present[max((len(present) + 1) // 2, len(present) - MOST_STEPS) :]
        targets = targets[targets - ahead >= present[0]]
    else:
        targets = present[present >= locate(axis, start)]
    if not len(targets):
        raise JigoError(
            f"No step is left to predict: the responses run from {shown(axis.labels[present[0]])} to "
            f"{shown(axis.labels[present[-1]])}. Give an earlier start= or a smaller ahead=."
        )
    return targets


class _Forecaster:
    """Walks forward in time. It holds a fit to some past, and weights that bring that up to the step `_known`."""

    def __init__(self, fit: Fit, bound: BoundModel, steps: np.ndarray) -> None:
        self._fit, self._bound, self._likelihood = fit, bound, likelihood_by_row(bound)
        self.seen = np.unique(np.concatenate([kept_rows(each) for each in bound.joint.observations]))
        self._steps, self.refits, self._error = steps[self.seen], 0, Estimate(0)
        self._fit_to = lru_cache(3)(self._refit)  # a step's one row and its past are the next step's past
        self._past: Fit | None = None
        self._known = 0
        self._log_weights = self._influence = np.zeros(1)

    def scored(self, step: int, known: int, is_exact: bool) -> tuple[float, float, str]:
        """The log density of a step's rows given those up to `known`, the Pareto k of its weights, and its method."""
        rows = self.seen[self._steps == step]
        if self._past and not is_exact and (weighted := self._weights_at(known)):
            value, doubtful, influence = self._averaged(rows, weighted[0])
            if not doubtful:
                self._influence = self._influence + influence
                return value, weighted[1], IMPORTANCE
        self._error, is_past = self.error(), self._steps <= known
        self._past, self._known = self._fit_to(is_past.tobytes()), known
        self._log_weights = self._influence = np.zeros(self._past.graph.count)
        value, doubtful, self._influence = (
            (0.0, list(rows), self._influence) if is_exact else self._averaged(rows, None)
        )
        rest = Estimate(0)
        for row in doubtful:
            within = self._fit_to((is_past | (self.seen == row)).tobytes())
            rest += log_ratio(self._past, within, likelihood_of(self._bound, np.array([row])))
        self._error += rest
        return value + rest.value, np.nan, EXACT if is_exact and not monte_carlo_error(rest) else REFIT

    def error(self) -> Estimate:
        return self._error + error_from(self._influence, self._past.graph) if self._past else self._error

    def _refit(self, is_kept: bytes) -> Fit:
        if not len(out := self.seen[~np.frombuffer(is_kept, bool)]):
            return self._fit
        self.refits += 1
        return refit(self._fit, without_rows(self._bound.joint, out), 3000 + self.refits)

    def _weights_at(self, known: int) -> tuple[np.ndarray, float] | None:
        """Smoothed log weights that bring the fit up to this step, and their Pareto k. None if they are too uneven."""
        assert self._past
        since, self._known = self.seen[(self._steps > self._known) & (self._steps <= known)], known
        for _, logs in log_likelihoods(*self._likelihood, since, self._past.graph):
            self._log_weights = self._log_weights + logs.sum(1)
        log_weights, shape, is_sound = smoothed_weights(self._log_weights)
        is_sound &= averaged_densities(log_weights[:, None])[1][0] >= LEAST_SHARE * len(log_weights)
        return (log_weights, shape) if is_sound else None

    def _averaged(self, rows: np.ndarray, log_weights: np.ndarray | None) -> tuple[float, list[int], np.ndarray]:
        """The total over the rows that the draws can score, the other rows, and each draw's part in the error."""
        assert self._past
        graph = self._past.graph
        column = np.zeros((graph.count, 1)) if log_weights is None else log_weights[:, None]
        [level], _, weights = averaged_densities(column)
        total, doubtful, influence = 0.0, [], np.zeros(graph.count)
        for places, logs in log_likelihoods(*self._likelihood, rows, graph):
            values, sizes, parts = averaged_densities(logs + column)
            is_sound = is_enough(sizes, graph.count)
            total, influence = total + np.sum(values[is_sound] - level), influence + (parts - weights) @ is_sound
            doubtful += places[~is_sound].tolist()
        return total, doubtful, influence
