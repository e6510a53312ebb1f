"""Posterior probabilities of discrete unknowns, against brute force and outside formulas."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import jigo as jg


@pytest.mark.parametrize("seed", range(15))
def test_random_networks_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, 8)
    parents = [sorted(rng.choice(k, min(k, rng.integers(1, 4)), replace=False)) for k in range(8)]
    tables = [rng.dirichlet(np.ones(size), sizes[above]) for size, above in zip(sizes, parents, strict=True)]
    for table in tables[1:6]:  # some outcomes are impossible
        table[(0,) * (table.ndim - 1)] = np.eye(table.shape[-1])[0]

    @jg.model
    def network(first, second):
        nodes = []
        for k, table in enumerate(tables):
            family = jg.Categorical(jg.table(table)[tuple(nodes[j] for j in parents[k])] if k else table)
            if k < 6:
                nodes.append(jg.prior(f"n{k}", family))
            else:
                nodes.append(first)
                jg.observe((first, second)[k - 6], family)

    states = np.array([(*each, 1, 0) for each in itertools.product(*map(range, sizes[:6]))])
    weights = np.prod([table[tuple(states[:, [*parents[k], k]].T)] for k, table in enumerate(tables)], axis=0)
    weights /= weights.sum()
    post = jg.fit(network, {"first": 1, "second": 0}, seed=seed)
    nodes = [post[f"n{k}"] for k in range(6)]
    for k, node in enumerate(nodes):
        assert node.method == "exact"
        assert node.probabilities() == approx(dict(enumerate(np.bincount(states[:, k], weights))), abs=1e-12)
    event = (nodes[0] == nodes[5]) | (nodes[2] + nodes[3] > 2)
    chance = weights @ ((states[:, 0] == states[:, 5]) | (states[:, 2] + states[:, 3] > 2))
    assert (event.method, jg.prob(event)) == ("exact", approx(chance, abs=1e-12))
    assert abs(event.draws.mean() - chance) <= 5 * np.sqrt(chance * (1 - chance) / event.draws.size) + 1e-12


def test_a_chain_of_thirty_against_forward_and_backward():
    moves, seen = np.array([[0.9, 0.1], [0.3, 0.7]]), np.random.default_rng(0).normal(0.5, 1, 30)

    @jg.model
    def chain():
        z = 0
        for k, y in enumerate(seen):
            z = jg.prior(f"z{k}", jg.Bernoulli(jg.table(moves[:, 1])[z]))
            jg.factor(f"y{k}", -0.5 * (y - z) ** 2)

    def weight(fixed):
        forward = np.array([1.0, 0.0])
        for k, y in enumerate(seen):
            forward = forward @ moves * stats.norm.pdf(y, [0, 1]) * [k not in fixed, 1]
        return forward.sum()

    post = jg.fit(chain, {})
    assert [post[f"z{k}"].mean() for k in range(30)] == approx([weight([k]) / weight([]) for k in range(30)])
    event = post["z0"] & post["z14"] & post["z29"]
    assert (event.method, jg.prob(event)) == ("exact", approx(weight([0, 14, 29]) / weight([])))


def test_the_sprinkler_loads_no_compiler():
    script = """
import sys, jigo as jg
@jg.model
def lawn(wet):
    cloudy = jg.prior("cloudy", jg.Bernoulli(0.5))
    sprinkler = jg.prior("sprinkler", jg.Bernoulli(jg.where(cloudy, 0.1, 0.5)))
    rain = jg.prior("rain", jg.Bernoulli(jg.where(cloudy, 0.8, 0.2)))
    jg.observe(wet, jg.Bernoulli(jg.table([[0, 0.9], [0.9, 0.99]])[sprinkler, rain]))
post = jg.fit(lawn, {"wet": 1})
str(post.summary()), post["rain"].draws
print(jg.prob(post["rain"]), {"numba", "llvmlite"}.isdisjoint(sys.modules))
"""
    chance, is_light = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (float(chance), is_light) == (approx(0.4581 / 0.6471), "True")  # by hand, from its eight states


def test_a_change_point_is_exact():
    counts = np.random.default_rng(0).poisson(np.where(np.arange(40) < 15, 3, 1.5))

    @jg.model
    def shift(year, y):
        change = jg.prior("change", jg.DiscreteUniform(1981, 2019))
        early, late = (jg.prior(name, jg.Gamma(2, rate=1)) for name in ("early", "late"))
        jg.observe(y, jg.Poisson(jg.where(year < change, early, late)))

    n, before = np.arange(1, 40), np.cumsum(counts)[:-1]
    sides = ((2 + before, 1 + n), (2 + counts.sum() - before, 41 - n))
    weights = special.softmax(sum(special.gammaln(shape) - shape * np.log(rate) for shape, rate in sides))
    post = jg.fit(shift, {"year": 1980 + np.arange(40), "y": counts}, seed=0)
    change, early = post["change"], post["early"]
    assert (change.method, early.method) == ("exact", "exact")
    assert change.probabilities() == approx(dict(zip(1980 + n, weights, strict=True)))
    assert change.mode() == 1980 + n[weights.argmax()]
    assert early.cdf(3) == approx(weights @ stats.gamma.cdf(3, sides[0][0], scale=1 / sides[0][1]))
    product = early.draws * (change.draws - 1980)  # the two are drawn jointly
    assert product.mean() == approx(weights @ (n * sides[0][0] / sides[0][1]), abs=5 * product.std() / 4000**0.5)


def test_inclusion_flags_against_the_normal_marginal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 3))
    y = 0.6 * X[:, 0] + rng.normal(size=20)

    @jg.model
    def selection(X, y):
        used, b = jg.prior("used", jg.Bernoulli(0.3), per=X.columns), jg.prior("b", jg.Normal(0, 1), per=X.columns)
        jg.observe(y, jg.Normal(X @ (used * b), 1))

    sets = np.array(list(itertools.product([0, 1], repeat=3)))
    logs = [stats.multivariate_normal.logpdf(y, cov=np.eye(20) + X * each @ X.T) for each in sets]
    weights = special.softmax(logs + stats.bernoulli.logpmf(sets, 0.3).sum(1))
    used = jg.fit(selection, {"X": X, "y": y})["used"]
    assert (used.method, used.mean()) == ("exact", approx(weights @ sets))
    assert jg.prob(used[1] == used[2]) == approx(weights @ (sets[:, 1] == sets[:, 2]))


def test_a_population_is_no_smaller_than_its_catch():
    @jg.model
    def caught(y):
        jg.observe(y, jg.Binomial(jg.prior("n", jg.DiscreteUniform(0, 60)), jg.prior("p", jg.Beta(4, 6))))

    weights = stats.betabinom.pmf(12, np.arange(61), 4, 6)
    assert jg.fit(caught, {"y": 12})["n"].probabilities() == approx(dict(enumerate(weights / weights.sum())))


Y = np.linspace(-1, 3.5, 20)


@jg.model
def mixture(y):
    z = jg.prior("z", jg.Categorical({"B": 0.4, "A": 0.6}), per=jg.rows)
    jg.observe(y, jg.Normal(jg.table({"A": 0, "B": jg.prior("mu", jg.Normal(2, 1))})[z], 1))


def chances_of_b():
    def part(mu):
        b = 0.4 * stats.norm.pdf(Y, mu)
        both = b + 0.6 * stats.norm.pdf(Y)
        return stats.norm.pdf(mu, 2) * both.prod() * np.append(b / both, 1)

    *parts, whole = integrate.quad_vec(part, -8, 12, epsrel=1e-10)[0]
    return np.array(parts) / whole


def test_mixture_labels_by_quadrature():
    post = jg.fit(mixture, {"y": Y}, seed=0)
    z, expected = post["z"], chances_of_b()
    assert z.method == "quadrature"
    assert z.probabilities()["B"] == approx(expected, abs=1e-6)
    assert jg.prob(z[3] == "B") == approx(expected[3], abs=1e-6)
    assert list(z.mode()) == list(np.where(expected > 0.5, "B", "A"))
    assert (z.draws == "B").mean((0, 1)) == approx(expected, abs=5 * 0.5 / 4000**0.5)
    assert "z[3] == 'B'" in str(post.summary())
    assert "sum_out" in post.explain().codes and "sample" not in post.explain().codes
    assert post.predict({"y": [0.0]})["z"][0].probabilities() == approx({"B": 0.4, "A": 0.6})


def test_where_the_rest_is_sampled_chances_are_averaged_not_counted():
    @jg.model
    def free(y):
        kind = jg.plate("kind", ["A", "B"])
        mu = jg.prior("mu", jg.Normal({"A": 0, "B": 3}, 0.3), per=kind)
        z = jg.prior("z", jg.Categorical({"B": 0.4, "A": 0.6}), per=jg.rows)
        jg.observe(y, jg.Normal(mu[z], jg.prior("sd", jg.Gamma(50, rate=50))))

    post = jg.fit(free, {"y": Y}, seed=0)
    a, b = (stats.norm.pdf(Y, post["mu"][k].draws[..., None], post["sd"].draws[..., None]) for k in "AB")
    assert post["z"].method == "monte carlo"
    assert post["z"].probabilities()["B"] == approx((0.4 * b / (0.4 * b + 0.6 * a)).mean((0, 1)))


def test_a_continuous_quantity_has_no_outcomes():
    with pytest.raises(jg.JigoError, match="not discrete"):
        jg.fit(mixture, {"y": Y})["mu"].probabilities()


def test_labels_that_are_numbers_count_as_those_numbers():
    @jg.model
    def sized(y):
        jg.observe(y, jg.Normal(jg.prior("size", jg.Categorical({20: 0.3, 10: 0.7})), 5))

    post = jg.fit(sized, {"y": 14})
    large = 1 / (1 + 7 / 3 * np.exp((36 - 16) / 50))
    assert (jg.prob(post["size"] > 15), jg.prob(post["size"] == 20)) == approx((large, large))
    assert (post["size"] / 10).mean() == approx(1 + large)
    assert post.map() == {"size": 10}
    assert post.predict(plug_in="map")["y"].mean() == approx([10])
