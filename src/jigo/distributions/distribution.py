"""What every distribution is: named parameters, and a density written once over them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from jigo.distributions.parameters import Parameter, checks_are_deferred
from jigo.errors import JigoError
from jigo.expr import Axis, Operand, Value


class Distribution:
    """A family with its parameters, as a plain value or inside a model.

    The parameters are arrays in a plain value, symbols in a traced model and expressions in a
    bound one. The formulas (`log_density`, `support`, `conditions`) serve arrays and expressions.
    """

    # Every keyword that the family accepts. `given` holds those that were passed.
    PARAMETERS: ClassVar[Sequence[Parameter]] = ()
    # Dimensions of one draw: 0 for a number, 1 for a vector, 2 for a matrix.
    rank = 0
    discrete = False
    proper = True
    # In a bound model, the axis along which vector parameters and draws run.
    axis: Axis | None = None

    def __init__(self, **given: Value) -> None:
        self.given: dict[str, Value] = {name: _stored(value) for name, value in given.items() if value is not None}
        if not checks_are_deferred.get():
            self._check()

    def parameters(self) -> Iterator[tuple[Parameter, Value]]:
        """Its own parameters as they were given, without those of its components."""
        return ((each, self.given[each.name]) for each in self.PARAMETERS if each.name in self.given)

    def components(self) -> Sequence[Distribution]:
        """The distributions from which this one is built."""
        return ()

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        """An unchecked copy with each parameter changed, those of its components too."""
        changed = copy.copy(self)
        changed.given = {each.name: change(self, each, value) for each, value in self.parameters()}
        return changed

    def conditions(self) -> Sequence[tuple[Value, str]]:
        """What must hold between its own parameters, beyond their domains, each with its words."""
        return ()

    def support(self) -> tuple[Value, Value]:
        """The least and greatest values of a draw's elements."""
        return -np.inf, np.inf

    def log_density(self, x: Value) -> Value:
        """The normalised log density, for valid parameters and x inside the support."""
        raise NotImplementedError

    def _check(self) -> None:
        values = [value for _, value in self.parameters()]
        if all(isinstance(value, np.ndarray) for value in values):
            for each, value in self.parameters():
                if not np.all(each.domain.contains(value)):
                    raise JigoError(f"{type(self).__name__}'s {each.name} must be {each.domain.words}.")


def _stored(value: Any) -> Value:
    return value if isinstance(value, Operand | dict) else np.array(value, dtype=float)
