"""jg.metropolis against the plain NumPy loop of a textbook, in CPU time for each step. Prints a Markdown table.

jigo's time is that of the whole call, with its checks and its Posterior, after a first call has compiled.
"""

import math
import time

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


def plain_loop(log_density, start, sd, steps):
    rng, shape = np.random.default_rng(0), np.shape(start) or None
    x, height, draws = start, log_density(start), np.empty((steps, *np.shape(start)))
    for i in range(steps):
        y = x + sd * rng.standard_normal(shape)
        proposed = log_density(y)
        if np.log(rng.random()) < proposed - height:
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
    print("| Target | Sampler | CPU ns a step | Times faster | First call, extra CPU s |\n|---|---|--:|--:|--:|")
    for name, density, start, sd in (
        ("log odds, 1-D", log_odds, -2.0, 1.0),
        ("Student, 5-D", student, np.zeros(5), 1.0),
    ):
        plain = None
        for sampler, run, function, steps in (
            ("plain NumPy loop", plain_loop, density, PLAIN_STEPS),
            ("jigo, Python density", by_jigo, density, PYTHON_STEPS),
            ("jigo, numba density", by_jigo, numba.njit(density), COMPILED_STEPS),
        ):
            times = [seconds(run, function, start, sd, steps) for _ in range(REPEATS)]
            each = min(times) / steps
            plain = plain or each
            print(f"| {name} | {sampler} | {each * 1e9:,.0f} | {plain / each:.1f} | {times[0] - min(times):.2f} |")


if __name__ == "__main__":
    main()
