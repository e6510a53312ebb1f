"""Polynomials, on any kind of value."""

from collections.abc import Sequence

from jigo.expr.operand import Value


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
