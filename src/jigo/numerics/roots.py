"""Roots of many increasing functions at once, over the floats and over the whole numbers.

A function takes the points and the indices of the problems that are still open, so a problem
that is solved costs nothing more. The bounds may be infinite.
"""

from collections.abc import Callable

import numpy as np

_NEWTON_STEPS = 30
_LEAST, _LARGEST = np.finfo(float).smallest_subnormal, np.finfo(float).max


def find_roots(
    function: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    lower: np.ndarray,
    upper: np.ndarray,
    start: np.ndarray,
    tolerance: float = 1e-10,
) -> np.ndarray:
    """Where each function, which gives its value and its derivative, rises through 0 or jumps over it.

    Newton's method, ending one step after a value within `tolerance` of 0. Where it stalls, the
    count of floats in the bracket is halved, so any root of any size takes under 100 steps. A
    function that does not cross 0 gives the bound nearest to doing so. A NaN counts as lying
    beyond the root, as seen from the start.
    """
    roots = np.empty(len(start))
    unsolved = np.arange(len(start))
    with np.errstate(all="ignore"):
        low, high = np.nextafter(lower, -np.inf), np.array(upper, dtype=float)
        x = start = np.clip(np.nan_to_num(start), lower, upper)
        best = np.full(len(x), np.inf)
        steps = 0
        while len(unsolved):
            value, derivative = function(x, unsolved)
            past = np.where(np.isnan(value), x > start[unsolved], value >= 0)
            low, high = np.where(past, low, x), np.where(past, x, high)
            newton, middle = x - value / derivative, _middle(low, high)
            close = np.abs(value) <= tolerance
            done = close | (middle <= low) | (high <= middle)
            polished = np.where((low < newton) & (newton <= high), newton, x)
            roots[unsolved[done]] = np.where(close, polished, high)[done]

            # A start that has rounded on to a bound is often one float from the root, as is a null step.
            is_stuck = (newton == x) | (np.isinf(value) & (steps == 0))
            newton = np.where(is_stuck, np.nextafter(x, np.where(past, low, high)), newton)
            trusted = (low < newton) & (newton < high) & (np.abs(value) <= best / 2) & (steps < _NEWTON_STEPS)
            x, best = np.where(trusted, newton, middle), np.fmin(best, np.abs(value))
            unsolved, x, low, high, best = (each[~done] for each in (unsolved, x, low, high, best))
            steps += 1
    return np.where(roots == _LEAST, 0.0, roots)  # a root below the least float rounds to 0


def first_whole(
    holds: Callable[[np.ndarray, np.ndarray], np.ndarray], lower: np.ndarray, upper: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The least whole number in [lower, upper] at which each condition holds, as it does from there on.

    It is `upper` where the condition never holds. Steps double away from `start`, then halve.
    """
    found = np.empty(len(start))
    unsolved = np.arange(len(start))
    with np.errstate(all="ignore"):
        low, high = np.ceil(lower) - 1.0, np.floor(upper) + 0.0
        x = np.clip(np.round(np.nan_to_num(start, posinf=0, neginf=0)), low + 1, high)
        step = np.maximum(np.spacing(np.abs(x)), 1)
        while len(unsolved):
            past = holds(x, unsolved)
            low, high = np.where(past, low, x), np.where(past, x, high)
            middle = np.floor(low / 2 + high / 2)
            x = np.where(past, np.fmax(x - step, middle), np.fmin(x + step, middle))
            x, step = np.clip(x, -_LARGEST, _LARGEST), 2 * step
            done = (x <= low) | (high <= x)
            found[unsolved[done]] = high[done]
            unsolved, x, low, high, step = (each[~done] for each in (unsolved, x, low, high, step))
    return found


def _middle(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The float with as many floats between it and `low` as between it and `high`."""
    a, b = (np.where(x < 0, -1, 1) * np.abs(x).view(np.int64) for x in (low, high))
    middle = (a >> 1) + (b >> 1) + (a & b & 1)
    return np.copysign(np.abs(middle).view(float), middle)
