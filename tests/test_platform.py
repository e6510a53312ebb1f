"""One job of each kind, against a formula or a grid. `make test-arm` and `make test-windows` run these too."""

import datetime as dt
import os
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg

X, Y = np.linspace(-1, 1, 30), np.arange(30) % 5
VISITS = {"visitors": 20, "buyers": 3}


@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))


@jg.model
def curve(x, y):
    a, b, c = (jg.prior(name, jg.Normal(0, 1)) for name in "abc")
    jg.observe(y, jg.Poisson(log_rate=a + b * x + c * x * x))


def assert_mean(quantity, expected):
    row = quantity.summary().to_dict()
    assert abs(row["mean"][0] - expected) < 4.5 * row["mcse"][0]


def python(*arguments, **variables):
    environment = os.environ | {"PYTHONUTF8": "0"} | variables
    done = subprocess.run([sys.executable, *arguments], env=environment, input=b"", capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_closed_form():
    assert jg.fit(page, VISITS)["p"].interval() == approx(stats.beta(5, 35).interval(0.95))


def test_quadrature():
    post = jg.fit(jg.model(lambda y: jg.observe(y, jg.Poisson(log_rate=jg.prior("a", jg.Cauchy(0, 1))))), {"y": Y})
    a = np.linspace(-2, 3, 2001)
    assert post["a"].method == "quadrature"
    assert post["a"].mean() == approx(special.softmax(Y.sum() * a - 30 * np.exp(a) - np.log1p(a * a)) @ a)


@pytest.mark.parametrize("method", ["auto", "nuts", "metropolis", "gibbs"])
def test_a_sampler(method):
    grid = np.stack(np.meshgrid(*[np.linspace(-2.4, 2.4, 61)] * 3), -1).reshape(-1, 3)
    logs = grid @ [X**0, X, X**2]
    weights = special.softmax(logs @ Y - np.exp(logs).sum(1) - (grid**2).sum(1) / 2)
    post = jg.fit(curve, {"x": X, "y": Y}, method=method, seed=1)
    for name, mean in zip("abc", weights @ grid, strict=True):
        assert_mean(post[name], mean)


def test_a_hierarchy_of_counts():
    @jg.model
    def stores(store, y):
        mean, sd = jg.prior("mean", jg.Normal(0, 1)), jg.prior("sd", jg.HalfNormal(1))
        jg.observe(y, jg.Poisson(log_rate=jg.prior("u", jg.Normal(mean, sd), per=store)[store]))

    y, (z, w) = np.array([0, 2, 9, 4, 1, 14, 3, 5]), np.polynomial.hermite_e.hermegauss(120)
    mean, sd = np.meshgrid(np.linspace(-2, 4, 61), np.arange(0.025, 4, 0.05))
    rates = np.exp(mean[..., None] + sd[..., None] * z)
    weights = special.softmax(sum(np.log(stats.poisson.pmf(k, rates) @ w) for k in y) - (mean**2 + sd**2) / 2)
    assert_mean(jg.fit(stores, {"store": range(8), "y": y}, seed=1)["sd"], (weights * sd).sum())


def test_a_density_in_python():
    assert_mean(jg.metropolis(lambda x: -((x - 3) ** 2) / 2, 0.0, seed=1)["x"], 3)


def test_saving_over_a_file_and_updating(tmp_path):
    path = tmp_path / "京都 2027.jigo"
    jg.fit(page, VISITS).save(path)
    jg.load(path).update(VISITS).save(path)
    assert jg.load(path)["p"].mean() == approx(8 / 60)


@pytest.mark.parametrize("ending", ["csv", "big.csv", "parquet", "xlsx"])
def test_a_file(tmp_path, ending):
    import pandas as pd

    copies, path = 150_000 if "big" in ending else 1, tmp_path / f"店 [1].{ending}"
    rows = {"day": [dt.date(2027, 1, 4)] * 2, "store": ["京都", "Åre"], "n": [20, 30], "k": [3, 4]}
    frame = pd.DataFrame({name: cells * copies for name, cells in rows.items()})
    {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(ending, frame.to_csv)(path, index=False)

    @jg.model
    def stores(store, n, k):
        jg.observe(k, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=store)[store]))

    assert jg.fit(stores, path)["p"]["京都"].mean() == approx((1 + 3 * copies) / (2 + 20 * copies))


def test_an_analysis_and_its_report(tmp_path):
    arms = {"arm": ["現行", "B"], "n": [10_000, 10_000], "k": [1_000, 1_200]}
    test = jg.abtest(arms, arm="arm", control="現行", successes="k", trials="n")
    test.report(tmp_path / "test.html")
    assert test.lifts["B"].median() == approx(0.2, abs=0.002)
    assert "現行" in (tmp_path / "test.html").read_text(encoding="utf-8")


def test_a_forecast_with_holidays_and_a_zone():
    days = [dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC) + dt.timedelta(k) for k in range(60)]
    table = {"day": days, "y": np.random.default_rng(0).poisson(10, 60)}
    found = jg.forecast(table, value="y", time="day", horizon=7, holidays="JP", zone="Asia/Tokyo", seed=1)
    assert found.prediction.mean().mean() == approx(table["y"].mean(), rel=0.15)


def test_a_regression():
    y = 1 + 2 * X + np.random.default_rng(0).normal(0, 0.1, 30)
    assert jg.regress("y ~ x", {"x": X, "y": y}, seed=1)["x"].mean() == approx(np.polyfit(X, y, 1)[0], abs=0.003)


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "ascii"])
def test_printing_into_a_pipe_that_is_not_unicode(encoding):
    script = """
import jigo as jg
@jg.model
def shops(shop, y):
    jg.observe(y, jg.Poisson(jg.prior("\\u03bb", jg.Gamma(2, rate=1), per=shop)[shop]))
post = jg.fit(shops, {"shop": ["\\u4eac", "\\xc5re"], "y": [3, 4]})
print(post.explain(), post, post.derive_prediction())
"""
    printed = python("-c", script, PYTHONIOENCODING=encoding).decode(encoding)
    assert {"cp1252": "lambda[\\u4eac]", "cp932": "λ[京]", "ascii": "lambda[\\xc5re]"}[encoding] in printed


def test_the_command(tmp_path):
    (path := tmp_path / "test.csv").write_text("arm,n,k\nA,1000,100\nB,1000,160\n")
    flags = ["--arm", "arm", "--control", "A", "--successes", "k", "--trials", "n", "--explain"]
    assert b"Ship B" in python("-c", "import jigo.cli as c; raise SystemExit(c.main())", "abtest", str(path), *flags)
