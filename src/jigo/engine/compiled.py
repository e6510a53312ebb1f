"""A joint density in free coordinates, as machine code."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel, compile_kernel
from jigo.engine.batches import Values, values_of
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Centring, Density
from jigo.planner.coordinates import positions_of
from jigo.planner.coordinates.discrete import dequantised
from jigo.samplers import Target
from jigo.samplers.threads import OPERATIONS_A_SECOND, Threads

PIECE = 2e6  # operations between two chances to report progress, or to stop


def target_of(kernel: Kernel) -> Target:
    """The caller keeps the kernel alive."""
    return Target(kernel.address, kernel.data, kernel.dimension, kernel.scratch)


def on_all_cores(
    kernel: Kernel, rows: np.ndarray, work: float, threads: Threads, tell: Callable[[int], object] = lambda _: None
) -> np.ndarray:
    """`kernel.each`, where a row takes about `work` operations. `tell` hears how many rows each piece had."""
    results, step = np.empty((len(rows), kernel.outputs + 1)), max(int(PIECE / (work + 1)), 1)

    def evaluate(start: int) -> None:
        results[start : start + step] = kernel.each(some := rows[start : start + step])
        tell(len(some))

    threads.run(
        [partial(evaluate, start) for start in range(0, len(rows), step)], len(rows) * work / OPERATIONS_A_SECOND
    )
    return results


class Compiled:
    """Positions are shaped (…, dimension), and each unknown's values (batch, *its axes).

    The `discrete` unknowns come first. Each is the floor of a real coordinate, so the density has steps in those.
    """

    def __init__(self, joint: Joint, centring: Centring | None = None) -> None:
        self.joint, self.centring = joint, centring or {}
        self.discrete = [each.value for each in joint.unknowns if each.distribution.discrete]
        self.density = Density(dequantised(joint) if self.discrete else joint, centring)

    @cached_property
    def is_discrete(self) -> np.ndarray:
        return self.coordinates_of(frozenset(self.discrete))

    @cached_property
    def kernel(self) -> Kernel:
        return compile_kernel(self.density.log_density, self.density.free)

    @property
    def target(self) -> Target:
        return target_of(self.kernel)

    def log_densities(self, positions: np.ndarray) -> np.ndarray:
        """The log density, or −inf where it or its gradient is not finite. Any batch shape will do."""
        results = self._results(positions)
        return np.where(np.isfinite(results).all(-1), results[..., -1], -np.inf)

    def gradients(self, positions: np.ndarray) -> np.ndarray:
        return self._results(positions)[..., :-1]

    def _results(self, positions: np.ndarray) -> np.ndarray:
        size = self.density.dimension
        with Threads(lambda: None) as threads:
            results = on_all_cores(self.kernel, positions.reshape(-1, size), self.density.work, threads)
        return results.reshape(*positions.shape[:-1], size + 1)

    def unknowns(self, positions: np.ndarray) -> dict[Expr, np.ndarray]:
        density = self.density
        positions = positions.reshape(math.prod(positions.shape[:-1]), density.dimension)
        positions = np.where(self.is_discrete, np.floor(positions), positions) if self.discrete else positions
        values = values_of(list(density.values.values()), density.split(positions), len(positions))
        return {
            x: np.broadcast_to(ex.align(each, value.axes, x.axes), (len(positions), *ex.shape_of(x.axes)))
            for (x, value), each in zip(density.values.items(), values, strict=True)
        }

    def positions(self, values: Values) -> np.ndarray:
        return positions_of(self.density, self.centring, values)

    def coordinates_of(self, unknowns: frozenset[Expr]) -> np.ndarray:
        """Which coordinates stand for these unknowns."""
        chosen = [each.value in unknowns for each in self.density.joint.unknowns]
        return np.repeat(chosen, [x.size for x in self.density.free]).astype(bool)

    def name_at(self, coordinate: int) -> str:
        return str(np.repeat([x.detail for x in self.density.free], [x.size for x in self.density.free])[coordinate])
