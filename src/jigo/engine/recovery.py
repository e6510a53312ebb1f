"""Draws of a variable, and values of an expression, from draws of the unknowns that they depend on."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution, Parameter
from jigo.expr import Axis, Expr
from jigo.model import Variable

Values = Mapping[Expr, np.ndarray]

# Numbers in one piece of work. Each piece has its own random stream, so the cores cannot matter.
PIECE = 1 << 17


def concrete(distribution: Distribution, values: Values, batch: Sequence[Axis]) -> Distribution:
    """A bound distribution as a plain one, whose batch is shaped (draw, *batch)."""
    wanted: dict[tuple[Expr, tuple[Axis, ...]], None] = {}

    def key(owner: Distribution, parameter: Parameter, x: Expr) -> tuple[Expr, tuple[Axis, ...]]:
        own = (owner.axis, owner.axis.twin)[: parameter.rank] if owner.axis else ()
        return ex.as_expr(x), (*batch, *own)

    distribution.map(lambda *each: wanted.setdefault(key(*each)))
    arrays = dict(
        zip(wanted, ex.evaluate_all([x for x, _ in wanted], values, [axes for _, axes in wanted]), strict=True)
    )
    return distribution.map(lambda *each: arrays[key(*each)])


def draws_of(variable: Variable, parents: Values, count: int, seed: np.random.SeedSequence) -> np.ndarray:
    """`count` draws, shaped (count, *the axes of its value), one for each draw of its parents."""

    def piece(number: int, rows: int, values: Values) -> np.ndarray:
        rng = np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, number)))
        )
        with np.errstate(all="ignore"):
            draws = concrete(variable.distribution, values, variable.batch).draw(
                rng, (rows, *ex.shape_of(variable.batch))
            )
        return ex.align(np.sort(draws, axis=-1) if variable.ordered else draws, variable.axes, variable.value.axes)

    return _in_pieces(piece, parents, count, ex.shape_of(variable.value.axes))


def values_of(x: Expr, axes: Sequence[Axis], values: Values, count: int) -> np.ndarray:
    if x.op == "unknown" and x.axes == tuple(axes):
        return values[x]
    return _in_pieces(lambda _, __, some: ex.evaluate(x, some, axes), values, count, ex.shape_of(axes))


def _in_pieces(
    work: Callable[[int, int, Values], np.ndarray], values: Values, count: int, shape: tuple[int, ...]
) -> np.ndarray:
    result = np.empty((count, *shape))
    step = max(PIECE // max(math.prod(shape), 1), 1)

    def run(start: int) -> None:
        part = result[start : start + step]
        part[:] = work(start // step, len(part), {x: each[start : start + step] for x, each in values.items()})

    if count <= step:
        run(0)
    else:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            list(pool.map(run, range(0, count, step)))
        finally:
            pool.shutdown(cancel_futures=True)
    return result
