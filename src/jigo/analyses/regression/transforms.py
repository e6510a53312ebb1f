"""The functions and the arithmetic that a formula may apply to a column, which is a symbol or an array."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import add, eq, ge, gt, le, lt, mul, ne, sub, truediv
from typing import Any

import numpy as np

from jigo.analyses.regression.syntax import Node
from jigo.tables.labels import suggestion

CATEGORIES = ("C", "factor", "as.factor", "relevel")
FUNCTIONS: dict[str, Callable] = {
    "I": lambda x: x,
    "abs": abs,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "sin", "cos")},
}
_OPERATORS: dict[str, Callable] = {"+": add, "-": sub, "*": mul, "/": truediv, "^": pow}
_OPERATORS |= {"<": lt, "<=": le, ">": gt, ">=": ge, "==": eq, "!=": ne}


def computed(node: Node, column: Callable[[str], Any], rows: int = 0) -> Any:
    """Only a predictor, for which `rows` is given, can be centred: the model then freezes its summaries."""
    if node.op == "column":
        return column(node.value)
    if node.op == "value" and isinstance(node.value, int | float):
        return np.float64(node.value)
    if compares_label(node):
        return _OPERATORS[node.op](column(node.args[0].value), node.args[1].value)
    if node.op == "call":
        known = [*FUNCTIONS, *("center", "scale") * bool(rows)]
        name = node.value.removeprefix("np.")
        if name not in known:
            hint = "Write powers as x + I(x^2)." if name == "poly" else suggestion(name, known, "functions")
            raise node.error(f"The formula cannot use {node.value}() here. {hint}")
        if len(node.args) != 1 or not node.columns():
            raise node.error(f"{name}() takes one column, or a formula of columns.")
        x = computed(node.args[0], column, rows)
        if name in FUNCTIONS:
            return FUNCTIONS[name](x)
        # R's sd divides by n − 1.
        return x - x.mean() if name == "center" else (x - x.mean()) / x.sd() * math.sqrt(1 - 1 / rows)
    if node.op not in _OPERATORS:
        raise node.error('Arithmetic takes columns, numbers, + - * / ^ and comparisons such as region == "north".')
    args = [computed(arg, column, rows) for arg in node.args]
    with np.errstate(all="ignore"):
        result = _OPERATORS[node.op](*[0] * (2 - len(args)), *args)
    return result.astype(float) if isinstance(result, np.ndarray) else result


def compares_label(node: Node) -> bool:
    ops = [arg.op for arg in node.args]
    return node.op in ("==", "!=") and ops == ["column", "value"] and isinstance(node.args[1].value, str)
