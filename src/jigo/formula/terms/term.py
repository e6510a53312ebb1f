"""What every term that a call makes can do, and what it is given to do it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from jigo.distributions import Distribution
from jigo.formula.syntax import Node
from jigo.formula.transforms import CATEGORIES, computed
from jigo.model import Symbol
from jigo.tables import Keys

# What a term has learnt from the fitted rows, such as its knots. It is saved, and serves for all new rows.
Frozen = Mapping[str, Any]


class Scope(Protocol):
    """The linear predictor in which a term declares its unknowns. `unit` is a large change in it."""

    unit: float

    def named(self, name: str) -> str:
        """With the name of the parameter before it, in a second formula."""

    def prior(self, name: str, default: Distribution, per: Any = None, role: str = "spreads") -> Symbol:
        """One that the user may replace. `role` is the list, of "coefficients" or "spreads", that reports it."""

    def column(self, name: str) -> Symbol: ...

    def labels(self, name: str) -> list: ...


class Contribution(NamedTuple):
    """A part of a linear predictor that averages about 0, and what it lacks of being 0 at its reference."""

    value: Any
    shift: Any = None


class CallTerm:
    """`inputs` are the formulas that it reads as numbers, and `keys` the columns that it reads as labels.

    The first columns of its `basis`, one for each of its `suffixes`, get ordinary coefficients. Any others are one
    matrix column of the model, under the term's name, for `declare` to use.
    """

    # Whether it has only ordinary coefficients, so that it can interact and vary by group.
    is_ordinary: ClassVar[bool] = False
    # Whether it has a slope between the values that the fit saw.
    is_smooth: ClassVar[bool] = True
    # Whether a reading describes it, and whether it follows the swings of a series.
    is_read: ClassVar[bool] = True
    is_process: ClassVar[bool] = False

    def __init__(self, node: Node) -> None:
        self.node, self.name = node, node.name
        self.inputs: list[Node] = []
        self.keys: list[Node] = []
        self.by: Node | None = None
        self._given: dict[str, Node] = {}

    def learn(self, values: list[Any]) -> Frozen:
        """From the values of its inputs, which are arrays, or `Keys` where they are labels."""
        return {}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        raise NotImplementedError

    def suffixes(self, frozen: Frozen) -> list[str]:
        return []

    def declare(self, scope: Scope, frozen: Frozen) -> Contribution:
        raise NotImplementedError

    def _take(self, *names: str, keywords: tuple[str, ...] = ()) -> Node:
        """Reads its arguments, and gives the first."""
        self._given = self.node.arguments(*names, keywords=(*keywords, "by"))
        if by := self._given.get("by"):
            self.by = by.args[0] if by.calls(*CATEGORIES) and len(by.args) == 1 else by
            if self.by.op != "column":
                raise by.error("by= takes a column of labels.")
            self.keys.append(self.by)
        if not (first := self._given.get(names[0])) or not first.columns():
            raise self.node.error(f"{self.node.value}() needs a column first.")
        return first

    def _number(self, name: str, default: float | None = None) -> float:
        if (node := self._given.get(name)) is None:
            if default is None:
                raise self.node.error(f"{self.node.value}() needs its {name}.")
            return default
        if node.columns() or not 0 < (value := float(computed(node, str, str))) < np.inf:
            raise node.error(f"{name} must be a positive number.")
        return value

    def _count(self, name: str, default: int | None, least: int, most: int) -> int:
        if (value := self._number(name, default)) % 1 or not least <= value <= most:
            raise self._given.get(name, self.node).error(f"{name} must be a whole number from {least} to {most}.")
        return int(value)

    def _numbers(self, values: list[Any], least: int = 0) -> np.ndarray:
        """Shaped (row, input), with at least so many distinct values."""
        for node, each in zip(self.inputs, values, strict=True):
            if isinstance(each, Keys):
                raise node.error(f"{self.node.value}() needs numbers or dates, but {node.name} holds labels.")
            if least and (count := len(np.unique(each))) < least:
                raise self.node.error(
                    f"This needs {least} distinct values of {node.name or 'its column'}, and the rows have {count}. "
                    "Use a simpler term."
                )
        return np.column_stack(values)
