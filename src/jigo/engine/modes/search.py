"""The search for modes: climbs from dispersed starts, grouped by the valleys between their ends.

A hierarchy's density rises without end down its funnel, where there is no mass. So each climb has
two stages: one that stops at the edge of the typical set, and one to the mode with the spreads held still.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from jigo.engine.compiled import Compiled
from jigo.engine.modes.initial_points import dispersed, spreads
from jigo.engine.modes.line_probes import AT_THE_MODE, USUAL_CLIMB, Climber, balanced_scale, has_valley, pilot, widths
from jigo.limits import CHECK_WORK
from jigo.records import record
from jigo.samplers.nuts.lbfgs import far

FIRST_STARTS, STARTS_IF_SEVERAL, MOST_STARTS = 32, 256, 1024
MOST_MODES = 64  # past which they are too many to weigh one by one
ENOUGH_HITS = 3  # a mode that fewer climbs reached suggests others that none did
SPREAD_DRAWS = 30  # in the short run that finds likely values for the group spreads
# Past this dimension climbs are dear, and end in many slight hollows, so fewer are made.
LARGE, MOST_IF_LARGE = 24, 128
# Shortfalls in rough log mass: past the first no more starts are spent on a mode, and past the second it is dropped.
MINOR, NEGLIGIBLE = 8.0, 16.0


@dataclass(eq=False)
class Candidate:
    """A local maximum, which is a mode if it proves to hold mass. `hits` counts the climbs that ended there.

    `approaches` are where the first stage of its climbs ended, which is where a chain may start.
    """

    position: np.ndarray
    log_density: float
    approaches: list[np.ndarray] = field(default_factory=list)
    hits: int = 0
    widths: np.ndarray | None = None
    log_mass: float = 0.0


@record
class ModeSearch:
    """`candidates` are those that may hold mass, the heaviest first. `found` counts the negligible ones too.

    `scale` holds rough sds at the highest, and `held` says which coordinates are spreads.
    """

    candidates: Sequence[Candidate]
    found: int
    starts: int
    scale: np.ndarray
    held: np.ndarray

    @property
    def major(self) -> list[Candidate]:
        return [each for each in self.candidates if each.log_mass > self.candidates[0].log_mass - MINOR]

    @property
    def has_too_many(self) -> bool:
        return len(self.candidates) > MOST_MODES

    @property
    def is_complete(self) -> bool:
        """Whether more starts are unlikely to find a mode that matters: they have stopped finding new ones."""
        if len(self.scale) > LARGE and len(self.major) == 1:
            return True
        return (
            min(each.hits for each in self.major) >= ENOUGH_HITS
            and self.found <= self.starts / 4
            and (len(self.major) == 1 or self.starts >= STARTS_IF_SEVERAL)
        )


def search(compiled: Compiled, wide: np.ndarray | None, random: np.random.Generator) -> ModeSearch:
    """The starts are doubled while new modes turn up. The first may be given, as `wide`."""
    climbs = _Climbs(compiled, dispersed(compiled, FIRST_STARTS, random, wide), random)
    affordable = max(CHECK_WORK / 100 / (USUAL_CLIMB * compiled.density.work), 2 * FIRST_STARTS)
    most = min(MOST_IF_LARGE if climbs.is_large else MOST_STARTS, affordable)
    while True:
        found = ModeSearch(tuple(climbs.candidates), len(climbs.every), climbs.starts, climbs.scale, climbs.held)
        if found.is_complete or found.has_too_many or found.starts >= most:
            return found
        climbs.double()


class _Climbs:
    def __init__(self, compiled: Compiled, starts: np.ndarray, random: np.random.Generator) -> None:
        self._compiled, self._climber, self.every = compiled, Climber(compiled), list[Candidate]()
        self._random, self.is_large = random, compiled.density.dimension > LARGE
        self.held = compiled.coordinates_of(spreads(compiled.joint))
        self.extent = np.ptp(starts, axis=0) + 1e-300
        self._far = far(compiled.density.dimension)

        best = starts[compiled.log_densities(starts).argmax()]
        [best], _ = self._climber.ascend(best[None], balanced_scale(compiled, best, self.extent, random), self._far)
        self.scale = balanced_scale(compiled, best, self.extent, random)
        self.starts = len(starts)
        approaches, reached = self._climber.ascend(starts, self.scale, self._far)
        self._spread = np.median(approaches[reached >= np.median(reached)], axis=0)
        ends = self._finish(approaches, reached, approaches)
        if len(self.candidates) > 1 and self.held.any():
            # Spreads that are too wide make hollows of their own, so it looks again with likely ones.
            seed = np.random.SeedSequence(random.integers(2**63))
            self._spread, self.every = (
                np.median(pilot(compiled, self.candidates[0].position, 2, SPREAD_DRAWS, seed), 0),
                [],
            )
            self._finish(approaches, reached, ends)

    def double(self) -> None:
        starts = dispersed(self._compiled, self.starts, self._random)
        approaches, reached = self._climber.ascend(starts, self.scale, self._far)
        self._finish(approaches, reached, approaches)
        self.starts *= 2

    def _finish(self, approaches: np.ndarray, reached: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The second stage of climbs, which have got as far as `points`. Returns where they end."""
        moved = np.where(self.held, self._spread, points)
        ends, log_densities = self._climber.ascend(moved, np.where(self.held, 0, self.scale), AT_THE_MODE)
        if not np.isfinite(log_densities).any():
            ends, log_densities = approaches.copy(), reached.copy()

        # The units were right for one start alone. Those of the mode carry on the climbs that stalled.
        highest = log_densities.argmax()
        self.scale = balanced_scale(self._compiled, ends[highest], self.extent, self._random)
        if (stalled := log_densities < log_densities[highest] - 1).any():
            scale = np.where(self.held, 0, self.scale)
            ends[stalled], log_densities[stalled] = self._climber.ascend(ends[stalled], scale, AT_THE_MODE / 10)

        left, known = np.flatnonzero(log_densities > -np.inf), iter(list(self.every))
        while len(left):
            if (candidate := next(known, None)) is None:
                highest = left[log_densities[left].argmax()]
                self.every.append(candidate := Candidate(ends[highest], log_densities[highest]))
            apart = has_valley(
                self._compiled, candidate.position, candidate.log_density, ends[left], log_densities[left]
            )
            # On ground that is too rough for its numbers, even a point and itself may seem apart.
            apart &= (ends[left] != candidate.position).any(1)
            mine, left = left[~apart], left[apart]
            if len(mine) and log_densities[highest := mine[log_densities[mine].argmax()]] > candidate.log_density + 1:
                candidate.position, candidate.log_density, candidate.widths = (
                    ends[highest],
                    log_densities[highest],
                    None,
                )
            candidate.hits += len(mine)
            candidate.approaches += list(
                approaches[mine[np.minimum(reached, log_densities)[mine] > candidate.log_density - 2 * self._far]]
            )
        self.candidates = self._weighed()
        return ends

    def _widths(self, point: np.ndarray) -> np.ndarray:
        if self.is_large:  # a Gaussian falls by 1 within √2 sds of its mode
            return np.sqrt(8) * balanced_scale(self._compiled, point, self.extent, self._random)
        return widths(self._compiled, point)

    def _weighed(self) -> list[Candidate]:
        """Mass is roughly density times volume, and no mode is wider than the spread of the starts."""
        if len(self.every) == 1:
            return self.every
        best, kept = -np.inf, list[Candidate]()
        log_densities = np.array([candidate.log_density for candidate in self.every])
        if self.held.any():  # each mode may want spreads of its own
            log_densities = self._climber.ascend(
                np.array([each.position for each in self.every]), self.scale, self._far
            )[1]
        margin = NEGLIGIBLE + np.sqrt(len(self.scale))
        for i in np.argsort(-log_densities):
            if log_densities[i] + np.log(self.extent).sum() > best - margin or not kept:
                candidate = self.every[i]
                if candidate.widths is None:
                    candidate.widths = self._widths(candidate.position)
                candidate.log_mass = log_densities[i] + np.log(candidate.widths).sum()
                best = max(best, candidate.log_mass)
                kept.append(candidate)
        return sorted((each for each in kept if each.log_mass >= best - margin), key=lambda each: -each.log_mass)
