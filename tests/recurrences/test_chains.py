"""A discrete jg.Process, against the sum over all its paths."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import special, stats

import jigo as jg
from jigo.compiler import compile_kernel
from jigo.diagnostics import mcse_mean
from jigo.model import bind
from jigo.planner import make_plan


class RandomChain:
    """Some series with gaps and repeated steps, in any order. Moves may depend on data, or be impossible."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.states, self.series, self.steps = k, series, steps = 2 + seed % 3, 1 + seed % 2, 5
        self.start, self.means = rng.dirichlet(np.ones(k)), rng.normal(0, 2, k)
        self.logits, self.slopes = rng.normal(size=(k, k)), rng.normal(size=(k, k)) * (seed % 4 < 2)
        self.allowed = np.triu(np.ones((k, k))) if seed % 5 == 0 else np.ones((k, k))
        self.echo = 0.7 * (seed % 3 == 1)  # how much of the previous state's mean a row takes
        self.x = rng.normal(size=(series, steps))
        cells = np.concatenate([np.arange(series * steps), rng.integers(series * steps, size=3 * (seed % 7 < 4))])
        self.unit, self.t = np.divmod(rng.permutation(cells), steps)
        self.y = np.where(rng.random(len(cells)) < 0.2, np.nan, rng.normal(0, 2, len(cells)))
        self.data = {"unit": self.unit, "t": self.t, "x": self.x[self.unit, self.t], "y": self.y}
        self.paths = np.array(list(itertools.product(range(k), repeat=steps)))

    def model(self, sd=lambda: 1):
        def chain(unit, t, x, y):
            time, now = jg.timeline(t), x.per(unit, jg.timeline(t))

            def step(before):
                rows = (jg.table(each)[before] for each in (self.logits, self.slopes, self.allowed))
                return jg.Categorical(logits=next(rows) + next(rows) * now + jg.log(next(rows)))

            state = jg.prior("state", jg.Process(jg.Categorical(self.start), step), per=(unit, time))
            mean = jg.table(self.means)[state]
            if self.echo:
                mean = mean + self.echo * jg.lag(mean, along=time, fill=0.5)
            jg.observe(y, jg.Normal(mean[unit, t], sd()))

        return jg.model(chain)

    def joint(self, sd=1):
        """The log density of each series with each path."""
        found, paths = [], self.paths
        for unit, x in enumerate(self.x):
            with np.errstate(divide="ignore"):
                moves = special.log_softmax(self.logits + self.slopes * x[:, None, None] + np.log(self.allowed), -1)
            logs = np.log(self.start)[paths[:, 0]] + moves[np.arange(1, self.steps), paths[:, :-1], paths[:, 1:]].sum(1)
            means = self.means[paths] + self.echo * np.column_stack(
                [np.full(len(paths), 0.5), self.means[paths[:, :-1]]]
            )
            own = (self.unit == unit) & ~np.isnan(self.y)
            found.append(logs + stats.norm.logpdf(self.y[own], means[:, self.t[own]], sd).sum(1))
        return np.array(found)


@pytest.mark.parametrize("seed", range(12))
def test_the_forward_algorithm_matches_enumeration(seed):
    case = RandomChain(seed)
    post, joint = jg.fit(case.model(), case.data, seed=1), case.joint()
    state, chances = post["state"], special.softmax(joint, 1)
    assert float(post.log_evidence()) == approx(special.logsumexp(joint, 1).sum(), abs=1e-10)
    assert state.method == "exact"
    for k, found in state.probabilities().items():
        assert_allclose(found, chances @ (case.paths == k), atol=1e-12)
    assert_array_equal(post.most_likely_path("state"), case.paths[joint.argmax(1)])
    # Draws are joint: how often two steps agree is no function of their own chances.
    draws = state.draws.reshape(-1, case.series, case.steps)
    agree = chances @ (case.paths[:, 1] == case.paths[:, 3])
    assert np.all(abs((draws[..., 1] == draws[..., 3]).mean(0) - agree) <= 4.5 * np.sqrt(agree * (1 - agree) / 4000))


@pytest.mark.parametrize("seed", range(6))
def test_the_sum_and_its_gradient_in_machine_code(seed):
    case = RandomChain(seed)
    joint = make_plan(bind(case.model(lambda: jg.prior("sd", jg.Uniform(1, 2))), case.data).joint).rewrite.joint
    value, gradient = compile_kernel(joint.log_density(), [each.value for each in joint.unknowns])(np.array([1.3]))
    down, at, up = (special.logsumexp(case.joint(1.3 + h), 1).sum() for h in (-1e-6, 0, 1e-6))
    assert (value, *gradient) == approx((at, (up - down) / 2e-6), abs=1e-6)


def test_states_are_averaged_over_an_unknown_spread():
    case, sds = RandomChain(3), np.arange(0.505, 4, 0.01)
    post = jg.fit(case.model(lambda: jg.prior("sd", jg.Uniform(0.5, 4))), case.data, seed=1)
    joints = np.array([case.joint(sd) for sd in sds])
    weights = special.softmax(special.logsumexp(joints, 2).sum(1))
    chances = np.einsum("s,sup->up", weights, special.softmax(joints, 2))
    assert post["sd"].mean() == approx(weights @ sds, abs=1e-4)
    assert_allclose(post["state"].mean(), chances @ case.paths, atol=1e-4)
    assert_array_equal(post.most_likely_path("state"), case.paths[chances.argmax(1)])


MOVES = {"calm": {"calm": 0.9, "wild": 0.1}, "wild": {"calm": 0.3, "wild": 0.7}}


@jg.model
def weather(place, t, y):
    chain = jg.Process(
        jg.Categorical({"calm": 0.5, "wild": 0.5}), lambda before: jg.Categorical(jg.table(MOVES)[before])
    )
    state = jg.prior("state", chain, per=(place, jg.timeline(t)))
    jg.observe(y, jg.Poisson(jg.table({"calm": 1, "wild": 8})[state[place, t]]))


def test_labelled_states_past_the_end_and_in_a_new_series(tmp_path):
    jg.fit(weather, {"place": "a", "t": [0, 1, 2], "y": [0, 9, 5]}, seed=1).save(tmp_path / "a.jigo")
    post, moves = jg.load(tmp_path / "a.jigo"), np.array([[0.9, 0.1], [0.3, 0.7]])
    assert post.most_likely_path("state").tolist() == post.map()["state"].tolist() == [["calm", "wild", "wild"]]
    last = np.array([each[0, -1] for each in post["state"].probabilities().values()])
    expected = [last @ np.linalg.matrix_power(moves, 3) @ [1, 8], [0.5, 0.5] @ moves @ [1, 8]]
    assert post.predict({"place": "a", "t": [5]}, seed=2)["y"].mean() == approx(expected[:1], abs=0.05)
    assert post.predict({"place": ["a", "b"], "t": [5, 1]}, seed=2)["y"].mean() == approx(expected, abs=0.06)


def test_a_state_that_was_all_but_ruled_out_can_come_back():
    """The chain can only go up. After the first rows, staying at 0 is e⁻²⁰⁰⁰ as likely, and yet it is what happened."""

    @jg.model
    def m(t, y):
        chain = jg.Process(jg.Bernoulli(0.5), lambda before: jg.Bernoulli(jg.where(before, 1, 0.01)))
        jg.observe(y, jg.Normal(jg.prior("up", chain, per=jg.timeline(t))[t], 0.1))

    y = np.repeat([1.0, 0.0], [40, 100])
    post = jg.fit(m, {"t": np.arange(140), "y": y}, seed=1)
    stayed = np.log(0.5) + 139 * np.log(0.99) + stats.norm.logpdf(y, 0, 0.1).sum()
    assert float(post.log_evidence()) == approx(stayed, abs=1e-8)
    assert post["up"].mean().max() < 1e-12 and not post["up"].draws.any()


def test_a_stock_that_only_falls_has_many_states():
    states = 30

    @jg.model
    def m(t, y):
        left = jg.Process(jg.Binomial(states, 0.9), lambda before: jg.Binomial(before, 0.8))
        jg.observe(y, jg.Poisson(0.1 + jg.prior("left", left, per=jg.timeline(t))[t]))

    y, counts = [25, 24, 15, 16, 9, 8], np.arange(states + 1)
    chances = stats.binom.pmf(counts, states, 0.9) * stats.poisson.pmf(y[0], 0.1 + counts)
    for each in y[1:]:
        chances = chances @ stats.binom.pmf(counts, counts[:, None], 0.8) * stats.poisson.pmf(each, 0.1 + counts)
    post = jg.fit(m, {"t": np.arange(6), "y": y}, seed=1)
    assert float(post.log_evidence()) == approx(np.log(chances.sum()), abs=1e-10)
    assert post["left"].mean()[-1] == approx(chances @ counts / chances.sum(), abs=1e-10)


def test_a_long_chain_does_not_underflow():
    """With moves that ignore the state before, each row is a mixture of its own."""

    @jg.model
    def m(t, y):
        chain = jg.Process(jg.Bernoulli(0.3), lambda before: jg.Bernoulli(0.3 + 0 * before))
        jg.observe(y, jg.Normal(3 * jg.prior("up", chain, per=jg.timeline(t))[t], 0.1))

    y = np.random.default_rng(0).normal(0, 5, 50_000)
    each = np.log([0.7, 0.3]) + stats.norm.logpdf(y[:, None], [0, 3], 0.1)
    post = jg.fit(m, {"t": np.arange(len(y)), "y": y}, seed=1)
    assert float(post.log_evidence()) == approx(special.logsumexp(each, 1).sum(), rel=1e-12)
    assert_allclose(post["up"].mean(), special.softmax(each, 1)[:, 1], atol=1e-10)


@pytest.mark.parametrize(
    ("process", "words"),
    [
        (lambda: jg.Process(0.5, jg.Bernoulli), "start must be a distribution"),
        (lambda: jg.Process(jg.Normal(0, 1), lambda before: before + 1), "use jg.scan"),
        (lambda: jg.Process(jg.Normal(0, 1), jg.Bernoulli(0.5)), "must take the value before"),
        (lambda: jg.Process(jg.Normal(0, 1), jg.Poisson), "both be discrete"),
        (lambda: jg.Process(jg.Bernoulli(0.5), lambda x: jg.Bernoulli(0.4 + x)), "is 1.4 for the state before 1"),
        (lambda: jg.Process(jg.Normal(0, 1), lambda x: jg.Uniform(x, x + 1)), "jg.cumsum"),
        (lambda: jg.Process(jg.Categorical({"a": 1, "b": 0}), lambda x: jg.Bernoulli(0.5)), "same labels"),
    ],
)
def test_mistakes_are_named(process, words):
    with pytest.raises(jg.JigoError, match=words):
        jg.fit(jg.model(lambda t: jg.prior("x", process(), per=jg.timeline(t))), {"t": [0, 1, 2]})


def test_a_row_is_left_out_of_its_own_state():
    case = RandomChain(3)
    found, whole = jg.fit(case.model(), case.data).loo(refits=0), special.logsumexp(case.joint(), 1).sum()
    for row, density in zip(found.labels, found.pointwise, strict=True):
        kept, case.y[row] = case.y[row], np.nan
        assert density == approx(whole - special.logsumexp(case.joint(), 1).sum(), abs=1e-9)
        case.y[row] = kept


def test_a_few_steps_of_a_long_chain_agree_with_the_whole_and_index_an_unknown():
    @jg.model
    def m(t, y):
        chain = jg.Process(jg.Bernoulli(0.5), lambda before: jg.Bernoulli(0.1 + 0.7 * before))
        jg.observe(y, jg.Normal(jg.table([0, 1])[jg.prior("up", chain, per=jg.timeline(t))[t]], 1))

    post = jg.fit(m, {"t": np.arange(4300), "y": np.random.default_rng(0).normal(0.5, 1, 4300)}, seed=1)
    assert post.predict({"t": [4300]}, seed=1)["y"].mean() == approx([0.1 + 0.7 * post["up"].mean()[-1]], abs=0.035)
    assert_array_equal(post["up"][[7, 4299]].draws, post["up"].draws[..., [7, 4299]])


@pytest.mark.parametrize(
    ("move", "is_in_block"),
    [
        (lambda before: 0.8 * before, True),
        pytest.param(lambda before: 4 * jg.logistic(before) - 2, False, marks=pytest.mark.long),
    ],
)
def test_heavy_tailed_steps_match_a_filter_on_a_grid(move, is_in_block):
    """Two series, each with a jump, and a push that differs by step."""
    y, push = np.array([[0.1, -0.4, 0.3, 3.1, 2.2, 2.4], [1.0, 0.2, 0.9, 0.4, -2.0, -1.1]]), np.arange(6) % 2 / 2

    @jg.model
    def jumps(series, t, push, y):
        time, sd = jg.timeline(t), jg.prior("sd", jg.LogNormal(-0.5, 0.4))
        process = jg.Process(jg.Normal(0, 2), lambda before: jg.StudentT(3, move(before) + push.per(time), sd))
        jg.observe(y, jg.Normal(jg.prior("x", process, per=(series, time))[series, t], 0.7))

    grid, sds = np.linspace(-8, 8, 321), np.exp(np.linspace(-2.3, 1.3, 25))
    weights, last = stats.norm.pdf(np.log(sds), -0.5, 0.4) * np.log(sds[1] / sds[0]), np.zeros(len(sds))
    for at, sd in enumerate(sds):
        kernels = {x: 0.05 * stats.t.pdf(grid, 3, move(grid)[:, None] + x, sd) for x in set(push)}
        for row in y:
            mass = 0.05 * stats.norm.pdf(grid, 0, 2) * stats.norm.pdf(row[0], grid, 0.7)
            for value, x in zip(row[1:], push[1:], strict=True):
                mass = mass @ kernels[x] * stats.norm.pdf(value, grid, 0.7)
            weights[at], last[at] = weights[at] * mass.sum(), mass @ grid / mass.sum()
    rows = {"series": np.repeat([0, 1], 6), "t": np.tile(range(6), 2), "push": np.tile(push, 2), "y": y.ravel()}
    post = jg.fit(jumps, rows, seed=0)
    assert ("gaussian_block" in post.explain().codes) == is_in_block
    for found, values in ((post["sd"], sds), (post["x"][1, 5], last)):
        assert found.mean() == approx(np.average(values, weights=weights), abs=4 * mcse_mean(found.draws))
    evidence = post.log_evidence()
    assert float(evidence) == approx(np.log(weights.sum()), abs=4 * evidence.error + 1e-3)
