"""The distribution of a formula of unknowns that have few outcomes, by variable elimination (Zhang and Poole, 1994)."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Categorical, Tallied, Univariate, numerical
from jigo.distributions.stepwise import HiddenChain
from jigo.expr import Axes, Axis, Expr
from jigo.limits import MEMORY_BLOCK
from jigo.model import Variable, parameters_of
from jigo.planner.rewrites.enumeration import Outcomes
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.mixing import plain
from jigo.records import record

# Numbers in one table, and in all the tables over which one average is taken.
MOST_IN_TABLE, MOST_AVERAGED = 10**7, 10**9


@record
class _OutcomeTable:
    """Along `axis`, every combination of some finite unknowns: their `values`, and its chance given the others."""

    axis: Axis
    values: dict[Expr, Expr]
    chances: Expr


def tallied(x: Expr, axes: Axes, graph: DrawGraph, by_draws: bool = False) -> tuple[Univariate, str] | None:
    """The distribution of a resolved x that is a whole number, and how it was found.

    `by_draws` allows its conditional chances to be averaged over draws of the other unknowns.
    """
    table = _table([x], axes, graph, by_draws)
    if table is None:
        return None
    values = ex.array(ex.at_outcomes([x], table.values)[0], (table.axis, *axes))
    with np.errstate(invalid="ignore"):
        outcomes = Outcomes.between(values.min(), values.max()) if (values % 1 == 0).all() else None
    if outcomes is None or outcomes.count * values[0].size > MOST_IN_TABLE:
        return None
    if (averaged := _averaged(table, axes, graph, by_draws)) is None:
        return None
    lower = 0 if 0 <= outcomes.lower <= 1 and values.max() <= 1 else outcomes.lower
    chances = np.zeros((*values.shape[1:], max(int(values.max() - lower) + 1, 2)))
    np.add.at(chances, (*np.indices(values.shape)[1:], (values - lower).astype(np.intp)), averaged[0])
    chances /= chances.sum(-1, keepdims=True)
    if lower == 0 and chances.shape[-1] == 2:
        return Bernoulli.unchecked(p=chances[..., 1]), averaged[1]
    if lower == 0:
        return Categorical.unchecked(p=chances), averaged[1]
    with np.errstate(divide="ignore"):
        return Tallied.unchecked(lower=lower, logits=np.log(chances)), averaged[1]


def conditional_mean(x: Expr, axes: Axes, graph: DrawGraph) -> Expr:
    """The mean of an x that was `tallied` by draws, given the unknowns over whose draws that averaged."""
    table = _table([x], axes, graph, by_draws=True)
    assert table is not None
    return ex.total(ex.weigh(table.chances, ex.at_outcomes([x], table.values)[0]), table.axis)


def mixed_over_outcomes(family: Univariate, axes: Axes, graph: DrawGraph) -> Univariate | None:
    """A family whose parameters depend on finite unknowns alone, mixed over those."""
    roots = [x for x in map(ex.as_expr, parameters_of(family)) if x.unknowns]
    table = None if family.axis else _table(roots, axes, graph, by_draws=False)
    if table is None or table.chances.unknowns:
        return None
    batch = (table.axis, *axes)
    weights = ex.array(table.chances, batch)
    given = plain(family.map(lambda _, __, x: ex.at_outcomes([ex.as_expr(x)], table.values)[0]), {}, batch)
    # An impossible outcome may have invalid parameters, so it borrows those of the likeliest.
    index = np.indices(weights.shape)
    index[0] = np.where(weights > 0, index[0], weights.argmax(0))
    return numerical.Compound(given.members((1, *weights.shape), (0, *index)), weights)


def _table(roots: Sequence[Expr], axes: Axes, graph: DrawGraph, by_draws: bool) -> _OutcomeTable | None:
    wanted = frozenset().union(*(x.unknowns for x in roots))
    finite = _finite_ancestors(wanted, graph)
    is_summed = any(isinstance(each.distribution, Tallied) for each, _ in finite.values())
    is_network = sum(x not in graph.responses for x in finite) > 0 and len(finite) > 1 and not by_draws
    if not (is_summed or is_network) or not wanted <= finite.keys():
        return None
    asked = [x for x in finite if x in wanted]
    counts = [finite[x][1].count for x in asked]
    size = max([math.prod(ex.shape_of(axes)), *(y.size for y in ex.walk(roots, _below) if y.unknowns)])
    if not 0 < math.prod(counts) * size <= MOST_IN_TABLE or (places := _places(roots, finite)) is None:
        return None

    own = {x: Axis("outcome", outcomes.count) for x, (_, outcomes) in finite.items()}
    values = {x: finite[x][1].along(axis) for x, axis in own.items()}
    factors = []
    for x, (variable, outcomes) in finite.items():
        beside = outcomes.count * math.prod(own[parent].size for parent in variable.parents if parent in own)
        if beside * variable.value.size > 10 * MOST_IN_TABLE:
            return None
        [chance] = ex.at_outcomes([_chance(variable, own[x], outcomes)], values)
        for axis, place in zip(x.axes, places[x], strict=True):
            [chance] = ex.restrict([chance], axis, place)
        factors.append(chance)
    if (chances := _eliminated(factors, [axis for x, axis in own.items() if x not in wanted])) is None:
        return None
    flat, positions = Axis("outcome", math.prod(counts)), np.indices(counts).reshape(len(counts), -1)
    at = {x: ex.known(row, [flat]) for x, row in zip(asked, positions, strict=True)}
    for x in asked:
        chances = ex.take(chances, own[x], at[x])
    return _OutcomeTable(flat, {x: at[x] + finite[x][1].lower for x in asked}, chances)


def _below(x: Expr) -> Sequence[Expr]:
    return ex.as_pick(x) or x.args if x.unknowns else ()


def _finite_ancestors(unknowns: Collection[Expr], graph: DrawGraph) -> dict[Expr, tuple[Variable, Outcomes]]:
    """Those that can be summed over, parents first. Any from which another kind is drawn is held fixed with it."""
    found: dict[Expr, tuple[Variable, Outcomes]] = {}
    others: list[Expr] = []

    def parents(x: Expr) -> Sequence[Expr]:
        variable = graph.variable(x) if x in graph.sources else None
        if variable and isinstance(chain := variable.distribution, HiddenChain):
            variable = replace(variable, distribution=chain.marginal())  # since `_places` allows only one step of it
        if variable and variable.distribution.discrete and not variable.distribution.rank:
            lower, upper = map(ex.as_expr, variable.distribution.support())
            is_fixed = not (lower.unknowns or upper.unknowns) and x.size
            if is_fixed and (outcomes := Outcomes.between(np.min(lower.detail), np.max(upper.detail))):
                found[x] = variable, outcomes
                return sorted(variable.parents, key=lambda each: each.serial)
        others.append(x)
        return ()

    order = ex.walk(sorted(unknowns, key=lambda each: each.serial), parents)
    fixed = set(graph.ancestors(x for x in others if x in graph.sources)) if found else ()
    return {x: found[x] for x in order if x in found and x not in fixed}


def _places(roots: Sequence[Expr], finite: dict[Expr, tuple[Variable, Outcomes]]) -> dict[Expr, Sequence[Expr]] | None:
    """The one element of each unknown on which each element of the roots rests, if there is just one."""
    found: dict[Expr, Sequence[Expr]] = {}
    for x in reversed(finite):
        ways = {ex.place_read(root, x) for root in roots if x in root.unknowns}
        for child, (variable, _) in finite.items() if x.axes else ():
            if x in variable.parents:
                places = ex.place_read(variable.term().log_density, x)
                for axis, at in zip(child.axes, found[child], strict=True):
                    places = places and tuple(ex.take(place, axis, at) for place in places)
                ways.add(places)
        if len(ways) > 1 or (places := ways.pop() if x.axes else ()) is None:
            return None
        # They are taken one axis at a time, so none may bring back an axis that is yet to go.
        if any(axis in place.axes for k, place in enumerate(places) for axis in x.axes[k + 1 :]):
            return None
        found[x] = places
    return found


def _chance(variable: Variable, axis: Axis, outcomes: Outcomes) -> Expr:
    """Of each outcome given its parents, and 0 throughout where those are impossible."""
    family = variable.distribution
    assert isinstance(family, Univariate)
    value = outcomes.along(axis)
    logs = ex.as_expr(family.log_density(value))
    return ex.where(family.contains(value) & (logs > -np.inf), ex.exp(logs), 0)


def _eliminated(factors: list[Expr], axes: list[Axis]) -> Expr | None:
    """The product of the factors, summed over the axes: each time the one that makes the smallest table."""

    def size(parts: Sequence[Expr]) -> int:
        return math.prod(axis.size for axis in {axis for each in parts for axis in each.axes})

    while axes:
        axis = min(axes, key=lambda axis: size([each for each in factors if axis in each.axes]))
        axes.remove(axis)
        if size(parts := [each for each in factors if axis in each.axes]) > MOST_IN_TABLE:
            return None
        factors = [each for each in factors if axis not in each.axes]
        factors.append(ex.total(reduce(ex.multiply, parts, ex.ONE), axis))
    return reduce(ex.multiply, factors) if size(factors) <= MOST_IN_TABLE else None


def _averaged(table: _OutcomeTable, axes: Axes, graph: DrawGraph, by_draws: bool) -> tuple[np.ndarray, str] | None:
    chances, over = table.chances, (table.axis, *axes)
    if not chances.unknowns:
        return ex.array(chances, over), "exact"
    if by_draws:
        values = {x: graph.draws(x, x.axes) for x in chances.unknowns}
        weights = np.full(graph.count, 1 / graph.count)
    elif (part := graph.part_of(chances.unknowns)) and (nodes := part.nodes):
        values, weights = nodes.values(nodes.points), nodes.weights
        if part.plate is not None:  # each element has the nodes of its own label
            if (places := ex.place_read(chances, part.plate)) is None:
                return None
            weights = weights[:, None, ex.array(places[0], axes).astype(np.intp)]
    else:
        return None
    size = math.prod(ex.shape_of(over))
    if len(weights) * size > MOST_AVERAGED and not by_draws:
        return None
    found, step = np.zeros(ex.shape_of(over)), max(MEMORY_BLOCK // size, 1)
    for start in range(0, len(weights), step):
        some = ex.evaluate(chances, {x: each[start : start + step] for x, each in values.items()}, over)
        weight = weights[start : start + step]
        found += (weight.reshape(weight.shape + (1,) * (some.ndim - weight.ndim)) * some).sum(0)
    return found, "monte carlo" if by_draws else "quadrature"
