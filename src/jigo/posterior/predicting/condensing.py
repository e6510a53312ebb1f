"""Quantiles of many predicted rows, without drawing their noise.

A row's law is its family, mixed over the draws of its d uncertain parameters. Where those move the family little
beside its own width, 2d nodes with the mean and covariance of the draws give that mixture to second order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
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
from jigo.posterior.drawing import BLOCK, part_of, runs
from jigo.posterior.laws.mixing import plain
from jigo.posterior.predicting.noise import expected
from jigo.posterior.quantity import Answer, Quantity
from jigo.posterior.world import World

# By the ends of a parameter's domain: to the whole line and back, so that every node is valid.
_SCALES: dict[tuple[float, float], tuple[Callable, Callable]] = {
    (-np.inf, np.inf): (lambda x: x, lambda x: x),
    (0, np.inf): (ex.log, ex.exp),
    (0, 1): (lambda p: ex.log(p) - ex.log1p(-p), ex.logistic),
}
LEVELS = np.array([[0.025], [0.5], [0.975]])
# Nodes err by the third and fourth moments of how far the draws move a row, in its own widths. While the fourth is
# under this many times 1/√draws, they err by less than half the standard error of counting drawn values.
MOST_ROUGHNESS, ROWS_TRIED = 3, 4
FAR_TAIL = 4e-4


class Response(Quantity):
    """A response on new rows."""

    def quantile(self, q: Any) -> Answer:
        levels = np.reshape(q, (*np.shape(q), 1))
        return self._by_nodes(lambda law: law.quantile(levels)) if self._serves(levels) else super().quantile(q)

    def median(self) -> Answer:
        return self.quantile(0.5) if self._nodes else super().median()

    def interval(self, prob: float = 0.95) -> tuple[Answer, Answer]:
        if np.ndim(prob) or not self._serves((1 - prob) / 2):
            return super().interval(prob)
        lower, upper = self._by_nodes(lambda law: np.array(law.interval(prob)))
        return lower, upper

    def _serves(self, levels: Any) -> bool:
        """Nodes are tried in the bulk, and say little of a far tail."""
        return bool(np.all(np.minimum(levels, 1 - levels) >= FAR_TAIL) and self._nodes)

    def _few(self, labels: tuple[list, ...]) -> Quantity:
        picked = self[labels]
        if not (variable := self._long_variable):
            return picked
        some = part_of(variable, picked._value.expr.args[1])
        world = self._world.supposing(some)._with(responses={some.value: some})
        few = Response(replace(picked._value, expr=some.value), world)
        few._long_variable = some  # so that they are printed with the intervals that all the rows have
        return few

    @property
    def _judged(self) -> Quantity:
        found = expected(self._value.expr, self._world) if self._nodes else None
        if not found or found[1] is not self._world or not found[0].unknowns:
            return self
        return Quantity(replace(self._value, expr=found[0]), self._world)

    @cached_property
    def _nodes(self) -> tuple[Univariate, np.ndarray] | None:
        return condensed(self._long_variable, self._world) if self._long_variable else None

    @cached_property
    def _long_variable(self) -> Variable | None:
        """Its conditional, where the noise of all its rows would be slow to draw."""
        is_long = len(self.shape) == 1 and self.shape[0] * self._world.count > BLOCK
        if not is_long or self._outcomes is not None or self.method != "monte carlo":
            return None
        return self._world.responses.get(self._value.expr)  # a block of its rows is none

    def _by_nodes(self, ask: Callable[[Univariate], np.ndarray]) -> np.ndarray:
        """The rows that nodes do not serve are drawn."""
        assert self._nodes
        (law, is_served), variable = self._nodes, self._world.responses[self._value.expr]
        answers = ask(law)
        found = np.empty((*answers.shape[:-1], len(is_served)))
        found[..., is_served] = answers
        for span, _ in runs(variable.axes[0], self._world.count):
            if len(rest := span.start + np.flatnonzero(~is_served[span])):
                some = _rows(variable, rest)
                drawn = Quantity(Labelled(some.value, some.axes, self.name), self._world.supposing(some))
                found[..., rest] = ask(drawn.marginal)
        return found


def condensed(variable: Variable, world: World) -> tuple[Univariate, np.ndarray] | None:
    """The law of the rows that nodes serve, and which those are."""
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
        parts = [_nodes_of(free, rows, index, world) for _, index in runs(rows, world.count)]
        nodes, kurtosis = (np.concatenate(each, -1) for each in zip(*parts, strict=True))
        conditional, points = at(nodes), _telling_points(at(nodes.mean(1, keepdims=True)))
        # How far the draws move a row is the sd, over its nodes, of a point's Normal score.
        movements = [special.ndtri(_cdf(conditional, x).clip(1e-13, 1 - 1e-13)).std(0) for x in points]
        roughness = np.max(movements, 0) ** 4 * kurtosis
        is_served = roughness * world.count**0.5 < MOST_ROUGHNESS
        if not is_served.any():
            return None
        # The bound assumes a smooth family, so the roughest rows are also set against the mixture over every draw.
        tried = np.flatnonzero(is_served)[np.argsort(roughness[is_served])[-ROWS_TRIED:]]
        some = _rows(variable, tried)
        full = _given(some, {x: world.draws(x, some.axes) for x in _uncertain(some)})
        for x in points[:, tried]:
            exact, rough = _cdf(full, x).mean(0), _cdf(conditional[:, tried], x).mean(0)
            if not np.all(np.abs(rough - exact) <= 0.5 * np.sqrt(exact * (1 - exact) / world.count) + 1e-9):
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
    return part_of(variable, ex.known(places, [Axis(variable.axes[0].name, len(places))]))


def _nodes_of(free: Sequence[Expr], rows: Axis, index: Expr, world: World) -> tuple[np.ndarray, np.ndarray]:
    """For some rows: nodes shaped (parameter, node, row), and the parameters' greatest kurtosis."""
    count, size = len(free), index.size
    draws = [world.draws(x, x.axes).reshape(world.count, -1) for x in ex.restrict(free, rows, index)]
    means = [each.mean(0) for each in draws]
    gaps = [each - mean for each, mean in zip(draws, means, strict=True)]
    covariance, fourth = np.empty((size, count, count)), np.empty((size, count))
    for i, gap in enumerate(gaps):
        for j in range(i + 1):
            covariance[:, i, j] = covariance[:, j, i] = np.einsum("sr,sr->r", gap, gaps[j]) / world.count
        fourth[:, i] = np.einsum("sr,sr->r", squares := gap * gap, squares) / world.count
    sd = np.sqrt(np.einsum("rii->ri", covariance)).clip(1e-70)
    spreads, directions = np.linalg.eigh(np.nan_to_num(covariance / sd[:, :, None] / sd[:, None], posinf=0, neginf=0))
    steps = (sd[:, :, None] * directions * np.sqrt(count * spreads.clip(0))[:, None]).transpose(1, 2, 0)
    centre = np.array([np.broadcast_to(mean, size) for mean in means])[:, None]
    # A row with a parameter that is infinite in some draw has no kurtosis, and harmless nodes.
    nodes = np.nan_to_num(np.concatenate([centre + steps, centre - steps], 1), posinf=0, neginf=0)
    return nodes, (fourth / sd**4).max(1)


def _telling_points(centre: Univariate) -> np.ndarray:
    """Points in both tails and the middle of each row, and on both sides of any atom there."""
    points = np.broadcast_to(centre.inverse_cdf(LEVELS, 1 - LEVELS), (len(LEVELS), centre.batch_shape[-1]))
    return np.concatenate([points, np.nextafter(points, -np.inf)]) if centre.has_atoms else points


def _cdf(family: Univariate, x: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.exp(np.minimum(family.guarded_log_cdf(x), 0)), family.batch_shape)
