"""One battery for every primitive along an axis: value, gradient, machine code, and the elements that it reads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jigo import expr as ex
from jigo.compiler import Kernel, compile_kernel
from jigo.compiler.schedule import LOG_PRODUCT

SITE, KIND, ROW = ex.Axis("site", 5), ex.Axis("kind", 3), ex.Axis("row", 7)
KEYS = np.array([4, 0, 0, 2, 4, 1, 2])
KEY, U = ex.known(KEYS, [ROW]), ex.unknown("u", [SITE, KIND])


def whitened(u):
    matrices = u[:, :, None] * u[:, None, :] + np.eye(3)
    return np.linalg.inv(np.linalg.cholesky(matrices))


# For each primitive, a node and the same thing in NumPy.
EXAMPLES = {
    ex.TOTAL: (ex.total(U, SITE), lambda u: u.sum(0)),
    ex.LARGEST: (ex.largest(U, KIND), lambda u: u.max(1)),
    ex.TAKE: (ex.take(U, SITE, KEY), lambda u: u[KEYS].T),
    ex.SCATTER: (
        ex.scatter(ex.take(U, SITE, KEY), SITE, KEY, [SITE, KIND]),
        lambda u: np.bincount(KEYS)[:, None] * u,
    ),
    ex.WHITEN: (ex.whiten(U * ex.rename(U, KIND, KIND.twin) + ex.identity(KIND), KIND), whitened),
}
ALONG_AN_AXIS = [op for op in ex.Primitive.table.values() if isinstance(op, ex.AxisOp) and op is not LOG_PRODUCT]
each_primitive = pytest.mark.parametrize("op", ALONG_AN_AXIS, ids=repr)
POINT = np.random.default_rng(0).normal(size=(5, 3))
NUDGES = np.eye(15).reshape(15, 5, 3)


@each_primitive
def test_numpy_and_machine_code_give_its_value(op):
    x, expected = EXAMPLES[op]
    assert x.op is op
    assert ex.rebuild(x, x.args) is x
    assert_allclose(ex.evaluate(x, {U: POINT[None]})[0], expected(POINT), atol=1e-14)
    assert_allclose(Kernel(ex.ZERO, [x], [U])(POINT)[1], expected(POINT).ravel(), atol=1e-14)


@each_primitive
def test_its_gradient_matches_finite_differences(op):
    x, expected = EXAMPLES[op]
    weights = np.random.default_rng(1).normal(size=ex.shape_of(x.axes))
    value = ex.total(ex.known(weights, x.axes) * x, *x.axes)
    differences = [(weights * (expected(POINT + 1e-6 * e) - expected(POINT - 1e-6 * e))).sum() / 2e-6 for e in NUDGES]
    wanted = np.zeros(15) if op is ex.LARGEST else differences  # it is only a shift, which cancels
    assert_allclose(compile_kernel(value, [U])(POINT)[1], wanted, atol=1e-7)


@each_primitive
def test_every_element_that_it_reads_is_reported(op):
    x, expected = EXAMPLES[op]
    moves = np.array([(expected(POINT + 10 * e) != expected(POINT)).ravel() for e in NUDGES])
    assert moves.any()
    reported = np.zeros_like(moves)
    for number in ex.elements_read(x, U, most=15):
        reported[ex.array(number, x.axes).astype(int).ravel(), np.arange(x.size)] = True
    assert (reported >= moves).all()
    assert not reported.all()

    numbers = ex.array(ex.numbered(x.axes))
    readers = ex.readers_of(x, ex.Readers(x.axes, numbers, numbers))[U]
    element, reader = moves.nonzero()
    assert ((readers.first.ravel()[element] <= reader) & (reader <= readers.last.ravel()[element])).all()


@each_primitive
def test_it_says_whether_it_is_linear(op):
    x = EXAMPLES[op][0]
    a, b = np.random.default_rng(2).uniform(size=(2, *ex.shape_of(x.args[0].axes)))
    a, b = (each + 9 * np.eye(3) if op is ex.WHITEN else each for each in (a, b))
    first, second, both = (op.evaluate(x, [each, *(arg.detail for arg in x.args[1:])]) for each in (a, b, a + 2 * b))
    assert np.allclose(both, first + 2 * second) == op.is_linear


def test_an_op_outside_the_table_is_an_error():
    with pytest.raises(TypeError, match="not a primitive"):
        ex.Expr("cumsum", (U,), U.axes, SITE)
    with pytest.raises(ValueError, match="already"):
        ex.Op("exp", np.exp)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: ex.evaluate(x, {U: POINT[None]}),
        lambda x: ex.gradient(ex.total(x, *x.axes), [U]),
        lambda x: ex.substitute([x], {U: 2 * U}),
        lambda x: ex.place_read(x, U),
        lambda x: ex.readers_of(x, ex.Readers(x.axes, POINT, POINT)),
        lambda x: Kernel(ex.ZERO, [x], [U]),
    ],
)
def test_a_missing_rule_is_an_error(use, monkeypatch):
    monkeypatch.setattr(ex.Primitive, "table", {})
    with pytest.raises(NotImplementedError, match="unfinished"):
        use(ex.Expr(ex.AxisOp("unfinished"), (U,), U.axes, SITE))
