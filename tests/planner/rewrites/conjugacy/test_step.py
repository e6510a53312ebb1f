"""Every entry of the table proves itself, and what nearly matches one is declined."""

import numpy as np
import pytest
from pytest import approx

import jigo as jg
from jigo.model import bind
from jigo.planner.rewrites.compress import compress
from jigo.planner.rewrites.conjugacy import eliminate_pairs
from jigo.planner.rewrites.conjugacy.forms import CHANCE, INVERSE_RATE, MEAN, PRIORS, RATE, SHARES
from jigo.planner.rewrites.conjugacy.likelihoods import LIKELIHOODS
from jigo.planner.rewrites.prune import prune
from jigo.statistics.factors import Squares

_rng = np.random.default_rng(0)
ROWS = {
    "g": np.arange(24) % 3,
    "h": np.arange(24) % 2,
    "w": _rng.uniform(0.5, 2, 24),
    "k": _rng.integers(0, 5, 24),
    "hit": _rng.integers(0, 2, 24),
    "t": _rng.gamma(2, 1, 24),
    "M": _rng.multinomial(6, [0.2] * 5, 24),
}

MEMBERS = {
    jg.Beta: jg.Beta(2, 3.5),
    jg.Gamma: jg.Gamma(2.5, rate=1.5),
    jg.Exponential: jg.Exponential(rate=0.7),
    jg.InverseGamma: jg.InverseGamma(3, 2.5),
    jg.Normal: jg.Normal(0.4, 1.5),
    jg.Flat: jg.Flat(),
    jg.Dirichlet: jg.Dirichlet([1, 2, 3, 0.5, 1]),
}
# The response and its distribution, where c is a positive multiple that holds data and another unknown.
CHILDREN = {
    (jg.Bernoulli, CHANCE): ("hit", lambda v, c: jg.Bernoulli(1 - v)),
    (jg.Binomial, CHANCE): ("k", lambda v, c: jg.Binomial(6, v)),
    (jg.Categorical, SHARES): ("k", lambda v, c: jg.Categorical(v)),
    (jg.Multinomial, SHARES): ("M", lambda v, c: jg.Multinomial(6, v)),
    (jg.Normal, MEAN): ("t", lambda v, c: jg.Normal(c * v - c * c, c)),
    (jg.Poisson, RATE): ("k", lambda v, c: jg.Poisson(c * v)),
    (jg.Poisson, INVERSE_RATE): ("k", lambda v, c: jg.Poisson(c / v)),
    (jg.Exponential, RATE): ("t", lambda v, c: jg.Exponential(rate=v / c)),
    (jg.Exponential, INVERSE_RATE): ("t", lambda v, c: jg.Exponential(rate=c / v)),
    (jg.Censored, RATE): ("t", lambda v, c: jg.Censored(jg.Exponential(rate=v / c), right=jg.column("hit"))),
    (jg.Censored, INVERSE_RATE): ("t", lambda v, c: jg.Censored(jg.Exponential(rate=c / v), right=jg.column("hit"))),
    (jg.Gamma, RATE): ("t", lambda v, c: jg.Gamma(c, rate=c * v)),
    (jg.Gamma, INVERSE_RATE): ("t", lambda v, c: jg.Gamma(c, scale=c * v)),
    (jg.Normal, RATE): ("t", lambda v, c: jg.Normal(c, precision=c * v)),
    (jg.Normal, INVERSE_RATE): ("t", lambda v, c: jg.Normal(c, c * jg.sqrt(v))),
    (Squares, RATE): ("t", lambda v, c: jg.Normal(1, precision=2 * v)),
    (Squares, INVERSE_RATE): ("t", lambda v, c: jg.Normal(1, variance=2 * v)),
}


def variants(prior):
    yield prior
    if not prior.rank:
        yield jg.Truncated(prior, lower=0.1, upper=0.9)
    if not prior.rank and prior.proper:
        yield jg.Mixture([0.2, 0.8], [prior, jg.Truncated(prior, upper=0.5)])


@pytest.mark.parametrize(
    ("family", "form", "kind"),
    [(family, form, kind) for family, form in LIKELIHOODS for kind in PRIORS if PRIORS[kind] is form],
    ids=lambda each: getattr(each, "__name__", ""),
)
@pytest.mark.parametrize("plates", [0, 1, 2])
def test_each_entry_of_the_table(family, form, kind, plates, prove):
    response, likelihood = CHILDREN[family, form]  # a new entry needs a case above
    for prior in variants(MEMBERS[kind]):

        def model(g, h, w, M, y, prior=prior):
            keys = (g, h)[:plates]
            labels = (y.columns if response == "M" else jg.plate("label", 5),) if prior.rank else ()
            v = jg.prior("v", prior, per=keys + labels or None)
            c = w if kind is jg.Flat else w * jg.prior("other", jg.LogNormal(0, 1))
            jg.observe(y, likelihood(v[keys] if keys else v, c))

        joint = bind(jg.model(model), ROWS | {"y": ROWS[response]}).joint
        joint = prune(joint).joint
        joint = compress(joint).joint if family is Squares else joint
        children = joint.children(joint.unknowns[0])
        assert family in [type(getattr(each, "distribution", each)) for each in children]
        rewrite = eliminate_pairs(joint)
        assert [each.name for each in rewrite.recovered] == ["v"]
        prove(joint, rewrite)


def tilted(v, k, t):
    jg.factor("tilt", -3 * v)
    jg.observe(k, jg.Binomial(6, v))


def two_children(v, k, t):
    jg.observe(k, jg.Binomial(6, v))
    jg.observe(t, jg.Normal(v, 2))


BETA, GAMMA, NORMAL = jg.Beta(2, 3), jg.Gamma(3, rate=2), jg.Normal(1, 1)
NEAR_MISSES = {
    "a scaled chance": (BETA, "k", lambda v: jg.Binomial(6, 0.8 * v)),
    "a squared chance": (BETA, "k", lambda v: jg.Binomial(6, v * v)),
    "log odds": (BETA, "k", lambda v: jg.Binomial(6, logit=v)),
    "a truncated binomial": (BETA, "k", lambda v: jg.Truncated(jg.Binomial(6, v), upper=4)),
    "a censored count": (GAMMA, "k", lambda v: jg.Censored(jg.Poisson(v), upper=4)),
    "extra zeros": (GAMMA, "k", lambda v: jg.ZeroInflated(jg.Poisson(v), zero=0.2)),
    "a shifted rate": (GAMMA, "k", lambda v: jg.Poisson(v + 1)),
    "a rate used twice": (GAMMA, "k", lambda v: jg.Poisson(v * v)),
    "a log rate": (GAMMA, "k", lambda v: jg.Poisson(log_rate=v)),
    "shape and rate": (GAMMA, "t", lambda v: jg.Gamma(v, rate=v)),
    "a gamma scale": (GAMMA, "t", lambda v: jg.Gamma(2, scale=v)),
    "a gamma sd": (GAMMA, "t", lambda v: jg.Normal(1, v)),
    "a gamma variance": (GAMMA, "t", lambda v: jg.Normal(1, variance=v)),
    "an inverse gamma sd": (jg.InverseGamma(5, 4), "t", lambda v: jg.Normal(1, v)),
    "precision and mean": (GAMMA, "t", lambda v: jg.Normal(v, precision=v)),
    "a variance that depends on the mean": (NORMAL, "t", lambda v: jg.Normal(v, variance=1 + v * v)),
    "a curved mean": (NORMAL, "t", lambda v: jg.Normal(v + v**3, 1)),
    "a truncated normal": (NORMAL, "t", lambda v: jg.Truncated(jg.Normal(v, 1), lower=0)),
    "heavy tails": (NORMAL, "t", lambda v: jg.StudentT(4, v, 1)),
    "a mixed prior": (jg.Mixture([0.5, 0.5], [GAMMA, jg.InverseGamma(5, 4)]), "k", lambda v: jg.Poisson(v)),
}


def mean_on_a_grid(prior, log_likelihood):
    edges = np.linspace(*np.clip(prior.support(), -8, 12), 4001)
    v = (edges[1:] + edges[:-1]) / 2
    log_joint = prior.logpdf(v) + log_likelihood(v[:, None]).sum(1)
    return np.average(v, weights=np.exp(log_joint - log_joint.max()))


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_declined_and_still_answered(name):
    prior, response, likelihood = NEAR_MISSES[name]
    post = jg.fit(jg.model(lambda y: jg.observe(y, likelihood(jg.prior("v", prior)))), {"y": ROWS[response]})
    assert post["v"].method == "quadrature"
    assert post["v"].mean() == approx(mean_on_a_grid(prior, lambda v: likelihood(v).logpdf(ROWS[response])), rel=1e-6)


@pytest.mark.parametrize(
    ("statements", "more"),
    [(tilted, lambda v: -3 * v / 24), (two_children, lambda v: -((ROWS["t"] - v) ** 2) / 8)],
)
def test_one_term_that_does_not_match_switches_a_pair_off(statements, more):
    v = jg.fit(jg.model(lambda k, t: statements(jg.prior("v", BETA), k, t)), ROWS)["v"]
    assert v.method == "quadrature"
    expected = mean_on_a_grid(BETA, lambda v: jg.Binomial(6, v).logpdf(ROWS["k"]) + more(v))
    assert v.mean() == approx(expected, rel=1e-6)


def test_two_labels_in_one_row_are_not_a_pair(planned):
    def ratio(g, h, k):
        r = jg.prior("r", GAMMA, per=jg.plate("team", g, h))
        jg.observe(k, jg.Poisson(r[g] * r[h]))

    def total(g, k):
        jg.observe(k, jg.Poisson(jg.prior("r", GAMMA, per=g).sum()))

    def ordered(g, k):
        jg.observe(k, jg.Poisson(jg.prior("r", GAMMA, per=g, ordered=True)[g]))

    def wall(t):
        r = jg.prior("r", GAMMA)
        jg.observe(t, jg.Truncated(jg.Exponential(rate=r), upper=20 * r))

    assert [planned(each, ROWS) for each in (ratio, total, ordered, wall)] == [{"r"}] * 4


def test_an_unknown_that_cancels_keeps_its_prior():
    def model(t):
        a = jg.prior("a", NORMAL)
        jg.observe(t, jg.Normal(jg.prior("b", NORMAL) + (a - a), 1))

    assert jg.fit(jg.model(model), ROWS)["a"].distribution == NORMAL
