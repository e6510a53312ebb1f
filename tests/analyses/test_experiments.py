import numpy as np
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
