"""On data drawn from an analysis's own priors, its 90% intervals hold the truth 90% of the time."""

import numpy as np
import pytest
from scipy import stats

import jigo as jg

RUNS = 80
GROUPS = {"g": list("abcd"), "y": [4, 9, 6, 15], "n": [40, 60, 30, 90]}
DAYS = {"g": list("ab") * 4, "y": [4, 9, 6, 15, 3, 12, 0, 8]}
ARMS = {"arm": "g", "control": "a"}
CASES = {
    "rates": (jg.rates, GROUPS, {"successes": "y", "trials": "n", "by": "g"}),
    "counts": (jg.counts, GROUPS, {"events": "y", "exposure": "n", "by": "g"}),
    "overdispersed": (jg.counts, DAYS, {"events": "y", "by": "g"}),
    "errors": (jg.means, GROUPS, {"value": "y", "se": "n", "by": "g"}),
    "means": (jg.means, DAYS, {"value": "y", "by": "g"}),
    "conversions": (jg.abtest, GROUPS, {"successes": "y", "trials": "n", **ARMS}),
    "revenue": (jg.abtest, DAYS, {"value": "y", **ARMS}),
}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_coverage(case):
    analysis, rows, options = CASES[case]
    found, covered = analysis(rows, **options, seed=0), 0
    model, name = found.posterior.model, found.estimate.name
    design = {column: values for column, values in found.data.items() if column not in model.responses}
    simulated = jg.simulate(model, design, draws=RUNS, seed=0)
    for run in range(RUNS):
        table = simulated.table(run)
        if case == "revenue":  # an arm with no buyers has no average order
            table["average_order"] = np.where(table["buyers"] > 0, table["average_order"], np.nan)
        lower, upper = jg.fit(model, table, seed=run)[name]["a"].interval(0.9)
        covered += lower <= simulated[name].draws[0, run, 0] <= upper
    print(case, covered / RUNS)
    assert stats.binomtest(int(covered), RUNS, 0.9).pvalue > 0.001


def _users(random, kind, size):
    """Two arms from one population."""
    arm = random.integers(2, size=size)
    views = np.ceil(random.lognormal(2.5, 1, size)).astype(int)
    match kind:
        case "conversions":
            return {"arm": arm, "k": random.random(size) < 0.05}, {"successes": "k"}
        case "clustered rates":
            clicks = random.binomial(views, random.beta(0.8, 7.2, size))
            return {"arm": arm, "k": clicks, "n": views}, {"successes": "k", "trials": "n"}
        case "daily rates":
            buyers = random.binomial(2000, random.beta(50, 950, size))
            return {"arm": np.arange(size) % 2, "k": buyers, "n": 2000}, {"successes": "k", "trials": "n"}
        case "counts":
            return {"arm": arm, "k": random.poisson(random.lognormal(0, 1, size))}, {"events": "k"}
        case "counts in exposures":
            events = random.poisson(views * random.gamma(1, 0.1, size))
            return {"arm": arm, "k": events, "n": views}, {"events": "k", "exposure": "n"}
    orders = random.gamma(3, 1 / 3, size) if kind == "revenue" else random.lognormal(-1.125, 1.5, size)
    return {"arm": arm, "y": orders * (random.random(size) < 0.05 if "revenue" in kind else 0.05)}, {"value": "y"}


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("conversions", 6000),
        ("clustered rates", 2000),
        ("clustered rates", 200),
        ("daily rates", 28),
        ("counts", 2000),
        ("counts in exposures", 2000),
        ("revenue", 6000),
        ("long-tailed revenue", 12_000),
        ("long-tailed orders", 600),
    ],
)
def test_a_a_tests(kind, size):
    """The share of 2,000 tests has a standard error of 0.5%. Long tails have narrower bounds, so they get 4,000."""
    random, lifts, arms = np.random.default_rng(0), [], []
    for _ in range(4000 if "long" in kind else 2000):
        rows, names = _users(random, kind, size)
        test = jg.abtest(rows, arm="arm", control=0, **names, seed=0)
        lifts.append(0.025 < jg.prob(test.differences[1] > 0) < 0.975)  # just when the lift's interval holds 0
        if "long" in kind:
            arms += [0.025 < test.estimate[arm].cdf(0.05) < 0.975 for arm in (0, 1)]
    print(kind, size, np.mean(lifts), np.mean(arms or [1]))
    assert 0.93 <= np.mean(lifts) <= 0.97
    assert not arms or min(np.mean(lifts), np.mean(arms)) >= 0.94
