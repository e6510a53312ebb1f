"""NUTS on a joint density, in coordinates that suit it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import compile_kernel
from jigo.engine.batches import values_of
from jigo.engine.persistence import Progress
from jigo.engine.verdict import Verdict
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, no_finite_density
from jigo.planner import Density, Note, centring_weights, group_effects, sampling_notes
from jigo.samplers import NoStartingPoint, Nuts, Target, Transitions

# Higher acceptance means a smaller step, which follows a sharper bend.
CAUTIOUS_ACCEPTANCES = (0.9, 0.97, 0.995)
PILOT_DRAWS = 16


class NutsChains:
    """If `centre`, group effects get the centring that their data call for."""

    name = "NUTS"

    def __init__(
        self, joint: Joint, chains: int, seed: np.random.SeedSequence, progress: Progress, centre: bool
    ) -> None:
        for variable in joint.unknowns:
            if variable.distribution.discrete:
                raise JigoError(
                    f"{variable.name} is a discrete unknown, which NUTS cannot sample. Sum it out, as with jg.Mixture."
                )
        self.joint, self._count, self._seed, self._progress = joint, chains, seed, progress
        self._acceptances = iter(CAUTIOUS_ACCEPTANCES)
        if not (centre and group_effects(joint)):
            self._start({})
            return
        # A guess at the centring, and then another if a few draws show that it was far off.
        plain = Density(joint)
        self._start(guess := centring_weights(joint, plain.unknowns_at(plain.centre[None])))
        better = centring_weights(joint, self.unknowns(self.sample(PILOT_DRAWS)))
        if any(np.abs(better[x].detail - guess[x].detail).mean() > 0.1 for x in guess if x.size):
            self._start(better)

    def _start(self, centring: dict[Expr, Expr]) -> None:
        self.centring, self.density = centring, Density(self.joint, centring)
        self._kernel = kernel = compile_kernel(self.density.log_density, self.density.free)
        target = Target(kernel.address, kernel.data, kernel.dimension, kernel.scratch)
        try:
            self._nuts = Nuts(target, self._count, self._seed.spawn(1)[0], self.density.centre, self._progress)
        except NoStartingPoint as error:
            raise no_finite_density(self.joint, self.density.unknowns_at(error.position[None])) from None
        self._nuts.warm_up()

    @property
    def work(self) -> float:
        return self._nuts.gradients * self.density.work

    def sample(self, draws: int) -> Transitions:
        return self._nuts.sample(draws)

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        density, positions = self.density, transitions.position.reshape(-1, self.density.dimension)
        values = values_of(list(density.values.values()), density.split(positions), len(positions))
        return {
            x: np.broadcast_to(ex.align(each, value.axes, x.axes), (len(positions), *ex.shape_of(x.axes)))
            for (x, value), each in zip(density.values.items(), values, strict=True)
        }

    def repair(self, verdict: Verdict) -> str | None:
        if (acceptance := next(self._acceptances, None)) is None:
            return None
        self._nuts.retune(acceptance)
        return f"a smaller step (acceptance {acceptance:g})"

    def notes(self) -> Sequence[Note]:
        how = f"NUTS, with a {self._nuts.metric} metric and a step of {self._nuts.step_size:.2g}"
        return sampling_notes(self.density, how, self.centring)
