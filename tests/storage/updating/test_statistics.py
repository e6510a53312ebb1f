"""Statistics, however they were batched, give the same joint density as the rows, constants included."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import jigo as jg
from jigo import expr as ex
from jigo.model import bind, scattered_points
from jigo.model.digests import digests_of
from jigo.storage.updating import Batch, bind_record, record_of
from jigo.storage.updating.adding import added, has_statistics, summed

ROWS = 90


def table():
    rng = np.random.default_rng(0)
    shares = rng.multinomial(5, [0.2, 0.3, 0.5], ROWS)
    gaps = np.where(np.arange(ROWS) % 7 == 3, np.nan, 0)
    return {
        "g": np.array(["b", "a"] * 10 + list(rng.choice(list("abcd"), ROWS - 21)) + ["rare"]),
        "h": rng.integers(0, 2, ROWS),
        "x": rng.normal(size=ROWS),
        "t": rng.uniform(0.5, 2, ROWS),
        "X": rng.normal(size=(ROWS, 3)),
        "n": rng.integers(5, 9, ROWS),
        "k": rng.integers(0, 5, ROWS) + gaps,
        "y": rng.gamma(3, size=ROWS) + np.roll(gaps, 1),
        "bit": rng.integers(0, 2, ROWS),
        "kind": rng.choice(["u", "v", "w"], ROWS),
        "shares": shares,
    }


def likelihoods(g, h, x, t, X, n, a, b, c, s, p):
    """For each name: whether labels alone make its cells, its response and its family."""
    return {
        "bernoulli": (True, "bit", jg.Bernoulli(logit=a[g] + b * (g == "a") * 0)),
        "binomial": (True, "k", jg.Binomial(n, jg.logistic(a[g]))),
        "logistic": (False, "k", jg.Binomial(n, logit=a[g] + b * h)),
        "poisson": (True, "k", jg.Poisson(t * s[g] / 7)),
        "offset": (True, "k", jg.Poisson(log_rate=a[g] + jg.log(t))),
        "exp": (True, "k", jg.Poisson(jg.exp(b + a[g] - x))),
        "negative core": (True, "k", jg.Poisson(-t * jg.log(jg.logistic(a[g])))),
        "waits": (True, "y", jg.Exponential(rate=-t * jg.log(jg.logistic(a[g])))),
        "gamma": (True, "y", jg.Gamma(n, scale=s[g] * t)),
        "gamma shape": (False, "y", jg.Gamma(s[g], rate=t)),
        "means": (True, "y", jg.Normal(a[g], s[g])),
        "regression": (True, "y", jg.Normal(t - x * (b - a[g] * t) / 2 + (X @ c) * h + a[g], s[g] * t)),
        "standardised": (True, "y", jg.Normal(b * (x - x.mean()) / x.sd() + (X - X.mean()) @ c, variance=t * s[g])),
        "known": (True, "y", jg.Normal(x, precision=s[g] / t)),
        "curve": (False, "y", jg.Normal(jg.exp(b * h), t)),
        "lognormal": (True, "y", jg.LogNormal(a[g] + b * x, s[g])),
        "categorical": (True, "kind", jg.Categorical(p)),
        "multinomial": (True, "shares", jg.Multinomial(5, [0.2, 0.8 * p["u"], 0.8 * (1 - p["u"])])),
        "counted": (False, "k", jg.NegativeBinomial(mean=s[g], dispersion=2)),
    }


NAMES = [
    "bernoulli",
    "binomial",
    "logistic",
    "poisson",
    "offset",
    "exp",
    "negative core",
    "waits",
    "gamma",
    "gamma shape",
    "means",
    "regression",
    "standardised",
    "known",
    "curve",
    "lognormal",
    "categorical",
    "multinomial",
    "counted",
]


@pytest.mark.parametrize("names", [[name] for name in NAMES] + [["poisson", "regression", "categorical"]], ids=" ".join)
def test_the_density_is_that_of_the_rows(names):
    by_labels = []

    @jg.model
    def model(g, h, x, t, X, n, k, y, bit, kind, shares):
        a, s = jg.prior("a", jg.Normal(0, 1), per=g), jg.prior("s", jg.Gamma(2, rate=2), per=g)
        b, c = jg.prior("b", jg.Normal(0, 1)), jg.prior("c", jg.Normal(0, 1), per=X.columns)
        p = jg.prior("p", jg.Dirichlet({"u": 1, "v": 1, "w": 1}))
        for name in names:
            is_by_labels, response, family = likelihoods(g, h, x, t, X, n, a, b, c, s, p)[name]
            by_labels.append(is_by_labels)
            jg.observe({"k": k, "y": y, "bit": bit, "kind": kind, "shares": shares}[response], family)

    data = table()
    whole = bind(model, data)
    first, *rest = ({name: x[rows] for name, x in data.items()} for rows in np.split(np.arange(ROWS), [20, 21, 21, 60]))
    record = replace(record_of(bind(model, first)), frozen=record_of(whole).frozen, counts=np.zeros(0))
    record = summed(model, record, record.columns, np.ones(20))
    for batch in rest:
        record, _ = added(model, record, batch)
    kept = bind_record(model, replace(record, batches=(Batch(None, ROWS),)))

    points = scattered_points(whole.joint.unknowns, 5)
    same = {new.value: points[old.value] for old, new in zip(whole.joint.unknowns, kept.joint.unknowns, strict=True)}
    expected = ex.evaluate(whole.joint.log_density(), points)
    assert np.isfinite(expected).all()
    assert ex.evaluate(kept.joint.log_density(), same) == approx(expected, rel=1e-11)
    assert (kept.missing, kept.digests) == (whole.missing, digests_of(whole))
    assert has_statistics(model) == all(by_labels)
