"""Posteriors that a flat prior leaves with infinite mass, though the data do bear on the unknown.

The planner refuses a direction that the data cannot see at all. Here the density is followed outwards.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat, MultivariateNormal
from jigo.engine.compiled import Compiled
from jigo.engine.modes.initial_points import nearby, spreads
from jigo.engine.modes.line_probes import Climber, balanced_scale, widths
from jigo.errors import JigoError
from jigo.model import Joint, Variable
from jigo.model.labelled import element_name
from jigo.planner import group_effects, listed
from jigo.planner.coordinates.centring import has_location, location_and_scale
from jigo.samplers.nuts.lbfgs import far

FINE = 1e-4  # the least gain that keeps a climb going
STRIDE, ROUNDS = 30.0, 40
# A ray has no end if the density holds up this many times farther ahead than behind.
ENDLESS = 1e8
# In logs, where a scale's marginal density is looked at, and the least fall between those that counts as decay.
FAR_SCALES, DECAY = np.array([12.0, 18.0, 24.0]), 1.0


def refuse_infinite_mass(compiled: Compiled, random: np.random.Generator) -> None:
    joint = compiled.joint
    improper = [each for each in joint.unknowns if not each.distribution.proper]
    scales = [each for each in improper if _is_log_scale(joint, each)]
    for scale in scales:
        _check_scale(joint, scale, random)
    if others := frozenset(each.value for each in improper if each not in scales):
        _check_rays(compiled, compiled.coordinates_of(others), random)


def _check_rays(compiled: Compiled, flat: np.ndarray, random: np.random.Generator) -> None:
    """Climb in the flat coordinates, leap on the way that the climb went, and climb again.

    At a true mode the second climb comes back. Under separation it stays, and so does each longer leap.
    """
    climber, [start] = Climber(compiled), nearby(compiled, 1, random)
    scale = flat * balanced_scale(compiled, start, np.full(len(start), 1e30), random)
    [first], [log_density] = climber.ascend(start[None], scale, FINE)
    here, travel = first, first - start
    for _ in range(ROUNDS):
        leaps = here + STRIDE / 4.0 ** np.arange(4)[:, None] * travel
        leap = leaps[np.argmax(compiled.log_densities(leaps) > -np.inf)]
        [there], [reached] = climber.ascend(leap[None], scale, FINE)
        if reached < log_density - 1 or not (np.abs(there - here) > np.abs(travel)).any():
            return
        here, travel, log_density = there, there - here, max(log_density, reached)
        # Behind the start lie the slopes that were climbed, unless it was on the plateau already.
        if compiled.log_densities(start - travel / ENDLESS) < min(log_density, compiled.log_densities(start)) - 1:
            moved = np.abs(travel) / np.where(flat, scale, 1)
            raise JigoError(
                f"The posterior is improper in {listed(_names(compiled, moved > 1e-4 * moved.max()))}: the prior is "
                "flat, and the likelihood never falls off in one direction. With outcomes of 0 and 1 that is "
                "separation: the predictors, or one label, tell the outcomes apart without fail; with counts, "
                "a group of zeros does it. Use a proper prior, such as jg.Normal(0, 2.5) on a standardised predictor."
            )


def _names(compiled: Compiled, chosen: np.ndarray, most: int = 8) -> Iterator[str]:
    found = compiled.density.split(chosen[None])
    for variable, [flags] in zip(compiled.joint.unknowns, found.values(), strict=True):
        places = np.argwhere(flags)
        if len(places) > most:
            yield variable.name
        else:
            yield from (element_name(variable.name, variable.value.axes, list(map(int, at))) for at in places)


def _is_log_scale(joint: Joint, variable: Variable) -> bool:
    """Whether its free coordinate is the log of some family's scale."""
    families = (each.distribution for each in (*joint.unknowns, *joint.observations))
    scales = [
        location_and_scale(each)[1] for each in families if has_location(each) or isinstance(each, MultivariateNormal)
    ]
    x = variable.value
    if not isinstance(variable.distribution, Flat):
        return not x.axes
    scales += [each.log_density for each in joint.factors]  # what the planner made of such families
    return not x.axes and any(each.op is ex.exp and not each.axes and each.unknowns == {x} for each in ex.walk(scales))


def _check_scale(joint: Joint, variable: Variable, random: np.random.Generator) -> None:
    """The marginal density of a log scale, taken as density times volume at its mode, must fall off on both sides."""
    # As a spread grows its effects are best as written, and as it shrinks, as multiples of it.
    shrunk = {
        each.value: ex.known(np.zeros(ex.shape_of(each.value.axes)), each.value.axes) for each in group_effects(joint)
    }
    for side, compiled in ((1, Compiled(joint)), (-1, Compiled(joint, shrunk))):
        climber, [start] = Climber(compiled), nearby(compiled, 1, random)
        mine, unit = compiled.coordinates_of(frozenset([variable.value])), np.ones(len(start))
        others = compiled.coordinates_of(spreads(joint)) & ~mine
        [start], _ = climber.ascend(start[None], unit * ~others, far(len(start)))
        reached = []
        for offset in side * FAR_SCALES:
            point = np.where(mine, start.clip(-30, 30) + offset, start)
            scale = balanced_scale(compiled, point, np.full(len(start), 1e30), random)
            [point], [log_density] = climber.ascend(point[None], scale * ~(mine | others), FINE)
            reached.append(log_density + np.log(widths(compiled, point)[~mine]).sum())
        with np.errstate(invalid="ignore"):
            if (np.diff(reached) > -DECAY).all():
                raise JigoError(
                    f"The posterior is improper in {variable.name}: the prior is flat, and there are too few rows or "
                    f"groups to rule out ever {'larger' if side > 0 else 'smaller'} values. Use a proper prior on "
                    "the scale, such as jg.HalfNormal or jg.HalfCauchy."
                )
