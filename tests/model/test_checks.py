"""What a fit says when it has nowhere to start."""

import numpy as np
import pytest

import jigo as jg


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_dose_of_0_is_named_by_its_row(repeats):
    @jg.model
    def hill(dose, y):
        k, n = jg.prior("k", jg.LogNormal(0, 1)), jg.prior("n", jg.LogNormal(0, 0.5))
        mean = jg.prior("top", jg.Normal(0, 10)) / (1 + (k / dose) ** n)
        jg.observe(y, jg.Normal(mean, jg.prior("sd", jg.HalfNormal(1))))

    # The repeated doses are merged into cells, and row 0 is missing, so positions are not row numbers.
    dose = np.r_[np.tile([0.1, 0.3, 1, 3, 10], repeats), 0, 2]
    y = np.r_[np.nan, np.sqrt(np.arange(1, len(dose)))]
    with pytest.raises(jg.JigoError, match=rf"gradient in k, n is not finite in row {5 * repeats}\. .*jg\.where"):
        jg.fit(hill, {"dose": dose, "y": y}, seed=0)
