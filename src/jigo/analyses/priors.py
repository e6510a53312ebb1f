"""Priors as the text in which options keep them, such as "Beta(2, 18)". It is parsed, and never run."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from typing import Any

from jigo import distributions
from jigo.distributions import Distribution, Univariate
from jigo.distributions.arguments import LEVEL, checked_number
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


def checked_options(options: Mapping[str, Any], bounds: tuple[float, float]) -> dict[str, Any]:
    """Those that were given, with each prior as text. `bounds` are those of the figure that `prior` is on."""
    found = {name: x for name, x in options.items() if x is not None and (name != "independent" or x)}
    checked_number(found["prob"], "prob", LEVEL)
    if found.get("best", "highest") not in ("highest", "lowest"):
        raise JigoError(f'best is {found["best"]!r}, but must be "highest" or "lowest".')
    for name in found.keys() & {"name", "unit_name"}:
        if not isinstance(found[name], str) or not found[name].strip():
            raise JigoError(f'{name} is {found[name]!r}, but must be the words for a reading, such as "order".')
    for name in found.keys() & {"prior", "lift_prior"}:
        found[name] = str(one_density(found[name], name, bounds if name == "prior" else (-math.inf, math.inf)))
    return found


def one_density(given: Any, name: str, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Univariate:
    prior, (lower, upper) = as_prior(given, name), bounds
    if not isinstance(prior, Univariate) or prior.has_atoms or prior.batch_shape:
        raise JigoError(f"{name} is {prior}, but must be a density of one number.")
    if prior.support()[0] < lower or prior.support()[1] > upper:
        raise JigoError(f"{name} is {prior}, but a rate lies from {lower:g} to {upper:g}. Use a Beta or a Gamma.")
    return prior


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
