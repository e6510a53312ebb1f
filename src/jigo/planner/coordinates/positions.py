"""From values of the unknowns back to a position in a Density's free coordinates."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import LKJ, Dirichlet, LogNormal, MultivariateNormal
from jigo.expr import Expr, Values
from jigo.model import Variable
from jigo.model.constraints import rises_from_its_floor
from jigo.planner.coordinates.centring import Centring, StandIn, affine_map, location_and_scale
from jigo.planner.coordinates.density import Density, limits_of


def positions_of(density: Density, centring: Centring, values: Values) -> np.ndarray:
    """The inverse of `density.unknowns_at`. A value outside its support gives coordinates that are not finite."""
    limits, parts = limits_of(density.joint), []
    with np.errstate(all="ignore"):
        for variable, free in zip(density.joint.unknowns, density.free, strict=True):
            x = variable.value
            if x in centring:
                part = ex.evaluate(_recentred(variable, centring[x]), values, x.axes)
            elif isinstance(variable.distribution, Dirichlet | LKJ):
                part = _from_vectors(variable, ex.align(values[x], x.axes, variable.axes))
                part = ex.align(part, (*variable.batch, free.axes[-1]), free.axes)
            else:
                part = _from_interval(variable, values, limits.get(x, (-np.inf, np.inf)))
            parts.append(part.reshape(len(part), free.size))
    return np.concatenate(parts, axis=1)


def _recentred(effect: Variable, how: Expr | StandIn) -> Expr:
    family, x = effect.distribution, effect.value
    location, scale = location_and_scale(family)
    if isinstance(family, MultivariateNormal):
        assert family.axis and not isinstance(how, StandIn)
        standard = ex.matvec(ex.whiten(family.covariance, family.axis), x - location, family.axis)
        return ex.where(ex.total(how, family.axis) > family.axis.size / 2, x, standard)
    start, slope, _ = affine_map(location, scale, how)
    return (((ex.log(x) if isinstance(family, LogNormal) else x) - location) / scale - start) / slope


def _from_vectors(variable: Variable, x: np.ndarray) -> np.ndarray:
    if isinstance(variable.distribution, Dirichlet):
        return np.log(x[..., 1:]) - np.log(x[..., :1])
    root = np.linalg.cholesky(np.nan_to_num(x) + 1e-12 * np.eye(x.shape[-1]))
    rows, columns = np.tril_indices(x.shape[-1], -1)
    return np.arcsinh(root[..., rows, columns] / root[..., rows, rows])


def _from_interval(variable: Variable, values: Values, limits: tuple[ex.Value, ex.Value]) -> np.ndarray:
    axes, x = variable.value.axes, values[variable.value]
    lower, upper = (
        narrower(*(ex.evaluate(ex.as_expr(end), values, axes) for end in ends))
        for narrower, *ends in zip((np.maximum, np.minimum), variable.distribution.support(), limits, strict=True)
    )
    above, below = np.where(lower > -np.inf, np.log(x - lower), 0), np.where(upper < np.inf, np.log(upper - x), 0)
    real = np.where(np.isinf(lower) & np.isinf(upper), x, above - below)
    if not variable.ordered:
        return real
    along = 1 + axes.index(variable.axes[-1])
    rising = x if rises_from_its_floor(variable, *map(ex.as_expr, variable.distribution.support())) else real
    return np.concatenate([real.take([0], along), np.log(np.diff(rising, axis=along))], along)
