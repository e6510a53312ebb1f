"""Expressions at many values of their unknowns: by NumPy where that is soon done, else by machine code."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np

from jigo import expr as ex
from jigo.expr import Expr, Values, unflattened

# Operations in all, past which machine code repays its compilation.
MOST_WORK_IN_NUMPY = 1_000_000
# Numbers in one piece of work. The pieces do not depend on the cores, so neither do the results.
PIECE = 1 << 17


class Evaluator:
    """Gives each root shaped (batch, *its axes). `count` is about how many values will be asked for in all."""

    def __init__(self, roots: Sequence[Expr], count: int, may_compile: bool = True) -> None:
        self.roots, self._kernel = roots, None
        self.unknowns = [x for x in ex.walk(roots) if x.op is ex.UNKNOWN]
        may_compile = may_compile and not ex.foreign_in(roots)  # those take whole batches
        self.work = ex.work(roots)
        # NumPy is as quick where there are only a few steps.
        if may_compile and count * self.work > MOST_WORK_IN_NUMPY and self.work > 4 * sum(x.size for x in roots):
            from jigo.compiler import Kernel

            self._kernel = Kernel(ex.ZERO, roots, self.unknowns)

    def __call__(self, values: Values) -> list[np.ndarray]:
        if self._kernel is None:
            return ex.evaluate_all(self.roots, values)
        count = len(values[self.unknowns[0]])
        flat = self._kernel.each(np.concatenate([values[x].reshape(count, x.size) for x in self.unknowns], axis=1))
        return unflattened(flat, self.roots)


def _in_machine_code(roots: Sequence[Expr], values: Values) -> list[np.ndarray]:
    from jigo.compiler import Kernel

    count = max(map(len, values.values()), default=1)
    values = {x: values[x] for x in ex.walk(roots) if x.op is ex.UNKNOWN}
    columns = [np.broadcast_to(each.reshape(len(each), x.size), (count, x.size)) for x, each in values.items()]
    return unflattened(Kernel(ex.ZERO, roots, list(values)).each(np.hstack([np.empty((count, 0)), *columns])), roots)


ex.MachineCode.evaluate = _in_machine_code


def in_pieces(
    work: Callable[[int, int, Values], Sequence[np.ndarray]],
    values: Values,
    count: int,
    nodes: Sequence[Expr],
    size: int,
) -> list[np.ndarray]:
    """`work(piece number, its length, its values)` on all the cores, gathered into an array for each node.

    `size` is about how many numbers one member of the batch takes.
    """
    step = max(PIECE // max(size, 1), 1)
    results = [np.empty((count, *ex.shape_of(x.axes))) for x in nodes]

    def run(start: int) -> None:
        some = {x: each[start : start + step] for x, each in values.items()}
        for result, part in zip(results, work(start // step, min(step, count - start), some), strict=True):
            result[start : start + step] = part

    if count <= 2 * step:
        list(map(run, range(0, count, step)))
        return results
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        list(pool.map(run, range(0, count, step)))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def values_of(roots: Sequence[Expr], values: Values, count: int, may_compile: bool = True) -> list[np.ndarray]:
    """Each root at `count` values of the unknowns."""
    found = {x: values[x] for x in roots if x.op is ex.UNKNOWN}
    if rest := [x for x in dict.fromkeys(roots) if x not in found]:
        evaluator = Evaluator(rest, count, may_compile)
        size = max(sum(x.size for x in rest), evaluator.work // 50)
        found |= zip(rest, in_pieces(lambda _, __, some: evaluator(some), values, count, rest, size), strict=True)
    return [found[x] for x in roots]
