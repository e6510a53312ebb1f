"""Carrying out a plan: quadrature for the parts that suit it, and one solver for all the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jigo.engine.faults import Repair
from jigo.engine.modes.switching import may_have_switched
from jigo.engine.part import Part
from jigo.engine.parts import LaplacePart, QuadraturePart, SampledPart, laplace_note
from jigo.engine.quadrature import integrated
from jigo.model import Joint, Variable
from jigo.numerics.quadrature import Unreliable
from jigo.planner import Density, Note, Plan, group_effects, listed, quadrature_notes, sampling_notes

if TYPE_CHECKING:
    from jigo.engine.retry import Chains

FOR_DIAGNOSIS = 100  # draws of a fit that is sure to be refused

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
    for density in plan.integrated:
        try:
            if may_have_switched(found := integrated(density)):
                raise Unreliable("a mixture's components have mass in both orders, which may be label switching")
            parts.append(QuadraturePart(found))
        except Unreliable as reason:
            joint = density.joint
            text = f"{listed(each.name for each in joint.unknowns)}: {str(reason).rstrip('.')}."
            notes.append(Note("Quadrature", text, taken=False, code="quadrature_unreliable"))
            rest = Joint(
                rest.unknowns + joint.unknowns, rest.observations + joint.observations, rest.factors + joint.factors
            )
    if plan.method == "laplace" and rest.unknowns:
        from jigo.engine.laplace_approximation import laplace

        parts.append(LaplacePart(plan.rewrite.joint, laplace(plan.rewrite.joint)))
    elif part := saved(rest):
        parts.append(part)
    elif rest.unknowns:
        part, tried = _sampled(rest, plan.method, chains, draws, seed, check, earlier)
        parts, notes = [*parts, part], [*notes, *tried]
    return parts, notes


def planned_notes(plan: Plan) -> list[Note]:
    """What the solvers would do, as far as that is known before they run."""
    notes = [note for density in plan.integrated for note in quadrature_notes(density)]
    if not plan.sampled.unknowns:
        return notes
    if plan.method == "laplace":
        return [*notes, laplace_note(plan.sampled)]
    from jigo.planner.coordinates.standardised import unstandardised

    form = unstandardised(plan.sampled, plan.method)
    effects = group_effects(form.joint) if plan.method == "auto" else ()
    sampler = {"gibbs": "Gibbs sweeps", "metropolis": "Metropolis"}.get(plan.method, "NUTS")
    if plan.method != "gibbs" and _has_discrete(plan.sampled):
        sampler += ", with Gibbs steps for the discrete unknowns"
    elif plan.method == "auto":
        sampler += ", or by independence steps if it proves close to Normal"
    centring = dict.fromkeys(each.value for each in effects)
    return [*notes, *form.notes(), *sampling_notes(Density(plan.sampled), sampler, centring)]


def _sampled(
    joint: Joint,
    method: str,
    chains: int,
    draws: int,
    seed: np.random.SeedSequence,
    check: bool,
    earlier: Earlier | None,
) -> tuple[Part, list[Note]]:
    from jigo.engine.compile_progress import sampling_progress
    from jigo.engine.retry import until_it_passes
    from jigo.engine.survey import Survey
    from jigo.planner.coordinates.standardised import Unstandardised, unstandardised

    make_chains = _sampler(method, _has_discrete(joint))
    known = {each.value: x for each in joint.unknowns if earlier and (x := earlier(each)) is not None}

    def sample(form: Unstandardised, *tried: Repair) -> tuple[Part, list[Note]]:
        for_survey, for_chains = seed.spawn(2)
        with sampling_progress() as report:
            survey = Survey(form.joint, method == "auto", for_survey)
            survey.earlier = form.from_declared(known) if len(known) == len(joint.unknowns) else None
            started = make_chains(survey, chains, for_chains, report)
            count = min(draws, FOR_DIAGNOSIS) if check and survey.fault else draws
            found = until_it_passes(started, count, check, lambda x, run: survey.judge(x, run, form.as_declared(x)))
        if form.forms and ((check and not found.verdict.passes) or form.has_lost_digits(found.values)):
            fault = found.verdict.complaint or "a spread was lost in rounding beside its location"
            repair = Repair("as_written", f"{fault}, so it began again with the effects as written")
            return sample(Unstandardised(joint, {}), repair)
        found = replace(found, values=form.as_declared(found.values), repairs=[*tried, *found.repairs], survey=survey)
        return SampledPart(found), [*form.notes(), *survey.notes()]

    return sample(unstandardised(joint, method))


def _sampler(method: str, has_discrete: bool) -> Callable[..., Chains]:
    """What makes the chains from (survey, chains, seed, progress). Each is imported late, as it loads machine code."""
    if method == "gibbs" or (method == "metropolis" and has_discrete):
        from jigo.engine.gibbs.sweeping import GibbsChains, MetropolisWithinGibbs

        return GibbsChains if method == "gibbs" else MetropolisWithinGibbs
    if has_discrete:
        from jigo.engine.gibbs.alternating import alternating_chains

        return alternating_chains
    from jigo.engine.kernel_chains import MetropolisChains
    from jigo.engine.nuts_chains import NutsChains
    from jigo.engine.planned_chains import PlannedChains

    samplers: dict[str, Callable[..., Chains]] = {
        "auto": PlannedChains,
        "nuts": NutsChains,
        "metropolis": MetropolisChains,
    }
    return samplers[method]


def _has_discrete(joint: Joint) -> bool:
    return any(each.distribution.discrete for each in joint.unknowns)
