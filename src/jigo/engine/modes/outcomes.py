"""A mode for each outcome of the discrete unknowns that were summed out, where those differ in shape."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from jigo.engine.compiled import Compiled
from jigo.engine.modes.combinations import Combinations, combinations
from jigo.engine.modes.dispersal import spreads
from jigo.engine.modes.regions import LEAST_SHARE, MOST_MODES, Gaussian, lower_root
from jigo.engine.modes.search import NEGLIGIBLE, Search
from jigo.engine.modes.terrain import AT_THE_TOP, Climber
from jigo.records import record
from jigo.samplers.climbing import far

WEIGHING_DRAWS, FEWEST_EFFECTIVE, SOME_DRAWS = 64, 4, 1000
UNLIKE, ASTRAY = 4.0, 4.0  # a ratio of widths, and a distance in sds
NEWTON_ROUNDS, STEP_LENGTHS = 12, np.array([0, 1, 0.3, 0.03, 0.001])


@record
class ByOutcome:
    """There is one of the `modes` for each of the `outcomes`, the heaviest first."""

    outcomes: Combinations
    modes: list[Gaussian]
    _compiled: Compiled  # of positions that end in a row of the outcomes' table

    def visits(self, summed: Compiled, positions: np.ndarray, count: int) -> np.ndarray:
        """For each of the first `count` outcomes, its probability given a position, averaged over those."""
        positions = positions[:: max(len(positions) // SOME_DRAWS, 1)]
        heights = self._compiled.heights(_paired(positions, self.outcomes.table[:count, None]))
        return np.exp(heights - summed.heights(positions)).mean(1)


def by_outcome(summed: Compiled, search: Search, random: np.random.Generator) -> ByOutcome | None:
    """Laplace's approximation under every outcome. None if that would not help, or not serve."""
    size = summed.density.dimension
    if (found := combinations(summed.density, summed.centring, size**2)) is None:
        return None
    if (summed.coordinates_of(spreads(summed.joint)) & ~search.held).any():
        return None  # a climb would go down its funnel
    compiled = Compiled.holding(found.density.joint, list(found.values), summed.centring)
    table = found.table
    scale = np.pad(np.where(search.held, 0, search.scale), (0, table.shape[1]))
    tops, heights = Climber(compiled).ascend(_paired(search.peaks[0].position, table), scale, AT_THE_TOP / 10)
    factors = _polish(compiled, tops, heights, search)
    # An outcome that is impossible at the peak may be possible elsewhere, so it borrows the likeliest's coordinates.
    tops[heights == -np.inf], factors[heights == -np.inf] = tops[heights.argmax()], factors[heights.argmax()]
    log_widths = np.log(np.einsum("kii->ki", factors))
    shares = softmax(heights + log_widths.sum(1))
    if not np.ptp(log_widths[shares > LEAST_SHARE], axis=0).max(initial=0) > np.log(UNLIKE):
        return None

    order = np.argsort(-shares, kind="stable")
    modes, table = [Gaussian(tops[k, :size], factors[k], shares[k]) for k in order], table[order]
    for peak in search.peaks:  # an outcome with several peaks is for the search to deal with
        own = compiled.heights(_paired(peak.position, table)).argmax()
        if modes[own].distance(peak.position) > size**0.5 + ASTRAY and peak.height > heights[order[own]] - far(size):
            return None
    if not _are_near_normal(compiled, modes[:MOST_MODES], table[:MOST_MODES], search.held, random):
        return None
    _weigh(compiled, modes[:MOST_MODES], table[:MOST_MODES], random)
    outcomes = Combinations(found.density, {x: each[order] for x, each in found.values.items()})
    return ByOutcome(outcomes, modes, compiled)


def _paired(positions: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    batch = np.broadcast_shapes(positions.shape[:-1], outcomes.shape[:-1])
    return np.concatenate([np.broadcast_to(each, (*batch, each.shape[-1])) for each in (positions, outcomes)], axis=-1)


@np.errstate(all="ignore")
def _polish(compiled: Compiled, tops: np.ndarray, heights: np.ndarray, search: Search) -> np.ndarray:
    """Raise the tops by Newton's method, and give the Cholesky factors of their inverse Hessians.

    The climbs shared one set of units, which suit one outcome alone. Here each takes differences in its latest frame.
    A spread that is held keeps its unit, and no direction is wider than the search's starts.
    """
    size, held = len(search.scale), search.held
    frames, moving = np.tile(np.diag(search.scale), (len(tops), 1, 1)), np.flatnonzero(~held)
    unsolved = np.flatnonzero(heights > -np.inf) if len(moving) else moving
    for _ in range(NEWTON_ROUNDS):
        if not len(unsolved):
            break
        x, outcomes, frame = tops[unsolved, None, :size], tops[unsolved, None, size:], frames[unsolved][..., moving]
        below, above = (compiled.slopes(_paired(x + h * frame.mT, outcomes))[..., :size] @ frame for h in (-1e-2, 1e-2))
        bends = np.nan_to_num((below - above) / 2e-2, posinf=0, neginf=0)
        sizes, axes = np.linalg.eigh((bends + bends.mT) / 2)
        widest = 1 / np.linalg.norm(frame @ axes / search.extent[:, None], axis=1)
        stretch = np.minimum(np.abs(sizes).clip(1e-300) ** -0.5, widest).clip(1e-4, 1e4)
        frames[np.ix_(unsolved, np.arange(size), moving)] = frame = frame @ axes * stretch[:, None]

        slopes = np.nan_to_num(compiled.slopes(tops[unsolved])[:, None, :size], posinf=0, neginf=0)
        tries = _paired(x + STEP_LENGTHS[:, None] * (slopes @ frame @ frame.mT), outcomes)
        reached = compiled.heights(tries)
        gains, heights[unsolved] = reached.max(1) - heights[unsolved], reached.max(1)
        tops[unsolved] = tries[np.arange(len(tries)), reached.argmax(1)]
        unsolved = unsolved[(gains > AT_THE_TOP) | (np.abs(np.log(stretch)).max(1) > 3)]
    return lower_root(frames.mT)


def _log_weights(compiled: Compiled, modes: list[Gaussian], outcomes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    heights = compiled.heights(_paired(np.array([mode.placed(noise) for mode in modes]), outcomes[:, None]))
    return np.asarray(heights + (noise**2).sum(1) / 2 + np.array([[mode.log_volume] for mode in modes]))


@np.errstate(all="ignore")
def _are_near_normal(
    compiled: Compiled, modes: list[Gaussian], outcomes: np.ndarray, held: np.ndarray, random: np.random.Generator
) -> bool:
    """Given the spreads. Coordinates from a fit that is far off, as in a funnel, would hide an outcome's mass."""
    noise = np.where(held, 0, random.normal(size=(WEIGHING_DRAWS, len(held))))
    logs = _log_weights(compiled, modes, outcomes, noise)
    effective = 1 / (softmax(logs, axis=1) ** 2).sum(1)
    return not np.any((effective < FEWEST_EFFECTIVE) & (logs.max(1) > logs.max() - NEGLIGIBLE))


@np.errstate(all="ignore")
def _weigh(compiled: Compiled, modes: list[Gaussian], outcomes: np.ndarray, random: np.random.Generator) -> None:
    """Share out their mass again, by importance sampling. The spread of the weights says how far to trust that."""
    log_weights = _log_weights(compiled, modes, outcomes, random.normal(size=(WEIGHING_DRAWS, len(modes[0].centre))))
    shares = softmax(log_weights).sum(1) * sum(mode.share for mode in modes)
    # Four standard errors of a mean weight, and more where a few draws carry it.
    errors = np.nan_to_num(4 * np.sqrt((softmax(log_weights, axis=1) ** 2).sum(1) - 1 / WEIGHING_DRAWS), nan=0)
    for mode, share, error in zip(modes, np.nan_to_num(shares), errors, strict=True):
        mode.share, mode.doubt = share, np.exp(np.hypot(error, errors[0]))
