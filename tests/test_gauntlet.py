"""Default fits of the gauntlet's models, against their grids. None may be wrong, and none refused."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import special as sp, stats as st

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.gauntlet import CASES, GRID_ERROR, trial, truth_of
from benchmarks.gauntlet.truth import linear, poisson, truths

SEEDS = range(1, 9)
SAMPLE = ["exponential_decay", "guarantee_time", "centred_funnel", "two_clear_components", "three_spikes_on_slabs"]
trial = cache(trial)


def check(name, seeds):
    assert all(truth.error < GRID_ERROR for truth in truth_of(name).values())
    trials = {seed: trial(name, seed) for seed in seeds}
    assert {seed: each.refusal for seed, each in trials.items() if each.refusal} == {}
    assert [f"seed {seed}: {fault}" for seed, each in trials.items() for fault in each.wrong] == []


def test_the_grid_matches_closed_forms():
    y, x = np.array([31, 44, 38]), np.array([-1, 0, 2])
    [rate] = truths({"rate": st.gamma(2)}, lambda rate: poisson(y, rate), {}).values()
    exact = st.gamma(2 + y.sum(), scale=1 / 4)
    assert [rate.mean, *rate.below.values()] == pytest.approx([exact.mean(), *exact.cdf(list(rate.below))], rel=1e-6)

    found = truths({"on": st.bernoulli(0.5)}, lambda on: linear(y, 5, a=(1, 30, 10), b=(on * x, 1, 4)), {})
    covariances = [25 * np.eye(3) + 100 + 16 * on * np.outer(x, x) for on in (0, 1)]
    chances = sp.softmax([st.multivariate_normal(30 + on * x, covariances[on]).logpdf(y) for on in (0, 1)])
    slope = 1 + 16 * x @ np.linalg.solve(covariances[1], y - 30 - x)
    assert [found["on"].mean, found["b"].mean] == pytest.approx([chances[1], chances @ [1, slope]])


@pytest.mark.parametrize("name", SAMPLE)
def test_a_sample(name):
    check(name, [1])


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_none_is_wrong_or_refused(name):
    check(name, SEEDS)


@pytest.mark.long
@pytest.mark.parametrize("is_tail", [False, True], ids=["means", "tail probabilities"])
def test_errors_match_the_mcse(is_tail):
    """The figures of one fit are correlated, so the fit is the unit: its share of errors beyond 1.96 mcse is 5%."""
    fits = [
        [each.z for each in trial(name, seed).comparisons if each.is_sampled and each.is_tail == is_tail]
        for name in CASES
        for seed in SEEDS
    ]
    shares = [np.mean(np.abs(z) > 1.96) for z in fits if z]
    assert len(shares) > 300
    assert np.mean(shares) < 0.05 + 3 * st.sem(shares)
    # An mcse may overstate, as it does for a probability that is averaged and not counted, but not wholesale.
    assert np.median(np.abs(np.concatenate(fits))) > 0.75 * st.halfnorm.median()
