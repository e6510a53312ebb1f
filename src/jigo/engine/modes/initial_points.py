"""Starting points that are spread widely: over the priors, and over boxes of many sizes."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.distributions import Beta, Dirichlet, Flat, Gamma, GaussianField, InverseGamma, Weibull
from jigo.distributions.anywhere import Anywhere
from jigo.distributions.stepwise import Stepwise
from jigo.engine.compiled import Compiled
from jigo.engine.recovery import concrete, draws_of
from jigo.expr import Expr
from jigo.model import Joint, family_tree, no_finite_density, scattered_points
from jigo.planner import group_effects
from jigo.planner.coordinates.centring import has_location, location_and_scale
from jigo.samplers import NoStartingPoint
from jigo.samplers.nuts.chain import Chain
from jigo.samplers.nuts.initial_points import scatter

POPULATIONS = (Beta, Dirichlet, Gamma, InverseGamma, Weibull)
BOX, SMALLEST_BOX = 2.0, 0.05  # a half-width, and the least share of it
# In logs, how far from its centre a group's spread may start. A vague Gamma prior draws e⁻¹⁰⁰⁰.
FARTHEST_SPREAD = 4.0
# Where some candidates have no density, this many times more are tried in turn.
RETRIES = (1, 4, 32)


def spreads(joint: Joint) -> frozenset[Expr]:
    """The unknowns that set the spread of a group effect. Each makes a funnel."""
    found = [location_and_scale(each.distribution)[1].unknowns for each in group_effects(joint)]
    mixed = (part for each in joint.unknowns if each.batch for part in family_tree(each.distribution))
    found += [location_and_scale(part)[1].unknowns for part in mixed if has_location(part)]
    # In a population of rates or shares, any parameter may be the one that sets the spread.
    found += [each.parents for each in joint.unknowns if each.batch and isinstance(each.distribution, POPULATIONS)]
    return frozenset().union(*found)


def prior_draws(joint: Joint, count: int, random: np.random.Generator) -> dict[Expr, np.ndarray]:
    """A prior that is improper, or went into a sum, has no draws, so its unknown takes values of order one."""
    values: dict[Expr, np.ndarray] = {}
    for variable in joint.unknowns:
        x = variable.value
        if not variable.distribution.proper or isinstance(variable.distribution, Anywhere):
            values[x] = random.permutation(scattered_points(joint.unknowns, count)[x])
            continue
        if isinstance(variable.distribution, GaussianField):
            values[x] = draws_of(variable, values, count, np.random.SeedSequence(random.integers(2**63)), False)
            continue
        with np.errstate(all="ignore"):
            shape = (count, *ex.shape_of(variable.batch))
            if isinstance(family := variable.distribution, Stepwise):
                draws = family.draws(variable.axes, values, count, random)
            else:
                draws = concrete(family, values, variable.batch).draw(random, shape)
        values[x] = ex.align(np.sort(draws, axis=-1) if variable.ordered else draws, variable.axes, x.axes)
    return values


def nearby(compiled: Compiled, count: int, random: np.random.Generator) -> np.ndarray:
    """Points of finite density in a box about the centre, as a sampler would choose by itself."""
    chains = [Chain(compiled.target, np.random.SeedSequence(0)) for _ in range(count)]
    try:
        scatter(chains, compiled.density.centre, random)
    except NoStartingPoint as error:
        raise no_finite_density(compiled.joint, compiled.density.unknowns_at(error.position[None])) from None
    return np.array([chain.position for chain in chains])


def dispersed(
    compiled: Compiled, count: int, random: np.random.Generator, first: np.ndarray | None = None
) -> np.ndarray:
    """`count` positions of finite density. Any `first` ones are tried before more are drawn."""
    found = np.empty((0, compiled.density.dimension))
    for factor in RETRIES:
        candidates = (
            first[:count] if first is not None and factor == 1 else wide_points(compiled, factor * count, random)
        )
        found = np.concatenate([found, candidates[compiled.log_densities(candidates) > -np.inf]])
        if len(found) >= count:
            return found[:count]
    return np.concatenate([found, nearby(compiled, count - len(found), random)])


def wide_points(compiled: Compiled, count: int, random: np.random.Generator) -> np.ndarray:
    """Of each four: two from the priors, one from priors made wider, and one from a box."""
    joint, centre = compiled.joint, compiled.density.centre
    offsets = random.uniform(-1, 1, (count, len(centre)))
    box = centre + BOX * offsets
    try:
        points = compiled.positions(prior_draws(joint, count, random))
    except (ValueError, OverflowError):  # a vague prior drew a parameter that NumPy will not draw with
        points = box.copy()
    points = np.where(np.isfinite(points), points, box)
    points += compiled.is_discrete * (offsets + 1) / 2
    middle = np.median(points, axis=0)
    points[2::4] = middle + 3 * (points[2::4] - middle)
    points[3::4] = (centre + (box - centre) * SMALLEST_BOX ** (np.arange(count)[:, None] // 4 % 8 / 7))[3::4]

    # A flat prior has no scale, so every scale up to the data's is tried.
    if flat := frozenset(each.value for each in joint.unknowns if isinstance(each.distribution, Flat | Anywhere)):
        sizes = [np.abs(x.detail).max(initial=1) for x in ex.walk([compiled.density.log_density]) if x.op is ex.KNOWN]
        largest = BOX * max((size for size in sizes if size < np.inf), default=1)
        stretched = offsets * largest ** np.sqrt(random.uniform(size=(count, 1)))
        points[::2] = np.where(compiled.coordinates_of(flat), stretched, points)[::2]
    reach = np.where(compiled.coordinates_of(spreads(joint)) & ~compiled.is_discrete, FARTHEST_SPREAD, np.inf)
    return points.clip(centre - reach, centre + reach)
