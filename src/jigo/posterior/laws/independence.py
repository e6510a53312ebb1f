"""Whether formulas of a posterior's unknowns are independent, from the elements on which they rest."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr, Op
from jigo.model import parameters_of
from jigo.posterior.drawing import Source
from jigo.posterior.world import World

# For each element of a formula, the numbers of the members of a source that it sees. None for any of them.
Places = frozenset[Expr] | None


def are_independent(formulas: Sequence[Expr], world: World) -> bool:
    """Of resolved formulas, element by element."""
    for a, b in itertools.combinations([_reach(x, world) for x in formulas], 2):
        for mine, theirs in ((a[source], b[source]) for source in a.keys() & b.keys()):
            if mine is None or theirs is None:
                return False
            if any(ex.decided(ex.equal(*pair)) is not False for pair in itertools.product(mine, theirs)):
                return False
    return True


def shared_along(x: Expr, axis: Axis, world: World) -> list[Source]:
    """The sources that may tie together the elements of a resolved x, which is per `axis`."""

    def is_shared(places: Places) -> bool:
        if places is None or any(place.axes != (axis,) for place in places):
            return True
        numbers = np.stack([place.detail for place in places])
        owners = np.broadcast_to(np.arange(axis.size), numbers.shape)
        return len(np.unique(numbers)) < len(np.unique(numbers * axis.size + owners))

    return [source for source, places in _reach(x, world).items() if axis.size > 1 and is_shared(places)]


def _reach(root: Expr, world: World) -> dict[Source, Places]:
    def inputs(x: Expr) -> list[Expr]:
        variable = world.variable(x) if x.op == "unknown" else None
        parts = map(ex.as_expr, parameters_of(variable.distribution)) if variable else x.args
        return [each for each in parts if each.unknowns]

    done: dict[Expr, dict[Source, Places]] = {}
    for x in ex.walk([root], inputs):
        reach: dict[Source, Places] = {}
        for source, places in (item for each in inputs(x) for item in done[each].items()):
            before, places = reach.get(source, frozenset()), _through(x, places, world)
            reach[source] = None if before is None or places is None else before | places
        if x.op == "unknown":
            reach[world.sources[x]] = _members(x, world.sources[x])
        done[x] = reach
    return done[root]


def _members(x: Expr, source: Source) -> Places:
    """Members of a source are independent, given its parents."""
    variable, part = source.variable, source.integrated
    if (variable and not variable.ordered) or (part and part.is_plate):
        number = ex.ZERO
        for axis in variable.batch if variable else x.axes:
            number = number * axis.size + axis.positions
        return frozenset([number])
    return None


def _through(x: Expr, places: Places, world: World) -> Places:
    if places is None or isinstance(x.op, Op):
        return places
    if x.op == "take":
        return frozenset(ex.take(place, x.detail, x.args[1]) for place in places)
    variable = world.sources[x].variable if x.op == "unknown" else None
    kept = variable.batch if variable else [axis for axis in x.axes if axis is not x.detail]
    return places if all(axis in kept for place in places for axis in place.axes) else None
