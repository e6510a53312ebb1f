"""A joint's discrete unknowns, as given parents of the rest or as real coordinates of their own."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.model import Factor, Joint, Variable, supports_of


def support_guards(variable: Variable) -> Iterator[Factor]:
    """Guards for an unknown that is moved as it is, in no coordinates that would keep it in its support."""
    x, (lower, upper) = variable.value, map(ex.as_expr, variable.distribution.support())
    conditions = [lower <= x, x <= upper]
    if variable.ordered:
        axis = variable.axes[-1]
        conditions.append(ex.take(x, axis, ex.maximum(axis.positions - 1, 0)) <= x)
    return (Factor(variable.name, ex.where(each, 0, -np.inf), x.axes, is_guard=True) for each in conditions)


def given_the_discrete(joint: Joint) -> Joint:
    """The same density, as that of the continuous unknowns alone."""
    discrete = [each for each in joint.unknowns if each.distribution.discrete]
    return joint.without(discrete).adding(*(term for each in discrete for term in (each.term(), *support_guards(each))))


def dequantised(joint: Joint) -> Joint:
    """With each discrete unknown, placed first, as the floor of a real one. The integral is the same as the sum was."""
    discrete, supports = [each for each in joint.unknowns if each.distribution.discrete], supports_of(joint.unknowns)
    floors, guards = {}, []
    for each in discrete:
        x, (lower, upper, _) = each.value, supports[each.value]
        floors[x] = ex.minimum(ex.maximum(ex.floor(x), float(lower)), float(upper))  # so that it is safe as a position
        guards.append(Factor(each.name, ex.where(ex.equal(ex.floor(x), floors[x]), 0, -np.inf), x.axes, is_guard=True))
    rest = given_the_discrete(joint).substitute(floors).adding(*guards)
    return replace(rest, unknowns=(*(replace(each, distribution=Flat()) for each in discrete), *rest.unknowns))
