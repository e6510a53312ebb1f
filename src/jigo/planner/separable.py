"""A plate of unknowns that are independent given the data: one small problem for each label."""

from __future__ import annotations

from collections.abc import Sequence

from jigo import expr as ex
from jigo.expr import Expr
from jigo.model import Factor, Joint


def is_separable(joint: Joint) -> bool:
    if len(joint.unknowns) != 1:
        return False
    [variable] = joint.unknowns
    if len(variable.axes) != 1 or variable.ordered or variable.distribution.rank:
        return False
    return all(owner(each.term().log_density, variable.value) is not None for each in joint)


def owner(root: Expr, v: Expr) -> Expr | None:
    """For each element of `root`, the one label of v on which it depends. None if it may see several."""
    place = ex.place_read(root, v)
    return place[0] if place else None


def by_label(terms: Sequence[Factor], *plate: Expr) -> Expr:
    """The log density of each label of some unknowns on one plate."""
    result = ex.ZERO
    for term in terms:
        if places := [place for v in plate if (place := owner(term.log_density, v)) is not None]:
            result += ex.placed(term.log_density, term.axes, plate[0].axes, places[:1])
    return result
