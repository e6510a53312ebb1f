"""From a joint density to a plan: the steps in their order, and a solver for what they leave."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import Joint, no_finite_density, scattered_points
from jigo.planner.checks.noiseless import refuse_noiseless
from jigo.planner.checks.propriety import refuse_improper
from jigo.planner.coordinates.density import Density
from jigo.planner.rewrite import Note, Rewrite, Step, in_turn, listed
from jigo.planner.rewrites.compress import compress
from jigo.planner.rewrites.conjugacy import eliminate_pairs
from jigo.planner.rewrites.enumeration import summing_out
from jigo.planner.rewrites.gaussian import eliminate_gaussians
from jigo.planner.rewrites.prune import prune
from jigo.planner.rewrites.separating import separate_rows
from jigo.planner.separable import is_separable
from jigo.planner.split import only, split
from jigo.records import record

STEPS: Sequence[Step] = (
    prune,
    refuse_improper,
    separate_rows,
    summing_out([compress, eliminate_gaussians, eliminate_pairs]),
)
METHODS = ("auto", "nuts", "gibbs", "metropolis", "laplace", "nested_laplace")


@record
class Plan:
    """`integrated` are the parts for quadrature, and `sampled` is all the rest."""

    method: str
    rewrite: Rewrite
    integrated: Sequence[Density]
    sampled: Joint
    notes: Sequence[Note]

    @property
    def is_approximate(self) -> bool:
        return self.method.endswith("laplace")


def make_plan(joint: Joint, method: str = "auto") -> Plan:
    if method not in METHODS:
        raise JigoError(f"method is {method!r}, but must be one of {', '.join(map(repr, METHODS))}.")
    rewrite = in_turn(joint, STEPS if method == "auto" else [_refuse_improper_only])
    left = rewrite.joint
    if not np.isfinite(ex.array(only(left, []).log_density())):
        raise no_finite_density(joint, scattered_points(joint.unknowns, 1))
    refuse_noiseless(joint, left)
    parts = split(left) if method == "auto" else []
    integrated = [Density(part) for part in parts if _suits_quadrature(part)]
    rest = [each for each in left.unknowns if not any(each in part.joint.unknowns for part in integrated)]

    # Of the reasons given for not removing an unknown, the first is enough, and none if a later step did.
    declined = {note.about: note for note in reversed(rewrite.notes) if not note.taken}
    notes = [note for note in rewrite.notes if note.taken]
    notes += [declined[each.value] for each in left.unknowns if each.value in declined]
    if len(parts) > 1:
        groups = "; ".join(listed(each.name for each in part.unknowns) for part in parts)
        notes.append(Note("Split", f"What is left falls into {len(parts)} independent parts: {groups}.", code="split"))
    return Plan(method, rewrite, integrated, only(left, rest) if rest else Joint(), notes)


def _refuse_improper_only(joint: Joint) -> Rewrite:
    refuse_improper(prune(joint).joint)
    return Rewrite(joint)


def _suits_quadrature(part: Joint) -> bool:
    if any(each.distribution.discrete for each in part.unknowns):
        return False
    return sum(each.dimension for each in part.unknowns) in (1, 2) or is_separable(part)
