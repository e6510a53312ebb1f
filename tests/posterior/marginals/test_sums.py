import numpy as np
import pytest
from scipy import stats

import jigo as jg
from jigo.posterior.marginals.sums import with_fewer_terms


@jg.model
def shops(shop, trials, wins):
    jg.observe(wins, jg.Binomial(trials, jg.prior("p", jg.Beta(1, 1), per=shop)[shop]))


def test_rows_with_one_chance_are_drawn_as_one():
    post = jg.fit(shops, {"shop": ["a", "b"], "trials": [10, 30], "wins": [7, 3]}, seed=1)
    total = post.predict({"shop": ["b", "a", "b"] * 4, "trials": [2, 5, 1] * 4}, seed=1)["wins"].sum()
    assert with_fewer_terms(total.marginals.value.expr, total.marginals.graph)[0].args[0].size == 2
    chances = np.convolve(stats.betabinom.pmf(range(21), 20, 8, 4), stats.betabinom.pmf(range(13), 12, 4, 28))
    # Four standard errors of a share of 200,000 draws.
    assert total.cdf(np.arange(33)) == pytest.approx(chances.cumsum(), abs=4 * 0.5 / 200_000**0.5)
