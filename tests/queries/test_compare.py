"""The comparison of several fits."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

Y = np.random.default_rng(0).normal(size=50)
Y += 0.45 - Y.mean()


def fitted(prior, y=Y):
    @jg.model
    def mean(y):
        jg.observe(y, jg.Normal(jg.prior("mu", prior) if prior else 0, 1))

    return jg.fit(mean, {"y": y})


def test_a_vague_prior_makes_the_evidence_disagree_with_the_rest():
    table = jg.compare({"zero": fitted(None), "free": fitted(jg.Normal(0, 1000))})
    assert table.best == {"evidence": "zero", "BIC": "free", "LOO": "free"}
    assert table.disagree and "DISAGREE" in str(table)
    odds = stats.norm.pdf(0.45, 0, math.sqrt(1e6 + 1 / 50)) / stats.norm.pdf(0.45, 0, math.sqrt(1 / 50))
    assert table["free"]["probability"] == approx(odds / (1 + odds))
    gaps = stats.norm.logpdf(Y) - stats.norm.logpdf(Y, (Y.sum() - Y) / 49, math.sqrt(50 / 49))
    assert table["zero"]["loo_difference"] == approx(gaps.sum())
    assert table["zero"]["loo_difference_error"] == approx(math.sqrt(50) * gaps.std(ddof=1))


def test_a_figure_that_does_not_apply_is_empty_and_explained():
    table = jg.compare({"zero": fitted(None), "flat": fitted(jg.Flat())})
    assert table["flat"]["log_evidence"] is table["zero"]["probability"] is None
    assert "improper" in table.reasons["flat", "evidence"] and "improper" in str(table)
    assert table.best == {"BIC": "flat", "LOO": "flat"} and not table.disagree
    assert list(table.to_frame()["model"]) == ["zero", "flat"]


def test_bad_input_is_refused():
    post = fitted(None)
    for fits, reason in (
        ({"a": post, "b": fitted(None, Y[1:])}, "different rows"),
        ({"a": post, "b": fitted(None, np.exp(Y))}, "different values"),
        ([post, post], "by name"),
        ({"a": post, "b": 3}, "got a int"),
    ):
        with pytest.raises(jg.JigoError, match=reason):
            jg.compare(fits)
    with pytest.raises(jg.JigoError, match="a label for each"):
        jg.compare({"a": post, "b": post}, by=[1, 2])


@pytest.mark.parametrize("family", [lambda p: jg.Binomial(9, p), jg.Poisson, lambda p: jg.Normal(p, 2)])
def test_an_updated_fit_compares_as_one_fit_does(family):
    @jg.model
    def share(y):
        jg.observe(y, family(jg.prior("p", jg.Beta(1, 1))))

    data = {"y": [0, 1, None, 2, 0, 0] * 8}
    whole, updated = jg.fit(share, data, seed=0), jg.fit(share, {"y": data["y"][:6]}).update({"y": data["y"][6:]}, 0)
    table = jg.compare({"whole": whole, "updated": updated}, rows=data)
    assert table["updated"]["bic"] == approx(table["whole"]["bic"])
    assert abs(table["updated"]["loo"] - table["whole"]["loo"]) <= 1e-9 + 6 * whole.loo().mcse
    assert updated.normality(data).sandwich == approx(whole.normality().sandwich, rel=1e-4)


@jg.model
def slope(x, y):
    jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(0, 1)) * x, 1))


@jg.model
def own_means(y):
    jg.observe(y, jg.Normal(jg.prior("m", jg.Normal(0, 1), per=jg.rows), 1))


def test_rows_in_another_order_are_the_same_data_but_are_not_paired_blindly():
    data = {"x": np.arange(50) / 50, "y": np.append(np.nan, Y[1:])}
    backwards = {name: each[::-1] for name, each in data.items()}
    fits = {"a": jg.fit(slope, data), "b": jg.fit(slope, backwards)}
    assert jg.bayes_factor(*fits.values()).log == approx(0, abs=1e-9)
    assert "different orders" in jg.compare(fits).reasons["b", "LOO"]
    paired = jg.compare(fits, rows=data)
    assert [paired[name]["loo_difference_error"] for name in fits] == approx([0, 0], abs=1e-9)
    with pytest.raises(jg.JigoError, match="different rows"):
        jg.bayes_factor(fits["a"], jg.fit(slope, data | {"y": backwards["y"]}))
    by_row = jg.fit(own_means, data)
    assert float(by_row.loo(rows=data)) == approx(stats.norm.logpdf(Y[1:], 0, 2**0.5).sum())
    with pytest.raises(jg.JigoError, match="in their order"):
        by_row.loo(rows=backwards)


def test_leaders_that_are_tied_do_not_disagree():
    # The mean is 0.25, or 1.8 standard errors from 0. That suits the evidence and BIC of zero, and barely LOO of free.
    y = Y - 0.2
    table = jg.compare({"zero": fitted(None, y), "free": fitted(jg.Normal(0, 1000), y)})
    gaps = stats.norm.logpdf(y, (y.sum() - y) / 49, math.sqrt(50 / 49)) - stats.norm.logpdf(y)
    assert 0 < gaps.sum() < 2 * math.sqrt(50) * gaps.std(ddof=1)
    assert table.best == {"evidence": "zero", "BIC": "zero", "LOO": "free"} and table.tied["LOO"] == ["zero"]
    assert not table.disagree and "DISAGREE" not in str(table)
    # Two priors give one likelihood, so BIC has no favourite.
    table = jg.compare({"wide": fitted(jg.Normal(0, 9)), "narrow": fitted(jg.Normal(0, 1))})
    assert table.tied["BIC"] and table.best["evidence"] == "narrow" and not table.disagree
