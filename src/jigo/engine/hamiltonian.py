"""NUTS on a joint density, in coordinates that suit it."""

from __future__ import annotations

import numpy as np

from jigo.engine.compiled import Compiled
from jigo.engine.kernel_chains import KernelChains
from jigo.engine.persistence import Progress
from jigo.engine.survey import Survey
from jigo.engine.verdict import Verdict
from jigo.planner import centring_weights
from jigo.planner.centring import NARROW
from jigo.samplers import Nuts

PILOT_DRAWS = 16
# After divergences, the centring is chosen for this quantile of each spread, from this many draws.
NARROWER, SOME_DRAWS = 0.005, 256
# A mean change in the weights that is worth warming up again for.
NOTABLE = 0.1


class NutsChains(KernelChains):
    """In a planned fit, group effects get the centring that their data call for."""

    name, sampler, tuning = "NUTS", Nuts, "metric"

    def __init__(self, survey: Survey, chains: int, seed: np.random.SeedSequence, progress: Progress) -> None:
        super().__init__(survey, chains, seed, progress)
        self._may_recentre = bool(self.compiled.centring) and len(survey.modes) < 2
        if self._may_recentre:  # the survey's centring was a guess, which a few draws may show to be far off
            self.sample(PILOT_DRAWS)
            self._recentred(NARROW)

    def repair(self, verdict: Verdict) -> str | None:
        if self._may_recentre and not self._overlay:
            self._may_recentre = False
            if self._recentred(NARROWER if verdict.needs_repair else NARROW):
                smaller = super().repair(verdict) if verdict.needs_repair else None
                return "other coordinates for the group effects" + (f", and {smaller}" if smaller else "")
        return super().repair(verdict)

    def _recentred(self, quantile: float) -> bool:
        positions = self._latest.reshape(-1, self.density.dimension)
        some = positions[:: max(len(positions) // SOME_DRAWS, 1)]
        old, new = self.compiled.centring, centring_weights(self.joint, self.compiled.unknowns(some), quantile)
        if is_notable := any(np.abs(new[x].detail - old[x].detail).mean() > NOTABLE for x in old if x.size):
            self._move_to(Compiled(self.joint, new))
        return is_notable
