"""Prediction: labels old and new, frozen summaries, and responses that feed others."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import jigo as jg
from jigo.diagnostics import mcse_mean


def assert_mean(quantity, expected):
    draws = quantity.draws.astype(float)
    assert np.all(abs(draws.mean((0, 1)) - expected) <= 4.5 * np.nan_to_num(mcse_mean(draws)) + 1e-12)


@jg.model
def groups(g, y):
    a = jg.prior("a", jg.Normal(10, 2), per=g)
    jg.observe(y, jg.Normal(a[g], 2))


@pytest.fixture(scope="module", params=["auto", "nuts"])
def post(request):
    return jg.fit(groups, {"g": ["m", "z"], "y": [0, 20]}, seed=1, method=request.param)


def test_a_new_label_is_drawn_once_for_all_of_its_rows(post):
    new = post.predict({"g": ["z", "b", "m", "b", "c"]})
    assert new.new_labels == {"g": ["b", "c"]}
    assert_mean(new["y"], [15, 10, 5, 10, 10])
    assert_mean((new["y"][1] - 10) * (new["y"][3] - 10), 4)
    assert_mean((new["y"][1] - 10) * (new["y"][4] - 10), 0)
    assert np.array_equal(new["a"]["z"].draws, post["a"]["z"].draws)


def test_unused_categories_are_not_new_labels(post):
    new = post.predict({"g": pd.Categorical(["z", "m"], ["z", "other", "m"])})
    assert new.new_labels == {}
    assert_mean(new["y"], [15, 5])


@pytest.mark.parametrize(("rows", "words"), [({"g": "M "}, "case or spaces"), ({"g": 1}, "type"), ({"h": 1}, "'g'")])
def test_suspicious_rows_are_refused(post, rows, words):
    with pytest.raises(jg.JigoError, match=words):
        post.predict(rows)


def test_a_flat_prior_has_no_population():
    model = jg.model(lambda g, y: jg.observe(y, jg.Normal(jg.prior("a", jg.Flat(), per=g)[g], 1)))
    with pytest.raises(jg.JigoError, match="no population"):
        jg.fit(model, {"g": "a", "y": 1}).predict({"g": "b"})


def test_no_rows_give_the_prior_and_no_new_rows_give_nothing():
    post = jg.fit(groups, {"g": [], "y": []}, seed=1)
    assert_mean(post.predict({"g": ["a"]})["y"], 10)
    assert post.predict({"g": []})["y"].draws.shape == (4, 1000, 0)


def test_summaries_of_data_are_frozen_in_a_model_with_no_unknowns():
    model = jg.model(lambda x, y: jg.observe(y, jg.Normal((x - x.mean()) / x.sd() + x.max() + y.min(), 1)))
    assert jg.fit(model, {"x": [1, 5], "y": [2, 7]}).predict({"x": [7, 9]})["y"].mean() == approx([9, 10])


def test_a_new_group_takes_its_covariate_and_its_parent():
    @jg.model
    def nested(state, county, u, y):
        s = jg.prior("s", jg.Normal({"x": 100, "w": 200, "new": 300}, 1e-3), per=state)
        a = jg.prior("a", jg.Normal(s[state.per(county)] + u.per(county), 1e-3), per=county)
        jg.observe(y, jg.Normal(a[county], 1))

    post = jg.fit(nested, {"state": ["x", "w"], "county": [5, 6], "u": [1, 2], "y": [101, 202]}, seed=1)
    assert_mean(post.predict({"county": [6, 5]})["y"], [202, 101])
    rows = {"state": ["new", "x", "x"], "county": [1, 2, 5], "u": [3, 4, 1]}
    assert_mean(post.predict(rows)["y"], [303, 104, 101])
    with pytest.raises(jg.JigoError, match="constant within each county"):
        post.predict(rows | {"u": 9})


def test_new_labels_on_crossed_and_union_plates():
    @jg.model
    def league(home, away, day, y):
        team = jg.plate("team", home, away)
        form = jg.prior("form", jg.Normal(0, 1), per=(day, team))
        jg.observe(y, jg.Normal(form[day, home] - form[day, away], 1))

    first, second = dt.date(2024, 1, 2), dt.date(2024, 1, 1)
    post = jg.fit(league, {"home": "b", "away": "c", "day": first, "y": 3}, seed=1)
    new = post.predict({"home": ["c", "b", "b"], "away": ["b", "a", "c"], "day": [first, first, second]})
    assert new.new_labels == {"day": [second], "team": ["a"]}
    assert_mean(new["y"], [-2, 1, 0])


def test_a_new_group_draws_a_correlated_vector():
    @jg.model
    def slopes(store, y):
        term = jg.plate("term", ["p", "q"])
        u = jg.prior("u", jg.MultivariateNormal([1, 2], cov=[[1, 0.8], [0.8, 1]]), per=(store, term))
        jg.observe(y, jg.Normal(u[store, "p"], 1))

    u = jg.fit(slopes, {"store": "z", "y": 3}, seed=1).predict({"store": "a"})["u"]
    assert_mean(u, [[2, 2.8], [1, 2]])
    assert_mean((u["a", "p"] - 1) * (u["a", "q"] - 2), 0.8)


def test_a_matrix_is_matched_by_name_in_new_rows():
    @jg.model
    def line(X, y):
        jg.observe(y, jg.Normal(X @ jg.prior("b", jg.Normal([1, 100], 1), per=X.columns), 1))

    post = jg.fit(line, {"X": {"b": [0], "a": [0]}, "y": 0}, seed=1)
    assert_mean(post.predict({"X": {"a": [1], "b": [2]}})["y"], 102)


def test_a_drawn_response_feeds_another_by_its_label():
    @jg.model
    def chain(size, kind, y):
        jg.observe(size, jg.Categorical({10: 0.25, 20: 0.75}))
        jg.observe(kind, jg.Categorical({"b": 0.9, "a": 0.1}))
        jg.observe(y, jg.Normal(size + 100 * (kind == "a"), 1))

    post = jg.fit(chain, {"size": 10, "kind": "a", "y": 0}, seed=1)
    new = post.predict()
    assert_mean(new["y"], 27.5)
    assert_mean(new["size"], 17.5)
    assert set(new["kind"].draws.flat) == {"a", "b"}
    assert_mean(post.predict({"size": 20, "kind": "b"})["y"], 20)


def test_a_response_in_its_own_parameters_must_be_given():
    model = jg.model(lambda y, no: jg.observe(y, jg.Binomial(y + no, jg.prior("p", jg.Beta(1, 1)))))
    with pytest.raises(jg.JigoError, match="no column 'y'"):
        jg.fit(model, {"y": 1, "no": 2}).predict({"no": 2})


def test_ordered_categories_and_counts_keep_their_labels():
    @jg.model
    def survey(rating, counts):
        jg.observe(rating, jg.OrderedLogistic(0, [0, np.log(3)]))
        jg.observe(counts, jg.Multinomial(4, jg.prior("p", jg.Dirichlet({"z": 1, "a": 3}))))

    data = {"rating": pd.Categorical(["mid"], ["low", "mid", "high"], ordered=True), "counts": {"a": 4, "z": 0}}
    new = jg.fit(survey, data, seed=1).predict()
    assert_mean(new["rating"] == "low", 0.5)
    assert_mean(new["counts"][0, "z"], 0.5)


def test_an_unknown_per_row_is_drawn_afresh():
    model = jg.model(lambda y: jg.observe(y, jg.Normal(jg.prior("e", jg.Normal(0, 1), per=jg.rows), 1)))
    post = jg.fit(model, {"y": [None, 10]}, seed=1)
    assert_mean(post["e"], [0, 5])
    assert_mean(post.predict()["y"], 0)


@pytest.mark.parametrize("family", [lambda s: jg.Normal(0, s), jg.Poisson, lambda s: jg.Gamma(2, rate=s)])
def test_a_parameter_that_is_invalid_on_a_new_row_is_refused(family):
    @jg.model
    def loose(x, y):
        b = jg.prior("b", jg.Normal(0, 0.1))
        jg.observe(y, family(1 + b * x + b * b))

    post = jg.fit(loose, {"x": np.linspace(0, 1, 20), "y": np.arange(20) % 3 + 1}, seed=0, method="nuts")
    assert np.isfinite(post.predict({"x": [0.5, 1]})["y"].mean()).all()
    with pytest.raises(jg.JigoError, match=r"y is invalid in row 1.*jg\.exp"):
        post.predict({"x": [0.5, -500]})
    with pytest.raises(jg.JigoError, match="y is invalid in row 0"):
        jg.simulate(loose, {"x": [500]}, seed=0)
