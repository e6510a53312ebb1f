"""Each row or group, predicted from all the others: by closed forms, else by importance sampling, else by a refit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import BoundModel, Factor, Joint, Variable
from jigo.model.bound import restricted
from jigo.model.history import lagged_responses
from jigo.planner import listed
from jigo.posterior.arguments import require_count
from jigo.posterior.by_label import keys_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK, MOST_AT_ONCE, runs
from jigo.posterior.marginals.nodes import narrowed
from jigo.posterior.model_fit import Fit, query_seed, refit, require_passed
from jigo.posterior.report import Report
from jigo.queries.evidence.ratio import log_ratio
from jigo.queries.loo.downdating import given_other_rows
from jigo.queries.loo.integrated_loo import integrated_likelihoods
from jigo.queries.loo.ownership import UNREAD, owners_of
from jigo.queries.loo.psis import smoothed
from jigo.queries.predict.log_predictive import error_from, kept_rows, likelihood_by_row, refits_allowed
from jigo.storage.updating.updating import with_rows
from jigo.tables import Keys

# Without a sampler, refits are exact. So few units are all refitted: if that takes quadrature, and if it does not.
FEW_UNITS, FEW_IN_CLOSED_FORM = 10, 200
# About how many numbers a closed form holds for each row, which sets the length of a block of rows.
WIDTH = 64
# Operations that may go on closed forms which leave some unknowns, and so only steady the importance sampling.
WORK_ON_STEADYING = 5e8
SMOOTHING = 300  # operations for each row and draw, which cost about as much as the smoothing that they spare
EXACT, IMPORTANCE, REFIT = "exact", "importance sampling", "refit"
FLATTERS = (
    "Leaving out one row flatters a time series, since the rows after it help to predict it. To score forecasts, "
    "leave out the future with .lfo()."
)


@dataclass(eq=False, repr=False)
class LOO(Report):
    """The sum of the `pointwise` log densities, one for each of the `labels`, so higher is better. Use float().

    `error` is the standard error that other data would show, and `mcse` is what the computation adds.
    `methods` says how each was got, and `pareto_k` is NaN where no smoothing was needed.
    """

    bound: BoundModel
    unit: str
    labels: list
    pointwise: np.ndarray
    pareto_k: np.ndarray
    methods: np.ndarray
    mcse: float

    def __float__(self) -> float:
        return float(self.pointwise.sum())

    def __format__(self, spec: str) -> str:
        return format(float(self), spec) if spec else str(self)

    @property
    def error(self) -> float:
        return error_of_sum(self.pointwise)

    def to_dict(self) -> dict[str, list]:
        columns = {"log_density": self.pointwise, "pareto_k": self.pareto_k, "method": self.methods}
        return {"label": self.labels, **{name: each.tolist() for name, each in columns.items()}}

    def _grid(self) -> Grid:
        figures = [self.bound.model.name, f"{float(self):.2f}", f"{self.error:.2f}", f"{self.mcse:.3f}"]
        return Grid(["", "log density", "error", "mcse"], [figures], self._title(), self._notes())

    def _title(self) -> str:
        return f"Leaving out each {self.unit}"

    def _notes(self) -> list[str]:
        counts = (
            f"{count:,} {method}" for method in (EXACT, IMPORTANCE, REFIT) if (count := np.sum(self.methods == method))
        )
        notes = [f"{len(self.labels):,} {self.unit}{'s' * (len(self.labels) != 1)}: {', '.join(counts)}."]
        return notes + [FLATTERS] * (self.unit == "row" and bool(timeline_columns(self.bound)))


def timeline_columns(bound: BoundModel) -> list[str]:
    return [plate.columns[0] for plate in bound.model.plates.values() if plate.is_timeline]


def error_of_sum(values: np.ndarray) -> float:
    return math.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else math.nan


def loo(fit: Fit, by: Any, refits: int | None, rows: Any) -> LOO:
    bound = with_rows(fit.bound, fit.record, rows, "LOO")
    joint, graph = bound.joint, fit.graph
    keys = check_options(bound, by, refits)
    require_rows(joint, fit)
    if lagged := lagged_responses(bound.model):
        raise JigoError(
            f"No row of {listed(lagged)} can be left out, since later rows use it as a predictor. Leave out the "
            "future instead, with post.lfo()."
        )
    seen = np.unique(np.concatenate([kept_rows(each) for each in joint.observations]))
    present, units = np.unique(seen if keys is None else keys.codes[seen], return_inverse=True)
    labels = present.tolist() if keys is None else [keys.labels[code] for code in present]
    unit, count = "row" if keys is None else "group", len(labels)
    refits = refits_allowed(fit, refits)
    # Where refits are exact and cheap, they are better than draws.
    is_closed_by_group = keys is not None and not fit.parts
    prefers_refits = not graph.has_sampler and count <= min(
        refits, FEW_IN_CLOSED_FORM if is_closed_by_group else FEW_UNITS
    )

    values, shapes = np.full((2, count), np.nan)
    methods, errors = np.full(count, EXACT, dtype=object), np.zeros(graph.count)
    is_plain = count == len(seen) and len(joint.observations) == 1

    def score(blocks: Iterator[tuple[np.ndarray, np.ndarray]]) -> None:
        for which, logs in blocks:
            if logs.ndim == 1:
                values[which] = logs
            elif prefers_refits:
                return
            else:
                values[which], shapes[which], error = smoothed(logs, is_strict=not is_plain)
                methods[which], errors[:] = IMPORTANCE, errors + error

    def by_row(places: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        [observation], index = joint.observations, ex.known(places, [Axis("row", len(places))])
        return _by_row(observation if len(places) == count else restricted(observation, index), units[places], graph)

    is_done = np.zeros(count, bool)
    # Without a sampler, a single row is taken out of its own effect in closed form.
    if not prefers_refits and (graph.has_sampler or not is_plain):
        for which, logs in _with_own_effects(bound, seen, units, fit, only_sampled=is_plain):
            score(iter([(which, logs)]))
            is_done[which] = True
    if len(rest := np.flatnonzero(~is_done[units])):
        score(by_row(rest) if is_plain else _by_group(bound, seen[rest], units[rest], graph))
    if is_plain and 0 < len(again := rest[np.isnan(values[units[rest]])]) < len(rest):
        # Closed forms that cost too much for all the rows may be affordable for these.
        score(by_row(again))
    values[units[np.isin(seen, _bounding_rows(joint))]] = np.nan

    doubtful = np.flatnonzero(~np.isfinite(values))
    if len(doubtful) > refits:
        raise JigoError(
            f"Leaving out each {unit} needs {len(doubtful):,} refits, more than {refits:,}: the posterior changes too "
            f"much without {unit} {labels[doubtful[0]]!r} and the like for its draws to stand in. Allow them with "
            f"loo(refits={len(doubtful)}), or leave out a few large groups with loo(by=…)."
        )
    total = error_from(errors, graph)
    for at in doubtful:
        try:
            out = seen[units == at]
            found = log_ratio(refit(fit, without_rows(joint, out), 1000 + int(at)), fit, likelihood_of(bound, out))
        except JigoError as error:
            raise JigoError(f"The {unit} {labels[at]!r} cannot be predicted from the others. {error}") from None
        values[at], methods[at], total = found.value, REFIT, total + found
    return LOO(bound, unit, labels, values, shapes, methods, total.error)


def check_options(bound: BoundModel, by: Any, refits: int | None) -> Keys | None:
    """Gives the groups, if there are any."""
    if refits is not None:
        require_count("refits", refits, 0)
    return None if by is None else keys_of(by, bound.layout.axes["row"].size)


def require_rows(joint: Joint, fit: Fit) -> None:
    free = [each.name for each in joint.factors if not each.is_guard]
    if gapped := [name for name in free if name in fit.bound.imputed]:
        raise JigoError(
            f"No row can be left out, since {gapped[0]} has gaps, and is lagged or a matrix. Compare fits by their "
            "log_evidence(), or score other rows with log_predictive()."
        )
    if free:
        raise JigoError(f"No row can be left out of the factor {listed(free)}. Write the likelihood with jg.observe.")
    if not any(each.axes[0].size for each in joint.observations):
        raise JigoError("There is nothing to leave out, since no response was observed. Fit the model to some rows.")
    if fit.graph.is_approximate:
        raise JigoError('Leaving out needs the true posterior. Fit again without method="laplace" or "nested_laplace".')
    require_passed(fit)


def _with_own_effects(
    bound: BoundModel, seen: np.ndarray, units: np.ndarray, fit: Fit, only_sampled: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The units that have effects of their own, and their log likelihoods with those integrated out."""
    (terms, rows), graph = likelihood_by_row(bound), fit.graph
    unit_of = np.full(rows.size, UNREAD)
    unit_of[seen] = units
    owners = owners_of(bound.joint, terms, (rows,), unit_of)
    own = [
        each[each >= 0]
        for x, each in owners.items()
        if not only_sampled or (x in graph.sources and graph.sources[x].is_sampled)
    ]
    if len(which := np.unique(np.concatenate([units[:0], *own]))):
        logs = integrated_likelihoods(
            bound.joint.unknowns, owners, (terms, rows), unit_of, which, graph, query_seed(fit, 9)
        )
        for span, _ in runs(Axis("unit", len(which)), graph.count):
            yield which[span], logs[:, span]


def _by_row(observation: Variable, units: np.ndarray, graph: DrawGraph) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some units, and their log densities: shaped (unit) where those are exact, and else (draw, unit)."""
    for span, index in runs(observation.axes[0], WIDTH):
        [axis], part = index.axes, restricted(observation, index)
        density = given_other_rows(part, graph)
        if not density.unknowns:
            yield units[span], ex.array(density, [axis])
            continue
        density, knowing = _with_sums_named(density, graph)
        _, block = next(iter(runs(axis, _cost(density, axis, graph))))
        steps = sum(x.size for x in ex.walk([_of_rows(density, axis, block)]) if x.unknowns) / block.size
        if steps > SMOOTHING and steps * graph.count * len(units) > WORK_ON_STEADYING:
            density = part.term().log_density
        # Each block copies every draw of the unknowns, so many of those call for wider blocks.
        copies = min(1 + sum(x.size for x in density.unknowns) // block.size, MOST_AT_ONCE // BLOCK)
        for inner, some in runs(axis, _cost(density, axis, graph) // copies):
            yield units[span][inner], knowing.draws(_of_rows(density, axis, some), some.axes)


def _with_sums_named(density: Expr, graph: DrawGraph) -> tuple[Expr, DrawGraph]:
    """Every row of a hierarchy depends on the same few sums over its labels, which are then drawn only once.

    So are the chances of a hidden chain's states, which come marked as held.
    """

    def is_shared(x: Expr) -> bool:
        if x.op is ex.held:
            return any(isinstance(y.op, ex.Scan) for y in ex.walk([x]))
        return x.op is ex.TOTAL and not x.axes

    sums = [x for x in ex.walk([density], lambda x: () if is_shared(x) else x.args) if is_shared(x)]
    names = {x: ex.unknown("sum", x.axes) for x in sums}
    knowing = graph.defining({name: x for x, name in names.items()})
    for name in (each for each in names.values() if each.axes):
        knowing.draws(name, name.axes)  # or else each block of rows would run the whole chain again
    return ex.substitute([density], names)[0], knowing


def _of_rows(density: Expr, rows: Axis, index: Expr) -> Expr:
    return narrowed(ex.restrict([density], rows, index)[0])


def _by_group(
    bound: BoundModel, seen: np.ndarray, units: np.ndarray, graph: DrawGraph
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same for sums of rows. Rows are taken in the order of their groups, so only the last can be unfinished."""
    terms, rows = likelihood_by_row(bound)
    if not terms.unknowns:
        yield np.unique(units), np.bincount(units, ex.array(terms, [rows])[seen])
        return
    order, width, carried = np.argsort(units, kind="stable"), max(BLOCK // _cost(terms, rows, graph), 1), np.zeros(1)
    for start in range(0, len(order), width):
        some = order[start : start + width]
        index = ex.known(seen[some], [Axis(rows.name, len(some))])
        which, firsts = np.unique(units[some], return_index=True)
        sums = np.add.reduceat(graph.draws(ex.restrict([terms], rows, index)[0], index.axes), firsts, axis=1)
        sums[:, 0] += carried
        goes_on = start + width < len(order) and units[order[start + width]] == which[-1]
        carried, done = sums[:, -1] if goes_on else np.zeros(1), len(which) - int(goes_on)
        yield which[:done], sums[:, :done]


def _cost(density: Expr, rows: Axis, graph: DrawGraph) -> int:
    """Numbers for each row, so that a sum within one, such as X @ b, is also drawn at one go."""
    widest = max((x.size // rows.size for x in ex.walk([density]) if x.unknowns and rows in x.axes), default=1)
    return graph.count * math.ceil(widest * BLOCK / MOST_AT_ONCE)


def _bounding_rows(joint: Joint) -> np.ndarray:
    """Rows that may rule out values of the unknowns, as the largest does in Uniform(0, θ). No draw has those values."""
    found = [np.zeros(0, np.intp)]
    for each in joint.observations:
        for end, extreme in zip(map(ex.as_expr, each.distribution.support()), (np.argmin, np.argmax), strict=True):
            if end.unknowns and each.value.size:
                found.append(kept_rows(each)[slice(None) if end.axes else [extreme(ex.array(each.value, each.axes))]])
    return np.concatenate(found)


def likelihood_of(bound: BoundModel, places: np.ndarray) -> Expr:
    """The log likelihood of some of the fitted rows together."""
    (terms, rows), some = likelihood_by_row(bound), Axis("row", len(places))
    return ex.total(ex.restrict([terms], rows, ex.known(places, [some]))[0], some)


def without_rows(joint: Joint, rows: np.ndarray) -> Joint:
    """As if the responses in these rows were missing."""
    indexes = {}
    for each in joint.observations:
        places = np.flatnonzero(~np.isin(kept_rows(each), rows))
        indexes[each.name] = (
            each.axes[0],
            ex.known(places, [Axis(each.axes[0].name, len(places), kept_rows(each)[places])]),
        )

    def guard(factor: Factor) -> Factor:
        axis, index = indexes.get(factor.name, (None, ex.ZERO))
        if axis is None or axis not in factor.axes:
            return factor
        axes = tuple(index.axes[0] if each is axis else each for each in factor.axes)
        return replace(factor, log_density=ex.restrict([factor.log_density], axis, index)[0], axes=axes)

    observations = tuple(restricted(each, indexes[each.name][1]) for each in joint.observations)
    return Joint(joint.unknowns, observations, tuple(map(guard, joint.factors)))
