"""A sweep's steps, compiled to kernels and the program that calls them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel
from jigo.distributions import Beta, Dirichlet, Gamma, Normal
from jigo.engine.batches import unflattened, values_of
from jigo.engine.compiled import target_of
from jigo.engine.discrete.colouring import by_element
from jigo.engine.gibbs.hoisting import hoisted, moving_parts
from jigo.expr import Expr, Range
from jigo.model import Factor
from jigo.planner.conditionals import ConjugateStep, DensityStep, GaussianStep, GibbsStep
from jigo.planner.merging import merged_sum
from jigo.samplers import Target
from jigo.samplers.gibbs import Action, Instruction, Program

# Every outcome is tried if there are few, or if that takes few operations in all.
FEW_OUTCOMES, FEW_OPERATIONS = 32, 200_000
# A slice step's most proposals. A plate's slowest label would keep the rest waiting, so a plate gives up sooner.
PROPOSALS, PROPOSALS_IN_A_PLATE = 100, 5
LEAST_WHOLE_WIDTH = 4.0  # of a slice step's first interval, for a count


class Assembly:
    """`state` lists the unknowns that a chain holds, and `values` gives any others of the steps from them.

    `slots` holds, for each variable that a step moves, its own part of the state.
    """

    def __init__(
        self,
        steps: Sequence[GibbsStep],
        state: Sequence[Expr],
        slots: Mapping[Expr, Expr],
        values: Mapping[Expr, Expr],
        supports: Mapping[Expr, Range],
        metropolis: bool = False,
    ) -> None:
        self.state, self._slots, self._values, self._supports = state, slots, values, supports
        self._metropolis = metropolis
        self._places = dict(zip(state, np.cumsum([0, *(x.size for x in state)]).tolist(), strict=False))
        self._kernels: list[Kernel] = []  # the program holds only their addresses
        # Operations in each sweep, and in each evaluation of each step's local kernel.
        self.work, self.local_work = 0, np.zeros(len(steps))
        self.instructions = [
            self._by_density(step, number) if isinstance(step, DensityStep) else self._exact(step)
            for number, step in enumerate(steps)
        ]
        self.program = Program(self.instructions, sum(x.size for x in state))

    def unknowns_at(self, positions: np.ndarray, wanted: Sequence[Expr]) -> dict[Expr, np.ndarray]:
        """Their values at states shaped (chain, draw, dimension)."""
        flat = positions.reshape(-1, self.program.dimension)
        state = dict(zip(self.state, unflattened(flat, self.state), strict=True))
        roots = [ex.broadcast(self._values.get(x, x), x.axes) for x in wanted]
        return dict(zip(wanted, values_of(roots, state, len(flat)), strict=True))

    def _compiled(self, value: Expr, arrays: Sequence[Expr], unknowns: Sequence[Expr]) -> Target:
        self._kernels.append(kernel := Kernel(value, arrays, unknowns))
        return target_of(kernel)

    def _first(self, arrays: Sequence[Expr], noises: Sequence[Expr] = ()) -> Target:
        self.work += ex.work(arrays)
        return self._compiled(ex.ZERO, arrays, [*self.state, *noises])

    def _exact(self, step: ConjugateStep | GaussianStep) -> Instruction:
        own = [each.value for each in step.unknowns]
        x, noises, count, stride = own[0], list[Expr](), 0, 1
        if isinstance(step, GaussianStep):
            action, arrays, noises = Action.AFFINE, [step.values[each] for each in own], list(step.noises)
        elif isinstance(family := step.found.variable.distribution, Normal):
            noises = [ex.unknown("noise", x.axes)]
            action, arrays = Action.AFFINE, [family.loc + family.scale * noises[0]]
        elif isinstance(family, Beta):
            action, arrays, count, stride = Action.BETA, [family.a, family.b], 2, x.size
        elif isinstance(family, Dirichlet):
            action, arrays, count = Action.DIRICHLET, [family.given["alpha"]], family.along.size
            stride = math.prod(ex.shape_of(x.axes[x.axes.index(family.along) + 1 :]))
        else:
            gamma: Any = family
            action = Action.GAMMA if isinstance(family, Gamma) else Action.INVERSE_GAMMA
            arrays = [gamma.shape, gamma.rate if action is Action.GAMMA else gamma.scale]
        arrays = ex.substitute(list(map(ex.as_expr, arrays)), self._values)
        arrays = [ex.broadcast(each, like.axes) for each, like in zip(arrays, own * 2, strict=False)]
        size = sum(each.size for each in own)
        self.work += 20 * size
        return Instruction(action, self._places[x], size, self._first(arrays, noises), count=count, stride=stride)

    def _by_density(self, step: DensityStep, number: int) -> Instruction:
        own = [self._slots[each.value] for each in step.unknowns]
        densities = ex.substitute([term.log_density for term in step.terms], self._values)
        terms = [Factor(term.name, x, term.axes) for term, x in zip(step.terms, densities, strict=True)]
        terms = list(moving_parts(terms, set(own)))
        log_densities, colours = (len(own) == 1 and by_element(terms, own[0])) or (merged_sum(terms).total, None)
        log_densities, fixed = hoisted(log_densities, set(own))
        first = self._first(list(fixed.values())) if fixed else None
        local = self._compiled(
            *((log_densities, []) if colours is None else (ex.ZERO, [log_densities])), [*own, *fixed]
        )
        self.local_work[number] = work = ex.work([log_densities])

        variable, size = step.unknowns[0], sum(x.size for x in own)
        common = (self._places[own[0]], size, first, local, colours)
        count = 1 if self._metropolis else PROPOSALS if colours is None or size < 16 else PROPOSALS_IN_A_PLATE
        if not variable.distribution.discrete:
            return Instruction(Action.SLICE, *common, count=count)
        lower, upper, _ = self._supports[variable.value]
        outcomes, passes = float(upper - lower + 1), size if colours is None else colours.max() + 1
        if outcomes <= FEW_OUTCOMES or outcomes * passes * (work + 100) <= FEW_OPERATIONS:
            return Instruction(Action.ENUMERATE, *common, count=int(outcomes), lowest=int(lower))
        # An interval that can span a finite support crosses between any modes in it.
        spans = count == PROPOSALS and outcomes < 1e9
        width = 2 * outcomes if spans else LEAST_WHOLE_WIDTH
        return Instruction(Action.SLICE, *common, count=count, whole=True, least_width=width)
