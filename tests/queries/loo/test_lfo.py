"""Leaving out the future, against the Normal formulas and a filter on a grid."""

import datetime as dt

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import jigo as jg

RNG = np.random.default_rng(0)
T = np.delete(np.arange(25), 17)  # one step has no row
LEVEL = np.cumsum(RNG.normal(0, 0.5, 25))
DATA = {"t": T, "y": RNG.normal(LEVEL[T], 0.4)}


def walk_with(sd):
    @jg.model
    def walk(t, y):
        level = jg.prior("level", jg.GaussianRandomWalk(sd(), start=jg.Normal(0, 2)), per=jg.timeline(t))
        jg.observe(y, jg.Normal(level[t], 0.4))

    return walk


KNOWN, UNKNOWN = walk_with(lambda: 0.5), walk_with(lambda: jg.prior("sd", jg.HalfNormal(1)))


@jg.model
def constant(y):
    jg.observe(y, jg.Normal(jg.prior("mu", jg.Normal(0, 2)), 1))


def by_formula(t, y, steps, ahead=1, sds=(0.5,)):
    """Each row of each step given the past, with a HalfNormal prior over the `sds`."""
    covariances = [4 + sd * sd * np.minimum.outer(t, t) + 0.16 * np.eye(len(t)) for sd in sds]

    def evidence(kept):
        logs = [stats.multivariate_normal.logpdf(y[kept], cov=each[np.ix_(kept, kept)]) for each in covariances]
        return special.logsumexp(logs - np.square(sds) / 2)

    def row(at):
        return evidence((t <= t[at] - ahead) | (np.arange(len(t)) == at)) - evidence(t <= t[at] - ahead)

    return np.array([sum(map(row, np.flatnonzero(t == step))) for step in steps])


@pytest.mark.parametrize("ahead", [1, 3])
def test_normal_rows_are_exact(ahead):
    found = jg.fit(KNOWN, DATA).lfo(ahead)
    assert found.labels == T[12:].tolist() and set(found.methods) == {"exact"} and found.mcse == 0
    assert found.pointwise == approx(by_formula(T, DATA["y"], T[12:], ahead))


def test_the_spread_is_learnt_from_the_past_alone():
    found = jg.fit(UNKNOWN, DATA).lfo(start=21)
    assert found.pointwise == approx(by_formula(T, DATA["y"], T[-4:], 1, np.arange(0.01, 2, 0.02)), abs=1e-4)


def test_rows_in_any_order_and_several_to_a_step():
    t = RNG.permutation(np.repeat(np.arange(8), 3))
    y = RNG.normal(LEVEL[t], 0.4)
    assert jg.fit(KNOWN, {"t": t, "y": y}).lfo().pointwise == approx(by_formula(t, y, range(4, 8)))


@pytest.mark.parametrize("seeds", [1, pytest.param(12, marks=pytest.mark.long)])
def test_counts_match_a_filter(seeds):
    @jg.model
    def counts(t, y):
        level = jg.prior("level", jg.GaussianRandomWalk(0.2, start=jg.Normal(1, 1)), per=jg.timeline(t))
        jg.observe(y, jg.Poisson(log_rate=level[t]))

    y = np.random.default_rng(1).poisson(3, 30)
    y[26] = 30
    x, expected = np.linspace(-4, 6, 501), []
    belief, step = special.softmax(-((x - 1) ** 2) / 2), special.softmax(-(((x - x[:, None]) / 0.2) ** 2) / 2, 1)
    for each in y:
        belief = belief * stats.poisson.pmf(each, np.exp(x))
        expected.append(np.log(belief.sum()))
        belief = belief / belief.sum() @ step
    found = [jg.fit(counts, {"t": np.arange(30), "y": y}, seed=seed).lfo() for seed in range(seeds)]
    z = np.array([(float(each) - sum(expected[15:])) / each.mcse for each in found])
    assert abs(z.mean()) < 3.5 / np.sqrt(seeds) and z.std() < 1.7 and found[0].mcse < 0.25
    assert found[0].refits < 10 and found[0].methods[11] == "refit" and "importance sampling" in found[0].methods


def test_a_model_with_no_timeline_takes_a_column():
    days = [dt.date(2026, 1, 1) + dt.timedelta(int(t)) for t in T]
    post, y = jg.fit(constant, DATA), DATA["y"]
    found, n = post.lfo(time=days, start="2026-01-22"), np.arange(20, 24)
    assert found.labels == days[20:]
    assert found.pointwise == approx(
        stats.norm.logpdf(y[n], y.cumsum()[n - 1] / (n + 0.25), np.sqrt(1 + 1 / (n + 0.25)))
    )
    assert post.lfo(time=np.sqrt(T)).pointwise[-4:] == approx(found.pointwise)


def test_a_lagged_response_is_scored_one_step_ahead():
    @jg.model
    def lagged(t, y):
        before = jg.lag(y.per(time := jg.timeline(t)), along=time, fill=0)
        jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(0, 1)) * before[t], 1))

    y, x = LEVEL, np.r_[0, LEVEL[:-1]]
    post, precision = jg.fit(lagged, {"t": np.arange(25), "y": y}), 1 + np.cumsum(x * x)[19:-1]
    mean, variance = x[20:] * np.cumsum(x * y)[19:-1] / precision, 1 + x[20:] ** 2 / precision
    assert post.lfo(start=20).pointwise == approx(stats.norm.logpdf(y[20:], mean, np.sqrt(variance)))
    with pytest.raises(jg.JigoError, match="ahead=1"):
        post.lfo(2)


def test_compare_leaves_out_the_future_of_a_series():
    fits = {"walk": jg.fit(KNOWN, DATA), "constant": jg.fit(constant, DATA)}
    found = jg.compare(fits, ahead=2)
    assert found["walk"]["lfo"] == approx(by_formula(T, DATA["y"], T[12:], 2).sum())
    assert found["constant"]["lfo"] == approx(float(fits["constant"].lfo(2, time=T)))
    assert "LFO" in jg.compare(fits).best and "loo" not in found["walk"]
    assert "flatters" in str(jg.compare(fits, future=False))


def test_leaving_out_one_row_says_that_it_flatters():
    post = jg.fit(KNOWN, DATA, seed=1)
    assert "flatters" in str(post.loo()) and "flatters" not in str(post.lfo()) + str(jg.fit(constant, DATA).loo())


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: jg.fit(constant, DATA).lfo(), "time=data"),
        (lambda: jg.fit(constant, DATA).lfo(time="t"), "each of the 24 rows"),
        (lambda: jg.fit(constant, DATA).lfo(time=list("ab") * 12), "dates or times"),
        (lambda: jg.fit(KNOWN, DATA).lfo(0), "ahead"),
        (lambda: jg.fit(KNOWN, DATA).lfo(40), "smaller ahead"),
        (lambda: jg.fit(KNOWN, DATA).lfo(start=99), "99"),
        (lambda: jg.compare(dict.fromkeys("ab", jg.fit(KNOWN, DATA)), by=T, future=True), "either"),
    ],
)
def test_bad_input(mistake, words):
    with pytest.raises(jg.JigoError, match=words):
        mistake()
