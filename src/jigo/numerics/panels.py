"""Adaptive integrals and sums over panels, for many problems at once.

An integrand takes points shaped (nodes, panels) and each panel's problem. Both rules sample a
panel's ends, so a jump cannot hide between two panels, and both judge their error by the last
coefficients of the Chebyshev series through their points.
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

Integrand = Callable[[np.ndarray, np.ndarray], np.ndarray]
Rule = Callable[[Integrand, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_DEGREE = 20
_NODES = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
_INTEGRALS = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(_DEGREE + 1)])
# A panel of no more whole numbers than this is added term by term.
SHORT = 16
_BLOCK = 1 << 13
_ROUNDS = 28


def refine(
    rule: Rule,
    integrand: Integrand,
    panels: tuple[np.ndarray, np.ndarray, np.ndarray],
    count: int,
    tolerance: float,
    most_open: int = 256,
) -> np.ndarray:
    """Rows of totals, of totals of absolute values, and of errors, for `count` problems.

    `panels` holds each panel's left end, width and problem. One whose error exceeds `tolerance` of
    its problem's absolute total is quartered, unless that problem has over `most_open` such panels.
    """
    left, width, which = panels
    settled = np.zeros((3, count))
    for turn in range(_ROUNDS):
        if not len(which):
            break
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(which), _BLOCK))
        found = np.concatenate([rule(integrand, left[each], width[each], which[each]) for each in blocks], axis=1)
        if turn:
            # A node has met a pole. The panel is left out, and its neighbours' errors tell if that matters.
            found[:, ~np.isfinite(found[1])] = [[0], [0], [np.inf]]
        is_open = found[2] > tolerance * (settled[1] + np.bincount(which, found[1], count))[which]
        is_open &= (np.bincount(which, is_open, count) <= most_open)[which] & (turn < _ROUNDS - 1)
        found[2, np.isinf(found[2])] = 0
        settled += [np.bincount(which[~is_open], row[~is_open], count) for row in found]
        left, width, which = split(left[is_open], width[is_open], which[is_open], 4)
    return settled


def split(
    left: np.ndarray, width: np.ndarray, which: np.ndarray, parts: int | np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each panel cut into equal parts."""
    parts = np.broadcast_to(parts, left.shape)
    place = np.arange(parts.sum()) - np.repeat(np.cumsum(parts) - parts, parts)
    width = np.repeat(width / parts, parts)
    return np.repeat(left, parts) + place * width, width, np.repeat(which, parts)


def shortened(
    left: np.ndarray, width: np.ndarray, which: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Panels of whole numbers, cut until those at each problem's `points` are added term by term."""
    while True:
        holds = ((left - 1 <= points[:, which]) & (points[:, which] <= left + width)).any(0) & (width > 4 * SHORT)
        if not holds.any():
            return left, width, which
        left, width, which = split(left, width, which, np.where(holds, 4, 1))


def integral_rule(integrand: Integrand, left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Clenshaw and Curtis's rule, with its ends drawn in a little, since a pole is often at one."""
    points = left + width * (_NODES[:, None] * (1 - 1e-12) + 1) / 2
    return _weighed(_integral_weights(), integrand(points, which)) * width


def sum_rule(integrand: Integrand, left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
    """The sum over left, left + 1, …, left + width − 1, where each width is a power of 2."""
    found = np.empty((3, len(left)))
    for size in np.unique(width):
        mine = width == size
        offsets, weights = _sum_weights(float(size))
        found[:, mine] = _weighed(weights, integrand(left[mine] + offsets[:, None], which[mine]))
    return found


def _weighed(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    errors = np.abs(weights[1:] @ values).max(0, initial=0)
    return np.stack([weights[0] @ values, np.abs(weights[0]) @ np.abs(values), errors])


@functools.cache
def _integral_weights() -> np.ndarray:
    """The weights for a panel of width 1, above those that give the last coefficients."""
    to_series = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
    return np.vstack([_INTEGRALS / 2 @ to_series, to_series[-3:]])


@functools.cache
def _sum_weights(size: float) -> tuple[np.ndarray, np.ndarray]:
    if size <= 4 * SHORT:
        return np.arange(size), np.ones((1, int(size)))
    offsets = np.round((_NODES + 1) / 2 * (size - 1))
    to_series = np.linalg.inv(chebyshev.chebvander(2 * offsets / (size - 1) - 1, _DEGREE))
    if size <= 1 << 14:
        sums = chebyshev.chebvander(np.linspace(-1, 1, int(size)), _DEGREE).sum(0)
    else:
        # Euler–Maclaurin, with Tₖ(±1) = 1 and Tₖ′(±1) = ±k² for an even k.
        k = np.arange(_DEGREE + 1)
        sums = _INTEGRALS * (size - 1) / 2 + (k % 2 == 0) * (1 + k * k / (3 * (size - 1)))
    return offsets, np.vstack([sums @ to_series, size * to_series[-3:]])
