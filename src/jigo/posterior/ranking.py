"""Which label of a plate is the best, and where each one stands."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.display import Grid
from jigo.distributions import Univariate
from jigo.errors import JigoError
from jigo.model import Labelled
from jigo.model.labelled import labels_of, per
from jigo.posterior.arguments import require_prob
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK, MOST_AT_ONCE
from jigo.posterior.leading_tails import contenders, leading_tails
from jigo.posterior.marginals.independence import shared_along
from jigo.posterior.marginals.marginals import Marginals, checked_draws, with_plenty
from jigo.posterior.marginals.routes import marginal_of
from jigo.posterior.probability_best import MOST_RIVALS, Competition
from jigo.posterior.report import MOST_SHOWN, Report, left_out

# To rank a long plate without draws, each label is represented by at least this many of its quantiles.
FEWEST_POINTS = 32
# A population's parameters are held at their mean if that moves no expected rank by more than MOST_SHIFT of the
# labels. Otherwise the ranks are averaged over this many draws of them.
MOST_SHIFT, POPULATIONS = 0.005, 16
_TRIED = 200  # labels on which that is judged


class Ranks(Report):
    """By label: the `expected` rank, and the `lower` and `upper` ends of its interval. Ties share their mean rank."""

    def __init__(self, value: Labelled, prob: float, method: str, figures: np.ndarray) -> None:
        self._value, self._prob, self.method = value, prob, method
        self.labels = labels_of(value.axes[0])
        self.expected, self.lower, self.upper = figures

    def to_dict(self) -> dict[str, list]:
        figures = {"expected": self.expected, "lower": self.lower, "upper": self.upper}
        return {"label": list(self.labels), **{name: each.tolist() for name, each in figures.items()}}

    def _grid(self) -> Grid:
        rows = [
            [str(self.labels[at]), f"{self.expected[at]:,.1f}", f"{self.lower[at]:,g}", f"{self.upper[at]:,g}"]
            for at in np.argsort(self.expected, kind="stable")[:MOST_SHOWN]
        ]
        tail = 50 * (1 - self._prob)
        headers = [self._value.axes[0].name, "expected rank", f"{tail:g}%", f"{100 - tail:g}%"]
        return Grid(headers, rows, f"Ranks of {self._value.name} ({self.method})", left_out(len(self.labels)))


def chance_best(marginals: Marginals, best: str) -> np.ndarray:
    value, graph, sign = marginals.value, marginals.graph, _sign(marginals, best)
    if (
        value.axes[0].size <= MOST_RIVALS
        and (marginal := _independent_marginal(value, graph))
        and not marginal.has_atoms
    ):
        chances = Competition([marginal[at] for at in range(value.axes[0].size)], reverse=sign < 0).chances()
        if chances is not None:
            return chances
    return leaders(marginals, best)[0]


def leaders(marginals: Marginals, best: str, top: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Each label's probability of being among the `top` best, and draws of the best value. Ties are shared."""
    value, graph, sign = marginals.value, marginals.graph, _sign(marginals, best)
    size = value.axes[0].size
    if size * graph.count > MOST_AT_ONCE and 4 * contenders(top) < size:
        given = _given_population(value, graph, may_vary=False)
        if given and not given[0].has_atoms:
            stream = np.random.SeedSequence(graph.seed.entropy, spawn_key=(*graph.seed.spawn_key, 2**31 + 9))
            return leading_tails(given[0], sign, top, np.random.default_rng(stream))
    # Only those that are among the best so far are kept, so a long plate is never held whole.
    graph = with_plenty(graph, [value.expr])
    least, kept = np.full((graph.count, top), np.inf), []
    for span, some in Marginals(value, graph).blocks():
        draws = sign * checked_draws(some.value, graph)
        least = np.partition(np.hstack([least, draws]), top - 1)[:, :top]
        draw, label = np.nonzero(draws <= least[:, -1:])
        kept.append((draw, label + (span.start or 0), draws[draw, label]))
    draw, label, found = map(np.concatenate, zip(*kept, strict=True))
    is_ahead, is_tied = found < least[draw, -1], found == least[draw, -1]
    places, ties = top - np.bincount(draw, is_ahead)[draw], np.bincount(draw, is_tied)[draw]
    return np.bincount(label, is_ahead + is_tied * places / ties, size) / graph.count, sign * least.min(1)


def ranks(marginals: Marginals, best: str, prob: float) -> Ranks:
    value, graph, sign = marginals.value, marginals.graph, _sign(marginals, best)
    require_prob(prob)
    size = value.axes[0].size
    tails = np.array([1 - prob, 1 + prob]) / 2
    if size * graph.count > MOST_AT_ONCE and (given := _given_population(value, graph)):
        if len(given) == 1:
            found = _pooled_ranks(given[0], sign, max(FEWEST_POINTS, BLOCK // size), tails)
        else:
            points = np.concatenate([_pooled_ranks(marginal, sign, FEWEST_POINTS, None) for marginal in given])
            found = np.concatenate([points.mean(0)[None], np.quantile(points, tails, axis=0)])
        return Ranks(
            value, prob, "pooled cdf", np.stack([found[0], np.floor(found[1]).clip(1), np.ceil(found[2]).clip(1, size)])
        )
    draws = checked_draws(value, with_plenty(graph, [value.expr]))
    parts = np.array_split(draws, min(draws.size // BLOCK + 1, len(draws)))
    drawn = np.concatenate([mid_ranks(sign * part)[0].astype(np.float32) for part in parts])
    ends = np.quantile(drawn, tails, axis=0, method="inverted_cdf")
    return Ranks(value, prob, graph.method("monte carlo"), np.stack([drawn.mean(0, dtype=float), *ends]))


def _sign(marginals: Marginals, best: str) -> float:
    """What makes the best the least."""
    marginals.require_numbers()
    if len((value := marginals.value).axes) != 1 or not value.axes[0].size:
        raise JigoError(
            f"{value.name} is {per(value.axes)}, but ranking needs the labels of one plate. Index the others."
        )
    if best not in ("highest", "lowest"):
        raise JigoError(f'best is {best!r}, but must be "highest" or "lowest".')
    return -1.0 if best == "highest" else 1.0


def _independent_marginal(value: Labelled, graph: DrawGraph) -> Univariate | None:
    x = graph.resolved(value.expr)
    marginal = None if not x.unknowns or shared_along(x, value.axes[0], graph) else marginal_of(x, value.axes, graph)
    return marginal.distribution if marginal and not marginal.is_integral else None


def _given_population(value: Labelled, graph: DrawGraph, may_vary: bool = True) -> list[Univariate] | None:
    """The labels' independent distributions, for each of some equally likely values of all that they share."""
    x, [axis] = graph.resolved(value.expr), value.axes
    sources = shared_along(x, axis, graph) if x.unknowns else []
    shared = [each for each in graph.ancestors(x.unknowns) if graph.sources[each] in sources]
    if any(each.size >= axis.size for each in shared):
        return None
    draws = {each: graph.draws(each, each.axes) for each in shared}
    at_mean = graph.given({each: values.mean(0) for each, values in draws.items()})
    if (marginal := _independent_marginal(value, at_mean)) is None or not shared:
        return [marginal] if marginal else None
    chosen = np.linspace(0, graph.count, POPULATIONS, endpoint=False).astype(np.intp)
    graphs = [graph.given({each: values[at] for each, values in draws.items()}) for at in chosen]
    index = ex.known(np.linspace(0, axis.size - 1, _TRIED).round(), [ex.Axis(axis.name, _TRIED)])
    few = replace(value, expr=ex.restrict([x], axis, index)[0], axes=index.axes)

    def marginals(value: Labelled, graphs: list[DrawGraph]) -> list[Univariate]:
        return [marginal for each in graphs if (marginal := _independent_marginal(value, each))]

    trial = [_pooled_ranks(marginal, 1, FEWEST_POINTS, None).mean(0) for marginal in marginals(few, [at_mean, *graphs])]
    is_settled = len(trial) > 1 and np.abs(trial[0] - np.mean(trial[1:], 0)).max() <= MOST_SHIFT * index.size
    return [marginal] if is_settled else marginals(value, graphs) if may_vary else None


def _pooled_ranks(marginal: Univariate, sign: float, count: int, tails: np.ndarray | None) -> np.ndarray:
    """1 + Σⱼ P(label j beats this value), at `count` quantiles of each label. With `tails`, their mean and two ends."""
    chances = (np.arange(count) + 0.5) / count
    wanted = chances if tails is None else np.concatenate([chances, tails])
    points = sign * _quantiles(marginal, wanted if sign > 0 else 1 - wanted)
    # A label's own points do not count against it.
    [drawn], [ordered] = mid_ranks(points[:count].reshape(1, -1))
    found = (drawn.reshape(count, -1) - 0.5) / count - chances[:, None] + 1
    if tails is None:
        return found
    ends = ordered.searchsorted(points[count:], "left") / count - tails[:, None] + 1
    if marginal.has_atoms:
        ends = found[(tails * count).astype(np.intp)]
    return np.concatenate([found.mean(0)[None], ends])


def _quantiles(marginal: Univariate, chances: np.ndarray) -> np.ndarray:
    """Shaped (chance, label). On a scale without bounds, a quartic in the Normal score fits the quantiles."""
    if marginal.has_atoms or marginal.batch_shape[0] < _TRIED:
        return np.asarray(marginal.quantile(chances[:, None]))
    scores = special.ndtri(chances)
    knots = np.cos(np.pi * (np.arange(5) + 0.5) / 5) * np.abs(scores).max()
    x, (lower, upper) = marginal.quantile(special.ndtr(knots)[:, None]), marginal.support()
    lower, upper = np.min(lower), np.max(upper)
    with np.errstate(all="ignore"):
        gaps = np.maximum([x - lower, upper - x], np.finfo(float).tiny)
        free = (np.log(gaps[0]) if np.isfinite(lower) else x * np.isinf(upper)) - (
            np.log(gaps[1]) if np.isfinite(upper) else 0
        )
    # The map to the free scale is the same for every label, so it leaves their order as it was.
    return np.vander(scores, 5) @ np.linalg.solve(np.vander(knots, 5), free)


def mid_ranks(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks within each row, where ties share their mean rank, and the rows sorted."""
    order = (np.argsort(rows, axis=1) + rows.shape[1] * np.arange(len(rows))[:, None]).ravel()
    ordered, is_first = rows.take(order).reshape(rows.shape), np.ones(rows.shape, dtype=bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_first)
    ties, found = np.diff(starts, append=rows.size), np.empty(rows.size)
    found[order] = np.repeat(starts % rows.shape[1] + (ties + 1) / 2, ties)
    return found.reshape(rows.shape), ordered
