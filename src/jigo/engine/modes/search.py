"""The search for peaks: climbs from dispersed starts, grouped by the valleys between their ends.

A hierarchy's density rises without end down its funnel, where there is no mass. So each climb has
two stages: one that stops at the edge of the typical set, and one to the top with the spreads held still.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from jigo.distributions import Mixture
from jigo.engine.compiled import Compiled
from jigo.engine.modes.dispersal import dispersed, spreads
from jigo.engine.modes.terrain import AT_THE_TOP, Climber, balanced_scale, has_valley, pilot, widths
from jigo.samplers.climbing import far

FIRST_STARTS, STARTS_IF_SEVERAL, MOST_STARTS = 32, 256, 1024
ENOUGH_HITS, SPREAD_DRAWS = 3, 30
# Past this dimension climbs are dear, and end in many slight hollows, so fewer are made.
LARGE, MOST_IF_LARGE = 24, 128
# Shortfalls in rough log mass: past the first no more starts are spent on a peak, and past the second it is dropped.
MINOR, NEGLIGIBLE = 8.0, 16.0


@dataclass(eq=False)
class Peak:
    """`approaches` are where the first stage of its climbs ended, which is where a chain may start."""

    position: np.ndarray
    height: float
    approaches: list[np.ndarray] = field(default_factory=list)
    hits: int = 0
    widths: np.ndarray | None = None
    log_mass: float = 0.0


class Search:
    """`peaks` are those that may hold mass, the heaviest first. `found` counts the negligible ones too.

    No more starts are tried once the peaks show that the fit `is_hopeless`.
    """

    def __init__(
        self, compiled: Compiled, random: np.random.Generator, is_hopeless: Callable[[list[Peak]], bool]
    ) -> None:
        self._compiled, self._climber, self._all = compiled, Climber(compiled), list[Peak]()
        joint, self._random, self._is_large = compiled.joint, random, compiled.density.dimension > LARGE
        # A prior that is a mixture has modes of its own, which holding it still would hide.
        mixed = {each.value for each in joint.unknowns if isinstance(each.distribution, Mixture)}
        self.held = compiled.coordinates_of(spreads(joint) - mixed)
        starts = dispersed(compiled, FIRST_STARTS, random)
        self.extent = np.ptp(starts, axis=0) + 1e-300
        self._far = far(compiled.density.dimension)

        best = starts[compiled.heights(starts).argmax()]
        [best], _ = self._climber.ascend(best[None], balanced_scale(compiled, best, self.extent, random), self._far)
        self.scale = balanced_scale(compiled, best, self.extent, random)
        self.starts = len(starts)
        approaches, levels = self._climber.ascend(starts, self.scale, self._far)
        self._spread = np.median(approaches[levels >= np.median(levels)], axis=0)
        ends = self._finish(approaches, levels, approaches)
        if len(self.peaks) > 1 and self.held.any():
            # Spreads that are too wide make hollows of their own, so it looks again with likely ones.
            seed = np.random.SeedSequence(random.integers(2**63))
            self._spread, self._all = np.median(pilot(compiled, self.peaks[0].position, 2, SPREAD_DRAWS, seed), 0), []
            self._finish(approaches, levels, ends)
        while not self.is_complete and self.starts < (MOST_IF_LARGE if self._is_large else MOST_STARTS):
            if is_hopeless(self.peaks):
                break
            approaches, levels = self._climber.ascend(dispersed(compiled, self.starts, random), self.scale, self._far)
            self._finish(approaches, levels, approaches)
            self.starts *= 2

    @property
    def found(self) -> int:
        return len(self._all)

    @property
    def is_complete(self) -> bool:
        """Whether more starts are unlikely to find a peak that matters: they have stopped finding new ones."""
        major = [each for each in self.peaks if each.log_mass > self.peaks[0].log_mass - MINOR]
        if self._is_large and len(major) == 1:
            return True
        return (
            min(each.hits for each in major) >= ENOUGH_HITS
            and self.found <= self.starts / 4
            and (len(major) == 1 or self.starts >= STARTS_IF_SEVERAL)
        )

    def _finish(self, approaches: np.ndarray, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The second stage of climbs, which have got as far as `points`. Returns where they end."""
        moved = np.where(self.held, self._spread, points)
        ends, heights = self._climber.ascend(moved, np.where(self.held, 0, self.scale), AT_THE_TOP)
        if not np.isfinite(heights).any():
            ends, heights = approaches.copy(), levels.copy()

        # The units were right for one start alone. Those of the top carry on the climbs that stalled.
        top = heights.argmax()
        self.scale = balanced_scale(self._compiled, ends[top], self.extent, self._random)
        if (stalled := heights < heights[top] - 1).any():
            scale = np.where(self.held, 0, self.scale)
            ends[stalled], heights[stalled] = self._climber.ascend(ends[stalled], scale, AT_THE_TOP / 10)

        left, known = np.flatnonzero(heights > -np.inf), iter(list(self._all))
        while len(left):
            if (peak := next(known, None)) is None:
                top = left[heights[left].argmax()]
                self._all.append(peak := Peak(ends[top], heights[top]))
            apart = has_valley(self._compiled, peak.position, peak.height, ends[left], heights[left])
            # On ground that is too rough for its numbers, even a point and itself may seem apart.
            apart &= (ends[left] != peak.position).any(1)
            mine, left = left[~apart], left[apart]
            if len(mine) and heights[top := mine[heights[mine].argmax()]] > peak.height + 1:
                peak.position, peak.height, peak.widths = ends[top], heights[top], None
            peak.hits += len(mine)
            peak.approaches += list(approaches[mine[np.minimum(levels, heights)[mine] > peak.height - 2 * self._far]])
        self.peaks = self._weighed()
        return ends

    def _widths(self, point: np.ndarray) -> np.ndarray:
        if self._is_large:  # a Gaussian falls by 1 within √2 sds of its peak
            return np.sqrt(8) * balanced_scale(self._compiled, point, self.extent, self._random)
        return widths(self._compiled, point)

    def _weighed(self) -> list[Peak]:
        """Mass is roughly height times volume, and no peak is wider than the spread of the starts."""
        if len(self._all) == 1:
            return self._all
        best, kept = -np.inf, list[Peak]()
        heights = np.array([peak.height for peak in self._all])
        if self.held.any():  # each peak may want spreads of its own
            heights = self._climber.ascend(np.array([each.position for each in self._all]), self.scale, self._far)[1]
        margin = NEGLIGIBLE + np.sqrt(len(self.scale))
        for i in np.argsort(-heights):
            if heights[i] + np.log(self.extent).sum() > best - margin or not kept:
                peak = self._all[i]
                if peak.widths is None:
                    peak.widths = self._widths(peak.position)
                peak.log_mass = heights[i] + np.log(peak.widths).sum()
                best = max(best, peak.log_mass)
                kept.append(peak)
        return sorted((each for each in kept if each.log_mass >= best - margin), key=lambda each: -each.log_mass)
