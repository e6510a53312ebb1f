"""Time and peak memory of big jobs, at full size and at a tenth. Each runs in a process of its own.

python benchmarks/scale.py [--shrink 100] [job ...]
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import jigo as jg

REPEATS = 3


@jg.model
def rates(store, bought):
    p = jg.prior("p", jg.Beta(1, 1), per=store)
    jg.observe(bought, jg.Bernoulli(p[store]))


@jg.model
def demand(store, days, orders):
    rate = jg.prior("rate", jg.Gamma(2, rate=1), per=store)
    jg.observe(orders, jg.Poisson(days * rate[store]))


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def write_visits(size, folder):
    import duckdb

    visits = (
        "SELECT 'store ' || hash(i) % 1000 AS store, (hash(-i - 1) % 100 < 5)::TINYINT AS bought FROM range(?) t(i)"
    )
    duckdb.connect().execute(f"COPY ({visits}) TO '{folder / 'visits.parquet'}'", [size])


def parquet(size, folder):
    import duckdb

    path = str(folder / "visits.parquet")
    query = "SELECT store, count(*), sum(bought) FROM read_parquet(?) GROUP BY store"
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(seconds(lambda: jg.fit(rates, path)["p"].mean()))
        theirs.append(seconds(lambda: duckdb.connect().execute(query, [path]).fetchall()))
    ratio = min(ours) / min(theirs)
    return min(ours), f"{ratio:.2f} × DuckDB's group-by ({min(theirs):.3g} s); {ours[0]:.3g} s with imports"


def updates(size, folder):
    rng = np.random.default_rng(0)

    def day():
        days = rng.uniform(0.5, 1.5, size)
        return {"store": rng.integers(0, 1000, size), "days": days, "orders": rng.poisson(3 * days)}

    post, kept = jg.fit(demand, day()), {}
    for number in range(1, 366):
        kept[number * (number in (1, 365))] = post
        post = post.update(day(), batch=number)
    rows = day()
    first, last = (statistics.median(seconds(lambda n=n: kept[n].update(rows)) for _ in range(15)) for n in (1, 365))
    return last, f"{last / first:.2f} × the first ({first:.3g} s)"


# For each job: what it is, its full size, what to do beforehand, and the work, which gives its seconds and a remark.
JOBS = {
    "parquet": ("rates for 1,000 stores from a Parquet file of {:,} visits", 10**8, write_visits, parquet),
    "updates": ("the 365th daily update of 1,000 rates, with {:,} rows a day", 100_000, None, updates),
}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def in_a_process(name, step, size, folder):
    command = [sys.executable, __file__, name, "--step", step, str(size), folder]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        step, size, folder = options.step
        result = JOBS[options.jobs[0]][2 if step == "prepare" else 3](int(size), Path(folder))
        print(json.dumps([result, peak_megabytes()]))
        return
    print("| Job | Seconds | Peak memory | |\n|---|---:|---:|---|")
    for name in options.jobs:
        title, full, prepare, _ = JOBS[name]
        for size in (full // options.shrink // 10, full // options.shrink):
            with tempfile.TemporaryDirectory() as folder:
                if prepare:
                    in_a_process(name, "prepare", size, folder)
                (taken, remark), peak = in_a_process(name, "work", size, folder)
            print(f"| {title.format(size)} | {taken:.3g} | {peak:,.0f} MB | {remark} |", flush=True)


if __name__ == "__main__":
    main()
