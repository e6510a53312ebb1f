"""Formulas for covariance and correlation matrices, as expressions along (axis, axis.twin)."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.vector.along_axis import TOLERANCE, AlongAxis
from jigo.expr import Axis, Expr, Value


def log_determinant(matrix: Expr, axis: Axis) -> Value:
    """NaN unless the matrix is positive definite."""
    return -2 * ex.total(ex.log(ex.diagonal(ex.whiten(matrix, axis), axis)), axis)


def is_covariance(family: AlongAxis, matrix: Expr) -> Value:
    """Whether the matrix is symmetric and positive definite."""
    axis = family.along
    sd = ex.sqrt(ex.diagonal(matrix, axis))
    is_symmetric = abs(matrix - ex.transpose(matrix, axis)) <= TOLERANCE * sd * ex.rename(sd, axis, axis.twin)
    return family.throughout(is_symmetric) & (abs(log_determinant(matrix, axis)) < np.inf)


def is_correlation(family: AlongAxis, matrix: Expr) -> Value:
    return is_covariance(family, matrix) & family.throughout(abs(ex.diagonal(matrix, family.along) - 1) <= TOLERANCE)
