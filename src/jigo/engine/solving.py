"""Carrying out a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from jigo.engine.integration import Integrated, integrated
from jigo.engine.modes.switching import may_have_switched
from jigo.model import Joint, Variable
from jigo.numerics.quadrature import Unreliable
from jigo.planner import Note, Plan, listed
from jigo.records import record

if TYPE_CHECKING:
    from jigo.engine.laplace import Approximation
    from jigo.engine.persistence import Sampled

# For each method, what makes its Chains from (survey, chains, seed, progress). They go by name, since with
# them come LLVM and numba.
SAMPLERS = {
    "auto": "jigo.engine.planned_chains:PlannedChains",
    "nuts": "jigo.engine.hamiltonian:NutsChains",
    "metropolis": "jigo.engine.kernel_chains:MetropolisChains",
    "gibbs": "jigo.engine.gibbs.sweeping:GibbsChains",
}
# The same, where some unknown is discrete.
DISCRETE_SAMPLERS = SAMPLERS | {
    "auto": "jigo.engine.gibbs.alternating:alternating_chains",
    "nuts": "jigo.engine.gibbs.alternating:alternating_chains",
    "metropolis": "jigo.engine.gibbs.sweeping:MetropolisWithinGibbs",
}

FOR_DIAGNOSIS = 100  # draws of a fit that is sure to be refused

# An earlier fit's draws of an unknown, shaped (draw, *its value's axes), from which NUTS may start.
Earlier = Callable[[Variable], np.ndarray | None]


@record
class Solution:
    """`notes` says where quadrature was tried and given up, and what the search for modes found."""

    integrated: Sequence[Integrated]
    sampled: Sampled | None
    notes: Sequence[Note]
    approximation: Approximation | None = None


def solve(
    plan: Plan,
    chains: int,
    draws: int,
    seed: np.random.SeedSequence,
    check: bool,
    earlier: Earlier | None = None,
    saved: Callable[[Joint], Sampled | None] = lambda _: None,
) -> Solution:
    """`saved` may give the draws of what is left for a sampler, so that none need run."""
    parts, notes, rest = [], [], plan.sampled
    for density in plan.integrated:
        try:
            if may_have_switched(part := integrated(density)):
                raise Unreliable("a mixture's components have mass in both orders, which may be label switching")
            parts.append(part)
        except Unreliable as reason:
            joint = density.joint
            names = listed(each.name for each in joint.unknowns)
            notes.append(Note("Quadrature", f"{names}: {str(reason).rstrip('.')}.", taken=False))
            rest = Joint(
                rest.unknowns + joint.unknowns, rest.observations + joint.observations, rest.factors + joint.factors
            )
    if plan.method != "laplace" and (sampled := saved(rest)):
        return Solution(parts, sampled, notes)
    if not rest.unknowns:
        return Solution(parts, None, notes)
    if plan.method == "laplace":
        from jigo.engine.laplace import laplace

        return Solution(parts, None, notes, laplace(plan.rewrite.joint))

    from jigo.engine.first_use import sampling_progress
    from jigo.engine.persistence import until_it_passes
    from jigo.engine.survey import Survey
    from jigo.planner.standardised import Unstandardised, unstandardised

    has_discrete = any(each.distribution.discrete for each in rest.unknowns)
    make_chains = resolve_name((DISCRETE_SAMPLERS if has_discrete else SAMPLERS)[plan.method])
    known = {each.value: x for each in rest.unknowns if earlier and (x := earlier(each)) is not None}

    def sample(form: Unstandardised, *tried: str) -> Solution:
        for_survey, for_chains = seed.spawn(2)
        with sampling_progress() as report:
            survey = Survey(form.joint, plan.method == "auto", for_survey)
            survey.earlier = form.from_declared(known) if len(known) == len(rest.unknowns) else None
            started = make_chains(survey, chains, for_chains, report)
            count = min(draws, FOR_DIAGNOSIS) if check and survey.fault else draws
            found = until_it_passes(started, count, check, lambda x, run: survey.judge(x, run, form.as_declared(x)))
        if form.forms and ((check and not found.verdict.passes) or form.has_lost_digits(found.values)):
            fault = found.verdict.complaint or "a spread was lost in rounding beside its location"
            return sample(Unstandardised(rest, {}), f"{fault}, so it began again with the effects as written")
        found = replace(found, values=form.as_declared(found.values), remedies=[*tried, *found.remedies], survey=survey)
        return Solution(parts, found, [*notes, *form.notes(), *survey.notes()])

    return sample(unstandardised(rest, plan.method))
