"""Fits that kept only statistics are the same data in any order of the rows, but not with the response shuffled."""

import itertools

import numpy as np
import pytest

import jigo as jg

RNG = np.random.default_rng(0)
DATA = {
    "g": np.resize(list("abc"), 24),
    "x": RNG.uniform(1, 2, 24),
    "X": RNG.normal(size=(24, 2)),
    "n": np.full(24, 30),
}
DATA["y"] = 1.0 + RNG.poisson(5, 24)


def slope(per=None):
    return jg.prior("b", jg.Normal(0, 1), per=per)


@jg.model
def by_group(g, y):
    jg.observe(y, jg.Normal(slope(g)[g], 2))


@jg.model
def centred(g, x, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 9), per=g)[g] + slope() * (x - x.mean()), 2))


@jg.model
def line(x, y):
    jg.observe(y, jg.Normal(slope() * x, 2))


@jg.model
def weighted(x, y):
    jg.observe(y, jg.Normal(3 + slope() * jg.log(x), x))


@jg.model
def design(X, y):
    jg.observe(y, jg.Normal(X @ slope(X.columns), 2))


@jg.model
def logged(g, y):
    jg.observe(y, jg.LogNormal(slope(g)[g], 1))


@jg.model
def waits(x, y):
    jg.observe(y, jg.Exponential(rate=x * jg.prior("r", jg.Gamma(1, rate=1))))


@jg.model
def counts(g, x, y):
    jg.observe(y, jg.Poisson(x * jg.prior("r", jg.Gamma(1, rate=1), per=g)[g]))


@jg.model
def shares(g, n, y):
    jg.observe(y, jg.Binomial(n, jg.prior("p", jg.Beta(1, 1), per=g)[g]))


def summed(model, data):
    first, rest = ({name: x[rows] for name, x in data.items()} for rows in (slice(7), slice(7, None)))
    post = jg.fit(model, first).update(rest)
    assert "statistics" in post.explain().codes
    return post


@pytest.mark.parametrize(
    ("first", "second", "second_fit"),
    [
        *itertools.product([by_group], [by_group, centred], [jg.fit, summed]),
        *((model, model, summed) for model in (line, weighted, design, logged, waits)),
        *((model, line, jg.fit) for model in (centred, weighted, waits)),
        (design, design, jg.fit),
        (logged, by_group, jg.fit),
        (counts, shares, jg.fit),
        (counts, shares, summed),
    ],
)
def test_a_shuffled_response_is_refused(first, second, second_fit):
    data = DATA | {"y": np.where(np.arange(24) == 9, np.nan, DATA["y"])}
    post = summed(first, data)
    assert np.isfinite(jg.bayes_factor(post, second_fit(second, {name: x[::-1] for name, x in data.items()})).log)
    other = second_fit(second, data | {"y": np.roll(data["y"], 1)})
    for ask in (lambda: jg.bayes_factor(other, post), lambda: jg.compare({"a": post, "b": other})):
        with pytest.raises(jg.JigoError, match="fall in different rows"):
            ask()


def test_with_no_predictor_in_common_a_shuffle_changes_nothing():
    @jg.model
    def pooled(y):
        jg.observe(y, jg.Normal(slope(), 2))

    post = summed(by_group, DATA)
    found = [jg.bayes_factor(post, jg.fit(pooled, {"y": y})).log for y in (DATA["y"], np.roll(DATA["y"], 1))]
    assert found[0] == pytest.approx(found[1])


def test_bic_refuses_a_shuffled_response_too(tmp_path):
    @jg.model
    def line(x, y):
        jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 5)) + jg.prior("b", jg.Normal(0, 5)) * x, 1))

    x, noise = np.random.default_rng(0).normal(size=(2, 240))
    jg.fit(line, {"x": x, "y": (x + noise)[::-1]}).save(tmp_path / "fit.jigo")
    with pytest.raises(jg.JigoError, match="fall in different rows"):
        jg.fit(line, {"x": x, "y": x + noise}).bic().bayes_factor(jg.load(tmp_path / "fit.jigo").bic())
