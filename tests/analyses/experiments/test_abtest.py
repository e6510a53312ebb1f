import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import jigo as jg


def conversions(buyers, visitors, **options):
    rows = {"arm": list("ABCD"[: len(buyers)]), "k": buyers, "n": visitors}
    return jg.abtest(rows, arm="arm", control="A", successes="k", trials="n", **options)


def test_two_arms():
    found, a, b = conversions([100, 120], 1000, prior=jg.Beta(1, 1)), stats.beta(101, 901), stats.beta(121, 881)
    loss = integrate.quad(lambda t: b.cdf(t) * a.sf(t), 0.03, 0.2)[0] / a.mean()
    assert round(found.to_dict()["table"][1]["chance_beats_control"], 5) == 0.92318
    assert found.recommendation == {
        "action": "keep testing",
        "arm": "B",
        "expected_loss": pytest.approx(loss),
        "threshold": 0.0025,
    }


def test_recommendations():
    assert conversions([100, 105, 170, 90], 1000).reading.startswith("Ship C.")
    assert conversions([100, 170], 1000, best="lowest").reading.startswith("Keep A.")
    assert conversions([0, 0], 1000).reading.startswith("Keep testing.")


def test_a_mismatch_withholds_the_recommendation():
    found = conversions([100, 200], [1000, 1200])
    assert found.split["p"] == pytest.approx(stats.chisquare([1000, 1200]).pvalue)
    assert (found.recommendation["action"], found.recommendation["arm"]) == ("withheld", None)
    assert conversions([100, 200], [1000, 1200], shares={"A": 45, "B": 55}).recommendation["action"] == "ship"


def test_a_prior_on_the_lift_matches_a_grid():
    rate, lift = np.linspace(0.05, 0.17, 400)[:, None], np.linspace(-0.3, 0.3, 400)
    weights = (
        stats.binom.pmf(100, 1000, rate) * stats.binom.pmf(120, 1000, rate * (1 + lift)) * stats.norm.pdf(lift, 0, 0.05)
    )
    found = conversions([100, 120], 1000, lift_prior=jg.Normal(0, 0.05))
    assert found.lifts["B"].mean() == pytest.approx(np.average(lift, weights=weights.sum(0)), rel=1e-4)


def test_a_prior_from_past_tests():
    past = {"lift": np.random.default_rng(0).normal(0, np.hypot(0.02, 0.01), 150), "se": 0.01}
    found = jg.abtest(lift=0.02, se=0.01, past=past)
    assert found.priors["lift"].sd() == pytest.approx(np.sqrt(past["lift"].var() - 0.01**2), rel=0.05)
    assert "150 past tests" in found.notes[0]


def test_revenue_follows_the_sample_whatever_its_tail():
    random = np.random.default_rng(0)
    spend = (random.random((20_000, 2)) < 0.1) * random.choice([5, 20, 500], (20_000, 2), p=[0.7, 0.25, 0.05])
    found = jg.abtest({"arm": [1, 2] * 20_000, "spend": spend.ravel()}, arm="arm", control="1", value="spend")
    assert found.estimate.mean() == pytest.approx(spend.mean(0), rel=0.01)
    assert found.estimate.sd() == pytest.approx(stats.sem(spend), rel=0.03)
    assert found.predict({"arm": 1, "rows": 100})["buyers"][0].mean() == pytest.approx(10, rel=0.1)


def test_revenue_allows_for_an_estimated_variance():
    """With 12 long-tailed orders to an arm, a variance that is taken as known covers 88% of the time."""
    random, arm, covered = np.random.default_rng(0), np.arange(240) % 2, []
    for _ in range(200):
        spend = (random.random(len(arm)) < 0.1) * random.gamma(0.25, 4, len(arm))
        lower, upper = jg.abtest({"arm": arm, "y": spend}, arm="arm", control=0, value="y")["order"].interval()
        covered += list((lower < 1) & (upper > 1))
    assert stats.binomtest(int(sum(covered)), len(covered), 0.95).pvalue > 0.001


def test_an_exposure_is_visitors_only_if_it_has_planned_shares():
    def tested(**options):
        days = {"arm": ["A", "B"], "k": [900, 1500], "days": [300, 400]}
        return jg.abtest(days, arm="arm", control="A", events="k", exposure="days", **options)

    assert tested().split is None and tested().reading.startswith("Ship B.") and "not checked" in tested().notes[-1]
    assert tested(shares={"A": 1, "B": 1}).split["p"] == pytest.approx(stats.chisquare([300, 400]).pvalue)
    rows = jg.abtest({"arm": list("AAB") * 60, "k": 1}, arm="arm", control="A", events="k", seed=0)
    assert rows.split["p"] == pytest.approx(stats.chisquare([120, 60]).pvalue)


def clicks(seed, users=800):
    """Heavy users click less, so the mean of the users' rates is not the ratio of the totals."""
    random = np.random.default_rng(seed)
    views = np.ceil(random.lognormal(2.5, 1.1, 2 * users))
    chance = random.beta(1, 4, len(views)) * views**-0.3
    return {"arm": np.arange(2 * users) % 2, "n": views, "k": random.binomial(views.astype(int), chance)}


@pytest.mark.parametrize("names", [{"successes": "k", "trials": "n"}, {"events": "k", "exposure": "n"}])
def test_rows_are_the_randomised_units(names):
    rows = clicks(0)
    arm, k, n = rows["arm"], rows["k"], rows["n"]
    rates = np.bincount(arm, k) / np.bincount(arm, n)
    delta_method = np.sqrt(np.bincount(arm, (k - rates[arm] * n) ** 2)) / np.bincount(arm, n)
    found = jg.abtest(rows, arm="arm", control=0, **names, shares={0: 1, 1: 1})
    assert found.estimate.mean() == pytest.approx(rates, rel=0.01)
    assert found.estimate.sd() == pytest.approx(delta_method, rel=0.06)
    assert found.split["observed"] == [800, 800]
    summed = jg.abtest(rows, arm="arm", control=0, **names, shares={0: 1, 1: 1}, independent=True)
    assert summed.estimate.sd() == pytest.approx(np.sqrt(rates / np.bincount(arm, n)), rel=0.05)
    assert summed.split["observed"] == np.bincount(arm, n).tolist()


@pytest.mark.parametrize("days", [3, 30, 300])
def test_the_split_of_daily_totals_is_checked_on_their_visitors(days):
    visitors = np.random.default_rng(0).poisson([5000, 4700], (days, 2)).ravel()
    found = conversions_by_row(["A", "B"] * days, visitors // 20, visitors)
    assert found.recommendation["action"] == "withheld"


def conversions_by_row(arm, k, n, **options):
    return jg.abtest({"arm": arm, "k": k, "n": n}, arm="arm", control="A", successes="k", trials="n", **options)


def test_an_arm_with_no_visitors_fails_the_split_check():
    assert conversions([50, 0], [900, 0]).split["p"] == pytest.approx(stats.chisquare([900, 0]).pvalue)
    planned = conversions([50, 90], 900, shares=dict.fromkeys("ABC", 1))
    assert planned.split["observed"] == [900, 900, 0] and planned.recommendation["action"] == "withheld"
    lost = {"arm": list("ABC") * 40, "y": [0, 3, None, 2, 0, None] * 20}
    for prior in (None, "Normal(0, 0.2)"):
        found = jg.abtest(lost, arm="arm", control="A", value="y", lift_prior=prior, seed=0)
        assert found.recommendation["action"] == "withheld"
    assert conversions([0, 2, 0], [2, 2, 0], threshold=0.9).recommendation["action"] == "keep testing"
    filtered = pd.Categorical(["A", "B"], ["A", "B", "dropped"])
    assert conversions_by_row(filtered, [50, 90], 900).recommendation["action"] == "ship"


@pytest.mark.parametrize(("a", "b"), [(-0.3, 2.0), (0.1, -2.5), (-40, -30)])
def test_a_lift_is_over_the_controls_size(a, b):
    found = jg.abtest({"arm": ["A", "B"], "y": [a, b], "se": 0.4}, arm="arm", control="A", value="y", se="se", seed=0)
    control, other = np.random.default_rng(0).normal([[a], [b]], 0.4, (2, 10**6))
    row = found.to_dict()["table"][1]
    assert row["lift"] == pytest.approx(np.median((other - control) / abs(control)), rel=0.05)
    assert ("with a difference" in found.reading) == ("difference" in row) == (abs(a) < 1)
    assert found.differences["B"].interval() == pytest.approx(stats.norm(b - a, 0.4 * 2**0.5).interval(0.95), rel=1e-3)


@pytest.mark.parametrize(
    ("buyers", "visitors", "options", "action", "arm"),
    [
        ([9, 5], 120, {"lift_prior": "Normal(0.01, 0.003)"}, "keep testing", "B"),
        ([5, 9], 120, {"lift_prior": "Normal(-0.01, 0.003)"}, "keep testing", "A"),
        ([5, 5], 120, {"lift_prior": "Normal(0, 0.001)"}, "keep testing", None),
        ([10, 0], [100_000, 20], {"shares": {"A": 5000, "B": 1}}, "keep testing", "B"),  # Beta(1, 1) favours B
        ([500, 600], 10_000, {"lift_prior": "Normal(0, 0.005)"}, "ship", "B"),
        ([250_000, 251_000], 5e6, {}, "keep testing", "B"),  # z is 1.45
        ([250_000, 248_500], 5e6, {}, "ship", "A"),
        ([250_000, 250_050], 5e6, {}, "equivalent", "B"),
        ([250_000, 200_000, 249_950], 5e6, {}, "equivalent", "A"),
        ([250_000, 260_000, 260_010], 5e6, {}, "ship", "C"),
        ([250_000, 250_050], 5e6, {"best": "lowest"}, "equivalent", "A"),
    ],
)
def test_an_action_needs_evidence_from_the_data(buyers, visitors, options, action, arm):
    found = conversions(buyers, visitors, **options, seed=0).recommendation
    assert found["action"] == action and arm in (None, found["arm"])
    assert found["expected_loss"] < found["threshold"]


def test_a_history_with_a_few_large_lifts_lets_another_through():
    random = np.random.default_rng(0)
    lifts = random.normal(0, np.where(np.arange(120) % 12, 0.004, 0.08))
    found = jg.abtest(lift=-0.2, se=0.02, past={"lift": random.normal(lifts, 0.005), "se": 0.005})
    assert found.lifts["variant"].median() == pytest.approx(-0.2, abs=0.01)  # the true population gives −0.188
    assert "conflict" not in found.reading
    assert "conflicts with the data" in jg.abtest(lift=-0.2, se=0.02, lift_prior="Normal(0, 0.02)").reading


def test_a_default_prior_leaves_a_huge_lift_alone():
    assert jg.abtest(lift=6, se=0.8).lifts["variant"].mean() == pytest.approx(6, rel=0.001)


@pytest.mark.parametrize("kind", ["refunds", "no zeros", "losses"])
def test_values_of_other_kinds_follow_the_sample(kind):
    random = np.random.default_rng(0)
    spend = random.gamma(1, 30, (6000, 2)) * (random.random((6000, 2)) < (1 if kind == "no zeros" else 0.3))
    spend *= np.where(random.random(spend.shape) < {"refunds": 0.05, "no zeros": 0, "losses": 0.6}[kind], -1, 1)
    found = jg.abtest({"arm": [1, 2] * 6000, "y": spend.ravel()}, arm="arm", control=1, value="y", seed=0)
    assert found.estimate.mean() == pytest.approx(spend.mean(0), abs=0.1 * stats.sem(spend).min())
    assert found.estimate.sd() == pytest.approx(stats.sem(spend), rel=0.04)


def test_revenue_with_no_buyers():
    found = jg.abtest({"arm": list("AB") * 50, "y": [0] * 99 + [8]}, arm="arm", control="A", value="y")
    assert found.reading.startswith("Keep testing.")


def test_mistakes():
    with pytest.raises(jg.JigoError, match="1 arm with data"):
        conversions([1], 10)
    with pytest.raises(jg.JigoError, match="no entry for the arm 'B'"):
        conversions([1, 2], 10, shares={"A": 1})
    with pytest.raises(jg.JigoError, match="one result"):
        conversions([1, 2], 10, value="k")


def test_tiny_figures_read_plainly():
    test = jg.abtest({"arm": ["A", "B"], "k": 5, "n": 10**7}, arm="arm", control="A", successes="k", trials="n")
    assert "about 0% (" in test.reading
    assert "0.0000500%" in str(test)
