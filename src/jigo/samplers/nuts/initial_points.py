"""Finds dispersed starting points of finite density, whatever the scale of each coordinate."""

from collections.abc import Sequence

import numpy as np

from jigo.errors import JigoError
from jigo.samplers.nuts.chain import Chain

WIDTH = 1.5  # of the box of starts, on each side of the centre, where the density allows it
ROUNDS = 30  # of narrowing the box
ATTEMPTS = 300  # at one finite point


class NoStartingPoint(JigoError):
    """The density or its gradient was not finite anywhere tried, such as at `position`."""

    def __init__(self, position: np.ndarray) -> None:
        super().__init__(
            "No starting point has a finite density. Check that the priors allow the data that was observed."
        )
        self.position = position

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return NoStartingPoint, (self.position,)


def place_all(
    chains: Sequence[Chain], centre: np.ndarray, starts: np.ndarray | None, seed: np.random.SeedSequence
) -> np.ndarray:
    """Put the chains at `starts`, or else about the centre. Returns a guess at each coordinate's scale."""
    if starts is None:
        return scatter(chains, np.asarray(centre, float), np.random.default_rng(seed))
    starts = np.asarray(starts, float)
    if starts.shape != (len(chains), chains[0].size):
        raise ValueError(f"starts has shape {starts.shape}, not (chains, dimension)")
    width = scatter(chains, starts[0], np.random.default_rng(seed))
    for chain, start in zip(chains, starts, strict=True):
        if chain.move_to(start) == -np.inf:
            raise NoStartingPoint(start)
    return width


def scatter(chains: Sequence[Chain], centre: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Put each chain at its own random point of a box about the centre. Returns the box's half-widths.

    The box narrows along each coordinate that would cost more log density than the centre itself lacks:
    a coefficient of 1 on a timestamp overflows, or lands where the density has no curvature to follow.
    """
    log_density = chains[0].move_to(centre)
    if log_density == -np.inf:
        centre, log_density = _finite_point(chains[0], centre, random)
    allowed = abs(log_density) + 10.0 * len(centre) + 100.0
    width = np.full(len(centre), WIDTH)
    for _ in range(ROUNDS):
        log_densities, reaches = zip(*(_place(chain, centre, width, random) for chain in chains), strict=True)
        if min(log_densities) > log_density - 10 * allowed and max(reaches) > 1e-2:
            break
        width *= max(reaches)
        gradient = np.max([np.abs(chain.gradient) for chain in chains], axis=0)
        # Halfway, in logs, to the width at which the slope costs what is allowed: exact for a parabola.
        with np.errstate(divide="ignore", over="ignore"):
            width = np.minimum(WIDTH, width * np.sqrt(allowed / gradient / width).clip(1e-4, 1e3))
    return width


def _place(chain: Chain, centre: np.ndarray, width: np.ndarray, random: np.random.Generator) -> tuple[float, float]:
    """Move to a finite point of the box, shrunk if need be. Returns its log density, and the shrinkage."""
    reach = 1.0
    for attempt in range(ATTEMPTS):
        log_density = chain.move_to(centre + reach * width * random.uniform(-1, 1, len(centre)))
        if log_density > -np.inf:
            return log_density, reach
        reach *= 0.5 if attempt < 4 else 0.1
    return chain.move_to(centre), 1.0


def _finite_point(chain: Chain, centre: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """Search about a centre that is not finite itself: at the usual width, and ever wider and narrower."""
    for attempt in range(ATTEMPTS):
        reach = 10.0 ** (attempt / 20 * (attempt % 3 - 1))
        offset = random.uniform(-1, 1, len(centre))
        if attempt % 2:  # many walls at once are passed only by moving every coordinate the same way
            offset = np.abs(offset) * np.sign(offset[0])
        position = centre + WIDTH * reach * offset
        if (log_density := chain.move_to(position)) > -np.inf:
            return position, log_density
    raise NoStartingPoint(centre)
