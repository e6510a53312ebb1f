"""Quadrature does not mistake an overflow for the edge of a posterior."""

import numpy as np
import pytest

import jigo as jg


def test_a_spread_that_the_data_drive_to_zero_is_refused():
    @jg.model
    def m(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("spread", jg.HalfNormal(1))))

    with pytest.raises(jg.JigoError, match="spread"):
        jg.fit(m, {"y": [1.0] * 12}, seed=1)


def test_a_tail_that_flattens_before_the_prior_cuts_it_off_has_a_finite_mean():
    @jg.model
    def m(y):
        rate, v = jg.prior("rate", jg.Gamma(0.5, rate=0.0037)), jg.prior("v", jg.HalfNormal(1))
        jg.observe(y, jg.NegativeBinomial(mean=rate, dispersion=1 / v**2))

    for seed in range(4):
        y = np.random.default_rng(seed).negative_binomial(4, 4 / 18, 30)
        rate = jg.fit(m, {"y": y})["rate"]
        assert rate.mean() == pytest.approx(y.mean(), rel=0.05)
        assert rate.sd() < 3
