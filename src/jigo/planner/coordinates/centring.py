"""Coordinates for group effects, between centred and non-centred as each group's data suggests.

With weight w, an effect x ~ D(μ, σ) is x = μ + σ^(1−w)·(z − w·μ), where z ~ D(w·μ, σ^w). A group
with much data is best as written (w = 1), and one with little as a multiple of σ (w = 0). See
Gorinova, Moore and Hoffman, "Automatic reparameterisation of probabilistic programs" (2020).
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution, Flat, LogNormal, MultivariateNormal, Normal
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.merging import log_likelihood

# For each unknown that is not taken as written, its weights.
Centring = Mapping[Expr, Expr]

_STANDARD = Normal(0, 1)

# Weights are chosen for a spread this low in its posterior, since that is where a funnel narrows.
NARROW = 0.1
FEWEST_DRAWS = 32
FOR_PRECISION = 12  # draws, each of which costs two passes over the data
NEWTON_STEPS = 30
AMPLE = 100  # q·σ²


def has_location(distribution: Distribution) -> bool:
    return isinstance(distribution, Symmetric | LogNormal)


def location_and_scale(distribution: Any) -> tuple[Expr, Expr]:
    if isinstance(distribution, MultivariateNormal):
        assert distribution.axis
        return distribution.given["mean"], ex.sqrt(ex.diagonal(distribution.covariance, distribution.axis))
    return (
        (distribution.mu, distribution.sigma)
        if type(distribution) is LogNormal
        else (distribution.loc, distribution.scale)
    )


def group_effects(joint: Joint) -> list[Variable]:
    """The unknowns whose spread is itself unknown."""
    return [
        each
        for each in joint.unknowns
        if (has_location(each.distribution) or isinstance(each.distribution, MultivariateNormal))
        and not each.ordered
        and location_and_scale(each.distribution)[1].unknowns
    ]


def centring_weights(joint: Joint, points: Mapping[Expr, np.ndarray], quantile: float = NARROW) -> dict[Expr, Expr]:
    """w = q·σ²/(1 + q·σ²) for each effect, where q is the precision that its children give it at `points`.

    That holds all else still, and so overstates what is known of an effect that others can make up
    for, as states can for their region. If the points are posterior draws, their spread caps it.
    """
    weights, every = {}, max(max(map(len, points.values()), default=1) // FOR_PRECISION, 1)
    few = {x: each[::every] for x, each in points.items()}
    for effect in group_effects(joint):
        x = effect.value
        location, scale = ex.evaluate_all(location_and_scale(effect.distribution), points, [x.axes] * 2)
        likelihood = _Likelihood(joint, effect, few)
        # Where labels share rows, as teams share games, steps of mixed sign let the others' moves cancel.
        signs = np.random.default_rng(0).choice([-1, 1], few[x].shape)
        precision = np.median(likelihood.around(few[x], 0.1 * scale[::every] * signs)[1], axis=0)
        with np.errstate(all="ignore"):
            if len(scale) >= FEWEST_DRAWS:
                deviation = (np.log(points[x]) if likelihood.is_log else points[x]) - location
                precision = np.fmin(precision, 1 / deviation.var(0))
            ratio = np.nan_to_num(precision * np.quantile(scale, quantile, axis=0) ** 2)
        weights[x] = ex.known(ratio / (1 + ratio), x.axes)
    return weights


def guessed_weights(joint: Joint, point: Mapping[Expr, np.ndarray]) -> dict[Expr, Expr]:
    """The same before any draw. Too much centring costs far more than too little, so σ may be a fifth of its guess.

    A group with ample data is centred even so.
    """
    weights = centring_weights(joint, point)
    with np.errstate(divide="ignore"):
        shares = {x: (w.detail / (1 - w.detail) / AMPLE).clip(0.2**2, 1) for x, w in weights.items()}
    return {x: ex.known(shares[x] * w.detail / (1 - (1 - shares[x]) * w.detail), x.axes) for x, w in weights.items()}


def data_estimate(joint: Joint, effect: Variable, point: Mapping[Expr, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each element's maximum-likelihood value, with all else held at `point`, and the data's precision at `point`.

    The value is NaN where there is no data, and infinite where the likelihood has no maximum.
    """
    likelihood, start = _Likelihood(joint, effect, point), point[effect.value]
    size = np.abs(np.log(start) if likelihood.is_log else start)
    step = np.maximum(1e-3 * np.std(size), 1e-6 * np.maximum(size, 1e-3))
    precision = likelihood.around(start, step)[1]
    values, moves = start.copy(), np.zeros_like(start)
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            gradient, curvature = likelihood.around(values, step)
            reach = 4 / np.sqrt(precision) + np.abs(moves)
            moves = np.where(curvature > 0, gradient / curvature, np.sign(gradient) * reach).clip(-reach, reach)
            moves = np.nan_to_num(moves, posinf=0, neginf=0)
            values = likelihood.moved(values, moves)
            if (is_settled := np.abs(moves) * np.sqrt(precision) < 1e-6).all():
                break
        is_settled &= curvature > 1e-6 * precision
        values = np.where(is_settled, values, likelihood.moved(start, np.sign(values - start) * np.inf))
    return np.where(precision > 0, values, np.nan)[0], precision[0]


class _Likelihood:
    """What an effect's children say of each of its elements, on the scale of its location."""

    def __init__(self, joint: Joint, effect: Variable, points: Mapping[Expr, np.ndarray]) -> None:
        self.x, self.points, self.is_log = effect.value, points, isinstance(effect.distribution, LogNormal)
        [gradient] = ex.gradient(log_likelihood(joint.children(effect)), [self.x])
        self.gradient = gradient * self.x if self.is_log else gradient

    def moved(self, values: np.ndarray, step: np.ndarray) -> np.ndarray:
        return values * np.exp(step) if self.is_log else values + step

    def around(self, values: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the precision. Labels share no rows, so all move at once. Terms do, so they take turns."""
        gradient, precision = np.zeros(values.shape), np.zeros(values.shape)
        inner = int(np.argmin(values.shape[1:])) + 1 if values.ndim > 2 else None
        for mask in np.eye(values.shape[inner]) if inner else [np.ones(())]:
            chosen = mask.reshape([-1 if dim == inner else 1 for dim in range(values.ndim)])
            with np.errstate(all="ignore"):
                before, after = (
                    ex.evaluate(
                        self.gradient, {**self.points, self.x: self.moved(values, sign * chosen * step)}, self.x.axes
                    )
                    for sign in (-1, 1)
                )
                gradient += chosen * (before + after) / 2
                precision += chosen * np.nan_to_num((before - after) / (2 * step)).clip(0)
        return gradient, precision


def recentred(joint: Joint, centring: Centring) -> tuple[Joint, dict[Expr, Expr]]:
    """The joint in the new coordinates, and each old unknown in terms of them."""
    definitions: dict[Expr, Expr] = {}
    for x, how in centring.items():
        effect = next(each for each in joint.unknowns if each.value is x)
        z = ex.unknown(effect.name, effect.axes)
        form = _correlated if isinstance(effect.distribution, MultivariateNormal) else _independent
        definitions[x], prior = form(effect.distribution, z, how)
        stand_in = Variable(effect.name, z, effect.axes, Flat())
        joint = replace(joint, unknowns=tuple(stand_in if each is effect else each for each in joint.unknowns))
        joint = joint.substitute({x: definitions[x]}).adding(Factor(effect.name, prior, effect.batch))
    return joint, definitions


def _independent(family: Any, z: Expr, weight: Expr) -> tuple[Expr, Expr]:
    """The effect in terms of z, and the log density of z."""
    location, scale = location_and_scale(family)
    log_kept = weight * ex.log(scale)
    standardised = (z - weight * location) * ex.exp(-log_kept)
    value = location + scale * standardised
    if isinstance(family, LogNormal):
        value, family = ex.exp(value), _STANDARD
    return value, family.standard_log_density(standardised) - log_kept


def _correlated(family: Any, z: Expr, weight: Expr) -> tuple[Expr, Expr]:
    """Each group is wholly centred or wholly not, with x = μ + L·z for the Cholesky factor L."""
    axis, mean, covariance = family.axis, family.given["mean"], family.covariance
    is_centred = ex.total(weight, axis) > axis.size / 2
    value = ex.where(is_centred, z, mean + ex.matvec(ex.cholesky(covariance, axis), z, axis))
    return value, ex.where(is_centred, family.log_density(z), ex.total(_STANDARD.standard_log_density(z), axis))
