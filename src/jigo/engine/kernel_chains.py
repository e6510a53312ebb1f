"""Chains of a sampler that sees only a compiled density: where they start, and how they are repaired."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.compiled import Compiled, target_of
from jigo.engine.faults import FaultCode, Repair
from jigo.engine.modes.warp_u import WarpU
from jigo.engine.modes.weighing import mode_of, weighed
from jigo.engine.retry import Progress
from jigo.engine.survey import Survey
from jigo.engine.verdict import Verdict
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import no_finite_density
from jigo.planner import Density, Note, sampling_notes
from jigo.samplers import Metropolis, NoStartingPoint, Nuts, Transitions

# Higher acceptance means a smaller step, which follows a sharper bend.
CAUTIOUS_ACCEPTANCES = (0.9, 0.97, 0.995, 0.999)
# The last is dear, and is tried only if no more than this share of transitions still diverges.
NEARLY_CURED = 0.004
REGROUPINGS = 2


class KernelChains:
    """Positions in its Transitions are in the free coordinates of `density`, with one mode or with several."""

    name: str
    sampler: type[Nuts] | type[Metropolis]
    tuning: str

    def __init__(self, survey: Survey, chains: int, seed: np.random.SeedSequence, progress: Progress) -> None:
        for variable in survey.joint.unknowns:
            if variable.distribution.discrete:
                raise JigoError(
                    f"{variable.name} is a discrete unknown, which {self.name} cannot sample. "
                    "Sum it out, as with jg.Mixture."
                )
        self.joint, self.survey, self.compiled = survey.joint, survey, survey.compiled
        self._count, self._seed, self._progress = chains, seed, progress
        self._random = np.random.default_rng(seed.spawn(1)[0])
        self._acceptances, self._regroupings = list(CAUTIOUS_ACCEPTANCES), REGROUPINGS
        self._warp: WarpU | None = None
        self._latest, self._earlier_work, self._work_per_gradient = np.empty(0), 0.0, 0
        self._start_in_modes()

    @property
    def density(self) -> Density:
        return self.compiled.density

    @property
    def work(self) -> float:
        return self._earlier_work + self._sampler.gradients * self._work_per_gradient

    def sample(self, draws: int) -> Transitions:
        run = self._sampler.sample(draws)
        if self._warp:
            positions = self._warp.positions(run.position, self._random)
            run = replace(run, position=positions, log_density=self.compiled.log_densities(positions))
        self._latest = run.position
        return run

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self.compiled.unknowns(transitions.position.reshape(-1, self.density.dimension))

    def repair(self, verdict: Verdict) -> Repair | None:
        if not verdict.needs_repair:
            return self._regrouped() if verdict.fault is FaultCode.HIGH_RHAT else None
        is_near = 0 < verdict.divergent.mean() <= NEARLY_CURED
        if len(self._acceptances) <= (0 if is_near else 1):
            return None
        self._sampler.retune(acceptance := self._acceptances.pop(0))
        return Repair("smaller_step", "a smaller step" + f" (acceptance {acceptance:g})" * (self.sampler is Nuts))

    def notes(self) -> Sequence[Note]:
        notes = sampling_notes(self.density, self._how(), self.compiled.centring)
        if self._warp:
            text = (
                f"The {len(self._warp.modes)} modes are shifted and scaled to lie on top of each other, and "
                "their sum is sampled. Each draw then picks its mode by the exact odds, so chains cross freely."
            )
            notes.insert(-1, Note("Modes", text, code="warp_u"))
        return notes

    def _how(self) -> str:
        return f"{self.name}, with a {self._sampler.metric} {self.tuning} and a step of {self._sampler.step_size:.2g}"

    def _start_in_modes(self) -> None:
        survey = self.survey
        if survey.planned and (found := survey.by_outcome):
            self._warp = WarpU(found.outcomes.density, found.modes, found.outcomes.values)
        else:
            self._warp = WarpU(self.density, survey.modes) if survey.planned and len(survey.modes) > 1 else None
        if self._warp and self._warp.has_edges(self.compiled, self._random):
            self.name, self.sampler, self.tuning = MetropolisChains.name, Metropolis, MetropolisChains.tuning
        self._start(self._warp.starts(self._count, self._random) if self._warp else survey.positions(self._count))

    def _start(self, starts: np.ndarray | None) -> None:
        target = target_of(self._warp.kernel) if self._warp else self.compiled.target
        self._earlier_work = self.work if self._work_per_gradient else 0.0
        self._work_per_gradient = (self._warp or self.density).work
        seed, centre = self._seed.spawn(1)[0], self.density.centre
        try:
            self._sampler = self.sampler(target, self._count, seed, centre, self._progress, starts)
        except NoStartingPoint as error:
            raise no_finite_density(self.joint, self.density.unknowns_at(error.position[None])) from None
        self._sampler.warm_up()

    def _move_to(self, compiled: Compiled) -> None:
        """Carry the chains over to other coordinates."""
        starts = compiled.positions(self.compiled.unknowns(self._latest[:, -1]))
        self.compiled = compiled
        self._start(starts if np.isfinite(compiled.log_densities(starts)).all() else None)

    def _regrouped(self) -> Repair | None:
        """Chains that disagree have found modes that the search did not, or a trap that holds no mass."""
        survey = self.survey
        if not self._regroupings or (len(survey.modes) > 1 and not survey.planned):
            return None
        self._regroupings -= 1
        # A chain that crossed once has most of its pieces in one mode or the other.
        pieces = [piece for chain in self._latest[:16] for piece in np.array_split(chain, 4)]
        if self._warp:
            pieces = [mode.draws for mode in survey.modes if len(mode.draws)] + self._by_mode(pieces)
        modes = weighed(self.compiled, pieces, self._random)
        kept = sum(len(mode.draws) for mode in modes) / sum(map(len, pieces))
        if not modes or (len(modes) == 1 and kept == 1) or (len(modes) > 1 and not survey.planned):
            return None
        survey.compiled, survey.modes, survey.by_outcome = self.compiled, modes, None
        self._start_in_modes()
        if len(modes) == 1:
            text = "every chain where the mass is, since some were trapped where there is next to none"
            return Repair("freed_chains", text)
        return Repair("new_modes", f"the {len(modes)} modes that the chains had found, laid on top of each other")

    def _by_mode(self, pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
        labelled = ((piece, mode_of(self.survey.modes, piece)) for piece in pieces)
        return [piece[labels == k] for piece, labels in labelled for k in np.unique(labels)]


class MetropolisChains(KernelChains):
    name, sampler, tuning = "Metropolis", Metropolis, "covariance"
