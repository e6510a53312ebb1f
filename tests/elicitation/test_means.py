import pytest

import jigo as jg


def test_the_parameters_are_exact():
    assert jg.prior_from_mean(jg.Beta, 0.1, 20) == jg.Beta(2, 18)
    assert jg.prior_from_mean(jg.Beta, 0.07, 100) == jg.Beta(7, 93)
    assert jg.prior_from_mean(jg.Beta, 0.999999, 1e6) == jg.Beta(999999, 1)
    assert jg.prior_from_mean(jg.Gamma, 1.1, 3) == jg.Gamma(3.3, rate=3)
    assert jg.prior_from_mean(jg.Normal, 170, 4, sd=10) == jg.Normal(170, 5)
    assert jg.prior_from_mean(jg.Dirichlet, [0.7, 0.2, 0.1], 10) == jg.Dirichlet([7, 2, 1])
    assert jg.prior_from_mean(jg.Dirichlet, {"b": 0.75, "a": 0.25}, 8) == jg.Dirichlet({"b": 6, "a": 2})


def test_the_weight_counts_as_observations():
    @jg.model
    def heights(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.prior_from_mean(jg.Normal, 170, 3, sd=10)), 10))

    assert jg.fit(heights, {"y": [190]})["mu"].mean() == pytest.approx((3 * 170 + 190) / 4)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((jg.Beta, 10, 20), {}, "write 0.1 for 10%"),
        ((jg.Beta, 0.1, 0), {}, "weight is 0"),
        ((jg.Beta, [0.1, 0.2], 5), {}, "one number"),
        ((jg.Beta, 0.1, 5), {"sd": 1}, "Leave out sd"),
        ((jg.Gamma, -1, 5), {}, "positive"),
        ((jg.Normal, 0, 5), {}, "sd="),
        ((jg.Dirichlet, [0.5, 0.4], 5), {}, "add up to 1"),
        ((jg.LogNormal, 1, 5), {}, "prior_from_range"),
    ],
)
def test_bad_input(arguments, options, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.prior_from_mean(*arguments, **options)
