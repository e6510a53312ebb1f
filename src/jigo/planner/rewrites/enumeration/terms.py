"""The terms of a density that go into a sum over a discrete unknown, each with the element of it that it reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Univariate
from jigo.distributions.anywhere import Anywhere, AnyWhole
from jigo.expr import Axis, Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.rewrite import Declined, has_unsolved_child
from jigo.planner.rewrites.enumeration.outcomes import Outcomes
from jigo.planner.rewrites.enumeration.summed import Summed


def term_of(each: Variable | Factor, joint: Joint) -> Factor:
    if (
        isinstance(each, Variable)
        and each in joint.unknowns
        and each.distribution.discrete
        and not each.distribution.rank
    ):
        family = each.distribution
        assert isinstance(family, Univariate)
        if any(end.unknowns or end.axes for end in map(ex.as_expr, family.support())):
            inside = ex.as_expr(family.contains(each.value))
            return Factor(each.name, ex.where(inside, family.log_density(each.value), -np.inf), each.axes)
    return each.term()


def opened(term: Factor, v: Expr) -> Iterator[Factor]:
    """A term that seems to tie v's elements together, as the parts of which it is only the sum."""
    stack = [(ex.ONE, term.log_density, term.axes)]
    while stack:
        weight, x, axes = stack.pop()
        is_tied = v in x.unknowns and ex.place_read(x, v) is None
        if is_tied and x.op in (ex.add, ex.subtract, ex.negative):
            stack += [(weight, arg, axes) for arg in x.args[:-1]]
            stack.append((weight if x.op is ex.add else -weight, x.args[-1], axes))
        elif is_tied and x.op is ex.multiply and not all(v in arg.unknowns for arg in x.args):
            outer, inner = sorted(x.args, key=lambda arg: v in arg.unknowns)
            stack.append((weight * outer, inner, axes))
        elif is_tied and x.op is ex.TOTAL and x.detail not in axes:
            stack.append((weight, x.args[0], (*axes, x.detail)))
        else:
            yield term if isinstance(term, Summed) and x is term.log_density else Factor(term.name, weight * x, axes)


def support_only(child: Variable, v: Expr, finite: Mapping[Expr, Outcomes]) -> Variable:
    if found := finite.get(child.value):
        lower, upper = ex.constant(found.lower), ex.constant(found.lower + found.count - 1)
        return replace(child, distribution=AnyWhole.unchecked(lower=lower, upper=upper))
    lower, upper = map(ex.as_expr, child.distribution.support())
    if v in lower.unknowns | upper.unknowns:
        raise Declined("decides_support", f"it decides which values {child.name} can take")
    if child.distribution.discrete or child.distribution.rank or child.ordered:
        raise has_unsolved_child(child)
    return replace(child, distribution=Anywhere.unchecked(lower=lower, upper=upper))


def by_element(x: Expr, term: Factor, v: Expr, places: Sequence[Expr] | None, outcome: Axis) -> Expr:
    """A term's sum for each element of v and each outcome."""
    own = tuple(axis.positions for axis in v.axes)
    if places is None or tuple(places) == own:
        return ex.placed(x, term.axes, v.axes, own)
    if len(places) == 1 and places[0].axes and v.axes[0] not in term.axes:  # so that it is still seen to be by label
        rest = (axis for axis in term.axes if axis not in places[0].axes)
        return ex.scatter(ex.total(x, *rest), v.axes[0], places[0], (*v.axes, outcome))
    return ex.placed(x, (*term.axes, outcome), (*v.axes, outcome), (*places, outcome.positions))
