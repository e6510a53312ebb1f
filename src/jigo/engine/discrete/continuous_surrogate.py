"""Discrete unknowns cannot be climbed, so a density without them is searched in place of one that has them."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.engine.discrete.coordinates import finite_starts
from jigo.engine.discrete.starts import flags_of, likely_draws
from jigo.engine.recovery import draws_of
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Density, Rewrite
from jigo.planner.coordinates.discrete import given_the_discrete
from jigo.planner.rewrites.enumeration.step import sum_out


class ContinuousSurrogate:
    """In `joint`, the discrete unknowns are summed out where they can be, and else `held` at likely values.

    `summed` has only the sums.

    Held values have some probability, so a surrogate of infinite mass proves that the posterior is improper.
    """

    def __init__(self, joint: Joint, is_summed: bool, random: np.random.Generator) -> None:
        self._sums, self._random = Rewrite(joint) if is_summed else sum_out(joint), random
        self.joint = self.summed = rest = self._sums.joint
        self.held: dict[Expr, np.ndarray] = {}
        if discrete := [each.value for each in rest.unknowns if each.distribution.discrete]:
            given = given_the_discrete(rest)
            [point] = finite_starts(rest, Density(given), {}, likely_draws(joint, 1, random), random)
            self.held = {x: point[x] for x in discrete}
            self.joint = given.substitute({x: ex.known(point[x][0], x.axes) for x in discrete})
        # Labels that are independent given the rest have no modes of their own, as coupled ones and flags may.
        is_plain = len(self._sums.recovered) == 1 and not self._sums.definitions
        self.shows_every_mode = is_plain and not self.held and not flags_of(joint)

    def completed(self, values: dict[Expr, np.ndarray], count: int) -> dict[Expr, np.ndarray]:
        """Values of the continuous unknowns, with discrete ones to suit them."""
        values = values | {x: each.repeat(count, axis=0) for x, each in self.held.items()}
        for each in self._sums.recovered:
            seed = np.random.SeedSequence(self._random.integers(2**63))
            values[each.value] = draws_of(each, values, count, seed, may_compile=False)
            for x, definition in self._sums.definitions.items():
                if each.value in definition.unknowns:
                    values[x] = ex.evaluate(definition, values, x.axes)
        return values
