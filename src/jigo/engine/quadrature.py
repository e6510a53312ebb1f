"""Quadrature on a part that has one or two unknowns, or one for each label of a plate."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from jigo import expr as ex
from jigo.engine.integrand import POINTS_IN_A_PLANE, POINTS_ON_A_LINE, function_of
from jigo.expr import Expr
from jigo.numerics.quadrature import Integral, Unreliable
from jigo.planner import Density
from jigo.records import record

MOST_EXACT_WORK = 5e9  # some seconds of sparse factorisations


@record
class Integrated:
    density: Density
    integral: Integral
    is_plate: bool
    invalid: int  # points at which a parameter was outside its domain

    def values(self, points: np.ndarray) -> dict[Expr, np.ndarray]:
        """The free unknowns at some nodes or draws."""
        return self.density.split(points)


def integrated(density: Density) -> Integrated:
    """Raises Unreliable where quadrature cannot vouch for its answer."""
    if (centre := _missed_outcomes(part := _from_centre(density, density.centre))) is None:
        return part
    # On lines it looks again, from what it missed. In a plane the outcomes cross, and no one grid suits them.
    if density.dimension != 2 and _missed_outcomes(part := _from_centre(density, centre)) is None:
        return part
    raise Unreliable("the grid stepped over an outcome of a discrete unknown, or a part of a Mixture")


def _missed_outcomes(part: Integrated) -> np.ndarray | None:
    from jigo.engine.modes.missed_outcomes import missed_outcomes

    return missed_outcomes(part.density, part.integral, part.is_plate)


def _from_centre(density: Density, centre: np.ndarray) -> Integrated:
    from jigo.numerics.quadrature import integrate, integrate_each

    is_plate = density.dimension > 2
    function = function_of(density, is_plate, POINTS_IN_A_PLANE if density.dimension == 2 else POINTS_ON_A_LINE)
    undefined: list[np.ndarray] = []  # points at which the density was, with NaN for the members where it was not

    def log_density(points: np.ndarray) -> np.ndarray:
        values = function(points)
        if (bad := ~(values < np.inf).reshape(len(points), -1)).any():
            undefined.append(np.where(bad, points, np.nan)[bad.any(1)])
        return values

    work = density.work * POINTS_IN_A_PLANE
    if not is_plate and work > MOST_EXACT_WORK / 25 and ex.foreign_in([density.log_density]):
        integral = _by_polynomial(log_density, centre, is_checked=work <= MOST_EXACT_WORK)
    else:
        integral = (integrate_each if is_plate else integrate)(log_density, centre)
    if any(factor.is_guard for factor in density.joint.factors):
        return Integrated(density, integral, is_plate, sum(map(len, undefined)))
    if undefined and density.dimension != 2 and _ends_at(integral, np.concatenate(undefined)):
        raise Unreliable("the density rises until it overflows, so the posterior may be improper")
    return Integrated(density, integral, is_plate, 0)


def _by_polynomial(log_density: Callable[[np.ndarray], np.ndarray], centre: np.ndarray, is_checked: bool) -> Integral:
    """Where each point takes a long sparse factorisation, and marginals and draws would need thousands more.

    If `is_checked`, the density itself is integrated first, since that searches further for other modes.
    """
    from jigo.numerics.quadrature import integrate
    from jigo.numerics.quadrature.interpolation import TOLERANCE, interpolated

    exact = integrate(log_density, centre) if is_checked else None
    if found := interpolated(log_density, centre):
        integral = integrate(*found)
        integral.error += TOLERANCE
        if not exact or abs(exact.log_normaliser - integral.log_normaliser) < exact.error + integral.error:
            return integral
    return exact or integrate(log_density, centre)


def _ends_at(integral: Integral, points: np.ndarray) -> bool:
    """Whether the mass on a line reaches up to one of the points. A plane refuses every hard edge by itself."""
    has_mass = integral.weights.reshape(integral.nodes.shape) > 1e-8
    lower, upper = (
        integral.nodes.min(0, where=has_mass, initial=np.inf),
        integral.nodes.max(0, where=has_mass, initial=-np.inf),
    )
    margin = 0.01 * (upper - lower)
    return bool(np.any((points > lower - margin) & (points < upper + margin)))
