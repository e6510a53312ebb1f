"""Seconds of CPU for the summaries of a large plate, and for comparing two rates: answers.py [LABELS …]."""

import sys
import time

import numpy as np

import jigo as jg


@jg.model
def independent_beta(label, trials, successes):
    jg.observe(successes, jg.Binomial(trials, jg.prior("x", jg.Beta(1, 1), per=label)[label]))


@jg.model
def beta_hierarchy(label, trials, successes):
    mean, weight = jg.prior("mean", jg.Beta(1, 9)), jg.prior("weight", jg.LogNormal(4, 2))
    x = jg.prior("x", jg.Beta(mean * weight, (1 - mean) * weight), per=label)
    jg.observe(successes, jg.Binomial(trials, x[label]))


@jg.model
def normal_hierarchy(label, value, se):
    mu, tau = jg.prior("mu", jg.Normal(0, 10)), jg.prior("tau", jg.HalfNormal(5))
    jg.observe(value, jg.Normal(jg.prior("x", jg.Normal(mu, tau), per=label)[label], se))


def table(size):
    rng = np.random.default_rng(size)
    trials, se = rng.lognormal(5, 1.5, size).astype(int) + 1, rng.lognormal(0, 0.5, size)
    successes, value = rng.binomial(trials, rng.beta(4, 60, size)), rng.normal(rng.normal(1, 2, size), se)
    return {"label": np.arange(size), "trials": trials, "successes": successes, "value": value, "se": se}


def seconds(work):
    start = time.process_time()
    work()
    return f"{time.process_time() - start:.3f}"


def main(sizes):
    print("| model | labels | method | mean | interval | hpd | ranks |\n|---|--:|---|--:|--:|--:|--:|")
    for name, model in [
        ("independent Beta", independent_beta),
        ("Beta hierarchy", beta_hierarchy),
        ("Normal hierarchy", normal_hierarchy),
    ]:
        for size in sizes:
            x = jg.fit(model, table(size), seed=1)["x"]
            times = [seconds(work) for work in (x.mean, x.interval, x.hpd, lambda x=x: x.ranks().expected)]
            print(f"| {name} | {size:,} | {x.method} | {' | '.join(times)} |", flush=True)

    arms = {"label": ["A", "B"], "trials": [4_000_000_000, 7_000_000_000], "successes": [80_000_000, 140_020_000]}
    x = jg.fit(independent_beta, arms)["x"]
    print(f"\n`jg.prob(a > b)` at 4 and 7 billion trials: {seconds(lambda: jg.prob(x['A'] > x['B']))} s")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [5_000, 50_000])
