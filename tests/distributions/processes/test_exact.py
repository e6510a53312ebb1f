"""Each process under Normal rows, against dense algebra: the fit, the evidence, predictions and draws."""

import mpmath
import numpy as np
import pytest
from pytest import approx

import jigo as jg

SEEN = np.array([0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11])
Y = np.random.default_rng(1).normal(2, 2, len(SEEN))


def model(example, sd, noise=0.5):
    @jg.model
    def m(t, y):
        spread = jg.prior("sd", sd) if isinstance(sd, jg.Distribution) else sd
        jg.observe(y, jg.Normal(jg.prior("x", example.prior(spread), per=example.plate(t))[t], noise))

    return m


def conditioned(mean, root, seen=SEEN, y=Y, noise=0.5):
    """The posterior's mean and covariance, and the log evidence, to 60 digits."""
    with mpmath.workdps(60):
        every, some = mpmath.matrix(root), mpmath.matrix(root[seen])
        total, gap = some * some.T + noise**2 * mpmath.eye(len(seen)), mpmath.matrix(y - mean[seen])
        gain = every * some.T * (inverse := total**-1)
        evidence = -((gap.T * inverse * gap)[0] + mpmath.log(mpmath.det(2 * mpmath.pi * total))) / 2
        shift, cov = (np.array(x.tolist(), float) for x in (gain * gap, every * every.T - gain * some * every.T))
    return mean + shift[:, 0], cov, float(evidence)


@pytest.mark.parametrize("sd", [1e-8, 1e-4, 0.7, 1e4, 1e8])
def test_the_posterior_is_exact_at_any_spread(example, sd):
    post = jg.fit(model(example, sd), {"t": example.labels[SEEN], "y": Y})
    mean, root = example.moments(sd, 12)
    mean, cov, evidence = conditioned(mean, root)
    assert post["x"].method == "exact"
    assert post["x"].mean() == approx(mean, rel=1e-6, abs=1e-12)
    assert post["x"].sd() == approx(np.diag(cov) ** 0.5, rel=1e-6)
    assert float(post.log_evidence()) == approx(evidence, abs=1e-5)


def test_a_prediction_is_joint_with_the_past(example):
    post = jg.fit(model(example, 0.7), {"t": example.labels[SEEN], "y": Y}, seed=1)
    if not example.extends:
        with pytest.raises(jg.JigoError, match="sums to 0"):
            post.predict({"t": 12})
        return
    mean, cov, _ = conditioned(*example.moments(0.7, 18))
    rows = [17, 3, 13, 12, 14, 15, 13]
    new, cov_new = post.predict({"t": example.labels[rows]})["y"], cov[np.ix_(rows, rows)] + 0.25 * np.eye(7)
    assert new.method == "exact" and new.mean() == approx(mean[rows], abs=1e-6)
    assert new.sd() == approx(np.diag(cov_new) ** 0.5, rel=1e-6)
    assert new.sum().sd() == approx(cov_new.sum() ** 0.5, rel=1e-6)
    change = new[2] - post["x"][example.labels[11]]
    assert change.sd() == approx((cov[13, 13] - 2 * cov[11, 13] + cov[11, 11] + 0.25) ** 0.5, rel=1e-6)
    white = np.linalg.solve(np.linalg.cholesky(cov_new), (new.draws.reshape(-1, 7) - mean[rows]).T)
    assert abs(white.mean(1)).max() < 4.5 / 4000**0.5 and abs(np.cov(white) - np.eye(7)).max() < 6 / 4000**0.5


def test_it_is_simulated_from_its_prior(example):
    simulated = jg.simulate(model(example, 0.7), {"t": example.labels[:12]}, draws=4000, seed=1)["x"]
    mean, root = example.moments(0.7, 12)
    sd, draws = np.linalg.norm(root, axis=1), simulated.draws[0]
    assert simulated.sd() == approx(sd, rel=1e-6)
    assert abs((draws.mean(0) - mean) / sd).max() < 4.5 / 4000**0.5
    assert abs((np.cov(draws.T) - root @ root.T) / np.outer(sd, sd)).max() < 6 / 4000**0.5


def test_an_unknown_spread_goes_to_quadrature_and_survives_saving(example, tmp_path):
    m, t = model(example, jg.LogNormal(0, 0.5)), example.labels[SEEN]
    jg.fit(m, {"t": t, "y": np.where(SEEN < 6, Y, np.nan)}, seed=1).save(tmp_path / "a.jigo")
    post = jg.load(tmp_path / "a.jigo").update({"t": t[SEEN >= 6], "y": Y[SEEN >= 6]})
    z, means, variances, logs = np.linspace(-4, 5, 181), [], [], []
    for sd in np.exp(z):
        mean, root = example.moments(sd, 12)
        total = root[SEEN] @ root[SEEN].T + 0.25 * np.eye(len(SEEN))
        gain, gap = np.linalg.solve(total, root[SEEN] @ root.T).T, Y - mean[SEEN]
        means.append(mean + gain @ gap)
        variances.append(np.diag(root @ root.T - gain @ root[SEEN] @ root.T))
        logs.append(-0.5 * (gap @ np.linalg.solve(total, gap) + np.linalg.slogdet(2 * np.pi * total)[1]))
    weights = np.exp(logs) * jg.Normal(0, 0.5).pdf(z) * 0.05
    assert float(post.log_evidence()) == approx(np.log(weights.sum()), abs=1e-5)
    weights /= weights.sum()
    assert post["x"].method == "quadrature" and post["x"].mean() == approx(weights @ means, abs=1e-5)
    assert post["x"].variance() == approx(weights @ (variances + (means - weights @ means) ** 2), rel=1e-4)
