"""The posterior as weighted Normals: Laplace's approximation, with the unknowns that mislead a climb held still.

An effect that a flag switches off follows its wide prior, and is narrow when on. A group's effects huddle when their
spread is small, and scatter when it is large. Such parts of a posterior overlap with no valley between them, so a
search or a chain that is in one can miss another. A fit under each outcome, and under each of a range of spreads,
finds them all. The fits are rough, and serve only as proposals, to the second opinion and to tempering.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jigo import expr as ex
from jigo.distributions.anywhere import AnyWhole
from jigo.engine.compiled import Compiled
from jigo.engine.modes.initial_points import spreads
from jigo.engine.modes.line_probes import AT_THE_MODE, Climber, balanced_scale
from jigo.limits import QUICK_WORK
from jigo.model import Joint, Variable, supports_of
from jigo.numerics.gaussian import Gaussian, lower_root
from jigo.numerics.laplace import FromGradients, LaplaceFits, laplace_fits
from jigo.planner.rewrites.enumeration.summed import Summed, with_components
from jigo.samplers.tempering.fitting import Hints
from jigo.samplers.tempering.reference import MOST_DENSE

FEWEST_FITS, MOST_FITS, FIRST_FITS, MOST_KEPT = 48, 320, 16, 32
MOST_SWITCHES, FEW_SWITCHES, FEW_OUTCOMES = 200, 8, 128
# In logs: the spreads that are tried, about that of the search, and the width of each fit in them.
SPREADS, SPREAD_SD = np.linspace(-7.7, 4.4, 12), 0.6
NEWTON_ROUNDS, NEAR_THE_MODE, NUDGE = 12, 0.5, 0.25  # the last two are in sds. A long nudge takes kinks in its stride.
LEAST_SHARE, MATTERS = 1e-9, 1e-4
UNLIKE = 4.0  # a ratio of widths that no one step size suits


class Components(NamedTuple):
    """`are_unlike` if the outcomes that matter differ much in the width of some unknown."""

    hints: Hints = ()
    are_unlike: bool = False


class _Fit(NamedTuple):
    log_mass: float
    normal: Gaussian


@np.errstate(all="ignore")
def components(whole: Compiled, anchors: np.ndarray, wide: np.ndarray, random: np.random.Generator) -> Components:
    """From some positions of high density, and some `wide` ones from the priors."""
    joint = _opened(whole.joint)
    opened = whole if joint is whole.joint else Compiled(joint, whole.centring)
    is_outcome, is_spread = opened.is_discrete, opened.coordinates_of(spreads(whole.joint)) & ~opened.is_discrete
    if (len(anchors) == 1 and not (is_outcome | is_spread).any()) or is_outcome.sum() > MOST_SWITCHES:
        return Components()
    extra = len(is_outcome) - anchors.shape[1]
    lower, upper = _ranges(opened)
    anchors, wide = (
        np.column_stack([np.floor(random.uniform(lower[:extra], upper[:extra] + 1, (len(x), extra))) + 0.5, x])
        for x in (anchors[:MOST_KEPT], wide)
    )
    fitter = _Fitter(opened, is_outcome, is_spread, anchors[0], np.ptp(wide, axis=0) + 1e-300, random)
    if is_outcome.any():
        fits = _by_outcome(fitter, anchors, np.where(is_spread, anchors[0], wide), lower, upper, random)
    else:
        fits = fitter.fits(anchors)
    if not fits:
        return Components()
    heavy = [each.normal.sd for each, share in zip(fits, _shares(fits), strict=True) if share > MATTERS]
    are_unlike = bool(is_outcome.any() and np.ptp(np.log(heavy), axis=0).max() > np.log(UNLIKE))
    if is_spread.any():
        offsets = SPREADS[:, None] * is_spread
        offsets = np.concatenate([offsets, random.permuted(offsets, axis=0)]) if is_spread.sum() > 1 else offsets
        fits += fitter.fits(max(fits, key=lambda each: each.log_mass).normal.mean + offsets)
    kept: list[_Fit] = []
    for each in sorted(fits, key=lambda each: -each.log_mass):
        if len(kept) < MOST_KEPT and all(other.normal.distance(each.normal.mean) > 1 for other in kept):
            kept.append(each)
    hints = [
        (Gaussian(fit.mean[extra:], fit.root[extra:] if fit.root.ndim == 1 else fit.root[extra:, extra:]), share)
        for (_, fit), share in zip(kept, _shares(kept), strict=True)
        if share > LEAST_SHARE
    ]
    return Components(hints, are_unlike)


def _shares(fits: list[_Fit]) -> np.ndarray:
    return np.asarray(softmax([each.log_mass for each in fits]))


def _opened(joint: Joint) -> Joint:
    """With the sums over switches undone, and those switches first among its unknowns. A row's label is no switch."""
    opened, switches = with_components(joint), list[Variable]()
    plates = {each.value.axes for each in joint.unknowns}

    def is_switch(x: ex.Expr) -> bool:
        has_room = x.size + sum(each.value.size for each in switches) <= MOST_SWITCHES
        return has_room and (x.size <= FEW_SWITCHES or x.axes in plates)

    while found := next((each for each in opened.factors if isinstance(each, Summed) and is_switch(each.over)), None):
        opened, (x, least) = opened.without([found]).adding(*found.terms), (found.over, found.outcomes.lower)
        family = AnyWhole.unchecked(lower=ex.constant(least), upper=ex.constant(least + found.outcomes.count - 1))
        switches.append(Variable(x.detail, x, x.axes, family))
    return replace(opened, unknowns=(*switches, *opened.unknowns)) if switches else joint


def _ranges(compiled: Compiled) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value of each discrete coordinate. Those come first."""
    supports = supports_of(compiled.joint.unknowns)
    ends = np.array([supports[x][:2] for x in compiled.discrete], float).reshape(-1, 2)
    lower, upper = ends.repeat([x.size for x in compiled.discrete], axis=0).T
    return lower, upper


def _by_outcome(
    fitter: _Fitter,
    anchors: np.ndarray,
    wide: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    random: np.random.Generator,
) -> list[_Fit]:
    """A best-first search: it fits the neighbours of the heaviest outcome whose neighbours it has not yet fitted."""
    count, fits, seen = len(lower), list[_Fit](), set[bytes]()
    reach = np.stack([wide.min(0), wide.max(0)])

    def neighbours(point: np.ndarray) -> Iterator[np.ndarray]:
        for j in range(count):
            is_few = upper[j] - lower[j] < FEW_OUTCOMES
            values = (
                np.arange(lower[j], upper[j] + 1) if is_few else np.linspace(reach[0, j], reach[1, j], 8 * FEW_OUTCOMES)
            )
            line = np.where(np.arange(len(point)) == j, np.unique(np.floor(values))[:, None] + 0.5, point)
            yield from line if is_few else fitter.highest(line)

    ends = np.tile(anchors[0], (2, 1))  # with every switch off, and with every one on
    ends[:, :count] = np.where(upper - lower == 1, np.stack([lower, upper]) + 0.5, ends[:, :count])
    starts, waiting, tried = np.concatenate([anchors, ends, wide[:FIRST_FITS]]), list[_Fit](), 0
    starts[:, :count] = np.floor(starts[:, :count]) + 0.5
    while len(starts):
        seen.update(each[:count].tobytes() for each in starts)
        fits, tried = fits + (found := fitter.fits(starts)), tried + len(starts)
        waiting, fresh = sorted(waiting + found, key=lambda each: each.log_mass), dict[bytes, np.ndarray]()
        least = max((each.log_mass for each in fits), default=0) + np.log(LEAST_SHARE)
        while waiting and len(fresh) < FIRST_FITS and tried < fitter.affordable and waiting[-1].log_mass > least:
            near = {x[:count].tobytes(): x for x in neighbours(waiting.pop().normal.mean)}
            fresh |= {key: x for key, x in near.items() if key not in seen}
        starts = random.permutation(np.array(list(fresh.values())))[: fitter.affordable]
    return fits


class _Fitter:
    """No fit is wider than `extent`."""

    def __init__(
        self,
        compiled: Compiled,
        is_outcome: np.ndarray,
        is_spread: np.ndarray,
        anchor: np.ndarray,
        extent: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        self._compiled, self._climber, self._extent, self._random = compiled, Climber(compiled), extent, random
        self._moving, self._held_sd = ~(is_outcome | is_spread), np.where(is_spread, SPREAD_SD, 12**-0.5)
        self._scale = self._scale_at(anchor)
        size = min(self._moving.sum(), MOST_DENSE)
        work = (150 + 8 * size) * compiled.density.work + 40 * size**3
        self.affordable = int(np.clip(3 * QUICK_WORK / work, FEWEST_FITS, MOST_FITS))

    def fits(self, starts: np.ndarray) -> list[_Fit]:
        """One for each start that has any density."""
        compiled, moving = self._compiled, self._moving
        ends, log_densities = self._climber.ascend(starts, self._scale * moving, AT_THE_MODE / 10)
        ends, log_densities = ends[log_densities > -np.inf], log_densities[log_densities > -np.inf]
        if len(moving) > MOST_DENSE:
            roots = np.array([self._scale_at(each) for each in ends])
        else:  # the climbs shared one set of units, and here each gets its own
            roots = np.tile(np.diag(self._scale), (len(ends), 1, 1))
            target = FromGradients(lambda _, x: compiled.log_densities(x), lambda _, x: compiled.gradients(x), NUDGE)
            start = LaplaceFits(ends, log_densities, roots[..., moving])
            ends, log_densities, roots[..., moving] = laplace_fits(
                target, start, NEAR_THE_MODE, NEWTON_ROUNDS, widest=self._extent / 4
            )
            roots = lower_root(roots.mT)
        volumes = np.log(roots if roots.ndim < 3 else np.linalg.diagonal(roots)).sum(-1)
        fits = map(_Fit, log_densities + volumes, map(Gaussian, ends, roots))
        return [each for each in fits if np.isfinite(each.log_mass)]

    def highest(self, line: np.ndarray) -> np.ndarray:
        """The highest few of the local maxima along some points."""
        logs = np.pad(self._compiled.log_densities(line), 1, constant_values=-np.inf)
        maxima = np.flatnonzero((logs[1:-1] > logs[:-2]) & (logs[1:-1] >= logs[2:]))
        return np.asarray(line[maxima[np.argsort(-logs[1:-1][maxima])[:FEW_SWITCHES]]])

    def _scale_at(self, point: np.ndarray) -> np.ndarray:
        most = np.where(self._moving, self._extent / 4, 1e-9)
        return np.where(self._moving, balanced_scale(self._compiled, point, most, self._random), self._held_sd)
