"""Exponentials, logarithms and powers as branch-free inline code, right with or without fused multiply-add.

Each table of coefficients is `mpmath.chebyfit` of the function, on the interval, that its comment gives.
"""

import struct
import sys
from math import inf, nan

from jigo import expr as ex
from jigo.compiler import arithmetic  # noqa: F401  (the rules that these are written in)
from jigo.compiler.ir import Lanes
from jigo.expr import Value
from jigo.expr.series import atanh_excess, polynomial

# (eʳ − 1 − r)/r² on [−0.3467, 0.3467].
_EXP = (
    0.5000000000000001, 0.16666666666666669, 0.04166666666662404, 0.008333333333330055,
    0.0013888888917258759, 0.00019841269863088255, 2.4801521225986432e-05, 2.7557268406190795e-06,
    2.7620121717381933e-07, 2.51004110820149e-08,
)  # fmt: skip
# (2 atanh s − 2s)/s³, in z = s² on [0, 0.0295].
_ATANH = (
    0.666666666666667, 0.3999999999989819, 0.28571428626570206, 0.2222221103781659,
    0.18182896183483085, 0.15331487235865734, 0.14619343453512615,
)  # fmt: skip
# (2 atanh s − 2s − ⅔s³)/s⁵, in z = s² on [0, 0.0295].
_ATANH_TAIL = (
    0.4, 0.2857142857142938, 0.2222222222164882, 0.1818181833699257,
    0.15384594791762352, 0.13334813971292003, 0.11705988156500907, 0.11725771221811145,
)  # fmt: skip

_LOG_2 = 0.6931471805599453
# log 2 in two parts. The first has 32 bits, so that its product with any exponent is exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds a double to an integer, which then lies in the low bits of the sum.
_ROUNDER = 1.5 * 2**52
# exp is 0 below the first and infinite above the second.
_UNDERFLOW, _OVERFLOW = -746.0, 710.0


def _pattern(number: float) -> int:
    return struct.unpack("<q", struct.pack("<d", number))[0]


def _bits(x: Lanes) -> Lanes:
    return x.cast("bitcast", "i64")


def _double(bits: Lanes) -> Lanes:
    return bits.cast("bitcast", "double")


def _two_to(biased: Lanes) -> Lanes:
    """2ᵏ, from an integer whose low 12 bits hold k + 1023."""
    return _double(biased.binary("shl", 52))


def leading(x: Lanes, bits: int) -> Lanes:
    """x cut to its leading bits, so that products of such parts are exact."""
    return _double(_bits(x).binary("and", -1 << (53 - bits)))


def _at_least(x: Lanes, bound: float) -> Lanes:
    """One instruction on x86, and NaN passes through."""
    return ex.where(x < bound, bound, x)


def at_most(x: Lanes, bound: float) -> Lanes:
    return ex.where(x > bound, bound, x)


def _reduce(x: Lanes, bias: int) -> tuple[Lanes, Lanes]:
    """x = k log 2 + r with |r| ≤ ½ log 2, as r and an integer whose low bits hold k + bias."""
    rounded = x.intrinsic("fmuladd", 1 / _LOG_2, _ROUNDER + bias)
    k = rounded - (_ROUNDER + bias)
    return k.intrinsic("fmuladd", -_LOG_2_LOW, k.intrinsic("fmuladd", -_LOG_2_HIGH, x)), _bits(rounded)


def _exp_parts(x: Lanes, low: Lanes | None = None) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """exp(x + low) = (1 + r + r²p)·u·v, as r, p, u and v. Two powers of 2 reach the subnormals and overflow."""
    r, biased = _reduce(at_most(_at_least(x, _UNDERFLOW), _OVERFLOW), 2 * 1023)
    if low is not None:
        r = r + low
    half = biased.binary("lshr", 1)
    return r, polynomial(r, _EXP), _two_to(half), _two_to(biased.binary("sub", half))


def exp_of_sum(x: Lanes, low: Lanes | None = None) -> Lanes:
    """exp(x + low), for |low| < 10⁻⁴."""
    r, p, u, v = _exp_parts(x, low)
    # Not contractible: a fused sum would see the product before it overflows.
    return (r + r * r * p).intrinsic("fmuladd", u, u).binary("fmul", v)


def _expm1(x: Lanes) -> Lanes:
    r, p, u, v = _exp_parts(x)
    scale = u.binary("fmul", v)
    return ex.where(x > 40, exp_of_sum(x), r.intrinsic("fmuladd", scale, scale - 1) + scale * (r * r) * p)


def decay_of(x: Lanes) -> Lanes:
    """exp(−|x|). With the polynomial scaled by 2⁻⁶⁴, one power of 2 reaches the subnormals."""
    r, biased = _reduce(-at_most(abs(x), -_UNDERFLOW), 1023 + 64)
    scale = 2.0**-64
    scaled = r.intrinsic("fmuladd", scale, scale) + r * r * polynomial(r, [scale * c for c in _EXP])
    return scaled.binary("fmul", _two_to(biased))


def _log1p_near(f: Lanes) -> Lanes:
    """log(1 + f) = 2 atanh s for s = f/(2 + f) and √½ ≤ 1 + f ≤ √2. As 2s = f − sf, the leading term is exact."""
    s = f / (2 + f)
    z = s * s
    return f - s * (f - z * polynomial(z, _ATANH))


def _log1p_unit(f: Lanes) -> Lanes:
    """The same for 0 ≤ f ≤ 1, where a longer polynomial is cheaper than reducing the range."""
    s = f / (2 + f)
    return f - s * (f - atanh_excess(s))


def _split(x: Lanes) -> tuple[Lanes, Lanes]:
    """A normal x = 2ᵏm with √½ ≤ m < √2, as the integer k + 1023 and m."""
    root = _pattern(0.5**0.5)
    moved = _bits(x).binary("add", _pattern(1) - root)
    return moved.binary("lshr", 52), _double(moved.binary("and", 2**52 - 1).binary("add", root))


def _exponent(biased: Lanes, bias: Value, x: Lanes) -> Lanes:
    """biased + 2⁵² − bias as a double, or else log x where that is not finite."""
    k = _double(biased.binary("or", _pattern(2.0**52))) - bias
    return ex.where(x > 0, ex.where(x < inf, k, x), ex.where(ex.equal(x, 0), -inf, nan))


def _log_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """x = 2ᵏ(1 + f), as k and f."""
    subnormal = x < sys.float_info.min
    biased, m = _split(ex.where(subnormal, x * 2.0**54, x))
    return _exponent(biased, 2.0**52 + 1023 + ex.where(subnormal, 54, 0), x), m - 1


def _log(x: Lanes) -> Lanes:
    k, f = _log_parts(x)
    return k.intrinsic("fmuladd", _LOG_2, _log1p_near(f))


def _log1p(x: Lanes) -> Lanes:
    # The rounded 1 + x only chooses k: f = 2⁻ᵏx + (2⁻ᵏ − 1). The factor 4 keeps 2⁻ᵏ normal.
    rounded = x.binary("fadd", 1)
    biased, _ = _split(rounded)
    scale = _two_to(biased.like(2 * 1023 + 2).binary("sub", biased))
    f = (x * scale).intrinsic("fmuladd", 0.25, scale.intrinsic("fmuladd", 0.25, -1))
    k = _exponent(biased, 2.0**52 + 1023, rounded)
    return ex.where(abs(k) < inf, k.intrinsic("fmuladd", _LOG_2, _log1p_near(f)), k)


def _logistic(x: Lanes) -> Lanes:
    decay = decay_of(x)
    return ex.where(x < 0, decay, 1) * (1 / (1 + decay))


def _softplus(x: Lanes) -> Lanes:
    return _at_least(x, 0) + _log1p_unit(decay_of(x))


def _logaddexp(a: Lanes, b: Lanes) -> Lanes:
    # Equal infinities have no difference.
    return ex.where(a > b, a, b) + ex.where(ex.equal(a, b), _LOG_2, _log1p_unit(decay_of(a - b)))


def times_factors(mantissa: Lanes, exponent: Lanes, factors: Lanes) -> tuple[Lanes, Lanes]:
    """A product that cannot overflow, being held as mantissa × 2^exponent. The factors must be normal numbers."""
    biased, mantissa = _split(mantissa * factors)
    return mantissa, exponent + (_double(biased.binary("or", _pattern(2.0**52))) - (2.0**52 + 1023))


def log_of_product(mantissa: Lanes, exponent: Lanes) -> Lanes:
    return exponent.intrinsic("fmuladd", _LOG_2, _log1p_near(mantissa - 1))


def _long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """log x to about 64 bits, as its leading 26 and the rest."""
    k, f = _log_parts(x)
    # log(1 + f) = 2 atanh s + 2 atanh d, where s is short enough to have an exact cube, and d is tiny.
    s, f_high = leading(f / (2 + f), 17), leading(f, 26)
    d = (f - 2 * s - s * f_high - s * (f - f_high)) / (2 + f - s * f)
    z = s * s
    cube = z * s
    cubic = leading(cube * (2 / 3), 26)
    rest = (2 * cube - 3 * cubic) * (1 / 3) + cube * z * polynomial(z, _ATANH_TAIL) + d * (2 + d * d * (2 / 3))
    rest = rest + k * _LOG_2_LOW
    high = leading(k * _LOG_2_HIGH + 2 * s + cubic + rest, 26)
    return high, k * _LOG_2_HIGH - high + 2 * s + cubic + rest


def _power(a: Lanes, b: Lanes) -> Lanes:
    """exp(b log |a|), with the product in two parts, and C's rules for signs and edges."""
    high, low = _long_log(abs(a))
    b_high = leading(b, 26)
    rough = b * _log(abs(a))
    in_range = abs(rough) < -_UNDERFLOW
    size = exp_of_sum(ex.where(in_range, b_high * high, rough), ex.where(in_range, (b - b_high) * high + b * low, 0))
    size = ex.where(ex.equal(b, 0) | ex.equal(a, 1) | (ex.equal(a, -1) & (abs(b) > 0)), 1, size)
    whole = ex.equal(ex.floor(b), b)
    odd = whole & (2 * ex.floor(0.5 * b) < b)
    return ex.where((a < 0) & (a > -inf) & ~whole, nan, ex.where(odd, size.intrinsic("copysign", a), size))


Lanes.rules |= {
    ex.exp: lambda x: exp_of_sum(x.real),
    ex.expm1: lambda x: _expm1(x.real),
    ex.log: lambda x: _log(x.real),
    ex.log1p: lambda x: _log1p(x.real),
    ex.logistic: lambda x: _logistic(x.real),
    ex.softplus: lambda x: _softplus(x.real),
    ex.logaddexp: lambda a, b: _logaddexp(a.real, b.real),
    ex.power: lambda a, b: _power(a.real, b.real),
}
