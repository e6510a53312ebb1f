"""Warm-up: windows of draws, after each of which the chains pool what they saw, until the metric settles."""

import numpy as np

from jigo.samplers.nuts.ensemble import Ensemble, WarmUpWindow
from jigo.samplers.nuts.lbfgs import far
from jigo.samplers.nuts.metric import estimate
from jigo.samplers.nuts.trajectory import MAX_DEPTH, Tuning
from jigo.samplers.transitions import Ending

FIRST_WINDOW, LONGEST_WINDOW = 12, 192  # draws of each chain
WINDOWS = 80  # an improper density never settles
# Changes in the log of the spread of a coordinate, from one metric to the next.
SETTLED, UPHEAVAL = 0.4, 1.2
DISAGREEMENT = 30.0  # a ratio of two chains' gradients, past which no one metric serves both
NO_DEEP_FUNNEL = 12  # a dimension up to which a chain soon leaves any funnel that it climbed into
NEGLIGIBLE = 100.0  # a shortfall in log mass, far beyond the error of its estimate
NEARLY_GAUSSIAN = 0.3  # in `departure`


def learn_metric(ensemble: Ensemble, acceptance: float, draws: int, depth: int) -> float:
    """Set each chain's metric, starting with windows of `draws` and trees of `depth`.

    Returns the target's `departure` from a Gaussian.
    """
    chains, size = ensemble.chains, ensemble.size
    earlier, rough = None, depth < MAX_DEPTH  # whether the step may be far out
    stragglers = np.zeros(len(chains), int)  # for how many windows each has been on its way up
    for _ in range(WINDOWS):
        window = ensemble.advance(draws, Tuning(depth, acceptance, 1.0 if rough else 0.5), keep_gradients=True)
        seen = window
        if earlier is not None:
            seen = WarmUpWindow(*(np.concatenate(pair, axis=1) for pair in zip(earlier, window, strict=True)))

        change, starved, groups = 0.0, False, _agreeing(window.gradients)
        for group in groups:
            before = chains[group[0]].metric
            rows = group if len(group) < len(chains) else slice(None)  # a slice copies nothing
            metric = estimate(seen.positions[rows], seen.gradients[rows], before)
            moved = np.abs(np.log(metric.spread / before.spread)).max()
            change, starved = max(change, moved), starved or metric.starved
            for i in group:
                if moved > UPHEAVAL or rough or chains[i].metric is not before:
                    chains[i].step = size**-0.25
                chains[i].metric = metric

        log_densities = window.records["log_density"]
        # A chain escapes from a wide funnel only slowly, so it climbs only where sampling fails to arrive.
        rising = log_densities[:, -1] - log_densities[:, 0] > far(size)
        late = log_densities[:, -1] - log_densities[:, draws // 2] > far(size) / 2
        stragglers = np.where(rising & late, stragglers + 1, 0)
        patience = 1 if size <= NO_DEEP_FUNNEL else 3
        ensemble.climb([chain for chain, count in zip(chains, stragglers, strict=True) if count >= patience])
        if np.count_nonzero(window.records["ending"] == Ending.MAX_DEPTH) > log_densities.size / 2:
            depth = min(depth + 1, MAX_DEPTH)

        rescued = draws >= LONGEST_WINDOW and len(groups) > 1 and _rescue(ensemble, window, groups)
        if change > UPHEAVAL or rising.any() or rescued:
            earlier, rough = None, True
            if starved and len(chains) * draws < 2 * size:
                draws = min(draws + FIRST_WINDOW, LONGEST_WINDOW)
            continue
        if draws >= LONGEST_WINDOW:
            break
        # The estimate is exact for a Gaussian. Elsewhere it is noisy, and needs more draws.
        if change < SETTLED and not starved and len(groups) == 1 and earlier is not None:
            shape = departure(window)
            if shape < NEARLY_GAUSSIAN or draws >= 4 * FIRST_WINDOW:
                return shape
        rough = False
        earlier, draws, depth = window, min(2 * draws, LONGEST_WINDOW), min(depth + 1, MAX_DEPTH)
    return departure(window)


def departure(window: WarmUpWindow) -> float:
    """The sd of what a quadratic leaves of the log density. It is zero for any Gaussian."""
    with np.errstate(all="ignore"):
        x = window.positions - window.positions.mean(1, keepdims=True)
        gradient = window.gradients + window.gradients.mean(1, keepdims=True)
        rest = window.records["log_density"] - np.einsum("cij,cij->ci", x, gradient) / 2
        return float(np.sqrt(rest.var(1).mean()))


def _rescue(ensemble: Ensemble, window: WarmUpWindow, groups: list[list[int]]) -> bool:
    """Restart from other chains' draws any group still trapped where there is no mass, as in a funnel's neck.

    Returns whether there was one. A mode that might matter keeps its chains, for R-hat to find.
    """
    with np.errstate(all="ignore"):  # Laplace's approximation, from conditional spreads
        log_mass = window.records["log_density"].mean(1) - np.log(window.gradients.std(1) + 1e-300).sum(1)
    moving = (window.positions[:, 0] != window.positions[:, -1]).any(1)
    best = int(np.where(moving, log_mass, -np.inf).argmax())
    limit = log_mass[best] - NEGLIGIBLE - 2 * far(ensemble.size)
    lost = [i for group in groups if log_mass[group].max() < limit and moving[best] for i in group]
    for i in lost:
        chain, guide = ensemble.chains[i], ensemble.chains[best]
        chain.move_to(window.positions[best, i * LONGEST_WINDOW // len(ensemble.chains)])
        chain.metric, chain.step = guide.metric, guide.step
    return bool(lost)


def _agreeing(gradients: np.ndarray) -> list[list[int]]:
    """Groups of chains whose gradients vary on like scales."""
    ranges = np.ptp(gradients, axis=1)
    narrowed = ranges / DISAGREEMENT
    groups: list[list[int]] = []
    left = np.arange(len(ranges))
    while len(left):
        apart = ((narrowed[left] > ranges[left[0]]) | (narrowed[left[0]] > ranges[left])).any(1)
        groups.append(left[~apart].tolist())
        left = left[apart]
    return groups
