"""The sampler of a planned fit: independence steps where the posterior proves close to Normal, and else NUTS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.evaluations import Evaluations
from jigo.engine.faults import Repair
from jigo.engine.nuts_chains import NutsChains
from jigo.engine.retry import Progress
from jigo.engine.survey import Survey
from jigo.engine.verdict import Verdict
from jigo.planner import Note
from jigo.samplers import Nuts, Transitions
from jigo.samplers.independence.proposal import has_a_shoulder, matched
from jigo.samplers.independence.sampler import IndependenceSampler

# The proposal has a dense covariance, and matching it takes two gradients for each dimension in each round.
MOST_DIMENSIONS = 400
# A chain this many sds farther from the proposal's mean than its own draws lie has found some other mode.
ASTRAY = 4.0
PROMISING = 1.0  # the most departure from a Normal, in NUTS's warm-up, at which independence steps are worth a try


class PlannedChains(NutsChains):
    """The search for modes holds group spreads still. So where there are some, NUTS warms up first, from many."""

    def __init__(self, survey: Survey, chains: int, seed: np.random.SeedSequence, progress: Progress) -> None:
        self._steps: tuple[IndependenceSampler, Evaluations] | None = None
        self._has_drawn = False
        is_small = survey.compiled.density.dimension <= MOST_DIMENSIONS
        self._may_try = is_small and not survey.fault and len(survey.modes) < 2
        super().__init__(survey, chains, seed, progress)
        self._may_try = False

    @property
    def is_near_normal(self) -> bool:
        return self._steps is not None

    @property
    def work(self) -> float:
        by_nuts = super().work if self._work_per_gradient else 0.0
        return by_nuts + (self._steps[1].work if self._steps else 0.0)

    def sample(self, draws: int) -> Transitions:
        if self._steps:
            sampler, evaluations = self._steps
            with evaluations.phase("sampling", draws * self._count):
                run = sampler.sample(draws)
            if sampler.is_reliable:
                self._has_drawn = True
                return run
            self._hand_over()
            self.name = "Independence steps, and then NUTS" if self._has_drawn else self.name
        return super().sample(draws)

    def repair(self, verdict: Verdict) -> Repair | None:
        if not self._steps:
            return super().repair(verdict)
        self._hand_over()
        return Repair("switched_to_nuts", self.name)

    def notes(self) -> Sequence[Note]:
        *others, last = super().notes()
        return [*others, replace(last, code="independence_steps") if self._steps else last]

    def _how(self) -> str:
        if not self._steps:
            return super()._how()
        return (
            "independence steps, since it is close to Normal. Pairs of mirrored points were proposed, and the "
            f"Metropolis-Hastings rule accepted {self._steps[0].acceptance:.0%} of them, so nothing is approximated"
        )

    def _start_in_modes(self) -> None:
        if self._may_try and not self.survey.holds_spreads:
            mode, scale = self.survey.rough_mode()
            self._try_independence(mode, np.diag(scale))
            self._may_try = False
        if not self._steps:
            super()._start_in_modes()

    def _after_warm_up(self) -> None:
        first = self.compiled
        self._try_from_nuts()
        if not self._steps:
            super()._after_warm_up()
            if self.compiled is not first:
                self._try_from_nuts()

    def _try_from_nuts(self) -> None:
        if self._may_try and isinstance(nuts := self._sampler, Nuts) and nuts.departure < PROMISING:
            self._try_independence(nuts.positions.mean(0), nuts.root, nuts.positions)

    def _try_independence(self, mean: np.ndarray, root: np.ndarray, ends: np.ndarray | None = None) -> None:
        """`ends` are where NUTS's chains stand."""
        evaluations, size = Evaluations(self.compiled, self._progress), len(mean)
        with evaluations.phase("warm-up", 10 * size + 100):
            proposal = matched(evaluations.with_gradients, mean, root, self._random)
            if not proposal or (ends is not None and proposal.distance(ends).max() > size**0.5 + ASTRAY):
                return
            sampler = IndependenceSampler(evaluations.log_densities, proposal, self._count, self._random)
            if not sampler.is_reliable:
                return
            others = self.survey.approaches(self.compiled)
            if others is not None and has_a_shoulder(evaluations.log_densities, proposal, others):
                return
        self._steps, self.name = (sampler, evaluations), "Independence steps"
        self.survey.earlier = None  # should NUTS take over, it must keep these coordinates

    def _hand_over(self) -> None:
        self._steps, self.name = None, NutsChains.name
        if not self._work_per_gradient:  # NUTS has not run yet
            self._start_in_modes()
