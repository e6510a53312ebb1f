"""Whether discrete unknowns are summed out before the continuous ones are integrated, or after.

A change point is best left until its rates are gone. A mixture's labels must go first, since
integrating out the components would tie every row to every other.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.errors import JigoError, JigoWarning
from jigo.model import Joint, Variable, parameters_of, scattered_points
from jigo.planner.rewrite import Rewrite, Step, in_turn, listed
from jigo.planner.rewrites.branch_splitting import split_branches
from jigo.planner.rewrites.enumeration.step import sum_out
from jigo.planner.split import MOST_TIED


def summing_out(integrals: Sequence[Step]) -> Step:
    """These steps, with the sums wherever among them they leave least."""

    def step(joint: Joint) -> Rewrite:
        if not any(each.distribution.discrete for each in joint.unknowns):
            return in_turn(joint, integrals)
        routes: list[Sequence[Step]] = [(sum_out, *integrals)]
        if _stays_proper(joint) and not all(each.distribution.discrete for each in joint.unknowns):
            routes.append((lambda x: Rewrite(split_branches(x)), *integrals, sum_out))
        first, *others = (in_turn(joint, route) for route in routes)
        if any(each.distribution.discrete and each.dimension > MOST_TIED for each in first.joint.unknowns):
            # An integral would tie together all the labels of a plate that stays, so that they could only move singly.
            first = in_turn(joint, (sum_out, integrals[0]))
        best = min([first, *filter(_has_no_discrete, others)], key=_left)
        _warn_of_invalid(joint, best.joint)
        _refuse_unseen(best.joint)
        return best

    return step


def _warn_of_invalid(before: Joint, after: Joint) -> None:
    """A solver counts the invalid parameters that it meets, but cannot see those inside a sum."""
    summed = {x.value for x in before.unknowns if x.distribution.discrete} - {x.value for x in after.unknowns}
    guards = [each for each in before.factors if each.is_guard and each.parents & summed]
    if not guards:
        return
    size = sum(each.value.size for each in before.unknowns) + max(each.log_density.size for each in guards)
    points = scattered_points(before.unknowns, min(1 + 10**6 // size, 256), reach=8)
    if names := [each.name for each in guards if np.isnan(ex.evaluate(each.log_density, points)).any()]:
        warnings.warn(
            f"A parameter of {listed(names)} is invalid for some outcomes of a discrete unknown. Those count as "
            "impossible, which truncates the prior. If that is not meant, keep the parameter in its domain.",
            JigoWarning,
            stacklevel=2,
        )


def _refuse_unseen(joint: Joint) -> None:
    """Under an outcome in which no data sees a flat unknown, the density levels off however far that goes."""
    for flat in (each for each in joint.unknowns if isinstance(each.distribution, Flat) and each.value.size):
        points = scattered_points(joint.unknowns, 1)
        far = np.repeat(points[flat.value], 2, axis=0)
        far.reshape(2, -1)[:, -1] = 1e40, 1e50
        near, farther = ex.evaluate(joint.log_density(), points | {flat.value: far})
        if np.isfinite(near) and near == farther:
            raise JigoError(
                f"The posterior is improper in {flat.name}: the prior is flat, and for some outcomes of the discrete "
                "unknowns no row says anything of it. Use a proper prior, such as a wide Normal."
            )


def _has_no_discrete(rewrite: Rewrite) -> bool:
    return not any(each.distribution.discrete for each in rewrite.joint.unknowns)


def _left(rewrite: Rewrite) -> tuple[bool, int]:
    return not _has_no_discrete(rewrite), sum(each.dimension for each in rewrite.joint.unknowns)


def _stays_proper(joint: Joint) -> bool:
    """Whether no outcome can cut a flat prior off from the data, which would make its integral infinite."""
    discrete = {each.value for each in joint.unknowns if each.distribution.discrete}
    unbounded = set[ex.Expr]()
    for flat in joint.unknowns:
        if flat.distribution.proper and unbounded.isdisjoint(flat.parents):
            continue
        unbounded.add(flat.value)
        for child in (each for each in joint.children(flat) if each.parents & discrete):
            inputs = parameters_of(child.distribution) if isinstance(child, Variable) else [child.log_density]
            for x in (x for x in inputs if flat.value in x.unknowns and x.unknowns & discrete):
                form = ex.linear_form(x, [flat.value])
                if form is None or any(term.coefficient.unknowns & discrete for term in form.terms):
                    return False
    return True
