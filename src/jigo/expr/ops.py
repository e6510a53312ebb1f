"""The elementary ops, each with its NumPy function and its derivatives."""

import numpy as np
from scipy import special

from jigo.expr.operand import LinearOp, Op, SmoothOp, Value

add = LinearOp("add", np.add, lambda y, a, b: (1, 1))
subtract = LinearOp("subtract", np.subtract, lambda y, a, b: (1, -1))
multiply = SmoothOp("multiply", np.multiply, lambda y, a, b: (b, a))
divide = SmoothOp("divide", np.divide, lambda y, a, b: (1 / b, -y / b))
negative = LinearOp("negative", np.negative, lambda y, a: (-1,))
# Derivatives at a base of 0 are taken as 0. A base that is there stays there, as dose/k does for a dose of 0.
power: Op = SmoothOp(
    "power", np.float_power, lambda y, a, b: (where(equal(a, 0), 0, weigh(b, y / a)), weigh(y, log(a)))
)
sqrt = SmoothOp("sqrt", np.sqrt, lambda y, a: (where(equal(a, 0), 0, 0.5 / y),))
absolute = Op("absolute", np.abs, lambda y, a: (where(a < 0, -1, 1),))
floor = Op("floor", np.floor)
maximum = Op("maximum", np.maximum, lambda y, a, b: (b <= a, a < b))
minimum = Op("minimum", np.minimum, lambda y, a, b: (a <= b, b < a))

exp = SmoothOp("exp", np.exp, lambda y, a: (y,))
expm1 = SmoothOp("expm1", np.expm1, lambda y, a: (exp(a),))
log: Op = SmoothOp("log", np.log, lambda y, a: (1 / a,))
log1p = SmoothOp("log1p", np.log1p, lambda y, a: (1 / (1 + a),))
logistic: Op = SmoothOp("logistic", special.expit, lambda y, a: (y * logistic(-a),))
softplus = SmoothOp("softplus", lambda a: np.maximum(a, 0) + np.log1p(np.exp(-np.abs(a))), lambda y, a: (logistic(a),))
logaddexp = SmoothOp("logaddexp", np.logaddexp, lambda y, a, b: (logistic(a - b), logistic(-(a - b))))

less = Op("less", np.less)
less_equal = Op("less_equal", np.less_equal)
equal: Op = Op("equal", np.equal)
logical_and = Op("logical_and", np.logical_and)
logical_or = Op("logical_or", np.logical_or)
logical_not = Op("logical_not", np.logical_not)

where: Op = Op("where", np.where, lambda y, c, a, b: (0, where(c, 1, 0), where(c, 0, 1)))
# w·v, and 0 where w is 0 whatever v is: 0·log 0 in a density, and the untaken branch in a gradient.
weigh: Op = Op("weigh", lambda w, v: np.where(w == 0, 0.0, np.multiply(w, v)), lambda y, w, v: (v, w))
# Its argument, which gradients treat as a constant: for where the derivatives through it are known to cancel.
held = SmoothOp("held", np.positive, lambda y, a: (0,))

CONDITIONS = frozenset({less, less_equal, equal, logical_and, logical_or, logical_not})


def log1mexp(a: Value) -> Value:
    """log(1 − eᵃ) for a ≤ 0, by the form that keeps its digits on each side of −log 2."""
    return where(a < -0.6931471805599453, log1p(-exp(a)), log(-expm1(a)))
