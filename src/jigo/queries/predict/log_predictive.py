"""The log predictive density of new rows whose responses have been seen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.distributions import Univariate
from jigo.distributions.composite.censored import is_marked
from jigo.distributions.vector.multivariate import Multivariate
from jigo.engine.quadrature import integrated
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import BoundModel, Joint, Variable, parameters_of
from jigo.model.bound import restricted
from jigo.numerics.quadrature import Unreliable
from jigo.planner import make_plan
from jigo.planner.split import only
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import runs
from jigo.posterior.marginals.marginals import with_plenty
from jigo.posterior.marginals.routes import marginal_of
from jigo.posterior.model_fit import Fit, call_seed
from jigo.posterior.rebinding import Rebinder
from jigo.posterior.report import Report

# An average of densities that rests on fewer effective draws than this is not to be trusted.
FEWEST_EFFECTIVE = 25


class LogPredictive(Report):
    """`rows` holds log p(row | data), each row on its own and NaN where it has no response. `total` is their sum.

    `joint` is log p(all the rows | data), in which the rows inform each other. `joint_error` is its
    Monte Carlo error, which is 0 without draws.
    """

    def __init__(self, rows: np.ndarray, method: str, joint: float, joint_error: float) -> None:
        self.rows, self.total, self.method = rows, float(np.nansum(rows)), method
        self._joint, self.joint_error = joint, joint_error

    @property
    def joint(self) -> float:
        if not self._is_sound:
            raise JigoError(
                "The joint density of these rows rests on too few draws: together they say much more than the fitted "
                "data did. Use .total, score fewer rows at a time, or fit with more draws."
            )
        return self._joint

    @property
    def _is_sound(self) -> bool:
        return self.joint_error <= FEWEST_EFFECTIVE**-0.5

    def to_dict(self) -> dict[str, list]:
        return {"row": list(range(len(self.rows))), "log_density": self.rows.tolist()}

    def _grid(self) -> Grid:
        error = f" ± {self.joint_error:.2g}" if self.joint_error else ""
        joint = format_number(self._joint) + error if self._is_sound else "too few draws"
        count = int(np.sum(~np.isnan(self.rows)))
        rows = [["sum of each row's own", format_number(self.total)], ["joint", joint]]
        return Grid(["", "log density"], rows, f"Predictive density of {count:,} new row{'s' * (count != 1)}")


def log_predictive(fit: Fit, data: Any, seed: Any) -> LogPredictive:
    bound, seed = fit.bound, call_seed(fit, seed, 4)
    binder = Rebinder(bound, data)
    rows, names = binder.frame.rows, [name for name in bound.model.responses if name in binder.frame.table]
    if not names:
        raise JigoError(f"The new rows need their observed response. Add a column of {bound.model.responses}.")
    observations = [binder.observation(binder.statements[name]) for name in names]
    guards = [guard for each in observations for guard in binder.checks.observation(each)]
    graph = fit.graph.on_rows(binder, data, seed)
    terms, is_seen = ex.ZERO, np.zeros(rows.size, dtype=bool)
    for each in observations:
        terms, is_seen[kept_rows(each)] = terms + _on_all_rows(each, rows), True

    marginal = None
    only_one = observations[0]
    if len(observations) == 1 and not only_one.distribution.rank and not is_marked(only_one.distribution):
        future = replace(only_one, value=ex.unknown(only_one.name, only_one.axes))
        marginal = marginal_of(future.value, future.axes, graph.supposing(future))
    graph, densities = with_plenty(graph, [terms]), np.full(rows.size, np.nan)
    if marginal:
        with np.errstate(all="ignore"):
            densities[is_seen] = marginal.distribution.guarded_log_density(ex.array(only_one.value, only_one.axes))
    both = Joint(
        (*bound.joint.unknowns, *binder.drawn),
        (*bound.joint.observations, *(part for each in observations for part in _old_and_new(each))),
        (*bound.joint.factors, *guards),
    )
    joint = (
        float(densities[is_seen].sum()) if marginal and is_seen.sum() <= 1 else _by_evidence([both, bound.joint], graph)
    )

    sums = np.zeros(graph.count)
    for span, some in runs(rows, graph.count) if not marginal or joint is None else ():
        logs = graph.draws(ex.restrict([terms], rows, some)[0], some.axes)
        logs = np.fmax(logs, -np.inf)  # in place of NaN
        sums += logs.sum(1)
        if not marginal:
            densities[span] = np.where(is_seen[span], _log_mean(logs), np.nan)
    method = graph.method(marginal.method if marginal else "monte carlo")
    if joint is not None:
        return LogPredictive(densities, method, joint, 0.0)
    return LogPredictive(densities, method, float(_log_mean(sums)), _error(sums, graph))


def kept_rows(observation: Variable) -> np.ndarray:
    axis = observation.axes[0]
    return np.arange(axis.size) if axis.labels is None else axis.labels


def likelihood_by_row(bound: BoundModel) -> tuple[Expr, Axis]:
    """The log likelihood of each fitted row, and their axis. Rows that were passed again have an axis of their own."""
    observations = bound.joint.observations
    rows = next((each.axes[0] for each in observations if each.axes[0].labels is None), bound.layout.axes["row"])
    return sum((_on_all_rows(each, rows) for each in observations), ex.ZERO), rows


def _on_all_rows(observation: Variable, rows: Axis) -> Expr:
    """Its log density given the unknowns, with 0 where it is missing."""
    family, axis = observation.distribution, observation.axes[0]
    assert isinstance(family, Univariate | Multivariate)
    term = ex.where(family.contains(observation.value), observation.term().log_density, -np.inf)
    if axis is rows or not axis.size:
        return ex.as_expr(term) if axis.size else ex.ZERO
    places = np.full(rows.size, -1)
    places[axis.labels] = np.arange(axis.size)
    [spread] = ex.restrict([ex.as_expr(term)], axis, ex.known(places.clip(0), [rows]))
    return ex.where(ex.known(places >= 0, [rows]), spread, 0)


def _old_and_new(observation: Variable) -> list[Variable]:
    """In groups of rows whose labels are all fitted or all new, so that each group is plainly conjugate."""

    def inside(x: Expr) -> Expr:
        takes = [y for y in ex.walk([x]) if y.op is ex.TAKE and y.args[0].args and y.unknowns]
        return ex.substitute([x], {y: ex.restrict(y.args[:1], y.detail, y.args[1])[0] for y in takes})[0]

    observation, rows = observation.map(lambda x: inside(ex.as_expr(x))), observation.axes[0]
    choices = [x.args[0] for x in ex.walk(parameters_of(observation.distribution)) if x.op is ex.where]
    conditions = [x.detail for x in choices if not x.unknowns and x.axes == (rows,)]
    if not conditions:
        return [observation]

    groups = np.unique(conditions, axis=1, return_inverse=True)[1].ravel()
    places = (np.flatnonzero(groups == each) for each in range(groups.max() + 1))
    return [restricted(observation, ex.known(kept, [Axis(rows.name, len(kept), kept)])) for kept in places]


def _by_evidence(joints: Sequence[Joint], graph: DrawGraph) -> float | None:
    """log p(old, new) − log p(old), where closed forms and quadrature give both."""
    if graph.has_sampler or graph.is_approximate:
        return None
    found = []
    for plan in map(make_plan, joints):
        if plan.sampled.unknowns:
            return None
        try:
            parts = sum(np.sum(integrated(each).integral.log_normaliser) for each in plan.integrated)
        except Unreliable:
            return None
        found.append(float(ex.array(only(plan.rewrite.joint, []).log_density()) + parts))
    return found[0] - found[1]


def _log_mean(logs: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        gaps = logs - (largest := np.nan_to_num(logs.max(0), posinf=0, neginf=0))
        return largest + np.log(np.exp(gaps, out=gaps).mean(0))


def _error(logs: np.ndarray, graph: DrawGraph) -> float:
    if logs.max() == -np.inf:
        return np.inf
    weights = np.exp(logs - logs.max())
    return float(max(weights.std() / math.sqrt(len(weights)), graph.error_of_mean(weights)) / weights.mean())
