"""Each mistake is refused at binding, in words that name the place and a remedy."""

import math

import numpy as np
import pandas as pd
import pytest

import jigo as jg
from jigo.model import bind

GOOD = {"g": ["a", "b", "b"], "x": [1, 2, 3], "y": [1, 0, 2]}
K = jg.plate("k", ["a", "b"])


@jg.model
def plain(g, x, y):
    a = jg.prior("a", jg.Normal(0, 1), per=g)
    jg.observe(y, jg.Binomial(x, logit=a[g]))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x": ..., "X": 1}, "no column 'x'. Did you mean 'X'"),
        ({"x": [1, 2]}, "differ in their number of rows"),
        ({"x": [1, None, 3]}, "'x' has a missing value in row 1"),
        ({"g": ["a", "b", None]}, "'g' has a missing value in row 2"),
        ({"x": [1, 2, np.inf]}, "'x'.*row 2"),
        ({"x": [1, "two", 3]}, "'x'.*row 1"),
        ({"y": [None, 3, 0]}, "y is 3 in row 1.*from 0 to 2"),
        ({"y": [1, 0, 2.5]}, "y is 2.5 in row 2.*whole numbers"),
        ({"x": [1, -2, 3], "y": [None, 0, 0]}, "Binomial's n is -2 in row 1"),
    ],
)
def test_bad_data(change, words):
    with pytest.raises(jg.JigoError, match=words):
        bind(plain, {name: value for name, value in (GOOD | change).items() if value is not ...})


def real(name="a", **options):
    return jg.prior(name, jg.Normal(0, 1), **options)


def positive(name="s"):
    return jg.prior(name, jg.HalfNormal(1))


def normal(y, mean):
    jg.observe(y, jg.Normal(mean, 1))


MISTAKES = {
    r"a is per g and x is per row: did you mean a\[g\]": lambda g, x, y: normal(y, real(per=g) + real("b") * x),
    r"a is per g and y is per row: did you mean a\[g\]": lambda g, y: normal(y, real(per=g)),
    "never matched by position": lambda g: jg.derived("d", real(per=g) + real("b", per=K)),
    r"column.per\(g\)": lambda g, x: jg.prior("a", jg.Normal(x, 1), per=g),
    r"x.mean\(\)": lambda x: jg.prior("a", jg.Normal(x, 1)),
    "x must be constant within each g, but in row 2": lambda g, x: jg.prior("a", jg.Normal(x.per(g), 1), per=g),
    "'a' is repeated": lambda: (real(), real()),
    "In a, Normal's sd is -1": lambda: jg.prior("a", jg.Normal(0, -1)),
    "sd is 0 for k 'b'": lambda: jg.prior("a", jg.Normal(0, [1, 0]), per=K),
    "In a, Uniform is not valid": lambda: jg.prior("a", jg.Uniform(2, 1)),
    "sd must be positive.*prior of a.*HalfNormal": lambda y: jg.observe(y, jg.Normal(0, real())),
    "p must be between 0 and 1.*logistic": lambda x, y: jg.observe(y, jg.Binomial(x, real() + real("b") * x)),
    "undefined in row 0": lambda x, y: normal(y, real() * jg.log(x - 2)),
    "y is 0 in row 1.*LogNormal.*Hurdle": lambda y: jg.observe(y, jg.LogNormal(real(), 1)),
    "y is 0 in row 1.*Gamma": lambda y: jg.observe(y, jg.Gamma(positive(), rate=1)),
    "cannot have a Censored prior": lambda: jg.prior("a", jg.Censored(jg.Normal(0, 1), lower=0)),
    "cannot have a Hurdle prior": lambda: jg.prior("a", jg.Hurdle(jg.LogNormal(0, 1), zero=0.5)),
    "jg.where": lambda x, y: normal(y, 1 if x > 0 else 0),
    "math module": lambda x, y: normal(y, math.log(x)),
    "add a column": lambda g, y: normal(y, [1, 2][g]),
    "column of its own": lambda y: normal(jg.log(y), 0),
    "is a distribution": lambda y: normal(y, jg.Normal(0, 1)),
    "is not a plate": lambda: real(per="g"),
    "g has no order of its own": lambda g: jg.prior("a", jg.Normal([1, 2], 1), per=g),
    "g has no order.*dict": lambda g: jg.prior("p", jg.Dirichlet([1, 2]), per=g),
    "A list of 3 does not fit k": lambda: jg.prior("a", jg.Normal([1, 2, 3], 1), per=K),
    "fits both k and j": lambda: jg.prior("a", jg.Normal([1, 2], 1), per=(K, jg.plate("j", 2))),
    "no value for g 'b'": lambda g: jg.prior("a", jg.Normal({"a": 1, "B": 2}, 1), per=g),
    "as a column": lambda y: normal(y, [1, 2, 3]),
    "has 'c', but k has no such label": lambda: jg.prior("p", jg.Dirichlet({"a": 1, "b": 1, "c": 1}), per=K),
    "'g', row 1.*no label 'b'": lambda g: jg.observe(g, jg.Categorical({"a": 0.5, "c": 0.5})),
    "p must sum to 1": lambda g: jg.observe(g, jg.Categorical({"a": 0.5, "b": 0.6})),
    "needs the labels 0, 1, 2": lambda y: jg.observe(
        y, jg.Truncated(jg.Categorical(jg.prior("p", jg.Dirichlet({2: 1, 1: 1, 0: 1}))), upper=5)
    ),
    "g has no label 0": lambda g, y: normal(y, real(per=g)[0]),
    "x stands where g belongs": lambda g, x, y: normal(y, real(per=g)[x]),
    "text has no order": lambda g, y: normal(y, g < "b"),
    "another case": lambda g, y: normal(y, g == "B"),
    "Compare like with like": lambda x, y: normal(y, x == "1"),
    "one continuous distribution": lambda: jg.prior("a", jg.Poisson(1), per=K, ordered=True),
    "has no .median": lambda x, y: normal(y, x.median()),
    "cannot run along the rows": lambda: jg.prior("f", jg.MultivariateNormal(0, cov=np.eye(3)), per=jg.rows),
    "ordered categorical": lambda g: jg.observe(g, jg.OrderedLogistic(0, [0])),
    r"In d: log\(x - 2\) is undefined in row 0": lambda x: jg.derived("d", jg.log(x - 2)),
    "works only on data": lambda y: normal(y, np.sin(real())),
    "Mixture has 2 weights and 1 components": lambda y: jg.observe(
        y, jg.Mixture(jg.prior("w", jg.Dirichlet(1), per=K), [jg.Normal(0, 1)])
    ),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_bad_model(words):
    with pytest.raises(jg.JigoError, match=words):
        bind(jg.model(MISTAKES[words]), GOOD)


def test_an_unknown_of_another_model_is_refused_even_under_the_same_name():
    leaked = []
    jg.model(lambda: leaked.append(real()))
    with pytest.raises(jg.JigoError, match="another model"):
        jg.model(lambda y: (real(), normal(y, leaked[0])))


def test_alphabetical_categories_are_not_taken_for_a_ranking():
    model = jg.model(lambda y: jg.observe(y, jg.OrderedLogistic(0, [0, 1])))
    with pytest.raises(jg.JigoError, match="ordered categorical"):
        bind(model, pd.DataFrame({"y": ["low", "mid", "high"]}).astype("category"))


def test_a_label_that_no_row_has_is_pointed_out():
    with pytest.warns(jg.JigoWarning, match="holds in no row"):
        bind(jg.model(lambda g, y: normal(y, real() * (g == "c"))), GOOD)


@pytest.mark.parametrize(
    "family",
    [
        lambda s: jg.Exponential(rate=s),
        jg.HalfNormal,
        lambda s: jg.Uniform(0, s),
        lambda s: jg.Hurdle(jg.LogNormal(0, s), zero=0.5),
        lambda s: jg.Censored(jg.Normal(0, s), lower=0),
    ],
)
def test_a_closed_end_is_allowed(family):
    assert bind(jg.model(lambda y: jg.observe(y, family(positive()))), GOOD).missing == {"y": 0}


def test_ranges_are_carried_through_expressions():
    @jg.model
    def pooled():
        m, k = jg.prior("m", jg.Beta(1, 1)), positive()
        jg.prior("p", jg.Beta(m * k, (1 - m) * k))

    assert bind(pooled, {}).joint.factors == ()


@pytest.mark.parametrize("method", ["auto", "nuts"])
def test_events_with_no_exposure_have_no_finite_density(method):
    @jg.model
    def counts(days, y):
        jg.observe(y, jg.Poisson(days * jg.prior("rate", jg.Gamma(1, rate=1))))

    with pytest.raises(jg.JigoError, match=r"y .*row 1"):
        jg.fit(counts, {"days": [1, 0], "y": [1, 2]}, method=method)
