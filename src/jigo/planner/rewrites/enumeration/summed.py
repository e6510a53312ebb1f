"""A factor that is a sum over discrete unknowns, and remembers what it is the sum of."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from jigo import expr as ex
from jigo.distributions import Mixture
from jigo.expr import Axes, Expr
from jigo.model import Factor, Joint
from jigo.planner.rewrites.enumeration.outcomes import Outcomes
from jigo.records import record


@record
class Summed(Factor):
    """The log of the sum, over the `outcomes` of each element of `over`, of the product of `terms`."""

    over: Expr = ex.ZERO
    outcomes: Outcomes = Outcomes(0, 1)
    terms: Sequence[Factor] = ()

    def map(self, change: Callable[[Expr], Expr]) -> Summed:
        return replace(self, log_density=change(self.log_density), terms=[each.map(change) for each in self.terms])


def with_components(joint: Joint) -> Joint:
    """The same density, in which each Mixture prior is also a sum over which of its components was chosen."""
    for each in joint.unknowns:
        family, x = each.distribution, each.value
        if not isinstance(family, Mixture) or family.has_atoms or each.ordered:
            continue
        if len({tuple(map(ex.as_expr, part.support())) for part in family.components()}) > 1:
            continue
        which, chosen = ex.unknown(each.name, x.axes), ex.ZERO
        for k, (log_weight, part) in enumerate(family.weighted()):
            chosen = ex.where(ex.equal(which, k), log_weight + part.log_density(x), chosen)
        share = Factor(each.name, chosen - each.term().log_density, each.batch)
        joint = joint.adding(Summed(each.name, ex.ZERO, over=which, outcomes=Outcomes(0, family.size), terms=[share]))
    return joint


def unsummed(joint: Joint, most: float = math.inf, per: Axes | None = None) -> tuple[Joint, dict[Expr, Outcomes]]:
    """With sums undone, for up to `most` combinations in all. Their unknowns are parents, but not the joint's own.

    With `per`, only sums on that plate are undone, and the combinations are those of one label.
    """
    found: dict[Expr, Outcomes] = {}

    def combinations(each: Summed) -> float:
        if per:
            return each.outcomes.count if each.over.axes == per else math.inf
        return float(each.outcomes.count) ** min(each.over.size, 20)  # enough to pass any limit, and not overflow

    while sums := [each for each in joint.factors if isinstance(each, Summed) and combinations(each) <= most]:
        least = min(sums, key=combinations)
        joint, most = joint.without([least]).adding(*least.terms), most / combinations(least)
        found[least.over] = least.outcomes
    return joint, found
