"""Each mode as a Gaussian fitted to draws from it, with an estimate of its share of the mass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace

import numpy as np
from scipy.special import softmax

from jigo.engine.compiled import Compiled
from jigo.engine.modes.line_probes import pilot
from jigo.engine.modes.search import Candidate
from jigo.numerics.bridge import optimal_bridge
from jigo.numerics.gaussian import Gaussian, lower_root
from jigo.records import record

PILOT_CHAINS, PILOT_DRAWS = 2, 250
LEAST_DRAWS = 40
MOST_DENSE = 60  # dimensions
# A mode with less than this share is left out, since a few thousand draws would not show it.
LEAST_SHARE = 1e-4
# Space is shared out among modes by Student's t, whose tails keep a narrow mode's own tails with it.
DEGREES = 4.0


@record
class Mode(Gaussian):
    """`share` of the mass is right to within a factor of about `doubt`. It may have been fitted to some `draws`."""

    share: float = 1.0
    doubt: float = 1.0
    draws: np.ndarray = field(default_factory=lambda: np.empty(0))

    @staticmethod
    def fitted_to(draws: np.ndarray) -> Mode:
        (count, size), mean, root = draws.shape, draws.mean(0), draws.std(0)
        if size <= MOST_DENSE and count >= 4 * size:
            root = lower_root(np.concatenate([(draws - mean) / np.sqrt(count), 1e-9 * np.diag(root)]))
        return Mode(mean, root, draws=draws)

    def start(self, random: np.random.Generator) -> np.ndarray:
        """A position at which a chain may start."""
        return np.asarray(random.choice(self.draws)) if len(self.draws) else self.mean


def _log_t(z: np.ndarray) -> np.ndarray:
    return -(DEGREES + z.shape[-1]) / 2 * np.log1p((z**2).sum(-1) / DEGREES)


def mode_of(modes: Sequence[Gaussian], positions: np.ndarray) -> np.ndarray:
    """The number of the mode in which each position lies."""
    return np.argmax([_log_t(mode.standardised(positions)) - mode.log_volume for mode in modes], axis=0)


def modes_at(compiled: Compiled, candidates: Sequence[Candidate], seed: np.random.SeedSequence) -> list[Mode]:
    """From a short run at each candidate. One from which its run wanders off for good is no mode."""
    runs = zip(candidates, seed.spawn(len(candidates)), strict=True)
    draws = np.concatenate(
        [pilot(compiled, candidate.position, PILOT_CHAINS, PILOT_DRAWS, child) for candidate, child in runs]
    )
    boxes = [Gaussian(each.position, np.asarray(each.widths) / 3) for each in candidates]
    nearest = mode_of(boxes, draws)
    return weighed(compiled, [draws[nearest == k] for k in range(len(candidates))], np.random.default_rng(seed))


def weighed(compiled: Compiled, clusters: Sequence[np.ndarray], random: np.random.Generator) -> list[Mode]:
    """The modes that these clusters of draws make, the heaviest first, less those of negligible mass."""
    modes: list[Mode] = []
    for draws in (each for each in clusters if len(each) >= LEAST_DRAWS and np.ptp(each, axis=0).all()):
        mode = Mode.fitted_to(draws)
        if (same := next((each for each in modes if _coincide(each, mode)), None)) is not None:
            modes.remove(same)
            mode = Mode.fitted_to(np.concatenate([same.draws, draws]))
        modes.append(mode)
    if len(modes) < 2:
        return modes
    log_masses, errors = np.transpose([_log_mass(compiled, modes, k, random) for k in range(len(modes))])
    shares, doubts = softmax(log_masses), np.exp(np.minimum(errors + errors[log_masses.argmax()], 100))
    modes = [replace(mode, share=shares[k], doubt=doubts[k]) for k, mode in enumerate(modes)]
    return sorted((each for each in modes if each.share * each.doubt > LEAST_SHARE), key=lambda each: -each.share)


def _coincide(a: Mode, b: Mode) -> bool:
    """Whether their draws overlap along every coordinate, on like scales, and in all of them together."""
    (low_a, high_a), (low_b, high_b) = (np.quantile(each.draws, [0.2, 0.8], axis=0) for each in (a, b))
    if (np.maximum(low_a, low_b) > np.minimum(high_a, high_b)).any():
        return False
    size = len(a.mean)
    distances = (np.median(i.distance(j.draws) ** 2) for i, j in ((a, b), (b, a)))
    return bool(max(distances) < 1.5 * size + 4 * np.sqrt(size))


def _log_mass(compiled: Compiled, modes: Sequence[Mode], k: int, random: np.random.Generator) -> tuple[float, float]:
    """By bridge sampling between the mode's draws and its Gaussian, with a generous error."""
    mode = modes[k]
    own = mode.draws[:: max(len(mode.draws) // 250, 1)]
    fresh = mode.at(random.normal(size=own.shape))

    def log_ratio(x: np.ndarray) -> np.ndarray:
        return compiled.log_densities(x) - mode.log_density(x)

    at_own, at_fresh = log_ratio(own), np.where(mode_of(modes, fresh) == k, log_ratio(fresh), -np.inf)
    if at_fresh.max() == -np.inf:
        return at_own.mean(), 3 * at_own.std() + 3
    return optimal_bridge(at_own, at_fresh)[0], at_own.std()
