"""post.update against formulas, and against one fit on all the rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import jigo as jg
from jigo.diagnostics import mcse_mean
from jigo.storage.updating import Batch, adding


@jg.model
def demand(shop, days, orders):
    rate = jg.prior("rate", jg.Gamma(2, rate=1), per=shop)
    jg.observe(orders, jg.Poisson(days * rate[shop]))


@jg.model
def line(x, y):
    a, b = jg.prior("a", jg.Flat()), jg.prior("b", jg.Flat())
    jg.observe(y, jg.Normal(a + b * x, 0.5))


@jg.model
def robust(g, x, y):
    tau, b = jg.prior("tau", jg.HalfNormal(1)), jg.prior("b", jg.Normal(0, 2))
    a = jg.prior("a", jg.Normal(0, tau), per=g)
    jg.observe(y, jg.StudentT(4, a[g] + b * x, 1))


def sales(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    shop, days = rng.choice(list("abcdef"), rows), rng.integers(1, 9, rows) / 4
    return pd.DataFrame({"shop": shop, "days": days, "orders": rng.poisson(3 * days)})


def updated(model, table, cuts, **options):
    first, *rest = (table.iloc[rows] for rows in np.split(np.arange(len(table)), cuts))
    post = jg.fit(model, first, **options)
    for batch in rest:
        post = post.update(batch, seed=options.get("seed"))
    return post


@pytest.mark.parametrize("seed", range(3))
def test_rates_in_any_order_and_batching_are_exact(seed):
    table = sales()
    post = updated(demand, table.sample(frac=1, random_state=seed), np.sort(np.random.default_rng(seed).choice(60, 5)))
    totals = table.groupby("shop").sum()
    assert post["rate"].labels == list("abcdef")
    assert post["rate"].distribution == jg.Gamma(2 + totals.orders.values, rate=1 + totals.days.values)
    assert len(post.fit.record.counts) == 6
    assert "from 60 rows" in str(post.summary())


def test_the_evidence_is_that_of_each_row_given_those_before():
    table = sales().assign(shop="a")
    shape, rate = 2 + table.orders.cumsum() - table.orders, 1 + table.days.cumsum() - table.days
    expected = stats.nbinom.logpmf(table.orders, shape, rate / (rate + table.days)).sum()
    assert float(updated(demand, table, [10, 30]).log_evidence()) == approx(expected, rel=1e-12)


def test_a_huge_offset_costs_no_digits_and_the_statistics_do_not_grow():
    rng = np.random.default_rng(0)
    x = 1.7e9 + rng.normal(size=300)
    table = pd.DataFrame({"x": x, "y": 3e9 + 2 * (x - 1.7e9) + rng.normal(0, 0.5, 300)})
    post = updated(line, table, np.arange(10, 300, 10))
    x, y = table.x - 1.7e9, table.y - 3e9
    assert post["b"].mean() == approx(np.polyfit(x, y, 1)[0], rel=1e-11)
    assert post["b"].sd() == approx(0.5 / np.sqrt(300 * np.var(x)), rel=1e-11)
    assert len(post.fit.record.statistics["y"].arrays["cell"]) == 3


@jg.model
def pooled_rates(shop, orders):
    mean, size = jg.prior("mean", jg.Beta(1, 1)), jg.prior("size", jg.Gamma(2, rate=0.1))
    p = jg.prior("p", jg.Beta(mean * size, (1 - mean) * size), per=shop)
    jg.observe(orders, jg.Binomial(20, p[shop]))


@jg.model
def pooled_lines(shop, days, orders):
    tau, sigma = jg.prior("tau", jg.HalfNormal(1)), jg.prior("sigma", jg.HalfNormal(2))
    a, b = jg.prior("a", jg.Normal(0, tau), per=shop), jg.prior("b", jg.Normal(0, 5))
    jg.observe(orders, jg.Normal(a[shop] + b * days, sigma))


@jg.model
def spreads(shop, orders):
    variance = jg.prior("variance", jg.InverseGamma(3, 4), per=shop)
    mu = jg.prior("mu", jg.Normal(1, variance=4 * variance), per=shop)
    jg.observe(orders, jg.Normal(mu[shop], variance=variance[shop]))


@jg.model
def choices(shop, orders):
    jg.observe(shop, jg.Categorical(jg.prior("p", jg.Dirichlet(1), per=shop)))


@jg.model
def either(shop, days, orders):
    is_high = jg.prior("is_high", jg.Bernoulli(0.5), per=shop)
    jg.observe(orders, jg.Normal(days * jg.where(is_high[shop], 3.2, 2.8), 2))


@jg.model
def ratings(shop, orders):
    eta = jg.prior("b", jg.Normal(0, 1)) * (shop == "c")
    jg.observe(orders, jg.OrderedLogistic(eta, np.linspace(-2, 4, 20)))


MODELS = [pooled_rates, pooled_lines, spreads, choices, either, ratings]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_statistics_are_solved_as_the_rows_would_be(model):
    table = sales().sort_values("shop", ascending=False)
    post, whole = updated(model, table, [40]), jg.fit(model, table)
    assert post.fit.record.counts is not None
    for name in whole:
        assert post[name].method == whole[name].method != "monte carlo"
        assert post[name].mean() == approx(whole[name].mean(), rel=1e-5, abs=1e-6)
    assert jg.bayes_factor(post, whole).log == approx(0, abs=1e-5)


def outliers(rows=240):
    rng = np.random.default_rng(1)
    g, x = np.append(rng.integers(1, 6, rows - 1), 0), rng.normal(size=rows)
    return pd.DataFrame({"g": g, "x": x, "y": g / 3 + x + rng.standard_t(4, rows)})


def assert_agree(a, b):
    for name in a:
        error = np.hypot(mcse_mean(a[name].draws), mcse_mean(b[name].draws))
        assert (abs(a[name].mean() - b[name].mean()) < 4.5 * error).all()
        assert a[name].sd() == approx(b[name].sd(), rel=0.2)


def test_a_sampled_model_keeps_its_rows_and_starts_warm():
    post, whole = updated(robust, outliers(), [220], seed=1, method="nuts"), jg.fit(robust, outliers(), seed=2)
    assert "warm_start" in post.explain().codes
    assert post.fit.record.counts is None
    assert_agree(post, whole)


def test_rows_that_move_the_posterior_far_start_it_cold():
    more = outliers().assign(y=lambda table: table.y + 30 * table.x)
    post = jg.fit(robust, outliers(20), seed=1).update(more, seed=1)
    assert "warm_start" not in post.explain().codes
    assert post["b"].mean() == approx(31, abs=0.5)


@pytest.mark.parametrize("method", ["nuts", pytest.param("gibbs", marks=pytest.mark.long)])
def test_an_update_keeps_the_method(method):
    post = updated(demand, sales(), [40], method=method, chains=2, seed=1)
    draws = post["rate"].draws
    assert (post["rate"].method, len(draws)) == ("monte carlo", 2)
    assert (abs(post["rate"].mean() - jg.fit(demand, sales())["rate"].mean()) < 4.5 * mcse_mean(draws)).all()


def test_a_long_table_of_repeated_rows_is_counted(monkeypatch):
    @jg.model
    def overdispersed(orders):
        jg.observe(orders, jg.NegativeBinomial(mean=jg.prior("mean", jg.HalfNormal(5)), dispersion=3))

    monkeypatch.setattr(adding, "MOST_ROWS", 50)
    assert updated(overdispersed, sales(50), [30]).fit.record.counts is None
    post, whole = updated(overdispersed, sales(), [30]), jg.fit(overdispersed, sales())
    assert len(post.fit.record.counts) == sales().orders.nunique()
    assert post["mean"].mean() == approx(whole["mean"].mean())
    assert jg.bayes_factor(post, whole).log == approx(0, abs=1e-7)


def test_summaries_stay_as_the_first_fit_froze_them():
    @jg.model
    def centred(x, y):
        jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(0, y.max())) * (x - x.mean()), 1))

    post = jg.fit(centred, {"x": [1, 3], "y": [0, 2]}).update({"x": [5], "y": [4]}).update({"x": [6], "y": [9]})
    precision = 1 / 4 + 1 + 1 + 9 + 16
    assert post["b"].mean() == approx((2 + 12 + 36) / precision)
    assert post.predict({"x": 3})["y"].mean() == approx(post["b"].mean())


def test_unknowns_for_each_row_and_group_covariates():
    @jg.model
    def latent(g, u, y):
        a = jg.prior("a", jg.Normal(u.per(g), 1), per=g)
        jg.observe(y, jg.Normal(jg.prior("z", jg.Normal(a[g], 1), per=jg.rows), 1))

    post = jg.fit(latent, {"g": "b", "u": 3, "y": 6}).update({"g": "a", "u": 0, "y": 3})
    assert post["a"].mean() == approx([1, 4])
    assert post["z"].mean() == approx([5, 2])
    with pytest.raises(jg.JigoError, match="constant within each g"):
        post.update({"g": "a", "u": 1, "y": 3})


def test_a_categoricals_order_and_a_matrixs_names_carry_over():
    @jg.model
    def wide(size, X, y):
        a, b = jg.prior("a", jg.Normal(0, 1), per=size), jg.prior("b", jg.Normal(0, 1), per=X.columns)
        jg.observe(y, jg.Normal(a[size] + X @ b, 1))

    size = pd.Categorical(["small"], ["small", "large"])
    post = jg.fit(wide, {"size": size, "X": {"p": 1, "q": 0}, "y": 3})
    post = post.update({"size": "huge", "X": {"q": 1, "p": 0}, "y": 6})
    assert post["a"].labels == ["small", "large", "huge"]
    assert post["b"].mean() == approx([1, 2])
    with pytest.raises(jg.JigoError, match=r"were \['p', 'q'\] in the fit"):
        post.update({"size": "huge", "X": {"q": 1, "r": 0}, "y": 6})


def test_batches_are_listed_and_never_counted_twice():
    table = sales()
    first = jg.fit(demand, table, batch="mon")
    table["orders"] = 0  # a fit holds a copy
    second = first.update(sales(5), batch=2).update(sales(0))
    assert second.history == [Batch("mon", 60), Batch("2", 5), Batch(None, 0)]
    assert second["rate"].distribution == jg.fit(demand, pd.concat([sales(), sales(5)]))["rate"].distribution
    assert first.history == [Batch("mon", 60)]
    with pytest.raises(jg.JigoError, match="'mon' is already in this posterior"):
        second.update(table, batch="mon")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shop": ["a", "B "]}, "only in case or spaces"),
        ({"shop": [1, 2]}, "held text"),
        ({"shop": ["a", None]}, "missing value in row 1"),
        ({"orders": [1, 2.5]}, "2.5 in row 1"),
        ({"days": [1, 0]}, "in row 1.*exposure of 0"),
    ],
)
def test_bad_rows_are_refused(change, message):
    with pytest.raises(jg.JigoError, match=message):
        jg.fit(demand, sales()).update({"shop": "a", "days": 1, "orders": [1, 1]} | change)


def test_a_fault_is_placed_among_the_new_rows_where_rows_are_kept():
    @jg.model
    def logistic(x, y):
        jg.observe(y, jg.Bernoulli(logit=jg.prior("b", jg.Normal(0, 1)) * x))

    with pytest.raises(jg.JigoError, match="7 in row 1"):
        jg.fit(logistic, {"x": [1, 2, 3], "y": 1}).update({"x": 1, "y": [0, 7]})


def test_what_needs_rows_asks_for_them():
    table = sales()
    post, whole = updated(demand, table, [30]), jg.fit(demand, table)
    for ask in (post.loo, post.normality, lambda: post.check(np.max)):
        with pytest.raises(jg.JigoError, match="kept only their statistics"):
            ask()
    for wrong in (table[:30], table.assign(days=table.days.values[::-1]), table.assign(shop="new")):
        with pytest.raises(jg.JigoError, match="are not the 60"):
            post.check(np.max, rows=wrong)
    assert post.check(np.max, rows=table[::-1]).observed == table.orders.max()
    assert float(post.loo(rows=table)) == approx(float(whole.loo()))
    assert float(post.bic()) == approx(float(whole.bic()))
    assert post.mle().estimates["rate"] == approx(whole.mle().estimates["rate"], rel=1e-5)
    assert "kept only their" in " ".join(str(jg.compare({"a": post, "b": whole})).split())
    assert "kept only their" not in " ".join(str(jg.compare({"a": post, "b": whole}, rows=table)).split())
    assert "observed_data" not in post.to_arviz()
    with pytest.raises(jg.JigoError, match="different values"):
        jg.bayes_factor(post, jg.fit(demand, table.assign(orders=table.orders + 1)))
