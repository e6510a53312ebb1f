"""The Laplace fit of a model's density in free coordinates, and whether it can be believed."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo import expr as ex
from jigo.engine.batches import Evaluator
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.numerics.blas import one_blas_thread
from jigo.numerics.gaussian import Gaussian
from jigo.numerics.laplace import FromGradients, LaplaceFits, laplace_fits
from jigo.planner import Density
from jigo.records import record

# The log density and its gradient, at positions shaped (batch, dimension).
Differentiable = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MOST_DIMENSIONS = 2000
# In sds: how near the mode it gets, the nudge that measures a curvature, and one over which a smooth mode keeps it.
TOLERANCE, NUDGE, STRIDE = 1e-8, 1e-4, 2e-2
ROUNDS, PATIENCE = 20, 4


@record
class LaplaceFit(Gaussian):
    """The Normal at a mode, where the log density is `maximum`.

    `is_smooth` is false for the columns of `root` along which the mode is an edge, a ridge or a kink.
    `is_alone` is false if some climb ended high up, yet far outside the Normal.
    """

    maximum: float
    is_smooth: np.ndarray
    is_alone: bool

    def nudged(self) -> np.ndarray:
        """Positions to either side along each column of `root`, for `differences`."""
        return self.mean + NUDGE * np.concatenate([self.root.T, -self.root.T])


def differences(values: np.ndarray) -> np.ndarray:
    """From a function's values at `LaplaceFit.nudged`, its change for one standard deviation along each column."""
    with np.errstate(invalid="ignore"):
        return np.subtract(*np.split(values, 2)) / (2 * NUDGE)


def differentiable(density: Density, log_density: Expr, may_compile: bool) -> Differentiable:
    """`log_density` is any scalar formula of the free coordinates."""
    evaluator = Evaluator([log_density, *ex.gradient(log_density, density.free)], 300, may_compile)

    def at(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, *gradients = evaluator(density.split(positions))
        parts = zip(gradients, evaluator.roots[1:], density.free, strict=True)
        shaped = [
            np.broadcast_to(ex.align(each, x.axes, z.axes), (len(positions), *ex.shape_of(z.axes)))
            for each, x, z in parts
        ]
        gradient = np.concatenate([each.reshape(len(positions), -1) for each in shaped], axis=1)
        return np.broadcast_to(np.where(np.isnan(values), -np.inf, values), len(positions)), np.nan_to_num(gradient)

    return at


def require_few(dimension: int) -> None:
    if dimension > MOST_DIMENSIONS:
        raise JigoError(
            f"A Normal approximation needs the curvature between every two of {dimension:,} unknown numbers, and the "
            f"limit is {MOST_DIMENSIONS:,}. Use the posterior itself."
        )


@one_blas_thread()
@np.errstate(all="ignore")
def laplace_fit(at: Differentiable, starts: np.ndarray, scale: np.ndarray) -> LaplaceFit:
    """Climbs from each start, and fits the highest end. `scale` is a rough sd for each coordinate."""
    far = np.full(len(scale), np.inf)
    ends = np.stack([climbed(at, start, scale, -far, far) for start in starts])
    reached = at(ends)[0]
    [mode], [log_density], [root] = fit = refined(at, ends[reached.argmax()], np.diag(scale))
    [gradient], [curvature] = _target(at, STRIDE).derivatives(np.arange(1), fit)
    is_smooth = (np.abs(curvature - np.eye(len(scale))) < 0.1).all(1) & (np.abs(gradient) < 1e-2)
    is_alone = not (is_smooth.all() and np.any((reached > log_density - 5) & (Gaussian(mode, root).distance(ends) > 6)))
    return LaplaceFit(mode, root, float(log_density), is_smooth & np.isfinite(log_density), is_alone)


def refined(at: Differentiable, position: np.ndarray, root: np.ndarray) -> LaplaceFits:
    """Values alone fix a mode to half of its digits. Newton's steps, along the columns of `root`, give the rest."""
    start = LaplaceFits(position[None], at(position[None])[0], root[None])
    return laplace_fits(_target(at, NUDGE), start, TOLERANCE, ROUNDS, PATIENCE)


def _target(at: Differentiable, nudge: float) -> FromGradients:
    return FromGradients(lambda _, x: at(x[0])[0][None], lambda _, x: at(x[0])[1][None], nudge)


def climbed(
    at: Differentiable, start: np.ndarray, scale: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """Where L-BFGS-B ends, within the bounds. It needs no Hessian, so it suits any dimension."""
    from scipy import optimize

    level = at(start[None])[0][0]

    def depth(u: np.ndarray) -> tuple[float, np.ndarray]:
        [value], [gradient] = at((start + scale * u)[None])
        return (level - value, -gradient * scale) if np.isfinite(value) else (1e10, np.zeros(len(u)))

    if not np.isfinite(level):
        return start
    bounds = optimize.Bounds(np.minimum(lower - start, 0) / scale, np.maximum(upper - start, 0) / scale)
    options = {"ftol": 1e-15, "gtol": 1e-10, "maxiter": 2000, "maxcor": 30}
    return (
        start
        + scale * optimize.minimize(depth, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    )
