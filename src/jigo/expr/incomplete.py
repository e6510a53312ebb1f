"""The incomplete gamma and beta functions in log form, with their derivatives.

A tail is a kernel, xᵃe⁻ˣ/Γ(a) or xᵃyᵇ/B(a, b), over a continued fraction. That converges on the side of
the mean where x lies, and the other tail is the complement. Everything is written in `gap`, the scaled
distance from the mean, so that large shapes cancel nothing (DiDonato and Morris 1992, ACM TOMS 18:360).
Near the mean of a large shape the fraction is slow, and a quadrature takes its place.

Where a tail is exactly 0 or 1 (x at an end of its range, a shape of 0 or ∞), its derivatives are 0.
The complement loses digits under a tiny shape: its relative error is about 10⁻¹⁴/shape.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf, nan

import numpy as np
from scipy import special

from jigo.expr.operand import Op, SmoothOp, Value
from jigo.expr.ops import equal, exp, expm1, log, log1mexp, log1p, logical_or, minimum, sqrt, where
from jigo.expr.series import Dual, Loop, array_loop, continued_fraction, quietly
from jigo.expr.special import LOG_SQRT_2PI, log1pmx, stirling, stirling_derivative

# The quadrature serves shapes above this, within this many standard deviations of the mean.
_LARGE, _CENTRAL = 1000, 3
# SciPy is much quicker on arrays, and accurate, for shapes below the first and tails above the second.
_SCIPY_SHAPE, _SCIPY_TAIL = 1e4, 1e-200
# Its beta function is accurate too where both shapes lie between these.
_SCIPY_LEAST, _SCIPY_MOST = 40, 1e10


def _shape_term(a: Value, gap: Value, log_ratio: Value) -> tuple[Value, Value]:
    """A shape's part of the log kernel, a(log r − r + 1) − stirling(a) for r = 1 − gap/a, and of its derivative."""
    u = -gap / a
    near = abs(u) < 0.5
    excess = log1pmx(u)
    value = where(near, a * excess, a * log_ratio + gap) - stirling(a)
    return value, where(near, u + excess, log_ratio) - stirling_derivative(a)


def _quadrature(loop: Loop, active: Value, a: Value, b: Value, x: Value, y: Value, gap: Value) -> Sequence[Value]:
    """Tail over kernel, ∫(1 − yu)ᵃ⁻¹(1 + xu)ᵇ⁻¹du, and the derivatives of its log in a and b.

    The trapezoid rule in t, for u = exp(t − e⁻ᵗ) standard deviations (Takahasi and Mori 1974).
    """
    first, last, spacing = -3.6, 2.25, 0.1
    scale = 1 / sqrt(a * y * y + b * x * x)

    def step(active: Value, t: Value, total: Value, by_a: Value, by_b: Value) -> Sequence[Value]:
        squeeze = exp(-t)
        u = scale * exp(t - squeeze)
        down, up = log1pmx(-y * u), log1pmx(x * u)
        weight = u * (1 + squeeze) * exp(a * down + b * up - gap * u) / ((1 - y * u) * (1 + x * u))
        sums = total + weight, by_a + weight * (down - y * u), by_b + weight * (up + x * u)
        return active & (t + spacing < last), t + spacing, *sums

    _, _, total, by_a, by_b = loop(step, active, first, 0.0, 0.0, 0.0)
    return spacing * total, by_a / total, by_b / total


def _tail(log_kernel: Dual, fraction: Dual, central: Value, quadrature: Sequence[Value]) -> list[Value]:
    """The log of the tail where x lies, its derivatives in the shapes, and the kernel over the tail."""
    ratio = where(central, 1 / quadrature[0], fraction.value)
    derivatives = zip(log_kernel.derivatives, quadrature[1:], fraction.derivatives, strict=False)
    by_shape = [kernel + where(central, mean, -derivative / fraction.value) for kernel, mean, derivative in derivatives]
    return [minimum(log_kernel.value - log(ratio), 0), *by_shape, ratio]


def _complement(tail: Sequence[Value]) -> list[Value]:
    """The same for the other tail. Its derivatives underflow when the first tail does."""
    log_tail, *by_shape, ratio = tail
    odds = exp(log_tail) / -expm1(log_tail)
    return [log1mexp(log_tail), *(-odds * derivative for derivative in by_shape), odds * ratio]


def _pick(condition: Value, these: Sequence[Value], those: Sequence[Value]) -> list[Value]:
    return [where(condition, this, that) for this, that in zip(these, those, strict=True)]


def _any(*conditions: Value) -> Value:
    return reduce(logical_or, conditions)


def gamma_tails(loop: Loop, a: Value, x: Value) -> list[Value]:
    """log P(a, x) and its derivatives in a and x, then the same for log Q(a, x)."""
    valid = (a >= 0) & (x >= 0)
    edge = _any(equal(a, 0), equal(a, inf), equal(x, 0), equal(x, inf))
    below = x < a + 1
    gap = where(below, a - x, x - a)
    central = (a > _LARGE) & (gap < _CENTRAL * sqrt(a))
    shape = Dual(a, (1,))

    def terms(m: Value) -> tuple[Dual, Dual]:
        # Below, the beta function's fraction as b → ∞. Above, Legendre's (DLMF 8.9.2, its even part).
        inverse = 1 / (shape + (2 * m - 1))
        part = inverse * (m * x)
        lower = part + m + (shape + m) / (shape + (2 * m + 1)) * (shape - x + (2 * m + 1))
        numerator = Dual.where(below, (shape + (m - 1)) * inverse * part * x, (shape - m) * m)
        return numerator, Dual.where(below, lower, -(shape - x) + (2 * m + 1))

    start = Dual.where(below, shape / (shape + 1) * (shape - x + 1), 1 - (shape - x))
    fraction = continued_fraction(loop, valid & ~edge & ~central, start, terms)
    # In the beta function's terms, the shape is a for the lower tail and b for the upper.
    side = where(below, 1.0, 0.0)
    integral, by_a, by_b = _quadrature(loop, valid & ~edge & central, a, a, 1 - side, side, gap)
    term, derivative = _shape_term(a, a - x, log(x) - log(a))
    log_kernel = Dual(term + 0.5 * log(a) - LOG_SQRT_2PI, (derivative + 0.5 / a,))
    near = _tail(log_kernel, fraction, central, (integral, by_a + by_b))
    far = _complement(near)
    lower, upper = _pick(below, near, far), _pick(below, far, near)
    results = [*lower[:2], lower[2] / x, *upper[:2], -upper[2] / x]
    whole = equal(a, 0) | (a < x)
    limits = [where(whole, 0, -inf), 0, 0, where(whole, -inf, 0), 0, 0]
    return _pick(valid, _pick(edge, limits, results), [nan] * 6)


def beta_tail(loop: Loop, a: Value, b: Value, x: Value, y: Value) -> list[Value]:
    """log Iₓ(a, b) and its derivatives in a, b and x, where y = 1 − x."""
    valid = (a >= 0) & (b >= 0) & (x >= 0) & (y >= 0)
    edge = _any(equal(a, 0), equal(b, 0), equal(a + b, inf), equal(x, 0), equal(y, 0))
    whole = equal(a, 0) | ((b > 0) & (x > 0) & (equal(y, 0) | equal(b, inf)))
    below = (a + 1) * y > (b + 1) * x
    a, b, x, y = _pick(below, (a, b, x, y), (b, a, y, x))
    p, q = Dual(a, (1, 0)), Dual(b, (0, 1))
    gap = p * y - q * x
    n = a + b
    central = (a > _LARGE) & (b > _LARGE) & (gap.value < _CENTRAL * sqrt(a / n * b))

    def terms(m: Value) -> tuple[Dual, Dual]:
        inverse = 1 / (p + (2 * m - 1))
        part = (q - m) * (m * x) * inverse
        numerator = (p + (m - 1)) * inverse * part * ((p + q + (m - 1)) * x)
        return numerator, part + m + (p + m) / (p + (2 * m + 1)) * (gap + (1 + m * (1 + y)))

    fraction = continued_fraction(loop, valid & ~edge & ~central, p / (p + 1) * (gap + 1), terms)
    quadrature = _quadrature(loop, valid & ~edge & central, a, b, x, y, gap.value)
    log_a, log_b = log(a / n), log(b / n)
    term_a, by_shape_a = _shape_term(a, gap.value, log(x) - log_a)
    term_b, by_shape_b = _shape_term(b, -gap.value, log(y) - log_b)
    log_kernel = Dual(
        term_a + term_b + stirling(n) + 0.5 * log(a / n * b) - LOG_SQRT_2PI,
        (by_shape_a + stirling_derivative(n) + 0.5 * b / n / a, by_shape_b + stirling_derivative(n) + 0.5 * a / n / b),
    )
    near = _tail(log_kernel, fraction, central, quadrature)
    far, by_b, by_a, far_ratio = _complement(near)
    *results, ratio = _pick(below, near, (far, by_a, by_b, far_ratio))
    return _pick(valid, _pick(edge, [where(whole, 0, -inf), 0, 0, 0], [*results, ratio / (x * y)]), [nan] * 4)


def _on_arrays(formula: Callable[..., Sequence[Value]], place: int) -> Callable[..., Value]:
    return quietly(lambda *args: formula(array_loop, *args)[place])


def _scipy_first(tails: Callable[..., tuple[Value, Value]], own: Callable[..., Value]) -> Callable[..., Value]:
    """The log of the first of two complementary tails: from SciPy where that is accurate, else by `own`."""

    def log_tail(*args: Value) -> Value:
        args = tuple(np.broadcast_arrays(*args))
        this, other = tails(*args)
        result: Value = np.where(this < 0.5, log(this), log1p(-other))
        shapes = args[: len(args) // 2]
        limit = np.where(len(shapes) == 2 and np.minimum(*shapes) > _SCIPY_LEAST, _SCIPY_MOST, _SCIPY_SHAPE)
        hard = ~((reduce(np.maximum, shapes) < limit) & (np.minimum(this, other) > _SCIPY_TAIL))
        if hard.any():
            result[hard] = own(*(arg[hard] for arg in args))
        return result

    return quietly(log_tail)


def _scipy_gamma(a: Value, x: Value) -> tuple[Value, Value]:
    return special.gammainc(a, x), special.gammaincc(a, x)


def _scipy_beta(a: Value, b: Value, x: Value, y: Value) -> Value:
    # SciPy takes x alone, so it gets the smaller of x and y.
    args = _pick(x <= y, (a, b, x), (b, a, y))
    lower = special.betainc(*args)
    upper, is_tail = np.array(1 - lower), lower > 0.99  # betaincc is slow, and needed only where 1 − lower cancels
    upper[is_tail] = special.betaincc(*(np.asarray(arg)[is_tail] for arg in args))
    tails = lower, upper
    return _pick(x <= y, tails, tails[::-1])


def _beta_partials(_: Value, a: Value, b: Value, x: Value, y: Value) -> Sequence[Value]:
    # The smaller of x and y carries the derivative, as its own derivative has not cancelled.
    by_a, by_b, by_x = (op(a, b, x, y) for op in BETA_OPS[1:])
    return by_a, by_b, where(x <= y, by_x, 0), where(x <= y, 0, -by_x)


def _derivatives(name: str, formula: Callable[..., Sequence[Value]], **places: int) -> list[Op]:
    return [SmoothOp(f"{name}_by_{arg}", _on_arrays(formula, place)) for arg, place in places.items()]


# The logs of the regularised incomplete gamma functions P(a, x) and Q(a, x).
log_gamma_lower: Op = SmoothOp(
    "log_gamma_lower",
    _scipy_first(_scipy_gamma, _on_arrays(gamma_tails, 0)),
    lambda y, a, x: [op(a, x) for op in GAMMA_OPS[1:3]],
)
log_gamma_upper: Op = SmoothOp(
    "log_gamma_upper",
    _scipy_first(lambda a, x: _scipy_gamma(a, x)[::-1], _on_arrays(gamma_tails, 3)),
    lambda y, a, x: [op(a, x) for op in GAMMA_OPS[4:]],
)
# log Iₓ(a, b), given x and y = 1 − x, each to full precision. The upper tail is (b, a, y, x).
log_beta_lower: Op = SmoothOp("log_beta_lower", _scipy_first(_scipy_beta, _on_arrays(beta_tail, 0)), _beta_partials)

# An op for each result of `gamma_tails` and of `beta_tail`, in order.
GAMMA_OPS: list[Op] = [
    log_gamma_lower,
    *_derivatives("log_gamma_lower", gamma_tails, a=1, x=2),
    log_gamma_upper,
    *_derivatives("log_gamma_upper", gamma_tails, a=4, x=5),
]
BETA_OPS: list[Op] = [log_beta_lower, *_derivatives("log_beta_lower", beta_tail, a=1, b=2, x=3)]
