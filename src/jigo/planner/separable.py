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
    places = places_in(root, v)
    return places[0] if places else None


def places_in(root: Expr, v: Expr) -> tuple[Expr, ...] | None:
    """As `owner`, with a place along each of v's axes, however many those are."""
    seen = {v: tuple(axis.positions for axis in v.axes)}
    for x in ex.walk([root], lambda x: x.args if v in x.unknowns else ()):
        found = {seen[arg] for arg in x.args if arg in seen}
        if len(found) > 1:
            return None
        for places in found:
            if x.op == "take":
                places = tuple(ex.take(place, x.detail, x.args[1]) for place in places)
            elif x.op == "scatter" and len(places) == 1 and places[0] is x.args[1]:  # rows go back to their own label
                places = (x.detail.positions,)
            elif not isinstance(x.op, Op):
                gone = {x.detail, x.detail.twin} | set(x.args[0].axes + x.args[-1].axes).difference(x.axes)
                if any(gone.intersection(place.axes) for place in places):
                    return None
            seen[x] = places
    return seen.get(root)


def by_label(terms: Sequence[Factor], *plate: Expr) -> Expr:
    """The log density of each label of some unknowns on one plate."""
    result = ex.ZERO
    for term in terms:
        if places := [place for v in plate if (place := owner(term.log_density, v)) is not None]:
            result += ex.placed(term.log_density, term.axes, plate[0].axes, places[:1])
    return result
