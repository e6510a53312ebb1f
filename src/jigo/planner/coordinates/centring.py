"""Coordinates for group effects, between centred and non-centred as each group's data suggests.

With weight w, an effect x ~ D(μ, σ) is x = μ + σ^(1−w)·(z − w·μ), where z ~ D(w·μ, σ^w). A group with much data is
best as written (w = 1), and one with little as a multiple of σ (w = 0). See Gorinova, Moore and Hoffman, "Automatic
reparameterisation of probabilistic programs" (2020).

No one weight suits a σ that ranges widely, as in a horseshoe. So once there are draws, a `StandIn` takes over, which
is non-centred where σ is small and centred where it is large. It is the diagonal of the Gaussian block's.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution, Flat, LogNormal, MultivariateNormal, Normal
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.expr import Expr
from jigo.limits import QUICK_WORK
from jigo.model import Factor, Joint, Variable
from jigo.planner.merging import log_likelihood


class StandIn(NamedTuple):
    """The log likelihood b·x − W·x²/2, with `pull` b and `precision` W. `weight` is about how centred that makes x.

    x = m + s·z, where m and s are its mean and sd under that and a Normal prior (Kleppe, 2019). This only changes
    variables, so it is exact for any stand-in.
    """

    pull: Expr
    precision: Expr
    weight: Expr = ex.ZERO


# For each unknown that is not taken as written, its weights or its stand-in.
Centring = Mapping[Expr, Expr | StandIn]

_STANDARD = Normal(0, 1)

# Weights are chosen for a spread this low in its posterior, since that is where a funnel narrows.
NARROW = 0.1
FEWEST_DRAWS = 32
FOR_PRECISION, MOST_TURNS = 12, 128  # draws and turns, each of which costs two passes over the data
NEWTON_STEPS = 30
AMPLE = 100  # W·σ²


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


def fitted_centring(joint: Joint, draws: Mapping[Expr, np.ndarray]) -> Centring:
    """A stand-in for each effect's children, from posterior draws or from a mode. Correlated effects get weights."""
    centring = dict[Expr, Expr | StandIn]()
    for effect in group_effects(joint):
        x, told = effect.value, _told(joint, effect, draws)
        pull, precision, weight = (ex.known(np.nan_to_num(each, posinf=0, neginf=0), x.axes) for each in told)
        is_correlated = isinstance(effect.distribution, MultivariateNormal)
        centring[x] = weight if is_correlated else StandIn(pull, precision, weight)
    return centring


def guessed_weights(joint: Joint, point: Mapping[Expr, np.ndarray]) -> Centring:
    """Only the weights, which need no point near the posterior."""
    return {x: how.weight if isinstance(how, StandIn) else how for x, how in fitted_centring(joint, point).items()}


def weight_of(how: Expr | StandIn) -> np.ndarray:
    return (how.weight if isinstance(how, StandIn) else how).detail


@np.errstate(all="ignore")
def _told(joint: Joint, effect: Variable, points: Mapping[Expr, np.ndarray]) -> tuple[np.ndarray, ...]:
    """b and W, which match the gradient and the curvature that its children give it, and w = Wσ²/(1 + Wσ²).

    The curvature holds all else still, and so overstates what is known of an effect that others can make up for, as
    states can for their region. If the points are posterior draws, their spread caps it. If not, it is cut by up
    to 25 times unless the data are ample, since too much centring costs far more than too little.
    """
    x = effect.value
    location, scale = ex.evaluate_all(location_and_scale(effect.distribution), points, [x.axes] * 2)
    mean, gradient, curvature = likelihood_at(joint, effect, points, 0.1 * np.median(scale))
    values, narrow = _on_its_scale(effect, points[x]), np.quantile(scale, NARROW, axis=0) ** 2
    if len(scale) < FEWEST_DRAWS:
        precision = curvature * (curvature * narrow / AMPLE).clip(0.2**2, 1)
        return gradient + precision * mean, precision, 1 - 1 / (1 + precision * narrow)
    precision = np.fmin(curvature, 1 / np.minimum(values.var(0), (values - location).var(0)))
    # The gradients give one estimate of b, and E[x] = E[m] another. Each is weighted by its precision.
    kept = 1 / (1 + precision * scale**2)
    pull = gradient + precision * mean + curvature * (values - kept * location).mean(0)
    return pull / (1 + curvature * (kept * scale**2).mean(0)), precision, 1 - 1 / (1 + precision * narrow)


@np.errstate(all="ignore")
def likelihood_at(
    joint: Joint, effect: Variable, points: Mapping[Expr, np.ndarray], step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over some of the points: an effect's mean, and the mean gradient and median curvature that its children give it.

    Elements may share rows, so they take turns to move. Those that must move together do so in mixed directions.
    """
    x, held = effect.value, len(points[effect.value])
    gradient = _Likelihood(joint, effect, points).gradient
    turns = int(np.clip(QUICK_WORK / 10 / (ex.work([gradient]) + 1), 1, np.clip(x.size, 1, MOST_TURNS)))
    count = turns * -(-min(held, FOR_PRECISION) // turns)
    few = {y: each[np.arange(count) * len(each) // count] for y, each in points.items()}
    moves = (np.arange(x.size) % turns == np.arange(count)[:, None] % turns).reshape(few[x].shape)
    steps = step * moves * np.random.default_rng(0).choice([-1, 1], moves.shape)
    before, after = (ex.evaluate(gradient, few | {x: _moved(effect, few[x], sign * steps)}, x.axes) for sign in (-1, 1))
    curvatures = np.nan_to_num(((before - after) * steps).reshape(-1, turns, *moves.shape[1:]).sum(1) / (2 * step**2))
    return _on_its_scale(effect, few[x]).mean(0), (before + after).mean(0) / 2, np.median(curvatures, axis=0).clip(0)


def _on_its_scale(effect: Variable, values: np.ndarray) -> np.ndarray:
    return np.log(values) if isinstance(effect.distribution, LogNormal) else values


def _moved(effect: Variable, values: np.ndarray, step: np.ndarray) -> np.ndarray:
    return values * np.exp(step) if isinstance(effect.distribution, LogNormal) else values + step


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
        self.moved = partial(_moved, effect)
        [gradient] = ex.gradient(log_likelihood(joint.children(effect)), [self.x])
        self.gradient = gradient * self.x if self.is_log else gradient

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


def _independent(family: Any, z: Expr, how: Expr | StandIn) -> tuple[Expr, Expr]:
    """The effect in terms of z, and the log density of z."""
    location, scale = location_and_scale(family)
    start, slope, log_slope = affine_map(location, scale, how)
    standardised = start + slope * z
    value = location + scale * standardised
    if isinstance(family, LogNormal):
        value, family = ex.exp(value), _STANDARD
    return value, family.standard_log_density(standardised) + log_slope


def affine_map(location: Expr, scale: Expr, how: Expr | StandIn) -> tuple[Expr, Expr, Expr]:
    """(x − μ)/σ = start + slope·z. The third is the log of the slope."""
    if isinstance(how, StandIn):
        slope = 1 / ex.sqrt(1 + how.precision * scale**2)
        return slope * slope * scale * (how.pull - how.precision * location), slope, ex.log(slope)
    slope = ex.exp(log_slope := -how * ex.log(scale))
    return -how * location * slope, slope, log_slope


def _correlated(family: Any, z: Expr, weight: Any) -> tuple[Expr, Expr]:
    """Each group is wholly centred or wholly not, with x = μ + L·z for the Cholesky factor L."""
    axis, mean, covariance = family.axis, family.given["mean"], family.covariance
    is_centred = ex.total(weight, axis) > axis.size / 2
    value = ex.where(is_centred, z, mean + ex.matvec(ex.cholesky(covariance, axis), z, axis))
    return value, ex.where(is_centred, family.log_density(z), ex.total(_STANDARD.standard_log_density(z), axis))
