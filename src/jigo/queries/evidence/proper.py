"""The evidence is the likelihood's average under the prior, so the prior must integrate to 1."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Factor, Joint, Variable
from jigo.planner import listed
from jigo.queries.evidence.integral import drawn

# Draws of the prior with which to look for invalid values, and the most numbers that they may take.
PROBES, LEAST_PROBES, MOST_PROBED = 20_000, 100, 10**7


def require_proper(joint: Joint) -> None:
    if improper := [each.name for each in joint.unknowns if not each.distribution.proper]:
        raise JigoError(
            f"There is no evidence, and no Bayes factor, since the prior of {listed(improper)} is improper. A flat "
            "density has an arbitrary height, by which the evidence would be multiplied. Give a proper prior, "
            "with a width that you believe: the answer depends on it."
        )
    for guard in (each for each in joint.factors if each.guards_a_parameter):
        ancestors = _ancestors(joint, guard)
        size = sum(x.size for x in ex.walk([guard.log_density]) if x.unknowns) + sum(v.value.size for v in ancestors)
        count = min(max(MOST_PROBED // size, LEAST_PROBES), PROBES)
        is_invalid = np.isnan(ex.evaluate(guard.log_density, drawn(ancestors, {}, count))).reshape(count, -1).any(1)
        if is_invalid.any():
            names = listed(each.name for each in ancestors if each.value in guard.parents)
            raise JigoError(
                f"There is no evidence, since about {100 * is_invalid.mean():.2g}% of the prior of {names} gives "
                f"{guard.name} an invalid parameter. The fit cut that part off, so what is left of the prior does "
                "not integrate to 1. Keep the parameter valid, with jg.exp, jg.logistic or jg.Truncated."
            )


def _ancestors(joint: Joint, factor: Factor) -> list[Variable]:
    needed = set(factor.parents)
    for variable in reversed(joint.unknowns):
        if variable.value in needed:
            needed |= variable.parents
    return [each for each in joint.unknowns if each.value in needed]
