"""Each of many fits is the fit of that group's rows, whatever happens to the others."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import jigo as jg
from jigo.compiler import kernel


@jg.model
def demand(orders):
    jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2))))


@jg.model
def line(X, y):
    v = jg.prior("v", jg.InverseGamma(2, 1))
    a, b = jg.prior("a", jg.Normal(0, variance=v)), jg.prior("b", jg.Normal(0, variance=v), per=X.columns)
    jg.derived("twice", 2 * a)
    jg.observe(y, jg.Normal(a + X @ b, variance=v))


@jg.model
def centred(x, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(y.mean(), 1)) + jg.prior("b", jg.Normal(0, 1)) * (x - x.mean()), 1))


@jg.model
def by_shop(shop, orders):
    jg.observe(orders, jg.Poisson(jg.prior("rate", jg.Gamma(4, rate=2), per=shop)[shop]))


@jg.model
def logistic(X, won):
    jg.observe(won, jg.Bernoulli(logit=X @ jg.prior("b", jg.Normal(0, 1), per=X.columns)))


def table(sizes):
    rng = np.random.default_rng(0)
    sku = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(sku), 3))
    shop = pd.Series(rng.choice(list("pqrstuvw"), len(sku)), dtype="string")
    columns = {"x": x[:, 0], "y": x[:, 0] + x[:, 1] + sku, "orders": rng.poisson(3, len(sku)), "won": x[:, 2] > 0}
    return {"sku": sku, "shop": shop, "X": x + rng.normal(size=x.shape)} | columns


def only(data, *labels):
    return {name: column[np.isin(data["sku"], labels)] for name, column in data.items()}


@pytest.mark.parametrize(("model", "is_stacked"), [(demand, True), (line, True), (centred, False), (by_shop, False)])
def test_closed_forms_equal_separate_fits(model, is_stacked):
    data = table([1, 2, 5, 30, 12, 3, 9])
    with ThreadPoolExecutor(1) as pool:
        executor = Mock(spec=["submit"], wraps=pool)
        fits = jg.fit_each(model, data, by="sku", executor=executor)
    assert list(fits) == list(range(7)) and executor.submit.called != is_stacked
    frame = fits.to_frame()
    for sku in fits:
        alone = jg.fit(model, only(data, sku)).summary().to_dict()
        for found in (frame[frame.sku == sku].to_dict("list"), fits[sku].summary().to_dict()):
            assert (found["variable"], found["label"]) == (alone["variable"], alone["label"])
            assert all(found[name] == approx(alone[name]) for name in ("mean", "sd", "lower", "upper"))


def test_bad_groups_lose_no_other():
    orders = [*range(40)]
    orders[0], orders[17], orders[30] = -1, "many", None
    with pytest.warns(jg.JigoWarning, match="2 of 40 groups failed"):
        fits = jg.fit_each(demand, {"sku": [f"s{i:02}" for i in range(40)], "orders": orders}, by="sku", prob=0.5)
    assert list(fits.failures) == ["s00", "s17"] and len(fits) == 38 and "s00" not in fits and "2 FAILED" in repr(fits)
    with pytest.raises(jg.JigoError, match="orders is -1"):
        fits["s00"]
    with pytest.raises(KeyError, match="no group 's99'"):
        fits["s99"]
    frame = fits.to_frame("polars")
    assert frame["error"].is_not_null().arg_true().to_list() == [0, 17] and frame["mean"][30] == 2
    assert frame["upper"][39] == approx(stats.gamma(43, scale=1 / 3).ppf(0.75))


def test_text_is_no_ranking_in_a_group_either():
    @jg.model
    def rated(stars):
        jg.observe(stars, jg.OrderedLogistic(jg.prior("eta", jg.Normal(0, 1)), [-1, 1]))

    data = pd.DataFrame({"sku": 1, "stars": pd.Categorical(["poor", "fair", "good"])})
    with pytest.warns(jg.JigoWarning, match="has no order"):
        jg.fit_each(rated, data, by="sku")


def test_several_key_columns():
    data = pl.DataFrame({"a": ["x", "y", "x", "x"], "mean": [1, 1, 2, 1], "orders": [1, 2, 3, 4]})
    fits = jg.fit_each(demand, data, by=["a", "mean"])
    assert list(fits) == [("x", 1), ("x", 2), ("y", 1)] and fits["x", 1]["rate"].distribution == jg.Gamma(9, rate=4)
    assert fits.to_dict()["mean_"] == [1, 2, 1]
    assert not jg.fit_each(demand, data.head(0), by="a")


def test_sampled_fits_share_their_kernels_and_seeds_follow_the_label(monkeypatch):
    data = table([10, 47, 48, 127, 128, 400])
    monkeypatch.setattr(kernel, "_loaded", {})
    fits = jg.fit_each(logistic, data, by="sku", seed=1)
    assert len(kernel._loaded) == 2  # with the gradient, and without
    fewer, other = (jg.fit_each(logistic, only(data, 3, 5), by="sku", seed=seed) for seed in (1, 2))
    assert np.array_equal(fewer[3]["b"].draws, fits[3]["b"].draws)
    assert not np.array_equal(other[3]["b"].draws, fits[3]["b"].draws)
    for sku in (0, 5):
        alone = jg.fit(logistic, only(data, sku), seed=0).summary().to_frame()
        ours = fits.to_frame().query(f"sku == {sku}").reset_index()
        assert (abs(ours["mean"] - alone["mean"]) < 5 * np.hypot(ours.mcse, alone.mcse)).all()
        assert fits[sku]["b"].mean() == approx(ours["mean"].to_numpy())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "skew"}, "no column"),
        ({"by": 3}, "by is 3"),
        ({"executor": 4}, "executor is 4"),
        ({"draws": 0}, "draws"),
        ({"method": "best"}, "method"),
    ],
)
def test_mistakes_in_the_call_raise(options, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit_each(demand, table([2, 2]), **{"by": "sku"} | options)


def test_changing_the_table_afterwards_changes_no_fit():
    table = {"sku": np.arange(10) // 2, "orders": np.ones(10)}
    fits = jg.fit_each(demand, table, by="sku")
    table["orders"][:] = 50
    assert fits[0]["rate"].distribution == jg.Gamma(6, rate=4)


def test_a_file_is_read(tmp_path):
    (path := tmp_path / "sales.csv").write_text("sku,orders,note\n007,3,a\ntea,1,b\n007,2,c\n")
    assert jg.fit_each(demand, path, by="sku")["007"]["rate"].distribution == jg.Gamma(9, rate=4)
