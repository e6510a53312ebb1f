"""A joint density as one function of free real coordinates, which is what solvers work on."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from jigo import expr as ex
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable, free_all
from jigo.planner.coordinates.centring import Centring, has_location, location_and_scale, recentred
from jigo.planner.merging import Merged, merged_sum


class Density:
    """`values` gives each of the joint's unknowns from the `free` ones, which a position lists in turn.

    `centring` gives other coordinates to group effects.
    """

    def __init__(self, joint: Joint, centring: Centring | None = None) -> None:
        self.joint = joint
        given = (*(each.term() for each in joint.observations), *joint.factors)
        working, definitions = recentred(Joint(joint.unknowns, (), given), centring or {})
        freed = free_all(working.unknowns, limits_of(joint))
        values = {x: each.value for x, each in freed.items()}
        terms = [each.term() for each in working]
        originals = [variable.value for variable in joint.unknowns]
        substituted = ex.substitute([definitions.get(x, x) for x in originals] + [t.log_density for t in terms], values)

        self.free = [each.free for each in freed.values()]
        self.dimension = sum(x.size for x in self.free)
        self.values = dict(zip(originals, substituted, strict=False))
        self.terms = [Factor(t.name, x, t.axes) for t, x in zip(terms, substituted[len(originals) :], strict=True)]
        self.terms += [Factor(x.detail, each.log_jacobian, each.batch) for x, each in freed.items()]
        self.centre = np.concatenate([np.zeros(0), *map(_centre, working.unknowns, self.free)])

    @cached_property
    def merged(self) -> Merged:
        return merged_sum(self.terms)

    @property
    def log_density(self) -> Expr:
        return self.merged.total

    @cached_property
    def work(self) -> int:
        """Roughly, the arithmetic operations in one evaluation."""
        return ex.work([self.log_density])

    def split(self, positions: np.ndarray) -> dict[Expr, np.ndarray]:
        """The free unknowns at positions shaped (batch, dimension)."""
        return dict(zip(self.free, ex.unflattened(positions, self.free), strict=True))

    def unknowns_at(self, positions: np.ndarray) -> dict[Expr, np.ndarray]:
        """The joint's own unknowns at those positions."""
        return self.values_at(self.split(positions))

    def values_at(self, free: ex.Values) -> dict[Expr, np.ndarray]:
        """The joint's own unknowns, from the free ones and any discrete parents."""
        return {x: ex.evaluate(value, free, x.axes) for x, value in self.values.items()}


def _centre(variable: Variable, free: Expr) -> np.ndarray:
    """Where the search for a start begins: at a prior's location, if it has a fixed one."""
    distribution = variable.distribution
    location = location_and_scale(distribution)[0] if has_location(distribution) else None
    if location is None or location.unknowns or variable.ordered:
        return np.zeros(free.size)
    return ex.array(location, free.axes).ravel()


def limits_of(joint: Joint) -> dict[Expr, tuple[Expr, Expr]]:
    """An unknown bound of a response lies beyond all the data, as θ does in Uniform(0, θ).

    Making that part of its coordinates leaves a sampler no wall to run into.
    """
    limits: dict[Expr, tuple[Expr, Expr]] = {}
    for observation in joint.observations:
        if observation.value.size == 0 or observation.distribution.rank:
            continue
        lower, upper = map(ex.as_expr, observation.distribution.support())
        for end, op, extreme in ((lower, ex.maximum, np.min), (upper, ex.minimum, np.max)):
            for x in ex.walk([end], lambda x, op=op: x.args if x.op is op else ()):  # type: ignore[misc]
                if x.op is ex.UNKNOWN and not x.axes:
                    least, most = limits.get(x, (ex.constant(-np.inf), ex.constant(np.inf)))
                    data = ex.known(extreme(observation.value.detail))
                    limits[x] = (least, ex.minimum(most, data)) if end is lower else (ex.maximum(least, data), most)
    return limits
