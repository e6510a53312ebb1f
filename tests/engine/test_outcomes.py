"""Effects that a discrete unknown switches on and off, where two predictors can stand in for each other."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo.diagnostics import mcse_mean

SPIKE, SLAB, CHANCE = 0.02, 3.0, 0.2
RNG = np.random.default_rng(0)
SHARED = RNG.normal(size=60)
X = np.column_stack([SHARED + 0.03 * RNG.normal(size=60), SHARED + 0.03 * RNG.normal(size=60), RNG.normal(size=60)])
Y = 2 * SHARED + RNG.normal(size=60)
DATA = {f"x{j}": X[:, j] for j in range(3)} | {"y": Y}
FLAGS = np.array(list(itertools.product([0, 1], repeat=3)))


def flags():
    k = jg.plate("k", 3)
    return jg.prior("on", jg.Bernoulli(CHANCE), per=k) * jg.prior("b", jg.Normal(0, SLAB), per=k)


def single_flags():
    return [jg.prior(f"on{j}", jg.Bernoulli(CHANCE)) * jg.prior(f"b{j}", jg.Normal(0, SLAB)) for j in range(3)]


def choice():
    which = jg.prior("which", jg.DiscreteUniform(0, 2))
    return [jg.where(which == j, jg.prior(f"b{j}", jg.Normal(0, SLAB)), 0) for j in range(3)]


def flagged_widths():
    k = jg.plate("k", 3)
    return jg.prior("b", jg.Normal(0, jg.where(jg.prior("on", jg.Bernoulli(CHANCE), per=k), SLAB, SPIKE)), per=k)


def mixture_prior():
    prior = jg.Mixture([1 - CHANCE, CHANCE], [jg.Normal(0, SPIKE), jg.Normal(0, SLAB)])
    return jg.prior("b", prior, per=jg.plate("k", 3))


# Each form's outcomes, and the sd of an effect that is off.
FORMS = {
    flags: (FLAGS, 0),
    single_flags: (FLAGS, 0),
    choice: (np.eye(3), 0),
    flagged_widths: (FLAGS, SPIKE),
    mixture_prior: (FLAGS, SPIKE),
}


def regression(form):
    @jg.model
    def m(x0, x1, x2, y):
        b = form()
        jg.derived("first", b[0])
        jg.observe(y, jg.StudentT(1e6, b[0] * x0 + b[1] * x1 + b[2] * x2, 1))  # Normal, but not to the planner

    return m


def exact_mean(outcomes, off, X, chance):
    """Of the first effect: a Normal linear model under each outcome, weighted by its evidence."""
    logs, means = [], []
    for on in outcomes:
        sds = np.where(on, SLAB, off)
        precision, pull = np.eye(3) + (X * sds).T @ (X * sds), Y @ X * sds
        mean = np.linalg.solve(precision, pull)
        logs.append((pull @ mean - np.linalg.slogdet(precision)[1]) / 2 + stats.bernoulli.logpmf(on, chance).sum())
        means.append(sds[0] * mean[0])
    return special.softmax(logs) @ means


def assert_is_right(post, form, X=X, chance=CHANCE):
    draws = post["first"].draws
    assert abs(draws.mean() - exact_mean(*FORMS[form], X, chance)) < 4.5 * mcse_mean(draws)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", FORMS)
def test_each_outcome_gets_its_weight(form, seed):
    post = jg.fit(regression(form), DATA, seed=seed)
    assert_is_right(post, form)
    assert "tempering" in post.explain().codes


@pytest.mark.parametrize("method", ["nuts", "gibbs", "metropolis"])
@pytest.mark.parametrize("form", [flags, mixture_prior])
def test_a_forced_method_that_keeps_to_one_outcome_is_refused(form, method):
    # One chain has no other to disagree with. It crosses too seldom to pass, or else never, and misses an outcome.
    for seed in range(3):
        with pytest.raises(jg.ConvergenceError) as refusal:
            jg.fit(regression(form), DATA, method=method, chains=1, draws=3000, seed=seed)
        assert refusal.value.code in {"high_rhat", "low_ess", "missed_mode"}


def test_outcomes_of_one_shape_are_sampled_as_one_mode():
    @jg.model
    def shifted(x0, x2, y):
        a, b, c = (jg.prior(name, jg.Normal(0, 3)) for name in "abc")
        jg.observe(y, jg.StudentT(4, a + b * x0 + c * x2, jg.where(jg.prior("noisy", jg.Bernoulli(0.5)), 1, 0.8)))

    assert "tempering" not in jg.fit(shifted, DATA, seed=1).explain().codes


def test_many_flagged_effects_are_not_taken_for_switched_labels():
    @jg.model
    def wide(x0, x1, x2, y):
        k = jg.plate("k", 16)
        b = jg.prior("b", jg.Normal(0, jg.where(jg.prior("on", jg.Bernoulli(1e-4), per=k), SLAB, SPIKE)), per=k)
        jg.derived("first", b[0])
        jg.observe(y, jg.StudentT(1e6, b[0] * x0 + b[1] * x1 + b[2] * x2, 1))

    assert_is_right(jg.fit(wide, DATA, seed=1), flagged_widths, chance=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_outcomes_on_wild_scales(seed):
    scales = np.array([1e4, 1e4, 1e-3])
    data = DATA | {f"x{j}": X[:, j] * scales[j] for j in range(3)}
    assert_is_right(jg.fit(regression(flags), data, seed=seed), flags, X * scales)


def log_evidence(successes, trials, sd):
    """Of one logit with a Normal prior, less the binomial coefficient."""
    grid, step = np.linspace(-6, 2, 40_001, retstep=True)
    logs = successes * grid - trials * np.logaddexp(0, grid) + stats.norm.logpdf(grid, 0, sd)
    return special.logsumexp(logs) + np.log(step)


def assert_chance(flag, expected):
    """Draws are judged as 400 independent ones, at 4.5 sds. A rare flag's count is far from Normal, so by its tails."""
    lower, upper = np.divide(stats.binom.interval(1 - 2 * stats.norm.sf(4.5), 400, expected), 400)
    if flag.method == "quadrature":
        lower, upper = expected - 1e-4, expected + 1e-4
    assert np.all((lower <= flag.mean()) & (flag.mean() <= upper))


@pytest.mark.parametrize("sd", [2, 5, 100])
def test_quadrature_in_a_plane_steps_over_no_outcome(sd):
    @jg.model
    def differ(is_b, buyers):
        a, b = jg.prior("a", jg.Normal(0, sd)), jg.prior("b", jg.Normal(0, sd))
        jg.observe(buyers, jg.Binomial(24_000, logit=jg.where(jg.prior("on", jg.Bernoulli(0.5)) * is_b, b, a)))

    apart = log_evidence(1200, 24_000, sd) + log_evidence(1400, 24_000, sd)
    post = jg.fit(differ, {"is_b": [0, 1], "buyers": [1200, 1400]}, seed=1)
    assert_chance(post["on"], special.expit(apart - log_evidence(2600, 48_000, sd)))


@pytest.mark.parametrize("count", [1, 30])
def test_quadrature_on_lines_steps_over_no_outcome(count):
    """Far from its peak the density is the prior's, and gives no sign of one."""

    @jg.model
    def moved(store, buyers):
        on, own = jg.prior("on", jg.Bernoulli(0.5), per=store), jg.prior("own", jg.Normal(0, 10), per=store)
        jg.observe(buyers, jg.Binomial(10**6, logit=jg.where(on, own, -2.9)[store]))

    buyers = np.linspace(53_000, 50_500, count).round()
    usual = -2.9 * buyers - 10**6 * np.logaddexp(0, -2.9)
    post = jg.fit(moved, {"store": range(count), "buyers": buyers}, seed=1)
    assert post["on"].method == "quadrature"
    assert_chance(post["on"], special.expit([log_evidence(each, 10**6, 10) for each in buyers] - usual))


def test_an_effect_that_is_seldom_off_has_a_mean():
    @jg.model
    def likely(x0, x2, y):
        a, c = jg.prior("a", jg.Normal(0, 3)), jg.prior("c", jg.Normal(0, 3))
        b = jg.prior("b", jg.Normal(0, 100))
        jg.observe(y, jg.StudentT(1e6, a + c * x2 + jg.prior("on", jg.Bernoulli(0.5)) * b * x0, 3.0))

    for seed in range(4):
        b = jg.fit(likely, DATA, seed=seed)["b"]
        assert 0 < np.mean(np.abs(b.draws) > 5) < 0.05
        assert (b.mean(), b.sd()) == pytest.approx((b.draws.mean(), b.draws.std(ddof=1)))


@pytest.mark.parametrize(("scale", "is_stuck"), [pytest.param(1000, True, marks=pytest.mark.long), (0.01, False)])
def test_a_flag_that_cannot_switch_is_not_taken_as_certain(scale, is_stuck):
    """Twenty flags are too many to sum over. With orthogonal columns, each has its own closed form."""
    rng = np.random.default_rng(0)
    columns = np.linalg.qr(rng.normal(size=(80, 20)))[0] * 80**0.5
    y = columns[:, :2] @ [2, 0.52]
    variance = 1 + 80 * (10 * scale) ** 2
    chances = special.expit(
        special.logit(0.3) + ((columns.T @ y) ** 2 / 80 * (1 - 1 / variance) - np.log(variance)) / 2
    )

    @jg.model
    def many(X, y):
        on, b = jg.prior("on", jg.Bernoulli(0.3), per=X.columns), jg.prior("b", jg.Normal(0, 10), per=X.columns)
        jg.observe(y, jg.Normal(X @ (on * b), 1))

    data = {"X": columns * scale, "y": y}
    assert_chance(jg.fit(many, data, seed=0)["on"], chances)
    if is_stuck:
        assert chances[1] < 0.3
        refusals = []
        for seed in range(2):  # another check may speak first
            with pytest.raises(jg.ConvergenceError) as refusal:
                jg.fit(many, data, seed=seed, method="nuts")
            refusals.append(refusal.value)
        assert any(each.code == "stuck_flag" and "on for X.columns 1 is stuck at 1" in str(each) for each in refusals)


@pytest.mark.parametrize("seed", range(4))
def test_a_mixture_prior_on_a_spread_is_not_fitted_down_its_funnel(seed):
    @jg.model
    def groups(g, n, y):
        tau = jg.prior("tau", jg.Mixture([0.5, 0.5], [jg.HalfNormal(0.1), jg.HalfNormal(2)]))
        logit = jg.prior("logit", jg.Normal(jg.prior("mu", jg.Normal(-1, 2)), tau), per=g)
        jg.observe(y, jg.Binomial(n, logit=logit[g]))

    n, y = [15, 13, 12, 28, 29, 40], [2, 0, 1, 6, 11, 9]
    mu, grid, z = np.linspace(-7, 4, 111)[:, None], np.exp(np.linspace(-9, 2.4, 115)), np.linspace(-6, 6, 241)
    rates = special.expit(mu[..., None] + grid[:, None] * z)
    weights = stats.norm.pdf(mu, -1, 2) * grid * (stats.halfnorm.pdf(grid, 0, 0.1) + stats.halfnorm.pdf(grid, 0, 2))
    for trials, successes in zip(n, y, strict=True):
        weights = weights * (rates**successes * (1 - rates) ** (trials - successes) @ stats.norm.pdf(z))
    tau = jg.fit(groups, {"g": range(6), "n": n, "y": y}, seed=seed)["tau"].draws
    assert abs(tau.mean() - np.average(grid, weights=weights.sum(0))) < 4.5 * mcse_mean(tau)
