"""What the block's sampler is given, and the arrays of one chain."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from jigo.numerics.sparse.cholesky import SparseFactor, colour
from jigo.numerics.sparse.pattern import FactorPattern
from jigo.records import record
from jigo.samplers.block.stand_ins import StandIns
from jigo.samplers.block.steps import BlockKernels, BlockScratch, BlockState, Sweep, scores_at
from jigo.samplers.kernel import Target
from jigo.samplers.streams import new_stream, seeds
from jigo.samplers.vectors import aligned_zeros


@record
class SweepLayout:
    """Its first columns belong to the branches in `branch`, counted from 1.

    Each of `groups` lists elements of θ that move together, shaped (1, element) or (branch, element).
    """

    pattern: FactorPattern
    branch: np.ndarray
    groups: Sequence[np.ndarray]


@record
class BlockTarget:
    """The kernels are those of `BlockKernels`. `functions` are the same, for Python to call.

    Given θ at the branches' mode and one sd above it, in the elements that a mask marks, `recentred` gives both in
    better coordinates. Those are set by elements of θ that belong to no group.
    """

    kernels: tuple[Target, Target, Target]
    functions: Sequence[Callable[[np.ndarray], tuple[float, np.ndarray]]]
    branches: int
    multipliers: int
    stand_ins: StandIns
    sweeps: Sequence[SweepLayout]
    start: np.ndarray
    is_gaussian: bool  # whether every term that reads x is one of the design's squares
    work: float  # in one evaluation of the density
    recentred: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None

    @property
    def size(self) -> int:
        return self.stand_ins.design.size

    @property
    def values_at(self) -> int:
        return 1 + self.branches + self.multipliers

    @property
    def x_at(self) -> int:
        return self.values_at + self.kernels[1].dimension - self.size


class BlockChain:
    """Its state is `theta` and `x`. All else is worked out from those when a sweep begins."""

    def __init__(self, target: BlockTarget, seed: np.random.SeedSequence) -> None:
        for_stream, for_random = seeds(seed, 2)
        self.target, self.stream, self.random = target, new_stream(for_stream), np.random.default_rng(for_random)
        self._scratches = [aligned_zeros(1, each.scratch) for each in target.kernels]
        first, second, third = (
            (each.address, each.data, scratch.ctypes.data)
            for each, scratch in zip(target.kernels, self._scratches, strict=True)
        )
        self.kernels = BlockKernels(first, second, third, target.values_at, target.x_at, False)
        self.now, self.new = self._states(), self._states()
        self.theta, self.outputs = self.now[0].theta, self.now[0].outputs
        self.x = self.outputs[target.x_at : -1]
        self.scratch = BlockScratch(*map(np.zeros, [target.size] * 3 + [1 + target.branches]))
        self.put(target.start)

    def _states(self) -> list[BlockState]:
        target = self.target
        theta, outputs = np.zeros(len(target.start)), np.append(np.zeros(target.x_at + target.size), 1)
        densities, volumes = np.zeros((2, 1 + target.branches))
        factors = [SparseFactor.empty(each.pattern, len(target.stand_ins.design.column)) for each in target.sweeps]
        return [
            BlockState(theta, outputs, densities, volumes, np.ones(len(f.sds)), np.zeros(len(f.sds) - 1), f)
            for f in factors
        ]

    def put(self, theta: np.ndarray) -> None:
        """Move θ, and leave x as it is."""
        self.theta[:] = theta
        self.outputs[0], self.outputs[1 : self.target.x_at] = self.target.functions[0](self.theta)

    def densities(self, x: np.ndarray, is_local: bool) -> np.ndarray:
        """The terms that read x: by branch, or else their one sum."""
        trunk, branches = self.target.functions[1](np.append(self.outputs[self.target.values_at : self.target.x_at], x))
        return np.append(trunk, branches) if is_local else np.array([trunk + branches.sum()])

    def scores(
        self, k: int, sweep: Sweep, thetas: np.ndarray, z: np.ndarray | float, is_local: bool, is_mirrored: bool = False
    ) -> np.ndarray:
        """The log density of (θ, z) in the kth sweep, for each θ: in one column, or one for each branch."""
        self.new[k].z[:], found = z, np.empty((len(thetas), 1 + self.target.branches))
        scores_at(self.kernels, sweep, self.now[k], self.new[k], np.array(thetas), is_local, is_mirrored, found)
        found = found[:, 1:] if is_local else found.sum(1, keepdims=True)
        return np.where(found < np.inf, found, -np.inf)

    def settle(self, k: int, sweep: Sweep, theta: np.ndarray, z: np.ndarray | float) -> float:
        """Move to (θ, z) in the kth sweep, if it has a density. Gives its log."""
        [[score]] = self.scores(k, sweep, theta[None], z, False)
        if score > -np.inf:
            self.theta[:], self.outputs[:], self.now[k].x[:] = theta, self.new[k].outputs, self.new[k].x
        return score

    def nearby(self, sweeps: Sequence[Sweep], count: int) -> np.ndarray:
        """Draws of x from the approximation, but about where it stands."""
        draws = np.tile(self.x, (count, 1))
        for k, sweep in enumerate(sweeps):
            self.scores(k, sweep, self.theta[None], 0, False)
            step = np.zeros(len(sweep.pattern.order) + 1)
            for draw in draws:
                colour(sweep.pattern, self.new[k].factor, self.random.standard_normal(len(step) - 1), step)
                draw[sweep.pattern.order] += step[:-1]
        return draws
