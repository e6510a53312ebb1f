"""One chain: where it stands, and the memory and random stream that are its alone."""

import time

import numpy as np

from jigo.samplers.kernel import Target, evaluate
from jigo.samplers.nuts import lbfgs, trajectory
from jigo.samplers.nuts.leapfrog import PARTS
from jigo.samplers.nuts.metric import MassMatrix
from jigo.samplers.nuts.trajectory import DRAWS, GRADIENTS, LOG_DENSITY, MAX_DEPTH, RECORD, STEP, Tuning
from jigo.samplers.streams import new_stream
from jigo.samplers.vectors import aligned_zeros


class Chain:
    def __init__(self, target: Target, seed: np.random.SeedSequence) -> None:
        self.size = target.dimension
        self.metric = MassMatrix.diagonal(np.ones(self.size))
        self.seconds_per_draw = np.inf  # a guess, which only decides whether threads are worth waking
        self._stream = new_stream(seed)
        self._scratch = aligned_zeros(1, target.scratch)
        self._kernel = (int(target.address), int(target.data), self._scratch.ctypes.data)
        memory = aligned_zeros(3 + trajectory.SLOTS * PARTS, self.size)
        self._tally, self._point, self._pool = memory[0], memory[1:3], memory[3:]
        self.position, self.gradient = self._point[:, : self.size]
        self._stack = np.zeros(MAX_DEPTH + 2, trajectory.SUBTREE)
        self.step = 1.0

    @property
    def step(self) -> float:
        return float(self._tally[STEP])

    @step.setter
    def step(self, step: float) -> None:
        self._tally[STEP] = step

    @property
    def log_density(self) -> float:
        return float(self._tally[LOG_DENSITY])

    @property
    def gradients(self) -> int:
        return int(self._tally[GRADIENTS])

    @property
    def draws(self) -> int:
        return int(self._tally[DRAWS])

    def move_to(self, position: np.ndarray) -> float:
        """Returns the log density there, or -inf if it or its gradient is not finite."""
        self.position[:] = position
        began = time.perf_counter()
        log_density = evaluate(self._kernel, self._point)
        self.seconds_per_draw = 8 * (time.perf_counter() - began)
        self._tally[LOG_DENSITY] = log_density
        self._tally[GRADIENTS] += 1
        return log_density if abs(log_density) < np.inf and np.isfinite(self.gradient).all() else -np.inf

    def climb(self, stop: np.ndarray, enough: float | None = None) -> None:
        """For so long as a few iterations gain `enough`: by default, to the edge of the typical set."""
        factor, dense, enough = self.metric.packed, self.metric.dense, float(enough or lbfgs.far(self.size))
        lbfgs.climb(self._kernel, self._point, self._tally, self._pool, factor, dense, stop, self.size, enough)

    def advance(
        self, stop: np.ndarray, tuning: Tuning, positions: np.ndarray, gradients: np.ndarray, records: np.ndarray
    ) -> None:
        began = time.thread_time()
        memory = (self._point, self._tally, self._pool, self._stack)
        metric = (self.metric.packed, self.metric.dense)
        out = (positions, gradients, records)
        depth, target, gain = tuning
        trajectory.advance(self._kernel, *memory, *metric, self._stream, stop, depth, target, gain, *out)
        if len(records):
            self.seconds_per_draw = (time.thread_time() - began) / len(records)

    def compile(self) -> None:
        """Compile on this thread, without moving. On a worker, Ctrl-C would have to wait for it."""
        stop, nothing = np.ones(1, np.int64), np.empty((0, self.size))
        self.climb(stop)
        self.advance(stop, Tuning(), nothing, nothing, np.empty(0, RECORD))
