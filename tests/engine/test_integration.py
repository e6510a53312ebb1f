"""Quadrature does not mistake an overflow for the edge of a posterior."""

import pytest

import jigo as jg


def test_a_spread_that_the_data_drive_to_zero_is_refused():
    @jg.model
    def m(y):
        jg.observe(y, jg.Normal(jg.prior("mu", jg.Flat()), jg.prior("spread", jg.HalfNormal(1))))

    with pytest.raises(jg.JigoError, match="spread"):
        jg.fit(m, {"y": [1.0] * 12}, seed=1)
