"""A posterior as a small generative model, from which joint draws are made when someone asks.

Its roots are the unknowns that the solvers found. Every other unknown is drawn given earlier ones, or is a formula of
them. A prediction extends the graph with new observations, and so stays joint with the rest of the posterior.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.engine import Part
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Range
from jigo.model import Factor, Variable
from jigo.model.labelled import first_place
from jigo.planner import Rewrite
from jigo.posterior.drawing import DrawSource, draws
from jigo.posterior.rebinding import Forward


class DrawGraph:
    """Each unknown has either one of the `sources`, which draws it, or one of the `definitions`, which is a formula.

    An expression is *resolved* once no defined unknown is left in it. `declared` holds the model's own variables,
    whose supports bound the values of any formula. `responses` are the new observations among those, and `tables`
    holds the user's data for their rows.
    """

    def __init__(
        self,
        declared: Sequence[Variable],
        seed: np.random.SeedSequence,
        shape: tuple[int, int],
        rewrite: Rewrite | None = None,
        parts: Sequence[Part] = (),
    ) -> None:
        """`shape` is the chains and draws that were asked for. A sampler's own take their place."""
        self.seed, self.shape = seed, next((part.shape for part in parts if part.shape), shape)
        self.has_sampler = any(part.shape for part in parts)
        self.is_approximate = any(part.is_approximate for part in parts)
        self.may_compile = any(part.is_compiled for part in parts)  # a closed form never loads the compiler
        self.declared = {each.value: each for each in declared}
        self.definitions = dict(rewrite.definitions if rewrite else {})
        self.definitions_drawn: dict[Expr, np.ndarray] = {}
        self.sources: dict[Expr, DrawSource] = {}
        self.responses: dict[Expr, Variable] = {}
        self.tables: dict[Axis, Any] = {}
        for part in parts:
            self.definitions |= part.definitions
            # Only a part that has yet to draw its roots takes a random stream.
            own = seed.spawn(1)[0] if part.roots and not part.shape else seed
            self.sources |= dict.fromkeys(part.roots, DrawSource(own, part=part))
            self.sources |= _sources(part.variables, seed)
        self.sources |= _sources(rewrite.recovered if rewrite else (), seed)

    @property
    def count(self) -> int:
        return self.shape[0] * self.shape[1]

    def method(self, own: str) -> str:
        """What to call a figure that was got by its `own` method, which cannot make up for an approximate posterior."""
        return "laplace" if self.is_approximate else own

    def extended(
        self, variables: Sequence[Variable], seed: np.random.SeedSequence, responses: Sequence[Variable] = ()
    ) -> DrawGraph:
        """With more variables, which are drawn given these. `responses` are the new observations among them."""
        declared, new = ({each.value: each for each in some} for some in (variables, responses))
        return self._with(declared=declared, sources=_sources(variables, seed), responses=new)

    def on_rows(self, binder: Forward, data: Any, seed: np.random.SeedSequence) -> DrawGraph:
        """With the variables that a model has on new rows."""
        drawn, definitions = binder.in_order()
        declared, names = {each.value: each for each in binder.drawn}, binder.frame.model.responses
        responses = [each for each in drawn if each.name in names and each.value in declared]
        graph = self._with(declared=declared, definitions=definitions, tables={binder.frame.rows: data})
        graph = graph.extended(drawn, seed, responses)
        for guard in binder.guards:
            graph._refuse_invalid(guard)
        return graph

    def _refuse_invalid(self, guard: Factor) -> None:
        """A fit keeps each parameter valid on its own rows, which says nothing of new ones."""
        first = guard.axes[:1]
        place = ex.where(ex.equal(guard.log_density, 0), -1, first[0].positions if first else 0)
        worst = self.draws(reduce(ex.largest, guard.axes, place), ())
        if np.any(worst >= 0):
            where = first_place(np.arange(first[0].size) == worst.max(), first)[1] if first else ""
            raise JigoError(
                f"A parameter of {guard.name} is invalid{where}, for some likely values of the unknowns. Write it with "
                "a link that keeps it in its domain, such as jg.exp for a rate or a scale, or leave such rows out."
            )

    def supposing(self, variable: Variable, is_response: bool = False) -> DrawGraph:
        """With one more variable, which leaves the random streams of later predictions as they were."""
        return self.extended(
            [variable], np.random.SeedSequence(self.seed.entropy, spawn_key=(2**31,)), [variable] * is_response
        )

    def defining(self, formulas: Mapping[Expr, Expr]) -> DrawGraph:
        """With names for some formulas, whose draws are then kept."""
        return self._with(definitions=formulas, definitions_drawn={})

    def given(self, values: Mapping[Expr, np.ndarray]) -> DrawGraph:
        """With some of its sources held at these values. This serves marginals, not draws."""
        graph = self._with(definitions={x: ex.known(value, x.axes) for x, value in values.items()})
        graph.definitions_drawn = {}
        return graph

    def joined(self, other: DrawGraph) -> DrawGraph:
        if other.seed is not self.seed:
            raise JigoError(
                "These quantities come from two different fits, so they have no joint distribution. "
                "Put both in one model, with a label for each, and compare them there."
            )
        names = ("declared", "definitions", "sources", "responses", "tables")
        return self if other is self else self._with(**{name: getattr(other, name) for name in names})

    def _with(self, **additions: Mapping[Any, Any]) -> DrawGraph:
        graph = copy.copy(self)
        vars(graph).pop("supports", None)
        vars(graph).update({name: {**getattr(self, name), **more} for name, more in additions.items()})
        return graph

    def with_at_least(self, count: int) -> DrawGraph:
        """With that many draws, unless a sampler has fixed their number. They are not joint with this one's."""
        if count <= self.count or self.has_sampler:
            return self
        fresh = {each: DrawSource(each.seed, each.variable, each.part) for each in self.sources.values()}
        graph = self._with(sources={x: fresh[source] for x, source in self.sources.items()})
        graph.shape, graph.definitions_drawn = (1, count), {}
        return graph

    def resolved(self, x: Expr) -> Expr:
        """x in terms of the unknowns that have a source."""
        return expanded(x, self.definitions)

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

    def is_sampled(self, x: Expr) -> bool:
        """Whether a resolved x rests on a sampler's draws."""
        return any(self.sources[each].is_sampled for each in self.ancestors(x.unknowns) if each in self.sources)

    def is_sparse(self, x: Expr) -> bool:
        """Whether a resolved x rests on a sparse Normal vector."""
        if not any(each.is_sparse for each in self.sources.values()):
            return False
        return any(self.sources[each].is_sparse for each in self.ancestors(x.unknowns & self.sources.keys()))

    def draws(self, x: Expr, axes: Sequence[Axis]) -> np.ndarray:
        """Joint draws of x, shaped (chain × draw, *axes)."""
        return draws(self, x, axes)

    def thinned(self, most: int) -> np.ndarray:
        """The numbers of at most this many evenly spaced draws."""
        return np.linspace(0, self.count, min(most, self.count), endpoint=False).astype(np.intp)

    def error_of_mean(self, values: np.ndarray) -> np.ndarray:
        """The Monte Carlo error of the mean of values shaped (draw, …), allowing for a sampler's autocorrelation."""
        if not self.has_sampler:
            return values.std(0) / self.count**0.5
        from jigo.diagnostics import mcse_mean

        return np.nan_to_num(mcse_mean(values.reshape(*self.shape, *values.shape[1:])))

    def part_of(self, unknowns: Iterable[Expr]) -> Part | None:
        """The one part that has all of these among its roots, if there is one."""
        parts = {self.sources[x].part for x in unknowns}
        return parts.pop() if len(parts) == 1 else None

    @cached_property
    def supports(self) -> dict[Expr, Range]:
        """For each element of each declared unknown, the values that it can take."""
        # A bound may depend on the unknown's own past, which is then taken to be anything.
        supports = dict.fromkeys(self.declared, Range(np.array(-np.inf), np.array(np.inf), False))
        for x, variable in self.declared.items():
            lower, upper = map(ex.as_expr, variable.distribution.support())
            supports[x] = Range(_ends(lower, x.axes, supports)[0], _ends(upper, x.axes, supports)[1], False)
        return supports

    def ends(self, x: Expr, axes: Sequence[Axis]) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on each element of a formula of the declared unknowns."""
        return _ends(x, axes, self.supports)


def expanded(x: Expr, definitions: Mapping[Expr, Expr]) -> Expr:
    """x with each defined unknown replaced by its formula, until none is left."""
    while not definitions.keys().isdisjoint(x.unknowns):
        [x] = ex.substitute([x], {each: definitions[each] for each in x.unknowns if each in definitions})
    return x


def _sources(variables: Sequence[Variable], seed: np.random.SeedSequence) -> dict[Expr, DrawSource]:
    return {each.value: DrawSource(own, each) for each, own in zip(variables, seed.spawn(len(variables)), strict=True)}


def _ends(x: Expr, axes: Sequence[Axis], supports: Mapping[Expr, Range]) -> tuple[np.ndarray, np.ndarray]:
    lower, upper = ex.value_range(x, supports)[:2] if x.unknowns else (x.detail, x.detail)
    lower, upper = (
        np.broadcast_to(ex.align(np.broadcast_to(end, ex.shape_of(x.axes)), x.axes, axes), ex.shape_of(axes))
        for end in (np.fmax(lower, -np.inf), np.fmin(upper, np.inf))
    )
    return lower, upper
