"""A joint density that has been solved, and its integral over all of its unknowns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jigo import expr as ex
from jigo.engine import Integrated, Solution, draws_of, solve
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint, Variable
from jigo.numerics.estimate import Estimate
from jigo.planner import Plan, make_plan
from jigo.planner.split import only
from jigo.posterior.world import World

EPSILON = float(np.finfo(float).eps)
# Rounding, relative to the log evidence, past which the constant terms are summed in another way.
MOST_ROUNDING = 1e-12
# Streams that no draw of the posterior uses.
_OWN_STREAMS = 2**31 + 7


@dataclass(frozen=True, eq=False)
class Solved:
    joint: Joint
    plan: Plan
    solution: Solution
    world: World

    def seed(self, purpose: int) -> np.random.SeedSequence:
        """The same for each call, and drawing on it changes nothing else."""
        seed = self.world.seed
        return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, _OWN_STREAMS, purpose))

    def variant(self, joint: Joint, purpose: int) -> Solved:
        """Another density, solved in the best way."""
        for_solvers, for_world = self.seed(purpose).spawn(2)
        plan = make_plan(joint)
        solution = solve(plan, 4, 1000, for_solvers, True)
        shape = solution.sampled.verdict.divergent.shape if solution.sampled else (4, 1000)
        solved = Solved(joint, plan, solution, World(joint.unknowns, plan.rewrite, solution, shape, for_world))
        solved.require_passed("a fit that this needs, under a changed prior,")
        return solved

    @cached_property
    def prior(self) -> Solved:
        return self.variant(Joint(self.joint.unknowns), 2)

    def require_passed(self, subject: str = "the fit") -> None:
        if (sampled := self.solution.sampled) and not sampled.verdict.passes:
            raise JigoError(
                f"This cannot be computed, since {subject} failed its checks: {sampled.verdict.complaint}. "
                f"{sampled.verdict.remedy}"
            )

    @cached_property
    def log_integral(self) -> Estimate:
        """What the planner leaves is a product of independent parts, and of a constant."""
        if self.solution.approximation:
            return self.solution.approximation.log_integral
        total = sum(map(_by_quadrature, self.solution.integrated), self._constant())
        if self.solution.sampled is None or not self.solution.sampled.values:
            return total
        from jigo.engine.bridging import bridged

        return total + bridged(self.solution.sampled, self.seed(0))

    def _constant(self) -> Estimate:
        rewrite = self.plan.rewrite
        constants = only(rewrite.joint, [])
        terms = [ex.array(term.log_density, term.axes) for term in (each.term() for each in constants)]
        value = float(sum(each.sum() for each in terms))
        rounding = EPSILON * sum(np.abs(each).sum() for each in terms)
        if rounding <= MOST_ROUNDING * max(abs(value), 1):
            return Estimate(value)
        if not rewrite.definitions:
            # At huge counts those terms nearly cancel. Densities are written so as not to, and at any
            # point the joint density is that of what was removed, given the rest, times that of the rest.
            point, rest = self._point(), rewrite.joint.without(list(constants))
            whole, removed, left = (
                _log_density(each, point) for each in (self.joint, Joint(tuple(rewrite.recovered)), rest)
            )
            if np.isfinite(stable := whole - removed - left):
                return Estimate(stable)
        return Estimate.within(value, rounding, "exact")

    def _point(self) -> dict[Expr, np.ndarray]:
        """One likely value of every unknown."""
        sampled = self.solution.sampled
        point = {x: each[:1] for x, each in sampled.values.items()} if sampled else {}
        for part in self.solution.integrated:
            point |= part.density.unknowns_at(part.integral.draw(np.random.default_rng(0), 1))
        return point | drawn(self.plan.rewrite.recovered, point, 1)


def drawn(variables: Sequence[Variable], given: Mapping[Expr, np.ndarray], count: int) -> dict[Expr, np.ndarray]:
    """The same draws each time, of each variable given those before it. None is left rounded to 0 or 1."""
    values = dict(given)
    for variable, seed in zip(variables, np.random.SeedSequence(0).spawn(len(variables)), strict=True):
        x = draws_of(variable, values, count, seed, may_compile=False)
        is_exact = variable.distribution.discrete or variable.distribution.rank == 2
        values[variable.value] = x if is_exact else np.where(x == 0, 1e-300, np.where(x == 1, 1 - EPSILON, x))
    return values


def _log_density(joint: Joint, point: Mapping[Expr, np.ndarray]) -> float:
    return float(ex.evaluate(joint.log_density(), point)[0])


def _by_quadrature(part: Integrated) -> Estimate:
    logs = np.atleast_1d(part.integral.log_normaliser)
    return Estimate.within(logs.sum(), part.integral.error * logs.size, "quadrature")
