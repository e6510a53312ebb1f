"""Points at which a joint's density is finite, in its discrete unknowns and free coordinates for the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.engine.batches import Values
from jigo.engine.discrete.colouring import MOST_PLACES
from jigo.expr import Expr
from jigo.model import Joint, Variable, no_finite_density
from jigo.planner import Centring, Density
from jigo.planner.coordinates import positions_of

# Tries at a start with a finite density, and how many of those stay within the usual range of free coordinates.
ATTEMPTS, MODEST_ATTEMPTS = 400, 120


def finite_starts(
    joint: Joint, density: Density, centring: Centring, values: Values, random: np.random.Generator
) -> Iterator[dict[Expr, np.ndarray]]:
    """The free and the discrete unknowns at each of `values`, or near it if the density is not finite there."""
    discrete = [each for each in joint.unknowns if each.distribution.discrete]
    points = density.split(positions_of(density, centring, values)) if density.free else {}
    points |= {each.value: values[each.value] for each in discrete}
    for chain in range(len(values[joint.unknowns[0].value])):
        yield _made_finite({x: each[chain : chain + 1] for x, each in points.items()}, density, discrete, random)


def _made_finite(
    point: dict[Expr, np.ndarray], density: Density, discrete: Sequence[Variable], random: np.random.Generator
) -> dict[Expr, np.ndarray]:
    """Only the elements that an impossible term reads are drawn again, so many constraints can be met one by one."""
    centre = density.split(density.centre[None])
    roots = [*point, *(term.log_density for term in density.terms)]
    ends = {
        each.value: ex.substitute(list(map(ex.as_expr, each.distribution.support())), density.values)
        for each in discrete
    }

    def counts(x: Expr, most: float) -> np.ndarray:
        lower, upper = (ex.evaluate(end, point, x.axes) for end in ends[x])
        return lower + np.floor(random.random(lower.shape) * np.where(upper < np.inf, upper - lower + 1, most))

    with np.errstate(all="ignore"):
        for attempt in range(ATTEMPTS):
            log_densities = ex.evaluate_all(roots, point)
            failures = [(root, ~np.isfinite(each[0])) for root, each in zip(roots, log_densities, strict=True)]
            if not (failures := [(root, where) for root, where in failures if where.any()]):
                return point
            # Offsets come from the usual range at first, and then by turns from ever wider and ever narrower ones.
            box = 1.5 * 10.0 ** (max(attempt - MODEST_ATTEMPTS, 0) / 20 * (attempt % 3 - 1))
            for x in point:
                if blamed := [_elements_read(root, x, where) for root, where in failures if x in root.unknowns]:
                    offsets = box * random.uniform(-1, 1, point[x].shape)
                    fresh = counts(x, 2 ** (attempt % 100 / 2)) if x in ends else centre[x] + offsets
                    point[x] = np.where(np.any(blamed, axis=0), fresh, point[x])
        raise no_finite_density(replace(density.joint, unknowns=()), density.values_at(point) | point)


def _elements_read(root: Expr, x: Expr, chosen: np.ndarray) -> np.ndarray:
    """A mask of the elements of x that the chosen elements of `root` may read."""
    numbers = ex.elements_read(root, x, MOST_PLACES)
    mask = np.full(x.size, numbers is None)
    for number in numbers or ():
        mask[ex.array(number, root.axes)[chosen].astype(int)] = True
    return mask.reshape(ex.shape_of(x.axes))


def flattened(point: Mapping[Expr, np.ndarray], state: Sequence[Expr]) -> np.ndarray:
    return np.concatenate([point[x].ravel() for x in state])
