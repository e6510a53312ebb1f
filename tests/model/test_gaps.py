"""Missing predictors."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg

B = np.linspace(-3, 7, 4001)[:, None]


@jg.model
def line(x, y):
    b = jg.prior("b", jg.Normal(0, 3))
    jg.observe(y, jg.Normal(b * x, 1))
    jg.observe(x, jg.Normal(0, 1))


def rows_of_a_line(count=24, gaps=(1, 5, 6, 20)):
    rng = np.random.default_rng(1)
    x = rng.normal(size=count)
    y, x[list(gaps)] = 2 * x + rng.normal(size=count), np.nan
    return {"x": x, "y": y}


def log_terms(rows):
    """Of each row, at each slope."""
    x, y = rows["x"], rows["y"]
    whole = stats.norm.logpdf(y, B * x) + stats.norm.logpdf(x)
    return np.where(np.isnan(x), stats.norm.logpdf(y, 0, np.sqrt(1 + B * B)), whole)


def log_evidence(terms):
    return special.logsumexp(terms.sum(1) + stats.norm.logpdf(B[:, 0], 0, 3)) + np.log(B[1, 0] - B[0, 0])


def weights_of(rows):
    return special.softmax(log_terms(rows).sum(1) - B[:, 0] ** 2 / 18)


def some(rows, which):
    return {name: column[which] for name, column in rows.items()}


def test_normal_gaps_are_integrated_out_and_labelled_by_row():
    post, b = jg.fit(line, rows := rows_of_a_line(), seed=1), B[:, 0]
    assert list(post["x"].labels) == [1, 5, 6, 20]
    assert post.missing == {"x": 4, "y": 0}
    assert post["b"].mean() == approx(weights_of(rows) @ b, abs=1e-8)
    assert post["x"][20].mean() == approx(weights_of(rows) @ (b * rows["y"][20] / (1 + b * b)), abs=1e-6)
    assert float(post.log_evidence()) == approx(log_evidence(log_terms(rows)), abs=1e-6)
    assert "x[20]" in str(post)
    assert post.explain() and post.check(np.std, response="y", draws=100, seed=1).tail > 0.05


def test_a_sampler_agrees():
    post = jg.fit(line, rows := rows_of_a_line(), seed=1, method="nuts")
    assert post["b"].mean() == approx(weights_of(rows) @ B[:, 0], abs=0.03)


def test_each_row_is_left_out_with_its_own_gap():
    terms = log_terms(rows := rows_of_a_line())
    expected = [log_evidence(terms) - log_evidence(np.delete(terms, row, 1)) for row in range(24)]
    post = jg.fit(line, rows, seed=1)
    assert post.loo().pointwise == approx(expected, abs=0.05)
    assert post.loo(rows=rows).pointwise == approx(expected, abs=0.05)


@pytest.mark.parametrize("gaps", [(1, 5, 20), (20,), (1,)])
def test_an_update_of_a_saved_fit_equals_one_fit(tmp_path, gaps):
    rows = rows_of_a_line(gaps=gaps)
    jg.fit(line, some(rows, slice(12)), seed=1).save(tmp_path / "line.jigo")
    post = jg.load(tmp_path / "line.jigo").update(some(rows, slice(12, None)), seed=1)
    assert list(post["x"].labels) == list(gaps)
    assert post["b"].mean() == approx(weights_of(rows) @ B[:, 0], abs=1e-8)


def test_a_gap_in_a_new_row_is_drawn():
    post, b = jg.fit(line, rows := rows_of_a_line(), seed=1), B[:, 0]
    mean, square = weights_of(rows) @ b, weights_of(rows) @ b**2
    y = post.predict({"x": [1.0, None]}, seed=1)["y"]
    assert y.mean() == approx([mean, 0], abs=0.1)
    assert y.sd() == approx(np.sqrt([1 + square - mean**2, 1 + square]), rel=0.05)
    new = {"x": np.array([1.0, np.nan]), "y": np.array([2.0, 1.0])}
    assert post.log_predictive(new, seed=1).rows == approx(np.log(weights_of(rows) @ np.exp(log_terms(new))), abs=0.06)


def test_a_new_gap_that_a_later_predictor_speaks_of_is_refused():
    @jg.model
    def chain(x, z, y):
        jg.observe(x, jg.Normal(0, 1))
        jg.observe(z, jg.Normal(x, 1))
        jg.observe(y, jg.Normal(x + z + jg.prior("a", jg.Normal(0, 1)), 1))

    post = jg.fit(chain, {"x": [None, 1, None], "z": [2, None, None], "y": None})
    assert post["x"].mean() == approx([1, 0], abs=1e-9)
    assert post["z"].sd() == approx([1, 2**0.5], abs=1e-9)
    assert post.predict({"x": [None, 1], "z": [None, 1]}, seed=1)["y"].sd() == approx([7**0.5, 2**0.5], rel=0.05)
    with pytest.raises(jg.JigoError, match="x is missing in row 1, where z is known"):
        post.predict({"x": [0, None], "z": [1, 1]})


@pytest.mark.parametrize(
    "mean", [lambda plan: jg.table({"a": 0, "b": 0, "c": 2})[plan], lambda plan: 2 * (plan == "c")]
)
def test_a_missing_label_is_summed_out(mean):
    @jg.model
    def m(plan, y):
        jg.observe(plan, jg.Categorical({"a": 0.2, "b": 0.3, "c": 0.5}))
        jg.observe(y, jg.Normal(mean(plan), 1))

    post = jg.fit(m, {"plan": ["a", None, "c", None], "y": [0, 1.5, 2, -1]})
    for row, y in ((1, 1.5), (3, -1)):
        joint = np.array([0.2, 0.3, 0.5]) * stats.norm.pdf(y, [0, 0, 2])
        assert (post["plan"][row] == "c").mean() == approx(joint[2] / joint.sum(), abs=1e-9)


def test_a_missing_key_of_an_unknown():
    @jg.model
    def m(smokes, y):
        effect = jg.prior("effect", jg.Normal(0, 2), per=smokes)
        jg.observe(smokes, jg.Bernoulli(0.3))
        jg.observe(y, jg.Normal(effect[smokes], 1))

    y = np.array([0.1, 2.2, 1.7, -0.4])
    post = jg.fit(m, {"smokes": [0, 1, None, 0], "y": y}, seed=1)
    keys = np.array([[0, 1, 0, 0], [0, 1, 1, 0]])
    joint = [
        p * stats.multivariate_normal.pdf(y, None, np.eye(4) + 4 * (k == k[:, None]))
        for p, k in zip((0.7, 0.3), keys, strict=True)
    ]
    assert post["smokes"][2].mean() == approx(joint[1] / sum(joint), abs=1e-6)


@jg.model
def funnel(clicks, buys):
    jg.observe(clicks, jg.Binomial(10, jg.prior("p", jg.Beta(1, 1))))
    jg.observe(buys, jg.Binomial(clicks, 0.5))


def test_equal_rows_with_gaps_keep_their_own_unknowns():
    post = jg.fit(funnel, {"clicks": [None, None, 4], "buys": [3, 3, 2]}).update({"clicks": [4], "buys": [2]})
    p = np.linspace(0, 1, 10001)
    weights = (stats.binom.pmf(4, 10, p) * stats.binom.pmf(3, 10, p / 2)) ** 2
    assert post["p"].mean() == approx(np.average(p, weights=weights))


def test_statistics_refuse_a_gap():
    post = jg.fit(funnel, {"clicks": [5, 4], "buys": [3, 2]})
    with pytest.raises(jg.JigoError, match=r"clicks is missing in row 1.*Fit all the rows"):
        post.update({"clicks": [1, None], "buys": [1, 2]})


def test_groups_with_gaps_are_fitted_each_by_itself():
    rows = rows_of_a_line() | {"g": np.arange(24) // 12}
    fits = jg.fit_each(line, rows, by="g", seed=1)
    assert fits[1]["b"].mean() == approx(weights_of(some(rows, slice(12, None))) @ B[:, 0], abs=1e-8)


def test_the_error_for_a_missing_predictor_points_here():
    model = jg.model(lambda x, y: jg.observe(y, jg.Normal(x, 1)))
    with pytest.raises(jg.JigoError, match=r"row 1.*jg.observe\(x, …\)"):
        jg.fit(model, {"x": [1, None], "y": [1, 2]})


@jg.model
def sticky(t, y):
    time = jg.timeline(t)
    jg.observe(y, jg.Normal(jg.prior("c", jg.Normal(0, 1)) + 0.8 * jg.lag(y.per(time), along=time, fill=0)[t], 1))


def test_gaps_in_a_lagged_response(tmp_path):
    y = np.array([0.5, np.nan, np.nan, 1.9, 2.4, np.nan, np.nan])
    gains = np.linalg.inv(np.eye(7) - 0.8 * np.eye(7, k=-1))
    cov, seen = gains @ (np.eye(7) + 1) @ gains.T, ~np.isnan(y)
    weights = np.linalg.solve(cov[np.ix_(seen, seen)], cov[seen]).T
    mean, sd = weights @ y[seen], np.sqrt(np.diag(cov - weights @ cov[seen]).clip(0))
    jg.fit(sticky, {"t": [3, 2, 1, 0], "y": y[3::-1]}, seed=1).save(tmp_path / "sticky.jigo")
    post = jg.load(tmp_path / "sticky.jigo").update({"t": [4, 5], "y": y[4:6]}, seed=1)
    assert list(post["y"].labels) == [1, 2, 5]
    assert post["y"].mean() == approx(mean[[2, 1, 5]], abs=0.08)
    assert post["y"].sd() == approx(sd[[2, 1, 5]], rel=0.08)
    ahead = post.predict({"t": [6]}, seed=1)["y"][0]
    assert (ahead.mean(), ahead.sd()) == approx((mean[6], sd[6]), abs=0.12)
    expected = stats.multivariate_normal.logpdf(y[seen], None, cov[np.ix_(seen, seen)])
    assert float(post.log_evidence()) == approx(expected, abs=0.03)
    assert post.check(np.mean, seed=1).tail > 0.05 and "y[5]" in str(post) and post.explain()


def test_a_gap_in_a_lagged_count():
    @jg.model
    def m(t, k):
        time = jg.timeline(t)
        jg.observe(k, jg.Binomial(6, 0.1 + 0.1 * jg.lag(k.per(time), along=time, fill=0)[t]))

    k = np.arange(7)
    weights = stats.binom.pmf(k, 6, 0.3) * stats.binom.pmf(5, 6, 0.1 + 0.1 * k)
    assert jg.fit(m, {"t": [0, 1, 2], "k": [2, None, 5]})["k"][1].mean() == approx(
        np.average(k, weights=weights), abs=0.1
    )


def test_gaps_in_a_matrix(tmp_path):
    @jg.model
    def m(X, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 1)) + X["u"] - 2 * X["v"], 1))
        jg.observe(X, jg.MultivariateNormal(0, cov=[[1, 0.6], [0.6, 1]]))

    table = np.array([[np.nan, 1, -1], [0.5, 0.2, 1], [np.nan, np.nan, 2], [1, np.nan, 0.5]])
    gains = np.array([[1, 0], [0, 1], [1, -2]])
    is_y = np.tile([0, 0, 1], 4)
    cov = np.kron(np.eye(4), gains @ [[1, 0.6], [0.6, 1]] @ gains.T) + np.diag(is_y) + np.outer(is_y, is_y)
    seen = ~np.isnan(cells := table.ravel())
    mean = (cov[:, seen] @ np.linalg.solve(cov[np.ix_(seen, seen)], cells[seen])).reshape(4, 3)
    rows = [{"X": {"u": part[:, 0], "v": part[:, 1]}, "y": part[:, 2]} for part in (table[:2], table[2:])]
    jg.fit(m, rows[0], seed=1).save(tmp_path / "m.jigo")
    post = jg.load(tmp_path / "m.jigo").update(rows[1], seed=1)
    assert list(post["X"].labels[0]) == [0, 2, 3]
    assert post["X"].mean() == approx(mean[[0, 2, 3], :2], abs=0.06)
    expected = stats.multivariate_normal.logpdf(cells[seen], None, cov[np.ix_(seen, seen)])
    assert float(post.log_evidence()) == approx(expected, abs=0.03)
    for plug_in in (None, "map", "mean"):
        y = post.predict({"X": {"u": 1, "v": 0}}, plug_in=plug_in)["y"]
        assert y.mean() == approx(1 + post["a"].mean(), abs=0.06)
    assert "X[2, " in str(post)
    with pytest.raises(jg.JigoError, match="missing value in row 0"):
        post.predict(rows[0])
    with pytest.raises(jg.JigoError, match="has gaps"):
        post.loo()


def test_a_regression_on_a_matrix_with_gaps_agrees_with_one_on_its_columns():
    @jg.model
    def wide(X, y):
        jg.observe(X, jg.MultivariateNormal(0, cov=[[1]]))
        jg.observe(y, jg.Normal(X @ jg.prior("b", jg.Normal(0, 3), per=X.columns), 1))

    rows = rows_of_a_line()
    post = jg.fit(wide, {"X": rows["x"][:, None], "y": rows["y"]}, seed=1)
    assert post["b"][0].mean() == approx(weights_of(rows) @ B[:, 0], abs=0.03)
