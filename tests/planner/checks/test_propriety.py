"""Improper priors are allowed until the posterior can be shown to be improper too."""

import numpy as np
import pytest

import jigo as jg

_rng = np.random.default_rng(0)
X = _rng.normal(size=(30, 2))
ROWS = {"g": np.array(list("abc") * 10), "x": X[:, 0], "X": X, "y": _rng.normal(size=30), "hit": np.arange(30) % 2}
FLAT, POSITIVE = jg.Flat(), jg.Truncated(jg.Flat(), lower=0)


def flat(name, per=None):
    return jg.prior(name, FLAT, per=per)


def unused(g, x, X):
    flat("a")
    return flat("b")


def empty_label(g, x, X):
    return flat("a", jg.plate("store", ["a", "b", "c", "closed"]))[g]


def empty_label_on_a_half_line(g, x, X):
    return jg.prior("a", POSITIVE, per=jg.plate("store", ["a", "b", "c", "closed"]))[g]


def empty_label_behind_a_function(g, x, X):
    return jg.logistic(empty_label(g, x, X))


def collinear(g, x, X):
    return flat("a") + flat("b") * x + X @ flat("B", X.columns)


def every_label_and_an_intercept(g, x, X):
    return flat("a") + flat("u", g)[g]


def slope_on_a_group_constant(g, x, X):
    return flat("a", g)[g] + flat("b", g)[g] * jg.where(x < 100, 2, x)


def intercept_and_population_mean(g, x, X):
    return flat("a") + jg.prior("u", jg.Normal(flat("mu"), 1), per=g)[g]


def intercept_and_heavy_population(g, x, X):
    return flat("a") + jg.prior("u", jg.StudentT(4, flat("mu"), jg.prior("tau", jg.HalfNormal(1))), per=g)[g]


def intercept_and_correlated_population(g, x, X):
    u = jg.prior("u", jg.MultivariateNormal(flat("mu", X.columns), cov=np.eye(2)), per=(g, X.columns))
    return flat("a") + u[g, 0] + u[g, 1] * x


def zero_column(g, x, X):
    return flat("a") + flat("b") * (x > 100)


def model_of(mean, is_normal):
    def model(g, x, X, y, hit):
        eta = mean(g, x, X)
        jg.observe(*((y, jg.Normal(eta, 1)) if is_normal else (hit, jg.Bernoulli(logit=eta))))

    return jg.model(model)


@pytest.mark.parametrize(("is_normal", "method"), [(True, "auto"), (False, "auto"), (True, "nuts")])
@pytest.mark.parametrize(
    ("mean", "names"),
    [
        (unused, "of a "),
        (empty_label, "a.*closed"),
        (empty_label_behind_a_function, "a.*closed"),
        (empty_label_on_a_half_line, "a.*closed"),
        (collinear, r"b and B\[0\].*collinear"),
        (every_label_and_an_intercept, "a and u"),
        (slope_on_a_group_constant, "a and b"),
        (intercept_and_population_mean, "a and mu|mu and a"),
        (intercept_and_heavy_population, "a and mu|mu and a"),
        (intercept_and_correlated_population, r"a and mu\[0\]|mu\[0\] and a"),
        (zero_column, "in b:"),
    ],
)
def test_an_improper_posterior_is_refused_by_name(mean, names, is_normal, method):
    with pytest.raises(jg.JigoError, match="improper") as error:
        jg.fit(model_of(mean, is_normal), ROWS, method=method)
    error.match(names)


@pytest.mark.parametrize(
    "mean",
    [
        lambda g, x, X: flat("a") + flat("b") * (x + 1.7e9),
        lambda g, x, X: flat("a", g)[g] + flat("b", g)[g] * (x + 1.7e9),
        lambda g, x, X: flat("a") + jg.prior("u", jg.Normal(0, 1), per=g)[g],
        lambda g, x, X: jg.prior("u", jg.Normal(flat("mu"), 1e6), per=jg.plate("store", list("abcd")))[g],
        lambda g, x, X: flat("b") * x + X @ jg.prior("B", jg.Normal(0, 1), per=X.columns),
        lambda g, x, X: jg.prior("a", POSITIVE) + jg.prior("b", POSITIVE),
    ],
)
def test_a_proper_posterior_is_planned(mean):
    assert "Steps" in str(jg.plan(model_of(mean, True), ROWS))


@pytest.mark.parametrize(
    ("likelihood", "y", "words"),
    [
        (lambda g, x: jg.Bernoulli(logit=flat("a")), [0, 0, 0, 0], "in a: .* the lower it is"),
        (lambda g, x: jg.Bernoulli(jg.logistic(flat("a") - flat("b") * x)), [1, 1, 0, 0], "in b: .* the higher it is"),
        (lambda g, x: jg.Binomial(3, logit=flat("a", g)[g]), [1, 2, 3, 3], "in a for g 'v': .* the higher it is"),
        (lambda g, x: jg.Poisson(2 * jg.exp(flat("a", g)[g])), [0, 0, 0, 3], "in a for g 'u': .* the lower it is"),
    ],
)
def test_outcomes_that_all_pull_one_way_are_refused(likelihood, y, words):
    model = jg.model(lambda g, x, y: jg.observe(y, likelihood(g, x)))
    rows = {"g": list("uuvv"), "x": [-2, -1, 1, 2]}
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(model, rows | {"y": y})
    assert "Steps" in str(jg.plan(model, rows | {"y": [0, 1, 0, 1]}))
