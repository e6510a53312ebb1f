"""Quadrature on a part that has one or two unknowns, or one for each label of a plate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jigo import expr as ex
from jigo.expr import Expr
from jigo.numerics.quadrature import Integral, integrate, integrate_each
from jigo.planner import Density, by_label

# Past this many operations for each point, machine code repays its compilation.
MOST_WORK_IN_NUMPY = 3000


@dataclass(frozen=True, eq=False)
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
    is_plate, function, invalid = density.dimension > 2, _function(density), 0

    def log_density(points: np.ndarray) -> np.ndarray:
        nonlocal invalid
        values = function(points)
        invalid += int(np.isnan(values).sum())
        return values

    integral = (integrate_each if is_plate else integrate)(log_density, density.centre)
    return Integrated(density, integral, is_plate, invalid)


def _function(density: Density) -> Callable[[np.ndarray], np.ndarray]:
    if density.dimension > 2:
        [free] = density.free
        each = by_label(density.terms, free)
        return lambda points: ex.evaluate(each, {free: points}, free.axes)
    if density.work <= MOST_WORK_IN_NUMPY:
        return lambda points: ex.evaluate(density.log_density, density.split(points))
    from jigo.compiler import compile_kernel

    return compile_kernel(density.log_density, density.free, gradient=False).values
