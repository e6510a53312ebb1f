from math import inf, nan

import numpy as np
import pytest

from jigo.display import format_number


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.123456, None, "0.123"),
        (-2.5, None, "-2.50"),
        (9.9996, None, "10.0"),
        (12345.6, None, "12346"),
        (1.7e9, None, "1.70e9"),
        (1700000000.25, 0.1, "1700000000.25"),
        (1700000000.25, 2e5, "1.70000e9"),
        (1.234567e-25, 1e-29, "1.23457e-25"),
        (0.00012345, 1.0, "0.000123"),
        (5e-324, None, "4.94e-324"),
        (1.7976e308, None, "1.80e308"),
        (0.5, 1e-300, "0.50000000000000000"),
        (1.5, 0.0, "1.50"),
        (1.5, nan, "1.50"),
        (1.5, inf, "1.50"),
        (-0.0, None, "0"),
        (nan, 1.0, "nan"),
        (-inf, None, "-inf"),
    ],
)
def test_format_number(value, error, text):
    assert format_number(value, error) == text


def test_the_text_resolves_the_error():
    rng = np.random.default_rng(0)
    for value in rng.normal(size=500) * 10 ** rng.uniform(-30, 30, 500):
        error = abs(value) * 10 ** rng.uniform(-13, 2)
        assert abs(float(format_number(value, error)) - value) <= min(0.06 * error, 0.005 * abs(value))
