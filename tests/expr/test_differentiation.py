"""Gradients where the chain rule meets 0 × ∞."""

import numpy as np
import pytest

from jigo import expr as ex
from jigo.compiler import compile_kernel

ROW = ex.Axis("row", 3)
DOSE, k = ex.known([0, 1, 4], [ROW]), ex.unknown("k")


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (ex.sqrt(k * DOSE), 3 / (2 * 2**0.5)),
        ((DOSE / k) ** 0.7, -0.35 * (0.5**0.7 + 2**0.7)),
        ((DOSE * k) ** k, 4 * (np.log(2) + 1) + 64 * (np.log(8) + 1)),
        (ex.maximum(DOSE - k, 0) ** 1.5, -1.5 * 2**0.5),
    ],
)
def test_a_base_that_stays_at_zero_adds_nothing_to_the_gradient(curve, expected):
    value = ex.total(curve, ROW)
    assert ex.evaluate(ex.gradient(value, [k])[0], {k: np.array([2.0])}) == pytest.approx([expected])
    assert compile_kernel(value, [k])(np.array([2.0]))[1] == pytest.approx([expected])
