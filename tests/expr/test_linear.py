"""A linear form, summed up again, is the expression that it was read from."""

import numpy as np
import pytest

from jigo import expr as ex

ROW, GROUP, COLUMN = ex.Axis("row", 7), ex.Axis("group", 3), ex.Axis("column", 2)
_rng = np.random.default_rng(0)
X, x = ex.known(_rng.normal(size=(7, 2)), [ROW, COLUMN]), ex.known(_rng.normal(size=7), [ROW])
KEY, OTHER_KEY = (ex.known(_rng.integers(0, 3, 7), [ROW]) for _ in range(2))
c, s, a, b, u = map(ex.unknown, "csabu", [(), (), [GROUP], [COLUMN], [GROUP, COLUMN]])
WANTED = [c, a, b, u]
VALUES = {v: _rng.normal(size=(2, *ex.shape_of(v.axes))) for v in (*WANTED, s)}


def random_affine(rng, depth):
    if depth == 0:
        return [*WANTED, x][rng.integers(5)]
    first, second = (random_affine(rng, depth - 1) for _ in range(2))
    factor, axis = [x, X, s, ex.exp(s) * x, GROUP.positions + 1][rng.integers(5)], [ROW, GROUP, COLUMN][rng.integers(3)]
    return [
        first + second,
        2 - first - second,
        -first * factor,
        first / factor,
        ex.where(x > 0, first, second),
        ex.total(first, axis) + second,
        ex.dot(factor, first, axis),
        ex.take(first, GROUP, KEY) - ex.take(second, GROUP, OTHER_KEY),
        ex.take(first, COLUMN, 1),
        ex.take(first, GROUP, 2 - GROUP.positions),
    ][rng.integers(10)]


def element(term):
    flat = ex.Axis("element", term.atom.size)
    stand_in = ex.unknown("flat", [flat])
    return ex.take(stand_in, flat, term.flat_place()), {stand_in: VALUES[term.atom].reshape(2, -1)}


@pytest.mark.parametrize("seed", range(200))
def test_terms_and_design_rows_add_up_to_the_expression(seed):
    root = random_affine(np.random.default_rng(seed), 3)
    form = ex.linear_form(root, WANTED)
    by_terms = by_rows = ex.evaluate(form.offset, VALUES, root.axes)
    for term in form.terms:
        assert term.coefficient.unknowns <= {s}
        picked, values = element(term)
        [flat] = values
        by_terms = by_terms + ex.evaluate(ex.total(term.coefficient * picked, *term.summed), VALUES | values, root.axes)
        apart = term.apart_from(root.axes)
        row = apart.spread(flat.axes[0], apart.flat_place())
        by_rows = by_rows + ex.evaluate(ex.dot(row, flat, flat.axes[0]), VALUES | values, root.axes)
    for found in (by_terms, by_rows):
        np.testing.assert_allclose(found, ex.evaluate(root, VALUES), rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(
    "root", [c * a, c * c, 1 / c, ex.exp(c), abs(c), ex.where(c > 0, c, 0), ex.maximum(c, 0), ex.dot(b, b, COLUMN)]
)
def test_what_is_not_affine_has_no_form(root):
    assert ex.linear_form(root, WANTED) is None


def test_placed_sums_rows_into_their_elements():
    sums = np.zeros((3, 2))
    np.add.at(sums[:, 1], KEY.detail.astype(int), x.detail)
    term = ex.element_of(ex.take(ex.take(u, GROUP, KEY), COLUMN, 1))
    np.testing.assert_allclose(ex.array(ex.placed(x, (ROW,), u.axes, term.places), u.axes), sums)
    assert ex.element_of(2 * a) is None
