"""A Gaussian density in square-root form: exp(log_normaliser − ½ Σ precision·residual²).

Each residual is affine in the variable, and in any parent on which its mean depends. Their Jacobian J is sparse, and
the precision matrix is Jᵀ·diag(precision)·J. So a walk, a group effect and a Normal row are all read in one way.
"""

from __future__ import annotations

from jigo import expr as ex
from jigo.expr import Axes, Expr
from jigo.records import record


@record
class Residual:
    """An element for each member of the variable's batch, and for each place along `axes`. `precision` may be 0."""

    value: Expr
    precision: Expr
    axes: Axes = ()


@record
class GaussianForm:
    """The density of one member of a variable's batch. There may be more residuals than numbers, or fewer."""

    residuals: tuple[Residual, ...]
    log_normaliser: Expr

    @staticmethod
    def independent(*residuals: Residual) -> GaussianForm:
        """Of residuals that are independent Normals, and whose Jacobian in the variable has determinant ±1."""
        logs = (ex.total(0.5 * ex.log(each.precision) - ex.LOG_SQRT_2PI, *each.axes[::-1]) for each in residuals)
        return GaussianForm(residuals, sum(logs, ex.ZERO))

    def log_density(self) -> Expr:
        squares = (ex.total(each.precision * (each.value * each.value), *each.axes[::-1]) for each in self.residuals)
        return self.log_normaliser - 0.5 * sum(squares, ex.ZERO)
