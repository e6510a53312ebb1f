"""The log predictive density of new rows whose responses have been seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.distributions import Univariate
from jigo.distributions.composite.censored import is_marked
from jigo.distributions.vector.multivariate import Multivariate
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import BoundModel, Joint, Variable, parameters_of
from jigo.model.bound import restricted
from jigo.numerics.estimate import Estimate
from jigo.planner import make_plan
from jigo.posterior.arguments import require_count
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import runs
from jigo.posterior.extension import with_whole_processes
from jigo.posterior.marginals.marginals import with_plenty
from jigo.posterior.marginals.routes import marginal_of
from jigo.posterior.model_fit import Fit, call_seed, refit
from jigo.posterior.rebinding import Rebinder
from jigo.posterior.report import Report
from jigo.queries.evidence.ratio import log_ratio
from jigo.tables.stored import as_data, taken

# An average of densities needs this many effective draws, which make its error 0.1, or else a tenth of all the draws.
FEWEST_EFFECTIVE = 100
# A quadrature's nodes were placed for the fitted rows. They are checked for a new row that is this far into a tail.
FAR_TAIL = 1e-3
MOST_REFITS, MOST_CHEAP_REFITS = 100, 1000  # that are made unasked: where each runs a sampler, and where none does


class LogPredictive(Report):
    """`rows` holds log p(row | data), each row on its own and NaN where it has no response. `total` is their sum.

    `joint` is log p(all the rows | data), in which the rows inform each other. `total_error` and `joint_error` are
    Monte Carlo errors, which are 0 without draws. `refitted` lists the rows that needed a fit of their own.
    """

    def __init__(
        self, rows: np.ndarray, method: str, error: float, refitted: list[int], joint: Callable[[], Estimate]
    ) -> None:
        self.rows, self.total, self.total_error = rows, float(np.nansum(rows)), error
        self.method, self.refitted, self._find_joint = method, refitted, joint

    @cached_property
    def _joint(self) -> Estimate:
        try:
            return self._find_joint()
        except JigoError as error:
            raise JigoError(f"The joint density of these rows cannot be found. Use .total. {error}") from None

    @property
    def joint(self) -> float:
        return self._joint.value

    @property
    def joint_error(self) -> float:
        return monte_carlo_error(self._joint)

    def to_dict(self) -> dict[str, list]:
        return {"row": list(range(len(self.rows))), "log_density": self.rows.tolist()}

    def _grid(self) -> Grid:
        def written(value: float, error: float) -> str:
            return format_number(value) + f" ± {error:.2g}" * bool(error)

        rows, notes = [["sum of each row's own", written(self.total, self.total_error)]], []
        if refits := len(self.refitted):
            notes.append(f"{refits:,} of them lay too far out for the fit, and took a refit. See .refitted.")
        try:
            rows.append(["joint", written(self.joint, self.joint_error)])
        except JigoError as error:
            notes.append(str(error))
        count = int(np.sum(~np.isnan(self.rows)))
        return Grid(["", "log density"], rows, f"Predictive density of {count:,} new row{'s' * (count != 1)}", notes)


def log_predictive(fit: Fit, data: Any, seed: Any, refits: int | None = None) -> LogPredictive:
    """By a closed form or quadrature, else by an average over draws, else by a fit that includes the row."""
    refits, seed = refits_allowed(fit, refits), call_seed(fit, seed, 4)
    new = _NewRows(fit, data, seed)
    densities, method, unsure = new.by_marginal()
    doubtful, influence = list[int](), np.zeros(new.graph.count)
    for places, logs in log_likelihoods(new.terms, new.axis, unsure, new.graph):
        values, sizes, parts = averaged_densities(logs)
        is_sound = is_enough(sizes, len(logs))
        with np.errstate(all="ignore"):  # where the draws bear the quadrature out, that is the more precise
            is_used = is_sound & ~(np.abs(values - densities[places]) < 4 * np.sqrt(1 / sizes - 1 / len(logs)) + 1e-6)
        densities[places] = np.where(is_sound & ~is_used, densities[places], values)
        influence += parts @ is_used
        doubtful += places[~is_sound].tolist()
    if len(doubtful) > refits:
        raise JigoError(
            f"{len(doubtful):,} of these rows, such as row {doubtful[0]}, lie so far from what the fit predicts that "
            f"each needs a refit, and that is more than {refits:,}. Check that they are in the units of the fitted "
            f"rows, or allow them with log_predictive(rows, refits={len(doubtful)})."
        )
    total = error_from(influence, new.graph)
    for row in doubtful:
        try:
            found = _NewRows(fit, as_data(taken(new.columns, np.array([row]))), seed).by_refit(2000 + row)
        except JigoError as error:
            if densities[row] == -np.inf:
                continue  # no draw allows it, and a fit finds no values that would
            raise JigoError(f"Row {row} lies too far from what the fit predicts to be scored. {error}") from None
        densities[row], total = found.value, total + found
    total = replace(total, value=float(np.nansum(densities)))
    is_best = len(new.seen) <= 1 and (fit.graph.has_sampler or not total.error)
    joint = (lambda: total) if is_best or total.value == -np.inf else new.joint
    return LogPredictive(densities, fit.graph.method(method), monte_carlo_error(total), doubtful, joint)


def refits_allowed(fit: Fit, refits: int | None) -> int:
    if refits is None:
        return MOST_REFITS if fit.graph.has_sampler else MOST_CHEAP_REFITS
    require_count("refits", refits, 0)
    return refits


class _NewRows:
    """Rows with their responses, bound to a fit. `terms` is their log likelihood along `axis`."""

    def __init__(self, fit: Fit, data: Any, seed: np.random.SeedSequence) -> None:
        binder, model, old = Rebinder(fit.bound, data), fit.bound.model, fit.joint
        if not (names := [name for name in model.responses if name in binder.frame.table]):
            raise JigoError(f"The new rows need their observed response. Add a column of {model.responses}.")
        self._fit, self._observations = fit, [binder.observation(binder.statements[name]) for name in names]
        guards = [guard for each in self._observations for guard in binder.checks.observation(each)]
        self.axis, self.columns = binder.frame.rows, binder.frame.columns
        self.terms = sum((_on_all_rows(each, self.axis) for each in self._observations), ex.ZERO)
        self.seen = np.unique(np.concatenate([kept_rows(each) for each in self._observations]))
        self.graph = with_plenty(fit.graph.on_rows(binder, data, seed), [self.terms])
        self._extensions = binder.extensions.values()
        self._before = Joint((*old.unknowns, *binder.drawn), old.observations, (*old.factors, *guards))

    def by_marginal(self) -> tuple[np.ndarray, str, np.ndarray]:
        """The log densities that need no draws, their method, and the rows for which draws must speak."""
        densities, (observation, *others) = np.full(self.axis.size, np.nan), self._observations
        future = replace(observation, value=ex.unknown(observation.name, observation.axes))
        is_plain = not (others or observation.distribution.rank or is_marked(observation.distribution))
        if not (is_plain and (marginal := marginal_of(future.value, future.axes, self.graph.supposing(future)))):
            return densities, "monte carlo", self.seen
        family, y = marginal.distribution, ex.array(observation.value, observation.axes)
        with np.errstate(all="ignore"):
            densities[self.seen] = family.guarded_log_density(y)
            if marginal.method == "exact":
                return densities, marginal.method, self.seen[:0]
            below = np.exp(family.guarded_log_cdf(y))
        above = 1 - below + (np.exp(densities[self.seen]) if family.discrete else 0)
        return densities, marginal.method, self.seen[~(np.minimum(below, above) > FAR_TAIL)]

    @cached_property
    def _after(self) -> Joint:
        added = (part for each in self._observations for part in _old_and_new(each))
        return replace(self._before, observations=(*self._before.observations, *added))

    def joint(self) -> Estimate:
        graph = self.graph
        after = with_whole_processes(self._after, self._extensions)[0]
        if graph.has_sampler or graph.is_approximate or make_plan(after).sampled.unknowns:
            logs = sum(each.sum(1) for _, each in log_likelihoods(self.terms, self.axis, self.seen, graph))
            [value], [size], parts = averaged_densities(np.reshape(logs, (-1, 1)))
            if is_enough(size, graph.count):
                return replace(error_from(parts[:, 0], graph), value=float(value))
        return self.by_refit(5)

    def by_refit(self, purpose: int) -> Estimate:
        fit, graph, likelihood = self._fit, self.graph, ex.total(self.terms, self.axis)
        if graph.is_approximate:  # both sides must be solved alike
            fit = self._refit(self._before, 6)
            graph = fit.graph
        return log_ratio(fit, self._refit(self._after, purpose), likelihood, graph)

    def _refit(self, joint: Joint, purpose: int) -> Fit:
        joint, parts = with_whole_processes(joint, self._extensions)
        found = refit(self._fit, joint, purpose)
        return replace(found, graph=found.graph.defining(parts)) if parts else found


def log_likelihoods(
    terms: Expr, rows: Axis, places: np.ndarray, graph: DrawGraph
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the places at a time, and their rows' log likelihoods shaped (draw, row), with −inf in place of NaN."""
    for span, some in runs(Axis(rows.name, len(places)), graph.count):
        [own] = ex.restrict([terms], rows, ex.known(places[span], some.axes))
        yield places[span], np.fmax(graph.draws(own, some.axes), -np.inf)


def averaged_densities(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By column: the log of the mean of e^logs, the effective draws in it, and each draw's part in its error."""
    with np.errstate(all="ignore"):
        parts = logs - (largest := np.nan_to_num(logs.max(0), posinf=0, neginf=0))
        means = np.exp(parts, out=parts).mean(0)
        parts /= np.where(means > 0, means, 1)
        sizes = np.where(means > 0, len(logs) ** 2 / np.einsum("ij,ij->j", parts, parts), 0)
        return largest + np.log(means), sizes, parts


def is_enough(sizes: np.ndarray, count: int) -> np.ndarray:
    return sizes >= min(FEWEST_EFFECTIVE, count / 10)


def error_from(influence: np.ndarray, graph: DrawGraph) -> Estimate:
    """0, with the error of the mean of the draws' parts."""
    return Estimate.within(0, graph.error_of_mean(influence).item(), "monte carlo") if influence.any() else Estimate(0)


def monte_carlo_error(found: Estimate) -> float:
    return 0.0 if found.method in ("exact", "quadrature") else found.error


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
