"""From warmed-up chains to a `Part` whose draws have passed every check, or to the `Fault` that they failed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.discrete.stuck_flags import stuck_flag
from jigo.engine.faults import Fault, FaultCode
from jigo.engine.modes.search import MOST_MODES
from jigo.engine.part import Budget, Part
from jigo.engine.parts import SampledPart
from jigo.engine.problem import Problem
from jigo.engine.retry import FAR_SHORT, Chains, until_it_passes
from jigo.engine.second_opinion import BATCHES, MOST_COMPARED, second_opinion
from jigo.engine.verdict import Verdict, judge
from jigo.limits import MEMORY_BLOCK
from jigo.planner import Note, listed
from jigo.samplers import Transitions

FOR_DIAGNOSIS = 100  # draws of a fit that is sure to be refused
# The second opinion may take this many operations, or this share of the sampler's, within these counts of proposals.
OPINION_WORK, OPINION_SHARE, FEWEST_PROPOSALS, MOST_PROPOSALS = 4e6, 0.1, 64, 8192
PROPOSAL_WORK = 500  # besides its density
ONE_MODE = "Give it a prior that rules out all modes but one"


def checked(
    problem: Problem,
    chains: Chains,
    budget: Budget,
    is_audited: bool = False,
    flaw: Fault | None = None,
    has_a_rival: bool = False,
) -> Part | Fault:
    """A solver that `is_audited` has searched, and had a second opinion, in its own way. A `flaw` fails any draws."""
    is_hasty = not (is_audited or budget.is_last) and problem.is_small
    doubted = not is_audited and not problem.is_log_concave

    def judged(values: Values, run: Transitions) -> Verdict:
        verdict = judge(problem.joint, values, run)
        if flaw:
            return verdict.failing(flaw)
        if verdict.fault is FaultCode.HIGH_RHAT and doubted and len(problem.modes) > 1:
            return replace(verdict, remedy=f"The posterior has {len(problem.modes)} separate modes. {_remedy(problem)}")
        if verdict.passes and problem.has_discrete and (stuck := stuck_flag(problem.joint, values)):
            return verdict.failing(stuck)
        return _audited(problem, verdict, values, chains.work, is_hasty) if verdict.passes and doubted else verdict

    count = min(budget.draws, FOR_DIAGNOSIS) if budget.check and flaw else budget.draws
    found = until_it_passes(chains, count, budget.check, judged, is_hasty, has_a_rival)
    verdict, notes = found.verdict, [] if is_audited else [_search_note(problem)]
    if doubted and verdict.passes:
        text = "Importance sampling from wider proposals, out to the priors, found no mass that the draws had missed."
        notes.append(Note("Second opinion", text, code="second_opinion"))
    part = SampledPart(replace(found, checks=notes))
    return Fault(verdict.fault, verdict.complaint, verdict.remedy, part) if verdict.fault and budget.check else part


def beyond_one_chain(problem: Problem) -> Fault | None:
    """What, if anything, would keep a chain of local steps from parts of this posterior."""
    search = problem.search
    if search and search.has_too_many:
        name = problem.compiled.name_at(
            int(np.argmax(np.ptp([x.position for x in search.candidates], 0) / search.scale))
        )
        complaint = f"the posterior has more than {MOST_MODES} separate modes, such as in {name}"
        remedy = "Use priors that rule most of them out: make an unknown whose sign is arbitrary positive, for one."
        return Fault(FaultCode.TOO_MANY_MODES, complaint, remedy)
    if search and len(search.major) > 1 and problem.is_small:
        return Fault(FaultCode.UNSUITED, "it has several modes")
    if problem.is_planned and not problem.is_log_concave and problem.components.are_unlike:
        return Fault(FaultCode.UNSUITED, "it has a different shape under each outcome of a switch or a Mixture")
    return None


def _audited(problem: Problem, verdict: Verdict, values: Values, spent: float, is_strict: bool) -> Verdict:
    whole, random = problem.whole, problem.new_random()
    size, held = whole.density.dimension, verdict.divergent.size
    if not size:
        return verdict
    share = OPINION_SHARE if size <= MOST_COMPARED else OPINION_SHARE / 5  # only a gross fault can show there
    count = max(OPINION_WORK, share * spent) / (whole.density.work + PROPOSAL_WORK)
    count = int(min(np.clip(count, FEWEST_PROPOSALS, MOST_PROPOSALS), max(MEMORY_BLOCK / size, 16)))
    stride = max(held // (MOST_PROPOSALS // 2 if size <= MOST_COMPARED else max(count // 2, BATCHES)), 1)
    draws = whole.positions({x: each[::stride] for x, each in values.items()})
    draws = draws[np.isfinite(draws).all(1)]  # a draw may have rounded on to its bound
    if whole.discrete:
        draws += whole.is_discrete * random.random(draws.shape)
    if len(draws) < BATCHES:
        return verdict
    found = second_opinion(draws, whole.log_densities, problem.components.hints, problem.wide, count, is_strict, random)
    if found is None:
        return verdict
    complaint = (
        f"importance sampling found mass that the chains had missed, far out in {whole.name_at(found.coordinate)}"
    )
    verdict = verdict.failing(Fault(FaultCode.MISSED_MODE, complaint, _remedy(problem)))
    return replace(verdict, shortfall=max(found.ratio, FAR_SHORT))


def _remedy(problem: Problem) -> str:
    return ONE_MODE + ("." if problem.is_planned else ', or use method="auto", which weights them.')


def _search_note(problem: Problem) -> Note:
    search, surrogate = problem.search, problem.surrogate
    held = (
        f" That is at one likely value of {listed(x.detail for x in surrogate.held)}."
        if surrogate and surrogate.held
        else ""
    )
    if not problem.compiled.density.dimension:
        text = "Discrete unknowns cannot be climbed, so chains start from draws of the priors."
        return Note("Search", text, code="prior_starts")
    if search is None:
        text = "The density is log-concave, so it has one mode, and no other was looked for."
        return Note("Search", text + held, code="log_concave")
    kept = len(problem.modes) or len(search.major)
    text = f"Climbs from {search.starts} dispersed starts found {'one mode' if kept == 1 else f'{kept} modes'}"
    if others := search.found - kept:
        text += f", and {others} more of little weight"
    return Note("Search", f"{text}.{held}", code="one_mode" if kept == 1 else "several_modes")
