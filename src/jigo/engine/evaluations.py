"""A compiled density at many positions that do not depend on each other, on all the cores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel, has_waiting_steps, with_products
from jigo.engine.compiled import Compiled, on_all_cores
from jigo.engine.retry import Progress
from jigo.limits import CACHE_BLOCK
from jigo.samplers.threads import Threads

# With less work than this in one evaluation, a kernel without the gradient does not repay its compilation.
LITTLE_WORK = 2000
# Where the data do not stay in a core's cache, or steps wait on each other, so many positions share each pass.
ABREAST = 4


class Evaluations:
    """Positions are shaped (batch, dimension). They are evaluated within a `phase`, which reports their count."""

    def __init__(self, compiled: Compiled, progress: Progress) -> None:
        self._compiled, self._progress = compiled, progress
        self._done: list[int] = []  # by pieces, which threads add to

    @property
    def count(self) -> int:
        return sum(self._done)

    @property
    def work(self) -> float:
        return self.count * self._compiled.density.work

    @contextmanager
    def phase(self, name: str, expected: int) -> Iterator[None]:
        before = self.count

        def report() -> None:
            done = self.count - before
            self._progress(name, done, max(expected, done + done // 8))

        with Threads(report) as self._threads:
            yield
        self._progress(name, self.count - before, self.count - before)

    def with_gradients(self, positions: np.ndarray) -> np.ndarray:
        """For each position, the gradient and then the log density."""
        return self._each(self._compiled.kernel, positions)

    def log_densities(self, positions: np.ndarray) -> np.ndarray:
        """The log densities, as one column."""
        if self._compiled.density.work < LITTLE_WORK:
            return self.with_gradients(positions)[:, -1:]
        kernel, (count, size) = self._kernel_without_gradient, positions.shape
        filled = np.concatenate([positions, positions[:1].repeat(-count % (kernel.dimension // size), axis=0)])
        return self._each(kernel, filled.reshape(-1, kernel.dimension)).reshape(-1, 1)[:count]

    @cached_property
    def _kernel_without_gradient(self) -> Kernel:
        """The log density at each of several positions, whose loops the compiler fuses."""
        density = self._compiled.density
        numbers = sum(x.size for x in ex.walk([density.log_density]) if x.op is ex.KNOWN)
        is_shared = numbers > CACHE_BLOCK or has_waiting_steps(density.log_density)
        others = [{x: ex.unknown(x.detail, x.axes) for x in density.free} for _ in range((ABREAST - 1) * is_shared)]
        log_densities = [ex.substitute([density.log_density], other)[0] for other in others]
        return Kernel(
            with_products(density.log_density),
            list(map(with_products, log_densities)),
            [*(x for other in others for x in other.values()), *density.free],
        )

    def _each(self, kernel: Kernel, rows: np.ndarray) -> np.ndarray:
        density = self._compiled.density
        abreast = kernel.dimension // density.dimension
        return on_all_cores(
            kernel, rows, abreast * density.work, self._threads, lambda n: self._done.append(abreast * n)
        )
