"""Integrals and sums of xᵏ·f(x) over positive x, for many falling functions at once, on any scale.

A function gives log f. It takes points shaped (nodes, problems) and the indices of those problems.
Each result has one row for each power k.
"""

from collections.abc import Callable, Sequence

import numpy as np

from jigo.numerics.panels import Integrand, integral_rule, refine

LogFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]

_PANELS = 64
_MOST_OPEN = 32
_DEPTH = 36.0  # a panel this far below the highest, in the log, adds less than a rounding
_TOLERANCE = 1e-10
_NEAREST, _FARTHEST = 1e-320, 1e300


def power_integrals(log_f: LogFunction, start: np.ndarray, stop: np.ndarray, powers: Sequence[int]) -> np.ndarray:
    """∫ xᵏ f(x) dx from `start` to `stop`, which may be infinite.

    The variable is t = log x. A coarse grid over every scale finds the panels that matter.
    Beyond the floats, f is continued as a power of x.
    """
    exponents = np.add(powers, 1.0)[:, None, None]
    integrals = np.zeros((len(powers), len(start)))
    problems = np.flatnonzero(np.maximum(start, _NEAREST) < stop)
    if not len(problems):
        return integrals

    def log_integrand(t: np.ndarray, which: np.ndarray) -> np.ndarray:
        return exponents * t + log_f(np.exp(t), which)

    def rule(integrand: Integrand, left: np.ndarray, width: np.ndarray, which: np.ndarray) -> np.ndarray:
        # f is analytic short of `stop`. The rule has twice the degree of the polynomial that bounds its error, so there
        # its relative error is about the square of that bound.
        found = integral_rule(integrand, left, width, which)
        is_clear = left + 2 * width < np.log(stop[which])
        found[2] *= np.where(is_clear, np.fmin(10 * found[2] / found[1], 1), 1)
        return found

    with np.errstate(all="ignore"):
        ends = np.log(np.maximum(start[problems], _NEAREST)), np.log(np.nan_to_num(stop[problems], posinf=_FARTHEST))
        grid, spacing = np.linspace(*ends, _PANELS + 1, retstep=True)
        logs = log_integrand(grid, problems)
        decay = (logs[:, -2] - logs[:, -1]) / spacing
        integrals[:, problems] = np.where(np.isinf(stop[problems]) & (decay > 0), np.exp(logs[:, -1]) / decay, 0)

        # As f falls, the integrand rises across a panel by no more than its power of x does.
        most = np.maximum(logs[:, :-1] + exponents * spacing, logs[:, 1:])
        panel, column = np.nonzero((most > logs.max(1, keepdims=True) - _DEPTH).any(0))
        if len(panel):
            first = grid[panel, column], spacing[column], problems[column]
            integrals += refine(
                rule, lambda *at: np.exp(log_integrand(*at)), first, len(start), _TOLERANCE, _MOST_OPEN
            )[0]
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

    def difference(before: np.ndarray, which: np.ndarray) -> np.ndarray:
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
        sums[:, which] += difference(np.full(len(which), float(terms)), which) / 24
        which = np.flatnonzero(has_end & (last > terms))
        sums[:, which] -= difference(last[which], which) / 24
    return sums
