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
from itertools import combinations_with_replacement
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


def experiment(size, folder):
    rng = np.random.default_rng(0)
    users = {"arm": rng.choice(list("ABCD"), size), "country": rng.choice([f"c{x}" for x in range(20)], size)}
    users["before"] = habit = rng.gamma(2, 0.5, size)
    users |= {f"rate{x}": rng.random(size) < 0.1 * habit for x in range(4)}
    users |= {f"mean{x}": habit * rng.lognormal(0, 1, size) for x in range(4)}
    users["orders"] = rng.poisson(habit)
    users["spend"] = users["orders"] * rng.lognormal(3, 1, size)
    goals = ["rate0", "mean0", "orders", jg.Metric("spend", denominator="orders")]
    guardrails = [f"{kind}{x}" for kind in ("rate", "mean") for x in (1, 2, 3)]
    options = {"arm": "arm", "control": "A", "goals": goals, "guardrails": guardrails, "by": "country"}
    first, *later = (
        seconds(lambda: (found := jg.experiment(users, **options, covariates="before"), str(found), found.to_dict()))
        for _ in range(REPEATS)
    )
    return min(later), f"{first:.3g} s with imports"


def write_users(size, folder):
    import duckdb

    users = """SELECT ['A', 'B', 'C', 'D'][1 + (hash(i) % 4)::INT] AS arm, 'c' || hash(i, 1) % 20 AS country,
        (hash(i, 2) % 1000)::SMALLINT AS before, (hash(i, 3) % 100 < 5)::TINYINT AS bought,
        bought * (before + hash(i, 4) % 5000) / 100 AS spend, (hash(i, 5) % 100 < 90)::TINYINT AS stayed
        FROM range(?) t(i)"""
    duckdb.connect().execute(f"COPY ({users}) TO '{folder / 'users.parquet'}'", [size])


def long_experiment(size, folder):
    """DuckDB's side has the least that any method needs: each group's sums, and their sums of products."""
    import duckdb

    path, names = str(folder / "users.parquet"), [f"{x}::DOUBLE" for x in ("bought", "spend", "stayed", "before")]
    sums = ", ".join(f"sum({x})" for x in (*names, *map("*".join, combinations_with_replacement(names, 2))))
    query = f"SELECT arm, country, count(*), {sums} FROM read_parquet(?) GROUP BY arm, country"
    options = {"arm": "arm", "control": "A", "goals": ["bought", "spend"], "guardrails": "stayed", "by": "country"}
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(seconds(lambda: str(jg.experiment(path, **options, covariates="before"))))
        theirs.append(seconds(lambda: duckdb.connect().execute(query, [path]).fetchall()))
    ratio = min(ours) / min(theirs)
    return min(ours), f"{ratio:.2f} × DuckDB's group-by ({min(theirs):.3g} s); {ours[0]:.3g} s with imports"


def traffic(size, folder):
    rng = np.random.default_rng(0)
    views = np.ceil(rng.lognormal(7, 1.2, size))
    ads = {"ad": np.arange(size), "views": views, "clicks": rng.binomial(views.astype(int), rng.beta(8, 392, size))}

    def shares():
        return jg.allocate(jg.rates(ads, successes="clicks", trials="views", by="ad"), cap=0.05, top=10).shares

    first, *later = (seconds(shares) for _ in range(REPEATS))
    return min(later), f"with their fit; {first:.3g} s with imports"


# For each job: what it is, its full size, what to do beforehand, and the work, which gives its seconds and a remark.
JOBS = {
    "parquet": ("rates for 1,000 stores from a Parquet file of {:,} visits", 10**8, write_visits, parquet),
    "updates": ("the 365th daily update of 1,000 rates, with {:,} rows a day", 100_000, None, updates),
    "experiment": ("an experiment with 4 arms, 10 metrics, 20 segments and {:,} users", 10**6, None, experiment),
    "users": ("one with 3 metrics, from a Parquet file of {:,} users", 10**8, write_users, long_experiment),
    "traffic": ("tomorrow's traffic for {:,} ads", 50_000, None, traffic),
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
