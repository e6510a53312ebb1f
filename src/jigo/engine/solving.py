"""Carrying out a plan: quadrature for the parts that suit it, and one solver for all the rest."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo.engine.exchangeable import identified
from jigo.engine.part import Budget, Part
from jigo.engine.parts import LaplacePart, QuadraturePart, laplace_note
from jigo.engine.quadrature import integrated
from jigo.model import Joint, Variable
from jigo.numerics.quadrature import Unreliable
from jigo.planner import Density, Note, Plan, block_note, group_effects, listed, quadrature_notes, sampling_notes

# An earlier fit's draws of an unknown, shaped (draw, *its value's axes), from which NUTS may start.
Earlier = Callable[[Variable], np.ndarray | None]


def solve(
    plan: Plan,
    chains: int,
    draws: int,
    seed: np.random.SeedSequence,
    check: bool,
    earlier: Earlier | None = None,
    saved: Callable[[Joint], Part | None] = lambda _: None,
) -> tuple[list[Part], list[Note]]:
    """The solved parts, and notes on what was tried along the way.

    `saved` may give the draws of what is left for a sampler, so that none need run.
    """
    parts, notes, rest = list[Part](), [], plan.sampled
    if plan.method != "auto":  # which may thin its draws
        Budget(chains, draws, check).require_room(sum(each.value.size for each in rest.unknowns))
    for density in plan.integrated:
        try:
            joint, said = identified(density.joint)
            parts.append(QuadraturePart(integrated(Density(joint) if said else density)))
            notes += said
        except Unreliable as reason:
            joint = density.joint
            text = f"{listed(each.name for each in joint.unknowns)}: {str(reason).rstrip('.')}."
            notes.append(Note("Quadrature", text, taken=False, code="quadrature_unreliable"))
            rest = Joint(
                rest.unknowns + joint.unknowns, rest.observations + joint.observations, rest.factors + joint.factors
            )
    if rest.unknowns and not plan.is_approximate:
        rest, said = identified(rest)
        notes += said
    if plan.method == "laplace" and rest.unknowns:
        from jigo.engine.laplace_approximation import laplace

        parts.append(LaplacePart(plan.rewrite.joint, laplace(plan.rewrite.joint)))
    elif plan.is_approximate and rest.unknowns:
        from jigo.engine.block.nested_laplace import NestedLaplacePart

        parts.append(NestedLaplacePart(rest, chains, draws))
    elif part := saved(rest):
        parts.append(part)
    elif rest.unknowns:
        part, tried = _sampled(rest, plan.method, Budget(chains, draws, check), seed, earlier)
        parts, notes = [*parts, part], [*notes, *tried]
    return parts, notes


def planned_notes(plan: Plan) -> list[Note]:
    """What the solvers would do, as far as that is known before they run."""
    notes = [note for density in plan.integrated for note in quadrature_notes(density)]
    if not plan.sampled.unknowns:
        return notes
    if plan.method == "laplace":
        return [*notes, laplace_note(plan.sampled)]
    if plan.is_approximate:
        text = "Given the spreads, the posterior of the effects and processes is replaced by a sparse Normal."
        return [*notes, Note("Approximate", text, code="nested_laplace")]
    from jigo.planner.block.division import sampled_block

    if plan.method == "auto" and (found := sampled_block(plan.sampled)):
        return [*notes, block_note(found[0])]
    effects = group_effects(plan.sampled) if plan.method == "auto" else ()
    sampler = {"gibbs": "Gibbs sweeps", "metropolis": "Metropolis"}.get(plan.method, "NUTS")
    if plan.method != "gibbs" and _has_discrete(plan.sampled):
        sampler += ", with Gibbs steps for the discrete unknowns"
    elif plan.method == "auto":
        sampler += ", or by independence steps if it proves close to Normal"
    centring = dict.fromkeys(each.value for each in effects)
    return [*notes, *sampling_notes(Density(plan.sampled), sampler, centring)]


def _sampled(
    joint: Joint, method: str, budget: Budget, seed: np.random.SeedSequence, earlier: Earlier | None
) -> tuple[Part, list[Note]]:
    from jigo.engine.compile_progress import sampling_progress
    from jigo.engine.ladder import descend
    from jigo.engine.problem import Problem

    known = {each.value: x for each in joint.unknowns if earlier and (x := earlier(each)) is not None}
    starts = known if len(known) == len(joint.unknowns) else None
    with sampling_progress() as report:
        return descend(Problem(joint, method, seed.spawn(1)[0], report, starts), budget)


def _has_discrete(joint: Joint) -> bool:
    return any(each.distribution.discrete for each in joint.unknowns)
