"""Finite chains against hand calculation, and as the proof of the sampler's acceptance rule."""

import math
from fractions import Fraction

import numba
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg

WEATHER = {"sun": {"sun": 0.9, "rain": 0.1}, "rain": {"sun": 0.5, "rain": 0.5}}


def cycle(size):
    return np.roll(np.eye(size), 1, axis=1)


def test_two_states():
    chain = jg.MarkovChain(WEATHER)
    assert chain.stationary_distribution() == approx({"sun": 5 / 6, "rain": 1 / 6})
    assert (chain["rain", "sun"], chain.is_irreducible, chain.is_aperiodic) == (0.5, True, True)
    for steps in (0, 1, 2, 7, 10**30):
        assert chain.after(steps, "rain")["rain"] == approx(1 / 6 + 5 / 6 * 0.4**steps)
    assert str(chain).splitlines()[-2].split() == ["stationary", "0.8333", "0.1667"]
    assert "<b>" not in jg.MarkovChain([[1]], ["<b>"])._repr_html_()


def test_a_metropolis_matrix_by_hand():
    chain = jg.MarkovChain.metropolis({"a": 1, "b": 2, "c": 3}, [[0, 0.5, 0.5], [0.75, 0, 0.25], [1, 0, 0]])
    assert chain.matrix == approx(np.array([[0, 1 / 2, 1 / 2], [1 / 4, 3 / 4, 0], [1 / 6, 0, 5 / 6]]))
    assert chain.states == ("a", "b", "c")


@pytest.mark.parametrize("seed", range(20))
def test_any_proposal_is_brought_into_detailed_balance(seed):
    rng = np.random.default_rng(seed)
    target = 10.0 ** rng.uniform(-30, 30, 7)
    q = rng.random((7, 7)) * ((rng.random((7, 7)) < 0.4) | (cycle(7) + cycle(7).T > 0))
    proposal = jg.MarkovChain(q / q.sum(1, keepdims=True))
    chain = jg.MarkovChain.metropolis(target, proposal)
    assert chain.satisfies_detailed_balance(target)
    assert not proposal.satisfies_detailed_balance(target)
    assert list(chain.stationary_distribution().values()) == approx(target / target.sum(), rel=1e-11, abs=0)


def test_a_state_of_no_weight_is_left_and_never_entered():
    chain = jg.MarkovChain.metropolis(
        [1, 0, 0, 3], [[0.5, 0.5, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 1, 0]]
    )
    assert chain.closed_classes == [(0,), (3,)]
    assert chain.satisfies_detailed_balance([1, 0, 0, 3])


WEIGHTS = np.array([1.0, 4.0, 2.0, 0.5])
LOPSIDED = np.array([[0.1, 0.6, 0.3, 0], [0.2, 0, 0.1, 0.7], [0.5, 0.25, 0, 0.25], [0.3, 0.3, 0.4, 0]])
BINOMIAL = np.tile(stats.binom.pmf(range(4), 3, 0.6), (4, 1))


def log_weight(x):
    return math.log(WEIGHTS[int(x)]) if 0 <= x < 4 else -math.inf


def lopsided():
    def log_q(y, x):
        return math.log(LOPSIDED[int(x), int(y)]) if LOPSIDED[int(x), int(y)] else -math.inf

    return jg.Proposal(lambda x, rng: float(LOPSIDED[int(x)].cumsum().searchsorted(rng.random())), log_q)


@pytest.mark.parametrize(
    ("density", "proposal", "q"),
    [
        (log_weight, lopsided(), LOPSIDED),
        (log_weight, jg.Independence(jg.Binomial(3, 0.6)), BINOMIAL),
        (numba.njit(log_weight), jg.Independence(jg.Binomial(3, 0.6)), BINOMIAL),
    ],
    ids=["own", "independence", "compiled"],
)
def test_the_sampler_moves_as_the_exact_matrix_says(density, proposal, q):
    x = jg.metropolis(density, 0, proposal, draws=10_000, seed=0)["x"].draws.astype(int)
    counts = np.zeros((4, 4))
    np.add.at(counts, (x[:, :-1], x[:, 1:]), 1)
    p, visits = jg.MarkovChain.metropolis(WEIGHTS, q).matrix, counts.sum(1, keepdims=True)
    assert np.all(np.abs(counts - visits * p) <= 4 * np.sqrt(visits * p * (1 - p)))


def test_a_cycle_is_stationary_without_balance_and_never_settles():
    chain = jg.MarkovChain(cycle(3))
    assert chain.stationary_distribution() == approx(dict.fromkeys(range(3), 1 / 3))
    assert (chain.period, chain.satisfies_detailed_balance(), chain.after(100, 0)[1]) == (3, False, 1)


@pytest.mark.parametrize(("back", "period"), [(0, 6), (2, 2), (3, 3), (1, 1), (5, 1)])
def test_the_period_divides_every_cycle(back, period):
    matrix = cycle(6) / np.array([1, 1, 1, 1, 1, 2])[:, None]
    matrix[5, back] += 0.5
    assert jg.MarkovChain(matrix).period == period


def test_one_stationary_distribution_for_each_closed_class():
    third = Fraction(1, 3)
    chain = jg.MarkovChain({"t": dict.fromkeys("tac", third), "a": {"b": 1}, "b": {"a": 1}, "c": {"c": 1}})
    assert (chain.is_irreducible, chain.closed_classes, chain.period) == (False, [("a", "b"), ("c",)], 2)
    assert [list(each.values()) for each in chain.stationary_distributions()] == [[0, 0.5, 0.5, 0], [0, 0, 0, 1]]
    with pytest.raises(jg.JigoError, match="2 closed classes"):
        chain.stationary_distribution()


@pytest.mark.parametrize("leak", [1e-8, 1e-17, 1e-200])
def test_a_nearly_decomposable_chain(leak):
    rows = [[0.5, 0.5, 0, 0], [0.5, 0.5 - leak, leak, 0], [0, 3 * leak, 0.5 - 3 * leak, 0.5], [0, 0, 0.5, 0.5]]
    shares = jg.MarkovChain(rows).stationary_distribution()
    assert list(shares.values()) == approx([3 / 8, 3 / 8, 1 / 8, 1 / 8], rel=1e-14)


def test_shares_that_span_more_than_floats_do():
    matrix = 0.9 * np.eye(500, k=1) + 0.1 * np.eye(500, k=-1)
    matrix[0, 0], matrix[-1, -1] = 0.1, 0.9
    chain = jg.MarkovChain(matrix)
    assert chain.stationary_distribution()[399] == approx(8 / 9**101, rel=1e-11, abs=0)
    assert chain.satisfies_detailed_balance()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jg.MarkovChain([[0.5, 0.4], [0, 1]], "ab"), r"'a' sums to 0\.9"),
        (lambda: jg.MarkovChain([[1.5, -0.5], [0, 1]]), "zero or more"),
        (lambda: jg.MarkovChain([[1, 0]]), "for each of the 1 states"),
        (lambda: jg.MarkovChain(np.eye(2), "abc"), "one row for each"),
        (lambda: jg.MarkovChain(np.eye(2), "aa"), "same name"),
        (lambda: jg.MarkovChain({"a": {"b": 1}}), "no state 'b'"),
        (lambda: jg.MarkovChain({k: {k: 1} for k in range(5000)}), "3,000 states"),
        (lambda: jg.MarkovChain.metropolis([0, 0], np.eye(2)), "weight of 0"),
        (lambda: jg.MarkovChain(WEATHER).after(-1, "sun"), "steps is -1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jg.JigoError, match=message):
        call()
