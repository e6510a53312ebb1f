"""Each way of writing a model gives the log density that SciPy does."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.model import bind

normal = stats.norm.logpdf
HOUSES = {"county": ["Örebro", "東京", "Aitkin", "東京"], "floor": [0, 1, 1, 0], "y": [1.0, 0.5, -0.2, 2.0]}


@jg.model
def radon(county, floor, y):
    a = jg.prior("a", jg.Normal(0, 2), per=county)
    b = jg.prior("b", jg.Normal(0, 1))
    jg.observe(y, jg.Normal(a[county] + b * floor, 0.7))


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_every_kind_of_table(table, log_joint):
    a = np.array([0.1, 0.2, 0.3])
    rows = normal(HOUSES["y"], a[[1, 2, 0, 2]] + 0.4 * np.array(HOUSES["floor"]), 0.7)
    data = table({**HOUSES, "unused": [None, "x", "y", "z"]})
    assert log_joint(radon, data, a=a, b=0.4) == approx(normal(a, 0, 2).sum() + normal(0.4) + rows.sum())


def test_a_categorical_gives_its_order_and_its_unused_labels(log_joint):
    data = {"county": pd.Categorical(["z", "m"], ["z", "none", "m"]), "floor": 0, "y": [1, 2]}
    assert bind(radon, data).layout.axes["county"].labels == ["z", "none", "m"]
    expected = normal([1, 2, 3], 0, 2).sum() + normal(0) + normal([1, 2], [1, 3], 0.7).sum()
    assert log_joint(radon, data, a=[1, 2, 3], b=0) == approx(expected)


def test_crossed_plates_declared_in_both_orders(log_joint):
    @jg.model
    def crossed(row, col, y):
        a = jg.prior("a", jg.Normal(0, 1), per=row)
        b = jg.prior("b", jg.Normal({"p": 1, "r": 3, "q": 2}, 1), per=col)
        c = jg.prior("c", jg.Normal(a + b, 1), per=(col, row))
        d = jg.prior("d", jg.Normal(c, [[1, 2, 3], [4, 5, 6]]), per=(row, col))
        jg.observe(y, jg.Normal(d[row, col] + c["q", row] + c[:, 7][col], 1))

    a, b, c = np.array([0.1, 0.2]), np.array([1.0, 0, -1]), np.arange(6.0).reshape(3, 2)
    d, i, j = c.T**2 / 10, [1, 0, 0], [0, 1, 2]
    data = {"row": pd.Categorical([7, 5, 5]), "col": pd.Categorical(["p", "q", "r"]), "y": [1, 2, 3]}
    expected = normal(a).sum() + normal(b, [1, 2, 3]).sum() + normal(c, b[:, None] + a).sum()
    expected += normal(d, c.T, [[1, 2, 3], [4, 5, 6]]).sum() + normal([1, 2, 3], d[i, j] + c[1, i] + c[j, 1]).sum()
    assert log_joint(crossed, data, a=a, b=b, c=c, d=d) == approx(expected)


def test_a_union_plate(log_joint):
    @jg.model
    def league(home, away, won):
        skill = jg.prior("skill", jg.Normal(0, 1), per=jg.plate("team", home, away))
        jg.observe(won, jg.Bernoulli(logit=skill[home] - skill[away]))

    data, skill = {"home": ["c", "b"], "away": ["a", "c"], "won": [True, False]}, np.array([0.1, 0.5, -0.3])
    expected = normal(skill).sum() + stats.bernoulli.logpmf([1, 0], special.expit([-0.4, 0.8])).sum()
    assert log_joint(league, data, skill=skill) == approx(expected)


def test_group_covariates_and_nested_keys(log_joint):
    @jg.model
    def nested(state, county, u, y):
        s = jg.prior("s", jg.Normal(0, 1), per=state)
        a = jg.prior("a", jg.Normal(s[state.per(county)] + 2 * u.per(county), 1), per=county)
        jg.observe(y, jg.Normal(a[county], 1))

    data = {"state": ["x", "w", "x", "w"], "county": [1, 3, 1, 2], "u": [0.5, 0.1, 0.5, 0.2], "y": [1, 2, 3, 4]}
    expected = normal([1, 2]).sum() + normal([5, 6, 7], [3, 1.4, 1.2]).sum() + normal([1, 2, 3, 4], [5, 7, 5, 6]).sum()
    assert log_joint(nested, data, s=[1, 2], a=[5, 6, 7]) == approx(expected)


def test_lists_and_dicts_inside_expressions(log_joint):
    @jg.model
    def scaled(X, y):
        v = jg.prior("v", jg.HalfNormal(1))
        b = jg.prior("b", jg.Normal({"x": v, "one": 5}, variance=v * [4, 1]), per=X.columns)
        jg.observe(y, jg.Normal((X - X.mean()) @ b + X @ [1, 10], 1))

    X, b = np.array([[1, 2.0], [3, 5]]), np.array([0.3, 0.4])
    expected = stats.halfnorm.logpdf(2) + normal(b, [5, 2], np.sqrt([8, 2])).sum()
    expected += normal([1, 2], (X - X.mean(0)) @ b + X @ [1, 10]).sum()
    assert log_joint(scaled, {"X": {"one": X[:, 0], "x": X[:, 1]}, "y": [1, 2]}, v=2, b=b) == approx(expected)


def test_a_list_runs_along_the_plate_that_it_is_combined_with(log_joint):
    @jg.model
    def square():
        g, k = jg.plate("g", 2), jg.plate("k", 2)
        m = jg.prior("m", jg.Normal(0, 1), per=g)
        jg.prior("u", jg.Normal(m * [1, 10], 1), per=(g, k))

    u = [[1, 2], [3, 4]]
    assert log_joint(square, {}, m=[1, 2], u=u) == approx(normal([1, 2]).sum() + normal(u, [[1], [20]]).sum())


def test_a_matrix_is_matched_by_its_column_names(log_joint):
    @jg.model
    def named(X, y):
        b = jg.prior("b", jg.Flat(), per=jg.plate("term", ["a", "b"]))
        jg.observe(y, jg.Normal(X @ b, 1))

    assert log_joint(named, {"X": pd.DataFrame({"b": [1], "a": [10]}), "y": 0}, b=[2, 3]) == approx(normal(23))


def test_a_missing_response_drops_only_its_own_term(log_joint):
    @jg.model
    def two(x, y, z):
        e = jg.prior("e", jg.Normal(0, 1), per=jg.rows)
        jg.observe(y, jg.Normal(e + (x - x.mean()) / x.sd(), 1))
        jg.observe(z, jg.Poisson(jg.exp(e)))
        jg.factor("pull", -(e**2) * x)

    x, e = np.array([1.0, 2, 6]), np.array([0.1, 0.2, 0.3])
    data = {"x": x, "y": [1, None, 3], "z": [np.nan, 2, 4]}
    expected = normal(e).sum() + normal([1, 3], (e + stats.zscore(x))[[0, 2]]).sum() - x @ e**2
    assert log_joint(two, data, e=e) == approx(expected + stats.poisson.logpmf([2, 4], np.exp(e[1:])).sum())
    assert bind(two, data).missing == {"y": 1, "z": 1}


def test_correlated_slopes(log_joint):
    @jg.model
    def slopes(store, price, y):
        first = jg.prior("first", jg.Normal(0, 1), per=jg.plate("term", ["intercept", "slope"]))
        term = jg.plate("term", ["intercept", "slope"])
        sd = jg.prior("sd", jg.HalfNormal(1), per=term)
        corr = jg.prior("corr", jg.LKJ(2), per=term)
        u = jg.prior("u", jg.MultivariateNormal(first + np.array([0, 1]), sd=sd, corr=corr), per=(store, term))
        jg.observe(y, jg.Normal(u[store, "intercept"] + u[store, "slope"] * price + corr["slope", "intercept"], 1))

    u, sd, corr = np.array([[1, 2], [3, 4.0]]), np.array([1, 2]), np.array([[1, 0.3], [0.3, 1]])
    expected = normal([0.5, 0]).sum() + stats.halfnorm.logpdf(sd).sum() + stats.beta(2, 2, -1, 2).logpdf(0.3)
    expected += stats.multivariate_normal([0.5, 1], np.outer(sd, sd) * corr).logpdf(u).sum()
    expected += normal([0, 1], [11.3, 7.3]).sum()
    data = {"store": ["b", "a"], "price": [2, 3], "y": [0, 1]}
    assert log_joint(slopes, data, first=[0.5, 0], sd=sd, corr=corr, u=u) == approx(expected)


def test_covariances_from_constant_matrices(log_joint):
    times = np.array([0.0, 1, 3])
    gaps, lower = abs(times[:, None] - times), np.tril(np.arange(1.0, 10).reshape(3, 3))

    @jg.model
    def process(t, y):
        time = jg.plate("time", times)
        length = jg.prior("length", jg.HalfNormal(1))
        f = jg.prior("f", jg.MultivariateNormal(0, cov=jg.exp(-gaps / length) + 0.1 * np.eye(3)), per=time)
        jg.observe(y, jg.Normal((lower @ f)[t] + 2 * (f @ lower)[t], 1))

    f = np.array([0.1, -0.2, 0.4])
    expected = stats.halfnorm.logpdf(2) + stats.multivariate_normal(cov=np.exp(-gaps / 2) + 0.1 * np.eye(3)).logpdf(f)
    expected += normal([1, 2], (lower @ f + 2 * f @ lower)[[2, 0]]).sum()
    assert log_joint(process, {"t": [3, 0], "y": [1, 2]}, length=2, f=f) == approx(expected)


def test_a_matrix_as_a_dict_of_dicts(log_joint):
    @jg.model
    def pair(Y):
        r = jg.prior("r", jg.Uniform(-1, 1))
        cov = {"b": {"a": r, "b": 4}, "a": {"b": r, "a": 1}}
        jg.observe(Y, jg.MultivariateNormal({"a": 1, "b": 2}, cov=cov))

    expected = math.log(0.5) + stats.multivariate_normal([1, 2], [[1, 0.5], [0.5, 4]]).logpdf([[0, 5], [1, 6]]).sum()
    assert log_joint(pair, {"Y": {"b": [5, 6], "a": [0, 1]}}, r=0.5) == approx(expected)


def test_a_dirichlet_names_outcomes_that_no_row_shows(log_joint):
    @jg.model
    def colours(colour, counts):
        p = jg.prior("p", jg.Dirichlet({"red": 1, "blue": 2, "green": 3}))
        jg.observe(colour, jg.Categorical(p))
        jg.observe(counts, jg.Multinomial(6, p))

    p = [0.2, 0.3, 0.5]
    data = {"colour": ["blue", None, "red"], "counts": {"green": 1, "red": 2, "blue": 3}}
    expected = stats.dirichlet.logpdf(p, [1, 2, 3]) + math.log(0.06) + 3 * stats.multinomial.logpmf([2, 3, 1], 6, p)
    assert log_joint(colours, data, p=p) == approx(expected)


def test_shares_for_each_group_around_shared_ones(log_joint):
    @jg.model
    def shops(shop, choice):
        mean = jg.prior("mean", jg.Dirichlet({3: 1, 1: 2}))
        p = jg.prior("p", jg.Dirichlet(5 * mean), per=shop)
        jg.observe(choice, jg.Categorical(p[shop]))

    mean, p = np.array([0.4, 0.6]), [[0.1, 0.9], [0.7, 0.3]]
    expected = stats.dirichlet.logpdf(mean, [1, 2]) + sum(stats.dirichlet.logpdf(each, 5 * mean) for each in p)
    data = {"shop": ["a", "b"], "choice": [1, 3]}
    assert log_joint(shops, data, mean=mean, p=p) == approx(expected + math.log(0.9 * 0.7))


def test_softmax_regression_three_ways(log_joint):
    @jg.model
    def by_matrix(X, y):
        b = jg.prior("b", jg.Flat(), per=(X.columns, y))
        jg.observe(y, jg.Categorical(logits=X @ b))

    @jg.model
    def by_plate(x, y):
        b = jg.prior("b", jg.Flat(), per=(jg.plate("term", 2), y))
        jg.observe(y, jg.Categorical(logits=b[0] + b[1] * x))

    @jg.model
    def by_dict(x, y):
        b = jg.prior("b", jg.Flat(), per=(jg.plate("term", 2), jg.plate("kind", ["a", "b", "c"])))
        jg.observe(y, jg.Categorical(logits={k: b[0, k] + b[1, k] * x for k in "cab"}))

    X, b = np.array([[1, 0.5], [1, -1], [1, 2]]), np.array([[0, 1, 2], [0.3, -0.5, 0.1]])
    expected = special.log_softmax(X @ b, 1)[[0, 1, 2], [2, 0, 1]].sum()
    for model in (by_matrix, by_plate, by_dict):
        assert log_joint(model, {"X": X, "x": X[:, 1], "y": ["c", "a", "b"]}, b=b) == approx(expected)


@pytest.mark.parametrize(
    "rating",
    [
        [2, 0, 1],
        pd.Categorical(["high", "low", "mid"], ["low", "mid", "high"], ordered=True),
        pl.Series(["high", "low", "mid"], dtype=pl.Enum(["low", "mid", "high"])),
    ],
)
def test_ordered_logistic_and_the_factorial_of_sorted_draws(rating, log_joint):
    @jg.model
    def survey(x, rating):
        cuts = jg.prior("cuts", jg.Normal(0, 2), per=jg.plate("cut", 2), ordered=True)
        jg.observe(rating, jg.OrderedLogistic(x, cuts))

    x, s = [0.5, 1, -1], special.expit
    chances = [s(0.5 - 1), s(-1 - 1), s(1 + 1) - s(-1 + 1)]
    expected = math.log(2) + normal([-1, 1], 0, 2).sum() + np.log(chances).sum()
    assert log_joint(survey, {"x": x, "rating": rating}, cuts=[-1, 1]) == approx(expected)


def test_mixture_weights_from_a_dirichlet(log_joint):
    @jg.model
    def mixture(y):
        k = jg.plate("k", ["low", "high"])
        w = jg.prior("w", jg.Dirichlet([2, 3]), per=k)
        mu = jg.prior("mu", jg.Flat(), per=k)
        jg.observe(y, jg.Mixture(w, [jg.Normal(mu[each], 1) for each in k]))

    y = np.array([0.0, 2])
    expected = stats.beta.logpdf(0.3, 2, 3) + np.log(0.3 * stats.norm.pdf(y, -1) + 0.7 * stats.norm.pdf(y, 1)).sum()
    assert log_joint(mixture, {"y": y}, w=[0.3, 0.7], mu=[-1, 1]) == approx(expected)


def test_bounds_from_columns_and_unknowns(log_joint):
    @jg.model
    def bounded(limit, t, y):
        floor = jg.prior("floor", jg.Flat())
        jg.observe(t, jg.Censored(jg.Exponential(rate=2), upper=limit))
        jg.observe(y, jg.Truncated(jg.Normal(0, 1), lower=floor, upper=limit))

    data = {"limit": [2, np.inf], "t": [2, 3], "y": [0.5, 1]}
    expected = -4 + math.log(2) - 6 + stats.truncnorm.logpdf([0.5, 1], -1, [2, np.inf]).sum()
    assert log_joint(bounded, data, floor=-1) == approx(expected)
    assert log_joint(bounded, data, floor=0.6) == -np.inf


def test_comparisons_with_labels_and_numpy_functions(log_joint):
    @jg.model
    def switch(arm, day, hour, y):
        mean = (arm == "B") + 2 * (arm != "B") * (day >= "2024-03-02") + 4 * (day < dt.date(2024, 3, 2))
        jg.observe(y, jg.Normal(mean + np.where(hour % 12 > 3, np.sin(hour), 0), 1))

    days = [dt.date(2024, 3, 1), dt.date(2024, 3, 3)]
    data = {"arm": ["B", "A"], "day": days, "hour": [14, 16], "y": 0}
    assert log_joint(switch, data) == approx(normal([5, 2 + math.sin(16)]).sum())


def test_one_column_of_a_matrix_a_series_and_a_summary_with_gaps(log_joint):
    @jg.model
    def odds_and_ends(X, y):
        s = jg.prior("s", jg.Flat())
        jg.prior("b", jg.Normal(s * pd.Series({"b": 1, "a": 20}), 1), per=jg.plate("k", ["a", "b"]))
        jg.observe(y, jg.Normal(X["p"] + 10 * X[:, "q"] + y.mean(), 1))

    data = {"X": {"q": [1, 2, 3], "p": [4, 5, 6]}, "y": [1, None, 5]}
    assert log_joint(odds_and_ends, data, s=2, b=[0, 0]) == approx(normal([40, 2, 16, 34]).sum())


def test_a_series_as_a_parameter_is_read_by_label():
    import pandas as pd

    @jg.model
    def m():
        jg.prior("a", jg.Normal(pd.Series({"b": 1, "a": 20}), 1), per=jg.plate("k", ["a", "b"]))

    assert jg.fit(m, {})["a"].mean().tolist() == [20, 1]


def test_a_matrix_parameter_may_be_a_nested_list_of_unknowns():
    @jg.model
    def m():
        r = jg.prior("r", jg.Uniform(0.5, 0.7))
        jg.prior("u", jg.MultivariateNormal(0, cov=[[1, r], [r, 1]]), per=jg.plate("k", 2))

    u = jg.fit(m, {}, seed=1)["u"].draws.reshape(-1, 2)
    assert np.corrcoef(u.T)[0, 1] == pytest.approx(0.6, abs=0.05)


def test_a_probit_link_keeps_both_tails(log_joint):
    @jg.model
    def probit(x, y):
        jg.observe(y, jg.Bernoulli(special.ndtr(jg.prior("b", jg.Normal(0, 1)) * x)))

    rows = stats.norm.logcdf([0.5, -0.3, -50, -60])
    data = {"x": [0.5, 0.3, 50, -60], "y": [1, 0, 0, 1]}
    assert log_joint(probit, data, b=1) == approx(normal(1) + rows.sum(), rel=1e-12)
    assert not bind(probit, data).joint.factors  # the chance is proved to be valid, so it needs no guard
