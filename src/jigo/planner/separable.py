"""A plate of unknowns that are independent given the data: one small problem for each label."""

from __future__ import annotations

from collections.abc import Sequence

from jigo import expr as ex
from jigo.expr import Expr, Op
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
    [axis] = v.axes
    seen: dict[Expr, Expr] = {}
    for x in ex.walk([root], lambda x: x.args if x.unknowns else ()):
        places = {seen[arg] for arg in x.args if arg.unknowns}
        if x is v:
            seen[x] = axis.positions
        elif len(places) > 1:
            return None
        elif places:
            place = places.pop()
            if x.op == "take":
                place = ex.take(place, x.detail, x.args[1])
            elif not (isinstance(x.op, Op) or (x.op in ("total", "peak") and x.detail not in place.axes)):
                return None
            seen[x] = place
    return seen.get(root)


def by_label(terms: Sequence[Factor], v: Expr) -> Expr:
    """The log density of each label of v."""
    result = ex.ZERO
    for term in terms:
        if (place := owner(term.log_density, v)) is not None:
            result += ex.placed(term.log_density, term.axes, v.axes, [place])
    return result
