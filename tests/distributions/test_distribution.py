"""Calls, checks, equality and batches."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from jigo import distributions as jd, expr as ex
from jigo.errors import JigoError


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: jd.Gamma(2, 3), "Gamma(shape, rate=...) or Gamma(shape, scale=...)"),
        (lambda: jd.Gamma(2), "Gamma(shape, rate=...)"),
        (lambda: jd.Gamma(2, rate=1, scale=1), "Gamma(shape, rate=...)"),
        (lambda: jd.Exponential(2), "Exponential(rate=...)"),
        (lambda: jd.Normal(0), "Normal(mean, sd)"),
        (lambda: jd.Normal(0, 1, variance=1), "Normal(mean, sd)"),
        (lambda: jd.Normal(loc=0, scale=1), "no parameter called loc. Its parameters are mean, sd"),
        (lambda: jd.StudentT(3), "StudentT(df, loc, scale)"),
        (lambda: jd.HalfNormal(0, 1), "HalfNormal(sd)"),
        (lambda: jd.Binomial(3, 0.5, logit=0), "Binomial(n, logit=...)"),
        (lambda: jd.NegativeBinomial(3, 0.5), "NegativeBinomial(mean=..., dispersion=...)"),
        (lambda: jd.Flat(0, 1), "Uniform(lower, upper)"),
        (lambda: jd.Normal("0", 1), "Normal's mean must be a number or an array of numbers, not '0'"),
        (lambda: jd.Normal([1, None], 1), "Normal's mean must be a number"),
        (lambda: jd.Normal([[1], [1, 2]], 1), "Normal's mean must be a number"),
        (lambda: jd.Normal([ex.unknown("a"), 1], 1), "Normal's mean must be a number"),
        (lambda: jd.Normal(1j, 1), "Normal's mean must be a number"),
        (lambda: jd.Normal(0, jd.HalfNormal(1)), 'jg.prior("sd", jg.HalfNormal(1))'),
        (lambda: jd.Normal(0, -1), "Normal's sd is -1, but must be positive"),
        (lambda: jd.Normal(np.nan, 1), "Normal's mean is nan, but must be a finite number"),
        (lambda: jd.Normal(ex.unknown("a"), 0), "Normal's sd is 0"),
        (lambda: jd.Beta([1, 2, 0], 1), "Beta's a is 0 at index 2"),
        (lambda: jd.Bernoulli(30), "p is 30, but must be between 0 and 1"),
        (lambda: jd.Binomial(2.5, 0.5), "n is 2.5, but must be a whole number"),
        (lambda: jd.Uniform(2, 1), "Uniform(2, 1) is not valid: lower must be less than upper"),
        (lambda: jd.DiscreteUniform([1, 5], 4), "DiscreteUniform(5, 4) at index 1 is not valid"),
        (lambda: jd.Beta([1, 2], [1, 2, 3]), "a has shape (2,), b has shape (3,)"),
        (lambda: jd.Beta(1, 2)[0], "not a batch"),
    ],
)
def test_mistakes_say_what_to_write(call, words):
    with pytest.raises(JigoError, match=re.escape(words)):
        call()


def test_checks_can_be_deferred_or_skipped():
    with jd.deferring_checks():
        assert jd.Normal(0, -1).scale == -1
        with pytest.raises(JigoError):
            jd.Gamma(2, 3)
    assert jd.Gamma.unchecked(shape=2, rate=-3).rate == -3


def test_symbols_are_stored_untouched():
    opaque, by_label = ex.Operand(), {"a": 1, "b": 2}
    d = jd.Normal(by_label, precision=opaque)
    assert d.given["mean"] is by_label
    assert d.given["precision"] is opaque
    assert d == jd.Normal(dict(by_label), precision=opaque) != jd.Normal(by_label, precision=ex.Operand())


def test_arrays_are_copied():
    a = np.array([1.0, 2.0])
    d = jd.Beta(a, 1)
    a[0] = 5
    assert_array_equal(d.a, [1, 2])


def test_equality_is_of_canonical_parameters():
    same = [
        (jd.Normal(1, 2), jd.Normal(1, variance=4)),
        (jd.Normal(1, 2), jd.Normal(1.0, precision=0.25)),
        (jd.Gamma(19, rate=4), jd.Gamma(19, scale=0.25)),
        (jd.Binomial(3, 0.5), jd.Binomial(3, logit=0)),
        (jd.Poisson(1), jd.Poisson(log_rate=0)),
        (jd.Beta([1, 2], 3), jd.Beta([1, 2], [3, 3])),
        (jd.Beta([[1], [2]], [3, 3]), jd.Beta([[1, 1], [2, 2]], 3)),
        (jd.Flat(), jd.Flat()),
    ]
    for first, second in same:
        assert (first == second) is True
        assert hash(first) == hash(second)
    different = [
        (jd.Beta(1, 2), jd.Beta(2, 1)),
        (jd.Beta(1, 1), jd.Uniform(0, 1)),
        (jd.Beta(1, 2), jd.Beta([1], 2)),
        (jd.Beta([1, 2], 2), jd.Beta([1, 2, 3], 2)),
        (jd.Bernoulli(logit=40), jd.Bernoulli(logit=50)),
        (jd.Beta(1, 2), 3),
    ]
    for first, second in different:
        assert (first == second) is False


def test_repr_reads_as_the_call():
    assert repr(jd.Beta(4, 18)) == "Beta(4, 18)"
    assert repr(jd.Gamma(19, rate=7)) == "Gamma(19, rate=7)"
    assert repr(jd.Normal([0, 1.5], sd=2)) == "Normal([0, 1.5], 2)"
    assert repr(jd.Poisson(np.arange(50_000))) == "Poisson([0, 1, 2, ..., 49997, 49998, 49999])"


def test_indexing_picks_members():
    batch = jd.Beta([[1], [2]], [3, 4, 5])
    assert batch.batch_shape == (2, 3)
    assert batch[1, 2] == jd.Beta(2, 5)
    assert batch[0] == jd.Beta(1, [3, 4, 5])
    assert batch[..., [0, 2]] == jd.Beta([[1], [2]], [3, 5])


def test_naive_links_build_the_expert_graph():
    rows = ex.Axis("row", 3)
    eta, x = ex.unknown("eta", [rows]), ex.known([0, 1, 1], [rows])
    for naive, expert in [
        (jd.Bernoulli(ex.logistic(eta)), jd.Bernoulli(logit=eta)),
        (jd.Binomial(4, ex.logistic(eta)), jd.Binomial(4, logit=eta)),
        (jd.Poisson(ex.exp(eta)), jd.Poisson(log_rate=eta)),
    ]:
        assert repr(naive.log_density(x)) == repr(expert.log_density(x))
