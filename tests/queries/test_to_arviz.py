"""Each group against SciPy or a closed form, and ArviZ itself on the result."""

import datetime as dt
import warnings
import zoneinfo

import numpy as np
import pytest
import xarray
from pytest import approx
from scipy import stats

import jigo as jg

with warnings.catch_warnings(action="ignore"):
    import arviz as az

X = np.linspace(-1, 1, 40)
ROWS = {"x": X, "y": np.random.default_rng(0).poisson(np.exp(1 + X)), "shop": ["a", "b"] * 20}


@jg.model
def line(x, shop, y):
    a, b = jg.prior("a", jg.Normal(1, 0.5), per=shop), jg.prior("b", jg.Normal(0, 1))
    jg.observe(y, jg.Poisson(log_rate=a[shop] + b * x))


@jg.model
def level(y):
    jg.observe(y, jg.Poisson(jg.prior("rate", jg.Gamma(2, rate=1))))


@pytest.fixture(scope="module")
def post():
    return jg.fit(line, ROWS, seed=1)


def test_each_group(post):
    tree = post.to_arviz()
    assert tree.constant_data["shop"].values.tolist() == ROWS["shop"] and "y" not in tree.constant_data
    for unknowns, predictive in (tree.posterior, tree.posterior_predictive), (tree.prior, tree.prior_predictive):
        rates = np.exp(unknowns["a"].sel(shop=tree.constant_data["shop"]) + unknowns["b"] * tree.constant_data["x"])
        z = ((predictive["y"] - rates) / rates**0.5).values  # standard only if each row goes with its own draw
        assert abs(z.mean()) < 4.5 / z.size**0.5 and abs((z**2).mean() - 1) < 4.5 * (z**2).std() / z.size**0.5
    rates = np.exp(post["a"].draws[..., np.arange(40) % 2] + post["b"].draws[..., None] * X)
    assert tree.log_likelihood["y"].values == approx(stats.poisson.logpmf(ROWS["y"], rates))
    assert stats.kstest(tree.prior["a"].values.ravel(), stats.norm(1, 0.5).cdf).pvalue > 0.001


def test_arviz_scores_compares_and_plots(post):
    fits = {"line": post, "level": jg.fit(level, ROWS, seed=1)}
    is_old = az.__version__.startswith("0.")
    data = {name: az.from_datatree(each.to_arviz()) if is_old else each.to_arviz() for name, each in fits.items()}
    found = az.loo(data["line"])
    assert (found.elpd_loo if is_old else found.elpd) == approx(float(post.loo()), abs=0.15)
    assert az.compare(data).index[0] == "line"
    assert az.plot_ppc(data["line"], num_pp_samples=5) if is_old else az.plot_ppc_rootogram(data["line"])


@pytest.mark.parametrize("store", ["nc", "zarr"])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_any_name_and_any_label_survive_a_file(tmp_path, store):
    days = [dt.date(2027, 1, 4), dt.date(2027, 1, 5)]
    hours = [dt.datetime(2027, 1, 4, hour, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")) for hour in (9, 10)]

    @jg.model
    def awkward(day, hour, member, colour, y):
        effects = (jg.prior(f"I({k}/100)", jg.Normal(0, 1), per=x)[x] for k, x in enumerate((day, hour, member)))
        jg.observe(y, jg.Normal(sum(effects), 1))
        jg.observe(colour, jg.Categorical(jg.prior("p", jg.Dirichlet(1), per=colour)))

    rows = {"day": days, "hour": hours, "member": [True, False], "colour": ["赤", "blue"], "y": [1, None]}
    tree, path = jg.fit(awkward, rows, draws=20, seed=1).to_arviz(), tmp_path / f"fit.{store}"
    tree.to_zarr(path) if store == "zarr" else tree.to_netcdf(path, engine="h5netcdf")
    with xarray.open_datatree(path, engine="zarr" if store == "zarr" else "h5netcdf") as back:
        assert np.array_equal(back.posterior["I(0∕100)"].sel(day="2027-01-05"), tree.posterior["I(0∕100)"][..., 1])
        assert back.posterior["hour"].values[0] == np.datetime64("2027-01-04T00:00")
        assert back.observed_data["colour"].values.tolist() == ["赤", "blue"]
        assert back.log_likelihood["y"].shape == (4, 20, 1)


def test_a_fit_that_kept_only_statistics_takes_its_rows_again():
    post = jg.fit(level, {"y": [1, 2, 3]}).update({"y": [4, 4]})
    assert set(post.to_arviz().children) == {"posterior", "prior"}
    with pytest.raises(jg.JigoError, match="rows="):
        post.to_arviz(["log_likelihood"])
    logs = post.to_arviz(rows={"y": [1, 2, 3, 4, 4]}).log_likelihood["y"].values
    assert logs == approx(stats.poisson.logpmf([1, 2, 3, 4, 4], post["rate"].draws[..., None]))


def test_an_improper_prior_has_no_draws():
    post = jg.fit(jg.model(lambda y: jg.observe(y, jg.Normal(jg.prior("m", jg.Flat()), 1))), {"y": [1.0, 2.0]})
    assert "prior" not in post.to_arviz().children
    with pytest.raises(jg.JigoError, match="improper"):
        post.to_arviz("prior")


def test_groups_that_would_take_much_memory_wait_to_be_asked_for():
    with pytest.warns(jg.JigoWarning, match="groups="):
        tree = jg.fit(level, {"y": np.arange(100_000) % 4}).to_arviz()
    assert set(tree.children) == {"posterior", "prior", "observed_data"}


def test_missing_predictors_and_censored_rows():
    @jg.model
    def churn(x, months, active):
        jg.observe(x, jg.Normal(0, 1))
        jg.observe(months, jg.Censored(jg.Exponential(rate=jg.exp(jg.prior("b", jg.Normal(0, 1)) * x)), right=active))

    post = jg.fit(churn, {"x": [1, None, -1], "months": [0.5, 2, 3], "active": [False, False, True]}, seed=1)
    tree, rate = post.to_arviz(), np.exp(-post["b"].draws)
    assert tree.posterior["x"].coords["row_missing_x"].values.tolist() == [1]
    assert tree.log_likelihood["months"][..., 2].values == approx(-3 * rate)
    assert stats.kstest((tree.posterior_predictive["months"][..., 2].values * rate).ravel(), "expon").pvalue > 0.001
