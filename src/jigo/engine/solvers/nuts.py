"""NUTS on a joint density, in coordinates that suit it. Metropolis runs the same way, if it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.checked import beyond_one_chain, checked
from jigo.engine.compiled import Compiled, target_of
from jigo.engine.faults import Fault, FaultCode, Repair
from jigo.engine.modes.warp_u import WarpU
from jigo.engine.part import Budget, Part
from jigo.engine.problem import Problem
from jigo.engine.recentring import recentred
from jigo.engine.retry import CAUTIOUS_ACCEPTANCES, PILOT_DRAWS
from jigo.engine.starts import start_positions
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import no_finite_density
from jigo.planner import Note, fitted_centring, sampling_notes
from jigo.samplers import Metropolis, NoStartingPoint, Nuts, Transitions

# The smallest step is dear, and is tried only if no more than this share of transitions still diverges.
NEARLY_CURED = 0.004
MOST_STEPS_IF_SMALL = 128  # in a trajectory, past which a draw by tempering costs less
SOME_DRAWS = 256  # from which the centring is chosen


def suits(problem: Problem) -> bool:
    return problem.method != "gibbs" and not problem.has_discrete


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    if (flaw := beyond_one_chain(problem)) and not budget.is_last:
        return flaw
    warp = WarpU(problem.compiled.density, problem.modes) if problem.is_planned and len(problem.modes) > 1 else None
    if warp and not budget.is_last and warp.has_edges(problem.compiled, problem.new_random()):
        return Fault(FaultCode.UNSUITED, "it has several modes with hard edges")
    chains = KernelChains(problem, budget.chains, warp)
    if not budget.is_last and problem.is_small and chains.sample(PILOT_DRAWS).steps.mean() > MOST_STEPS_IF_SMALL:
        return Fault(FaultCode.UNSUITED, "it needs very short steps, as where the density jumps")
    return checked(problem, chains, budget, flaw=flaw if flaw and flaw.code is FaultCode.TOO_MANY_MODES else None)


class KernelChains:
    """Chains of a sampler that sees only a kernel. Their positions are those of `compiled`, even with a `warp`."""

    is_near_normal = False

    def __init__(self, problem: Problem, count: int, warp: WarpU | None) -> None:
        self.joint, self.compiled, self._warp = problem.joint, problem.compiled, warp
        self._problem, self._count, self._random = problem, count, problem.new_random()
        self.name = "Metropolis" if problem.method == "metropolis" else "NUTS"
        self._acceptances, self._latest, self._earlier_work = list(CAUTIOUS_ACCEPTANCES), np.empty(0), 0.0
        self._may_recentre = bool(self.compiled.centring) and not warp
        may_resume = self.name == "NUTS" and len(problem.modes) < 2
        self._has_resumed = may_resume and problem.earlier is not None and self._resumed(problem.earlier)
        if self._has_resumed:
            return
        starts = warp.starts(count, self._random) if warp else start_positions(problem, count)
        if self._may_recentre and starts is not None:
            mode = self.compiled.unknowns(problem.anchors[:1])
            starts = self._carried(starts, Compiled(self.joint, fitted_centring(self.joint, mode)))
        self._place(starts)
        self.sampler.warm_up()
        if self._may_recentre:  # a few draws may show that the mode was a poor guide
            self.sample(PILOT_DRAWS)
            self._recentre()

    @property
    def work(self) -> float:
        return self._earlier_work + self.sampler.gradients * (self._warp or self.compiled.density).work

    def sample(self, draws: int) -> Transitions:
        run = self.sampler.sample(draws)
        if self._warp:
            positions = self._warp.positions(run.position, self._random)
            run = replace(run, position=positions, log_density=self.compiled.log_densities(positions))
        self._latest = run.position
        return run

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return self.compiled.unknowns(transitions.position)

    def repair(self, verdict: Verdict) -> Repair | None:
        """Other coordinates first, and only then smaller steps."""
        may_recentre, self._may_recentre = self._may_recentre, False
        if may_recentre and self._recentre():
            return Repair("reparameterised", "other coordinates for the group effects")
        is_near = 0 < verdict.divergent.mean() <= NEARLY_CURED
        if not verdict.needs_repair or len(self._acceptances) <= (0 if is_near else 1):
            return None
        self.sampler.retune(acceptance := self._acceptances.pop(0))
        return Repair("smaller_step", "a smaller step" + f" (acceptance {acceptance:g})" * (self.name == "NUTS"))

    def notes(self) -> Sequence[Note]:
        tuning = f"{self.sampler.metric} {'metric' if self.name == 'NUTS' else 'covariance'}"
        how = f"{self.name}, with a {tuning} and a step of {self.sampler.step_size:.2g}"
        notes = sampling_notes(self.compiled.density, how, self.compiled.centring)
        if self._has_resumed:
            text = "The coordinates, the metric and the starts came from the last fit's draws."
            notes.insert(0, Note("Warm start", text, code="warm_start"))
        if self._warp:
            text = (
                f"The {len(self._warp.modes)} modes are shifted and scaled to lie on top of each other, and "
                "their sum is sampled. Each draw then picks its mode by the exact odds, so chains cross freely."
            )
            notes.insert(-1, Note("Modes", text, code="warp_u"))
        return notes

    def _place(self, starts: np.ndarray | None) -> None:
        problem, density = self._problem, self.compiled.density
        target = target_of(self._warp.kernel) if self._warp else self.compiled.target
        make = Nuts if self.name == "NUTS" else Metropolis
        try:
            self.sampler = make(target, self._count, problem.new_seed(), density.centre, problem.progress, starts)
        except NoStartingPoint as error:
            raise no_finite_density(self.joint, density.unknowns_at(error.position[None])) from None

    def _recentre(self) -> bool:
        """Carry the chains over to other coordinates, if their draws call for any."""
        positions = self._latest.reshape(-1, self.compiled.density.dimension)
        if not (other := recentred(self.compiled, positions[:: max(len(positions) // SOME_DRAWS, 1)])):
            return False
        self._earlier_work = self.work
        self._place(self._carried(self._latest[:, -1], other))
        self.sampler.warm_up()
        return True

    def _carried(self, positions: np.ndarray, other: Compiled) -> np.ndarray | None:
        """Change to the `other` coordinates, and give the positions in those."""
        positions, self.compiled = other.positions(self.compiled.unknowns(positions)), other
        return positions if np.isfinite(other.log_densities(positions)).all() else None

    @np.errstate(all="ignore")
    def _resumed(self, values: Values) -> bool:
        """Start from an earlier fit's draws, unless the new rows have moved the posterior away from them."""
        compiled = Compiled(self.joint, fitted_centring(self.joint, values)) if self._may_recentre else self.compiled
        positions = compiled.positions(values)
        results, size = compiled.kernel.each(positions), compiled.density.dimension
        # At its own draws, a Gaussian's log density has an sd of √(dimension/2).
        if not np.isfinite(results).all() or results[:, -1].std() > 2 * np.sqrt(size / 2) + 3:
            return False
        self.compiled = compiled
        self._place(self._random.choice(positions, self._count))
        assert isinstance(self.sampler, Nuts)
        self.sampler.resume(positions, results[:, :size])
        return True
