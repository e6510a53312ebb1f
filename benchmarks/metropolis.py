"""jg.metropolis against plain NumPy loops, in CPU time for each step. Prints a Markdown table.

jigo's time is that of the whole call, with its checks and its Posterior, after a first call has compiled.
"""

import math
import time
from functools import partial

import numba
import numpy as np

import jigo as jg

CHAINS, REPEATS = 4, 5
PLAIN_STEPS, PYTHON_STEPS, COMPILED_STEPS = 50_000, 200_000, 1_000_000


def log_odds(t):
    """3 buyers of 20 visitors, under a Normal(-2, 1) prior."""
    return 3 * t - 20 * math.log1p(math.exp(t)) - (t + 2) ** 2 / 2


def student(x):
    return -12.5 * np.log1p(np.sum(x * x) / 20)


def plain_loop(log_density, start, sd, steps, lean=False):
    """As it is usually written or, if `lean`, with NumPy's cheapest calls for random numbers."""
    rng, shape = np.random.default_rng(0), np.shape(start) or None
    x, height, draws = start, log_density(start), np.empty((steps, *np.shape(start)))
    for i in range(steps):
        y = x + (sd * rng.standard_normal(shape) if lean else rng.normal(0, sd, shape))
        proposed = log_density(y)
        if np.log(rng.random() if lean else rng.uniform()) < proposed - height:
            x, height = y, proposed
        draws[i] = x
    return draws


def by_jigo(log_density, start, sd, steps):
    return jg.metropolis(log_density, start, jg.RandomWalk(sd), draws=steps // CHAINS, burn_in=0, seed=0)["x"].draws


def seconds(run, *arguments):
    began = time.process_time()
    run(*arguments)
    return time.process_time() - began


def main():
    by_jigo(numba.njit(lambda x: -x * x), 0.0, 1.0, 4000)
    print("| Target | Sampler | CPU ns a step | × usual loop | × lean loop | First call, extra CPU s |")
    print("|---|---|--:|--:|--:|--:|")
    for name, density, start in (("log odds, 1-D", log_odds, -2.0), ("Student, 5-D", student, np.zeros(5))):
        rows = []
        for sampler, run, function, steps in (
            ("usual NumPy loop", plain_loop, density, PLAIN_STEPS),
            ("lean NumPy loop", partial(plain_loop, lean=True), density, PLAIN_STEPS),
            ("jigo, Python density", by_jigo, density, PYTHON_STEPS),
            ("jigo, numba density", by_jigo, numba.njit(density), COMPILED_STEPS),
        ):
            times = [seconds(run, function, start, 1.0, steps) for _ in range(REPEATS)]
            rows.append((sampler, min(times) / steps, times[0] - min(times)))
        usual, lean = rows[0][1], rows[1][1]
        for sampler, each, extra in rows:
            print(f"| {name} | {sampler} | {each * 1e9:,.0f} | {usual / each:.1f} | {lean / each:.1f} | {extra:.2f} |")


if __name__ == "__main__":
    main()
