"""Each step and each reason for declining one has its documented code."""

import numpy as np
import pytest

import jigo as jg

rng = np.random.default_rng(0)
ROWS = {"g": np.arange(60) % 5, "x": np.arange(60) % 3, "y": rng.gamma(2, size=60), "k": rng.binomial(4, 0.4, 60)}
BETA, GAMMA, NORMAL = jg.Beta(2, 3), jg.Gamma(3, rate=2), jg.Normal(0, 1)


def plan(prior, response, likelihood, **options):
    def model(g, x, y):
        v = jg.prior("v", prior, **options and {"per": g, **options})
        jg.observe(y, likelihood(v[g] if options else v, x))

    return jg.plan(jg.model(model), ROWS | {"y": ROWS[response]})


@pytest.mark.parametrize(
    ("prior", "response", "likelihood", "codes"),
    [
        (BETA, "k", lambda v, x: jg.Binomial(4, v), ["conjugate_update"]),
        (BETA, "k", lambda v, x: jg.Binomial(4, 0.5), ["prune"]),
        (NORMAL, "k", lambda v, x: jg.Binomial(4, logit=v * x), ["merge", "quadrature"]),
        (NORMAL, "y", lambda v, x: jg.Normal(jg.exp(v * x), 1), ["compress_by_cells", "quadrature"]),
        (
            NORMAL,
            "y",
            lambda v, x: jg.Normal(v + x * jg.prior("b", NORMAL), 1),
            ["compress_by_qr", "integrate_gaussian"],
        ),
        (jg.Bernoulli(0.5), "k", lambda v, x: jg.Poisson(1 + v), ["sum_out"]),
    ],
)
def test_steps_that_are_taken(prior, response, likelihood, codes):
    assert [
        code for code in plan(prior, response, likelihood).codes if code not in ("recover", "nothing_left")
    ] == codes


@pytest.mark.parametrize(
    ("prior", "response", "likelihood", "code"),
    [
        (NORMAL, "y", lambda v, x: jg.StudentT(4, v, 1), "not_normal"),
        (NORMAL, "y", lambda v, x: jg.Normal(v**3, 1), "not_linear"),
        (NORMAL, "y", lambda v, x: jg.Normal(0, jg.exp(v)), "in_spread"),
        (GAMMA, "k", lambda v, x: jg.Binomial(4, logit=jg.prior("w", jg.Gamma(2, rate=v))), "unsolved_child"),
        (jg.LogNormal(0, 1), "k", lambda v, x: jg.Poisson(v), "no_conjugate_prior"),
        (BETA, "k", lambda v, x: jg.Poisson(v), "other_likelihood"),
        (GAMMA, "y", lambda v, x: jg.Gamma(v, rate=v), "in_two_parameters"),
        (GAMMA, "k", lambda v, x: jg.Poisson(v + 1), "not_proportional"),
        (BETA, "k", lambda v, x: jg.Binomial(4, v / 2), "transformed_chance"),
    ],
)
def test_reasons_for_declining(prior, response, likelihood, code):
    assert [
        each.code for each in plan(prior, response, likelihood).notes if not each.taken and each.about.detail == "v"
    ] == [code]


def test_an_ordered_prior_is_declined():
    assert list(plan(GAMMA, "k", lambda v, x: jg.Poisson(v), ordered=True).declined) == ["ordered"]
