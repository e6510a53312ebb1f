"""The effective size of a set of chains, by Geyer's initial monotone sequence. Imports numba."""

import math

import numpy as np

from jigo.diagnostics.chains import Floats
from jigo.jit import njit

# Most chains need a handful of lags. Past this many, an FFT of all of them is cheaper.
_DIRECT_LAGS = 256
_NEEDS_MORE_LAGS = -1.0
# Sums may be reordered, so that they run on vectors. NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract"}


def effective_sizes(series: Floats) -> Floats:
    """The effective size of each of `series`, shaped (series, chain, draw), which is centred in place.

    A constant series has its full size: it is the indicator of an event that every draw agrees on.
    """
    count, chains, length = series.shape
    sizes, between = np.empty(count), np.empty(count)
    _sizes_from_first_lags(series, between, sizes)
    for at in np.flatnonzero(sizes == _NEEDS_MORE_LAGS):
        padded = 1 << (2 * length - 1).bit_length()
        spectrum = np.fft.rfft(series[at], padded)
        power = (spectrum.real**2 + spectrum.imag**2).sum(axis=0)
        autocovariance = np.fft.irfft(power, padded)[:length] / (chains * length)
        sizes[at] = _geyer(series[at], between[at], autocovariance)
    return sizes


@njit(nogil=True, error_model="numpy", fastmath=_REORDER)
def centre(chains: Floats) -> float:
    """Take from each chain its mean, and return the variance of those means."""
    count, length = chains.shape
    grand_mean = squares = 0.0
    for chain in range(count):
        total = 0.0
        for draw in range(length):
            total += chains[chain, draw]
        mean = total / length
        for draw in range(length):
            chains[chain, draw] -= mean
        step = mean - grand_mean
        grand_mean += step / (chain + 1)
        squares += step * step * chain / (chain + 1)
    return squares / (count - 1)


@njit(nogil=True, error_model="numpy", fastmath=_REORDER)
def autocovariance_at(centred: Floats, lag: int) -> float:
    """The autocovariance at one lag, averaged over the chains."""
    total = 0.0
    for chain in range(len(centred)):
        early, late = centred[chain], centred[chain, lag:]
        for draw in range(len(late)):
            total += early[draw] * late[draw]
    return total / centred.size


@njit(nogil=True, error_model="numpy")
def _geyer(centred: Floats, between: float, known: Floats) -> float:
    """The effective size, from the `known` autocovariances, or if there are none from lags as needed."""
    length = centred.shape[1]
    within = pooled = total = 0.0
    smallest_pair = math.inf
    lag = np.intp(0)
    while True:
        if len(known):
            even, odd = known[lag], known[lag + 1]
        elif lag < _DIRECT_LAGS:
            even, odd = autocovariance_at(centred, lag), autocovariance_at(centred, lag + 1)
        else:
            return _NEEDS_MORE_LAGS
        if lag == 0:
            within, pooled = even * length / (length - 1), even + between
            if not pooled > 0:
                return centred.size if pooled == 0 else math.nan
        even = 1 - (within - even) / pooled if lag else 1.0
        pair = even + 1 - (within - odd) / pooled
        if pair <= 0 or lag + 4 >= length:
            break
        smallest_pair = min(smallest_pair, pair)
        total += smallest_pair
        lag += 2
    # Half of the last pair counts too, which steadies the estimate for antithetic chains.
    time = 2 * total - 1 + (even if even > 0 or pair >= 0 else 0.0)
    return centred.size / max(time, 1 / math.log10(centred.size))


@njit(nogil=True)
def _sizes_from_first_lags(series: Floats, between: Floats, sizes: Floats) -> None:
    for at in range(len(series)):
        between[at] = centre(series[at])
        sizes[at] = _geyer(series[at], between[at], sizes[:0])
