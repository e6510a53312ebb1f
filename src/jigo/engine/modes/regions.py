"""Each mode as a Gaussian fitted to draws from it, with an estimate of its share of the mass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from jigo.engine.compiled import Compiled
from jigo.engine.modes.search import Peak
from jigo.engine.modes.terrain import pilot
from jigo.expr import LOG_SQRT_2PI

PILOT_CHAINS, PILOT_DRAWS = 2, 250
LEAST_DRAWS, MOST_MODES = 40, 64
MOST_DENSE = 60  # dimensions
# A mode with less than this share is left out, since a few thousand draws would not show it.
LEAST_SHARE = 1e-4
# Space is shared out among modes by Student's t, whose tails keep a narrow mode's own tails with it.
DEGREES = 4.0


@dataclass(eq=False)
class Gaussian:
    """`factor` is the covariance's Cholesky factor or, as a vector, the sds alone.

    `share` is right to within a factor of about `doubt`.
    """

    centre: np.ndarray
    factor: np.ndarray
    share: float = 1.0
    doubt: float = 1.0

    def start(self, random: np.random.Generator) -> np.ndarray:
        """A position at which a chain may start."""
        return self.centre

    def distance(self, x: np.ndarray) -> float:
        return float(np.linalg.norm(self.standardised(x)))

    @property
    def sd(self) -> np.ndarray:
        return self.factor if self.factor.ndim == 1 else np.linalg.norm(self.factor, axis=1)

    @property
    def log_volume(self) -> float:
        return float(np.log(self.factor if self.factor.ndim == 1 else self.factor.diagonal()).sum())

    def standardised(self, x: np.ndarray) -> np.ndarray:
        offsets = x - self.centre
        return offsets / self.factor if self.factor.ndim == 1 else offsets @ np.linalg.inv(self.factor).T

    def placed(self, z: np.ndarray) -> np.ndarray:
        return self.centre + (z * self.factor if self.factor.ndim == 1 else z @ self.factor.T)


class Mode(Gaussian):
    """Fitted to some draws."""

    def __init__(self, draws: np.ndarray) -> None:
        (count, size), centre, factor = draws.shape, draws.mean(0), draws.std(0)
        if size <= MOST_DENSE and count >= 4 * size:
            # By QR, since a covariance beside a raw timestamp has no digits left.
            rows = np.concatenate([(draws - centre) / np.sqrt(count), 1e-9 * np.diag(factor)])
            factor = lower_root(rows)
        super().__init__(centre, factor)
        self.draws = draws

    def start(self, random: np.random.Generator) -> np.ndarray:
        return np.asarray(random.choice(self.draws))


def lower_root(rows: np.ndarray) -> np.ndarray:
    """The Cholesky factor of rowsᵀ·rows, or of each in a batch, without forming that product."""
    root = np.asarray(np.linalg.qr(rows, mode="r")).mT
    return np.asarray(root * np.sign(np.linalg.diagonal(root))[..., None, :])


def _log_t(z: np.ndarray) -> np.ndarray:
    return -(DEGREES + z.shape[-1]) / 2 * np.log1p((z**2).sum(-1) / DEGREES)


def mode_of(modes: Sequence[Gaussian], positions: np.ndarray) -> np.ndarray:
    """The number of the mode in which each position lies."""
    return np.argmax([_log_t(mode.standardised(positions)) - mode.log_volume for mode in modes], axis=0)


def modes_at(compiled: Compiled, peaks: Sequence[Peak], seed: np.random.SeedSequence) -> list[Mode]:
    """From a short run at each peak. A peak from which its run wanders off for good is no mode."""
    runs = zip(peaks, seed.spawn(len(peaks)), strict=True)
    draws = np.concatenate([pilot(compiled, peak.position, PILOT_CHAINS, PILOT_DRAWS, child) for peak, child in runs])
    scores = [_log_t(3 * (draws - peak.position) / peak.widths) - np.log(peak.widths).sum() for peak in peaks]  # type: ignore[arg-type]
    nearest = np.argmax(scores, axis=0)
    return weighed(compiled, [draws[nearest == k] for k in range(len(peaks))], np.random.default_rng(seed))


def weighed(compiled: Compiled, clusters: Sequence[np.ndarray], random: np.random.Generator) -> list[Mode]:
    """The modes that these clusters of draws make, the heaviest first, less those of negligible mass."""
    modes: list[Mode] = []
    for draws in (each for each in clusters if len(each) >= LEAST_DRAWS and np.ptp(each, axis=0).all()):
        mode = Mode(draws)
        if (same := next((each for each in modes if _coincide(each, mode)), None)) is not None:
            modes.remove(same)
            mode = Mode(np.concatenate([same.draws, draws]))
        modes.append(mode)
    if len(modes) < 2:
        return modes
    log_masses, errors = np.transpose([_log_mass(compiled, modes, k, random) for k in range(len(modes))])
    for mode, log_share, error in zip(modes, log_masses - logsumexp(log_masses), errors, strict=True):
        mode.share, mode.doubt = np.exp(log_share), np.exp(min(error + errors[log_masses.argmax()], 100))
    return sorted((each for each in modes if each.share * each.doubt > LEAST_SHARE), key=lambda each: -each.share)


def _coincide(a: Mode, b: Mode) -> bool:
    """Whether their draws overlap along every coordinate, on like scales, and in all of them together."""
    (low_a, high_a), (low_b, high_b) = (np.quantile(each.draws, [0.2, 0.8], axis=0) for each in (a, b))
    if (np.maximum(low_a, low_b) > np.minimum(high_a, high_b)).any():
        return False
    size = len(a.centre)
    distances = (np.median((i.standardised(j.draws) ** 2).sum(1)) for i, j in ((a, b), (b, a)))
    return bool(max(distances) < 1.5 * size + 4 * np.sqrt(size))


def _log_mass(compiled: Compiled, modes: Sequence[Mode], k: int, random: np.random.Generator) -> tuple[float, float]:
    """By the geometric bridge, E_q[√(p/q)] / E_p[√(q/p)] (Meng and Wong, 1996), and a generous error."""
    mode = modes[k]
    own = mode.draws[:: max(len(mode.draws) // 250, 1)]
    fresh = mode.placed(random.normal(size=own.shape))

    def log_ratio(x: np.ndarray) -> np.ndarray:
        log_q = -(mode.standardised(x) ** 2).sum(1) / 2 - mode.log_volume - x.shape[1] * LOG_SQRT_2PI
        return compiled.heights(x) - log_q

    at_own, at_fresh = log_ratio(own), np.where(mode_of(modes, fresh) == k, log_ratio(fresh), -np.inf)
    if at_fresh.max() == -np.inf:
        return at_own.mean(), 3 * at_own.std() + 3
    return logsumexp(at_fresh / 2) - logsumexp(-at_own / 2), at_own.std()
