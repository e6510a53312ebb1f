"""Responses that feed their own future, and processes that are drawn or sampled, against their known moments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import jigo as jg


def has_mean(draws, expected):
    draws = draws.reshape(-1, *np.shape(expected))
    return np.all(abs(draws.mean(0) - expected) <= 4.5 * draws.std(0) / len(draws) ** 0.5 + 1e-12)


@jg.model
def garch(t, y):
    time = jg.timeline(t)
    shock = jg.lag(y.per(time), along=time, fill=0)
    variance = jg.derived("variance", jg.scan(lambda v, e: 0.2 + 0.1 * e**2 + 0.7 * v, 3, shock, along=time))
    jg.observe(y, jg.Normal(0, variance=variance[t]))


def variances(y):
    found = [3]
    for each in [0, *y]:
        found.append(0.2 + 0.1 * each**2 + 0.7 * found[-1])
    return np.array(found[1:])


def test_a_variance_is_drawn_forward_in_rows_of_any_order():
    y = np.array([0.3, -2.5, 1.0, 4.0])
    new = jg.fit(garch, {"t": [0, 1, 2, 3], "y": y}).predict({"t": [6, 4, 7, 5]}, seed=1)
    assert has_mean(new["y"].draws ** 2, 1 + (variances(y)[-1] - 1) * 0.8 ** np.array([2, 0, 3, 1]))
    # Each draw's variances are those of that same draw's responses.
    path = new["y"].draws[0, 7, [1, 3, 0]]
    assert_allclose(new["variance"].draws[0, 7], variances([*y, *path]))


def test_two_predictions_have_separate_noise():
    post = jg.fit(garch, {"t": [0, 1], "y": [0.3, -2.5]})
    a, b = (post.predict({"t": [2, 3]}, seed=seed)["y"][1] for seed in (1, 2))
    assert (a - b).variance() == approx(2 * a.variance(), rel=0.05)


def test_a_simulation_feeds_on_its_own_responses_and_not_on_real_ones():
    run = jg.simulate(garch, {"t": np.arange(300), "y": np.full(300, 50.0)}, draws=400, seed=1)
    y, variance = run["y"].draws[0], run["variance"].draws[0]
    assert_allclose(variance[3], variances(y[3, :-1]))
    assert stats.kstest((y / variance**0.5).ravel(), "norm").pvalue > 1e-3


@jg.model
def counts(shop, t, y):
    time = jg.timeline(t)
    jg.observe(y, jg.Poisson(2 + 0.5 * jg.lag(y.per(shop, time), along=time, fill=0)[shop, t]))


FITTED = {"shop": ["a", "a", "b", "b"], "t": [0, 1, 0, 1], "y": [1, 10, 3, 0]}


def test_counts_are_drawn_forward_in_each_series():
    post, new = jg.fit(counts, FITTED), {"shop": ["a", "b"] * 3, "t": [2, 2, 3, 3, 4, 4]}
    ahead = post.predict(new, seed=1)["y"]
    assert has_mean(ahead.draws, [7, 2, 5.5, 3, 4.75, 3.5])
    assert ahead.mean() == approx([7, 2, 5.5, 3, 4.75, 3.5], abs=0.04) and (ahead.median() % 1 == 0).all()
    # A response that a new row gives is used, and one that it leaves blank is drawn.
    assert has_mean(
        post.predict(new | {"y": [20, None, None, None, None, None]}, seed=1)["y"].draws, [7, 2, 12, 3, 8, 3.5]
    )
    assert post.predict({"shop": ["a", "b"], "t": 2})["y"].distribution == jg.Poisson([7, 2])


def test_later_rows_are_scored_one_step_ahead_and_none_is_left_out():
    post, later = jg.fit(counts, FITTED), {"shop": ["a", "b"] * 2, "t": [2, 2, 3, 3], "y": [4, 1, 6, 2]}
    assert post.log_predictive(later).rows == approx(stats.poisson.logpmf(later["y"], [7, 2, 4, 2.5]))
    gain = float(post.update(later).log_evidence()) - float(post.log_evidence())
    assert gain == approx(post.log_predictive(later).joint)
    with pytest.raises(jg.JigoError, match="later rows use it"):
        post.loo()
    with pytest.raises(jg.JigoError, match="no value for shop 'a' for t 2"):
        post.predict({"shop": ["a", "b"], "t": 3})


def test_one_series_is_predicted_alone_unless_it_sees_the_others():
    @jg.model
    def rivals(shop, t, y):
        time = jg.timeline(t)
        jg.observe(y, jg.Poisson(2 + jg.lag(y.per(shop, time), along=time, fill=0).mean(shop)[t]))

    alone = {"shop": "a", "t": [2, 3, 4]}
    assert has_mean(jg.fit(counts, FITTED).predict(alone, seed=1)["y"].draws, [7, 5.5, 4.75])
    with pytest.raises(jg.JigoError, match="no value for shop 'b' for t 2"):
        jg.fit(rivals, FITTED).predict(alone)


def test_series_that_end_at_different_steps_are_simulated():
    @jg.model
    def m(shop, t, y):
        time = jg.timeline(t)
        last = jg.lag(y.per(shop, time), along=time, fill=0)
        jg.observe(y, jg.Normal(1 + jg.scan(lambda before, x: before + x, 0, last, along=time)[shop, t], 1))

    run = jg.simulate(m, {"shop": list("aaaab"), "t": [3, 2, 1, 0, 0]}, seed=1)
    assert has_mean(run["y"].draws, [8, 4, 2, 1, 1])


def test_a_bound_that_depends_on_the_past():
    @jg.model
    def m(t, y):
        time = jg.timeline(t)
        jg.observe(y, jg.Binomial(100 - jg.lag(jg.cumsum(y.per(time), along=time), along=time, fill=0)[t], 0.1))

    total = jg.fit(m, {"t": [0, 1], "y": [12, 8]}).predict({"t": range(2, 40)}, seed=1)["y"].sum()
    assert has_mean(total.draws, 80 * (1 - 0.9**38)) and total.interval()[1] == 80


def test_two_responses_that_feed_each_other():
    @jg.model
    def m(t, u, v):
        time = jg.timeline(t)
        last_u, last_v = (jg.lag(each.per(time), along=time, fill=0)[t] for each in (u, v))
        jg.observe(u, jg.Normal(0.5 * last_u + 0.4 * last_v + 0.3 * v, 1))
        jg.observe(v, jg.Normal(1 - 0.8 * last_u, 1))

    new, u, v, expected = (
        jg.fit(m, {"t": [0, 1], "u": [0, 4], "v": [1, -3]}).predict({"t": [2, 3, 4]}, seed=1),
        4,
        -3,
        [],
    )
    for _ in range(3):
        u, v = 0.5 * u + 0.4 * v + 0.3 * (1 - 0.8 * u), 1 - 0.8 * u
        expected.append((u, v))
    assert has_mean(np.stack([new["u"].draws, new["v"].draws], -1), expected)


def test_a_hidden_state_that_follows_the_last_response():
    @jg.model
    def m(t, y):
        time = jg.timeline(t)
        last = jg.lag(y.per(time), along=time, fill=0)
        chain = jg.Process(jg.Bernoulli(0.5), lambda before: jg.Bernoulli(0.1 + 0.5 * last + 0.3 * before))
        jg.observe(y, jg.Bernoulli(0.1 + 0.8 * jg.prior("on", chain, per=time)[t]))

    post = jg.fit(m, {"t": [0, 1, 2], "y": [0, 1, 1]})
    on, y, expected = post["on"].mean()[-1], 1, []
    for _ in range(4):
        on = 0.1 + 0.5 * y + 0.3 * on
        expected.append(y := 0.1 + 0.8 * on)
    assert has_mean(post.predict({"t": [3, 4, 5, 6]}, seed=1)["y"].draws, expected)


def test_an_observed_chain_of_labels():
    @jg.model
    def m(t, sky):
        time = jg.timeline(t)
        moves = jg.table({"sun": {"sun": 0.8, "rain": 0.2}, "rain": {"sun": 0.4, "rain": 0.6}})
        jg.observe(sky, jg.Categorical(moves[jg.lag(sky.per(time), along=time, fill="sun")[t]]))

    post = jg.fit(m, {"t": [0, 1, 2], "sky": ["sun", "rain", "rain"]})
    assert float(post.log_evidence()) == approx(np.log(0.8 * 0.2 * 0.6))
    assert has_mean((post.predict({"t": [3, 4]}, seed=1)["sky"] == "rain").draws, [0.6, 0.44])


def test_a_response_cannot_see_itself():
    @jg.model
    def m(t, y):
        time = jg.timeline(t)
        jg.observe(y, jg.Normal(jg.scan(lambda before, x: (before + x) / 2, 0, y.per(time), along=time)[t], 1))

    with pytest.raises(jg.JigoError, match="at the very step"):
        jg.fit(m, {"t": [0, 1], "y": [0.1, 0.2]})


def wandering(step):
    def model(t, x, y):
        time = jg.timeline(t)
        process = jg.Process(jg.Normal(1, 2), lambda before: step(0.5 + x.per(time) * before))
        jg.observe(y, jg.Normal(jg.prior("level", process, per=time)[t], 0.5))

    return jg.model(model)


WANDERED = {"t": [0, 1, 2, 3], "x": [9, 0.8, -0.5, 1.1], "y": [0.5, 1.5, 0.1, 2.0]}


def normal_posterior():
    steps = np.eye(4) - np.diag(WANDERED["x"][1:], -1)
    precisions = np.array([1 / 4, 1, 1, 1])
    cov = np.linalg.inv(steps.T @ (precisions[:, None] * steps) + 4 * np.eye(4))
    return cov @ (steps.T @ (precisions * [1, 0.5, 0.5, 0.5]) + 4 * np.array(WANDERED["y"])), np.diag(cov) ** 0.5


def test_any_other_process_is_sampled():
    post = jg.fit(wandering(lambda mean: jg.StudentT(1e6, mean, 1)), WANDERED, seed=1)
    mean, sd = normal_posterior()
    assert post["level"].mean() == approx(mean, abs=0.04) and post["level"].sd() == approx(sd, rel=0.08)
    assert post.predict({"t": [4], "x": 2}, seed=1)["y"].mean() == approx([0.5 + 2 * mean[-1]], abs=0.12)


def test_a_normal_linear_process_is_exact():
    post = jg.fit(wandering(lambda mean: jg.Normal(mean, 1)), WANDERED, seed=1)
    mean, sd = normal_posterior()
    assert post["level"].method == "exact"
    assert post["level"].mean() == approx(mean, abs=1e-9) and post["level"].sd() == approx(sd, abs=1e-9)
    assert post.predict({"t": [4], "x": 2}, seed=1)["y"].mean() == approx([0.5 + 2 * mean[-1]], abs=0.02)


def test_a_count_with_no_end_is_sampled():
    @jg.model
    def m(t, y):
        size = jg.Process(jg.Poisson(4), lambda before: jg.Poisson(1 + 0.8 * before))
        jg.observe(y, jg.Poisson(0.5 + jg.prior("size", size, per=jg.timeline(t))[t]))

    y, sizes = [3, 8, 6, 1], np.arange(60)
    chances = stats.poisson.pmf(sizes, 4) * stats.poisson.pmf(y[0], 0.5 + sizes)
    for each in y[1:]:
        chances = chances @ stats.poisson.pmf(sizes, 1 + 0.8 * sizes[:, None]) * stats.poisson.pmf(each, 0.5 + sizes)
    assert jg.fit(m, {"t": range(4), "y": y}, seed=1)["size"].mean()[-1] == approx(
        chances @ sizes / chances.sum(), abs=0.15
    )


def test_a_check_replicates_the_runs_of_a_series():
    @jg.model
    def m(t, y):
        time = jg.timeline(t)
        jg.observe(y, jg.Normal(0.7 * jg.lag(y.per(time), along=time, fill=0)[t], 1))

    post = jg.fit(m, jg.simulate(m, {"t": np.arange(500)}, draws=1, seed=1).table(), draws=100)
    check = post.check(lambda y: np.corrcoef(y[1:], y[:-1])[0, 1], draws=400, seed=2)
    assert check.replicated.mean() == approx(0.7, abs=0.02)  # fed on the data, it would be 0.7³
    with pytest.raises(jg.JigoError, match="cannot be set apart"):
        post.predict({"t": [500, 501]})["y"].variance_split()
