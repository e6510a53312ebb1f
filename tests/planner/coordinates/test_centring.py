"""Effects get coordinates that suit their data, or are integrated out where none would."""

import itertools

import numpy as np
import pytest

import jigo as jg
from jigo.model import bind
from jigo.planner import fitted_centring


@jg.model
def league(home, away, won):
    skill = jg.prior("skill", jg.Normal(0, jg.prior("sd", jg.HalfNormal(1))), per=jg.plate("team", home, away))
    jg.observe(won, jg.Bernoulli(logit=skill[home] - skill[away]))


def test_teams_that_share_their_games_are_centred_by_those_games():
    home, away = np.array(list(itertools.permutations(range(20), 2))).T
    joint = bind(league, {"home": home, "away": away, "won": home < away}).joint
    sd, skill = (each.value for each in joint.unknowns)
    found = fitted_centring(joint, {sd: np.ones(40), skill: np.zeros((40, 20))})[skill]
    np.testing.assert_allclose(found.precision.detail, 38 / 4, rtol=0.01)  # of 38 even games


@pytest.mark.long
def test_a_horseshoe_on_a_logit_needs_no_short_steps():
    def horseshoe(X, y):
        local = jg.prior("local", jg.HalfCauchy(1), per=X.columns)
        precision = 1 / (jg.prior("tau", jg.HalfCauchy(0.05)) * local) ** 2 + 1 / 4
        jg.observe(y, jg.Bernoulli(logit=X @ jg.prior("b", jg.Normal(0, precision=precision), per=X.columns)))

    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 40)) + 0.5 * rng.normal(size=(400, 1))
    post = jg.fit(jg.model(horseshoe), {"X": X, "y": rng.logistic(size=400) < X[:, :3] @ [2, -1, 1]}, seed=1)
    assert "partial_centring" in post.explain().codes and "smaller_step" not in post.explain().codes
    assert np.all(abs(post["b"].mean() - np.r_[2, -1, 1, [0] * 37]) < 4 * post["b"].sd())


def test_coefficients_under_a_horseshoe_are_integrated_out(planned):
    def horseshoe(X, y):
        local = jg.prior("local", jg.HalfCauchy(1), per=X.columns)
        b = jg.prior("b", jg.Normal(0, jg.prior("tau", jg.HalfCauchy(1)) * local), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, 1))

    rng = np.random.default_rng(0)
    assert planned(horseshoe, {"X": rng.normal(size=(60, 25)), "y": rng.normal(size=60)}) == {"local", "tau"}
