"""Discrete unknowns as indices, in comparisons and as counts: the density, and the mistakes."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg
from jigo.model import bind

Y = np.array([0.5, -1.0, 2.0])


def test_a_label_indexes_by_name_whatever_the_order(log_joint):
    @jg.model
    def m(store, y):
        mu = jg.prior("mu", jg.Flat(), per=jg.plate("kind", ["b", "c", "a"]))
        z = jg.prior("z", jg.Categorical({"a": 0.2, "b": 0.8}), per=store)
        jg.observe(y, jg.Normal(mu[z[store]] + (z[store] == "b"), 1))

    found = log_joint(m, {"store": ["p", "q", "p"], "y": Y}, mu=[1, 2, 3], z=[0, 1])
    assert found == approx(np.log(0.16) + stats.norm.logpdf(Y, [3, 2, 3]).sum())


def test_tables_of_chances(log_joint):
    @jg.model
    def m(wet):
        sky = jg.prior("sky", jg.Categorical({"sun": 0.7, "rain": 0.3}))
        moves = jg.table({"rain": {"rain": 0.6, "sun": 0.4}, "sun": {"sun": 0.9, "rain": 0.1}})
        later = jg.prior("later", jg.Categorical(moves[sky]))
        hose = jg.prior("hose", jg.Bernoulli(jg.where(sky == later, 0.25, 0.5)))
        jg.observe(wet, jg.Bernoulli(jg.table({"sun": [0.05, 0.8], "rain": [0.9, 0.99]})[later, hose]))

    assert bind(m, {"wet": 1}).joint.factors == ()  # every chance is provably one
    assert log_joint(m, {"wet": 1}, sky=0, later=0, hose=1) == approx(np.log(0.7 * 0.1 * 0.5 * 0.99))
    assert log_joint(m, {"wet": 1}, sky=1, later=0, hose=0) == approx(np.log(0.3 * 0.6 * 0.75 * 0.9))


def test_labels_that_are_numbers_count_as_those_numbers(log_joint):
    @jg.model
    def m(day, guess, y):
        size = jg.prior("size", jg.Categorical({20: 0.25, 10: 0.75}))
        change = jg.prior("change", jg.DiscreteUniform(1, 3))
        z = jg.prior("z", jg.Categorical({"u": 0.5, "v": 0.5}), per=jg.rows)
        shift = jg.table({1: 0.1, 2: 0.2, 3: 0.3})[change]
        jg.observe(y, jg.Normal(jg.where(day < change, size / 10, shift) + (z == guess), 1))

    found = log_joint(m, {"day": [1, 2, 3], "guess": ["v", "v", "u"], "y": Y}, size=0, change=2, z=[1, 0, 0])
    assert found == approx(np.log(0.25 / 3 / 8) + stats.norm.logpdf(Y, [3, 0.2, 1.2]).sum())


def _mu():
    return jg.prior("mu", jg.Normal(0, 1), per=jg.plate("k", 2))


def _text():
    return jg.prior("z", jg.Categorical({"a": 0.5, "b": 0.5}))


@pytest.mark.parametrize(
    ("mean", "words"),
    [
        (lambda: _mu()[_text()], "can be 'a', which is not among the labels of k"),
        (lambda: _mu()[jg.prior("z", jg.DiscreteUniform(1, 2))], "can be 2, which is not among"),
        (lambda: _mu()[jg.prior("z", jg.Poisson(1))], "ranges from 0 to inf"),
        (lambda: _mu()[jg.prior("z", jg.Uniform(0, 1))], "not always a whole number"),
        (lambda: 2 * _text(), "valued in labels, not numbers"),
        (lambda: _text(), "valued in labels, not numbers"),
        (lambda: _text() == "c", "'c'"),
        (lambda: jg.prior("z", jg.Bernoulli(0.5)) == "a", "an unknown that has labels"),
        (lambda: [0, 1][jg.prior("z", jg.Bernoulli(0.5))], "jg.table"),
    ],
)
def test_mistakes_are_named(mean, words):
    with pytest.raises(jg.JigoError, match=words):
        bind(jg.model(lambda y: jg.observe(y, jg.Normal(mean(), 1))), {"y": Y})
