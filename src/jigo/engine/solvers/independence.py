"""Independence steps, for a posterior that proves close to Normal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.checked import beyond_one_chain, checked
from jigo.engine.compiled import Compiled
from jigo.engine.evaluations import Evaluations
from jigo.engine.faults import Fault, FaultCode
from jigo.engine.modes.line_probes import AT_THE_MODE, Climber, balanced_scale
from jigo.engine.part import Budget, Part
from jigo.engine.problem import Problem
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.planner import Note, sampling_notes
from jigo.samplers import Transitions
from jigo.samplers.independence.proposal import has_a_shoulder, matched
from jigo.samplers.independence.sampler import IndependenceSampler

# The proposal has a dense covariance, and matching it takes two gradients for each dimension in each round.
MOST_DIMENSIONS = 400
FAR_FROM_NORMAL = Fault(FaultCode.UNSUITED, "the posterior is not close enough to Normal")


def suits(problem: Problem) -> bool:
    return problem.is_planned and not problem.has_discrete and problem.dimension <= MOST_DIMENSIONS


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    if beyond_one_chain(problem) or len(problem.modes) > 1:
        return FAR_FROM_NORMAL
    search, random = problem.search, problem.new_random()
    evaluations, (mode, scale) = Evaluations(problem.compiled, problem.progress), _rough_mode(problem, random)
    with evaluations.phase("warm-up", 10 * len(mode) + 100):
        if not (proposal := matched(evaluations.with_gradients, mode, np.diag(scale), random)):
            return FAR_FROM_NORMAL
        sampler = IndependenceSampler(evaluations.log_densities, proposal, budget.chains, random)
        approaches = np.array([mode, *(search.candidates[0].approaches if search else ())])
        if not sampler.is_reliable or (search and has_a_shoulder(evaluations.log_densities, proposal, approaches)):
            return FAR_FROM_NORMAL
    found = checked(problem, IndependenceChains(problem.compiled, sampler, evaluations, budget.chains), budget)
    return found if sampler.is_reliable else Fault(FaultCode.STUCK_CHAIN, "a chain stuck in a tail")


def _rough_mode(problem: Problem, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A position near the only mode, and rough sds there."""
    if problem.search:
        return problem.search.candidates[0].position, problem.search.scale
    compiled, anything = problem.compiled, np.full(problem.dimension, 1e30)
    scale = balanced_scale(compiled, problem.anchors[0], anything, random)
    [mode], _ = Climber(compiled).ascend(problem.anchors, scale, AT_THE_MODE)
    return mode, balanced_scale(compiled, mode, anything, random)


class IndependenceChains:
    name, is_near_normal = "Independence steps", True

    def __init__(self, compiled: Compiled, sampler: IndependenceSampler, evaluations: Evaluations, count: int) -> None:
        self.joint, self.compiled, self._count = compiled.joint, compiled, count
        self.sampler, self.evaluations = sampler, evaluations

    @property
    def work(self) -> float:
        return self.evaluations.work

    def sample(self, draws: int) -> Transitions:
        with self.evaluations.phase("sampling", draws * self._count):
            return self.sampler.sample(draws)

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self.compiled.unknowns(transitions.position)

    def repair(self, verdict: Verdict) -> None:
        return None

    def notes(self) -> Sequence[Note]:
        how = (
            "independence steps, since it is close to Normal. Pairs of mirrored points were proposed, and the "
            f"Metropolis-Hastings rule accepted {self.sampler.acceptance:.0%} of them, so nothing is approximated"
        )
        *others, last = sampling_notes(self.compiled.density, how, self.compiled.centring)
        return [*others, replace(last, code="independence_steps")]
