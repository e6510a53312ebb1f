"""A posterior as a small generative model, from which draws are made when someone asks.

Its roots are what a solver found. Every other unknown is drawn given earlier ones, or defined by them.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jigo import expr as ex
from jigo.engine import Integrated, Solution, draws_of, values_of
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Range
from jigo.model import Variable, support_of
from jigo.planner import Rewrite

# Numbers in one array of draws: 8 GB.
MOST_NUMBERS = 10**9
MOST_NUMBERS_UNASKED = 10**7


@dataclass(eq=False)
class Source:
    """Where the draws of some unknowns come from: a sampler if neither `variable` nor `integrated` is set."""

    seed: np.random.SeedSequence
    variable: Variable | None = None
    integrated: Integrated | None = None
    draws: dict[Expr, np.ndarray] = field(default_factory=dict)


class World:
    """`declared` holds the model's own variables, whose supports bound the values of any formula."""

    def __init__(
        self,
        declared: Sequence[Variable],
        rewrite: Rewrite,
        solution: Solution,
        shape: tuple[int, int],
        seed: np.random.SeedSequence,
    ) -> None:
        self.seed, self.shape, self.count = seed, shape, shape[0] * shape[1]
        self.declared = {each.value: each for each in declared}
        self.definitions = dict(rewrite.definitions)
        self.sources: dict[Expr, Source] = {}
        self._definitions_drawn: dict[Expr, np.ndarray] = {}
        # A closed form never loads the compiler.
        self._may_compile = bool(solution.sampled or solution.integrated)
        if solution.sampled:
            self.sources |= dict.fromkeys(solution.sampled.values, Source(seed, draws=solution.sampled.values))
        for part, own_seed in zip(solution.integrated, seed.spawn(len(solution.integrated)), strict=True):
            self.definitions |= part.density.values
            self.sources |= dict.fromkeys(part.density.free, Source(own_seed, integrated=part))
        self._add(rewrite.recovered, seed)

    def _add(self, variables: Sequence[Variable], seed: np.random.SeedSequence) -> None:
        for variable, own_seed in zip(variables, seed.spawn(len(variables)), strict=True):
            self.sources[variable.value] = Source(own_seed, variable)

    def extended(self, variables: Sequence[Variable], seed: np.random.SeedSequence) -> World:
        """With more variables, which are drawn given these."""
        world = self._with({each.value: each for each in variables}, {})
        world._add(variables, seed)
        return world

    def joined(self, other: World) -> World:
        if other.seed is not self.seed:
            raise JigoError(
                "These quantities come from two different fits, so they have no joint distribution. "
                "Put both in one model, with a label for each, and compare them there."
            )
        return self if other is self else self._with(other.declared, other.sources)

    def _with(self, declared: Mapping[Expr, Variable], sources: Mapping[Expr, Source]) -> World:
        world = copy.copy(self)
        vars(world).pop("supports", None)
        world.declared, world.sources = {**self.declared, **declared}, {**self.sources, **sources}
        return world

    def resolved(self, x: Expr) -> Expr:
        """x in terms of the unknowns that have a source."""
        while not self.definitions.keys().isdisjoint(x.unknowns):
            [x] = ex.substitute([x], {each: self.definitions[each] for each in x.unknowns if each in self.definitions})
        return x

    def variable(self, unknown: Expr) -> Variable | None:
        """The conditional from which an unknown is drawn, if it is."""
        variable = self.sources[unknown].variable
        return variable and variable.map(self.resolved)

    def ancestors(self, unknowns: Iterable[Expr]) -> list[Expr]:
        """Some resolved unknowns and all from which they are drawn, each after its parents."""
        order = {x: number for number, x in enumerate(self.sources)}

        def parents(x: Expr) -> list[Expr]:
            variable = self.variable(x)
            return sorted(variable.parents, key=order.__getitem__) if variable else []

        return ex.walk(sorted(unknowns, key=order.__getitem__), parents)

    def draws(self, x: Expr, axes: Sequence[Axis]) -> np.ndarray:
        """Joint draws of x, shaped (chain × draw, *axes)."""
        self._require_room(ex.shape_of(axes))
        [values] = self._values([x])
        return np.broadcast_to(ex.align(values, x.axes, axes), (self.count, *ex.shape_of(axes)))

    def _values(self, roots: Sequence[Expr]) -> list[np.ndarray]:
        leaves = {each: self._drawn(each) for x in roots for each in x.unknowns}
        return values_of(roots, leaves, self.count, self._may_compile)

    def _defined(self, x: Expr) -> np.ndarray:
        """The draws of a defined unknown, made with those of all that share its work and need no more."""
        if x not in self._definitions_drawn:
            noises = {each for each in self.definitions[x].unknowns if each not in self.definitions}
            together = [y for y, formula in self.definitions.items() if not noises.isdisjoint(formula.unknowns)]
            is_small = sum(y.size for y in together) * self.count <= MOST_NUMBERS_UNASKED
            names = [y for y in together if y not in self._definitions_drawn] if noises and is_small else [x]
            names = [y for y in names if y is x or self.definitions[y].unknowns.isdisjoint(together)]
            formulas = [self.definitions[y] for y in names]
            self._require_room(ex.shape_of(x.axes))
            for y, formula, values in zip(names, formulas, self._values(formulas), strict=True):
                shape = (self.count, *ex.shape_of(y.axes))
                self._definitions_drawn[y] = np.broadcast_to(ex.align(values, formula.axes, y.axes), shape)
        return self._definitions_drawn[x]

    def _drawn(self, x: Expr) -> np.ndarray:
        if x in self.definitions:
            return self._defined(x)
        source = self.sources[x]
        if x not in source.draws:
            self._require_room(ex.shape_of(x.axes))
            if part := source.integrated:
                source.draws = part.values(part.integral.draw(np.random.default_rng(source.seed), self.count))
            elif variable := source.variable:
                parents = {each: self._drawn(each) for each in variable.parents}
                source.draws = {x: draws_of(variable, parents, self.count, source.seed, self._may_compile)}
        return source.draws[x]

    def _require_room(self, shape: tuple[int, ...]) -> None:
        if self.count * np.prod(shape, dtype=float) > MOST_NUMBERS:
            raise JigoError(
                f"This needs {self.count:,} draws of {int(np.prod(shape)):,} values, more than {MOST_NUMBERS:,} numbers. "
                "Ask for fewer draws, or predict fewer rows at a time."
            )

    @cached_property
    def supports(self) -> dict[Expr, Range]:
        supports: dict[Expr, Range] = {}
        for x, variable in self.declared.items():
            supports[x] = support_of(variable, supports)
        return supports
