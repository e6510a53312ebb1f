"""A compiled density at many positions that do not depend on each other, on all the cores."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel, with_products
from jigo.engine.compiled import Compiled
from jigo.engine.persistence import Progress
from jigo.samplers.threads import Threads

OPERATIONS_A_SECOND = 3e9  # a guess, which only decides whether threads are worth waking
PIECE = 2e6  # operations between two chances to report progress, or to stop
# With less work than this in one evaluation, a kernel without the gradient does not repay its compilation.
LITTLE_WORK = 2000
# Data of more numbers than this do not stay in a core's cache, so several positions share each pass over them.
CACHED, ABREAST = 1 << 16, 4


class Evaluations:
    """Positions are shaped (batch, dimension). They are evaluated within a `phase`, which reports their count."""

    def __init__(self, compiled: Compiled, progress: Progress) -> None:
        self._compiled, self._progress, self._count = compiled, progress, 0
        self._counting = threading.Lock()

    @property
    def work(self) -> float:
        return self._count * self._compiled.density.work

    @contextmanager
    def phase(self, name: str, expected: int) -> Iterator[None]:
        before = self._count

        def report() -> None:
            done = self._count - before
            self._progress(name, done, max(expected, done + done // 8))

        with Threads(report) as self._threads:
            yield
        self._progress(name, self._count - before, self._count - before)

    def with_gradients(self, positions: np.ndarray) -> np.ndarray:
        """For each position, the gradient and then the log density."""
        return self._each(self._compiled.kernel, positions)

    def heights(self, positions: np.ndarray) -> np.ndarray:
        """The log densities, as one column."""
        if self._compiled.density.work < LITTLE_WORK:
            return self.with_gradients(positions)[:, -1:]
        kernel, (count, size) = self._heights_kernel, positions.shape
        filled = np.concatenate([positions, positions[:1].repeat(-count % (kernel.dimension // size), axis=0)])
        return self._each(kernel, filled.reshape(-1, kernel.dimension)).reshape(-1, 1)[:count]

    @cached_property
    def _heights_kernel(self) -> Kernel:
        """The log density at each of several positions, whose loops the compiler fuses."""
        density = self._compiled.density
        numbers = sum(x.size for x in ex.walk([density.log_density]) if x.op == "known")
        others = [
            {x: ex.unknown(x.detail, x.axes) for x in density.free} for _ in range((ABREAST - 1) * (numbers > CACHED))
        ]
        heights = [ex.substitute([density.log_density], other)[0] for other in others]
        return Kernel(
            with_products(density.log_density),
            list(map(with_products, heights)),
            [*(x for other in others for x in other.values()), *density.free],
        )

    def _each(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        density, results = self._compiled.density, np.empty((len(rows), kernel.outputs + 1))
        abreast = kernel.dimension // density.dimension
        step = max(int(PIECE / (abreast * density.work + 1)), 1)

        def evaluate(start: int) -> None:
            results[start : start + step] = kernel.each(some := rows[start : start + step])
            with self._counting:
                self._count += abreast * len(some)

        jobs = [partial(evaluate, start) for start in range(0, len(rows), step)]
        self._threads.run(jobs, len(rows) * abreast * density.work / OPERATIONS_A_SECOND)
        return results
