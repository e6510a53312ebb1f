"""Rows that the data mark as censored."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg


@jg.model
def churn(months, active):
    jg.observe(months, jg.Censored(jg.Exponential(rate=jg.prior("rate", jg.Gamma(1, rate=10))), right=active))


@jg.model
def churn_by_a_bound(months, active):
    life = jg.Exponential(rate=jg.prior("rate", jg.Gamma(1, rate=10)))
    jg.observe(months, jg.Censored(life, upper=jg.where(active, months, np.inf)))


def customers(count, seed, shape=1.0):
    rng = np.random.default_rng(seed)
    life, followed = 50 * rng.weibull(shape, count), rng.uniform(1, 72, count)
    return {"months": np.minimum(life, followed), "active": life > followed}


def gamma_of(rows):
    return 1 + np.sum(~rows["active"]), 10 + rows["months"].sum()


def log_evidence(rows):
    shape, rate = gamma_of(rows)
    return special.gammaln(shape) - shape * np.log(rate) + np.log(10)


def some(rows, which):
    return {name: column[which] for name, column in rows.items()}


@pytest.mark.parametrize("model", [churn, churn_by_a_bound])
def test_a_censored_exponential_is_conjugate(model):
    post = jg.fit(model, rows := customers(200, 1))
    shape, rate = gamma_of(rows)
    assert post["rate"].distribution.family == "Gamma"
    assert (post["rate"].mean(), post["rate"].sd()) == approx((shape / rate, shape**0.5 / rate), rel=1e-12)
    assert float(post.log_evidence()) == approx(log_evidence(rows))


@pytest.mark.parametrize("model", [churn, churn_by_a_bound])
def test_a_check_passes_the_true_model_and_fails_a_wrong_one(model):
    right, wrong = (jg.fit(model, customers(1500, 2, shape), seed=1) for shape in (1, 2.5))
    for statistic in (np.mean, np.std, np.median):
        assert right.check(statistic, draws=200, seed=1).tail > 0.02
    assert wrong.check(lambda y: np.mean(y < 10), draws=200, seed=1).tail == 0


def test_a_prediction_is_of_the_true_value_and_needs_no_flag():
    post = jg.fit(churn, rows := customers(200, 3))
    shape, rate = gamma_of(rows)
    for new in ({}, {"active": [True]}):
        assert post.predict(new)["months"].mean() == approx(rate / (shape - 1), rel=1e-6)


def test_rows_are_scored_by_what_was_recorded():
    rows = customers(30, 4)
    expected = [log_evidence(rows) - log_evidence(some(rows, np.arange(30) != row)) for row in range(30)]
    assert jg.fit(churn, rows).loo().pointwise == approx(expected)
    first = some(rows, slice(20))
    found = jg.fit(churn, first, seed=1).log_predictive(some(rows, slice(20, None)))
    assert found.joint == approx(log_evidence(rows) - log_evidence(first))
    each = [log_evidence(some(rows, [*range(20), row])) - log_evidence(first) for row in range(20, 30)]
    assert found.rows == approx(each, abs=0.03)


def test_an_update_of_a_saved_fit_equals_one_fit(tmp_path):
    rows = customers(60, 5)
    jg.fit(churn, some(rows, slice(40))).save(tmp_path / "churn.jigo")
    post = jg.load(tmp_path / "churn.jigo").update(some(rows, slice(40, None)))
    shape, rate = gamma_of(rows)
    assert post["rate"].mean() == approx(shape / rate, rel=1e-12)


@pytest.mark.parametrize("data", [{}, {"active": [True, False, True]}])
def test_a_simulated_table_has_no_censored_row(data):
    table = jg.simulate(churn, data, values={"rate": 0.1}, rows=3, seed=1).table()
    assert table["active"].tolist() == [False] * 3
    assert jg.fit(churn, table)["rate"].mean() == approx(4 / (10 + table["months"].sum()))


def test_a_simulated_table_inverts_a_formula():
    @jg.model
    def m(months, status):
        jg.observe(months, jg.Censored(jg.Exponential(rate=1), right=status == "active"))

    assert jg.simulate(m, {"status": ["active", "left"]}, seed=1).table()["status"].tolist() == ["left", "left"]


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_left_right_and_intervals_against_a_grid(method):
    y, end = np.array([0.3, -1.0, 2.0, 0.5, 1.0, 1.5]), np.array([0.3, -1.0, 2.0, 1.5, np.inf, 1.75])
    rows = {"y": y, "end": end, "low": [0, 1, 0, 0, 0, 0], "high": [0, 0, 1, 0, 0, 0]}

    @jg.model
    def m(y, end, low, high):
        jg.observe(y, jg.Censored(jg.Normal(jg.prior("mu", jg.Normal(0, 3)), 1), left=low, right=high, up_to=end))

    d = stats.norm(mu := np.linspace(-5, 6, 4001))
    density = stats.norm.pdf(mu, 0, 3) * d.pdf(0.3) * d.cdf(-1) * d.sf(2) * (d.cdf(1.5) - d.cdf(0.5)) * d.sf(1)
    density *= d.cdf(1.75) - d.cdf(1.5)
    post = jg.fit(m, rows, seed=1, method=method)
    assert post["mu"].mean() == approx(np.average(mu, weights=density), abs=1e-6 if method == "auto" else 0.05)
    assert post.check(np.mean, draws=200, seed=1).tail > 0.1


def test_a_censored_count_includes_its_record():
    @jg.model
    def m(k, more):
        jg.observe(k, jg.Censored(jg.Poisson(3), right=more))

    found = jg.fit(m, {"k": [2, 4], "more": [False, True]}).log_evidence()
    assert float(found) == approx(stats.poisson.logpmf(2, 3) + stats.poisson.logsf(3, 3))


def test_a_left_censored_record_may_lie_above_an_unknown_end():
    @jg.model
    def m(y, low):
        jg.observe(y, jg.Censored(jg.Uniform(0, jg.prior("top", jg.Uniform(0, 10))), left=low))

    top = np.linspace(1, 10, 90001)
    expected = np.average(top, weights=np.minimum(4 / top, 1) / top)
    assert jg.fit(m, {"y": [1, 4], "low": [0, 1]}, seed=1)["top"].mean() == approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"high": [0, 2]}, "right is 2 in row 1"),
        ({"low": [0, 1], "high": [0, 1]}, "in row 1: a row cannot be censored on both"),
        ({"end": [1, 1]}, "is 2 in row 1, but up_to is only 1"),
        ({"y": [1, None]}, "missing in row 1, where up_to is 3"),
        ({"y": [-1, 2], "end": [-0.5, 3]}, "is -1 in row 0"),
    ],
)
def test_bad_marks_name_their_row(change, words):
    @jg.model
    def m(y, end, low, high):
        jg.observe(y, jg.Censored(jg.Exponential(rate=1), left=low, right=high, up_to=end))

    with pytest.raises(jg.JigoError, match=words):
        jg.fit(m, {"y": [1, 2], "end": [1, 3], "low": 0, "high": 0} | change)


def test_marks_stand_only_around_an_observation():
    marked = lambda flag: jg.Censored(jg.Normal(0, 1), right=flag)  # noqa: E731
    for attempt in (
        lambda: marked(True),
        lambda: jg.model(lambda flag: jg.prior("a", marked(flag), per=jg.rows)),
        lambda: jg.model(lambda y, flag: jg.observe(y, jg.Truncated(marked(flag), lower=0))),
    ):
        with pytest.raises(jg.JigoError, match="stands only directly"):
            attempt()


def test_a_fit_that_ignores_the_marks_is_not_compared():
    @jg.model
    def careless(months):
        jg.observe(months, jg.Exponential(rate=jg.prior("rate", jg.Gamma(1, rate=10))))

    rows = customers(20, 6)
    with pytest.raises(jg.JigoError, match="is censored in"):
        jg.compare({"a": jg.fit(churn, rows), "b": jg.fit(careless, rows)})
