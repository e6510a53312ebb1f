"""A mixture that fits as well with its components swapped, and the order that gives each a meaning of its own.

Such a posterior has K! copies of every mode, and averaging over them would give each component the same summary.
Keeping only the copy in which the components are in order is the same as relabelling each draw (Stephens, 2000). That
is exact only if the density is truly symmetric, so the symmetry is tested on the density itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise

import numpy as np

from jigo import expr as ex
from jigo.distributions import Mixture
from jigo.expr import Axis, Expr, Values
from jigo.model import Factor, Joint, Variable, family_tree, parameters_of, scattered_points, supports_of
from jigo.model.labelled import element_name
from jigo.planner import Note, listed
from jigo.planner.rewrites.enumeration import sum_out
from jigo.planner.rewrites.enumeration.summed import unsummed

MOST_COMPONENTS, MOST_FOLLOWERS, POINTS, CLIMBS = 30, 6, 3, 16

# What a new order of the components does to the values of some unknowns.
Relabelling = Callable[[Values, np.ndarray], dict[Expr, np.ndarray]]


def identified(joint: Joint) -> tuple[Joint, list[Note]]:
    """The same joint or, if its components are exchangeable, one that holds them in order. Its integral is the same."""
    inside = frozenset().union(*_in_components(joint))
    own = [each for each in joint.unknowns if each.value in inside and not each.distribution.discrete]
    own.sort(key=lambda each: (len(each.axes) > 1 or bool(each.distribution.rank), _is_bounded(each)))
    ordered = {each.axes[-1] for each in joint.unknowns if each.ordered}
    for axis in dict.fromkeys(axis for each in own for axis in each.batch if axis not in ordered):
        if _is_symmetric(joint, axis.size, axis):
            key = next(each for each in own if axis in each.batch)
            if key.axes == (axis,):
                unknowns = tuple(replace(each, ordered=True) if each is key else each for each in joint.unknowns)
                more, notes = identified(replace(joint, unknowns=unknowns))
                return more, [_note(key.name), *notes]
            return _by_element(joint, [each for each in own if axis in each.batch], axis)
    for group in _alike(own):
        if _is_symmetric(joint, len(group), group):
            return _in_order(joint, [each.value for each in group]), [_note(listed(each.name for each in group))]
    return joint, []


def _note(key: str) -> Note:
    text = (
        f"The mixture fits as well with its components swapped, so they are numbered in increasing order of {key}. "
        "Whatever does not depend on their numbers is unchanged."
    )
    return Note("Relabel", text, code="relabelled")


def _in_order(joint: Joint, keys: Sequence[Expr]) -> Joint:
    guards = (Factor("the components' order", ex.where(a <= b, 0, -np.inf), is_guard=True) for a, b in pairwise(keys))
    return joint.adding(*guards, Factor("the components' order", ex.constant(math.lgamma(len(keys) + 1))))


def _by_element(joint: Joint, own: Sequence[Variable], axis: Axis) -> tuple[Joint, list[Note]]:
    """Where each component is a vector: in order of the element that sets them farthest apart, at the highest mode."""
    from jigo.engine.compiled import Compiled
    from jigo.engine.modes.initial_points import dispersed
    from jigo.engine.modes.line_probes import AT_THE_MODE, Climber

    compiled = Compiled(sum_out(joint).joint)
    starts = dispersed(compiled, CLIMBS, np.random.default_rng(0))
    ends, log_densities = Climber(compiled).ascend(starts, 1.0 * ~compiled.is_discrete, AT_THE_MODE)
    x = own[0].value
    [values], others = compiled.unknowns(ends[None, log_densities.argmax()])[x], [a for a in x.axes if a is not axis]
    gaps = np.diff(np.sort(np.moveaxis(values, x.axes.index(axis), 0), axis=0), axis=0).min(0)
    place, key = list(map(int, np.unravel_index(gaps.argmax(), gaps.shape))), x
    for other, number in zip(others, place, strict=True):
        key = ex.take(key, other, ex.constant(number))
    keys = [ex.take(key, axis, ex.constant(k)) for k in range(axis.size)]
    return _in_order(joint, keys), [_note(element_name(x.detail, tuple(others), place))]


def _is_symmetric(joint: Joint, count: int, key: Axis | Sequence[Variable]) -> bool:
    """Whether the density stays the same when `key` is permuted, with some set of the unknowns that might follow it."""
    if not 1 < count <= MOST_COMPONENTS:
        return False
    unknowns, supports = joint.unknowns, supports_of(joint.unknowns)
    axes = dict.fromkeys(axis for each in unknowns for axis in each.axes if axis.size == count)
    moves: dict[object, Relabelling] = {axis: partial(_along, axis) for axis in axes}
    moves |= {tuple(group): partial(_among, group) for group in _alike(unknowns) if len(group) == count}
    labels = (each for each in unknowns if each.distribution.discrete or (count == 2 and not each.distribution.rank))
    moves |= {each: partial(_renamed, each) for each in labels if tuple(supports[each.value][:2]) == (0, count - 1)}
    first = moves.pop(key if isinstance(key, Axis) else tuple(key), None)
    if first is None:
        return False
    followers, points, log_density = (
        list(moves.values())[:MOST_FOLLOWERS],
        scattered_points(unknowns, POINTS),
        joint.log_density(),
    )

    def after(chosen: Sequence[Relabelling], order: np.ndarray) -> np.ndarray:
        values = points
        for move in chosen:
            values = values | move(values, order)
        with np.errstate(all="ignore"):
            return ex.evaluate(log_density, values)

    # A swap and a rotation generate every permutation.
    before, orders = after([], np.arange(count)), (np.r_[1, 0, 2:count], np.roll(np.arange(count), 1))
    return bool(np.isfinite(before).any()) and any(
        all(np.allclose(after([first, *chosen], order), before, rtol=1e-11, atol=1e-9) for order in orders)
        for size in range(len(followers) + 1)
        for chosen in combinations(followers, size)
    )


def _along(axis: Axis, values: Values, order: np.ndarray) -> dict[Expr, np.ndarray]:
    return {x: each.take(order, 1 + x.axes.index(axis)) for x, each in values.items() if axis in x.axes}


def _among(group: Sequence[Variable], values: Values, order: np.ndarray) -> dict[Expr, np.ndarray]:
    return {each.value: values[group[k].value] for each, k in zip(group, order, strict=True)}


def _renamed(variable: Variable, values: Values, order: np.ndarray) -> dict[Expr, np.ndarray]:
    """A label takes its component's new number, and the weight of one of two components becomes that of the other."""
    x = values[variable.value]
    return {variable.value: 1.0 * order.argsort()[x.astype(int)] if variable.distribution.discrete else 1 - x}


def _alike(variables: Sequence[Variable]) -> list[list[Variable]]:
    """Sets of single numbers that have one prior."""
    groups: dict[object, list[Variable]] = {}
    for each in variables:
        if not each.axes and not each.distribution.discrete:
            groups.setdefault((each.distribution.family, *parameters_of(each.distribution)), []).append(each)
    return list(groups.values())


def _is_bounded(variable: Variable) -> bool:
    return any(
        end.unknowns or np.isfinite(end.detail).any() for end in map(ex.as_expr, variable.distribution.support())
    )


def _in_components(joint: Joint) -> Iterator[frozenset[Expr]]:
    """The unknowns of a mixture, whether it is a Mixture, has a label for each row, or had those summed out."""
    joint, summed = unsummed(joint)
    labels = {x for x in (*summed, *(each.value for each in joint.unknowns if each.distribution.discrete)) if x.axes}
    for term in joint:
        if own := labels & term.parents:
            # An effect that has a flag of its own is no component.
            found = [x for x in term.parents if all(x.axes != label.axes for label in own)]
        elif isinstance(term, Variable):
            mixtures = (each for each in family_tree(term.distribution) if isinstance(each, Mixture))
            found = [
                y for each in mixtures for part in each.components() for x in parameters_of(part) for y in x.unknowns
            ]
        else:
            sums = (x for x in ex.walk([term.log_density]) if x.op in (ex.logaddexp, ex.LARGEST) and x.axes)
            found = [y for x in sums for y in x.unknowns]
        # Nor is one of which each row reads only its own group's element.
        yield frozenset(x for x in set(found) if not x.axes or own or not ex.place_read(term.term().log_density, x))
