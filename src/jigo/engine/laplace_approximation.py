"""Laplace's approximation: a Normal at the posterior's mode, in coordinates that have no bounds."""

from __future__ import annotations

import math

import numpy as np

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.engine.laplace_fit import Differentiable, LaplaceFit, differentiable, laplace_fit, require_few
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import Joint, Variable
from jigo.numerics.estimate import Estimate
from jigo.planner import Density, listed
from jigo.records import record

STARTS, PROBES = 6, 1000
# Of the probes, once they are weighted by the true density.
LEAST_USEFUL_SHARE = 0.1
_REMEDY = 'Leave out method="laplace".'


@record
class Approximation:
    """Each unknown is defined as a function of standard Normal `noise`.

    `share` is the effective share of its draws once they are weighted by the true density: 1 if it is exact.
    """

    noise: Variable
    definitions: dict[Expr, Expr]
    log_integral: Estimate
    share: float

    def __str__(self) -> str:
        return (
            "APPROXIMATE (Laplace): the posterior is taken to be a Normal at its peak, on a scale without bounds. "
            f"Weighted by the true density, {self.share:.0%} of its draws would count."
            + " That is POOR, so do not rely on these figures."
            * (self.share < LEAST_USEFUL_SHARE)
        )


def laplace(joint: Joint) -> Approximation:
    if discrete := [each.name for each in joint.unknowns if each.distribution.discrete]:
        raise JigoError(
            f"Laplace's approximation needs a smooth density, but {listed(discrete)} is discrete. {_REMEDY}"
        )
    require_few(sum(each.dimension for each in joint.unknowns))
    density, rng = Density(joint), np.random.default_rng(0)
    size, at = density.dimension, differentiable(density, density.log_density, may_compile=True)
    starts = density.centre + np.concatenate([np.zeros((1, size)), rng.uniform(-2, 2, (STARTS - 1, size))])
    fit = laplace_fit(at, starts, np.ones(size))
    if not fit.is_smooth.all():
        names = listed(np.repeat([z.detail for z in density.free], [z.size for z in density.free])[~fit.is_smooth])
        raise JigoError(
            f"Laplace's approximation does not exist: the posterior has no smooth peak in {names}, but a funnel, "
            f"a ridge, an edge or a kink. {_REMEDY}"
        )
    if not fit.is_alone:
        raise JigoError(f"The posterior has more than one peak, and Laplace's approximation covers only one. {_REMEDY}")

    axis = Axis("direction", size)
    noise = Variable("noise", ex.unknown("noise", [axis]), (axis,), Normal.unchecked(mean=ex.ZERO, sd=ex.ONE))
    centre, rows = density.split(fit.mean[None]), density.split(fit.root.T)
    free = {
        z: ex.known(centre[z][0], z.axes) + ex.dot(ex.known(rows[z], [axis, *z.axes]), noise.value, axis)
        for z in density.free
    }
    definitions = dict(zip(density.values, ex.substitute(list(density.values.values()), free), strict=True))
    value = fit.maximum - float(fit.log_density_at(np.zeros(size)))
    error, share = _shortfall(at, fit, rng.standard_normal((PROBES, size)))
    return Approximation(noise, definitions, Estimate.within(value, error, "laplace approximation"), share)


def _shortfall(at: Differentiable, fit: LaplaceFit, noise: np.ndarray) -> tuple[float, float]:
    """By importance sampling: about how far the log integral is out, and the effective share of the draws."""
    logs = at(fit.at(noise))[0] - fit.maximum + np.square(noise).sum(1) / 2
    weights = np.exp(logs - logs.max())
    share = float(weights.mean() ** 2 / np.square(weights).mean())
    return math.hypot(logs.max() + math.log(weights.mean()), math.sqrt(max(1 / share - 1, 0) / len(logs))), share
