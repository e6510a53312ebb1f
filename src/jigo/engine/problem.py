"""What a solver is given: a joint density, and what can be known of it before any chain starts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from jigo.engine.batches import Values
from jigo.engine.compiled import Compiled
from jigo.engine.discrete.continuous_surrogate import ContinuousSurrogate
from jigo.engine.modes.components import Components, components
from jigo.engine.modes.initial_points import nearby, wide_points
from jigo.engine.modes.search import ModeSearch, search
from jigo.engine.modes.weighing import Mode, modes_at
from jigo.engine.recentring import first_coordinates
from jigo.engine.retry import Progress
from jigo.expr import Axis
from jigo.limits import CHECK_WORK, MEMORY_BLOCK
from jigo.model import Joint
from jigo.planner.block.division import sampled_block
from jigo.planner.block.extraction import GaussianBlock
from jigo.planner.checks.concavity import is_log_concave
from jigo.records import record
from jigo.samplers.tempering.sampler import usual_work

SMALL = 20  # dimensions, up to which moves without gradients are about as good as those with
WIDE_POINTS = 256


@record
class Problem:
    """`earlier` holds an earlier fit's draws, from which chains may start. Coordinates may be chosen at a `point`.

    Each property is worked out when a solver first asks for it, and no solver changes one.
    """

    joint: Joint
    method: str
    seed: np.random.SeedSequence
    progress: Progress
    earlier: Values | None = None
    point: Values | None = None

    @property
    def is_planned(self) -> bool:
        """Whether the engine may choose coordinates and solvers. If not, it takes the model as it is written."""
        return self.method == "auto"

    @property
    def dimension(self) -> int:
        return sum(each.dimension for each in self.joint.unknowns)

    @property
    def has_discrete(self) -> bool:
        return any(each.distribution.discrete for each in self.joint.unknowns)

    @property
    def is_small(self) -> bool:
        """Whether tempering may run, and would be quick. The solvers above it then hand over at the first doubt."""
        return self.is_planned and self.dimension <= SMALL and self.tempering_work < CHECK_WORK / 3

    @property
    def tempering_work(self) -> float:
        return usual_work(self.dimension, self.whole.density.work)

    def new_seed(self) -> np.random.SeedSequence:
        return self.seed.spawn(1)[0]

    def new_random(self) -> np.random.Generator:
        return np.random.default_rng(self.new_seed())

    @cached_property
    def block(self) -> tuple[GaussianBlock, Axis | None] | None:
        """The Gaussian block and the plate of its branches, if sampling it as one would pay."""
        return sampled_block(self.joint) if self.is_planned else None

    @cached_property
    def surrogate(self) -> ContinuousSurrogate | None:
        return ContinuousSurrogate(self.joint, self.is_planned, self.new_random()) if self.has_discrete else None

    @cached_property
    def compiled(self) -> Compiled:
        """The density of the continuous unknowns: the joint's own, or else the surrogate's."""
        joint = self.surrogate.joint if self.surrogate else self.joint
        return first_coordinates(joint, self.point) if self.is_planned else Compiled(joint)

    @cached_property
    def whole(self) -> Compiled:
        """The same, with a coordinate for each discrete unknown that cannot be summed out."""
        if not (self.surrogate and self.surrogate.held):
            return self.compiled
        return (
            first_coordinates(self.surrogate.summed, self.point) if self.is_planned else Compiled(self.surrogate.summed)
        )

    @cached_property
    def search(self) -> ModeSearch | None:
        """For the modes of `compiled`. None if it provably has only one."""
        if not self.compiled.density.dimension or is_log_concave(self.compiled.density):
            return None
        return search(self.compiled, self.wide if self.whole is self.compiled else None, self.new_random())

    @property
    def is_log_concave(self) -> bool:
        return self.search is None and self.whole is self.compiled and not self.has_discrete

    @cached_property
    def modes(self) -> Sequence[Mode]:
        """Those of the search, weighed by short runs, if it found several and they are not left to tempering."""
        if not self.search or len(self.search.candidates) < 2 or self.search.has_too_many or self.is_small:
            return []
        return modes_at(self.compiled, self.search.candidates, self.new_seed())

    @cached_property
    def wide(self) -> np.ndarray:
        """Positions in `whole`, from all over the priors."""
        count = int(np.clip(MEMORY_BLOCK // self.whole.density.dimension, 32, WIDE_POINTS))
        return wide_points(self.whole, count, self.new_random())

    @cached_property
    def anchors(self) -> np.ndarray:
        """Positions in `whole` of finite density: where the search ended, if there was one, the heaviest first."""
        if self.search:
            points = np.array([each.position for each in self.search.candidates])
        else:
            points = (
                nearby(self.compiled, 1, self.new_random()) if self.compiled.density.dimension else np.empty((1, 0))
            )
        if self.whole is self.compiled:
            return points
        assert self.surrogate
        values = self.surrogate.completed(self.compiled.unknowns(points), len(points))
        return self.whole.positions(values) + self.whole.is_discrete / 2

    @cached_property
    def components(self) -> Components:
        return components(self.whole, self.anchors, self.wide, self.new_random())
