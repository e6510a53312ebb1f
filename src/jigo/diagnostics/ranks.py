"""Normal scores, tail indicators and R-hat of a block of variables, from one sort each. Imports numba."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from jigo.diagnostics.autocorrelation import autocovariance_at, centre, effective_sizes
from jigo.diagnostics.chains import Floats
from jigo.jit import njit

Indices = NDArray[np.uint64]

_TAILS = (0.05, 0.95)
_MISORDERED = -1.0


class Ranker:
    """Diagnoses blocks of up to `size` variables of `draws`, in memory that it reuses.

    A variable's values are laid out as half chains, followed by the middle draws of chains of odd
    length. Those count towards the quantiles of the tails, and towards nothing else.
    """

    def __init__(self, draws: Floats, size: int) -> None:
        chains, length, _ = draws.shape
        self._draws = draws
        self._values = np.empty((size, chains * length))
        self._order = np.empty((size, chains * length), np.uint64)
        self._series = np.empty((size, 3, 2 * chains, length // 2))
        self._sorted = np.empty((2, chains * length))
        self._places = np.empty((2, chains * length), np.uint64)
        self._scores = _normal_scores(2 * chains * (length // 2))
        self._mask = np.uint64((1 << (chains * length).bit_length()) - 1)

    def diagnose(self, block: slice) -> tuple[Floats, Floats, Floats, NDArray[np.bool_]]:
        """R-hat, bulk ESS, tail ESS, and whether a chain is stuck."""
        size = block.stop - block.start
        values, order, series = self._values[:size], self._order[:size], self._series[:size]
        rhat, stuck = np.empty(size), np.empty(size, np.bool_)
        _lay_out(self._draws[:, :, block], values)
        _tag(values, values.view(np.uint64), self._mask, self._draws.shape[0], order, rhat, stuck)
        # Sorting values that carry their index in their last bits is several times faster than argsort.
        order.view(np.float64).sort()
        shared = (self._mask, self._scores, self._sorted, self._places)
        for at in range(size):
            if math.isnan(rhat[at]):
                series[at] = math.nan
                continue
            rhat[at] = _score(values[at], order[at], series[at], *shared)
            if rhat[at] == _MISORDERED:  # Two values differ only in the bits that the index took.
                order[at] = values[at].argsort()
                rhat[at] = _score(values[at], order[at], series[at], *shared)
        sizes = effective_sizes(series.reshape(3 * size, *series.shape[2:]))
        return rhat, sizes[0::3], np.minimum(sizes[1::3], sizes[2::3]), stuck


@functools.lru_cache(maxsize=2)
def _normal_scores(size: int) -> Floats:
    """Entry i + j is Blom's score for values tied from the i-th to the j-th in order, counted from 0."""
    ranks = 1 + np.arange(2 * size - 1) / 2
    return ndtri((ranks - 3 / 8) / (size + 1 / 4))


# One signature for every layout of the draws, writable or not, so that this compiles once.
@njit("void(Array(float64, 3, 'A', readonly=True), float64[:, ::1])", nogil=True)
def _lay_out(draws: Floats, values: Floats) -> None:
    chains, length, size = draws.shape
    even, half = length - length % 2, length // 2
    for chain in range(chains):
        for draw in range(length):
            place = chain * even + draw
            if even < length and draw >= half:
                place = chains * even + chain if draw == half else place - 1
            for at in range(size):
                values[at, np.uint64(place)] = draws[chain, draw, at]


@njit(nogil=True)
def _tag(
    values: Floats,
    bits: Indices,
    mask: np.uint64,
    chains: int,
    tagged: Indices,
    rhat: Floats,
    stuck: NDArray[np.bool_],
) -> None:
    """Put each value's index in its last bits. Mark stuck chains, and give NaN to what cannot be judged."""
    size, count = values.shape
    length = count // chains
    even = length - length % 2
    for at in range(size):
        row = values[at]
        finite = True
        for place in range(count):
            tagged[at, place] = bits[at, place] & ~mask | np.uint64(place)
            finite &= abs(row[place]) < math.inf
        stuck[at] = False
        for chain in range(chains):
            middle_too = even == length or row[chains * even + chain] == row[chain * even]
            stuck[at] |= middle_too and _is_constant(row[chain * even : (chain + 1) * even])
        rhat[at] = 0.0 if finite and not _is_constant(row[: chains * even]) else math.nan


@njit(nogil=True)
def _is_constant(values: Floats) -> bool:
    place = 0
    while place < len(values) and values[place] == values[0]:
        place += 1
    return place == len(values)


@njit(nogil=True)
def _score(
    values: Floats,
    order: Indices,
    series: Floats,
    mask: np.uint64,
    scores: Floats,
    sorted_values: Floats,
    sorted_places: Indices,
) -> float:
    """Fill `series` with the normal scores and the two tail indicators, and return R-hat."""
    ascending, distances = sorted_values[0], sorted_values[1]
    places, folded_places = sorted_places[0], sorted_places[1]
    count, size = len(values), series[0].size
    misordered, last = False, -math.inf
    for rank in range(count):
        place = order[rank] & mask
        value = values[place]
        places[rank], ascending[rank] = place, value
        misordered |= value < last
        last = value
    if misordered:
        return _MISORDERED
    low, high = _quantile(ascending, _TAILS[0]), _quantile(ascending, _TAILS[1])

    if size < count:
        kept = 0
        for rank in range(count):
            places[kept], ascending[kept] = places[rank], ascending[rank]
            kept += places[rank] < size

    # Distances from the median fall and then rise, so a merge from both ends sorts them.
    median = (ascending[size // 2 - 1] + ascending[size // 2]) / 2
    left, right = np.uint64(0), np.uint64(size - 1)
    for rank in range(size - 1, -1, -1):
        below, above = median - ascending[left], ascending[right] - median
        from_left = np.uint64(below > above)
        distances[np.uint64(rank)] = max(below, above)
        folded_places[np.uint64(rank)] = places[right - from_left * (right - left)]
        left += from_left
        right -= np.uint64(1) - from_left

    # The slots of the tails first serve as scratch space, since R-hat centres its chains.
    flat = series.reshape(3, size)
    _spread_scores(ascending, places, scores, flat[0])
    _spread_scores(distances, folded_places, scores, flat[2])
    for place in range(size):
        flat[1, place] = flat[0, place]
    bulk, folded = _rhat(series[1]), _rhat(series[2])
    for place in range(size):
        flat[1, place] = values[place] <= low
        flat[2, place] = values[place] <= high
    # Two values equally far from their median have no folded R-hat.
    return folded if folded > bulk else bulk


@njit(nogil=True)
def _spread_scores(ascending: Floats, places: Indices, scores: Floats, out: Floats) -> None:
    size, one = np.uint64(len(out)), np.uint64(1)
    first = np.uint64(0)
    while first < size:
        last = first
        while last + one < size and ascending[last + one] == ascending[first]:
            last += one
        score = scores[first + last]
        while first <= last:
            out[places[first]] = score
            first += one


@njit(nogil=True)
def _quantile(ascending: Floats, probability: float) -> float:
    """Linear interpolation from the nearer value, as in np.quantile."""
    position = (len(ascending) - 1) * probability
    rank = int(position)
    share, gap = position - rank, ascending[rank + 1] - ascending[rank]
    return ascending[rank] + gap * share if share < 0.5 else ascending[rank + 1] - gap * (1 - share)


@njit(nogil=True, error_model="numpy")
def _rhat(chains: Floats) -> float:
    length = chains.shape[1]
    between = centre(chains)
    within = autocovariance_at(chains, np.intp(0)) * length / (length - 1)
    return math.sqrt(between / within + (length - 1) / length)
