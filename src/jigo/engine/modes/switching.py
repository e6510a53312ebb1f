"""Label switching: modes that differ only in which of a mixture's components is called which."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.distributions import Mixture
from jigo.engine.faults import Fault, FaultCode
from jigo.expr import Expr
from jigo.model import Joint, Variable, family_tree, parameters_of
from jigo.planner import listed
from jigo.planner.rewrites.enumeration.summed import unsummed

if TYPE_CHECKING:
    from jigo.engine.quadrature import Integrated

# Sorting brings mirror images this much closer together, or more.
MIRRORED = 0.15
# Mirror images each hold at least this share of the mass.
BALANCED = 0.1


def switching(joint: Joint, points: Mapping[Expr, np.ndarray]) -> Fault | None:
    """The fault, if two of these points, each from a mode of its own, are mirror images."""
    for group in _exchangeable(joint):
        for a, b in combinations(_rows(group, points), 2):
            if np.linalg.norm(np.sort(a) - np.sort(b)) < MIRRORED * np.linalg.norm(a - b):
                return _fault(listed(each.name for each in group))
    return None


def may_have_switched(part: Integrated) -> bool:
    """Whether quadrature has weighed two components in both orders, and so would hide that they can swap."""
    density = part.density
    groups = [] if part.is_plate else _exchangeable(density.joint)
    for group in (each for each in groups if sum(variable.value.size for variable in each) == 2):
        first, second = _rows(group, density.unknowns_at(part.integral.nodes)).T
        if BALANCED < part.integral.weights @ (first < second) < 1 - BALANCED:
            return True
    return False


def _rows(group: list[Variable], points: Mapping[Expr, np.ndarray]) -> np.ndarray:
    return np.concatenate([points[each.value].reshape(-1, each.value.size) for each in group], axis=1)


def _fault(names: str) -> Fault:
    return Fault(
        FaultCode.LABEL_SWITCHING,
        f"there is label switching in {names}: the mixture fits as well with its components swapped",
        "No component has a meaning of its own until they are told apart. Declare their locations as one "
        'unknown with ordered=True, as in jg.prior("mu", ..., per=component, ordered=True).',
    )


def _exchangeable(joint: Joint) -> list[list[Variable]]:
    """Sets of unknowns that components might trade: each vector, and the scalars of each family."""
    inside = frozenset().union(*_in_components(joint))
    groups: dict[object, list[Variable]] = {}
    for each in joint.unknowns:
        if each.value in inside and not each.ordered and not each.distribution.discrete:
            groups.setdefault(each if each.axes else each.distribution.family, []).append(each)
    return list(groups.values())


def _in_components(joint: Joint) -> Iterator[frozenset[Expr]]:
    """The unknowns of a mixture, whether it is a Mixture, has a label for each row, or had those summed out."""
    joint, summed = unsummed(joint)
    labels = {x for x in (*summed, *(each.value for each in joint.unknowns if each.distribution.discrete)) if x.axes}
    for term in joint:
        if own := labels & term.parents:
            # An effect that has a flag of its own is no component.
            yield frozenset(x for x in term.parents if all(x.axes != label.axes for label in own))
        elif isinstance(term, Variable):
            mixtures = (each for each in family_tree(term.distribution) if isinstance(each, Mixture))
            yield from (x.unknowns for each in mixtures for part in each.components() for x in parameters_of(part))
        else:
            yield from (
                x.unknowns for x in ex.walk([term.log_density]) if x.op in (ex.logaddexp, ex.LARGEST) and x.axes
            )
