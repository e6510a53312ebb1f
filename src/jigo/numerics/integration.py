"""Integrals and sums of xᵏ·f(x) over positive x, for many falling functions at once, on any scale.

A function gives log f. It takes points shaped (nodes, problems) and the indices of those problems.
Each result has one row for each power k.
"""

from collections.abc import Callable, Sequence

import numpy as np

LogFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_PANELS = 128
_HALVINGS = 40
# Noise in f, unlike a kink or a pole, keeps every panel open: so many mean that no more can be had.
_MOST_OPEN = 32
_TOLERANCE = 1e-11
_NEAREST, _FARTHEST = 1e-320, 1e300


def power_integrals(log_f: LogFunction, start: np.ndarray, stop: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """∫ xᵏ f(x) dx from `start` to `stop`, which may be infinite.

    The variable is t = log x. A coarse grid over every scale finds the panels that matter, and each
    is halved until Gauss's rule settles. Beyond the floats, f is continued as a power of x.
    """
    exponents = np.add(powers, 1.0)[:, None, None]
    integrals = np.zeros((len(powers), len(start)))
    problems = np.flatnonzero(np.maximum(start, _NEAREST) < stop)
    if not len(problems):
        return integrals

    def log_integrand(t: np.ndarray, which: np.ndarray) -> np.ndarray:
        return exponents * t + log_f(np.exp(t), which)

    def by_gauss(left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
        return _WEIGHTS @ np.exp(log_integrand(left + width * (_NODES[:, None] + 1) / 2, which)) * width / 2

    def by_problem(values: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(which, row, len(start)) for row in values])

    with np.errstate(all="ignore"):
        ends = np.log(np.maximum(start[problems], _NEAREST)), np.log(np.nan_to_num(stop[problems], posinf=_FARTHEST))
        grid, spacing = np.linspace(*ends, _PANELS + 1, retstep=True)
        heights = log_integrand(grid, problems)
        decay = (heights[:, -2] - heights[:, -1]) / spacing
        integrals[:, problems] = np.where(np.isinf(stop[problems]) & (decay > 0), np.exp(heights[:, -1]) / decay, 0)

        # As f falls, the integrand rises across a panel by no more than its power of x does.
        matters = (heights + exponents * spacing > heights.max(1, keepdims=True) - 36).any(0)
        panel, column = np.nonzero(matters[:-1] | matters[1:])
        left, width, which = grid[panel, column], spacing[column], problems[column]
        whole = by_gauss(left, width, which)
        for halving in range(1, _HALVINGS + 1):
            width = width / 2
            first, second = by_gauss(left, width, which), by_gauss(left + width, width, which)
            halves = first + second
            scale = (integrals + by_problem(halves, which))[:, which]
            is_open = (np.abs(halves - whole) > _TOLERANCE * scale).any(0) & (halving < _HALVINGS)
            is_open &= np.bincount(which, is_open)[which] <= _MOST_OPEN
            integrals += by_problem(halves[:, ~is_open], which[~is_open])
            if not is_open.any():
                break
            left = np.concatenate([left[is_open], (left + width)[is_open]])
            whole = np.concatenate([first[:, is_open], second[:, is_open]], axis=1)
            width, which = np.tile(width[is_open], 2), np.tile(which[is_open], 2)
    return integrals


def power_sums(log_f: LogFunction, stop: np.ndarray, powers: Sequence[int], terms: int) -> np.ndarray:
    """Σ xᵏ f(x) over x = 1, 2, …, `stop`, which may be infinite.

    So many `terms` at each end are added one by one. Between them f must be smooth, and is integrated
    by the Euler–Maclaurin formula: Σ g = ∫ g − [g′]/24, with each limit half a step outside the sum.
    """
    exponents = np.asarray(powers)[:, None, None]
    steps = np.arange(1.0, terms + 1)[:, None]

    def summands(x: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.exp(exponents * np.log(x) + log_f(x, which))

    def slope(before: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.diff(summands(np.stack([before, before + 1]), which), axis=1)[:, 0]

    sums = np.zeros((len(powers), len(stop)))
    with np.errstate(all="ignore"):
        which = np.flatnonzero(stop > 0)
        x = np.minimum(steps[: int(min(stop.max(), terms))], stop[which])
        sums[:, which] = (summands(x, which) * (steps[: len(x)] <= stop[which])).sum(1)

        # Beyond 2⁵², single terms can be neither told apart nor missed.
        has_end = (terms < stop) & (stop < 2.0**52)
        which = np.flatnonzero(has_end)
        x = stop[which] + 1 - steps
        sums[:, which] += (summands(x, which) * (x > terms)).sum(1)

        last = np.where(has_end, stop - terms, stop)
        which = np.flatnonzero(last > terms)
        sums += power_integrals(log_f, np.full(len(stop), terms + 0.5), last + 0.5, powers)
        sums[:, which] += slope(np.full(len(which), float(terms)), which) / 24
        which = np.flatnonzero(has_end & (last > terms))
        sums[:, which] -= slope(last[which], which) / 24
    return sums
