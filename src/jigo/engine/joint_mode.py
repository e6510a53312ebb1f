"""The highest point of a joint density, on the scale on which its unknowns were declared.

The search runs in free coordinates, with no Jacobian, so a maximum on a bound lies at infinity in them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.engine.batches import Values
from jigo.engine.laplace_fit import Differentiable, climbed, differentiable, refined
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable
from jigo.planner import Density
from jigo.planner.merging import merged_sum

STARTS = 3
# How far a bounded coordinate may go: e⁻³⁰ from its bound is on it.
REACH = 30.0
FAR = 5.0  # from the draws' median, past which it may be on its way there
MOST_IN_NEWTON = 200  # dimensions, since each of Newton's steps takes two gradients for each


class Unbounded(JigoError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"There is no joint MAP: the density is unbounded, since it keeps rising as {reason}. "
            "Use the mean, the median or the marginal mode of each unknown."
        )


def joint_maximum(joint: Joint, draws: Values, others: Sequence[Values], may_compile: bool) -> dict[Expr, np.ndarray]:
    """Each unknown, shaped (1, *its axes). The search starts from some `draws`, and from `others`."""
    density = Density(joint)
    log_density = merged_sum(density.terms[: len(list(joint))]).total  # the Jacobians come after these
    at = differentiable(density, log_density, may_compile)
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
    best = ends[at(ends)[0].argmax()]
    if len(best) <= MOST_IN_NEWTON:
        # A coordinate that is on its way to a bound has no mode to refine.
        best = _refined(at, best, scale, moving=~(is_bounded & (np.abs(best - middle) > FAR)))

    [highest], [gradient] = at(best[None])
    steepest = int(np.argmax(np.abs(gradient * scale)))
    name = np.repeat([each.name for each in joint.unknowns], [z.size for z in density.free])[steepest]
    if highest == np.inf or (abs(gradient[steepest]) > 0.01 and abs(best - middle)[steepest] > 0.8 * reach[steepest]):
        raise Unbounded(f"{name} goes to an end of its range")
    # A kink or a wall may hold a mode though the gradient there is not 0. Then no small step gains anything.
    uphill = scale * gradient * scale / max(np.linalg.norm(gradient * scale), 1e-300)
    steps = np.outer([1e-1, 1e-2, 1e-3], uphill)
    if not np.isfinite(highest) or at(best + steps)[0].max() > highest + 1e-5 + 1e-12 * abs(highest):
        raise JigoError(f"The search for the joint MAP did not settle in {name}. Use the mean or the median.")
    return _on_bounds(density, at, best, middle, is_bounded)


def _refined(at: Differentiable, position: np.ndarray, scale: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Where Newton's steps lead, if the gradient is smaller there. At a kink it is not, and a ridge leads far off."""
    [near], _, _ = refined(at, position, root := np.diag(scale)[:, moving])
    before, after = np.linalg.norm(at(np.stack([position, near]))[1] @ root, axis=1)
    return near if after < before / 10 and np.all(np.abs(near - position) < FAR * scale) else position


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


def _on_bounds(
    density: Density, at: Differentiable, best: np.ndarray, middle: np.ndarray, is_bounded: np.ndarray
) -> dict[Expr, np.ndarray]:
    """The unknowns, with those that were on their way to a bound put on it."""
    away = np.where(is_bounded & (np.abs(best - middle) > FAR), np.sign(best - middle), 0)
    highest, further = at(np.stack([best, best + 5 * away]))[0]
    found = density.unknowns_at(best[None])
    if not away.any() or further < highest - 1e-9 * (1 + abs(highest)):
        return found
    ends = density.unknowns_at((best + 800 * away)[None])
    return {x: np.where(np.isfinite(ends[x]), ends[x], found[x]) for x in found}
