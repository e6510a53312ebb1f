"""What the stepwise distributions share: parameters that are any expressions, and draws made from those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from jigo import expr as ex
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import BOUND, Parameter
from jigo.expr import Axes, Expr, Value


class Stepwise(Distribution):
    """It exists only in a bound model, and its draws run along its variable's last axis."""

    rank = 1

    def parameters(self) -> Iterator[tuple[Parameter, Value]]:
        return ((Parameter(name, BOUND), value) for name, value in self.given.items())

    def draws(self, axes: Axes, parents: ex.Values, count: int, rng: np.random.Generator) -> np.ndarray:
        """Shaped (count, *axes): one for each draw of its parents."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__


class Conditionals(Stepwise):
    """Some families whose parameters depend on values of its own. All else in those is lifted out, as `given`."""

    def __init__(self, families: Sequence[Distribution], own: Sequence[Expr]) -> None:
        roots: dict[Expr, None] = {}
        for family in families:
            family.map(lambda _, __, value: roots.setdefault(value))
        self._function, inputs = ex.lifted(list(roots), own)
        results = dict(zip(roots, self._function.results, strict=True))
        self._families = [family.map(lambda _, __, value: results[value]) for family in families]
        self.given = {f"input {number}": value for number, value in enumerate(inputs)}

    def families(self, own: Sequence[Expr], inputs: Sequence[Expr] | None = None) -> list[Distribution]:
        """At these values of its own and, by default, of those that it was given."""
        found = self._function(own, list(self.given.values()) if inputs is None else inputs)
        results = dict(zip(self._function.results, found, strict=True))
        return [family.map(lambda _, __, value: results[value]) for family in self._families]
