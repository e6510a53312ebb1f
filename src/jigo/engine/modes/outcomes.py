"""A mode for each outcome of the discrete unknowns that were summed out, where those differ in shape."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from jigo.engine.compiled import Compiled
from jigo.engine.modes.combinations import Combinations, combinations
from jigo.engine.modes.initial_points import spreads
from jigo.engine.modes.line_probes import AT_THE_MODE, Climber
from jigo.engine.modes.search import NEGLIGIBLE, ModeSearch
from jigo.engine.modes.weighing import LEAST_SHARE, MOST_MODES, Mode
from jigo.numerics.gaussian import lower_root
from jigo.numerics.laplace import FromGradients, LaplaceFits, laplace_fits
from jigo.records import record
from jigo.samplers.nuts.lbfgs import far

# Each outcome is weighed by importance sampling. With fewer effective draws than the second, it is far from Normal.
WEIGHING_DRAWS, FEWEST_EFFECTIVE = 64, 4
SOME_DRAWS = 1000  # of a run, from which the visits to each outcome are estimated
UNLIKE = 4.0  # outcomes need coordinates of their own if their widths differ by this ratio
ASTRAY = 4.0  # a candidate this many sds beyond an outcome's typical draws is a second mode of that outcome
NEWTON_ROUNDS, NEAR_THE_MODE = 12, 0.5  # the second is in sds


@record
class ByOutcome:
    """There is one of the `modes` for each of the `outcomes`, the heaviest first."""

    outcomes: Combinations
    modes: list[Mode]
    _compiled: Compiled  # of positions that end in a row of the outcomes' table

    def visits(self, summed: Compiled, positions: np.ndarray, count: int) -> np.ndarray:
        """For each of the first `count` outcomes, its probability given a position, averaged over those."""
        positions = positions[:: max(len(positions) // SOME_DRAWS, 1)]
        log_densities = self._compiled.log_densities(_paired(positions, self.outcomes.table[:count, None]))
        return np.exp(log_densities - summed.log_densities(positions)).mean(1)


def by_outcome(summed: Compiled, search: ModeSearch, random: np.random.Generator) -> ByOutcome | None:
    """Laplace's approximation under every outcome. None if that would not help, or not serve."""
    size = summed.density.dimension
    if (found := combinations(summed.density, summed.centring, size**2)) is None:
        return None
    if (summed.coordinates_of(spreads(summed.joint)) & ~search.held).any():
        return None  # a climb would go down its funnel
    compiled = Compiled.holding(found.density.joint, list(found.values), summed.centring)
    table = found.table
    scale = np.pad(np.where(search.held, 0, search.scale), (0, table.shape[1]))
    means, log_densities = Climber(compiled).ascend(
        _paired(search.candidates[0].position, table), scale, AT_THE_MODE / 10
    )
    means, log_densities, roots = _laplace_fits(compiled, means, log_densities, search)
    # An outcome that is impossible at the mode may be possible elsewhere, so it borrows the likeliest's coordinates.
    means[log_densities == -np.inf], roots[log_densities == -np.inf] = (
        means[log_densities.argmax()],
        roots[log_densities.argmax()],
    )
    log_widths = np.log(np.einsum("kii->ki", roots))
    shares = softmax(log_densities + log_widths.sum(1))
    if not np.ptp(log_widths[shares > LEAST_SHARE], axis=0).max(initial=0) > np.log(UNLIKE):
        return None

    order = np.argsort(-shares, kind="stable")
    modes, table = [Mode(means[k], roots[k], shares[k]) for k in order], table[order]
    for candidate in search.candidates:  # an outcome with several modes is for the search to deal with
        own = compiled.log_densities(_paired(candidate.position, table)).argmax()
        if modes[own].distance(candidate.position) > size**0.5 + ASTRAY and candidate.log_density > log_densities[
            order[own]
        ] - far(size):
            return None
    if not _are_near_normal(compiled, modes[:MOST_MODES], table[:MOST_MODES], search.held, random):
        return None
    modes[:MOST_MODES] = _weighed(compiled, modes[:MOST_MODES], table[:MOST_MODES], random)
    outcomes = Combinations(found.density, {x: each[order] for x, each in found.values.items()})
    return ByOutcome(outcomes, modes, compiled)


def _paired(positions: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    batch = np.broadcast_shapes(positions.shape[:-1], outcomes.shape[:-1])
    return np.concatenate([np.broadcast_to(each, (*batch, each.shape[-1])) for each in (positions, outcomes)], axis=-1)


def _laplace_fits(compiled: Compiled, ends: np.ndarray, log_densities: np.ndarray, search: ModeSearch) -> LaplaceFits:
    """From where the climbs ended, each with its outcome. The roots are Cholesky roots.

    The climbs shared one set of units, which suit one outcome alone. Here each gets its own. A spread that is held
    keeps its unit, and no direction is wider than the search's starts.
    """
    size, moving = len(search.scale), ~search.held
    roots, outcomes = np.tile(np.diag(search.scale), (len(ends), 1, 1)), ends[:, None, size:]
    target = FromGradients(
        lambda k, x: compiled.log_densities(_paired(x, outcomes[k])),
        lambda k, x: compiled.gradients(_paired(x, outcomes[k]))[..., :size],
        nudge=1e-2,
    )
    start = LaplaceFits(ends[:, :size], log_densities, roots[..., moving])
    found = laplace_fits(target, start, NEAR_THE_MODE, NEWTON_ROUNDS, widest=search.extent)
    roots[..., moving] = found.roots
    return found._replace(roots=lower_root(roots.mT))


def _log_weights(compiled: Compiled, modes: list[Mode], outcomes: np.ndarray, noise: np.ndarray) -> np.ndarray:
    log_densities = compiled.log_densities(_paired(np.array([mode.at(noise) for mode in modes]), outcomes[:, None]))
    return np.asarray(log_densities - [mode.log_density_at(noise) for mode in modes])


@np.errstate(all="ignore")
def _are_near_normal(
    compiled: Compiled, modes: list[Mode], outcomes: np.ndarray, held: np.ndarray, random: np.random.Generator
) -> bool:
    """Given the spreads. Coordinates from a fit that is far off, as in a funnel, would hide an outcome's mass."""
    noise = np.where(held, 0, random.normal(size=(WEIGHING_DRAWS, len(held))))
    logs = _log_weights(compiled, modes, outcomes, noise)
    effective = 1 / (softmax(logs, axis=1) ** 2).sum(1)
    return not np.any((effective < FEWEST_EFFECTIVE) & (logs.max(1) > logs.max() - NEGLIGIBLE))


@np.errstate(all="ignore")
def _weighed(compiled: Compiled, modes: list[Mode], outcomes: np.ndarray, random: np.random.Generator) -> list[Mode]:
    """Share out their mass again, by importance sampling. The spread of the weights says how far to trust that."""
    log_weights = _log_weights(compiled, modes, outcomes, random.normal(size=(WEIGHING_DRAWS, len(modes[0].mean))))
    shares = softmax(log_weights).sum(1) * sum(mode.share for mode in modes)
    # Four standard errors of a mean weight, and more where a few draws carry it.
    errors = np.nan_to_num(4 * np.sqrt((softmax(log_weights, axis=1) ** 2).sum(1) - 1 / WEIGHING_DRAWS), nan=0)
    shares, doubts = np.nan_to_num(shares), np.exp(np.hypot(errors, errors[0]))
    return [replace(mode, share=shares[k], doubt=doubts[k]) for k, mode in enumerate(modes)]
