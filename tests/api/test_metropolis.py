"""jg.metropolis against known targets, and what it refuses."""

import _thread
import gc
import math
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from scipy import integrate, stats

import jigo as jg
from jigo.diagnostics import mcse_mean


def normal(x):
    return -x * x / 2


def gamma(x):
    """Gamma(3, rate=2)"""
    return 2 * math.log(x) - 2 * x if x > 0 else -math.inf


def ridge(x):
    """Standard Normals with a correlation of 0.9. It spoils its argument, as a user's function may."""
    x[1] -= 0.9 * x[0]
    return -(x[0] ** 2 + x[1] ** 2 / 0.19) / 2


def islands(x):
    return 0.0 if 2 <= abs(x) <= 3 else -math.inf


def errors(draws, expected):
    return np.max(np.abs(draws.mean((0, 1)) - expected) / mcse_mean(draws))


def scaling(x, rng):
    return x * math.exp(rng.normal())


compiled_gamma = numba.njit(gamma)
PROPOSALS = [
    None,
    jg.RandomWalk(1.5),
    jg.UniformWindow(2),
    jg.Independence(jg.Exponential(rate=0.5)),
    jg.Proposal(scaling, lambda y, x: -math.log(y) - math.log(y / x) ** 2 / 2),
]


@pytest.mark.parametrize("proposal", PROPOSALS, ids=repr)
def test_each_proposal_finds_the_target_whether_compiled_or_not(proposal):
    post, fast = (jg.metropolis(each, 1.0, proposal, draws=3000, seed=1) for each in (gamma, compiled_gamma))
    x = post["x"].draws
    assert max(errors(x, 1.5), errors(x * x, 3), errors(1.0 * (x < 0.5), stats.gamma.cdf(1, 3))) < 4
    assert np.array_equal(x, fast["x"].draws)
    assert post.acceptance_rate == pytest.approx((x[:, 1:] != x[:, :-1]).mean(), abs=1e-3)


def test_a_dropped_hastings_term_would_be_seen():
    x = jg.metropolis(gamma, 1.0, jg.Proposal(scaling, lambda y, x: 0), draws=5000, seed=1)["x"].draws
    assert errors(x, 1.5) > 20
    assert errors(x, 1.0) < 4  # it samples π(x) / x instead


@pytest.mark.parametrize(
    "proposal",
    [
        None,
        jg.RandomWalk([0.7, 0.8]),
        jg.RandomWalk(cov=[[2, 1.8], [1.8, 2]]),
        jg.UniformWindow(1),
        jg.Independence(jg.StudentT(4, 0, 1)),
        jg.Independence(jg.MultivariateNormal([0, 0], cov=[[2, 1], [1, 2]])),
        jg.Proposal(lambda x, rng: x / 2 + rng.normal(size=2), lambda y, x: -((y - x / 2) ** 2).sum() / 2),
    ],
    ids=repr,
)
def test_a_vector(proposal):
    x = jg.metropolis(ridge, [1, 1], proposal, draws=2000, burn_in=200, seed=2)["x"]
    assert list(x.labels) == [0, 1]
    assert max(errors(x.draws, 0), errors(x.draws**2, 1), errors((x[0] * x[1]).draws, 0.9)) < 4


def test_a_compiled_vector_density_gives_the_same_draws():
    slow, fast = (jg.metropolis(each, [1, 1], jg.RandomWalk(1), seed=2) for each in (ridge, numba.njit(ridge)))
    assert np.array_equal(slow["x"].draws, fast["x"].draws)
    assert "machine code" in str(fast.explain())


def test_the_acceptance_rate_of_a_fixed_walk():
    post = jg.metropolis(normal, 0, jg.RandomWalk(2.4), draws=20_000, seed=3)
    assert errors(post.to_arviz()["sample_stats"]["acceptance_rate"].values, 2 / math.pi * math.atan(2 / 2.4)) < 4


@pytest.mark.parametrize(("mean", "sd", "start"), [(0, 1e-20, 0), (0, 1e20, 0), (1e6, 1e-3, 0), (3e18, 1e10, 3e18)])
def test_the_default_adapts_to_any_scale(mean, sd, start):
    post = jg.metropolis(lambda x: normal((x - mean) / sd), start, seed=4)
    z = (post["x"].draws - mean) / sd
    assert max(errors(z, 0), errors(z * z, 1)) < 4
    assert post.acceptance_rate == pytest.approx(0.44, abs=0.08)


def test_burn_in_and_thinning_pick_from_one_chain():
    options = {"proposal": jg.RandomWalk(1), "burn_in": 0, "chains": 2, "seed": 5, "check": False}
    whole, thinned = (jg.metropolis(normal, 0, draws=21_000 // thin, thin=thin, **options) for thin in (1, 7))
    assert np.array_equal(whole["x"].draws[:, 6::7], thinned["x"].draws)
    assert whole.acceptance_rate == pytest.approx(thinned.acceptance_rate, rel=1e-12)
    for burn_in, arrived in ((0, False), (500, True)):
        x = jg.metropolis(normal, 50, draws=10, **options | {"burn_in": burn_in})["x"].draws
        assert (x.max() < 6) == arrived


def test_draws_is_a_minimum():
    post = jg.metropolis(normal, 0, jg.RandomWalk(0.3), draws=100, seed=6)
    assert min(post.summary().to_dict()["ess_bulk"]) >= 400
    assert "more_draws" in post.explain().codes


def test_an_approach_from_far_away_is_left_out():
    post = jg.metropolis(normal, 300, jg.RandomWalk(2.4), draws=20_000, burn_in=0, seed=7)
    assert post["x"].draws.max() < 6
    assert post["x"].draws.shape[1] >= 20_000
    assert "longer_burn_in" in post.explain().codes


def test_two_islands():
    with pytest.raises(jg.ConvergenceError, match="about x") as error:
        jg.metropolis(islands, starts=[-2.5, -2.5, 2.5, 2.5], proposal=jg.UniformWindow(1), seed=8)
    assert error.value.code == "high_rhat" and "FAILED ITS CHECKS" in str(error.value.posterior.summary())
    one = jg.metropolis(islands, -2.5, jg.UniformWindow(1), seed=8)
    [caveat] = [note for note in one.explain().notes if note.code == "one_start"]
    assert caveat.text in str(one.summary())
    both = jg.metropolis(islands, starts=[-2.5, 2.5], proposal=jg.UniformWindow(6), seed=8)
    assert "one_start" not in both.explain().codes
    assert errors((both["x"] > 0).draws, 0.5) < 4


@pytest.mark.parametrize(
    ("density", "proposal", "complaint"),
    [(normal, jg.RandomWalk(1e12), "never moved in x"), (lambda x: 0.0, None, "x")],
    ids=["stuck", "improper"],
)
def test_hopeless_chains_are_refused_unless_asked_for(density, proposal, complaint):
    with pytest.raises(jg.ConvergenceError, match=complaint):
        jg.metropolis(density, 0, proposal, chains=2, seed=9)
    post = jg.metropolis(density, 0, proposal, draws=50, seed=9, check=False)
    assert post["x"].draws.shape == (4, 50)
    assert "failed_checks" in post.explain().codes


def test_a_coordinate_that_the_proposal_cannot_move_is_a_fault():
    post = jg.metropolis(ridge, [1, 1], jg.RandomWalk([1e-30, 1]), draws=2000, seed=9, check=False)
    assert "never moved in x for index 0" in str(post.explain())


def test_it_is_a_posterior_without_a_model():
    post = jg.metropolis(gamma, 1, draws=5000, seed=10)
    assert isinstance(post, jg.Posterior)
    assert (list(post), post["x"].method, post.divergences) == (["x"], "monte carlo", 0)
    expected = integrate.quad(lambda x: math.log(x) * stats.gamma.pdf(x, 3, scale=0.5), 0, np.inf)[0]
    assert errors(jg.log(post["x"]).draws, expected) < 4
    assert jg.prob(post["x"] > 1) == (post["x"].draws > 1).mean()
    assert np.array_equal(post.to_frame()["x"], post["x"].draws.ravel())
    assert np.array_equal(post.to_arviz()["posterior"]["x"], post["x"].draws)
    for use in (post.predict, lambda: post.model, lambda: post.check(np.mean), lambda: post.shrinkage("x")):
        with pytest.raises(jg.JigoError, match="needs a model"):
            use()


def broken(x):
    if x > 2:
        raise ZeroDivisionError("mine")
    return math.nan if x < -2 else -x * x / 2


@pytest.mark.parametrize("density", [broken, numba.njit(broken)], ids=["python", "compiled"])
def test_nan_shows_the_point_and_an_exception_is_unchanged(density):
    with pytest.raises(jg.JigoError, match=r"NaN at -2\.\d+"):
        jg.metropolis(density, 0, jg.Independence(jg.Uniform(-3, 1)), seed=0)
    with pytest.raises(ZeroDivisionError, match=r"^mine$"):
        jg.metropolis(density, 0, jg.Independence(jg.Uniform(-1, 3)), seed=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jg.metropolis(gamma, -1.5), r"zero at the start -1\.5"),
        (lambda: jg.metropolis(normal, [1, 2]), r"shape \(2,\) at \[1\.0, 2\.0\]"),
        (lambda: jg.metropolis(lambda x: None, 1), r"None at 1\.0"),
        (lambda: jg.metropolis(lambda x: math.inf, 1), r"\+inf at 1\.0"),
        (lambda: jg.metropolis(normal, math.nan), "must be finite"),
        (lambda: jg.metropolis(normal, [[1.0]]), "a number or a vector"),
        (lambda: jg.metropolis(normal), "either start"),
        (lambda: jg.metropolis(normal, starts=[0, 1], chains=3), "2 starts"),
        (lambda: jg.metropolis(normal, starts=[0, [1, 2]]), "different lengths"),
        (lambda: jg.metropolis(normal, 0, thin=0), "thin is 0"),
        (lambda: jg.metropolis(normal, 0, draws=10**9), "would hold"),
        (lambda: jg.metropolis(normal, 0, jg.Normal(0, 1)), "jg.Independence"),
        (lambda: jg.metropolis(normal, 0, jg.RandomWalk([1, 2])), "shape"),
        (lambda: jg.metropolis(normal, 0, jg.Independence(jg.Uniform(1, 2))), r"at the start 0\.0"),
        (lambda: jg.metropolis(normal, 1, jg.Independence(jg.HalfNormal(2))), "never proposes"),
        (lambda: jg.metropolis(normal, 0, jg.Proposal(lambda x, rng: [x, x], max)), "shape"),
        (lambda: jg.metropolis(normal, 0, jg.Proposal(lambda x, rng: 1, lambda y, x: -math.inf)), "impossible"),
        (lambda: jg.Proposal(scaling), "Hastings"),
        (lambda: jg.RandomWalk(0), r"sd is 0\.0"),
        (lambda: jg.RandomWalk(cov=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: jg.UniformWindow([1, -1]), r"\[1\.0, -1\.0\]"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(jg.JigoError, match=message):
        call()


@pytest.mark.parametrize("density", [gamma, compiled_gamma], ids=["python", "compiled"])
def test_ctrl_c_ends_a_run_that_would_take_days(density):
    jg.metropolis(density, 1, draws=10, check=False)
    gc.collect()  # Python drops an interrupt that lands in the collector's callbacks
    threads, timer = threading.active_count(), threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        jg.metropolis(density, 1, thin=10**9)
    timer.join()
    assert threading.active_count() == threads


def test_the_names_are_there_without_numba():
    code = "import sys, jigo as jg; jg.metropolis, jg.gibbs, jg.RandomWalk(1), jg.MarkovChain; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.long
@pytest.mark.parametrize("density", [gamma, ridge, lambda x: -2.5 * math.log1p(x * x / 4)])
def test_false_alarms_are_rare(density):
    refused = 0
    for seed in range(200):
        try:
            jg.metropolis(density, [1, 1] if density is ridge else 1, seed=seed)
        except jg.ConvergenceError:
            refused += 1
    assert refused <= 1
