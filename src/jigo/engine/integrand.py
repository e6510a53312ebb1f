"""A model's density as the plain function of points that quadrature takes."""

from collections.abc import Callable

import numpy as np

from jigo.engine.batches import Evaluator, in_pieces
from jigo.expr import Expr
from jigo.planner import Density, by_label

# About how many points quadrature takes.
POINTS_ON_A_LINE, POINTS_IN_A_PLANE = 400, 4000


def function_of(density: Density, is_plate: bool, count: int, *given: Expr) -> Callable[..., np.ndarray]:
    """From about `count` points in all, with values of the `given` unknowns at each, to log densities by label."""
    root = by_label(density.terms, density.free[0], *given) if is_plate else density.log_density
    evaluator = Evaluator([root], count)

    def function(points: np.ndarray, *others: np.ndarray) -> np.ndarray:
        inputs = density.split(points) | dict(zip(given, others, strict=True))
        size = max(root.size, evaluator.work // 10)
        [values] = in_pieces(lambda _, __, some: evaluator(some), inputs, len(points), [root], size)
        return np.broadcast_to(values.reshape(len(points), -1), points.shape) if is_plate else values

    return function
