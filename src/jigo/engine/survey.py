"""What is learnt of a posterior before any chain starts: whether it exists, and where its modes are."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from jigo.engine.compiled import Compiled
from jigo.engine.impropriety import refuse_infinite_mass
from jigo.engine.modes.dispersal import nearby, prior_draws
from jigo.engine.modes.regions import Mode, mode_of, modes_at
from jigo.engine.modes.search import Peak, Search
from jigo.engine.modes.switching import switching
from jigo.engine.solving import Earlier
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Density, Note, centring_weights, group_effects
from jigo.planner.concavity import is_log_concave

MOST_MODES = 64
# A mode with this share of the mass must be visited.
MATTERS = 1e-3
# Peaks whose heights differ by more than this are not mirror images, whatever their values.
EQUAL_HEIGHTS = 2.0


class Survey:
    """If `planned`, the engine chooses coordinates and how to cross between modes; else it takes the model as written.

    `modes` is empty unless there are several. `fault` is a complaint, with its remedy, that no sampler can cure.
    """

    def __init__(self, joint: Joint, planned: bool, seed: np.random.SeedSequence) -> None:
        self.joint, self.planned, self._random = joint, planned, np.random.default_rng(seed)
        self.modes: list[Mode] = []
        self.earlier: Earlier | None = None
        self.fault: tuple[str, str] | None = None
        self._search: Search | None = None
        self._discrete = any(each.distribution.discrete for each in joint.unknowns)
        if self._discrete:
            return
        if not all(each.distribution.proper for each in joint.unknowns):
            refuse_infinite_mass(self.compiled, self._random)
        if is_log_concave(self.compiled.density):
            return
        self._search = Search(self.compiled, self._random)
        if len(peaks := self._search.peaks) > 1:
            self.fault = self._fault_in(peaks)
            self.modes = [] if self.fault else modes_at(self.compiled, peaks, seed)

    @cached_property
    def compiled(self) -> Compiled:
        if not (self.planned and group_effects(self.joint)):
            return Compiled(self.joint)
        plain = Density(self.joint)
        return Compiled(self.joint, centring_weights(self.joint, plain.unknowns_at(plain.centre[None])))

    def starts(self, count: int) -> dict[Expr, np.ndarray]:
        """The unknowns' values at which chains should start: in each mode in turn, if there are several."""
        if self._discrete:
            return prior_draws(self.joint, count, self._random)
        positions = self.positions(count)
        return self.compiled.unknowns(nearby(self.compiled, count, self._random) if positions is None else positions)

    def positions(self, count: int) -> np.ndarray | None:
        """The starts in `compiled`'s coordinates, or None if any will do."""
        if self._search is None:
            return None
        if modes := [each for each in self.modes if each.share * each.doubt > MATTERS]:
            return np.array([self._random.choice(modes[i % len(modes)].draws) for i in range(count)])
        if len(peaks := self._search.peaks) > 1:
            return np.array([peaks[i % len(peaks)].position for i in range(count)])
        # The search held the spreads still, so it is for the chains to try a range of them.
        points = np.array(peaks[0].approaches or [peaks[0].position])
        order = np.argsort(points[:, self._search.held].sum(1), kind="stable")
        if not self.planned and self._search.held.any():  # as written, the narrowest are in a funnel's neck
            order = order[len(order) // 2 :]
        return points[order[(len(order) * (np.arange(count) + 0.5) / count).astype(int)]]

    def mode_of(self, values: Mapping[Expr, np.ndarray]) -> np.ndarray:
        """For each draw, the number of its mode among `modes`."""
        return mode_of(self.modes, np.nan_to_num(self.compiled.positions(values), posinf=1e3, neginf=-1e3))

    def review(self, verdict: Verdict, values: Mapping[Expr, np.ndarray]) -> Verdict:
        """The verdict, given what the chains alone cannot know."""
        if self.fault:
            return replace(verdict, complaint=self.fault[0], remedy=self.fault[1], is_final=True)
        if len(self.modes) < 2 or verdict.is_final:
            return verdict
        remedy = "Give it a prior that rules out all modes but one" + (
            "." if self.planned else ', or use method="auto", which weights them.'
        )
        if verdict.disagrees:
            return replace(verdict, remedy=f"The posterior has {len(self.modes)} separate modes. {remedy}")
        labels = self.mode_of(values)
        visits = np.bincount(labels, minlength=len(self.modes)) / len(labels)
        for mode, visited in zip(self.modes, visits, strict=True):
            if verdict.passes and mode.share * mode.doubt > MATTERS and visited < 0.2 * mode.share / mode.doubt:
                complaint = (
                    f"a mode of {self._differing(mode, self.modes[visits.argmax()])} holds about {mode.share:.1%} "
                    f"of the mass, but {visited:.1%} of the draws"
                )
                return replace(verdict, complaint=complaint, remedy=remedy, shortfall=np.inf)
        return verdict

    def notes(self) -> list[Note]:
        if self._discrete:
            return [Note("Search", "Discrete unknowns cannot be climbed, so chains start from draws of the priors.")]
        if self._search is None:
            return [Note("Search", "The density is log-concave, so it has one mode, and no other was looked for.")]
        kept = len(self.modes) or len(self._search.peaks)
        text = (
            f"Climbs from {self._search.starts} dispersed starts found {'one mode' if kept == 1 else f'{kept} modes'}"
        )
        if len(self.modes) > 1:
            shares = ", ".join(f"{mode.share:.0%}" for mode in self.modes[:8]) + ", …" * (len(self.modes) > 8)
            text += f", which hold roughly {shares} of the mass"
        if others := self._search.found - kept:
            text += (
                f", and {others} other peak{'s' * (others > 1)} of no weight of {'their' if others > 1 else 'its'} own"
            )
        return [Note("Search", f"{text}.")]

    def _fault_in(self, peaks: list[Peak]) -> tuple[str, str] | None:
        level = [each.position for each in peaks[:MOST_MODES] if abs(each.height - peaks[0].height) < EQUAL_HEIGHTS]
        if fault := switching(self.joint, self.compiled.unknowns(np.array(level))):
            return fault
        if len(peaks) <= MOST_MODES:
            return None
        name = self._differing(Mode(peaks[0].position[None]), Mode(peaks[1].position[None]), peaks[0].widths)
        return (
            f"the posterior has more than {MOST_MODES} separate modes, such as in {name}, which is too many to weigh",
            "Use priors that rule most of them out: make an unknown whose sign is arbitrary positive, for one.",
        )

    def _differing(self, a: Mode, b: Mode, unit: np.ndarray | None = None) -> str:
        """The unknown in which two modes are farthest apart."""
        gaps = np.abs(a.centre - b.centre) / (a.draws.std(0) + b.draws.std(0) if unit is None else unit)
        parts = self.compiled.density.split(gaps[None]).values()
        return self.joint.unknowns[int(np.argmax([part.max(initial=0) for part in parts]))].name
