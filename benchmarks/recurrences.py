"""Time and memory for each step of a recurrence, as the steps, the series and the states grow.

python benchmarks/recurrences.py [most steps]
"""

import os
import sys
import tempfile
import time
import tracemalloc

import numpy as np
from scipy import special, stats

import jigo as jg
from jigo.engine.compiled import Compiled
from jigo.model import bind
from jigo.planner import make_plan


@jg.model
def garch(series, t, y):
    time = jg.timeline(t)
    omega, alpha, beta = (jg.prior(name, jg.Beta(2, 2)) for name in ("omega", "alpha", "beta"))
    shock = jg.lag(y.per(series, time), along=time, fill=0)
    variance = jg.scan(lambda before, e: omega + alpha * e**2 + beta * before, 1, shock, along=time)
    jg.observe(y, jg.Normal(0, variance=variance[series, t]))


def hidden(states, mean=None):
    """A chain that keeps its state or else picks any."""

    def chain(series, t, y):
        state = jg.plate("state", states)
        means = jg.prior("mean", jg.Normal(0, 2), per=state, ordered=True) if mean is None else jg.table(mean)
        moves = jg.table(0.1 / states + 0.9 * np.eye(states))
        process = jg.Process(jg.Categorical([1 / states] * states), lambda before: jg.Categorical(moves[before]))
        jg.observe(y, jg.Normal(means[jg.prior("x", process, per=(series, jg.timeline(t)))[series, t]], 1))

    return jg.model(chain)


def table(series, steps):
    y = np.random.default_rng(0).normal(size=series * steps)
    return {"series": np.repeat(np.arange(series), steps), "t": np.tile(np.arange(steps), series), "y": y}


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def gradient_costs(model, data):
    """Seconds to plan and to compile, and for each row the nanoseconds of a gradient and the most bytes held."""
    rows = len(data["y"])
    tracemalloc.start()
    compiled, planning = timed(lambda: Compiled(make_plan(bind(model, data).joint).rewrite.joint))
    compiled.density.log_density  # noqa: B018
    kernel, compiling = timed(lambda: compiled.kernel)
    positions = np.zeros((max(2_000_000 // rows, 40), kernel.dimension))
    results, running = timed(lambda: kernel.each(positions))
    assert np.isfinite(results).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{planning:9.2f}{compiling:11.2f}{running / len(positions) / rows * 1e9:13.1f}{peak / rows:12.0f}"


def forward_in_numpy(y, means):
    """The log evidence of two states, as a product of matrices taken by halves on the log scale."""
    logs = stats.norm.logpdf(y[:, None], means)
    steps = np.log(0.05 + 0.9 * np.eye(2)) + logs[:, None, :]
    steps[0] = np.log(0.5) + logs[0]
    while len(steps) > 1:
        pairs = special.logsumexp(steps[:-1:2, :, :, None] + steps[1::2, None], 2)
        steps = np.concatenate([pairs, steps[2 * len(pairs) :]])
    return special.logsumexp(steps[0, 0])


def main(most):
    print(f"{'model':10}{'series':>7}{'steps':>10}{'plan s':>9}{'compile s':>11}{'gradient ns':>13}{'peak bytes':>12}")
    lengths = [most // 100, most // 10, most]
    shapes = [*((1, steps) for steps in lengths), (100, most // 1000), (most // 100, 10)]
    cases = [(name, model, *shape) for name, model in (("GARCH", garch), ("2 states", hidden(2))) for shape in shapes]
    for name, model, series, steps in [*cases, *((f"{k} states", hidden(k), 1, most // 100) for k in (5, 20, 100))]:
        print(f"{name:10}{series:7,}{steps:10,}{gradient_costs(model, table(series, steps))}", flush=True)

    print(f"\n{'steps':>10}{'exact fit s':>13}{'states s':>10}{'path s':>8}{'error of the log evidence':>28}")
    for steps in lengths:
        data, means = table(1, steps), [-1.0, 1.0]
        post, fitting = timed(lambda: jg.fit(hidden(2, means), data))  # noqa: B023
        smoothing, path = timed(post["x"].mean)[1], timed(lambda: post.most_likely_path("x"))[1]  # noqa: B023
        error = float(post.log_evidence()) / forward_in_numpy(data["y"], means) - 1
        print(f"{steps:10,}{fitting:13.2f}{smoothing:10.2f}{path:8.2f}{error:28.1e}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["JIGO_CACHE"] = folder
        main(int(sys.argv[1]) if sys.argv[1:] else 10**6)
