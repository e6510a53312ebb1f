"""The marginal distribution of a formula of a posterior's unknowns, without draws where the maths allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Univariate, numerical
from jigo.engine import WeightedNodes
from jigo.expr import Axes, Expr, Op
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import MOST_HELD
from jigo.posterior.marginals.closed_forms import closed_form, unknowns_in
from jigo.posterior.marginals.events import Event, is_whole
from jigo.posterior.marginals.finite import mixed_over_outcomes, tallied
from jigo.posterior.marginals.functions import FunctionOfPart, bottlenecks
from jigo.posterior.marginals.independence import are_independent
from jigo.posterior.marginals.mixing import mixed_over_nodes, plain
from jigo.posterior.marginals.noise import Moment
from jigo.posterior.marginals.sums import as_one_variable
from jigo.records import record

# A formula of more separate parts than this, such as a long sum, is not taken apart.
MOST_PARTS = 12
MOST_MIXED = 400  # draws, which is as many effective ones as the checks ask for

_SIGNS: dict[Op | str, str] = {ex.add: "+", ex.subtract: "-", ex.multiply: "*", ex.divide: "/"}
_AFFINE = {ex.add, ex.subtract, ex.negative}


@record
class MarginalForm:
    """A plain distribution with one member for each element.

    `is_named` if it is one of the families, and `is_integral` if each of its probabilities is an integral.
    """

    distribution: Univariate
    method: str
    is_named: bool = False
    is_integral: bool = False


def marginal_of(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """By the first route that serves, or None where only draws can tell."""
    x = graph.resolved(x)
    if not x.unknowns:
        return MarginalForm(numerical.Empirical(values := ex.array(x, axes)[None], values[0], values[0]), "exact")
    if graph.is_sampled(x):
        return _over_draws(x, axes, graph) if graph.count * x.size > MOST_HELD and graph.is_sparse(x) else None
    for attempt in (
        _of_finite,
        _of_event,
        _of_sum,
        _of_family,
        _of_root,
        _of_monotone,
        _of_pair,
        _of_taken,
        _of_tidier,
    ):
        if marginal := attempt(x, axes, graph):
            return marginal
    return None


def one_source(roots: Sequence[Expr], axes: Axes, graph: DrawGraph) -> tuple[Expr, MarginalForm] | None:
    """The one part, with a known distribution, of which some resolved formulas are functions."""
    return next(
        ((inner, marginal) for inner in bottlenecks(roots) if (marginal := marginal_of(inner, axes, graph))), None
    )


def is_long(x: Expr) -> bool:
    parts = ex.walk([x], lambda y: y.args if isinstance(y.op, Op) else ())
    return sum(1 for y in parts if y.unknowns and not isinstance(y.op, Op)) > MOST_PARTS


def _of_finite(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    found = tallied(x, axes, graph)
    return MarginalForm(*found, is_named=found[1] == "exact") if found else None


def _of_event(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    event = Event.of(x)
    marginal = event and marginal_of(event.subject, axes, graph)
    if not (event and marginal):
        return None
    return MarginalForm(Bernoulli.unchecked(p=event.probability(marginal.distribution, axes)), marginal.method)


def _of_sum(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    variable = as_one_variable(x, graph)
    return _of_family(variable.value, axes, graph.supposing(variable)) if variable else None


def _of_family(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    family = closed_form(x, graph)
    if not isinstance(family, Univariate) or isinstance(family, Moment):
        return None
    if not (unknowns := unknowns_in(family)):
        return MarginalForm(plain(family, {}, axes).members((1, *ex.shape_of(axes)), 0), "exact", is_named=True)
    if by_outcome := mixed_over_outcomes(family, axes, graph):
        return MarginalForm(by_outcome, "exact")
    part = graph.part_of(unknowns)
    mixture = mixed_over_nodes(family, axes, part.nodes, part.plate) if part and part.nodes else None
    return MarginalForm(mixture, "quadrature") if mixture else None


def _over_draws(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """A vector too long to draw, as its exact conditional mixed over a sampler's draws of the few other unknowns."""
    family = closed_form(x, graph)
    if not isinstance(family, Univariate) or not (part := graph.part_of(unknowns_in(family))):
        return None
    points = np.hstack([graph.draws(root, root.axes).reshape(graph.count, -1) for root in part.roots])
    few = points[graph.thinned(MOST_MIXED)]
    nodes = WeightedNodes(
        points,
        np.full(len(points), 1 / len(points)),
        lambda: (few, np.full(len(few), 1 / len(few))),
        lambda some: dict(zip(part.roots, ex.unflattened(some, part.roots), strict=True)),
    )
    mixture = mixed_over_nodes(family, axes, nodes, None)
    return MarginalForm(mixture, "monte carlo") if mixture else None


def _of_root(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """x as some elements of an unknown whose marginals a solver found."""
    if not ((element := ex.element_of(x)) and (part := graph.part_of([element.atom]))):
        return None
    found = part.marginal(element.atom, ex.array(element.flat_place(), axes).astype(np.intp))
    return MarginalForm(found, "quadrature") if found else None


def _of_monotone(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """x as a strictly monotone function of one part of it, whose distribution is known."""
    for inner in [] if is_long(x) else bottlenecks([x])[:-1]:
        function = FunctionOfPart(x, inner, axes)
        if function.is_smooth and (base := marginal_of(inner, axes, graph)):
            transformed = function.marginal(base.distribution, is_whole(x, graph))
            return replace(base, distribution=transformed, is_named=False) if transformed else None
    return None


def _of_pair(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """The sum, difference, product or ratio of two independent parts."""
    if x.op is ex.multiply and x.args[1].op is ex.divide and x.args[1].args[0] is ex.ONE:
        sign, pair = "/", (x.args[0], x.args[1].args[1])
    elif x.op in _SIGNS:
        sign, pair = _SIGNS[x.op], (x.args[0], x.args[1])
    else:
        return None
    if not all(each.unknowns for each in pair) or is_long(x) or not are_independent(pair, graph):
        return None
    a, b = (marginal_of(each, axes, graph) for each in pair)
    if (
        not (a and b)
        or a.is_integral
        or b.is_integral
        or not numerical.Combination.supports(a.distribution, b.distribution, sign)
    ):
        return None
    return MarginalForm(numerical.Combination(a.distribution, b.distribution, sign), "quadrature", is_integral=True)


def _of_tidier(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    """With each part written once: (b − a) / a is b / a − 1, and b − a − 0.02·a is b − 1.02·a."""
    powers = ex.powers_of(x)
    by_power = {k: base for base, k in powers.exponents.items()}
    if len(powers.exponents) == 2 and by_power.keys() == {1, -1}:
        (offset, terms, _), divisor = _affine(by_power[1]), by_power[-1]
        if divisor in terms and len(terms) == 2 and ex.decided(offset) is False:
            shift = terms.pop(divisor)
            [(other, coefficient)] = terms.items()
            return marginal_of(powers.coefficient * (coefficient * (other / divisor) + shift), axes, graph)
    offset, terms, count = _affine(x)
    if len(terms) == 2 and count > 2:
        (a, first), (b, second) = terms.items()
        return marginal_of(first * a + second * b + offset, axes, graph)
    return None


def _affine(root: Expr) -> tuple[Expr, dict[Expr, Expr], int]:
    """An offset, a known coefficient for each of its other parts, and how many times those are written."""
    offset, terms, count, pending = ex.ZERO, dict[Expr, Expr](), 0, [(root, ex.ONE)]
    while pending and count <= MOST_PARTS:
        x, factor = pending.pop()
        if not x.unknowns:
            offset += factor * x
        elif x.op in _AFFINE:
            pending += [(arg, factor) for arg in x.args[:-1]] + [(x.args[-1], factor if x.op is ex.add else -factor)]
        elif x.op is ex.multiply and not all(arg.unknowns for arg in x.args):
            known, other = sorted(x.args, key=lambda arg: bool(arg.unknowns))
            pending.append((other, factor * known))
        else:
            terms[x], count = terms.get(x, ex.ZERO) + factor, count + 1
    return (ex.ZERO, {root: ex.ONE}, 1) if pending else (offset, terms, count)


def _of_taken(x: Expr, axes: Axes, graph: DrawGraph) -> MarginalForm | None:
    source = x.args[0] if x.op is ex.TAKE else None
    marginal = None if source is None else marginal_of(source, source.axes, graph)
    if source is None or marginal is None:
        return None
    places: Sequence[Expr] = [x.args[1] if axis is x.detail else axis.positions for axis in source.axes]
    index = tuple(ex.array(place, axes).astype(np.intp) for place in places)
    return replace(marginal, distribution=marginal.distribution.members(ex.shape_of(source.axes), index))
