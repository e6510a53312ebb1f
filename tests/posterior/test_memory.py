"""Answers about long plates cost what the answers do."""

import numpy as np
from pytest import approx
from scipy import stats

import jigo as jg
from jigo.model import bind
from jigo.planner import Density
from jigo.posterior import drawing
from jigo.posterior.marginals import marginals


def test_a_long_prediction_is_summarised_in_blocks(monkeypatch):
    @jg.model
    def robust(x, y):
        jg.observe(y, jg.StudentT(4, jg.prior("b", jg.Normal(0, 1)) * x, 1))

    for module in (drawing, marginals):
        monkeypatch.setattr(module, "MOST_AT_ONCE", 40_000)
        monkeypatch.setattr(module, "BLOCK", 40_000)
    post = jg.fit(robust, {"x": [1, 2, 3], "y": [1, 2, 3]}, method="nuts", draws=250, check=False, seed=0)
    y = post.predict({"x": np.linspace(0, 1, 200)})["y"]
    with monkeypatch.context() as patch:
        patch.setattr(drawing, "MOST_NUMBERS", 50_000)  # a quarter of all draws by all rows
        found = y.summary().to_dict()
    assert found["mean"] == approx(post["b"].mean() * np.linspace(0, 1, 200))
    assert found["mcse"] == approx(post["b"].summary().to_dict()["mcse"][0] * np.linspace(0, 1, 200))


def test_a_few_huge_counts_do_not_slow_all_the_others():
    @jg.model
    def ads(shown, clicks):
        jg.observe(clicks, jg.BetaBinomial(shown, jg.prior("a", jg.LogNormal(0, 1)), 40))

    rng = np.random.default_rng(0)
    shown = np.append(rng.integers(1, 100, 5000), [10**5, 10**6])
    clicks = rng.binomial(shown, rng.beta(2, 40, len(shown)))
    density = Density(bind(ads, {"shown": shown, "clicks": clicks}).joint)
    value = jg.expr.evaluate(density.log_density, density.split(np.array([[0.5]])))
    assert value == approx(stats.betabinom.logpmf(clicks, shown, np.exp(0.5), 40).sum() + stats.norm.logpdf(0.5))
    assert density.work < len(shown)
