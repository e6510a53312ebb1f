"""Time and peak memory of models with processes, at full size and at a tenth. Each runs in a process of its own.

python benchmarks/processes.py [--shrink 10] [job ...]
"""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np

import jigo as jg


@jg.model
def local_level(t, y):
    walk = jg.GaussianRandomWalk(jg.prior("sd", jg.HalfNormal(1)), start=jg.Normal(0, 3))
    level = jg.prior("level", walk, per=jg.timeline(t))
    jg.observe(y, jg.Normal(level[t], jg.prior("sigma", jg.HalfNormal(2))))


@jg.model
def matern(t, y):
    kernel = jg.Matern(jg.prior("sd", jg.HalfNormal(2)), jg.prior("length", jg.LogNormal(3, 1)))
    jg.observe(y, jg.Normal(jg.prior("level", jg.GaussianProcess(kernel), per=t)[t], 0.5))


@jg.model
def pooled(shop, t, y):
    sd = jg.prior("sd", jg.LogNormal(jg.prior("typical", jg.Normal(-3, 1)), 0.3), per=shop)
    level = jg.prior("level", jg.GaussianRandomWalk(sd, start=jg.Normal(3, 1)), per=(shop, jg.timeline(t)))
    jg.observe(y, jg.Poisson(jg.exp(level[shop, t])))


def steps(size, rng):
    y = np.cumsum(rng.normal(0, 0.1, size)) + rng.normal(size=size)
    return local_level, {"t": np.arange(size), "y": y}, {"t": size + np.arange(28)}


def points(size, rng):
    t = rng.uniform(0, size, size)
    y = np.sin(t / 20) + np.sin(t / 33) + rng.normal(0, 0.5, size)
    return matern, {"t": t, "y": y}, {"t": rng.uniform(0, size, 28)}


def series(size, rng):
    level = rng.normal(3, 0.5, (size, 1)) + np.cumsum(rng.normal(0, rng.lognormal(-4, 0.3, (size, 1)), (size, 730)), 1)
    shop, t = np.indices((size, 730)).reshape(2, -1)
    return (
        pooled,
        {"shop": shop, "t": t, "y": rng.poisson(np.exp(level)).ravel()},
        {"shop": 0, "t": 730 + np.arange(28)},
    )


JOBS = {
    "steps": (steps, 10**6, "a walk of {:,} steps under Normal rows, with two unknown spreads"),
    "points": (points, 10**5, "a Matérn process at {:,} uneven points, with an unknown length and spread"),
    "series": (series, 1000, "{:,} series of 730 daily counts, with pooled spreads"),
}


def run(name, size):
    make, _, title = JOBS[name]
    model, data, future = make(size, np.random.default_rng(1))
    began = time.perf_counter()
    post = jg.fit(model, data, seed=1)
    fitted, used, peak = (
        time.perf_counter(),
        time.process_time(),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )
    post.predict(future)["y"].sum().interval()
    after = time.perf_counter() - fitted
    print(f"| {title.format(size)} | {fitted - began:.1f} | {used:.1f} | {peak:,.0f} | {after:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--size", type=int, help="run one job at this size, in this process")
    options = parser.parse_args()
    if options.size:
        run(*options.jobs, options.size)
    else:
        print("| Job | Fit, s | CPU s | Peak MB | A total of 28 new rows, s |\n|---|---:|---:|---:|---:|", flush=True)
        for job in options.jobs:
            for shrink in (10 * options.shrink, options.shrink):
                subprocess.run([sys.executable, __file__, job, f"--size={max(JOBS[job][1] // shrink, 2)}"], check=False)
