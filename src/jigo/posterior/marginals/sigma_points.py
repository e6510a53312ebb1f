"""Quantiles of many predicted rows, without drawing their noise.

A row's predictive distribution is its family, mixed over the draws of its d uncertain parameters. Where those move the
family little beside its own width, 2d sigma points with the mean and covariance of the draws give that mixture to
second order. This is the unscented transform (Julier and Uhlmann, 1997). The points are called nodes below.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from jigo import expr as ex
from jigo.distributions import Parameter, Univariate
from jigo.distributions.numerical.compound import Compound
from jigo.expr import Axis, Expr
from jigo.model import Labelled, Variable, family_tree
from jigo.model.bound import restricted
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK, runs
from jigo.posterior.marginals.light_tails import finite_order
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.marginals.mixing import plain
from jigo.posterior.marginals.noise import expected

# By the ends of a parameter's domain: to the whole line and back, so that every node is valid.
_SCALES: dict[tuple[float, float], tuple[Callable, Callable]] = {
    (-np.inf, np.inf): (lambda x: x, lambda x: x),
    (0, np.inf): (ex.log, ex.exp),
    (0, 1): (lambda p: ex.log(p) - ex.log1p(-p), ex.logistic),
}
LEVELS = np.array([[0.025], [0.5], [0.975]])
# The nodes match two moments of the draws, so their error comes from the third and fourth. A row's roughness is the
# fourth moment of how far the draws move it, in its own sds. While that is under MOST_ROUGHNESS/√draws, the error is
# under half the standard error of drawing the noise. The roughest ROWS_TRIED rows are checked against the full mixture.
MOST_ROUGHNESS, ROWS_TRIED = 3, 4
FAR_TAIL = 4e-4  # a quantile further out than this is drawn
MOST_COEFFICIENTS = 32  # past which their fourth moments cost as much as each row's draws
# Means shaped (parameter, row), covariances (row, parameter, parameter), and fourth central moments (row, parameter).
_RowMoments = tuple[np.ndarray, np.ndarray, np.ndarray]


class ResponseMarginals(Marginals):
    """Those of a response on new rows. `is_of_many` marks a few rows that were picked from a long prediction."""

    def __init__(self, value: Labelled, graph: DrawGraph, is_of_many: bool = False) -> None:
        super().__init__(value, graph)
        self._is_of_many = is_of_many

    def mean(self) -> Any:
        graph, parts = self.graph, self._without_noise(1) if self._long_variable else None
        x = parts[0].value.expr if parts else ex.ZERO
        is_plain = graph.is_sampled(graph.resolved(x)) and finite_order(x, graph) > 1
        found = _affine_moments([x], self.value.axes[0], graph) if is_plain else []
        return np.concatenate([means[0] for means, _, _ in found]) if found else super().mean()

    def quantile(self, q: Any) -> Any:
        levels = np.reshape(q, (*np.shape(q), 1))
        return (
            self._ask_nodes(lambda marginal: marginal.quantile(levels)) if self._serves(levels) else super().quantile(q)
        )

    def median(self) -> Any:
        return self.quantile(0.5) if self.by_nodes else super().median()

    def interval(self, prob: float) -> tuple[Any, Any]:
        if np.ndim(prob) or not self._serves((1 - prob) / 2):
            return super().interval(prob)
        lower, upper = self._ask_nodes(lambda marginal: np.array(marginal.interval(prob)))
        return lower, upper

    def _serves(self, levels: Any) -> bool:
        """Nodes are tried in the bulk, and say little of a far tail."""
        return bool(np.all(np.minimum(levels, 1 - levels) >= FAR_TAIL) and self.by_nodes)

    def few(self, labels: tuple[list, ...]) -> Marginals:
        picked = self[labels]
        if not (variable := self._long_variable):
            return picked
        some = restricted(variable, picked.value.expr.args[1])
        graph = self.graph.supposing(some, is_response=True)
        # They are printed with the intervals that all the rows have.
        return ResponseMarginals(replace(picked.value, expr=some.value), graph, is_of_many=True)

    def judged(self) -> Marginals:
        found = expected(self.value.expr, self.graph) if self.by_nodes else None
        if not found or found[1] is not self.graph or not found[0].unknowns:
            return self
        return Marginals(replace(self.value, expr=found[0]), self.graph)

    @cached_property
    def by_nodes(self) -> tuple[Univariate, np.ndarray] | None:
        """The distribution of the rows that nodes serve, and which those are."""
        return _mixed_over_nodes(self._long_variable, self.graph) if self._long_variable else None

    @cached_property
    def _long_variable(self) -> Variable | None:
        """Its conditional, where the noise of all its rows would be slow to draw."""
        if self._is_of_many:
            return self.graph.responses[self.value.expr]
        is_long = len(self.shape) == 1 and self.shape[0] * self.graph.count > BLOCK
        if not is_long or self.outcomes is not None or self.method != "monte carlo":
            return None
        return self.graph.responses.get(self.value.expr)  # None for a formula of the response

    def _ask_nodes(self, ask: Callable[[Univariate], np.ndarray]) -> np.ndarray:
        """The rows that nodes do not serve are drawn."""
        assert self.by_nodes
        (marginal, is_served), variable = self.by_nodes, self.graph.responses[self.value.expr]
        answers = ask(marginal)
        found = np.empty((*answers.shape[:-1], len(is_served)))
        found[..., is_served] = answers
        for span, _ in runs(variable.axes[0], self.graph.count):
            if len(rest := span.start + np.flatnonzero(~is_served[span])):
                some = _rows(variable, rest)
                drawn = Marginals(Labelled(some.value, some.axes, self.name), self.graph.supposing(some))
                found[..., rest] = ask(drawn.best.distribution)
        return found


def _mixed_over_nodes(variable: Variable, graph: DrawGraph) -> tuple[Univariate, np.ndarray] | None:
    family, [rows] = variable.distribution, variable.axes
    scales = {}
    for x, each in _uncertain(variable).items():
        if each.rank or each.domain.whole or (each.domain.lower, each.domain.upper) not in _SCALES:
            return None
        scales[x] = _SCALES[each.domain.lower, each.domain.upper]
    if not scales or any(ex.as_expr(end).unknowns for end in family.support()):
        return None

    def at(points: np.ndarray) -> Univariate:
        return _given(variable, {x: back(y) for (x, (_, back)), y in zip(scales.items(), points, strict=True)})

    with np.errstate(all="ignore"):
        free = [there(x) for x, (there, _) in scales.items()]
        parts = [_nodes_of(*each) for each in _affine_moments(free, rows, graph) or _moments(free, rows, graph)]
        nodes, kurtosis = (np.concatenate(each, -1) for each in zip(*parts, strict=True))
        conditional, points = at(nodes), _test_points(at(nodes.mean(1, keepdims=True)))
        # How far the draws move a row is the sd, over its nodes, of a point's Normal score.
        movements = [special.ndtri(_cdf(conditional, x).clip(1e-13, 1 - 1e-13)).std(0) for x in points]
        roughness = np.max(movements, 0) ** 4 * kurtosis
        is_served = roughness * graph.count**0.5 < MOST_ROUGHNESS
        if not is_served.any():
            return None
        # The bound assumes a smooth family, so the roughest rows are also set against the mixture over every draw.
        tried = np.flatnonzero(is_served)[np.argsort(roughness[is_served])[-ROWS_TRIED:]]
        some = _rows(variable, tried)
        full = _given(some, {x: graph.draws(x, some.axes) for x in _uncertain(some)})
        for x in points[:, tried]:
            exact, rough = _cdf(full, x).mean(0), _cdf(conditional[:, tried], x).mean(0)
            if not np.all(np.abs(rough - exact) <= 0.5 * np.sqrt(exact * (1 - exact) / graph.count) + 1e-9):
                return None
    return Compound(conditional[:, is_served], np.ones(nodes.shape[1])), is_served


def _uncertain(variable: Variable) -> dict[Expr, Parameter]:
    families = family_tree(variable.distribution)
    return {x: each for family in families for each, x in family.parameters() if ex.as_expr(x).unknowns}


def _given(variable: Variable, values: dict[Expr, np.ndarray]) -> Univariate:
    """Its family at values of its uncertain parameters, which are shaped (value, row)."""
    stand_ins = {x: ex.unknown("parameter", variable.axes) for x in values}
    family = variable.distribution.map(lambda _, __, x: stand_ins.get(x, x))
    assert isinstance(family, Univariate)
    return plain(family, {stand_ins[x]: each for x, each in values.items()}, variable.axes)


def _rows(variable: Variable, places: np.ndarray) -> Variable:
    return restricted(variable, ex.known(places, [Axis(variable.axes[0].name, len(places))]))


def _moments(free: Sequence[Expr], rows: Axis, graph: DrawGraph) -> Iterator[_RowMoments]:
    for _, index in runs(rows, graph.count):
        count, size = len(free), index.size
        draws = [graph.draws(x, x.axes).reshape(graph.count, -1) for x in ex.restrict(free, rows, index)]
        means = [each.mean(0) for each in draws]
        gaps = [each - mean for each, mean in zip(draws, means, strict=True)]
        covariance, fourth = np.empty((size, count, count)), np.empty((size, count))
        for i, gap in enumerate(gaps):
            for j in range(i + 1):
                covariance[:, i, j] = covariance[:, j, i] = np.einsum("sr,sr->r", gap, gaps[j]) / graph.count
            fourth[:, i] = np.einsum("sr,sr->r", squares := gap * gap, squares) / graph.count
        yield np.array([np.broadcast_to(mean, size) for mean in means]), covariance, fourth


def _affine_moments(free: Sequence[Expr], rows: Axis, graph: DrawGraph) -> list[_RowMoments]:
    """The same from the moments of a few coefficients, if each parameter is affine in those."""
    if any(rows in y.axes for x in free for y in x.unknowns):
        return []
    forms = [ex.linear_form(x, x.unknowns, lambda y: rows not in y.axes) for x in free]
    atoms = list(dict.fromkeys(term.atom for form in forms if form for term in form.terms))
    if not all(forms) or not 0 < sum(x.size for x in atoms) <= MOST_COEFFICIENTS:
        return []
    draws = np.hstack([graph.draws(x, x.axes).reshape(graph.count, -1) for x in atoms])
    if not np.isfinite(draws).all():
        return []
    scores, root = np.linalg.qr((draws - draws.mean(0)) / graph.count**0.5)
    first, second = np.triu_indices(len(root))
    products = scores[:, first] * scores[:, second] * np.where(first == second, 1, 2)
    fourths, stand_ins = graph.count * products.T @ products, [ex.unknown("atom", x.axes) for x in atoms]
    points = dict(zip(stand_ins, ex.unflattened(draws.mean(0) + np.vstack([0 * root[0], root]), atoms), strict=True))
    free, found = ex.at_outcomes(free, dict(zip(atoms, stand_ins, strict=True))), []
    for _, index in runs(rows, 4 * len(first)):
        at = np.array(ex.evaluate_all(ex.restrict(free, rows, index), points, [index.axes] * len(free)))
        slopes = (at[:, 1:] - at[:, :1]).transpose(2, 0, 1)
        pairs = (slopes[..., first] * slopes[..., second]).reshape(-1, len(first))
        found.append((at[:, 0], slopes @ slopes.mT, np.vecdot(pairs @ fourths, pairs).reshape(index.size, -1)))
    return found


def _nodes_of(means: np.ndarray, covariance: np.ndarray, fourth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For some rows: nodes shaped (parameter, node, row), and the parameters' greatest kurtosis."""
    count, centre = len(means), means[:, None]
    sd = np.sqrt(np.einsum("rii->ri", covariance)).clip(1e-70)
    spreads, directions = np.linalg.eigh(np.nan_to_num(covariance / sd[:, :, None] / sd[:, None], posinf=0, neginf=0))
    steps = (sd[:, :, None] * directions * np.sqrt(count * spreads.clip(0))[:, None]).transpose(1, 2, 0)
    # A row with a parameter that is infinite in some draw has no kurtosis, and harmless nodes.
    nodes = np.nan_to_num(np.concatenate([centre + steps, centre - steps], 1), posinf=0, neginf=0)
    return nodes, (fourth / sd**4).max(1)


def _test_points(centre: Univariate) -> np.ndarray:
    """Points in both tails and the middle of each row, and on both sides of any atom there."""
    points = np.broadcast_to(centre.inverse_cdf(LEVELS, 1 - LEVELS), (len(LEVELS), centre.batch_shape[-1]))
    return np.concatenate([points, np.nextafter(points, -np.inf)]) if centre.has_atoms else points


def _cdf(family: Univariate, x: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.exp(np.minimum(family.guarded_log_cdf(x), 0)), family.batch_shape)
