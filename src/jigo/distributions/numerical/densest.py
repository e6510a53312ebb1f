"""The shortest region that holds a share of the draws, in pieces only across valleys that noise cannot explain."""

import math

import numpy as np

from jigo.distributions.numerical.smoothing import shortest
from jigo.distributions.summaries.pieces import Pieces

# How many standard errors deep a valley must be.
_DEPTH = 5


def regions(ordered: np.ndarray, lower: np.ndarray, upper: np.ndarray, prob: float) -> Pieces:
    """For each sorted row of draws, inside its support."""
    count = ordered.shape[1]
    needed = max(math.ceil(prob * count - 1e-9), 1)
    cuts = np.zeros(ordered.shape, dtype=bool)
    scales = []
    if runs := [run for size in (0.5, 1.5, 4) if 5 <= (run := int(size * math.sqrt(count))) <= count // 5]:
        # Correlated draws are rougher than independent ones, whose log density has an sd of 1 / √run.
        bends = np.abs(np.diff(_run_densities(ordered, runs[0])[1], 2))
        # A chain that moves on a share m of its steps has at least 2 / m − 1 times the variance.
        sticking = np.sqrt(2 / (np.diff(ordered) > 0).mean(1) - 1)
        roughness = np.clip(np.maximum(np.median(bends, axis=1) / 0.6745 * math.sqrt(runs[0] / 6), sticking), 1, 4)
        scales = [(*_run_densities(ordered, run), _DEPTH * math.sqrt(2 / run) * roughness[:, None]) for run in runs]
    for scale in scales:
        cuts[_valleys(ordered, *scale)] = True
    whole = Pieces(np.arange(len(ordered)), *shortest(ordered, needed))
    found = [whole.where(np.flatnonzero(~cuts.any(1)))]
    for row in np.flatnonzero(cuts.any(1)):
        own = [(edges, log_densities[row], depth[row]) for edges, log_densities, depth in scales]
        ends = _split(ordered[row], _one_for_each_valley(np.flatnonzero(cuts[row]), own), needed)
        found.append(Pieces(np.full(len(ends), row), *ends.T))
    member, first, last = Pieces.joined(found)

    # A piece reaches the support's end if the way there is shorter than the usual step between draws at an edge.
    run = min(math.isqrt(count), count - 1)
    (start, stop) = ((ordered[member] < end[:, None]).sum(1) for end in (first, last))
    inward = (
        ordered[member, np.minimum(start + run, stop)] - first,
        last - ordered[member, np.maximum(stop - run, start)],
    )
    step = np.zeros(len(ordered))
    np.maximum.at(step, member, np.maximum(*inward) / max(run, 1))
    first = np.where(first - lower[member] <= 2 * step[member], lower[member], first)
    return Pieces(member, first, np.where(upper[member] - last <= 2 * step[member], upper[member], last))


def _run_densities(ordered: np.ndarray, run: int) -> tuple[np.ndarray, np.ndarray]:
    """The places that cut the draws into runs, and each run's log density."""
    edges = np.linspace(0, ordered.shape[1] - 1, (ordered.shape[1] - 1) // run + 1).astype(np.intp)
    return edges, np.clip(np.nan_to_num(-np.log(np.diff(ordered[:, edges]) / np.diff(edges))), -800, 800)


def _valleys(
    ordered: np.ndarray, edges: np.ndarray, log_densities: np.ndarray, depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The row and place of the widest step in each run of draws that is far sparser than one on each side."""
    walls = np.minimum(
        np.maximum.accumulate(log_densities, 1), np.maximum.accumulate(log_densities[:, ::-1], 1)[:, ::-1]
    )
    is_deep = walls - log_densities > depth
    is_deep[:, 1:-1] &= (log_densities[:, 1:-1] <= log_densities[:, :-2]) & (
        log_densities[:, 1:-1] <= log_densities[:, 2:]
    )
    row, place = np.nonzero(is_deep)
    steps = np.diff(ordered[row[:, None], edges[place, None] + np.arange(np.diff(edges).min() + 1)])
    return row, edges[place] + steps.argmax(1) + 1


def _one_for_each_valley(cuts: np.ndarray, scales: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """Of two cuts with no clear mode between them at any scale, the one in the sparser place is kept."""
    kept = [cuts[0]]
    for cut in cuts[1:]:
        has_mode, rise = False, 0.0
        for edges, log_densities, depth in scales:
            left, right = np.searchsorted(edges, [kept[-1], cut]) - 1
            has_mode |= (
                log_densities[left : right + 1].max() - max(log_densities[left], log_densities[right]) > depth[0]
            )
            rise += (log_densities[right] - log_densities[left]) / depth[0] ** 2
        if has_mode:
            kept.append(cut)
        elif rise < 0:
            kept[-1] = cut
    return np.array(kept)


def _split(draws: np.ndarray, cuts: np.ndarray, needed: int) -> np.ndarray:
    """The ends of one piece, or none, between each pair of cuts. Cuts that the region spans are dropped."""
    while True:
        runs, level = _at_one_level(draws, cuts, needed)
        # Between two pieces lie many draws, or else clearly fewer than the level would put there.
        seen = runs[1:, 0] - runs[:-1, 1] - 1
        expected = level * (draws[runs[1:, 0]] - draws[runs[:-1, 1]])
        doubt = np.where(expected > seen, expected - seen + seen * np.log(np.maximum(seen, 1) / expected), 0)
        doubt[seen > math.sqrt(len(draws))] = np.inf
        if not len(doubt) or doubt.min() > 5:
            break
        gap = doubt.argmin()
        cuts = cuts[(cuts <= runs[gap, 1]) | (cuts > runs[gap + 1, 0])]

    # The level moves the count in jumps, so the piece with the most room takes up what is over.
    ends, sizes = draws[runs], runs[:, 1] - runs[:, 0] + 1
    widest = np.argmax(ends[:, 1] - ends[:, 0])
    own = np.split(draws, cuts)[np.searchsorted(cuts, runs[widest, 0], "right")]
    ends[widest] = np.ravel(shortest(own[None], min(sizes[widest] - (sizes.sum() - needed), len(own))))
    return ends


def _at_one_level(draws: np.ndarray, cuts: np.ndarray, needed: int) -> tuple[np.ndarray, float]:
    """The first and last places of the runs that most exceed the highest density at which they hold enough."""
    starts, stops = np.r_[0, cuts], np.r_[cuts, len(draws)]

    def runs_at(level: float) -> np.ndarray:
        runs = []
        for start, stop in zip(starts, stops, strict=True):
            gain = np.arange(stop - start) - level * (draws[start:stop] - draws[(start + stop) // 2])
            excess = gain - np.minimum.accumulate(gain)
            last = excess.argmax()
            # A few draws that happen to lie close together are not a mode.
            if excess[last] > 3:
                runs.append((start + gain[: last + 1].argmin(), start + last))
        return np.array(runs, dtype=np.intp).reshape(-1, 2)

    low, high = -700.0, 700.0
    for _ in range(24):
        middle = (low + high) / 2
        runs = runs_at(math.exp(middle))
        low, high = (middle, high) if np.sum(runs[:, 1] - runs[:, 0] + 1) >= needed else (low, middle)
    return runs_at(math.exp(low)), math.exp(low)
