"""The functions and the arithmetic that a formula may apply to a column, which is a symbol or an array."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import add, eq, ge, gt, le, lt, mul, ne, sub, truediv
from typing import Any

import numpy as np

from jigo.formula.syntax import Node
from jigo.tables.labels import suggestion

CATEGORIES = ("C", "factor", "as.factor", "relevel")
TERM_NAMES = ("s", "bs", "ns", "poly", "fourier", "mo", "mi", "gp", "rw", "ar")
FUNCTIONS: dict[str, Callable] = {
    "I": lambda x: x,
    "abs": abs,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "sin", "cos")},
}
_OPERATORS: dict[str, Callable] = {"+": add, "-": sub, "*": mul, "/": truediv, "^": pow}
COMPARISONS: dict[str, Callable] = {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}
_OPERATORS |= COMPARISONS


def computed(node: Node, column: Callable[[str], Any], labels: Callable[[str], Any], rows: int = 0) -> Any:
    """`column` gives a column as numbers, and `labels` as it is.

    Only a predictor, for which `rows` is given, can be centred: the model then freezes its summaries.
    """
    if node.op == "column":
        return column(node.value)
    if node.op == "value" and isinstance(node.value, int | float):
        return np.float64(node.value)
    if pair := compared_label(node):
        found = _OPERATORS[node.op](labels(pair[0]), pair[1])
        return found.astype(float) if isinstance(found, np.ndarray) else found
    if node.op == "call":
        known = [*FUNCTIONS, *("center", "scale") * bool(rows)]
        name = node.value.removeprefix("np.")
        if name not in known:
            hint = suggestion(name, [*known, *TERM_NAMES], "functions")
            hint = "It is a term, which stands inside no other function." if name in TERM_NAMES else hint
            raise node.error(f"The formula cannot use {node.value}() here. {hint}")
        if len(node.args) != 1 or not node.columns():
            raise node.error(f"{name}() takes one column, or a formula of columns.")
        x = computed(node.args[0], column, labels, rows)
        if name in FUNCTIONS:
            return FUNCTIONS[name](x)
        # R's sd divides by n − 1.
        return x - x.mean() if name == "center" else (x - x.mean()) / x.sd() * math.sqrt(1 - 1 / rows)
    if node.op not in _OPERATORS:
        raise node.error(
            'Arithmetic takes columns, numbers, + - * / ^ and comparisons such as region == "north" or '
            'day >= "2025-03-15".'
        )
    args = [computed(arg, column, labels, rows) for arg in node.args]
    with np.errstate(all="ignore"):
        result = _OPERATORS[node.op](*[0] * (2 - len(args)), *args)
    return result.astype(float) if isinstance(result, np.ndarray) else result


def compared_label(node: Node) -> tuple[str, str] | None:
    """The column and the text, if it asks whether the two are equal."""
    sides = {arg.op: arg.value for arg in node.args}
    is_label = node.op in ("==", "!=") and "column" in sides and isinstance(sides.get("value"), str)
    return (sides["column"], sides["value"]) if is_label else None


def require_finite(node: Node, values: np.ndarray) -> None:
    if (bad := ~np.isfinite(values)).any():
        row = bad.argmax()
        raise node.error(f"{node.name or 'This'} is {values[row]} in row {row}. Correct that row, or the formula.")
