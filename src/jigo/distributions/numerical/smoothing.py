"""Densities and modes from draws. Each function takes the members' draws as sorted rows, and their supports."""

import numpy as np

_BINS = 256


def most_frequent(ordered: np.ndarray, *_: np.ndarray) -> np.ndarray:
    """The greatest of the values that come most often."""
    return ordered[np.arange(len(ordered)), _last_argmax(repeats(ordered))]


def repeats(ordered: np.ndarray) -> np.ndarray:
    """How many times each value has come so far in its row."""
    places = np.arange(ordered.shape[1])
    is_new = np.ones(ordered.shape, dtype=bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return places + 1 - np.maximum.accumulate(is_new * places, axis=1)


def shares(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distinct values and their shares of the draws, from the middle of the row outward."""
    is_last = np.diff(ordered, axis=1, append=np.inf) != 0
    distance = np.abs(ordered - ordered[:, [ordered.shape[1] // 2]])
    order = np.argsort(np.where(is_last, distance, np.inf), axis=1, kind="stable")[:, : is_last.sum(1).max()]
    counts = repeats(ordered) * is_last
    return np.take_along_axis(ordered, order, 1), np.take_along_axis(counts, order, 1) / ordered.shape[1]


def _last_argmax(values: np.ndarray) -> np.ndarray:
    return values.shape[1] - 1 - values[:, ::-1].argmax(1)


def shortest(ordered: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the shortest run of `count` draws."""
    rows, count = np.arange(len(ordered)), max(count, 1)
    first = np.nan_to_num(ordered[:, count - 1 :] - ordered[:, : ordered.shape[1] - count + 1], nan=np.inf).argmin(1)
    return ordered[rows, first], ordered[rows, first + count - 1]


def _bandwidth(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A Normal kernel's sd, scaled by the densest quarter of the draws, and the middle of that quarter."""
    left, right = shortest(ordered, max(ordered.shape[1] // 4, min(ordered.shape[1], 2)))
    return 1.5 * (right - left) * ordered.shape[1] ** (-1 / 7), (left + right) / 2


def density(ordered: np.ndarray, lower: np.ndarray, upper: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A kernel estimate at each row's x, reflected at the support's ends."""
    width = _bandwidth(ordered)[0]
    # Far from other draws the kernel widens, so that a tail is not a row of spikes.
    nearest = int(np.sqrt(ordered.shape[1]) / 2)
    width = np.maximum(width, np.partition(np.abs(ordered - x[:, None]), nearest)[:, nearest] / 4)[:, None]
    images = (x, 2 * lower - x, 2 * upper - x)
    densities = sum(np.exp(-0.5 * ((ordered - image[:, None]) / width) ** 2) for image in images)
    return np.where(width[:, 0] > 0, np.mean(densities / width, axis=1) / np.sqrt(2 * np.pi), np.inf)


def mode(ordered: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The mode of that estimate, which is sought on a grid around the densest quarter of the draws."""
    width, middle = _bandwidth(ordered)
    start, stop = np.maximum(middle - 16 * width, lower), np.minimum(middle + 16 * width, upper)
    step = (stop - start) / _BINS
    bins = np.clip(np.nan_to_num((ordered - start[:, None]) / step[:, None]), -1, _BINS + 1)
    is_inside = (bins >= 0) & (bins <= _BINS)
    cells = np.minimum(bins.astype(np.intp), _BINS - 1) + _BINS * np.arange(len(ordered))[:, None]
    counts = np.bincount(cells[is_inside], minlength=len(ordered) * _BINS).reshape(-1, _BINS)
    # A Fourier transform of the counts and their mirror image reflects the kernel at both ends.
    frequencies = np.pi * np.arange(_BINS + 1) / _BINS
    kernel = np.exp(-0.5 * (frequencies * (width / step)[:, None]) ** 2)
    densities = np.fft.irfft(np.fft.rfft(np.hstack([counts, counts[:, ::-1]])) * kernel)[:, :_BINS]
    best, rows = densities.argmax(1), np.arange(len(ordered))
    before, at, after = (densities[rows, np.clip(best + k, 0, _BINS - 1)] for k in (-1, 0, 1))
    vertex = start + step * (best + 0.5 + np.nan_to_num((before - after) / (2 * (before - 2 * at + after))))
    vertex = np.select([(best == 0) & (start == lower), (best == _BINS - 1) & (stop == upper)], [lower, upper], vertex)
    return np.where(width > 0, vertex, middle)
