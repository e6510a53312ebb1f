"""Rows that the data send to different formulas are summed apart, to the same total."""

import numpy as np
import pytest
from scipy import stats

import jigo as jg
from jigo import expr as ex
from jigo.model import bind
from jigo.planner import Density


def test_censored_rows_are_summed_apart_from_the_others():
    @jg.model
    def m(x, limit, t):
        jg.observe(t, jg.Censored(jg.Weibull(1.5, jg.exp(jg.prior("b", jg.Flat()) * x)), upper=limit))

    rng = np.random.default_rng(0)
    x, t, is_censored = rng.normal(size=600), rng.gamma(2, size=600), np.arange(600) % 3 == 0
    density = Density(bind(m, {"x": x, "t": t, "limit": np.where(is_censored, t, np.inf)}).joint)
    law = stats.weibull_min(1.5, scale=np.exp(0.3 * x))
    [total] = ex.evaluate(density.log_density, density.split(np.array([[0.3]])))
    assert total == pytest.approx(np.where(is_censored, law.logsf(t), law.logpdf(t)).sum(), rel=1e-12)
    assert list(density.merged.lengths.values()) == [400]
