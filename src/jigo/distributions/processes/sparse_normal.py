"""A Normal vector that is known by its sparse precision: a block given its spreads, or a process's next steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jigo.distributions.distribution import Distribution
from jigo.distributions.gaussian_form import Residual
from jigo.distributions.parameters import REAL, Parameter
from jigo.expr import Axes, Axis, Expr

if TYPE_CHECKING:
    from jigo.numerics.sparse.design import SparseDesign
    from jigo.numerics.sparse.gaussian import SparseGaussians
    from jigo.numerics.sparse.pattern import FactorPattern

# The residuals of some variables' densities, each with its batch, by the variable's name.
Densities = Mapping[str, Sequence[tuple[Residual, Axes]]]


class SparseSystem:
    """`design` is what the `densities` say of some unknowns. If it `extends` a process, they are the longer one's."""

    def __init__(self, design: SparseDesign, densities: Densities, extends: bool = False) -> None:
        self.design, self.densities, self.extends = design, densities, extends
        self.pattern: FactorPattern | None = None

    @cached_property
    def gaussians(self) -> SparseGaussians:
        from jigo.numerics.sparse.gaussian import SparseGaussians

        return SparseGaussians(self.design, self.pattern)


class SparseNormal(Distribution):
    """Its density is proportional to exp(−½‖residuals‖²), where the system's design gives those from `multipliers`."""

    PARAMETERS = (Parameter("multipliers", REAL, rank=1),)
    rank = 1
    system: SparseSystem

    @classmethod
    def of(cls, system: SparseSystem, multipliers: Expr, axis: Axis) -> SparseNormal:
        family = cls.unchecked(multipliers=multipliers)
        family.system, family.axis = system, axis
        return family

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        from jigo.numerics.sparse.batches import draws

        noise = rng.standard_normal((*shape, self.system.design.size))
        return draws(self.system.gaussians, self.given["multipliers"], noise)

    def __repr__(self) -> str:
        return f"SparseNormal({', '.join(self.system.densities)})"
