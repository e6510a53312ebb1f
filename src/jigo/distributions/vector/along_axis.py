"""Parameters that are vectors or matrices: their size, their labels, and formulas along them.

In a bound model such a parameter is an expression along `axis`. Elsewhere it is an array whose
own dimensions come last, or a dict by label.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from jigo import expr as ex
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import Parameter, numbers
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Operand, Value

# How far from exact a sum of probabilities, or a matrix's symmetry, may be.
TOLERANCE = 1e-8


class GivenVector:
    """An attribute that reads the parameter of the same name, with a dict put in the labels' order."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, distribution: Any, owner: type) -> Value:
        if distribution is None:
            return self
        return distribution.in_order(distribution.given[self.name], f"{distribution.family}'s {self.name}")


def on_axes(result_rank: int = 0) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Lets a formula over expressions, whose arguments are draws, run on arrays too."""

    def decorate(formula: Callable[..., Value]) -> Callable[..., Value]:
        @functools.wraps(formula)
        def method(self: AlongAxis, *draws: Value) -> Value:
            if any(isinstance(value, Expr) for value in (*self.given.values(), *draws)):
                return formula(self, *draws)
            shapes = [np.shape(x)[: np.ndim(x) - self.rank] for x in draws]
            batch = [Axis("batch", size) for size in np.broadcast_shapes(self.batch_shape, *shapes)]
            axis = Axis("element", np.shape(draws[0])[-1] if draws and self.rank else self.size)
            own = (axis, axis.twin)
            bound = self.without_labels().map(lambda _, each, value: _known(value, [*batch, *own[: each.rank]]))
            bound.axis = axis
            result = ex.as_expr(formula(bound, *(_known(x, [*batch, *own[: self.rank]]) for x in draws)))
            return ex.array(result, (*batch, *own[:result_rank]))

        return method

    return decorate


def _known(values: Value, axes: Sequence[Axis]) -> Expr:
    """An array that broadcasts against `axes`, as an expression along those on which it varies."""
    last = axes[len(axes) - np.ndim(values) :]
    return ex.known(np.squeeze(values), [axis for axis, size in zip(last, np.shape(values), strict=True) if size != 1])


class AlongAxis(Distribution):
    """A family with a dimension of its own."""

    @property
    def along(self) -> Axis:
        """The family's own axis, inside a formula over expressions."""
        assert self.axis is not None
        return self.axis

    @property
    def size(self) -> int:
        """The length of the family's own dimension."""
        sizes = self._sizes()
        if not sizes:
            raise JigoError(f"{self} does not say how many elements it has. Give a list or a dict, one for each.")
        return max(sizes)

    def _sizes(self) -> set[int]:
        if self.axis is not None:
            return {self.axis.size}
        self.require_plain("size")
        shapes = (np.shape(value)[-each.rank :] for each, value in self.without_labels().parameters() if each.rank)
        return {size for shape in shapes for size in shape}

    def pick(self, vector: Value, position: Value) -> Value:
        """The element of `vector` at `position`."""
        if not isinstance(vector, Expr):
            shape = np.broadcast_shapes(np.shape(vector)[:-1], np.shape(position))
            index = np.broadcast_to(np.asarray(position).astype(np.intp), shape)[..., None]
            return np.take_along_axis(np.broadcast_to(vector, (*shape, self.size)), index, -1)[..., 0]
        if ex.as_expr(position).unknowns:
            return ex.total(ex.weigh(ex.equal(self.along.positions, position), vector), self.along)
        return ex.take(vector, self.along, position)

    def total(self, vector: Value) -> Value:
        """The sum of a vector's elements."""
        if isinstance(vector, Expr):
            return ex.total(vector, self.along)
        return np.broadcast_to(vector, (*np.shape(vector)[:-1], self.size)).sum(-1)

    def sums_to_one(self, vector: Value) -> Value:
        return abs(self.total(vector) - 1) <= TOLERANCE

    def throughout(self, condition: Value) -> Value:
        """Whether a condition holds at every element of a vector or matrix of expressions."""
        return ex.equal(ex.total(ex.logical_not(condition), self.along, self.along.twin), 0)

    # Parameters by label. They stay dicts, so that a model can match them to a plate.

    @property
    def is_labelled(self) -> bool:
        return any(each.rank and isinstance(value, dict) for each, value in self.parameters())

    @property
    def labels(self) -> list[Any]:
        """The elements' names: a dict parameter's keys in their order, or else 0, 1, 2, …"""
        keyed = [value for each, value in self.parameters() if each.rank and isinstance(value, dict)]
        return list(keyed[0] if keyed else range(self.size))

    def in_order(self, vector: Any, subject: str) -> Value:
        """A dict by label as an array in the labels' order. Anything else is returned as it is."""
        if not isinstance(vector, dict):
            return vector
        if not vector:
            raise JigoError(f"{subject} is empty. Give one value for each label.")
        if vector.keys() != set(self.labels):
            raise JigoError(f"{subject} has the labels {list(vector)}, but needs one value for each of {self.labels}.")
        return np.moveaxis(numbers([vector[label] for label in self.labels], subject), 0, -1)

    def without_labels(self) -> Self:
        """The same distribution, with each dict of numbers as an array."""

        def change(_: Distribution, each: Parameter, value: Value) -> Value:
            return self.in_order(value, f"{self.family}'s {each.name}") if _is_numbers_by_label(each, value) else value

        return self.map(change) if self._has_numbers_by_label else self

    @property
    def _has_numbers_by_label(self) -> bool:
        return any(_is_numbers_by_label(each, value) for each, value in self.parameters())

    @property
    def is_plain(self) -> bool:
        return self.without_labels().is_plain if self._has_numbers_by_label else super().is_plain

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.without_labels().batch_shape if self._has_numbers_by_label else super().batch_shape

    def members(self, shape: tuple[int, ...], index: Any) -> Self:
        if not self._has_numbers_by_label:
            return super().members(shape, index)
        picked = self.without_labels().members(shape, index)
        for name, value in self.given.items():
            if isinstance(value, dict):
                picked.given[name] = dict(zip(self.labels, np.moveaxis(picked.given[name], -1, 0), strict=True))
        return picked

    def __hash__(self) -> int:
        return hash((type(self), frozenset(self.labels))) if self.is_labelled else super().__hash__()

    def _check(self) -> None:
        if self._has_numbers_by_label:
            self.without_labels()._check()
            return
        if self.is_plain and (len(sizes := self._sizes()) > 1 or 0 in sizes):
            shapes = ", ".join(f"{name} has shape {np.shape(value)}" for name, value in self.given.items())
            raise JigoError(f"{self.family}'s parameters need one length, of 1 or more, but {shapes}.")
        super()._check()


def _is_numbers_by_label(parameter: Parameter, value: Value) -> bool:
    is_keyed = parameter.rank == 1 and isinstance(value, dict)
    return is_keyed and not any(isinstance(each, Operand | dict) for each in value.values())
