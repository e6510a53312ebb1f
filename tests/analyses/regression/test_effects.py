"""Effects, predictions, readings and plots, against the same figures worked out from the coefficients' draws."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import jigo as jg

N = 600


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x, kind, on, g = rng.normal(size=N), rng.choice(list("abc"), N), rng.uniform(size=N) < 0.4, np.arange(N) % 30
    eta = 0.8 * x + 0.7 * (kind == "b") - 0.6 * on
    columns = {"x": x, "kind": kind, "on": on, "g": g, "flag": rng.uniform(size=N) < expit(eta)}
    columns |= {"k": rng.poisson(np.exp(1 + eta)), "stars": 1 + np.digitize(eta + rng.logistic(size=N), [-1, 1])}
    return pd.DataFrame(columns | {"y": eta + rng.normal(0, 2, 30)[g] + rng.normal(size=N)})


@pytest.fixture(scope="module")
def logistic(data):
    return jg.regress("flag ~ x * on + kind", data, "bernoulli", seed=1)


def chances(fit, rows):
    """Shaped (draw, row)."""
    columns = [1, rows.x, rows.on, rows.kind == "b", rows.kind == "c", rows.x * rows.on]
    draws = np.column_stack([fit[name].draws.ravel() for name in fit.columns["term"]])
    return expit(draws @ np.array(np.broadcast_arrays(*columns), float))


def assert_draws(quantity, expected, tolerance=1e-6):
    np.testing.assert_allclose(quantity.draws.reshape(np.shape(expected)), expected, atol=tolerance)


def test_effects_are_averages_over_the_fitted_rows(logistic, data):
    def average(rows=data, **held):
        return chances(logistic, rows.assign(**held)).mean(axis=1)

    assert_draws(logistic.effect("x"), (average(x=data.x + 1e-4) - average(x=data.x - 1e-4)) / 2e-4)
    assert_draws(logistic.effect("on"), average(on=True) - average(on=False))
    assert_draws(logistic.effect("kind")["c"], average(kind="c") - average(kind="a"))
    assert_draws(logistic.effect("kind", ("c", "b"), ratio=True), average(kind="b") / average(kind="c"))
    assert_draws(logistic.effect("x", ratio=True), average(x=data.x + 1) / average())
    assert_draws(logistic.average("x", [0, 2], at={"kind": "b"})[2], average(x=2, kind="b"))
    some = data[data.kind == "b"]
    assert_draws(logistic.effect("x", (0, 1), by="kind")["b"], average(some, x=1) - average(some, x=0))


def test_a_long_table_is_averaged_from_a_sample_with_no_visible_error(data):
    rows = pd.concat([data] * 25).assign(x=lambda rows: rows.x + np.linspace(-1, 1, len(rows)))
    fit = jg.regress("flag ~ x * on + kind", rows, "bernoulli", seed=1, draws=250)
    expected = (chances(fit, rows.assign(on=True)) - chances(fit, rows.assign(on=False))).mean(axis=1)
    assert_draws(fit.effect("on"), expected, tolerance=0.1 * expected.std())


def test_a_function_of_expected_values_is_a_quantity(logistic):
    rows = pd.DataFrame({"x": [0.0, 1.0], "on": True, "kind": "b"})
    found, expected = logistic.predict(rows)["flag"].expected(), chances(logistic, rows)
    assert_draws(jg.log(found[1] / found[0]), np.log(expected[:, 1] / expected[:, 0]))


def test_an_ordinal_response_has_a_mean_and_a_chance_for_each_outcome(data):
    fit = jg.regress("stars ~ on", data, "ordinal", seed=1)
    cutpoints, b = np.column_stack([fit[f"cutpoint({x})"].draws.ravel() for x in ("1|2", "2|3")]), fit["on"].draws
    changes = np.diff(expit(cutpoints - b.reshape(-1, 1)) - expit(cutpoints), prepend=0, append=0)
    assert_draws(fit.effect("on", chances=True), changes)
    assert_draws(fit.effect("on"), changes @ [1, 2, 3])
    words = data.assign(stars=data.stars.map({1: "poor", 2: "fair", 3: "good"}))
    named = jg.regress('ordered(stars, "poor", "fair", "good") ~ on', words, "ordinal", seed=1)
    assert named.effect("on")["good"].mean() == approx(changes[:, 2].mean(), abs=0.003)
    with pytest.raises(jg.JigoError, match="no order"):
        jg.regress("stars ~ on", words, "ordinal")


def test_zeros_count_in_the_expected_response(data):
    fit = jg.regress("k ~ on", data, "zero_inflated_poisson", zero="~ on", seed=1)
    a, b, c, d = (fit[name].draws.ravel() for name in ("(Intercept)", "on", "zero:(Intercept)", "zero:on"))
    assert_draws(fit.effect("on"), np.exp(a + b) * expit(-c - d) - np.exp(a) * expit(-c))


def test_rows_with_no_group_and_curves_are_for_the_population(data):
    fit = jg.regress("y ~ x + on + (1 | g)", data, seed=1)
    new = fit.predict({"x": 0, "on": False})["y"]
    variance = fit["(Intercept)"].variance() + (fit["sd(1|g)"] ** 2 + fit["sigma"] ** 2).mean()
    assert new.mean() == approx(fit["(Intercept)"].mean(), abs=0.1) and new.variance() == approx(variance, rel=0.08)
    curve, points = fit.plot().axes
    [line] = (x for x in curve.lines if x.get_label() == "expected")
    assert np.interp(data.x.mean(), *line.get_data()) == approx(data.y.mean(), abs=0.02)
    assert [x.get_text() for x in points.get_yticklabels()] == ["no", "yes"]


def test_any_predictor_of_two_values_is_two_points(data):
    [axes] = jg.regress("y ~ sex", data.assign(sex=1 + data.on), seed=1).plot().axes
    assert [x.get_text() for x in axes.get_yticklabels()] == ["1", "2"]


def test_readings_are_on_the_scale_of_the_response(data, logistic):
    fit = jg.regress("k ~ x + kind + on", data, "poisson", seed=1)
    assert f"kind b is {100 * np.expm1(fit['kindb'].median()):.3g}% above a" in fit.reading
    assert f"a fall of {-100 * np.expm1(fit['on'].median()):.3g}% in k" in fit.reading
    assert f"a fall of {-100 * logistic.effect('on').median():.3g} points in the chance of flag" in logistic.reading


def test_a_logged_response_is_read_as_a_ratio_and_a_count_in_whole_steps(data):
    rows = data.assign(amount=np.exp(data.y / 4 + data.on), grade=1 + data.on)
    fit = jg.regress("log(amount) ~ grade", rows, seed=1)
    assert (
        f"One unit more of grade goes with a rise of {100 * np.expm1(fit['grade'].median()):.3g}% in amount"
        in fit.reading
    )
    fit = jg.regress("log(amount) ~ poly(x, 2, by=on)", rows, seed=1)
    assert f"on goes with a rise of {100 * np.expm1(fit.effect('on').median()):.3g}% in amount" in fit.reading


def test_residuals_that_follow_each_other_name_the_term_to_add():
    rng = np.random.default_rng(2)
    x, noise = rng.normal(size=(2, 300))
    swings = np.convolve(noise, 0.8 ** np.arange(50))[:300] + rng.normal(size=300)
    rows = pd.DataFrame({"day": pd.date_range("2025-01-01", periods=300), "x": x, "y": x + swings}).sample(frac=1)
    assert "Add ar(day)" in jg.regress("y ~ x", rows).reading
    assert "too narrow" not in jg.regress("y ~ x", rows.assign(y=rows.x + noise[rows.index])).reading
    assert "too narrow" not in jg.regress("y ~ x + ar(day)", rows, seed=1).reading


def test_an_analysis_goes_wherever_a_posterior_does(data):
    fits = {x: jg.regress(f"y ~ {x}", data.assign(y=data.y + 3 * data.x)) for x in ("x", "on")}
    assert set(jg.compare(fits).best.values()) == {"x"}
    expected = float(fits["x"].log_evidence()) - float(fits["on"].log_evidence())
    assert np.log(float(jg.bayes_factor(*fits.values()))) == approx(expected)


def test_each_group_gets_the_fit_of_its_own_rows(data):
    fits = jg.fit_each("y ~ scale(x) + on", data, by="kind")
    assert fits["b"].columns == jg.regress("y ~ scale(x) + on", data[data.kind == "b"]).columns


def test_a_basis_is_frozen_and_saved(data, tmp_path):
    fit = jg.regress("y ~ s(x) + mo(stars) + ns(g, 3)", data, seed=1)
    fit.save(tmp_path / "fit.jigo")
    few = jg.load(tmp_path / "fit.jigo").predict(data[:3])["y"].expected().draws
    np.testing.assert_allclose(few, fit.predict(data)["y"].expected().draws[..., :3], atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options", "problem"),
    [
        ("y ~ x", {"family": "gamma"}, "hurdle_gamma"),
        ("y ~ x", {"family": "beta"}, "between 0 and 1"),
        ("k ~ x", {"family": "poisson", "sigma": "~ x"}, "no option sigma"),
        ("k ~ x", {"family": "poisson", "link": "probit"}, "cannot be 'probit'"),
        ("y | weights(x) ~ on", {}, "whole numbers"),
        ("y | cens(k) ~ x", {}, "in row"),
        ("y | trunc(lb=0) ~ x", {}, "row"),
        ("k | se(x) ~ on", {"family": "poisson"}, "Standard errors"),
        ("y ~ s(x):kind", {}, "by="),
        ("y ~ s(on)", {}, "distinct values"),
        ("y ~ mo(kind)", {}, "no order"),
        ("y ~ rw(kind)", {}, "numbers or dates"),
    ],
)
def test_mistakes_name_their_remedy(data, formula, options, problem):
    with pytest.raises(jg.JigoError, match=problem):
        jg.regress(formula, data, **options)
