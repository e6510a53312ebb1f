"""An effect that is written as location + scale·z is sampled as well as one that is declared, and gives the same z."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg
from jigo import expr as ex
from jigo.diagnostics import mcse_mean
from jigo.model import bind, scattered_points
from jigo.planner.coordinates.standardised import unstandardised

STATE = np.arange(24) % 12
DATA = {"state": STATE, "region": STATE // 4, "x": np.linspace(-1, 1, 24), "y": 60 + 9 * (STATE % 5) * (STATE % 3)}


def counts(formula, family=None, spread=None):
    @jg.model
    def model(state, region, x, y):
        mu, tau = jg.prior("mu", jg.Normal(4, 2)), jg.prior("tau", spread or jg.HalfNormal(1))
        z = jg.prior("z", family or jg.Normal(0, 1), per=state)
        jg.observe(y, jg.Poisson(log_rate=formula(mu, tau, z[state], x, region)))

    return model


def plain(mu, tau, z, x, region):
    return mu + tau * z


def nested(mu, tau, z, x, region):
    return mu + jg.prior("w", jg.Laplace(0, 2), per=region)[region] * jg.exp(mu - 5) + z * tau + x


@pytest.mark.parametrize(
    ("model", "names"),
    [(counts(plain), ["z"]), (counts(plain, jg.StudentT(4, 0, 3)), ["z"]), (counts(nested), ["w", "z"])],
)
def test_the_density_changes_by_the_jacobian_alone(model, names):
    joint = bind(model, DATA).joint
    form, points = unstandardised(joint), scattered_points(joint.unknowns, 5)
    assert [z.detail for z in form.forms] == names
    moved = form.from_declared(points)
    log_jacobian = sum(z.size * np.log(ex.evaluate(scale, moved)) for z, (_, scale) in form.forms.items())
    after = ex.evaluate(form.joint.log_density(), moved) + log_jacobian
    np.testing.assert_allclose(after, ex.evaluate(joint.log_density(), points), rtol=1e-12)
    for x, values in form.as_declared(moved).items():
        np.testing.assert_allclose(values, points[x], rtol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        counts(lambda mu, tau, z, x, region: mu + tau * z + x * z),
        counts(plain, jg.Normal(1, 1)),
        counts(plain, spread=jg.Normal(0, 1)),
        counts(lambda mu, tau, z, x, region: mu + tau + 2 * z),
    ],
    ids=["another use", "not about 0", "either sign", "a known scale"],
)
def test_near_misses_stay_as_written(model):
    assert not unstandardised(bind(model, DATA).joint).forms


def test_a_fit_agrees_with_a_grid_and_can_be_saved_and_updated(tmp_path):
    post = jg.fit(counts(plain), DATA, seed=0)
    assert "unstandardised" in post.explain().codes
    mu, tau, a = np.linspace(3, 6, 61)[:, None], np.linspace(0.05, 1.6, 120), np.linspace(3.3, 5.4, 300)
    likelihood = stats.poisson.pmf(np.bincount(STATE, DATA["y"])[:, None], 2 * np.exp(a))
    by_state = stats.norm.pdf(a, mu[..., None], tau[:, None]) @ likelihood.T
    weights = special.softmax(np.log(by_state + 1e-300).sum(-1) - (mu - 4) ** 2 / 8 - tau**2 / 2)
    first = (stats.norm.pdf(a, mu[..., None], tau[:, None]) @ (a * likelihood[0])) / (by_state[..., 0] + 1e-300)
    for draws, expected in ((post["tau"].draws, tau), (post["z"].draws[..., 0], (first - mu) / tau)):
        assert abs(draws.mean() - (weights * expected).sum()) < 4 * mcse_mean(draws)
    post.save(tmp_path / "fit.jigo")
    assert np.array_equal(jg.load(tmp_path / "fit.jigo")["z"].draws, post["z"].draws)
    assert post.update(DATA, seed=0)["z"].mean() == pytest.approx(post["z"].mean(), abs=0.3)


def test_a_scale_that_is_lost_beside_its_location_is_left_as_written():
    post = jg.fit(counts(plain, spread=jg.LogNormal(-45, 1)), DATA, seed=0)
    assert "unstandardised" not in post.explain().codes
    assert post["z"].sd() == pytest.approx(1, abs=0.1)
