"""Over many simulated experiments, intervals cover, segments invent nothing, and a plan comes true."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

pytestmark = pytest.mark.long
METRICS = {
    "conversion": jg.Metric("bought"),
    "count": jg.Metric("orders"),
    "revenue": jg.Metric("spend"),
    "long tail": jg.Metric("minutes"),
    "capped": jg.Metric("minutes", cap=5, name="capped"),
    "ratio": jg.Metric("spend", denominator="orders"),
    "clicks": jg.Metric("clicks", denominator="views"),
}


def population(random, arm, lift):
    """Every metric is skewed, and all but the ratio follow a skewed covariate that one user in five lacks."""
    size, factor = len(arm), 1 + lift * arm
    habit, views = random.lognormal(-0.32, 0.8, size), np.ceil(random.lognormal(2, 1, size))
    orders = random.poisson(0.3 * habit * factor)
    found = {"arm": arm, "bought": orders > 0, "orders": orders, "views": views}
    found |= {
        "spend": orders * random.lognormal(3, 1, size) * factor,
        "minutes": habit * random.lognormal(0, 1.2, size),
    }
    found["minutes"] *= factor
    found["clicks"] = random.binomial(views.astype(int), random.beta(1, 9, size) * factor / 1.2)
    return found | {"before": np.where(random.random(size) < 0.2, np.nan, habit * random.lognormal(0, 0.3, size))}


def true_lifts(lift):
    """From so many users, with the same random numbers, that their own error is a few per cent of a test's."""
    arms = [population(np.random.default_rng(0), np.full(10**6, arm), lift) for arm in (0, 1)]

    def figure(x, metric):
        return np.minimum(x[metric.column], metric.cap or np.inf).sum() / np.sum(x.get(metric.denominator, 1))

    return np.array([figure(arms[1], each) / figure(arms[0], each) - 1 for each in METRICS.values()])


@pytest.mark.parametrize(("sizes", "covariates"), [((200, 200), None), ((200, 200), "before"), ((1800, 200), "before")])
def test_coverage(sizes, covariates):
    """The share of 2,000 tests has a standard error of 0.5%."""
    random, truth, covered = np.random.default_rng(0), true_lifts(0.1), []
    options = {"goals": list(METRICS.values()), "covariates": covariates, "shares": dict(enumerate(sizes))}
    for run in range(2000):
        found = jg.experiment(
            population(random, np.repeat([0, 1], sizes), 0.1), arm="arm", control=0, **options, seed=run
        )
        covered.append(abs((found["lift"].draws[:, :, 1] < truth).mean((0, 1)) - 0.5) < 0.475)
    print(sizes, covariates, dict(zip(METRICS, np.mean(covered, 0).round(3).tolist(), strict=True)))
    assert np.mean(covered, 0) == approx(0.95, abs=0.02)


def countries(random, lifts):
    """25 of very different sizes and rates, with 20,000 users in all."""
    country = random.choice(25, 20_000, p=(p := 1 / np.arange(1, 26)) / p.sum())
    arm = random.integers(2, size=len(country))
    bought = random.random(len(arm)) < np.geomspace(0.03, 0.2, 25)[np.arange(25) * 7 % 25][country] * (
        1 + lifts[country] * arm
    )
    return {"arm": arm, "country": country, "bought": bought, "spend": bought * random.lognormal(3, 1, len(arm))}


@pytest.mark.parametrize("metric", ["bought", "spend"])
@pytest.mark.parametrize("spread", [0, 0.25])
def test_segments(metric, spread):
    random, differ, winners, covered, mismatches = np.random.default_rng(0), 0, 0, [], 0
    for run in range(200):
        lifts = random.normal(0.1 * bool(spread), spread, 25).clip(-0.9)
        found = jg.abtest(countries(random, lifts), arm="arm", control=0, value=metric, by="country", seed=run)
        lower, upper = found.segment_lifts[1].interval()
        differ, winners = differ + found.heterogeneity[0]["differ"], winners + (lower > 0).any()
        mismatches += found.recommendation["action"] == "withheld"
        covered.append((lower < lifts) & (lifts < upper))
    print(metric, spread, differ / 200, winners / 200, np.mean(covered), mismatches)
    assert mismatches <= 3  # 0.4 are expected
    if spread:
        assert np.mean(covered) > 0.85
    else:  # and no more often a winner than one interval alone would find
        assert stats.binomtest(differ, 200, 0.01, "greater").pvalue > 0.001
        assert stats.binomtest(int(winners), 200, 0.025, "greater").pvalue > 0.001 and np.mean(covered) > 0.93


@pytest.mark.parametrize(("place", "lift"), [(3, 1.5), (7, -0.9)])
def test_one_segment_that_differs(place, lift):
    random, lifts, covered = np.random.default_rng(0), lift * (np.arange(25) == place), []
    for run in range(200):
        found = jg.abtest(countries(random, lifts), arm="arm", control=0, value="bought", by="country", seed=run)
        lower, upper = found.segment_lifts[1].interval()
        covered.append((lower < lifts) & (lifts < upper))
    print(place, lift, np.mean(covered, 0)[place], np.mean(covered))
    assert np.mean(covered, 0)[place] > 0.85 and np.mean(covered) > 0.93


def assert_share(count, runs, share):
    print(count / runs, share)
    assert stats.binomtest(int(count), runs, share).pvalue > 0.001


def action(test):
    return test.recommendation["action"], test.recommendation["arm"]


@pytest.mark.parametrize(("baseline", "lift", "arms"), [(0.05, 0.1, 2), (0.3, 0.4, 2), (0.1, 0.15, 3)])
def test_a_rate_is_shipped_with_the_planned_power(baseline, lift, arms):
    plan, random, shipped = jg.plan_test(baseline=baseline, lift=lift, arms=arms), np.random.default_rng(0), 0
    for _ in range(500):
        buyers = random.binomial(plan.visitors, baseline * (1 + lift * (np.arange(arms) == 1)))
        rows = {"arm": range(arms), "k": buyers, "n": plan.visitors}
        shipped += action(jg.abtest(rows, arm="arm", control=0, successes="k", trials="n")) == ("ship", 1)
    assert_share(shipped, 500, 0.8)


@pytest.mark.parametrize(
    ("options", "lift"),
    [({"value": "orders", "covariates": "before"}, 0.1), ({"value": "spend", "denominator": "orders"}, 0.1)],
)
def test_a_mean_and_a_ratio_are_too(options, lift):
    random, shipped = np.random.default_rng(0), 0
    plan = jg.plan_test(population(random, np.zeros(400_000, int), 0), **options, lift=lift)
    for run in range(400):
        rows = population(random, np.arange(2 * plan.visitors) % 2, lift)
        shipped += action(jg.abtest(rows, arm="arm", control=0, **options, seed=run)) == ("ship", 1)
    assert_share(shipped, 400, 0.8)


def test_daily_looks_ship_a_variant_with_no_effect_as_often_as_planned():
    plan, random, shipped = jg.plan_test(baseline=0.1, lift=0.1, visitors_per_day=4000), np.random.default_rng(0), 0
    for _ in range(400):
        for day, buyers in enumerate(random.binomial(2000, 0.1, (plan.days, 2)).cumsum(0), 1):
            rows = {"arm": [0, 1], "k": buyers, "n": 2000 * day}
            if (end := action(jg.abtest(rows, arm="arm", control=0, successes="k", trials="n")))[0] != "keep testing":
                break
        shipped += end == ("ship", 1)
    assert_share(shipped, 400, plan.to_frame().query("truth == 'no effect' and looks == 'daily'").ship.item())
