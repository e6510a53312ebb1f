"""A proposal for a density that is close to Normal: matched to its gradients, and skewed where it is skewed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jigo.numerics.gaussian import Gaussian
from jigo.numerics.laplace import principal_axes
from jigo.records import record

# For each row of positions, the gradient and then the log density. The gradient may be left out where none is used.
Each = Callable[[np.ndarray], np.ndarray]

ROUNDS, FEWEST_RAYS = 8, 12
# A round has settled if it moves the mean by less than this many sds, and changes no log variance by more.
SETTLED = 0.7
# The sd of the log weights at the matching points, past which no proposal of this kind would serve.
HOPELESS = 1.5
# The directions to bend are looked for with noise that is this much wider.
MOST_BENDS, WIDER = 12, 2.0
# Tails are probed this many sds out, where the density may be up to e^HEAVIEST times the proposal's.
REACH, HEAVIEST = 4.0, 2.0
# Shoulders are looked for this many sds out. The other two are falls in the log density: for each sd, and in all.
RUNGS, LEAST_SLOPE, NEGLIGIBLE = np.array([8.0, 16, 32, 128]), 1.5, 20.0


@record
class NearNormal(Gaussian):
    """Standard Normal noise is bent along some orthonormal `directions`, and then mapped to `mean` + `root` · it.

    The bend of t is t + skew·(t² − 1) + tail·(t³ − 3t), which keeps the mean and, to first order, the variance.
    A `defensive` share of the noise is wider, by the factor that best covers the places where tails are probed.
    """

    directions: np.ndarray
    skew: np.ndarray
    tail: np.ndarray
    defensive: float = 0.0

    @property
    def _wider(self) -> float:
        return (1 + (REACH**2 - 1) / len(self.mean)) ** 0.5

    def noise(self, count: int, random: np.random.Generator) -> np.ndarray:
        noise = random.standard_normal((count, len(self.mean)))
        if self.defensive:
            noise[random.random(count) < self.defensive] *= self._wider
        return noise

    def place(self, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The position for each row of noise, and the proposal's log density there, up to a constant."""
        t = noise @ self.directions.T
        squares = t * t
        bent = noise + (self.skew * (squares - 1) + self.tail * t * (squares - 3)) @ self.directions
        derivatives = 1 + 2 * self.skew * t + 3 * self.tail * (squares - 1)
        logs = -np.einsum("ij,ij->i", noise, noise) / 2
        if self.defensive:
            wide = logs / self._wider**2 + np.log(self.defensive) - len(self.mean) * np.log(self._wider)
            logs = np.logaddexp(logs + np.log1p(-self.defensive), wide)
        return self.at(bent), logs - np.log(derivatives).sum(1)


@np.errstate(all="ignore")
def matched(each: Each, mean: np.ndarray, root: np.ndarray, random: np.random.Generator) -> NearNormal | None:
    """The proposal, from a rough `mean` and `root`. None if the density is far from Normal.

    Newton's method, with the gradient and the Hessian averaged over the present Normal: by Stein's lemma the latter
    is E[g·zᵀ]. Unlike Laplace's approximation, the result allows for skew, and exists for a kink or a mild funnel.
    """
    for number in range(ROUNDS):
        noise = _balanced(len(mean), random)
        found = each(mean + noise @ root.T)
        gradients = found[:, :-1] @ root
        if not (np.isfinite(found).all() and np.isfinite(gradients).all()):
            return None
        pull, bend = gradients.mean(0), -noise.T @ gradients / len(noise)
        axes, sizes = principal_axes(bend, least=1e-12)
        turn = axes / np.sqrt(sizes) @ axes.T
        step = pull @ turn
        mean, root = mean + root @ turn @ step, root @ turn
        # What a quadratic leaves of the log density grows with the spread, and a narrow Normal can only widen.
        left = found[:, -1] - np.einsum("ij,ij->i", noise, pull - noise @ bend / 2)
        if number and left.std() > HOPELESS:
            return None
        if np.linalg.norm(step) < SETTLED and np.abs(np.log(sizes)).max() < SETTLED:
            return _bent(each, NearNormal(mean, root, np.empty((0, len(mean))), np.empty(0), np.empty(0)), random)
    return None


@np.errstate(all="ignore")
def covers_the_tails(each: Each, proposal: NearNormal, level: float, random: np.random.Generator) -> bool:
    """Whether no coordinate and no bend has a tail that it would seldom reach. `level` is a typical log weight."""
    # Wider noise is called for only by a heavy tail, so it is probed farther out, and must cover it more fully.
    reach, most = (
        (REACH * np.arange(1, 2.1, 0.25), HEAVIEST / 4) if proposal.defensive else (np.array([REACH]), HEAVIEST)
    )
    weights = _far_weights(each, proposal, _telling_directions(proposal), random, (*reach, *-reach))
    return bool(np.all(weights < level + most))


@np.errstate(all="ignore")
def has_a_shoulder(each: Each, proposal: NearNormal, others: np.ndarray) -> bool:
    """Whether the density levels off far out, along some coordinate or bend or at one of some `others` positions.

    A mode may stand on a shoulder that is too low to show at REACH, yet wide enough to hold mass, as a spike does on
    a slab. So the log density must keep falling in proportion to the distance, until no volume could make up for it.
    """
    rays = _telling_directions(proposal) @ proposal.root.T
    points = proposal.mean + np.multiply.outer(np.concatenate([RUNGS, -RUNGS]), rays).reshape(-1, rays.shape[1])
    points = np.concatenate([points, others[proposal.distance(others) > RUNGS[0]]])
    log_densities, distances = each(np.concatenate([points, proposal.mean[None]]))[:, -1], proposal.distance(points)
    enough = np.minimum(LEAST_SLOPE * distances, NEGLIGIBLE + len(proposal.mean) * np.log(distances))
    return bool(np.any(log_densities[:-1] > log_densities[-1] - enough))


def _telling_directions(proposal: NearNormal) -> np.ndarray:
    """In the noise: those that move each coordinate most, with the others following it, and the bends."""
    return np.concatenate([proposal.root / np.linalg.norm(proposal.root, axis=1, keepdims=True), proposal.directions])


def _balanced(size: int, random: np.random.Generator) -> np.ndarray:
    """Noise whose first three moments are exactly a standard Normal's: both ends of the axes of random rotations."""
    rotations = np.linalg.qr(random.standard_normal((-(-FEWEST_RAYS // size), size, size)))[0].reshape(-1, size)
    return np.sqrt(size) * np.concatenate([rotations, -rotations])


def _bent(each: Each, straight: NearNormal, random: np.random.Generator) -> NearNormal | None:
    """Bent along the directions in which the gradient is least a Normal's, far out where that shows best."""
    size = len(straight.mean)
    noise = WIDER * random.standard_normal((min(FEWEST_RAYS + size, 4 * FEWEST_RAYS), size))
    for _ in range(2):  # the second look is along the directions that the first found, and sharpens them
        noise = np.concatenate([noise, -noise])
        unexplained = each(straight.place(noise)[0])[:, :-1] @ straight.root + noise
        if not np.isfinite(unexplained).all():
            return None
        # A light tail has huge gradients, which must not hide a heavy one, whose gradients are merely small.
        unexplained /= np.maximum(np.linalg.norm(unexplained, axis=1, keepdims=True) / REACH, 1)
        directions = np.linalg.svd(unexplained, full_matrices=False)[2][:MOST_BENDS]
        noise = REACH * directions
    above, below, middle = _far_weights(each, straight, directions, random, (REACH, -REACH, 0.0))
    # The log weight that a bend cancels is skew·He₃(t) + tail·He₄(t), in Hermite's polynomials.
    skew = np.nan_to_num((above - below) / (2 * (REACH**3 - 3 * REACH))).clip(-0.15, 0.15)
    tail = np.nan_to_num(((above + below) / 2 - middle) / (REACH**4 - 6 * REACH**2)).clip(max=0.02)
    # The map rises only if skew² < 3·tail·(1 − 3·tail). An exponential has skew² = 1.5·tail.
    return replace(straight, directions=directions, skew=skew, tail=np.maximum(tail, skew**2 / 2))


def _far_weights(
    each: Each,
    proposal: NearNormal,
    directions: np.ndarray,
    random: np.random.Generator,
    offsets: tuple[float, ...] = (REACH, -REACH),
) -> np.ndarray:
    """Log weights shaped (offset, direction), at noise that is typical but for its offset along that direction."""
    across = random.standard_normal(directions.shape)
    across -= (across * directions).sum(1, keepdims=True) * directions
    positions, log_q = proposal.place(np.concatenate([across + offset * directions for offset in offsets]))
    return (each(positions)[:, -1] - log_q).reshape(len(offsets), -1)
