"""A product of powers, multiplied out again, is the expression that it was read from."""

import numpy as np
import pytest

from jigo import expr as ex

ROW, GROUP = ex.Axis("row", 4), ex.Axis("group", 3)
w, KEY = ex.known([0.5, 2, 3, 1], [ROW]), ex.known([2, 0, 0, 1], [ROW])
s, t, v = ex.unknown("s"), ex.unknown("t"), ex.unknown("v", [GROUP])
VALUES = {s: np.array([0.7, 2.0]), t: np.array([-1.5, 0.3]), v: np.array([[0.5, 2, 3], [-1, 4, 0.2]])}


@pytest.mark.parametrize(
    ("root", "exponents"),
    [
        (w / (s * s), {s: -2}),
        (1 / (w * ex.sqrt(s)) ** 2, {s: -1}),
        (-s * w + 3 * s, {s: 1}),
        ((w * s) ** 1.5 / t, {s: 1.5, t: -1}),
        (s * t / s, {t: 1}),
        (ex.total(w * s, ROW), {s: 1}),
        (ex.take(s / v, GROUP, KEY) * w, {s: 1, ex.take(v, GROUP, KEY): -1}),
        (ex.diagonal(v * ex.rename(v, GROUP, GROUP.twin), GROUP), {v: 2}),
    ],
)
def test_exponents(root, exponents):
    powers = ex.powers_of(root)
    assert powers.exponents == exponents
    assert not powers.coefficient.unknowns
    product = ex.evaluate(powers.coefficient * powers.product(), VALUES, root.axes)
    np.testing.assert_allclose(product, ex.evaluate(root, VALUES), rtol=1e-13)


@pytest.mark.parametrize(
    "root", [ex.sqrt(t * t), ex.sqrt(t * v), ex.sqrt(-2 * t), s + 1, s + s * s, s**t, s**w, ex.total(v, GROUP)]
)
def test_what_cannot_safely_be_taken_apart_is_one_base(root):
    assert ex.powers_of(root).exponents == {root: 1}
