"""A conditional family, mixed over the nodes of the quadrature that found its parameters."""

from __future__ import annotations

import math
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate, numerical
from jigo.engine import WeightedNodes, concrete
from jigo.engine.batches import Values
from jigo.expr import Axes, Axis, Expr
from jigo.limits import MEMORY_BLOCK, QUICK_WORK
from jigo.model import family_tree, parameters_of
from jigo.planner import owner
from jigo.posterior.marginals.nodes import at_nodes

_Cubature = tuple[np.ndarray, np.ndarray]  # points and weights

# A plate of more labels than this is mixed over the fewest nodes that are accurate enough.
MOST_LABELS_ON_ALL_NODES = 64
# The most nodes × members in one mixture. A longer plate is taken a block of members at a time.
MOST_CELLS = 1 << 23
# Nodes times the operations behind one member, such as a sum over many rows. Past this, draws are quicker,
# unless they would outnumber the nodes.
WORK_PER_MEMBER, USUAL_DRAWS = 2e8, 4000
# How far a probability may lie from its value on all the nodes. If the coarse nodes are further off than the first,
# the mixture is lumpy. A handful of nodes will do if they are within the second.
MOST_DISAGREEMENT, MOST_ERROR = 2e-3, 1e-4

# How far a conditional moves over the nodes, in its own sds, is m. Sigma points miss by about m⁴, or by m³ times a
# skew, and the coarse nodes are made for functions that turn no faster than at m = 1.
SLIGHT_MOVE, SMOOTH_MOVE = 0.05, 1.0

# A mean, an interval and a shrinkage all ask about one family, so a quadrature keeps its latest choices.
_RULES: WeakKeyDictionary[WeightedNodes, dict[tuple, _Cubature | None]] = WeakKeyDictionary()
MOST_KEPT = 8


def mixed_over_nodes(family: Univariate, axes: Axes, nodes: WeightedNodes, plate: Expr | None) -> Univariate | None:
    """None if the mixture would be lumpy, as it is where a conditional is narrow beside the gaps between nodes."""
    shape, places = ex.shape_of(axes), None
    if plate is not None:  # each member mixes over the nodes of its own label
        owners = {owner(each, plate) for each in map(ex.as_expr, parameters_of(family)) if each.unknowns}
        if len(owners) > 1 or (place := owners.pop()) is None:
            return None
        places = ex.array(place, axes).astype(np.intp)
    rules, key = (
        _RULES.setdefault(nodes, {}),
        (axes, *((type(each), *each.given.items()) for each in family_tree(family))),
    )
    if key not in rules:
        if len(rules) >= MOST_KEPT:
            del rules[next(iter(rules))]
        rules[key] = _rule_for_costly(family, axes, nodes) or _rule_for(family, axes, nodes, places)
    if (rule := rules[key]) is None:
        return None
    points, weights = rule
    conditional = at_nodes(family, axes, nodes, points)
    if len(points) == 1:
        return conditional.members((1, *shape), 0)
    return numerical.Compound(conditional, weights if places is None else weights[:, places])


def _rule_for(family: Univariate, axes: Axes, nodes: WeightedNodes, places: np.ndarray | None) -> _Cubature | None:
    shape = ex.shape_of(axes)

    def member(rule: _Cubature, number: int) -> numerical.Compound:
        some, index = family, np.unravel_index(number, shape)
        for axis, at in zip(axes, index, strict=True):
            some = _at(some, axis, int(at))
        weights = rule[1] if places is None else rule[1][:, places[index]]
        return numerical.Compound(at_nodes(some, (), nodes, rule[0]), weights)

    size, full, short = math.prod(shape), (nodes.points, nodes.weights), nodes.coarse()
    work = len(full[0]) * ex.work([*map(ex.as_expr, parameters_of(family))]) / max(size, 1)
    if work > WORK_PER_MEMBER and (places is not None or len(full[0]) > USUAL_DRAWS):
        return None
    is_long = size > MOST_LABELS_ON_ALL_NODES
    few = _few_nodes(*full) if is_long and places is None else []
    errors = np.zeros(len(few) + 1)
    for number in _members_to_try(family, axes, nodes, few[-1][0] if few else None):
        rough = member(short, number)
        points = np.asarray(rough.sample(12, seed=0), dtype=float)
        exact = member(full, number).cdf(points)
        others = [*(member(rule, number) for rule in few), rough]
        errors = np.maximum(errors, [np.abs(each.cdf(points) - exact).max() for each in others])
        if errors[-1] > MOST_DISAGREEMENT:
            return None
    serving = (rule for rule, error in zip(few, errors, strict=False) if error <= MOST_ERROR)
    rule = next(serving, short) if is_long else full
    return None if len(rule[0]) * size > MOST_CELLS else rule


def _rule_for_costly(family: Univariate, axes: Axes, nodes: WeightedNodes) -> _Cubature | None:
    """Where each node takes a factorisation: a small rule, if the family moves so little that it must serve."""
    work, size = ex.work(ex.foreign_in(map(ex.as_expr, parameters_of(family)))), math.prod(ex.shape_of(axes))
    if work * len(nodes.points) <= QUICK_WORK / 3:
        return None
    numbers = np.unique(np.linspace(0, size - 1, MOST_LABELS_ON_ALL_NODES).astype(np.intp))
    tried, places = Axis("member", len(numbers)), np.unravel_index(numbers, ex.shape_of(axes)) if axes else ()
    some = family.map(lambda _, __, x: ex.gathered(ex.as_expr(x), dict(zip(axes, places, strict=True)), tried))
    sigma_points, coarse = _few_nodes(nodes.points, nodes.weights)[1], nodes.coarse()
    is_heavy = bool(work * len(coarse[0]) > QUICK_WORK)
    for (points, weights), most in [(sigma_points, SLIGHT_MOVE)] * is_heavy + [(coarse, SMOOTH_MOVE)]:
        at = at_nodes(some, (tried,), nodes, points)
        mean, log_sd = np.broadcast_arrays(at.mean(), np.log(at.sd()))
        middle, sd = weights @ mean, np.exp(weights @ log_sd)
        if np.all(weights @ (((mean - middle) / sd) ** 2 + (log_sd - np.log(sd)) ** 2) <= most**2):
            if len(points) * size <= MEMORY_BLOCK:
                return points, weights
            return _thinned(points, weights, np.hstack([at.cdf(middle + z * sd) for z in (-2, -1, 0, 1, 2)]))
    return None


def _thinned(points: np.ndarray, weights: np.ndarray, chances: np.ndarray) -> _Cubature:
    """A few of the nodes, weighted to give the same average of each column of chances, by greedy pursuit."""
    from scipy.optimize import nnls

    gaps, chosen = chances - weights @ chances, [int(weights.argmax())]
    for _ in range(len(points)):
        shares = nnls(np.vstack([gaps[chosen].T, np.ones(len(chosen))]), np.append(0 * gaps[0], 1))[0]
        if np.abs(error := shares @ gaps[chosen] / shares.sum()).max() <= MOST_ERROR / 2:
            return points[chosen][shares > 0], shares[shares > 0] / shares.sum()
        chosen.append(int((gaps @ error * np.sqrt(weights)).argmin()))
    return points, weights


def plain(family: Univariate, values: Values, axes: Axes) -> Univariate:
    """With a batch shaped (value, *axes)."""
    return cast(Univariate, concrete(family, values, axes))


def _at(family: Univariate, axis: ex.Axis, place: int) -> Univariate:
    return family.map(lambda _, __, each: ex.take(each, axis, place))


def _few_nodes(points: np.ndarray, weights: np.ndarray) -> list[_Cubature]:
    """The mean alone, and 2d sigma points. They suit many labels, which pin their population down."""
    mean, count = weights @ points, points.shape[1]
    spreads, directions = np.linalg.eigh((points - mean).T * weights @ (points - mean))
    steps = (directions * np.sqrt(count * spreads.clip(0))).T
    return [(mean[None], np.ones(1)), (np.concatenate([mean + steps, mean - steps]), np.full(2 * count, 0.5 / count))]


def _members_to_try(family: Univariate, axes: Axes, nodes: WeightedNodes, points: np.ndarray | None) -> list[int]:
    """The members on which to try a rule: the first, middle and last, and those with extreme parameters."""
    size = math.prod(ex.shape_of(axes))
    numbers = {0, size // 2, size - 1} if size else set()
    for x in map(ex.as_expr, parameters_of(family) if points is not None else ()):
        if points is not None and x.axes and set(x.axes) <= set(axes):
            values = ex.evaluate(x, nodes.values(points), axes).reshape(len(points), -1)
            numbers |= {int(pick(each)) for each in (values[0], np.ptp(values, 0)) for pick in (np.argmin, np.argmax)}
    return sorted(numbers)
