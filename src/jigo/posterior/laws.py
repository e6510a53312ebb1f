"""The marginal distribution of a formula of a posterior's unknowns, without draws where the maths allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Mixture, Univariate
from jigo.distributions.numerical.combination import Combination
from jigo.distributions.numerical.compound import Compound
from jigo.distributions.numerical.empirical import Empirical
from jigo.distributions.numerical.tabulated import Tabulated
from jigo.distributions.numerical.transformed import Transformed
from jigo.engine import Integrated, concrete
from jigo.expr import Axes, Expr, Op
from jigo.model import parameters_of
from jigo.planner import owner
from jigo.posterior.closed_forms import closed_form, unknowns_in
from jigo.posterior.events import Event
from jigo.posterior.world import World

# A mixture over nodes uses the short rule for a plate of more labels than this.
MOST_LABELS_ON_ALL_NODES = 64
# It is given up if the short and the full rule differ by more than this in a probability.
MOST_DISAGREEMENT = 2e-3

_SIGNS = {ex.add: "+", ex.subtract: "-", ex.multiply: "*", ex.divide: "/"}
_NOT_SMOOTH = {ex.where, ex.weigh, ex.floor, ex.maximum, ex.minimum, ex.absolute, *ex.CONDITIONS}


@dataclass(frozen=True)
class Law:
    """A plain distribution with one member for each element. `is_named` if it is one of the families."""

    distribution: Univariate
    method: str
    is_named: bool = False


def law_of(x: Expr, axes: Axes, world: World) -> Law | None:
    """None where only draws can tell."""
    x = world.resolved(x)
    if not x.unknowns:
        return Law(Empirical(ex.array(x, axes)[None]), "exact")
    if any(
        not (source.variable or source.integrated)
        for source in map(world.sources.get, world.ancestors(x.unknowns))
        if source
    ):
        return None
    for attempt in (_of_event, _of_family, _of_coordinate, _of_monotone, _of_independent_pair, _of_taken):
        if law := attempt(x, axes, world):
            return law
    return None


def _of_event(x: Expr, axes: Axes, world: World) -> Law | None:
    event = Event.of(x)
    law = event and law_of(event.subject, axes, world)
    if not (event and law):
        return None
    return Law(Bernoulli.unchecked(p=event.probability(law.distribution, axes)), law.method)


def _of_family(x: Expr, axes: Axes, world: World) -> Law | None:
    family: Any = closed_form(x, world)
    if family is None:
        return None
    sources = {world.sources[each] for each in unknowns_in(family)}
    if not sources:
        return Law(concrete(family, {}, axes).members((1, *ex.shape_of(axes)), 0), "exact", is_named=True)  # type: ignore[arg-type]
    part = sources.pop().integrated
    return _mixed_over_nodes(family, axes, part) if part and not sources else None


def _mixed_over_nodes(family: Univariate, axes: Axes, part: Integrated) -> Law | None:
    places: Any = None
    if part.is_plate:  # each member mixes over the nodes of its own label
        [free] = part.density.free
        owners = {owner(each, free) for each in parameters_of(family) if each.unknowns}
        if len(owners) > 1 or (place := owners.pop()) is None:
            return None
        places = ex.array(place, axes).astype(np.intp)

    def mixture(nodes: np.ndarray, weights: np.ndarray, index: tuple[int, ...] | None = None) -> Compound:
        some, batch = family, axes
        if index is not None:
            for axis, at in zip(axes, index, strict=True):
                some = some.map(lambda _, __, each, axis=axis, at=at: ex.take(each, axis, at))  # type: ignore[misc]
            batch = ()
        weights = weights if places is None else weights[:, places if index is None else places[index]]
        return Compound(concrete(some, part.values(nodes), batch), weights)

    # A conditional that is narrow beside the gaps between nodes would make the mixture lumpy.
    full, short, shape = (part.integral.nodes, part.integral.weights), part.integral.coarse(), ex.shape_of(axes)
    size = int(np.prod(shape))
    for number in np.unique(np.linspace(0, size - 1, 3).astype(int)) if size else ():
        index = tuple(map(int, np.unravel_index(number, shape)))
        fine, rough = mixture(*full, index), mixture(*short, index)
        points = rough.sample(12, seed=0)
        if np.abs(fine.cdf(points) - rough.cdf(points)).max() > MOST_DISAGREEMENT:
            return None
    return Law(mixture(*(full if size <= MOST_LABELS_ON_ALL_NODES else short)), "quadrature")


def _of_coordinate(x: Expr, axes: Axes, world: World) -> Law | None:
    element = ex.element_of(x)
    part = element and world.sources[element.atom].integrated
    if not (element and part):
        return None
    numbers = ex.array(element.flat_place(), axes).astype(np.intp)
    if part.is_plate:
        return Law(Tabulated(part.integral.marginal()).members((element.atom.size,), numbers), "quadrature")
    first = sum(each.size for each in part.density.free[: part.density.free.index(element.atom)])
    marginals = [Tabulated(part.integral.marginal(first + k)) for k in np.unique(numbers)]
    if len(marginals) == 1:
        return Law(marginals[0].members(ex.shape_of(axes), ...), "quadrature")
    weights = np.stack([numbers == k for k in np.unique(numbers)], axis=-1).astype(float)
    return Law(Mixture.unchecked(weights=weights).with_components(marginals), "quadrature")


def _of_monotone(x: Expr, axes: Axes, world: World) -> Law | None:
    """x as a strictly monotone function of one part of it, whose law is known."""
    for inner in _bottlenecks(x):
        stand_in = ex.unknown("inner", axes)
        outer = _replaced(x, inner, stand_in)
        if any(each.op in _NOT_SMOOTH and each.unknowns for each in ex.walk([outer])):
            return None
        if (base := law_of(inner, axes, world)) is None:
            continue
        [slope] = ex.gradient(ex.total(outer, *axes), [stand_in])
        increasing = _direction(outer, slope, stand_in, axes, base.distribution)
        if increasing is not None:
            function, derivative = (_as_function(each, stand_in, axes) for each in (outer, slope))
            is_discrete = base.distribution.discrete
            return Law(
                Transformed(base.distribution, function, increasing, derivative, discrete=is_discrete), base.method
            )
    return None


def _bottlenecks(x: Expr) -> list[Expr]:
    """The parts of x through which all of its randomness comes, element by element. The innermost is first."""

    def reached(stop: Expr | None) -> list[Expr]:
        def inputs(y: Expr) -> list[Expr]:
            return [arg for arg in y.args if arg.unknowns] if isinstance(y.op, Op) and y is not stop else []

        return ex.walk([x], inputs)

    candidates = [y for y in reached(None)[:-1] if y.unknowns == x.unknowns]
    return [y for y in candidates if all(isinstance(z.op, Op) or z is y for z in reached(y))]


def _replaced(x: Expr, part: Expr, by: Expr) -> Expr:
    done = {part: by}
    for y in ex.walk([x], lambda y: y.args if y.unknowns and y is not part else ()):
        if y not in done:
            done[y] = ex.rebuild(y, [done[arg] for arg in y.args]) if y.unknowns else y
    return done[x]


def _as_function(x: Expr, argument: Expr, axes: Axes) -> Any:
    shape = ex.shape_of(axes)

    def function(values: np.ndarray) -> np.ndarray:
        whole = np.broadcast_shapes(np.shape(values), shape)
        flat = np.broadcast_to(values, whole).reshape(-1, *shape)
        return ex.evaluate(x, {argument: ex.align(flat, axes, argument.axes)}, axes).reshape(whole)

    return function


def _direction(outer: Expr, slope: Expr, argument: Expr, axes: Axes, base: Univariate) -> np.ndarray | None:
    """Whether each member's function rises, if every one of them rises or falls throughout."""
    lower, upper = base.support()
    span = {argument: ex.Range(np.min(lower), np.max(upper), True)}
    least, most, _ = ex.value_range(slope, span)
    is_defined = not np.isnan(ex.value_range(outer, span)[:2]).any()
    if is_defined and np.all(((least >= 0) & (most > 0)) | ((most <= 0) & (least < 0))) and not _has_pole(outer, span):
        return np.broadcast_to(ex.align(most > 0, slope.axes, axes), ex.shape_of(axes))
    if argument.size > MOST_LABELS_ON_ALL_NODES or _has_pole(outer, span):
        return None
    tails = np.geomspace(1e-12, 0.5, 60).reshape(-1, *(1 for _ in axes))
    points = np.concatenate([base.quantile(tails), base.isf(tails[::-1])])
    slopes, values = (_as_function(each, argument, axes)(points) for each in (slope, outer))
    rises, falls = (slopes > 0).all(0), (slopes < 0).all(0)
    return rises if np.all(rises | falls) and np.isfinite(values).all() else None


def _has_pole(x: Expr, span: dict[Expr, ex.Range]) -> bool:
    """Whether x may divide by something that crosses 0: 1/v falls on each side, but not across."""
    ranges = [ex.value_range(y.args[1], span) for y in ex.walk([x]) if y.op is ex.divide and y.args[1].unknowns]
    return any(not np.all((each.lower >= 0) | (each.upper <= 0)) for each in ranges)


def _of_independent_pair(x: Expr, axes: Axes, world: World) -> Law | None:
    if x.op is ex.multiply and x.args[1].op is ex.divide and x.args[1].args[0] is ex.ONE:
        sign, pair = "/", (x.args[0], x.args[1].args[1])
    elif x.op in _SIGNS:
        sign, pair = _SIGNS[x.op], (x.args[0], x.args[1])
    else:
        return None
    if not all(each.unknowns for each in pair) or not _are_independent(*pair, world):
        return None
    a, b = (law_of(each, axes, world) for each in pair)
    if a and b and Combination.supports(a.distribution, b.distribution, sign):
        return Law(Combination(a.distribution, b.distribution, sign), "quadrature")
    return None


def _are_independent(a: Expr, b: Expr, world: World) -> bool:
    sources = [{world.sources[each] for each in world.ancestors(x.unknowns)} for x in (a, b)]
    for source in sources[0] & sources[1]:
        # Labels of one plate are independent if nothing unknown is common to them.
        variable, part = source.variable, source.integrated
        if variable and not (variable.parents or variable.ordered or variable.distribution.rank):
            shared = variable.value
        elif part and part.is_plate:
            [shared] = part.density.free
        else:
            return False
        places = [owner(x, shared) if x.unknowns == {shared} and len(shared.axes) == 1 else None for x in (a, b)]
        if places[0] is None or places[1] is None or ex.decided(ex.equal(*places)) is not False:
            return False
    return True


def _of_taken(x: Expr, axes: Axes, world: World) -> Law | None:
    source = x.args[0] if x.op == "take" else None
    law = None if source is None else law_of(source, source.axes, world)
    if source is None or law is None:
        return None
    places: Sequence[Expr] = [x.args[1] if axis is x.detail else axis.positions for axis in source.axes]
    index = tuple(ex.array(place, axes).astype(np.intp) for place in places)
    return Law(law.distribution.members(ex.shape_of(source.axes), index), law.method)
