"""A model bound to data: its unknowns, observations and factors, as expressions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from jigo import expr as ex
from jigo.distributions import Dirichlet, Distribution, Parameter
from jigo.expr import Axes, Axis, Expr
from jigo.model.tracing import family_tree
from jigo.records import record


@record
class Variable:
    """`value` ~ `distribution`, where the value is an unknown or, for an observation, the data.

    `axes` are its plates in the user's order, ending in those along which one draw runs.
    """

    name: str
    value: Expr
    axes: Axes
    distribution: Distribution
    ordered: bool = False

    @property
    def batch(self) -> Axes:
        """The axes along which its draws are independent, given its parents."""
        return self.axes[: len(self.axes) - self.distribution.rank]

    @property
    def dimension(self) -> int:
        """How many numbers in it are free: shares sum to 1, and a correlation matrix is fixed by one triangle."""
        size = self.axes[-1].size if self.axes else 1
        if isinstance(self.distribution, Dirichlet):
            return self.value.size // size * (size - 1)
        return self.value.size // size * (size - 1) // 2 if self.distribution.rank == 2 else self.value.size

    @cached_property
    def parents(self) -> frozenset[Expr]:
        return frozenset().union(*(value.unknowns for value in parameters_of(self.distribution)))

    def term(self) -> Factor:
        """Its part in the log joint density."""
        return self._term

    @cached_property
    def _term(self) -> Factor:  # building it takes passes over the data
        density = ex.as_expr(self.distribution.log_density(self.value))
        if self.ordered:
            density = density - self.log_chance_of_rising / self.axes[-1].size
        return Factor(self.name, density, self.batch)

    @property
    def differs_in_order(self) -> bool:
        """Whether it is ordered, and its values have different priors. Otherwise it is sorted draws of one."""
        return self.ordered and any(self.axes[-1] in x.axes for x in parameters_of(self.distribution))

    @cached_property
    def log_chance_of_rising(self) -> Expr:
        """That of independent draws along its last axis."""
        if not self.differs_in_order:
            return ex.constant(-math.lgamma(self.axes[-1].size + 1))
        from jigo.distributions.rising import log_chance_of_rising

        return ex.known(log_chance_of_rising(self.plain_prior()), self.axes[:-1])

    def plain_prior(self) -> Any:
        """Its distribution as a batch along its axes, if no unknown is in that."""

        def numbers(owner: Distribution, parameter: Parameter, value: Expr) -> np.ndarray:
            return ex.array(value, (*self.axes, *[owner.axis] * parameter.rank))  # type: ignore[arg-type]

        return self.distribution.map(numbers)

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, distribution=self.distribution.map(lambda _, __, value: change(value)))


@record
class Factor:
    """A term of the log joint density, to be summed over `axes`.

    A *guard* is 0 where its variable is well defined, −inf outside its support, and NaN where a
    parameter is invalid.
    """

    name: str
    log_density: Expr
    axes: Axes = ()
    is_guard: bool = False

    @property
    def parents(self) -> frozenset[Expr]:
        return self.log_density.unknowns

    @property
    def guards_a_parameter(self) -> bool:
        return self.is_guard and any(x.op is ex.CONSTANT and math.isnan(x.detail) for x in ex.walk([self.log_density]))

    def term(self) -> Factor:
        return self

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, log_density=change(self.log_density))


@record
class Joint:
    """A joint density. Each unknown comes after those on which its prior depends."""

    unknowns: tuple[Variable, ...] = ()
    observations: tuple[Variable, ...] = ()
    factors: tuple[Factor, ...] = ()

    def __iter__(self) -> Iterator[Variable | Factor]:
        return iter((*self.unknowns, *self.observations, *self.factors))

    def children(self, variable: Variable) -> list[Variable | Factor]:
        return [each for each in self if variable.value in each.parents]

    def log_density(self) -> Expr:
        terms = (each.term() for each in self)
        return sum((ex.total(term.log_density, *term.axes[::-1]) for term in terms), ex.ZERO)

    def without(self, removed: Sequence[Variable | Factor]) -> Joint:
        gone = set(removed)
        return Joint(
            tuple(each for each in self.unknowns if each not in gone),
            tuple(each for each in self.observations if each not in gone),
            tuple(each for each in self.factors if each not in gone),
        )

    def adding(self, *factors: Factor) -> Joint:
        return replace(self, factors=self.factors + factors)

    def substitute(self, replacements: Mapping[Expr, Expr]) -> Joint:
        """With some unknowns replaced wherever they are a parent."""

        def change(x: Expr) -> Expr:
            return ex.substitute([x], replacements)[0]

        return Joint(
            tuple(each if each.parents.isdisjoint(replacements) else each.map(change) for each in self.unknowns),
            tuple(each if each.parents.isdisjoint(replacements) else each.map(change) for each in self.observations),
            tuple(each.map(change) for each in self.factors),
        )


def restricted(variable: Variable, index: Expr) -> Variable:
    """A variable at some places of its first axis. An observation keeps its values, and an unknown is a new one."""
    first, *rest = variable.axes
    axes, some = (*index.axes, *rest), variable.map(lambda y: ex.restrict([y], first, index)[0])
    value = ex.unknown("some", axes) if variable.value.unknowns else ex.take(variable.value, first, index)
    return replace(some, value=value, axes=axes)


def on_rows(variable: Variable, kept: np.ndarray) -> Variable:
    """In the rows for which `kept` holds, along an axis that remembers their numbers in the table."""
    rows, places = variable.axes[0], np.flatnonzero(kept)
    fewer = Axis(rows.name, len(places), places if rows.labels is None else rows.labels[places])
    return restricted(variable, ex.known(places, [fewer]))


def parameters_of(distribution: Distribution) -> list[Expr]:
    return [value for each in family_tree(distribution) for value in each.given.values()]
