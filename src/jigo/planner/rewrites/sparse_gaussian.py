"""A block of Gaussian unknowns with Normal rows, integrated out by a sparse factorisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from jigo import expr as ex
from jigo.distributions.processes.sparse_normal import SparseNormal, SparseSystem
from jigo.expr import Axis
from jigo.model import Factor, Joint, Variable, scattered_points
from jigo.numerics.sparse.gaussian import pattern_of
from jigo.planner.block.conditional import as_parts_of, conditional, densities_of, form_of, log_integral
from jigo.planner.rewrite import Declined, Rewrite, listed
from jigo.planner.split import connected, links

# Multiplications in a factorisation: if there is just one, and if quadrature or a sampler needs thousands. A long
# block may also take some for each of its unknowns.
MOST_WORK_ONCE, MOST_WORK_EACH_TIME, WORK_PER_UNKNOWN = 1e11, 1e4, 300
# With more than two numbers left, the block's own sampler is quicker. But it keeps a draw of every unknown, so a
# process longer than this is integrated out all the same, if no more than FEW numbers are left.
MOST_KEPT, FEW = 50_000, 8


def integrated_out(joint: Joint, unknowns: Sequence[Variable], sources: Sequence[Variable]) -> Rewrite:
    """`sources` are the variables whose densities hold the unknowns. Raises Declined if sampling them is better."""
    [part] = (each for each in connected(joint.unknowns, map(links, joint)) if unknowns[0] in each)
    others, size = [each for each in part if each not in unknowns], sum(each.value.size for each in unknowns)
    left = sum(each.dimension for each in others)
    is_long = size > MOST_KEPT and any(each.distribution.rank for each in unknowns)
    if left > (FEW if is_long else 2) or any(each.distribution.discrete for each in others):
        reason = (
            f"it depends on {listed(each.name for each in others)}, which quadrature cannot take, so all are sampled"
        )
        raise Declined("sampled_together", reason)
    values = [each.value for each in unknowns]
    whole = conditional(listed(each.name for each in unknowns), densities_of(sources), values)
    family = cast(SparseNormal, whole.distribution)
    most = max(MOST_WORK_EACH_TIME, WORK_PER_UNKNOWN * size) if left else MOST_WORK_ONCE
    family.system.pattern = pattern = pattern_of(family.system.design, most)
    if pattern is None:
        raise Declined("too_costly", f"the integral would take over {most:,.0f} operations each time")
    parts = whole.value
    if left and (origin := _rough_fit(family, others)) is not None:
        # Sums of squares about 0 would lose their digits, and so need rotations, which take three times as long.
        del family.system.gaussians
        family.system = SparseSystem(family.system.design.about(origin), family.system.densities)
        family.system.pattern, parts = pattern, whole.value + ex.known(origin, whole.axes)
    normalisers = (ex.total(form_of(each).log_normaliser, *each.batch[::-1]) for each in sources)
    name = listed(each.name for each in sources if each not in unknowns)
    smaller = joint.without(sources).adding(Factor(name, sum(normalisers, log_integral(family))))
    return Rewrite(smaller, (), [whole], as_parts_of(parts, values))


def _rough_fit(family: SparseNormal, others: Sequence[Variable]) -> np.ndarray | None:
    """The mean at one value of the other unknowns."""
    [multipliers] = ex.evaluate(family.given["multipliers"], scattered_points(others, 1), [cast(Axis, family.axis)])
    gaussian = family.system.gaussians.at(multipliers, tolerance=1)
    return mean if gaussian.is_proper and np.isfinite(mean := gaussian.mean()).all() else None
