"""Polynomials and continued fractions, written once for arrays and for vector registers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import nan

import numpy as np

from jigo.expr.operand import Op, Operand, Value
from jigo.expr.ops import where
from jigo.records import record

# (2 atanh s − 2s)/s³ in s² on [0, 1/9], by `mpmath.chebyfit`.
_ATANH = (
    0.6666666666666666, 0.40000000000014585, 0.2857142856710876, 0.22222222717427864,
    0.18181789436132859, 0.15385570064958623, 0.13314144209654935, 0.12001072809590713,
    0.08800738486144674, 0.1616404561194353,
)  # fmt: skip

# The fractions in use need about a hundred terms at most.
_MOST_TERMS = 500

# loop(step, active, *rest) repeats `step` on that state while `active` holds anywhere, and gives the last state.
Loop = Callable[..., Sequence[Value]]


def array_loop(step: Callable[..., Sequence[Value]], *state: Value) -> Sequence[Value]:
    state = tuple(map(np.asarray, state))
    while np.any(state[0]):
        state = tuple(step(*state))
    return state


def quietly(formula: Callable[..., Value]) -> Callable[..., Value]:
    """A formula as a NumPy function. Both sides of each `where` are computed, so warnings mean nothing."""

    def on_arrays(*args: Value) -> Value:
        with np.errstate(all="ignore"):
            return formula(*(np.asarray(arg, float) for arg in args))[()]

    return on_arrays


def polynomial(x: Value, coefficients: Sequence[Value]) -> Value:
    """c₀ + c₁x + c₂x² + …, by two levels of Estrin's scheme and then Horner's: few steps wait on another."""
    terms = list(coefficients)
    for _ in range(2):
        terms = [terms[i] + terms[i + 1] * x if i + 1 < len(terms) else terms[i] for i in range(0, len(terms), 2)]
        x = x * x
    result = terms.pop()
    for term in reversed(terms):
        result = term + result * x
    return result


def atanh_excess(s: Value) -> Value:
    """(2 atanh s − 2s)/s, for |s| ≤ ⅓."""
    z = s * s
    return z * polynomial(z, _ATANH)


@record
class Dual(Operand):
    """A value with its derivatives in a few variables, which ops carry forward.

    It must stand to the left of any other kind of Operand, since the leftmost one applies the op.
    """

    value: Value
    derivatives: Sequence[Value]

    def apply(self, op: Op, args: Sequence[Value]) -> Dual:
        values = [arg.value if isinstance(arg, Dual) else arg for arg in args]
        result = op(*values)
        assert op.partials is not None
        derivatives: Sequence[Value] = [0] * len(self.derivatives)
        for arg, partial in zip(args, op.partials(result, *values), strict=True):
            if isinstance(arg, Dual):
                derivatives = [_plus_product(*pair, partial) for pair in zip(derivatives, arg.derivatives, strict=True)]
        return Dual(result, derivatives)

    @staticmethod
    def where(condition: Value, a: Dual, b: Dual) -> Dual:
        derivatives = [where(condition, *pair) for pair in zip(a.derivatives, b.derivatives, strict=True)]
        return Dual(where(condition, a.value, b.value), derivatives)


def _plus_product(total: Value, a: Value, b: Value) -> Value:
    """total + ab, with no work for the zeros and ones that are known beforehand."""

    def is_(value: Value, number: int) -> bool:
        return isinstance(value, int) and value == number

    if is_(a, 0):
        return total
    product = b if is_(a, 1) else a if is_(b, 1) else a * b
    return product if is_(total, 0) else total + product


def continued_fraction(loop: Loop, active: Value, start: Dual, terms: Callable[[Value], tuple[Dual, Dual]]) -> Dual:
    """start + a₁/(b₁ + a₂/(b₂ + …)) where `active`, by Steed's method; `terms(m)` gives aₘ and bₘ.

    Each place stops by itself, once its value and derivatives have settled. One that never does is NaN.
    """
    size = 1 + len(start.derivatives)

    def pack(*duals: Dual) -> list[Value]:
        return [part for dual in duals for part in (dual.value, *dual.derivatives)]

    def unpack(parts: Sequence[Value]) -> list[Dual]:
        return [Dual(parts[i], parts[i + 1 : i + size]) for i in range(0, len(parts), size)]

    def step(active: Value, m: Value, *parts: Value) -> Sequence[Value]:
        total, ratio, carry = unpack(parts)
        numerator, denominator = terms(m)
        ratio = 1 / (denominator + numerator * ratio)
        change = numerator * ratio * carry
        total = Dual.where(active, total + change, total)
        moving: Value = False
        for part, whole in zip(pack(change), pack(total), strict=True):
            moving = (abs(part) > 5e-17 * abs(whole)) | moving
        return active & moving & (m < _MOST_TERMS), where(active, m + 1, m), *pack(total, ratio, -(change * ratio))

    zeros = [0.0] * (size - 1)
    _, m, *parts = loop(step, active, 1.0, *pack(start, Dual(0.0, zeros), Dual(1.0, zeros)))
    total = unpack(parts)[0]
    return Dual(where(m > _MOST_TERMS, nan, total.value), total.derivatives)
