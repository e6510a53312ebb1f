"""Gibbs sweeps over every unknown of a joint density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.gibbs.assembly import Assembly
from jigo.engine.gibbs.coordinates import (
    finite_starts,
    flattened,
    given_the_discrete,
    values_at,
    walls,
)
from jigo.engine.gibbs.starts import FREED, untrapped, warm_up
from jigo.engine.gibbs.wording import sweep_notes
from jigo.engine.persistence import Progress
from jigo.engine.survey import Survey
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import supports_of
from jigo.planner import Density, Note
from jigo.planner.cases import by_cases
from jigo.planner.compress import compress
from jigo.planner.conditionals import Search, Step, searches, sweep_of
from jigo.samplers import Transitions
from jigo.samplers.sweeps import Sweeps


class GibbsChains:
    """Positions in its Transitions hold the unknowns in the order of the sweep, some in free coordinates."""

    name, metropolis = "Gibbs", False

    def __init__(self, survey: Survey, chains: int, seed: np.random.SeedSequence, progress: Progress) -> None:
        self.joint = joint = survey.joint
        self._count, self._seed, self._progress, self._cases = chains, seed, progress, by_cases(joint)
        self._is_hopeless = bool(survey.fault)
        self._compressed = compress(self._cases)
        self._density = density = Density(given_the_discrete(self._compressed.joint))
        # Free coordinates serve an unknown only if its value does not then follow its parents'.
        free = {
            x: z for (x, value), z in zip(density.values.items(), density.free, strict=True) if value.unknowns <= {z}
        }
        jacobians = dict(zip(reversed(density.values), reversed(density.terms), strict=False))
        walled = self._compressed.joint.adding(
            *(wall for each in joint.unknowns if each.value not in free for wall in walls(each))
        )
        self._steps = list[Step](searches(walled, walled.unknowns) if self.metropolis else sweep_of(walled))

        slots: dict[Expr, Expr] = {}
        for number, step in enumerate(self._steps):
            slots |= {each.value: each.value for each in step.unknowns}
            if isinstance(step, Search):
                freed = [each.value for each in step.unknowns if each.value in free]
                slots |= {x: free[x] for x in freed}
                self._steps[number] = replace(step, terms=[*step.terms, *(jacobians[x] for x in freed)])
        state, values = list(slots.values()), {x: density.values[x] for x, z in slots.items() if z is not x}
        self._assembly = Assembly(self._steps, state, slots, values, supports_of(joint.unknowns), self.metropolis)
        self._start(survey.starts(chains))

    def _start(self, values: Values) -> None:
        for_starts, for_chains = self._seed.spawn(2)
        points = finite_starts(self.joint, self._density, {}, values, np.random.default_rng(for_starts))
        starts = np.array([flattened(each | values_at(self._density, each), self._assembly.state) for each in points])
        self._sweeps = Sweeps(self._assembly.program, starts, for_chains, self._progress)
        if not self._is_hopeless:  # warm-up waits for the chains to agree
            warm_up(self._sweeps, self.joint, self._steps)

    @property
    def work(self) -> float:
        return self._sweeps.sweeps * self._assembly.work + self._sweeps.evaluations @ self._assembly.local_work

    def sample(self, draws: int) -> Transitions:
        self._latest = self._sweeps.sample(draws)
        return self._latest

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self._assembly.unknowns_at(transitions.position, [each.value for each in self.joint.unknowns])

    def repair(self, verdict: Verdict) -> str | None:
        if (starts := untrapped(self.joint, self.unknowns(self._latest), self._count)) is None:
            return None
        self._start(starts)
        return FREED

    def notes(self) -> Sequence[Note]:
        opening = Note(self.name, "Each sweep draws the unknowns in this order, each given the rest.")
        return [*self._compressed.notes, opening, *sweep_notes(self._cases, self._steps, self._assembly.instructions)]


class MetropolisWithinGibbs(GibbsChains):
    """No closed form is used: each number takes a Metropolis step in turn, unless it has few outcomes."""

    name, metropolis = "Metropolis within Gibbs", True
