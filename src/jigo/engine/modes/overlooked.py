"""Outcomes of a discrete unknown that a solver has stepped over, which only a look under each would show."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from jigo.engine.batches import Evaluator, Values, in_pieces
from jigo.engine.integration import POINTS_ON_A_LINE, Integrated
from jigo.engine.modes.combinations import Combinations, combinations
from jigo.numerics.quadrature import rough_log_masses
from jigo.numerics.quadrature.density import Density as Counted
from jigo.planner import by_label

# An outcome is overlooked if it should have this share of the mass, and has this much of that.
MATTERS, TOO_LITTLE = 1e-4, 0.1


@np.errstate(all="ignore")
def has_overlooked(part: Integrated) -> bool:
    """Whether quadrature gave some outcome far less than Laplace's estimate of its mass."""
    found = combinations(part.density, per=part.density.free[0].axes if part.is_plate else None)
    if found is None:
        return False
    heights, (nodes, weights) = _heights(found, part.is_plate), part.integral.coarse()
    rows, size = np.arange(found.count), nodes.shape[1]
    weights = weights.reshape(len(nodes), -1)
    start = np.take_along_axis(nodes, weights.argmax(0)[None], 0)[0]
    if part.is_plate:
        lines = [Counted(partial(heights, np.array([row]))).plate(start) for row in rows]
        rough = np.array([rough_log_masses(lambda k, x, f=f: f(k, x[..., 0]), start[:, None]) for f in lines])  # type: ignore[misc]
    else:
        rough = rough_log_masses(lambda k, x: heights(k, x)[..., 0], np.tile(start, (found.count, 1)))[:, None]
    expected = np.exp(rough - part.integral.log_normaliser)

    def seen(nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        logs = np.nan_to_num(heights(rows, np.broadcast_to(nodes, (found.count, len(nodes), size))), nan=-np.inf)
        return np.nansum(special.softmax(logs, axis=0) * weights.reshape(len(nodes), -1), axis=1)

    # The short rule is enough to clear most fits.
    rules = (nodes, weights), (part.integral.nodes, part.integral.weights)
    return all(np.any((expected > MATTERS) & (seen(*rule) < TOO_LITTLE * expected)) for rule in rules)


def _heights(found: Combinations, is_plate: bool) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From outcomes (P,) and their points (P, …, d) to log densities (P, …, label). One outcome may serve all."""
    density = found.density
    root = by_label(density.terms, density.free[0], *found.values) if is_plate else density.log_density
    evaluator = Evaluator([root], POINTS_ON_A_LINE * found.count)

    def heights(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        flat = points.reshape(-1, points.shape[-1])
        values: Values = density.split(flat) | {
            x: each[rows].repeat(len(flat) // len(rows), axis=0) for x, each in found.values.items()
        }
        size = max(root.size, evaluator.work // 10)
        [logs] = in_pieces(lambda _, __, some: evaluator(some), values, len(flat), [root], size)
        return logs.reshape(*points.shape[:-1], -1)

    return heights
