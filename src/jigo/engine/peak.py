"""The highest point of a joint density, on the scale on which its unknowns were declared.

The search runs in free coordinates, with no Jacobian, so a peak on a bound lies at infinity in them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.engine.batches import Evaluator, Values
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable
from jigo.planner import Density
from jigo.planner.merging import merged_sum

# The log density and its gradient, at positions shaped (batch, dimension).
Heights = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

STARTS = 3
# How far a bounded coordinate may go: e⁻³⁰ from its bound is on it.
REACH = 30.0
MOST_IN_NEWTON = 200


class Unbounded(JigoError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"There is no joint MAP: the density is unbounded, since it keeps rising as {reason}. "
            "Use the mean, the median or the marginal mode of each unknown."
        )


def peak(joint: Joint, draws: Values, others: Sequence[Values], may_compile: bool) -> dict[Expr, np.ndarray]:
    """Each unknown, shaped (1, *its axes). The search starts from some `draws`, and from `others`."""
    density = Density(joint)
    height = merged_sum(density.terms[: len(list(joint))]).total  # the Jacobians come after these
    at = heights_of(density, height, may_compile)
    positions = _positions(density, draws)
    middle, spread = np.median(positions, axis=0), positions.std(0)
    scale = np.where(spread > 0, spread, 1)
    is_bounded = np.concatenate(
        [np.full(z.size, _is_bounded(each)) for each, z in zip(joint.unknowns, density.free, strict=True)]
    )
    reach = np.where(is_bounded, REACH, np.inf)
    starts = [middle, *positions[np.argsort(-at(positions)[0])[:STARTS]]]
    starts += [_positions(density, each)[0] for each in others]
    ends = np.stack([climbed(at, start, scale, middle - reach, middle + reach) for start in starts])
    best = _polished(at, ends[at(ends)[0].argmax()], scale)

    [top], [slope] = at(best[None])
    steepest = int(np.argmax(np.abs(slope * scale)))
    name = np.repeat([each.name for each in joint.unknowns], [z.size for z in density.free])[steepest]
    if top == np.inf or (abs(slope[steepest]) > 0.01 and abs(best - middle)[steepest] > 0.8 * reach[steepest]):
        raise Unbounded(f"{name} goes to an end of its range")
    # A kink or a wall may hold a peak though the slope there is not 0. Then no small step gains anything.
    steps = np.array([1e-1, 1e-2, 1e-3])[:, None] * scale * slope * scale / max(np.linalg.norm(slope * scale), 1e-300)
    if not np.isfinite(top) or at(best + steps)[0].max() > top + 1e-5 + 1e-12 * abs(top):
        raise JigoError(f"The search for the joint MAP did not settle in {name}. Use the mean or the median.")
    return _on_bounds(density, at, best, middle, is_bounded)


def heights_of(density: Density, height: Expr, may_compile: bool) -> Heights:
    """`height` is any scalar formula of the free coordinates."""
    evaluator = Evaluator([height, *ex.gradient(height, density.free)], 300, may_compile)

    def at(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, *slopes = evaluator(density.split(positions))
        parts = zip(slopes, evaluator.roots[1:], density.free, strict=True)
        shaped = [
            np.broadcast_to(ex.align(each, x.axes, z.axes), (len(positions), *ex.shape_of(z.axes)))
            for each, x, z in parts
        ]
        gradient = np.concatenate([each.reshape(len(positions), -1) for each in shaped], axis=1)
        return np.broadcast_to(np.where(np.isnan(values), -np.inf, values), len(positions)), np.nan_to_num(gradient)

    return at


def _is_bounded(variable: Variable) -> bool:
    ends = map(ex.as_expr, variable.distribution.support())
    return any(end.unknowns or np.isfinite(end.detail).any() for end in ends)


def _positions(density: Density, draws: Mapping[Expr, np.ndarray]) -> np.ndarray:
    """The free coordinates of some draws, by bisection. Shares and correlations start from their centre."""
    count = len(next(iter(draws.values())))
    free = density.split(np.zeros((count, density.dimension)))
    for variable, z in zip(density.joint.unknowns, density.free, strict=True):
        x, last = variable.value, variable.axes[-1:]
        places = (
            [ex.array(ex.equal(last[0].positions, k), x.axes) > 0 for k in range(last[0].size)]
            if variable.ordered
            else [np.True_]
        )
        for mine in [] if variable.distribution.rank else places:
            middle = np.zeros(free[z].shape)
            for step in 64 * 0.5 ** np.arange(1, 58):
                free[z] = np.where(mine, np.sinh(middle), free[z])
                middle += np.where(ex.evaluate(density.values[x], free, x.axes) < draws[x], step, -step)
            if _is_bounded(variable) and not variable.ordered:  # a draw may have rounded on to its bound
                free[z] = np.where(np.abs(free[z]) < 700, free[z], 0)
    return np.concatenate([each.reshape(count, -1) for each in free.values()], axis=1)


def climbed(at: Heights, start: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    from scipy import optimize

    level = at(start[None])[0][0]

    def depth(u: np.ndarray) -> tuple[float, np.ndarray]:
        [value], [slope] = at((start + scale * u)[None])
        return (level - value, -slope * scale) if np.isfinite(value) else (1e10, np.zeros(len(u)))

    if not np.isfinite(level):
        return start
    bounds = optimize.Bounds(np.minimum(lower - start, 0) / scale, np.maximum(upper - start, 0) / scale)
    options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 2000, "maxcor": 30}
    return (
        start
        + scale * optimize.minimize(depth, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def _polished(at: Heights, position: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Heights fix a peak to half of the digits, and Newton's steps on the slope give the rest."""
    for _ in range(3 if len(position) <= MOST_IN_NEWTON else 0):
        nudges = 1e-5 * np.diag(scale)
        (top, *_), slopes = at(np.concatenate([position[None], position + nudges, position - nudges]))
        curvature = np.subtract(*np.split(slopes[1:] * scale, 2)) / 2e-5
        if not np.isfinite(curvature).all():
            break
        step = np.linalg.lstsq(curvature, -slopes[0] * scale, rcond=1e-12)[0]
        if np.abs(step).max() > 1.5 or not at((position + scale * step)[None])[0][0] >= top - 1e-13 * (1 + abs(top)):
            break
        position = position + scale * step
    return position


def _on_bounds(
    density: Density, at: Heights, best: np.ndarray, middle: np.ndarray, is_bounded: np.ndarray
) -> dict[Expr, np.ndarray]:
    """The unknowns, with those that were on their way to a bound put on it."""
    away = np.where(is_bounded & (np.abs(best - middle) > 5), np.sign(best - middle), 0)
    top, further = at(np.stack([best, best + 5 * away]))[0]
    found = density.unknowns_at(best[None])
    if not away.any() or further < top - 1e-9 * (1 + abs(top)):
        return found
    ends = density.unknowns_at((best + 800 * away)[None])
    return {x: np.where(np.isfinite(ends[x]), ends[x], found[x]) for x in found}
