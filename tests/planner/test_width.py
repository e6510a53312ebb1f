"""Wide regressions and long change points stay exact, against dense algebra and running sums."""

import numpy as np
import pytest
from scipy import special, stats

import jigo as jg


@pytest.mark.parametrize(("rows", "noise"), [(400, 1.0), (400, 1e-4), (120, 1.0)])
def test_a_wide_regression_is_integrated_out(rows, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 150))
    y = X @ rng.normal(size=150) + noise * rng.normal(size=rows)

    @jg.model
    def model(X, y):
        b = jg.prior("b", jg.Normal(0, 1), per=X.columns)
        jg.observe(y, jg.Normal(X @ b, jg.prior("sigma", jg.HalfNormal(2))))

    # y ~ Normal(0, X·Xᵀ + σ²·I), which the left singular vectors make diagonal.
    left, values, right = np.linalg.svd(X)
    sigma, turned = np.geomspace(1e-7, 30, 20_000)[:, None], left.T @ y
    variances = np.pad(values**2, (0, rows - len(values))) + sigma**2
    logs = stats.norm.logpdf(turned, 0, np.sqrt(variances)).sum(1) + stats.halfnorm.logpdf(sigma[:, 0], 0, 2)
    shares = special.softmax(logs := logs + np.log(sigma[:, 0]))
    first = (turned / variances)[:, : len(values)] @ (values * right[: len(values), 0])

    post = jg.fit(model, {"X": X, "y": y}, seed=1)
    assert "quadrature" in post.explain().codes
    assert post["sigma"].mean() == pytest.approx(shares @ sigma[:, 0], rel=1e-4)
    assert post["b"][0].mean() == pytest.approx(shares @ first, abs=1e-4)
    assert float(post.log_evidence()) == pytest.approx(special.logsumexp(logs, b=np.log(3e8) / 19_999), abs=1e-3)


def test_a_change_point_among_more_terms_than_could_be_held_is_summed_out():
    t = np.arange(6000)
    y = np.random.default_rng(0).poisson(2 + 0.2 * (t > 1500))

    @jg.model
    def model(t, y):
        early, late = (jg.prior(name, jg.Gamma(2, rate=1)) for name in ("early", "late"))
        jg.observe(y, jg.Poisson(jg.where(t < jg.prior("change", jg.DiscreteUniform(0, 5999)), early, late)))

    before = np.cumsum(y) - y
    sides = (before, t), (y.sum() - before, len(t) - t)
    shares = special.softmax(sum(special.gammaln(2 + k) - (2 + k) * np.log(1 + n) for k, n in sides))
    post = jg.fit(model, {"t": t, "y": y}, seed=1)
    assert "sum_out" in post.explain().codes and post["change"].mean() == pytest.approx(shares @ t)
