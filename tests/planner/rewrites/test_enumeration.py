"""Summing out discrete unknowns: the identity that proves it, what it leaves, and what it must decline."""

import itertools

import numpy as np
import pytest
from scipy import special

import jigo as jg
from jigo import expr as ex
from jigo.model import bind, scattered_points
from jigo.planner import make_plan
from jigo.planner.rewrites.branch_splitting import split_branches
from jigo.planner.rewrites.enumeration import sum_out

_rng = np.random.default_rng(0)
ROWS = {
    "day": np.arange(24),
    "g": np.arange(24) % 4,
    "h": np.arange(24) % 3,
    "X": _rng.normal(size=(24, 3)),
    "y": _rng.normal(1, 1, 24),
    "gappy": np.where(np.arange(24) % 5, _rng.normal(size=24), np.nan),
    "k": _rng.binomial(2, 0.3, 24),
}


def real(name, per=None):
    return jg.prior(name, jg.Normal(0, 2), per=per)


def rate(name, per=None):
    return jg.prior(name, jg.Gamma(3, rate=2), per=per)


def flag(name="z", per=None):
    return jg.prior(name, jg.Bernoulli(0.4), per=per)


def change_of_rate(day, k):
    change = jg.prior("change", jg.DiscreteUniform(3, 20))
    jg.observe(k, jg.Poisson(jg.where(day < change, rate("early"), rate("late"))))


def two_changes(day, k):
    first = jg.prior("first", jg.DiscreteUniform(1, 12))
    second = jg.prior("second", jg.DiscreteUniform(first, 23))
    jg.observe(k, jg.Poisson(rate("r", jg.plate("era", 3))[(day >= first) + (day >= second)]))


def change_of_mean(day, y):
    change = jg.prior("change", jg.Truncated(jg.Poisson(10), lower=2, upper=22))
    jg.observe(y, jg.Normal(jg.where(day < change, real("early"), real("late")), rate("sigma")))


def change_that_may_not_come(day, y):
    era = day >= jg.prior("change", jg.DiscreteUniform(0, 24))
    precision = rate("precision", plate := jg.plate("era", 2))
    jg.observe(y, jg.Normal(real("mu", plate)[era], precision=precision[era]))


def change_of_slope(day, y):
    change = jg.prior("change", jg.DiscreteUniform(0, 24))
    jg.observe(y, jg.Normal(jg.where(day < change, real("level"), real("slope") * day), 1))


def one_flag(day, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Flat()) + flag() * real("b") * day, 1))


def mixture(gappy):
    kind = jg.plate("kind", ["u", "v", "w"])
    z = jg.prior("z", jg.Categorical(jg.prior("share", jg.Dirichlet(2), per=kind)), per=jg.rows)
    jg.observe(gappy, jg.Normal(real("mu", kind)[z], rate("sd", kind)[z]))


def flags_of_cells(g, h, y):
    jg.observe(y, jg.Normal(flag(per=(g, h))[g, h] + flag("all"), 1))


def spike_and_slab(g, y):
    b = jg.prior("b", jg.Normal(0, jg.where(flag(per=g), 2, 0.1)), per=g)
    jg.observe(y, jg.StudentT(4, b[g], 1))


def effects_that_may_be_zero(day, y):
    jg.observe(y, jg.Normal(real("a") + flag(per=day)[day] * real("b", day)[day], 1))


def effects_alone(day, y):
    jg.observe(y, jg.Normal(flag(per=day)[day] * real("b", day)[day], 1))


def occupancy(g, k):
    z = jg.prior("z", jg.Bernoulli(jg.prior("psi", jg.Beta(1, 1))), per=g)
    jg.observe(k, jg.Binomial(2, z[g] * jg.prior("p", jg.Beta(2, 2))))


def population(k):
    n = jg.prior("n", jg.DiscreteUniform(0, 30))
    jg.observe(k, jg.Binomial(jg.prior("present", jg.Binomial(n, 0.5)), jg.prior("p", jg.Beta(2, 2))))


def selection(X, y):
    jg.observe(y, jg.Normal(X @ (flag(per=X.columns) * real("b", X.columns)), 1))


LEFT = {
    change_of_rate: set(),
    two_changes: set(),
    change_of_mean: {"sigma"},
    change_that_may_not_come: {"precision"},
    change_of_slope: set(),
    one_flag: set(),
    mixture: {"share", "mu", "sd"},
    flags_of_cells: set(),
    spike_and_slab: {"b"},
    effects_that_may_be_zero: {"a", "b"},
    effects_alone: set(),
    occupancy: {"psi", "p"},
    population: set(),
    selection: set(),
}


def joint_of(function):
    return bind(jg.model(function), ROWS).joint


@pytest.mark.parametrize("function", LEFT)
def test_what_is_left(function):
    assert {each.name for each in make_plan(joint_of(function)).rewrite.joint.unknowns} == LEFT[function]


@pytest.mark.parametrize("function", LEFT)
def test_joint_is_marginal_times_conditional(function):
    joint = joint_of(function)
    rewrite = sum_out(joint)
    assert not any(each.distribution.discrete for each in rewrite.joint.unknowns)
    point = scattered_points(joint.unknowns, 64)
    for x, definition in rewrite.definitions.items():  # a plate of flags, as the digits of one number
        [code] = definition.unknowns
        point[code] = point[x] @ 2 ** np.arange(x.size)
        assert np.array_equal(ex.evaluate(definition, point), point[x])
    parts = rewrite.joint.adding(*(each.term() for each in rewrite.recovered))
    whole, split, cased = (ex.evaluate(each.log_density(), point) for each in (joint, parts, split_branches(joint)))
    possible = np.isfinite(whole)
    assert possible.any()
    assert not np.isfinite(split[~possible]).any()
    np.testing.assert_allclose(split[possible], whole[possible], rtol=1e-10)
    np.testing.assert_allclose(cased[possible], whole[possible], rtol=1e-10)


@pytest.mark.parametrize(
    "function", [change_of_rate, change_of_mean, change_that_may_not_come, change_of_slope, one_flag, effects_alone]
)
def test_the_whole_plan_is_an_identity(function, prove):
    joint = joint_of(function)
    rewrite = make_plan(joint).rewrite
    prove(joint, rewrite)


def test_two_changes_against_a_double_sum():
    def log_chance(first, second):
        eras = np.split(ROWS["k"], [first, second])
        parts = (special.gammaln(3 + k.sum()) - (3 + k.sum()) * np.log(2 + len(k)) for k in eras)
        return sum(parts) - np.log(24 - first)

    pairs = np.array([(first, second) for first in range(1, 13) for second in range(first, 24)])
    post = jg.fit(jg.model(two_changes), ROWS)
    gap = special.softmax([log_chance(*pair) for pair in pairs]) @ np.diff(pairs)
    assert (post["second"] - post["first"]).mean() == pytest.approx(gap.item())


def test_an_impossible_outcome_leaves_the_gradient_finite():
    joint = sum_out(joint_of(occupancy)).joint
    gradients = ex.gradient(joint.log_density(), [each.value for each in joint.unknowns])
    assert np.isfinite(ex.evaluate_all(gradients, scattered_points(joint.unknowns, 4))).all()


def endless(k):
    jg.observe(k, jg.Binomial(jg.prior("z", jg.Poisson(5)), 0.3))


def tied_by_a_sum(y):
    jg.observe(y, jg.Normal(flag(per=jg.rows).sum(), 1))


def tied_in_pairs(day, h, y):
    z = flag(per=jg.plate("player", day, h))
    jg.observe(y, jg.Normal(z[day] - z[h], 1))


def sets_a_support(y):
    jg.observe(y, jg.StudentT(3, jg.prior("x", jg.Uniform(0, 1 + flag())), 1))


def too_many(y):
    jg.observe(y, jg.Normal(jg.prior("z", jg.DiscreteUniform(0, 10**9)), 1))


@pytest.mark.parametrize(
    ("function", "code"),
    [
        (endless, "not_finite"),
        (tied_by_a_sum, "tied_elements"),
        (tied_in_pairs, "tied_elements"),
        (sets_a_support, "decides_support"),
        (too_many, "too_many_outcomes"),
    ],
)
def test_near_misses_are_declined(function, code):
    plan = make_plan(joint_of(function))
    assert "z" in {each.name for each in plan.sampled.unknowns}
    assert ("z", code) in [(note.about.detail, note.code) for note in plan.notes if not note.taken]


def test_a_flat_prior_that_a_flag_can_cut_off_is_refused():
    def switched(day, y):
        jg.observe(y, jg.Normal(flag() * jg.prior("b", jg.Flat()) * day, 1))

    with pytest.raises(jg.JigoError, match="improper in b"):
        make_plan(joint_of(switched))


def test_an_outcome_that_makes_a_parameter_invalid_is_pointed_out():
    def too_likely(k):
        jg.observe(k, jg.Binomial(2, 0.3 * jg.prior("z", jg.DiscreteUniform(1, 4))))

    with pytest.warns(jg.JigoWarning, match="parameter of k is invalid"):
        assert jg.fit(jg.model(too_likely), {"k": 2})["z"].probabilities()[3] == pytest.approx(9 / 14)


def test_a_network_that_is_too_wide_is_left_whole():
    def complete():
        flags = [flag(f"z{k}") for k in range(26)]
        for j, k in itertools.combinations(range(26), 2):
            jg.factor(f"tie{j}_{k}", 0.1 * (flags[j] == flags[k]))

    plan = make_plan(joint_of(complete))
    assert len(plan.sampled.unknowns) == 26
    assert any(note.code == "tied_unknowns" for note in plan.notes)
