"""What planning costs and saves: closed forms, compression, and each workload against plain NUTS."""

import sys
import time
from pathlib import Path

import numpy as np

import jigo as jg
from jigo.model import bind
from jigo.planner import make_plan

sys.path.insert(0, str(Path(__file__).parent / "race"))
import models
from workloads import PARAMETERS, columns


def quickest(job, seconds=1.0):
    """Milliseconds, after one run that pays for imports and compilation."""
    job()
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))


@jg.model
def demand(days, orders):
    jg.observe(orders, jg.Poisson(days * jg.prior("rate", jg.Gamma(4, rate=2))))


@jg.model
def lift(estimate, se):
    jg.observe(estimate, jg.Normal(jg.prior("mu", jg.Normal(0, 0.5)), se))


@jg.model
def line(x, y):
    variance = jg.prior("variance", jg.InverseGamma(2, 1))
    a, b = (jg.prior(name, jg.Normal(0, variance=100 * variance)) for name in "ab")
    jg.observe(y, jg.Normal(a + b * x, variance=variance))


@jg.model
def cells(ad, price, visitors, buyers):
    a = jg.prior("a", jg.Normal(-2, jg.prior("tau", jg.HalfNormal(1))), per=ad)
    jg.observe(buyers, jg.Binomial(visitors, logit=a[ad] + jg.prior("b", jg.Normal(0, 1)) * price))


def main():
    rng = np.random.default_rng(0)
    print("| Closed form | Fit, ms |\n|---|--:|")
    for name, model, data in (
        ("Beta-Binomial", page, {"visitors": 20, "buyers": 3}),
        ("Gamma-Poisson", demand, {"days": 1, "orders": [3, 1, 4, 2, 5]}),
        ("Normal-Normal", lift, {"estimate": 2.0, "se": 1.0}),
        ("Normal-InverseGamma regression", line, {"x": np.arange(50.0), "y": rng.normal(size=50)}),
    ):
        print(f"| {name} | {quickest(lambda model=model, data=data: jg.fit(model, data)):.2f} |")

    ad, price = np.divmod(np.arange(1000), 10)
    bought = rng.random((1000, 1000)) < 1 / (1 + np.exp(2 - rng.normal(0, 0.5, 100)[ad] + 0.1 * price))[:, None]
    totals = {"ad": ad, "price": price, "visitors": 1000, "buyers": bought.sum(1)}
    visits = {"ad": ad.repeat(1000), "price": price.repeat(1000), "visitors": 1, "buyers": bought.ravel()}
    print("\n| The same hierarchical logistic model on | Fit, ms |\n|---|--:|")
    for name, data in (("1,000 cells", totals), ("their 1,000,000 rows", visits)):
        print(f"| {name} | {quickest(lambda data=data: jg.fit(cells, data, seed=1)):.0f} |")

    print('\n| Workload | Planning, ms | Planned fit, ms | `method="nuts"`, ms |\n|---|--:|--:|--:|')
    for name in sys.argv[1:] or PARAMETERS:
        model, data = getattr(models, name), columns(name)
        joint = bind(model, data).joint
        figures = [quickest(lambda joint=joint: make_plan(joint), 0.2)]
        for method in ("auto", "nuts"):
            figures.append(quickest(lambda m=model, d=data, k=method: jg.fit(m, d, seed=1, method=k, check=False), 0.5))
        print(f"| {name} | {' | '.join(f'{each:,.1f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
