"""`plan_test` and `allocate`."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, stats

import jigo as jg


def conversions(buyers, visitors, **options):
    rows = {"arm": list("ABCD"[: len(buyers)]), "k": buyers, "n": visitors}
    return jg.abtest(rows, arm="arm", control="A", successes="k", trials="n", seed=0, **options)


@pytest.mark.parametrize(
    ("options", "variance"),
    [
        ({"baseline": 0.1, "lift": 0.03}, (0.1 * 0.9 + 0.103 * 0.897) / 0.1**2),
        ({"baseline": -40, "sd": 60, "lift": -0.03, "best": "lowest"}, 2 * 1.5**2),
    ],
)
def test_a_small_lift_needs_the_size_of_a_one_sided_test(options, variance):
    plan = jg.plan_test(**options, power=0.9, visitors_per_day=9000)
    assert plan.visitors == approx(variance * (stats.norm.ppf([0.95, 0.9]).sum() / 0.03) ** 2, rel=0.02)
    assert plan.days == np.ceil(2 * plan.visitors / 9000)
    assert plan.expected_gain == approx(0.9 * options["lift"], rel=0.01)
    once, daily = plan.to_frame().query("truth == 'no effect'").ship_loser
    assert once == approx(0.05, abs=0.004) and 0.15 < daily < 0.3


@pytest.mark.parametrize("arms", [2, 3])
def test_a_large_lift_must_bring_its_loss_under_the_threshold(arms):
    """With three arms, the loss is against the better of the other two."""
    plan, random = jg.plan_test(baseline=1, sd=1, lift=0.5, visitors=40, arms=arms), np.random.default_rng(0)
    seen = random.normal(np.array([0, 0.5, 0])[:arms], 40**-0.5, (1500, arms))
    truths = seen[:, None] + random.normal(0, 40**-0.5, (1500, 2000, arms))
    assert plan.power == approx(np.mean((truths.max(2) - truths[..., 1]).mean(1) < 0.0025), abs=0.035)


def test_the_opposite_lift_is_every_variants():
    """Five standard errors behind, no variant is ever shipped."""
    plan = jg.plan_test(baseline=1, sd=1, lift=0.1, visitors=5000, arms=3)
    assert plan.to_frame().query("truth == 'the opposite'").ship.item() == 0


def test_a_prior_gives_the_expected_gain():
    plan, error = jg.plan_test(baseline=1, sd=1, lift=jg.Normal(0.01, 0.02), visitors=20_000), 0.01
    gain = integrate.quad(
        lambda x: x * stats.norm.pdf(x, 0.01, 0.02) * stats.norm.sf(1.645, x / error), -1, 1, points=[0]
    )
    assert plan.expected_gain == approx(gain[0], rel=0.02)
    assert sum(plan.chances.values()) == approx(1)


@pytest.mark.long
def test_past_tests_give_the_prior():
    past = {"lift": np.random.default_rng(0).normal(0, 0.04, 60), "se": 0.01}
    assert jg.plan_test(baseline=0.1, past=past).chances["undecided"] == approx(0.2, abs=0.01)


def test_a_table_gives_the_spread_of_a_ratio_and_what_a_covariate_saves(users):
    rows = users()
    ratio = rows.spend.sum() / rows.orders.sum()
    sd = (rows.spend - ratio * rows.orders).std() / rows.orders.mean()
    found = jg.plan_test(rows, value="spend", denominator="orders", lift=0.05)
    assert found.visitors == approx(jg.plan_test(baseline=ratio, sd=sd, lift=0.05).visitors, rel=0.01)
    plain, adjusted = (jg.plan_test(rows, value="minutes", covariates=x, lift=0.02).visitors for x in (None, "before"))
    assert adjusted / plain == approx(1 - rows.minutes.corr(rows.before) ** 2, rel=0.03)
    rate = jg.plan_test(baseline=rows.bought.mean(), lift=0.1)
    assert jg.plan_test(rows, value="bought", lift=0.1).visitors == rate.visitors


def test_more_days_are_worth_their_information():
    """For two Normal arms, the value of a sample has a closed form (Raiffa and Schlaifer, 1961)."""
    test = conversions([1000, 1020], 10_000)
    outlook = jg.plan_test(test, visitors_per_day=4000, daily_value=1000, daily_cost=50)
    gain, variance = 0.02, 2 * 0.101 * 0.899 / 0.1**2

    def worth(days):
        sd = np.sqrt(variance / 10_000 - variance / (10_000 + 2000 * days))
        chosen = gain * stats.norm.cdf(gain / sd) + sd * stats.norm.pdf(gain / sd)
        return 1000 * ((365 - days) * chosen + days * gain / 2 - 365 * gain) - 50 * days

    best = optimize.minimize_scalar(lambda days: -worth(days), bounds=(1, 100))
    assert outlook.to_dict()["worth"] == approx(-best.fun, rel=0.1) and worth(outlook.best_days) > -0.95 * best.fun
    table = outlook.to_frame().set_index("days")
    assert table.undecided[outlook.days] <= 0.5 < table.undecided[outlook.days - 1]
    assert jg.plan_test(test, visitors_per_day=4000, daily_value=1000, daily_cost=5000).best_days == 0
    assert jg.plan_test(conversions([1000, 1300], 10_000), visitors_per_day=4000).days == 0


def test_an_open_guardrail_takes_days_too(users):
    options = {"arm": "arm", "control": "A", "goals": "bought", "seed": 0}
    rows = users(lifts=(0, 0.3), harm=0.0)
    loose, tight = (jg.experiment(rows, **options, guardrails="stayed", tolerance=x) for x in (0.1, 0.001))
    assert jg.plan_test(loose, visitors_per_day=500).days == 0
    assert (jg.plan_test(tight, visitors_per_day=500).days or np.inf) > 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": 5, "lift": 0.1}, "0.05 for 5%"),
        ({"baseline": 0.5, "lift": 10}, "0.1 for 10%"),
        ({"baseline": 0.05}, "needs lift="),
        ({"lift": 0.1}, "needs the metric"),
        ({"baseline": 0.05, "lift": -0.1}, "lowest"),
        ({"baseline": 0.05, "lift": 0.001}, "too small to matter"),
        ({"baseline": 0.05, "lift": 0.1, "power": 80}, "0.8 for 80%"),
        ({"baseline": 0.05, "lift": 0.1, "days": 7}, "visitors_per_day"),
        ({"baseline": 0.05, "lift": 0.1, "daily_cost": 7}, "running test"),
        ({"data": conversions([1, 2], 50), "lift": 0.1}, "does not apply"),
        ({"data": conversions([1, 2], [50, 500]), "visitors_per_day": 9}, "failed a check"),
        ({"data": jg.abtest(lift=0.1, se=0.1), "visitors_per_day": 9}, "their number"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.plan_test(**options)


def ads(count, pool=False, **options):
    random = np.random.default_rng(0)
    n = np.ceil(random.lognormal(7, 1.2, count)).astype(int) + 200
    rows = {"ad": np.arange(count), "k": random.binomial(n, random.beta(8, 392, count)), "n": n}
    return jg.rates(rows, successes="k", trials="n", by="ad", pool=pool, seed=0, **options), rows


@pytest.mark.parametrize(("count", "top", "best"), [(40, 5, "highest"), (5000, 1, "highest"), (5000, 20, "lowest")])
def test_shares_are_thompsons(count, top, best):
    found, rows = ads(count, best=best)
    draws = np.random.default_rng(1).beta(1 + rows["k"], 1 + rows["n"] - rows["k"], (2000, count))
    leaders = np.argpartition(draws * (-1 if best == "highest" else 1), top)[:, :top]
    expected = np.bincount(leaders.ravel(), minlength=count) / 2000
    chances = top * np.array(list(jg.allocate(found, top=top).shares.values()))
    assert chances.sum() == approx(top)
    assert (abs(chances - expected) < 5 * np.sqrt(2 * (chances * (1 - chances) + 1e-3) / 2000)).all()
    # The many small chances are right together too.
    assert chances[chances < 0.01].sum() == approx(expected[chances < 0.01].sum(), abs=0.04 * top**0.5)


def test_decide_takes_a_long_plate():
    found, rows = ads(12_000)
    decision, means = jg.decide(utility=found.estimate), (1 + rows["k"]) / (2 + rows["n"])
    grid = np.linspace(0.04, 0.2, 60)
    best = 0.04 + np.trapezoid(
        1 - stats.beta.cdf(grid[:, None], 1 + rows["k"], 1 + rows["n"] - rows["k"]).prod(1), grid
    )
    assert decision.best == means.argmax()
    assert decision.evpi == approx(best - means.max(), abs=4 * decision.evpi_error)


def test_floors_and_caps(users):
    test = conversions([100, 125, 115, 60], 1000)
    chances = dict(zip("ABCD", test.columns["chance_best"], strict=True))
    assert jg.allocate(test).shares == approx(chances, abs=0.02)
    shares = jg.allocate(test, floor={"D": 0.1}, cap=0.5).shares
    assert (shares["B"], shares["D"], sum(shares.values())) == approx((0.5, 0.1, 1))
    assert shares["A"] / shares["C"] == approx(chances["A"] / chances["C"], rel=0.4)
    assert jg.allocate(test, cap=0.25).shares == approx(dict.fromkeys("ABCD", 0.25))
    rows = users(lifts=(0, 0.1, 0.5), harm=0.1)
    guarded = jg.experiment(rows, arm="arm", control="A", goals="bought", guardrails="stayed", seed=0)
    assert jg.allocate(guarded, floor=0.1).shares["C"] == 0
    for options in ({"floor": 0.3}, {"cap": 0.2}, {"top": 5}, {"floor": {"Z": 0.1}}):
        with pytest.raises(jg.JigoError):
            jg.allocate(test, **options)
