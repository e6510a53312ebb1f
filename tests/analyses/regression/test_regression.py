import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import jigo as jg
from jigo.analyses import load

N = 240


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x, kind, g = rng.lognormal(1, 0.5, N), rng.choice(list("abc"), N), rng.integers(8, size=N)
    eta = 0.5 * np.log(x) + 0.4 * (kind == "b") + rng.normal(0, 0.5, 8)[g]
    n = rng.integers(5, 30, N)
    columns = {"x": x, "kind": kind, "g": g, "n": n, "y": rng.normal(eta, 0.5), "k": rng.poisson(n * np.exp(eta - 2))}
    return pd.DataFrame(columns | {"s": rng.binomial(n, expit(eta - 1))})


def assert_least_squares(fit, columns, y):
    """The default priors are weak: within a twentieth of a standard error."""
    X = np.column_stack(np.broadcast_arrays(*columns)).astype(float)
    inverse = np.linalg.pinv(X / (size := abs(X).max(0))) / size[:, None]
    b = inverse @ y
    se = np.linalg.norm(inverse, axis=1) * np.std(y - X @ b, ddof=len(b))
    np.testing.assert_array_less(abs(fit.columns["estimate"][:-1] - b), 0.05 * se)
    np.testing.assert_allclose(fit.columns["sd"][:-1], se, rtol=0.03)


def assert_alike(a, b):
    """Within 4 Monte Carlo errors, at the 400 effective draws that a fit ensures."""
    assert abs(a.mean() - b.mean()) < 4 * b.sd() * np.sqrt(2 / 400)
    assert a.sd() == pytest.approx(b.sd(), rel=0.2)


def test_least_squares(data):
    x, b, c = np.log(data.x), data.kind == "b", data.kind == "c"
    fit = jg.regress("y ~ log(x) * kind + offset(n)", data.assign(y=data.y + data.n))
    assert_least_squares(fit, [1, x, b, c, x * b, x * c], data.y)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["table"][1]["term"] == "log(x)"
    assert "log(x) ~ Normal(0, " in str(fit)


def test_billions_timestamps_and_collinear_powers(data):
    t, year, y = 1.7e9 + 1e4 * data.x, 2000 + data.n, 1e12 + 1e9 * (data.y + (data.n - 17) ** 2 / 100)
    rows = {"t": t, "year": year, "y": y, "kind": data.kind}
    assert_least_squares(jg.regress("y ~ t + year + I(year^2)", rows), [1, t, year, year**2], y)
    assert_least_squares(jg.regress("y ~ 0 + kind", rows), [data.kind == each for each in "abc"], y)


def test_groups_match_a_model_by_hand(data):
    @jg.model
    def by_hand(x, g, y):
        a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(1, 2)), jg.prior("tau", jg.HalfNormal(1))), per=g)
        jg.observe(y, jg.Normal(a[g] + jg.prior("b", jg.Normal(0, 0.02)) * x, jg.prior("s", jg.HalfNormal(2))))

    priors = {"Intercept": "Normal(1, 2)", "x": jg.Normal(0, 0.02), "sd(1 | g)": "HalfNormal(1)"}
    fit, post = jg.regress("y ~ x + (1 | g)", data, priors=priors | {"sigma": "HalfNormal(2)"}), jg.fit(by_hand, data)
    for ours, theirs in {"(Intercept)": "mu", "x": "b", "sd(1|g)": "tau", "sigma": "s"}.items():
        assert fit[ours].mean() == pytest.approx(post[theirs].mean(), rel=1e-4)
    np.testing.assert_allclose(fit["1|g"].mean(), post["a"].mean() - post["mu"].mean(), atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "family", "likelihood"),
    [
        ("s | trials(n) ~ x", None, lambda eta, n, _: jg.Binomial(n, logit=eta)),
        ("k ~ x + offset(log(n))", "poisson", lambda eta, n, _: jg.Poisson(n * jg.exp(eta))),
        (
            "k ~ x",
            "negative_binomial",
            lambda eta, _, p: jg.NegativeBinomial(mean=jg.exp(eta), dispersion=p("dispersion")),
        ),
        ("y ~ x", "student_t", lambda eta, _, p: jg.StudentT(p("nu"), eta, p("sigma"))),
    ],
)
def test_families_match_models_by_hand(data, formula, family, likelihood):
    fit = jg.regress(formula, data, family, seed=1)

    @jg.model
    def by_hand(x, n, z):
        eta = jg.prior("a", jg.Normal(0, 10)) + jg.prior("b", jg.Normal(0, 10)) * x
        jg.observe(z, likelihood(eta, n, lambda name: jg.prior(name, fit.priors[name])))

    post = jg.fit(by_hand, data.assign(z=data[formula[0]]), seed=2)
    assert_alike(fit["(Intercept)"], post["a"])
    assert_alike(fit["x"], post["b"])


def test_ways_to_give_outcomes(data):
    rows = data.assign(f=data.n - data.s)
    fits = [jg.regress(f"{left} ~ 1", rows) for left in ("p(s, n)", "cbind(s, f)", "cbind(s, n - s)")]
    fits.append(jg.regress("s ~ 1", rows, trials="n"))
    bought = ["yes"] * data.s.sum() + ["No"] * rows.f.sum() + [None]
    fits += [jg.regress(f"{left} ~ 1", {"b": bought}, "bernoulli") for left in ("b", "I(b == 'yes')")]
    fits.append(jg.regress("b ~ 1", {"b": ["YES ", *bought[1:]]}, "bernoulli"))
    for fit in fits:
        assert fit["(Intercept)"].mean() == pytest.approx(np.log(data.s.sum() / rows.f.sum()), abs=1e-3)
    with pytest.raises(jg.JigoError, match="Rename"):
        jg.regress("cbind(s, f) ~ trials", rows.assign(trials=rows.x))
    assert fits[1].predict({"trials": 100})["s"].mean() == pytest.approx(100 * data.s.sum() / data.n.sum(), abs=0.1)


def test_correlated_slopes():
    rng = np.random.default_rng(2)
    u, g, x = rng.multivariate_normal([0, 0], [[4, -1.6], [-1.6, 1]], 60), np.arange(900) % 60, rng.normal(size=900)
    fit = jg.regress("y ~ x + (1 + x | g)", {"g": g, "x": x, "y": rng.normal(u[g, 0] + u[g, 1] * x, 0.2)}, seed=1)
    for name, truth in {
        "sd(1|g)": u[:, 0].std(),
        "sd(x|g)": u[:, 1].std(),
        "cor(1, x|g)": np.corrcoef(u.T)[0, 1],
    }.items():
        assert abs(fit[name].mean() - truth) < 2 * fit[name].sd() < 0.5
    np.testing.assert_allclose(fit["x|g"].mean() + fit["x"].mean(), u[:, 1], atol=0.3)


def test_combined_groups_are_those_that_occur(data):
    fit = jg.regress("y ~ (1 | kind:g)", data)
    joined = jg.regress("y ~ (1 | cell)", data.assign(cell=data.kind + ":" + data.g.astype(str)))
    np.testing.assert_allclose(fit["1|kind:g"].mean(), joined["1|cell"].mean(), atol=1e-6)
    assert fit.predict({"kind": "a", "g": [0, 99]}).new_labels == {"kind:g": ["a:99"]}


def test_transforms_follow_all_the_rows_and_stay_so_in_predictions(data, tmp_path):
    first, later = data[:100], data[100:].assign(x=data.x + 3)
    first.to_csv(tmp_path / "first.csv")
    later.to_csv(tmp_path / "later.csv")
    jg.regress("sqrt(n) ~ scale(x) + kind", tmp_path / "first.csv").save(tmp_path / "fit")
    fit, both = load(tmp_path / "fit").update(tmp_path / "later.csv"), pd.concat([first, later])
    columns = [1, (both.x - both.x.mean()) / both.x.std(), both.kind == "b", both.kind == "c"]
    assert_least_squares(fit, columns, np.sqrt(both.n))
    expected = np.dot(fit.columns["estimate"][:4], [1, (50 - both.x.mean()) / both.x.std(), 0, 1])
    assert fit.predict({"x": 50, "kind": "c"})["sqrt(n)"].mean() == pytest.approx(expected, rel=1e-5)
    assert fit.predictors["x"]["high"] == pytest.approx(both.x.max())
    with pytest.raises(jg.JigoError, match="'kind' has 'd' in row 0, a level that"):
        fit.predict({"x": 1, "kind": "d"})


def test_one_group_a_constant_and_missing_responses(data):
    rows = data.assign(g="only", c=0.1, y=data.y.where(data.index >= 3))
    fit, plain = jg.regress("y ~ x + c + (1 | g)", rows), jg.regress("y ~ x", data[3:])
    assert fit["x"].mean() == pytest.approx(plain["x"].mean(), rel=1e-3)
    notes = " ".join(fit.notes)
    assert all(each in notes for each in ("3 rows with no y", "c did not vary", "have 1 of g"))
    assert fit.to_dict()["rows"] == N - 3


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"family": "poison"}, "Did you mean 'poisson'"),
        ({"priors": {"sigam": "HalfNormal(1)"}}, "Did you mean 'sigma'"),
        ({"family": "poisson", "trials": "n"}, "offset"),
        ({"family": "poisson"}, "whole numbers"),
    ],
)
def test_bad_options(data, options, problem):
    with pytest.raises(jg.JigoError, match=problem):
        jg.regress("y ~ x", data, **options)


@pytest.mark.long
@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_intervals_cover(family):
    """Truths come from the priors of a first fit, held fixed: defaults that follow the data are no fixed prior."""
    rng, repeats = np.random.default_rng(3), 100
    rows = {"x": rng.uniform(-1, 1, 60), "g": np.arange(60) % 6, "y": rng.poisson(5, 60)}
    priors = {"(Intercept at means)": "Normal(1.5, 0.5)", "x": "Normal(0, 0.5)"} if family == "poisson" else {}
    first = jg.regress("y ~ x + (1 | g)", rows, family, priors=priors, seed=0)
    priors = {name: str(each) for name, each in first.priors.items() if name != "1|g"}
    simulated = jg.simulate(first.posterior.model, rows | {"y": None}, draws=repeats, seed=4)
    covered = []
    for draw in range(repeats):
        rows["y"] = simulated["y"].draws[0, draw]
        table = jg.regress("y ~ x + (1 | g)", rows, family, priors=priors, prob=0.9, seed=draw).columns
        truths = np.array([simulated[name].draws[0, draw] for name in table["term"]])
        covered.append((table["lower"] < truths) & (truths < table["upper"]))
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.9, atol=3.3 * np.sqrt(0.09 / repeats))


@pytest.mark.long
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ rw(day, by=g, every=1)", {}),
        ("k ~ ar(day, p=2)", {"family": "poisson"}),
        ("y ~ gp(day, nu=1.5)", {}),
        ("y ~ s(x, by=g) + mo(k)", {"sigma": "~ x"}),
        ("k ~ x + (x | g)", {"family": "ordinal", "link": "cloglog"}),
        ("k ~ x", {"family": "categorical"}),
        ("k | trunc(ub=9) ~ mi(gaps)", {"family": "zero_inflated_poisson"}),
        ("y | cens(k == 1) ~ x", {"family": "weibull"}),
    ],
)
def test_printed_code_declares_the_same_model(formula, options):
    rng, names = np.random.default_rng(0), {}
    rows = {"day": np.arange(40), "g": np.arange(40) % 2, "k": np.arange(40) % 3, "y": rng.gamma(2, 1, 40)}
    rows |= {"x": rng.normal(size=40), "gaps": np.append(rng.normal(size=39), np.nan)}
    fit = jg.regress(formula, rows, **options, seed=1)
    exec(fit.code(), names)
    assert str(names["regression"]) == str(fit.posterior.model)
    assert names["regression"].plates == fit.posterior.model.plates


def test_printed_code_fits_its_data_as_the_formula_did(data):
    fit, names = jg.regress("log(x) ~ y + kind", data, seed=1), {}
    exec(fit.code(), names)
    assert jg.fit(names["regression"], fit.data, seed=1)["kindb"].mean() == pytest.approx(fit["kindb"].mean(), 1e-6)
