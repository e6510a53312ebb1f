"""A mode for each outcome of the discrete unknowns that were summed out, where those differ in shape.

An effect that a flag switches off follows its wide prior, and is narrow when on. So the outcomes are ridges that cross,
with no valley between them for the search to see, and a sampler that is tuned to one ridge cannot enter another.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.engine.compiled import Compiled
from jigo.engine.modes.regions import LEAST_SHARE, MOST_MODES, Mode
from jigo.engine.modes.search import Search
from jigo.engine.modes.terrain import AT_THE_TOP, Climber
from jigo.expr import Expr
from jigo.model import Variable
from jigo.planner import Density
from jigo.planner.enumeration.step import MOST_COMBINATIONS
from jigo.planner.enumeration.summed import unsummed, with_components
from jigo.records import record

# One density may then take this many operations, or this many times those that it took before.
MOST_WORK, MOST_GROWTH = 1e5, 8
WEIGHING_DRAWS, SOME_DRAWS = 64, 1000
UNLIKE, ASTRAY = 4.0, 4.0  # a ratio of widths, and a distance in sds


@record
class ByOutcome:
    """`density` is of the coordinates and of the unknowns in `outcomes`, which have a row for each of the `modes`."""

    density: Density
    outcomes: dict[Expr, np.ndarray]
    modes: list[Mode]
    # The same density, of positions that end in a row of `_table`.
    _compiled: Compiled
    _table: np.ndarray

    def visits(self, summed: Compiled, positions: np.ndarray, count: int) -> np.ndarray:
        """For each of the first `count` outcomes, its probability given a position, averaged over those."""
        positions = positions[:: max(len(positions) // SOME_DRAWS, 1)]
        heights = self._compiled.heights(_paired(positions, self._table[:count, None]))
        return np.exp(heights - summed.heights(positions)).mean(1)


def by_outcome(summed: Compiled, search: Search, random: np.random.Generator) -> ByOutcome | None:
    """Laplace's approximation under every outcome, the heaviest first. None if that would not help, or not serve."""
    joint, discrete = unsummed(with_components(summed.joint), MOST_COMBINATIONS)
    if not discrete:
        return None
    density, size = Density(joint, summed.centring), summed.density.dimension
    choices = [each.lower + np.arange(each.count) for x, each in discrete.items() for _ in range(x.size)]
    outcomes = np.array(np.meshgrid(*choices)).reshape(len(choices), -1).T
    if len(outcomes) * (density.work + size**2) > max(MOST_WORK, MOST_GROWTH * summed.density.work):
        return None
    # As coordinates that have no slope, and are held, all the outcomes share one kernel.
    held = tuple(Variable(x.detail, x, x.axes, Flat().map(lambda *_: ex.ZERO)) for x in discrete)
    joint = joint.substitute({x: ex.floor(x) for x in discrete})
    compiled = Compiled(replace(joint, unknowns=joint.unknowns + held), summed.centring)

    scale = np.pad(np.where(search.held, 0, search.scale), (0, len(choices)))
    tops, heights = Climber(compiled).ascend(_paired(search.peaks[0].position, outcomes), scale, AT_THE_TOP / 10)
    factors = _factors(compiled, tops, search)
    # A climb stops short along a wide ridge, which one step of Newton's mends.
    with np.errstate(all="ignore"):
        slopes = np.where(search.held, 0, compiled.slopes(tops)[:, :size])
        nearer = _paired(tops[:, :size] + (factors @ (factors.mT @ slopes[..., None]))[..., 0], outcomes)
    is_higher = (reached := compiled.heights(nearer)) > heights
    tops[is_higher], heights[is_higher] = nearer[is_higher], reached[is_higher]
    # An outcome that is impossible at the peak may be possible elsewhere, so it borrows the likeliest's coordinates.
    tops[heights == -np.inf], factors[heights == -np.inf] = tops[heights.argmax()], factors[heights.argmax()]
    log_widths = np.log(np.einsum("kii->ki", factors))
    shares = softmax(heights + log_widths.sum(1))
    if not np.ptp(log_widths[shares > LEAST_SHARE], axis=0).max(initial=0) > np.log(UNLIKE):
        return None

    modes = [Mode.normal(*each, random) for each in zip(tops[:, :size], factors, shares, strict=True)]
    for peak in search.peaks:  # an outcome with several peaks is for the search to deal with
        own = modes[compiled.heights(_paired(peak.position, outcomes)).argmax()]
        if np.linalg.norm(own.standardised(peak.position)) > size**0.5 + ASTRAY:
            return None
    order = np.argsort(-shares, kind="stable")
    modes, outcomes = [modes[k] for k in order], outcomes[order]
    _weigh(compiled, modes[:MOST_MODES], outcomes[:MOST_MODES], random)
    columns = np.split(outcomes, np.cumsum([x.size for x in discrete]), axis=1)
    values = {x: each.reshape(-1, *ex.shape_of(x.axes)) for x, each in zip(discrete, columns, strict=False)}
    return ByOutcome(density, values, modes, compiled, outcomes)


def _paired(positions: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    batch = np.broadcast_shapes(positions.shape[:-1], outcomes.shape[:-1])
    return np.concatenate([np.broadcast_to(each, (*batch, each.shape[-1])) for each in (positions, outcomes)], axis=-1)


@np.errstate(all="ignore")
def _weigh(compiled: Compiled, modes: list[Mode], outcomes: np.ndarray, random: np.random.Generator) -> None:
    """Share out their mass again, by importance sampling. The spread of the weights says how far to trust that."""
    noise = random.normal(size=(WEIGHING_DRAWS, len(modes[0].centre)))
    heights = compiled.heights(_paired(np.array([mode.placed(noise) for mode in modes]), outcomes[:, None]))
    log_weights = heights + (noise**2).sum(1) / 2 + np.array([[mode.log_volume] for mode in modes])
    shares = softmax(log_weights).sum(1) * sum(mode.share for mode in modes)
    errors = np.nan_to_num(log_weights.std(1), nan=np.inf)
    for mode, share, error in zip(modes, np.nan_to_num(shares), errors, strict=True):
        mode.share, mode.doubt = share, np.exp(min((error + errors[0]) / 2, 100))


def _factors(compiled: Compiled, tops: np.ndarray, search: Search) -> np.ndarray:
    """Cholesky factors of the inverse Hessians. A spread that is held keeps its unit, as does a flat direction."""
    size, unit = len(search.scale), search.scale
    steps = 1e-3 * np.eye(size, tops.shape[1]) * unit[:, None]
    with np.errstate(all="ignore"):
        below, above = (compiled.slopes(tops[:, None] + each)[..., :size] for each in (-steps, steps))
        bends = np.nan_to_num((below - above) * unit / 2e-3, posinf=0, neginf=0)
    bends = np.where(search.held[:, None] | search.held, np.eye(size), bends + bends.mT) / np.where(search.held, 1, 2)
    sizes, axes = np.linalg.eigh(bends)
    widest = np.linalg.norm(axes * (search.extent / unit)[:, None], axis=1)
    roots = axes * np.minimum(np.abs(sizes).clip(1e-300) ** -0.5, widest)[:, None]
    lower = np.linalg.qr(roots.mT).R.mT
    return unit[:, None] * lower * np.sign(np.einsum("kii->ki", lower))[:, None]
