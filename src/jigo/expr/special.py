"""The special functions of the densities, as ops."""

import numpy as np
from scipy import special

from jigo.expr.operand import Op
from jigo.expr.ops import exp

LOG_SQRT_2PI = 0.9189385332046727

digamma = Op("digamma", special.digamma)
lgamma = Op("lgamma", special.gammaln, lambda y, a: (digamma(a),))

# Stirling's remainder, lgamma(a) − (a − ½) log a + a − ½ log 2π, and its derivative.
stirling_slope = Op("stirling_slope", lambda a: special.digamma(a) - np.log(a) + 0.5 / a)
stirling = Op(
    "stirling",
    lambda a: special.gammaln(a) - (a - 0.5) * np.log(a) + a - LOG_SQRT_2PI,
    lambda y, a: (stirling_slope(a),),
)

# log(1 + a) − a, which cancels near 0.
log1pmx = Op("log1pmx", lambda a: np.log1p(a) - a, lambda y, a: (-a / (1 + a),))

# log Φ(a), for the standard Normal cdf Φ.
log_ndtr = Op("log_ndtr", special.log_ndtr, lambda y, a: (exp(-0.5 * a * a - LOG_SQRT_2PI - y),))

# The logs of the regularised incomplete gamma functions P(a, x) and Q(a, x).
log_gamma_lower = Op("log_gamma_lower", lambda a, x: np.log(special.gammainc(a, x)))
log_gamma_upper = Op("log_gamma_upper", lambda a, x: np.log(special.gammaincc(a, x)))

# log Iₓ(a, b), given x and y = 1 − x, each to full precision. The upper tail is (b, a, y, x).
log_beta_lower = Op("log_beta_lower", lambda a, b, x, y: np.log(special.betainc(a, b, x)))
