"""Coordinates for crossed and nested effects, which can make up for each other.

No centring of one effect at a time suits those: the data pin down their sum and leave the rest to
the priors. So the likelihood is approximated by a Gaussian, from some posterior draws, and each
effect in turn is written as its conditional mean given those before it, plus its conditional sd
times a free coordinate. That is exact in the effect's own spread, and takes the later effects'
spreads at their typical values. The approximation only chooses coordinates: the posterior is unchanged.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.expr import Axis, Expr
from jigo.model import Joint, Variable
from jigo.planner.merging import log_likelihood
from jigo.records import record

# Every gradient then costs the square of this.
MOST_GUIDED = 400
# A flat prior is handled as one this many posterior sds wide.
FLAT_WIDTH = 30


@record
class Guide:
    """x = location + scale·V·u, where u = mean + sd·z along `axis`, and V is the orthogonal `basis`.

    With no basis V is the identity, and `axis` is the variable's own.
    """

    variable: Variable
    location: Expr
    scale: Expr
    axis: Axis
    basis: Expr | None
    mean: Expr
    sd: Expr

    def forward(self, z: Expr) -> tuple[Expr, Expr]:
        """The unknown in terms of z, and the log density of z."""
        axes, family = self.variable.axes, self.variable.distribution
        u = self.mean + self.sd * (ex.rename(z, axes[0], self.axis) if axes else z)
        standardised = u if self.basis is None else ex.dot(self.basis, u, self.axis)
        prior = family.standard_log_density(standardised) if isinstance(family, Symmetric) else ex.log(self.scale)
        return self.location + self.scale * standardised, ex.total(prior, *axes) + ex.total(ex.log(self.sd), self.axis)

    def inverse(self) -> Expr:
        """z in terms of the unknowns."""
        x, axes = self.variable.value, self.variable.axes
        standardised = (x - self.location) / self.scale
        z = ((standardised if self.basis is None else ex.total(self.basis * standardised, *axes)) - self.mean) / self.sd
        return ex.rename(z, self.axis, axes[0]) if axes else ex.total(z, self.axis)


def guides(joint: Joint, draws: Mapping[Expr, np.ndarray]) -> dict[Expr, Guide]:
    """For the effects and coefficients that only the data depend on; none unless one has an unknown spread."""
    block = [each for each in joint.unknowns if _can_be_guided(each, joint)]
    # Few labels say little about their spread, so those come first, where no spread is approximated.
    block.sort(key=lambda each: (not _prior(each, draws)[2].unknowns, each.value.size))
    if len(block) < 2 or not _prior(block[0], draws)[2].unknowns or sum(v.value.size for v in block) > MOST_GUIDED:
        return {}
    centre = {x: values.mean(0, keepdims=True) for x, values in draws.items()}
    precision, gradient = _gaussian_likelihood(joint, block, draws, centre)
    if not (np.isfinite(precision).all() and np.isfinite(gradient).all()):
        return {}
    starts = np.cumsum([0, *(each.value.size for each in block)])
    deviations = [each.value - ex.known(centre[each.value][0], each.axes) for each in block]
    found = {}
    for k, variable in reversed(list(enumerate(block))):
        own, before, axes = slice(starts[k], starts[k + 1]), slice(starts[k]), variable.axes
        location, unit, spread = _prior(variable, draws)
        units, axis = ex.array(unit, axes).ravel(), Axis(variable.name, variable.value.size)
        curvatures = units[:, None] * precision[own, own] * units
        curvature, basis = curvatures.diagonal().copy(), np.eye(axis.size)
        # Nothing ties the last effect's labels to each other, which spares the largest rotation.
        if is_diagonal := bool(axes) and np.count_nonzero(curvatures) == np.count_nonzero(curvature):
            axis = axes[0]
        else:
            curvature, basis = np.linalg.eigh(curvatures)
        to_basis = basis.T * units

        # The likelihood's gradient at the prior's location, given the effects before this one.
        from_location = location - ex.known(centre[variable.value][0], axes)
        pull = ex.known(to_basis @ gradient[own], [axis])
        pull -= _times(to_basis @ precision[own, own], from_location, axes, axis)
        for j, other in enumerate(block[:k]):
            pull -= _times(to_basis @ precision[own, starts[j] : starts[j + 1]], deviations[j], other.axes, axis)
        variance = 1 / (1 + ex.known(curvature.clip(0), [axis]) * (spread * spread))
        rotation = None if is_diagonal else ex.known(basis.reshape(*ex.shape_of(axes), axis.size), (*axes, axis))
        found[variable.value] = Guide(
            variable, location, unit * spread, axis, rotation, spread * pull * variance, ex.sqrt(variance)
        )

        # Integrate it out of the Gaussian, under its typical prior.
        typical = np.median(ex.evaluate(spread, draws)) ** 2
        gain = to_basis.T * (typical / (1 + curvature.clip(0) * typical)) @ to_basis
        offset = ex.evaluate(from_location, centre, axes).ravel()
        shift = offset + gain @ (gradient[own] - precision[own, own] @ offset)
        gradient[before] -= precision[before, own] @ shift
        precision[before, before] -= precision[before, own] @ gain @ precision[own, before]
    return dict(reversed(found.items()))


def _can_be_guided(variable: Variable, joint: Joint) -> bool:
    family = variable.distribution
    return (
        (isinstance(family, Flat) or (isinstance(family, Symmetric) and ex.powers_of(family.scale).is_scalar))
        and len(variable.axes) <= 1
        and variable.value.size > 0
        and not variable.ordered
        and not any(child in joint.unknowns for child in joint.children(variable))
    )


def _prior(variable: Variable, draws: Mapping[Expr, np.ndarray]) -> tuple[Expr, Expr, Expr]:
    """Its location, and its scale as data times one number that may be unknown."""
    family, values = variable.distribution, draws[variable.value]
    if not isinstance(family, Symmetric):
        return ex.known(values.mean(0), variable.axes), ex.known(FLAT_WIDTH * values.std(0), variable.axes), ex.ONE
    powers = ex.powers_of(family.scale)
    return family.loc, powers.coefficient, powers.product()


def _gaussian_likelihood(
    joint: Joint, block: Sequence[Variable], draws: Mapping[Expr, np.ndarray], centre: Mapping[Expr, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log likelihood's Hessian in the block, by differences, and its gradient, both at `centre`."""
    unknowns = [each.value for each in block]
    children = dict.fromkeys(child for each in block for child in joint.children(each))
    slopes = ex.gradient(log_likelihood(children), unknowns)
    steps = 1e-4 * np.concatenate([draws[x].std(0).ravel() for x in unknowns])
    moves = np.split(np.vstack([0 * steps, np.diag(steps)]), np.cumsum([x.size for x in unknowns])[:-1], axis=1)
    points = {x: centre[x] + move.reshape(-1, *ex.shape_of(x.axes)) for x, move in zip(unknowns, moves, strict=True)}
    values = ex.evaluate_all(slopes, {**centre, **points}, [x.axes for x in unknowns])
    gradients = np.concatenate([each.reshape(len(each), -1) for each in values], axis=1)
    with np.errstate(all="ignore"):
        precision = (gradients[0] - gradients[1:]) / steps[:, None]
    return (precision + precision.T) / 2, gradients[0]


def _times(matrix: np.ndarray, x: Expr, axes: Sequence[Axis], result: Axis) -> Expr:
    if result in axes and np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()):
        return ex.known(matrix.diagonal(), axes) * x
    if result in axes:  # two effects on one plate
        x, axes = ex.rename(x, result, result.twin), (result.twin,)
    return ex.total(ex.known(matrix.reshape(result.size, *ex.shape_of(axes)), (result, *axes)) * x, *axes)
