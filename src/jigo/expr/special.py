"""The special functions of the densities, as ops.

Each table of coefficients is `mpmath.chebyfit` of the function, on the interval, that its comment gives.
"""

from collections.abc import Callable
from math import inf

import numpy as np
from scipy import special

from jigo.expr.operand import Op, SmoothOp, Value
from jigo.expr.ops import equal, log, log1p, where
from jigo.expr.series import atanh_excess, polynomial, quietly

LOG_SQRT_2PI = 0.9189385332046727

# Where Stirling's series takes over.
STIRLING_FROM = 8
# a·stirling(a), in 1/a² on [0, 1/64].
_STIRLING = (
    0.08333333333333333, -0.002777777777773988, 0.0007936507897524059, -0.0005952365845057042,
    0.0008414700852502405, -0.0018903829938839239, 0.005065905360081594,
)  # fmt: skip
# a²·stirling_derivative(a), likewise.
_STIRLING_DERIVATIVE = (
    -0.08333333333333333, 0.008333333333278636, -0.0039682539119537084, 0.00416664482304969,
    -0.007571689620282833, 0.020697987372315912, -0.06362150587527063,
)  # fmt: skip


def stirling_series(a: Value) -> Value:
    inverse = 1 / a
    return inverse * polynomial(inverse * inverse, _STIRLING)


def stirling_derivative_series(a: Value) -> Value:
    inverse = 1 / a
    square = inverse * inverse
    return square * polynomial(square, _STIRLING_DERIVATIVE)


def _stirling(a: Value) -> Value:
    difference = lgamma(a) - (a - 0.5) * log(a) + a - LOG_SQRT_2PI
    return where(a >= STIRLING_FROM, stirling_series(a), where(equal(a, 0), inf, difference))


def _stirling_derivative(a: Value) -> Value:
    difference = digamma(a) - log(a) + 0.5 / a
    return where(a >= STIRLING_FROM, stirling_derivative_series(a), where(equal(abs(1 / a), inf), -inf, difference))


def _log1pmx(a: Value) -> Value:
    # log(1 + a) = 2 atanh s for s = a/(2 + a), and 2s − a = −sa.
    s = a / (2 + a)
    return where((a > -0.5) & (a < 1), s * (atanh_excess(s) - a), where(equal(a, inf), -inf, log1p(a) - a))


digamma = SmoothOp("digamma", special.digamma)
lgamma = SmoothOp("lgamma", special.gammaln, lambda y, a: (digamma(a),))

# Stirling's remainder, lgamma(a) − (a − ½) log a + a − ½ log 2π, and its derivative.
stirling_derivative = SmoothOp("stirling_derivative", quietly(_stirling_derivative))
stirling = SmoothOp("stirling", quietly(_stirling), lambda y, a: (stirling_derivative(a),))

# log(1 + a) − a, which cancels near 0.
log1pmx = SmoothOp("log1pmx", quietly(_log1pmx), lambda y, a: (-a / (1 + a),))

# The ops that are written in other ops, so that the compiler needs no code of its own for them.
FORMULAS: dict[Op, Callable[..., Value]] = {
    stirling: _stirling,
    stirling_derivative: _stirling_derivative,
    log1pmx: _log1pmx,
}

# log Φ(a), for the standard Normal cdf Φ, and its derivative φ(a)/Φ(a).
log_ndtr_derivative = SmoothOp(
    "log_ndtr_derivative",
    quietly(lambda a: np.sqrt(2 / np.pi) / special.erfcx(-np.sqrt(0.5) * a)),
    lambda y, a: (-y * (a + y),),
)
log_ndtr = SmoothOp("log_ndtr", special.log_ndtr, lambda y, a: (log_ndtr_derivative(a),))
