"""Posterior predictive checks: a statistic of the data, against its values on replicates of the data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.distributions import Censored, Truncated
from jigo.distributions.numerical.empirical import Empirical
from jigo.engine import draws_of
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import BoundModel, Variable
from jigo.model.bound import restricted
from jigo.model.history import lagged_responses
from jigo.posterior.arguments import require_count
from jigo.posterior.by_label import keys_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK
from jigo.posterior.model_fit import Fit, call_seed
from jigo.posterior.rebinding import Rebinder
from jigo.posterior.report import MOST_SHOWN, Report, left_out
from jigo.queries.predict.log_predictive import kept_rows
from jigo.storage.updating.updating import with_rows
from jigo.tables.stored import as_data

if TYPE_CHECKING:
    from jigo.display.plots import Panel

Statistic = Callable[[np.ndarray], Any]

SURPRISING = 0.025


class Check(Report):
    """`replicated` holds the statistic of each replicate. With `labels`, every figure has one entry for each.

    `at_least` and `at_most` are the chances that a replicate's statistic is at least, and at most, the
    `observed` one. `tail` is the smaller: near 0, the model does not give data like these.

    Where rows are marked as censored, each replicate meets the data as its own draw completes them, and `observed`
    is the median over those.
    """

    def __init__(self, title: str, observed: np.ndarray, replicated: np.ndarray, labels: list | None) -> None:
        self._title, self.labels, self.replicated = title, labels, replicated
        self.observed = np.quantile(observed, 0.5, axis=0, method="inverted_cdf")[()]
        ties = np.isclose(replicated, observed, rtol=1e-12, atol=0)
        self.at_least, self.at_most = (
            (ties | side).mean(0)[()] for side in (replicated > observed, replicated < observed)
        )
        self.tail = np.minimum(self.at_least, self.at_most)

    def to_dict(self) -> dict[str, list]:
        lower, median, upper = np.quantile(self.replicated, [0.025, 0.5, 0.975], axis=0, method="inverted_cdf")
        figures = {"observed": self.observed, "median": median, "lower": lower, "upper": upper, "tail": self.tail}
        return {"label": self.labels or [None], **{name: np.ravel(each).tolist() for name, each in figures.items()}}

    def plot(self) -> Any:
        """A Matplotlib Figure of the observed statistic among its replicates."""
        from jigo.display.plots import plot

        return plot(self.panel())

    def panel(self) -> Panel:
        """Its plot, to set beside others. By label, the most surprising come first."""
        from jigo.display import plots

        if self.labels:
            places = np.argsort(self.tail, kind="stable")[: plots.MOST_ROWS]
            title = self._title + f": the {len(places)} most surprising" * (len(places) < len(self.labels))
            series = {"replicated": np.quantile(self.replicated[:, places], plots.LEVELS, 0, method="inverted_cdf")}
            marks = {"observed": self.observed[places]}
            return plots.intervals(title, [self.labels[at] for at in places], series, marks=marks)
        draws = self.replicated
        spread = Empirical(draws, draws.min(), draws.max(), discrete=bool((draws == draws.round()).all()))
        shapes = {"replicated": plots.shape_of(spread, plots.window(spread), is_drawn=True)}
        return plots.density_panel(self._title, spread, shapes, self.grid.notes[0], float(self.observed))

    def _grid(self) -> Grid:
        count = len(self.replicated)
        worst_first = sorted(zip(*self.to_dict().values(), strict=True), key=lambda row: row[-1])
        rows = [
            [
                "" if label is None else str(label),
                *map(format_number, figures),
                f"{tail:.3f}" if tail else f"< {1 / count:.2g}",
            ]
            for label, *figures, tail in worst_first[:MOST_SHOWN]
        ]
        surprises = int(np.sum(self.tail < SURPRISING))
        verdict = (
            f"{surprises:,} of {len(self.labels):,} lie outside the middle 95% of {count:,} replicates."
            if self.labels
            else f"The data lies {'outside' if surprises else 'within'} the middle 95% of {count:,} replicates."
        )
        notes = [verdict, *left_out(len(worst_first))]
        return Grid(["", "observed", "replicated", "2.5%", "97.5%", "tail"], rows, self._title, notes)


def check(fit: Fit, statistic: Statistic, response: str | None, by: Any, draws: int, seed: Any, rows: Any) -> Check:
    bound, seed = with_rows(fit.bound, fit.record, rows, "A predictive check"), call_seed(fit, seed, 3)
    if not callable(statistic):
        raise JigoError(f"The statistic is {statistic!r}, but must be a function of the response, such as np.max.")
    require_count("draws", draws, 1)
    observation = _observation(bound, response)
    axis, named, labels = observation.axes[0], bound.layout.outcomes.get(observation.name), None
    outcomes = np.array(list(named.labels)) if named else None
    groups: list[np.ndarray] = []
    if by is not None:
        keys = keys_of(by, bound.layout.axes["row"].size)
        codes = keys.codes if axis.labels is None else keys.codes[axis.labels]
        present, sizes = np.unique(codes, return_counts=True)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
        labels = [keys.labels[code] for code in present]

    def measured(y: np.ndarray) -> np.ndarray:
        y = np.array(y) if outcomes is None else outcomes[y.astype(np.intp)]
        found = np.array([statistic(y[group]) for group in groups] if groups else statistic(y), dtype=float)
        if found.ndim > 1 or np.isnan(found).any():
            raise JigoError(
                "The statistic must give a number for the data and for every replicate (or, without by, a list of "
                f"them), but it gave {'NaN' if found.ndim <= 1 else 'more'}. Guard against a division by 0 in it."
            )
        return found

    recorded, censored = ex.array(observation.value, observation.axes), _censored_rows(observation)
    family = observation.distribution.components()[0] if censored else observation.distribution
    replicate = replace(observation, value=ex.unknown(observation.name, observation.axes), distribution=family)
    graph = fit.graph.with_at_least(draws)
    chosen = graph.thinned(draws)
    parents = {x: graph.draws(x, x.axes) for x in observation.parents}
    whole = _drawn_forward(bound, graph, observation, seed) if lagged_responses(bound.model) else None
    observed = [] if censored else [measured(recorded)]
    replicated: list[np.ndarray] = []
    for some in np.array_split(chosen, min(len(chosen) * replicate.value.size // BLOCK + 1, len(chosen))):
        given = {x: each[some] for x, each in parents.items()}
        if whole is None:
            tables = draws_of(replicate, given, len(some), seed.spawn(1)[0], graph.may_compile)
            replicated += map(measured, ex.align(tables, replicate.value.axes, replicate.axes))
        else:
            replicated += map(measured, whole[some])
        if censored:
            places, true_values = censored
            tables = np.tile(recorded, (len(some), 1))
            tables[:, places] = draws_of(true_values, given, len(some), seed.spawn(1)[0], graph.may_compile)
            observed += map(measured, tables)
    if len({each.shape for each in (*observed, *replicated)}) > 1:
        raise JigoError(
            "The statistic gave lists of different lengths. Make it give the same number of figures each time."
        )
    name = getattr(statistic, "__name__", "").replace("<lambda>", "") or "statistic"
    labels = labels or (list(range(len(observed[0]))) if observed[0].ndim else None)
    title = f"Check of {name}({observation.name}){', with its censored rows completed' * bool(censored)}"
    return Check(title, np.array(observed), np.array(replicated), labels)


def _drawn_forward(bound: BoundModel, graph: DrawGraph, observation: Variable, seed: Any) -> np.ndarray:
    """A replicate for each draw, which feeds on its own past. One that fed on the data's would lose its runs."""
    binder = Rebinder(bound, data := as_data(bound.columns))
    binder.draw_forward(afresh=True)
    value = binder.named(observation.name)
    return graph.on_rows(binder, data, seed).draws(value.expr, value.axes)[:, kept_rows(observation)]


def _censored_rows(observation: Variable) -> tuple[np.ndarray, Variable] | None:
    """The rows that the data mark as censored, and their true values, given what was recorded.

    The model does not say how a replicate would be censored. So the data are completed instead, which holds however
    they were censored (Gelman, Van Mechelen, Verbeke, Heitjan and Meulders, 2005).
    """
    family, rows = observation.distribution, observation.axes[0]
    if not isinstance(family, Censored):
        return None
    if not family.is_marked and not any(_is_a_mark(bound, observation) for bound in family.given.values()):
        return None
    window = family.window(observation.value)
    if (is_range := ex.as_expr(window.lower < window.upper)).unknowns:
        return None
    if not len(places := np.flatnonzero(ex.array(is_range, [rows]))):
        return None
    within = Truncated.unchecked(lower=window.lower, upper=window.upper).with_components([family.base])
    whole = Variable(observation.name, ex.unknown(observation.name, [rows]), (rows,), within)
    return places, restricted(whole, ex.known(places, [Axis(rows.name, len(places))]))


def _is_a_mark(bound: Expr, observation: Variable) -> bool:
    """Whether a bound was made from the outcome, as where(active, months, inf) is, and so would not hold again."""
    if bound.unknowns:
        return False
    bounds, y = (ex.array(each, observation.axes) for each in (bound, observation.value))
    unreached = np.unique(bounds[bounds != y])
    return len(unreached) == 1 and unreached[0] not in y


def _observation(bound: BoundModel, response: str | None) -> Variable:
    observations = {each.name: each for each in bound.joint.observations}
    if not observations:
        raise JigoError(f"{bound.model.name} observes nothing, so there is nothing to check.")
    name = next(iter(observations)) if response is None and len(observations) == 1 else response
    if name not in observations:
        raise JigoError(f"Say which response to check, with response= one of {', '.join(map(repr, observations))}.")
    if not observations[name].axes[0].size:
        raise JigoError(f"{name} is missing in every row, so there is nothing to check.")
    return observations[name]
