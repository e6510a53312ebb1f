"""Seconds of CPU for jg.regress and for the same models written by hand: regress.py [FOLDER of the race's tables]."""

import sys
import time
from pathlib import Path

import numpy as np

import jigo as jg

sys.path.insert(0, str(Path(__file__).parent / "race"))
from workloads import columns


def intercepts(priors):
    @jg.model
    def radon(county, floor, log_radon):
        mu, b = jg.prior("mu", priors["(Intercept at means)"]), jg.prior("floor", priors["floor"])
        a = jg.prior("a", jg.Normal(mu, jg.prior("tau", priors["sd(1|county)"])), per=county)
        sigma = jg.prior("sigma", priors["sigma"])
        jg.observe(log_radon, jg.Normal(a[county] + b * (floor - floor.mean()), sigma))

    return radon


def slopes(priors):
    @jg.model
    def radon(county, floor, log_radon):
        mu, b = jg.prior("mu", priors["(Intercept at means)"]), jg.prior("floor", priors["floor"])
        term = jg.plate("term", ["a", "b"])
        sd = jg.prior("sd", jg.HalfNormal([priors[f"sd({x}|county)"].given["sd"] for x in (1, "floor")]), term)
        corr = jg.prior("corr", jg.LKJ(2), per=term)
        u = jg.prior("u", jg.MultivariateNormal(0, sd=sd, corr=corr), per=(county, term))
        mean = mu + b * (floor - floor.mean()) + u[county, "a"] + u[county, "b"] * floor
        jg.observe(log_radon, jg.Normal(mean, jg.prior("sigma", priors["sigma"])))

    return radon


def stores(priors):
    @jg.model
    def orders(store, log_price, weekend, orders):
        mu, tau = jg.prior("mu", priors["(Intercept at means)"]), jg.prior("tau", priors["sd(1|store)"])
        a = jg.prior("a", jg.Normal(mu, tau), per=store)
        b, c = jg.prior("log_price", priors["log_price"]), jg.prior("weekend", priors["weekend"])
        mean = jg.exp(a[store] + b * (log_price - log_price.mean()) + c * (weekend - weekend.mean()))
        jg.observe(orders, jg.NegativeBinomial(mean=mean, dispersion=jg.prior("phi", priors["dispersion"])))

    return orders


JOBS = [
    ("radon", "log_radon ~ floor + (1 | county)", "normal", intercepts, "floor"),
    ("radon", "log_radon ~ floor + (1 + floor | county)", "normal", slopes, "floor"),
    ("orders", "orders ~ log_price + weekend + (1 | store)", "negative_binomial", stores, "log_price"),
]


def seconds(fit, name):
    """The median over seeds, after a run that loads and compiles, and the coefficient's mean."""
    times = []
    while len(times) < 2 or (len(times) < 8 and sum(times) < 3):
        start = time.process_time()
        mean = fit(len(times))[name].mean()
        times.append(time.process_time() - start)
    return f"{np.median(times[1:]):.3f} ({mean:.3f})"


def main(folder=""):
    print("| formula | regress (slope) | by hand (slope) |\n|---|--:|--:|")
    for table, formula, family, by_hand, name in JOBS:
        data = columns(table, folder)
        model = by_hand(jg.regress(formula, data, family, seed=0).priors)
        ready = seconds(lambda seed: jg.regress(formula, data, family, seed=seed), name)  # noqa: B023
        written = seconds(lambda seed: jg.fit(model, data, seed), name)  # noqa: B023
        print(f"| `{formula.replace('|', chr(92) + '|')}` | {ready} | {written} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
