"""Laplace's approximation: a Normal at the posterior's peak, in coordinates that have no bounds."""

from __future__ import annotations

import math

import numpy as np

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.engine.peak import Heights, heights_of
from jigo.engine.summit import Summit, require_few, summit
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
    size, at = density.dimension, heights_of(density, density.log_density, may_compile=True)
    starts = density.centre + np.concatenate([np.zeros((1, size)), rng.uniform(-2, 2, (STARTS - 1, size))])
    top = summit(at, starts, np.ones(size))
    if not top.is_smooth.all():
        names = listed(np.repeat([z.detail for z in density.free], [z.size for z in density.free])[~top.is_smooth])
        raise JigoError(
            f"Laplace's approximation does not exist: the posterior has no smooth peak in {names}, but a funnel, "
            f"a ridge, an edge or a kink. {_REMEDY}"
        )
    if not top.is_alone:
        raise JigoError(f"The posterior has more than one peak, and Laplace's approximation covers only one. {_REMEDY}")

    axis = Axis("direction", size)
    noise = Variable("noise", ex.unknown("noise", [axis]), (axis,), Normal.unchecked(mean=ex.ZERO, sd=ex.ONE))
    centre, rows = density.split(top.position[None]), density.split(top.root.T)
    free = {
        z: ex.known(centre[z][0], z.axes) + ex.dot(ex.known(rows[z], [axis, *z.axes]), noise.value, axis)
        for z in density.free
    }
    definitions = dict(zip(density.values, ex.substitute(list(density.values.values()), free), strict=True))
    value = top.height + size * math.log(2 * math.pi) / 2 + np.linalg.slogdet(top.root)[1]
    error, share = _shortfall(at, top, rng.standard_normal((PROBES, size)))
    return Approximation(noise, definitions, Estimate.within(value, error, "laplace approximation"), share)


def _shortfall(at: Heights, top: Summit, noise: np.ndarray) -> tuple[float, float]:
    """By importance sampling: about how far the log integral is out, and the effective share of the draws."""
    logs = at(top.position + noise @ top.root.T)[0] - top.height + np.square(noise).sum(1) / 2
    weights = np.exp(logs - logs.max())
    share = float(weights.mean() ** 2 / np.square(weights).mean())
    return math.hypot(logs.max() + math.log(weights.mean()), math.sqrt(max(1 / share - 1, 0) / len(logs))), share
