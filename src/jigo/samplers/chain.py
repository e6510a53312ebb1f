"""One chain: where it stands, and the memory and random stream that are its alone."""

import time

import numpy as np

from jigo.samplers import climbing, trajectory
from jigo.samplers.kernel import Target, evaluate
from jigo.samplers.leapfrog import PARTS
from jigo.samplers.metric import Metric
from jigo.samplers.trajectory import DRAWS, GRADIENTS, LOG_DENSITY, STEP
from jigo.samplers.vectors import aligned_zeros


class Chain:
    def __init__(self, target: Target, random: np.random.Generator) -> None:
        self.random = random
        self.seconds_per_draw = np.inf  # of late
        self._size = target.dimension
        self._scratch = aligned_zeros(1, target.scratch)
        self._kernel = (int(target.address), int(target.data), self._scratch.ctypes.data)
        memory = aligned_zeros(2 + trajectory.SLOTS * PARTS, self._size)
        self._point, self._pool = memory[:2], memory[2:]
        self.position, self.gradient = self._point[:, : self._size]
        self._tally = aligned_zeros(1, 4)[0]
        self._stack = np.zeros(trajectory.MAX_DEPTH + 2, trajectory.SUBTREE)
        self.step = 1.0

    @property
    def step(self) -> float:
        return float(self._tally[STEP])

    @step.setter
    def step(self, step: float) -> None:
        self._tally[STEP] = step

    @property
    def gradients(self) -> int:
        return int(self._tally[GRADIENTS])

    @property
    def draws(self) -> int:
        return int(self._tally[DRAWS])

    def move_to(self, position: np.ndarray) -> float:
        """Returns the log density there, or -inf if it or its gradient is not finite."""
        self.position[:] = position
        self._tally[LOG_DENSITY] = log_density = evaluate(self._kernel, self._point)
        self._tally[GRADIENTS] += 1
        return log_density if abs(log_density) < np.inf and np.isfinite(self.gradient).all() else -np.inf

    def climb(self, metric: Metric, stop: np.ndarray) -> None:
        heights = np.empty(climbing.PATIENCE + 1 + climbing.MEMORY)
        climbing.climb(
            *(self._kernel, self._point, self._tally, self._pool),
            *(metric.packed, metric.dense, stop, self._size, climbing.far(self._size), heights),
        )

    def advance(
        self,
        metric: Metric,
        stop: np.ndarray,
        tuning: tuple[int, float, float],
        out: tuple[np.ndarray, np.ndarray, np.ndarray],
    ) -> None:
        """`tuning` and `out` are the last six arguments of `trajectory.advance`."""
        began = time.perf_counter()
        trajectory.advance(
            *(self._kernel, self._point, self._tally, self._pool, self._stack, self.random),
            *(metric.packed, metric.dense, stop, *tuning, *out),
        )
        if len(out[0]):
            self.seconds_per_draw = (time.perf_counter() - began) / len(out[0])
