"""Carrying out a plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jigo.display import progress
from jigo.engine.integration import Integrated, integrated
from jigo.model import Joint
from jigo.numerics.quadrature import Unreliable
from jigo.planner import Note, Plan, listed

if TYPE_CHECKING:
    from jigo.engine.persistence import Sampled


@dataclass(frozen=True)
class Solution:
    """`notes` says where quadrature was tried and given up."""

    integrated: Sequence[Integrated]
    sampled: Sampled | None
    notes: Sequence[Note]


def solve(plan: Plan, chains: int, draws: int, seed: np.random.SeedSequence, check: bool) -> Solution:
    parts, notes, rest = [], [], plan.sampled
    for density in plan.integrated:
        try:
            parts.append(integrated(density))
        except Unreliable as reason:
            joint = density.joint
            names = listed(each.name for each in joint.unknowns)
            notes.append(Note("Quadrature", f"{names}: {str(reason).rstrip('.')}.", taken=False))
            rest = Joint(
                rest.unknowns + joint.unknowns, rest.observations + joint.observations, rest.factors + joint.factors
            )
    if not rest.unknowns:
        return Solution(parts, None, notes)

    # With these come LLVM and numba.
    from jigo.engine.hamiltonian import NutsChains
    from jigo.engine.persistence import until_it_passes

    with progress() as report:
        sampled = until_it_passes(NutsChains(rest, chains, seed, report, plan.method == "auto"), draws, check)
    return Solution(parts, sampled, notes)
