"""Time and peak memory of large jobs, at a tenth of their size and at full size: many.py [JOB …] [--stanli PYTHON].

Each job runs in a process of its own. Time leaves out imports and making the data. Memory counts the job's workers too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

LOGISTIC = """
data { int N; matrix[N, 3] X; array[N] int y; }
parameters { real a; vector[3] b; }
model { a ~ normal(0, 2); b ~ normal(0, 2); y ~ bernoulli_logit_glm(X, a, b); }
"""


def logistic_rows(rng, rows):
    x = rng.normal(size=(rows, 3))
    return {"X": x, "y": 1 * (x @ [1, -0.5, 0] + rng.logistic(size=rows) > 0)}


def logistic_groups(rng, size):
    group = np.repeat(np.arange(size), rng.integers(20, 200, size))
    return logistic_rows(rng, len(group)) | {"group": group}


def logistic_model():
    import jigo as jg

    @jg.model
    def logistic(X, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 2), per=X.columns)
        jg.observe(y, jg.Bernoulli(logit=a + X @ b))

    return logistic


def ads(rng, size):
    import jigo as jg

    @jg.model
    def rates(ad, shown, clicks):
        mean, weight = jg.prior("mean", jg.Beta(1, 9)), jg.prior("weight", jg.LogNormal(4, 2))
        p = jg.prior("p", jg.Beta(mean * weight, (1 - mean) * weight), per=ad)
        jg.observe(clicks, jg.Binomial(shown, p[ad]))

    shown = np.ceil(rng.lognormal(5, 1.5, size)).astype(int)
    data = {"ad": np.arange(size), "shown": shown, "clicks": rng.binomial(shown, rng.beta(4, 196, size))}

    def job():
        p = jg.fit(rates, data, seed=0)["p"]
        return p.mean(), p.interval()

    return job


def conjugate(rng, size):
    import jigo as jg

    @jg.model
    def demand(days, orders):
        jg.observe(orders, jg.Poisson(days * jg.prior("rate", jg.Gamma(4, rate=2))))

    sku = rng.permutation(np.repeat(np.arange(size), rng.integers(1, 60, size)))
    data = {"sku": np.char.add("sku-", sku.astype(str)), "days": 1, "orders": rng.poisson(rng.gamma(4, 0.5, size)[sku])}
    return lambda: jg.fit_each(demand, data, by="sku").to_dict()


def sampled(rng, size):
    import jigo as jg

    model, data = logistic_model(), logistic_groups(rng, size)
    return lambda: jg.fit_each(model, data, by="group", seed=0).to_dict()


def stanli(rng, size):
    import stanli

    data = logistic_groups(rng, size)

    def job():
        with tempfile.TemporaryDirectory() as folder:
            (program := Path(folder) / "logistic.stan").write_text(LOGISTIC)
            for group in range(size):
                rows = data["group"] == group
                own = {"N": int(rows.sum()), "X": data["X"][rows], "y": data["y"][rows]}
                stanli.Model(stan_file=str(program), data=own, fast_math=True).sample(chains=4, refresh=0, seed=group)

    return job


def predictions(rng, size):
    import jigo as jg

    @jg.model
    def robust(X, y):
        a, b = jg.prior("a", jg.Normal(0, 2)), jg.prior("b", jg.Normal(0, 2), per=X.columns)
        jg.observe(y, jg.StudentT(4, a + X @ b, jg.prior("sigma", jg.HalfNormal(1))))

    x, new = rng.normal(size=(500, 3)), {"X": rng.normal(size=(size, 3))}
    post = jg.fit(robust, {"X": x, "y": x @ [1, -0.5, 0] + rng.standard_t(4, 500)}, seed=0)

    def job():
        y = post.predict(new)["y"]
        return y.mean(), y.interval()

    return job


JOBS = {
    "ads": (ads, 50_000, "hierarchical rates for {:,} ads, with each mean and interval"),
    "conjugate": (conjugate, 10_000, "{:,} conjugate fits, with their table"),
    "sampled": (sampled, 1_000, "{:,} sampled logistic regressions of 20 to 200 rows, with their table"),
    "stanli": (stanli, 1_000, "the same {:,} in a loop over stanli"),
    "predictions": (predictions, 1_000_000, "predictive means and intervals for {:,} new rows"),
}


def measured(python, name, size):
    """Seconds, and the most megabytes that the process and its children held at one time."""
    import psutil

    process, peak = psutil.Popen([python, __file__, name, "--size", str(size)], stdout=subprocess.PIPE), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    return json.loads(process.stdout.read()), peak / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--stanli", metavar="PYTHON", help="an interpreter that has stanli")
    parser.add_argument("--size", type=int, help="run one job at this size in this process, and print its seconds")
    options = parser.parse_args()
    if options.size:
        job = JOBS[options.jobs[0]][0](np.random.default_rng(0), options.size)
        start = time.perf_counter()
        job()
        print(time.perf_counter() - start)
        sys.exit()
    print("| Job | Seconds | Peak MB |\n|---|---:|---:|")
    for name in options.jobs or [name for name in JOBS if name != "stanli" or options.stanli]:
        _, full, title = JOBS[name]
        for size in (full // 10, full):
            seconds, megabytes = measured(options.stanli if name == "stanli" else sys.executable, name, size)
            print(f"| {title.format(size)} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)
