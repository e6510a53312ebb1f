"""Priors as the text in which options keep them, such as "Beta(2, 18)". It is parsed, and never run."""

from __future__ import annotations

import ast
from typing import Any

from jigo import distributions
from jigo.distributions import Distribution
from jigo.errors import JigoError


def as_prior(given: Any, name: str = "prior") -> Distribution:
    """A distribution, or the one that a text spells. `name` is the option's, for errors."""
    if isinstance(given, Distribution):
        return given
    try:
        found = _value(ast.parse(given.strip(), mode="eval").body) if isinstance(given, str) else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        found = None
    if not isinstance(found, Distribution):
        raise JigoError(f"{name} is {given!r}, but must be a distribution with numbers in it, such as Beta(2, 18).")
    return found


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.List):
        return [_value(each) for each in node.elts]
    if not isinstance(node, ast.Call):
        text = ast.unparse(node)
        return float(text) if text in ("inf", "-inf") else ast.literal_eval(node)
    family = vars(distributions).get(ast.unparse(node.func).removeprefix("jg."))
    if not (isinstance(family, type) and issubclass(family, Distribution)):
        raise ValueError(family)
    return family(*map(_value, node.args), **{str(each.arg): _value(each.value) for each in node.keywords})
