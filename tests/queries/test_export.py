import datetime as dt

import narwhals as nw
import numpy as np
import pytest

import jigo as jg

DAYS = [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]


@jg.model
def sales(shop, day, y):
    mu = jg.prior("mu", jg.Normal(0, 1))
    a = jg.prior("a", jg.Normal({"Åre": 100, "東京": 200}, 1), per=shop)
    b = jg.prior("b", jg.Normal(a, 1), per=(day, shop))
    jg.observe(y, jg.Normal(mu + b[day, shop], 1))


@pytest.fixture(scope="module")
def post():
    data = {"shop": ["東京", "Åre", "Åre"], "day": [DAYS[1], *DAYS], "y": [200, None, 100]}
    return jg.fit(sales, data, seed=1, method="nuts")


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_frames(post, backend):
    draws = nw.from_native(post.to_frame(backend))
    assert draws.columns[:5] == [".chain", ".draw", "mu", "a[Åre]", "a[東京]"]
    assert np.array_equal(draws["b[2024-01-01, 東京]"].to_numpy(), post["b"][DAYS[0], "東京"].draws.ravel())
    table = nw.from_native(post.summary().to_frame(backend))
    assert table["label"].to_list()[:3] == [None, "Åre", "東京"]
    assert np.round(table["mean"].to_numpy(), -2).tolist() == [0, 100, 200, 100, 200, 100, 200]


def test_arviz_keeps_labels_and_agrees_on_diagnostics(post):
    import arviz_stats

    tree = post.to_arviz()
    b = tree.posterior["b"]
    assert b.dims == ("chain", "draw", "day", "shop")
    assert np.array_equal(b.sel(day="2024-01-01", shop="東京"), post["b"][DAYS[0], "東京"].draws)
    assert tree.observed_data["y"].to_series().to_dict() == {0: 200, 2: 100}
    assert tree.sample_stats["diverging"].shape == b.shape[:2]
    assert float(arviz_stats.ess(tree)["mu"]) == pytest.approx(post.summary("mu").to_dict()["ess_bulk"][0])


def test_arviz_with_matrices_names_that_clash_and_labelled_outcomes():
    @jg.model
    def awkward(colour):
        jg.prior("corr", jg.LKJ(1), per=jg.plate("corr", ["a", "b"]))
        jg.prior("draw", jg.Normal(0, 1), per=jg.plate("chain", 2))
        jg.observe(colour, jg.Categorical(jg.prior("p", jg.Dirichlet(1), per=colour)))

    tree = jg.fit(awkward, {"colour": ["red", "blue"]}, draws=10).to_arviz()
    assert tree.posterior["corr"].shape == (4, 10, 2, 2)
    assert tree.posterior["draw_"].dims == ("chain", "draw", "chain_dim")
    assert tree.posterior["p"].coords["colour_dim"].values.tolist() == ["blue", "red"]
    assert tree.observed_data["colour"].values.tolist() == ["red", "blue"]


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_predicted_labels_and_empty_plates(backend):
    @jg.model
    def colours(g, colour):
        jg.prior("a", jg.Normal(0, 1), per=g)
        jg.observe(colour, jg.Categorical({"red": 1, "blue": 0}))

    post = jg.fit(colours, {"g": [], "colour": []}, draws=5)
    assert nw.from_native(post.to_frame(backend)).shape == (20, 2)
    assert nw.from_native(post.predict().to_frame(backend))["colour[0]"].to_list() == ["red"] * 20


def test_names_that_would_share_a_column_are_refused():
    model = jg.model(lambda: (jg.prior("a[0]", jg.Normal(0, 1)), jg.prior("a", jg.Normal(0, 1), per=jg.plate("k", 1))))
    with pytest.raises(jg.JigoError, match=r"a\[0\]"):
        jg.fit(model, {}).to_frame()
