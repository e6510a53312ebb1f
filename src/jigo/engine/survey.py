"""What is learnt of a posterior before any chain starts: whether it exists, and where its modes are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.engine.discrete.continuous_surrogate import ContinuousSurrogate
from jigo.engine.discrete.starts import flags_of, likely_draws
from jigo.engine.discrete.stuck_flags import stuck_flag
from jigo.engine.faults import Fault, FaultCode
from jigo.engine.impropriety import refuse_infinite_mass
from jigo.engine.modes.initial_points import nearby
from jigo.engine.modes.line_probes import AT_THE_MODE, Climber, balanced_scale
from jigo.engine.modes.outcomes import ByOutcome, by_outcome
from jigo.engine.modes.search import Candidate, ModeSearch
from jigo.engine.modes.switching import switching
from jigo.engine.modes.weighing import MOST_MODES, Mode, mode_of, modes_at
from jigo.engine.verdict import LEAST_ESS, Verdict, judge
from jigo.expr import Expr
from jigo.model import Joint
from jigo.numerics.gaussian import Gaussian
from jigo.planner import Density, Note, group_effects, listed
from jigo.planner.checks.concavity import is_log_concave
from jigo.planner.coordinates.centring import guessed_weights
from jigo.samplers import Transitions

MOST_SCOUTED = 24  # numbers, past which short runs cost more than the fit and seldom arrive
# A mode with this share of the mass must be visited. Outcomes are many, so some small one would be missed by chance.
MATTERS, OUTCOME_MATTERS = 1e-3, 0.02
# Modes whose log densities differ by more than this are not mirror images, whatever their values.
EQUALLY_HIGH = 2.0
ONE_MODE = "Give it a prior that rules out all modes but one"


class Survey:
    """If `planned`, the engine chooses coordinates and how to cross between modes; else it takes the model as written.

    `modes` is empty unless there are several. `fault` is one that no sampler can cure.
    """

    def __init__(self, joint: Joint, planned: bool, seed: np.random.SeedSequence) -> None:
        self.joint, self.planned, self._random = joint, planned, np.random.default_rng(seed)
        self.modes: Sequence[Mode] = []
        self.by_outcome: ByOutcome | None = None
        self.earlier: Values | None = None  # an earlier fit's draws
        self.fault: Fault | None = None
        self.search: ModeSearch | None = None
        self._surrogate: ContinuousSurrogate | None = None
        self._surveyed = joint
        if any(each.distribution.discrete for each in joint.unknowns):
            self._surrogate = ContinuousSurrogate(joint, planned, self._random)
            self._surveyed = self._surrogate.joint
        if not any(each.dimension for each in self._surveyed.unknowns) and self._surrogate:
            return
        if not all(each.distribution.proper for each in self._surveyed.unknowns):
            refuse_infinite_mass(self.compiled, self._random)
        if is_log_concave(self.compiled.density):
            return
        self.search = ModeSearch(self.compiled, self._random, lambda candidates: bool(self._switching(candidates)))
        if len(candidates := self.search.candidates) > 1:
            self.fault = self._switching(candidates) or self._too_many(candidates)
        if self.fault:
            return
        self.by_outcome = by_outcome(self.compiled, self.search, self._random)
        if self.by_outcome:
            self.modes = self.by_outcome.modes[:MOST_MODES]
        elif len(candidates) > 1:
            self.modes = modes_at(self.compiled, candidates, seed)

    @cached_property
    def compiled(self) -> Compiled:
        joint = self._surveyed
        if not (self.planned and group_effects(joint)):
            return Compiled(joint)
        plain = Density(joint)
        return Compiled(joint, guessed_weights(joint, plain.unknowns_at(plain.centre[None])))

    @property
    def holds_spreads(self) -> bool:
        """Whether the search held some group's spread still, and so says nothing of modes that differ in it."""
        return self.search is not None and bool(self.search.held.any())

    def approaches(self, compiled: Compiled) -> np.ndarray | None:
        """In its coordinates, where the climbs to the highest mode slowed down. None if the density is log-concave."""
        if self.search is None:
            return None
        points = np.array([self.search.candidates[0].position, *self.search.candidates[0].approaches])
        return points if compiled is self.compiled else compiled.positions(self.compiled.unknowns(points))

    def rough_mode(self) -> tuple[np.ndarray, np.ndarray]:
        """A position near the only mode, and rough sds there."""
        if self.search:
            return self.search.candidates[0].position, self.search.scale
        compiled, random = self.compiled, self._random
        [start], anything = nearby(compiled, 1, random), np.full(compiled.density.dimension, 1e30)
        [mode], _ = Climber(compiled).ascend(
            start[None], balanced_scale(compiled, start, anything, random), AT_THE_MODE
        )
        return mode, balanced_scale(compiled, mode, anything, random)

    @property
    def wants_scouts(self) -> bool:
        """Whether short runs should look for modes in the discrete unknowns. Flags have starts of their own."""
        if not (self._surrogate and self._surrogate.held) or len(self.modes) > 1 or self.fault or flags_of(self.joint):
            return False
        return sum(each.value.size for each in self.joint.unknowns) <= MOST_SCOUTED

    def starts(self, count: int) -> dict[Expr, np.ndarray]:
        """The unknowns' values at which chains should start: in each mode in turn, if there are several."""
        surrogate = self._surrogate
        if surrogate and not (len(self.modes) > 1 or self.fault or (self.search and surrogate.shows_every_mode)):
            return likely_draws(self.joint, count, self._random)
        positions = self.positions(count)
        values = self.compiled.unknowns(nearby(self.compiled, count, self._random) if positions is None else positions)
        return surrogate.completed(values, count) if surrogate else values

    def positions(self, count: int) -> np.ndarray | None:
        """The starts in `compiled`'s coordinates, or None if any will do."""
        if self.search is None:
            return None
        if modes := [each for each in self.modes if each.share * each.doubt > MATTERS]:
            return np.array([modes[i % len(modes)].start(self._random) for i in range(count)])
        if len(candidates := self.search.candidates) > 1:
            return np.array([candidates[i % len(candidates)].position for i in range(count)])
        # The search held the spreads still, so it is for the chains to try a range of them.
        points = np.array(candidates[0].approaches or [candidates[0].position])
        order = np.argsort(points[:, self.search.held].sum(1), kind="stable")
        if not self.planned and self.search.held.any():  # as written, the narrowest are in a funnel's neck
            order = order[len(order) // 2 :]
        return points[order[(len(order) * (np.arange(count) + 0.5) / count).astype(int)]]

    def _visits(self, values: Values) -> np.ndarray:
        """Each mode's share of the draws."""
        positions = np.nan_to_num(self.compiled.positions(values), posinf=1e3, neginf=-1e3)
        if self.by_outcome:
            return self.by_outcome.visits(self.compiled, positions, len(self.modes))
        return np.bincount(mode_of(self.modes, positions), minlength=len(self.modes)) / len(positions)

    def judge(self, values: Values, transitions: Transitions, declared: Values) -> Verdict:
        """The verdict on some draws, given what the chains alone cannot know. `declared` is how the user sees them."""
        verdict = judge(self.joint, declared, transitions)
        if self.fault:
            return verdict.failing(self.fault)
        if verdict.passes and self._surrogate and not self.by_outcome and (stuck := stuck_flag(self.joint, values)):
            return verdict.failing(stuck)
        if len(self.modes) < 2 or verdict.is_final:
            return verdict
        remedy = "Narrow the priors of what is switched on and off" if self.by_outcome else ONE_MODE
        remedy += "." if self.planned else ', or use method="auto", which weights them.'
        if verdict.fault is FaultCode.HIGH_RHAT:
            return replace(verdict, remedy=f"The posterior has {len(self.modes)} separate modes. {remedy}")
        if self._surrogate and self._surrogate.held and len(self.modes) <= len(transitions.ending):
            return verdict  # each mode had a chain, and the shares are only those at the held values
        visits = self._visits(values)
        for mode, visited in zip(self.modes, visits, strict=True):
            least = mode.share / mode.doubt
            enough = max(0.2 * least, least - 4 * np.sqrt(least / LEAST_ESS))
            matters = least > OUTCOME_MATTERS if self.by_outcome else mode.share * mode.doubt > MATTERS
            if verdict.passes and matters and visited < enough:
                complaint = (
                    f"a mode of {self._differing(mode, self.modes[int(visits.argmax())])} holds about {mode.share:.1%} "
                    f"of the mass, but {visited:.1%} of the draws"
                )
                return replace(
                    verdict, fault=FaultCode.MISSED_MODE, complaint=complaint, remedy=remedy, shortfall=np.inf
                )
        return verdict

    def notes(self) -> list[Note]:
        unseen = ""
        if self._surrogate and self._surrogate.held:
            held = listed(x.detail for x in self._surrogate.held)
            unseen = f" That is at one likely value of {held}: another mode there shows only if a chain finds it."
        if self.wants_scouts:
            text = "Chains start far apart, where short runs from 32 draws of the priors ended high."
            return [Note("Search", text, code="short_runs")]
        if self._surrogate and not self._surveyed.unknowns:
            text = "Discrete unknowns cannot be climbed, so chains start from draws of the priors."
            return [Note("Search", text, code="prior_starts")]
        if self.search is None:
            text = "The density is log-concave, so it has one mode, and no other was looked for."
            return [Note("Search", text + unseen, code="log_concave")]
        if self.by_outcome:
            text = "The rest has a different shape under each outcome of the discrete unknowns, so each is a mode."
            return [Note("Search", text + unseen, code="mode_per_outcome")]
        kept = len(self.modes) or len(self.search.candidates)
        text = f"Climbs from {self.search.starts} dispersed starts found {'one mode' if kept == 1 else f'{kept} modes'}"
        if len(self.modes) > 1:
            shares = ", ".join(f"{mode.share:.0%}" for mode in self.modes[:8]) + ", …" * (len(self.modes) > 8)
            text += f", which hold roughly {shares} of the mass"
        if others := self.search.found - kept:
            text += (
                f", and {others} other peak{'s' * (others > 1)} of no weight of {'their' if others > 1 else 'its'} own"
            )
        return [Note("Search", f"{text}.{unseen}", code="one_mode" if kept == 1 else "several_modes")]

    def _switching(self, candidates: list[Candidate]) -> Fault | None:
        level = [
            each.position
            for each in candidates[:MOST_MODES]
            if abs(each.log_density - candidates[0].log_density) < EQUALLY_HIGH
        ]
        return switching(self._surveyed, self.compiled.unknowns(np.array(level)))

    def _too_many(self, candidates: list[Candidate]) -> Fault | None:
        if len(candidates) <= MOST_MODES:
            return None
        name = self._differing(*(Gaussian(each.position, np.asarray(candidates[0].widths)) for each in candidates[:2]))
        return Fault(
            FaultCode.TOO_MANY_MODES,
            f"the posterior has more than {MOST_MODES} separate modes, such as in {name}, which is too many to weigh",
            "Use priors that rule most of them out: make an unknown whose sign is arbitrary positive, for one.",
        )

    def _differing(self, a: Gaussian, b: Gaussian) -> str:
        """The unknown in which two modes are farthest apart."""
        gaps = np.abs(a.mean - b.mean) / (a.sd + b.sd)
        parts = self.compiled.density.split(gaps[None]).values()
        return self._surveyed.unknowns[int(np.argmax([part.max(initial=0) for part in parts]))].name
