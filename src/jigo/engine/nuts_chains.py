"""NUTS on a joint density, in coordinates that suit it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.engine.faults import Repair
from jigo.engine.kernel_chains import KernelChains
from jigo.engine.retry import Progress
from jigo.engine.survey import Survey
from jigo.engine.verdict import Verdict
from jigo.expr import Expr
from jigo.planner import Note, centring_weights, guided_centring
from jigo.planner.coordinates.centring import NARROW
from jigo.planner.coordinates.guiding import Guide
from jigo.samplers import Nuts

PILOT_DRAWS = 16
# After divergences, the centring is chosen for this quantile of each spread, from this many draws.
NARROWER, SOME_DRAWS = 0.005, 256
# A mean change in the weights that is worth warming up again for.
NOTABLE = 0.1
# Longer trajectories than this repay the dearer gradients of guided coordinates. Even a round target may need the
# second number of steps, times the fourth root of its dimension.
MOST_STEPS_UNGUIDED, ROUND_STEPS = 12, 4.5


class NutsChains(KernelChains):
    """In a planned fit, group effects get the centring that their data call for."""

    name, sampler, tuning = "NUTS", Nuts, "metric"

    def __init__(self, survey: Survey, chains: int, seed: np.random.SeedSequence, progress: Progress) -> None:
        self._has_resumed = False
        super().__init__(survey, chains, seed, progress)
        self._may_recentre = bool(self.compiled.centring) and len(survey.modes) < 2
        self._after_warm_up()

    def repair(self, verdict: Verdict) -> Repair | None:
        if self._may_recentre and not self._warp:
            self._may_recentre, text = False, "other coordinates for the group effects"
            if self._guided():
                return Repair("reparameterised", text)
            if self._recentred(NARROWER if verdict.needs_repair else NARROW):
                smaller = super().repair(verdict) if verdict.needs_repair else None
                return Repair("reparameterised", f"{text}, and {smaller}" if smaller else text)
        return super().repair(verdict)

    def notes(self) -> Sequence[Note]:
        text = "The coordinates, the metric and the starts came from the last fit's draws."
        resumed = Note("Warm start", text, code="warm_start")
        return [*[resumed] * self._has_resumed, *super().notes()]

    def _after_warm_up(self) -> None:
        """The survey's centring was a guess, which a few draws may show to be far off."""
        if self._may_recentre and not self._has_resumed:
            steps = self.sample(PILOT_DRAWS).steps.mean()
            if not (steps > max(MOST_STEPS_UNGUIDED, ROUND_STEPS * self.density.dimension**0.25) and self._guided()):
                self._recentred(NARROW)

    def _start_in_modes(self) -> None:
        earlier, self.survey.earlier = self.survey.earlier, None
        self._has_resumed = earlier is not None and len(self.survey.modes) < 2 and self._resumed(earlier)
        if not self._has_resumed:
            super()._start_in_modes()

    def _resumed(self, values: Values) -> bool:
        """Start from an earlier fit's draws, unless the new rows have moved the posterior away from them."""
        with np.errstate(all="ignore"):
            centred = bool(self.compiled.centring)
            compiled = Compiled(self.joint, centring_weights(self.joint, values)) if centred else self.compiled
            positions = compiled.positions(values)
            results, size = compiled.kernel.each(positions), compiled.density.dimension
        # At its own draws, a Gaussian's log density has an sd of √(dimension/2).
        if not np.isfinite(results).all() or results[:, -1].std() > 2 * np.sqrt(size / 2) + 3:
            return False
        self.compiled, starts = compiled, self._random.choice(positions, self._count)
        self._sampler = nuts = Nuts(
            compiled.target, self._count, self._seed.spawn(1)[0], self.density.centre, self._progress, starts
        )
        self._work_per_gradient = self.density.work
        nuts.resume(positions, results[:, :size])
        return True

    def _some_draws(self) -> dict[Expr, np.ndarray]:
        positions = self._latest.reshape(-1, self.density.dimension)
        return self.compiled.unknowns(positions[:: max(len(positions) // SOME_DRAWS, 1)])

    def _guided(self) -> bool:
        centring = guided_centring(self.joint, self._some_draws())
        if has_guides := any(isinstance(how, Guide) for how in centring.values()):
            self._move_to(Compiled(self.joint, centring))
        return has_guides

    def _recentred(self, quantile: float) -> bool:
        old = {x: how for x, how in self.compiled.centring.items() if isinstance(how, Expr) and x.size}
        new = centring_weights(self.joint, self._some_draws(), quantile)
        if is_notable := any(np.abs(new[x].detail - old[x].detail).mean() > NOTABLE for x in old):
            self._move_to(Compiled(self.joint, new))
        return is_notable
