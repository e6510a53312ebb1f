"""Effects get coordinates that suit their data, or are integrated out where none would."""

import itertools

import numpy as np

import jigo as jg
from jigo.model import bind
from jigo.planner import centring_weights


@jg.model
def league(home, away, won):
    skill = jg.prior("skill", jg.Normal(0, jg.prior("sd", jg.HalfNormal(1))), per=jg.plate("team", home, away))
    jg.observe(won, jg.Bernoulli(logit=skill[home] - skill[away]))


def test_teams_that_share_their_games_are_centred_by_those_games():
    home, away = np.array(list(itertools.permutations(range(20), 2))).T
    joint = bind(league, {"home": home, "away": away, "won": home < away}).joint
    sd, skill = (each.value for each in joint.unknowns)
    weights = centring_weights(joint, {sd: np.ones(25), skill: np.zeros((25, 20))})[skill].detail
    precision = 38 / 4  # of 38 even games
    np.testing.assert_allclose(weights, precision / (1 + precision), atol=0.02)


def test_coefficients_under_a_horseshoe_are_integrated_out(planned):
    def horseshoe(X, y):
        local = jg.prior("local", jg.HalfCauchy(1), per=X.columns)
        b = jg.prior("b", jg.Normal(0, jg.prior("tau", jg.HalfCauchy(1)) * local), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, 1))

    rng = np.random.default_rng(0)
    assert planned(horseshoe, {"X": rng.normal(size=(60, 25)), "y": rng.normal(size=60)}) == {"local", "tau"}
