"""A simplified graph has the value of the formula as written, and naive forms become stable ones."""

import numpy as np
import pytest

from jigo import expr as ex

ROW, GROUP = ex.Axis("row", 7), ex.Axis("group", 3)
KEY = np.array([0, 2, 2, 1, 0, 1, 1])
UNARY = [
    *(ex.exp, ex.log, ex.log1p, ex.sqrt, ex.logistic, ex.softplus, ex.negative, abs),
    *(lambda x: 1 - x, lambda x: 1 + x, lambda x: 1 / x, lambda x: x**2, lambda x: x**-3, lambda x: x**0.5),
]
BINARY = [ex.add, ex.subtract, ex.multiply, ex.divide, ex.maximum, lambda a, b: ex.where(a < b, a, 2 * b)]


def random_formula(rng, leaves, depth):
    """One formula, as a graph and as computed directly on arrays."""
    if depth == 0:
        return leaves[rng.integers(len(leaves))]
    functions, count = (UNARY, 1) if rng.random() < 0.55 else (BINARY, 2)
    function = functions[rng.integers(len(functions))]
    graphs, arrays = zip(*(random_formula(rng, leaves, rng.integers(depth)) for _ in range(count)), strict=True)
    return function(*graphs), function(*arrays)


def test_random_formulas_keep_their_values_and_gradients():
    rng = np.random.default_rng(0)
    a, b = ex.unknown("a"), ex.unknown("b", [GROUP])
    compared = 0
    for _ in range(1500):
        point, data = {a: rng.normal(size=1), b: rng.normal(size=(1, 3))}, rng.uniform(-1, 2, 7)
        leaves = [
            (a, point[a]),
            (ex.take(b, GROUP, ex.known(KEY, [ROW])), point[b][0, KEY]),
            (ex.take(b, GROUP, 1), point[b][0, 1]),
            (ex.known(data, [ROW]), data),
        ]
        with np.errstate(all="ignore"):
            graph, expected = random_formula(rng, leaves, 5)
        if not (np.abs(expected) < 1e4).all():
            continue
        compared += 1
        np.testing.assert_allclose(ex.evaluate(graph, point, [ROW])[0], np.broadcast_to(expected, 7), 1e-7, 1e-9)
        value = ex.total(graph, ROW)
        around = ex.evaluate(value, {**point, a: point[a] + np.array([-1e-7, 1e-7])})
        slope = ex.evaluate(ex.gradient(value, [a])[0], point)[0]
        if np.isfinite(around).all():
            assert slope == pytest.approx(np.diff(around)[0] / 2e-7, rel=1e-3, abs=1e-3)
    assert compared > 700


@pytest.mark.parametrize(
    ("naive", "at", "expected"),
    [
        (lambda x: ex.log(ex.logistic(x)), -800, -800),
        (lambda x: ex.log(1 - ex.logistic(x)), 800, -800),
        (lambda x: ex.log1p(-ex.logistic(x)), 800, -800),
        (lambda x: ex.log(1 / (1 + ex.exp(-x))), -800, -800),
        (lambda x: ex.log(ex.exp(x) / (1 + ex.exp(x))), 800, 0),
        (lambda x: ex.log(1 + ex.exp(x)), 800, 800),
        (lambda x: ex.log(ex.known(np.e) * ex.exp(x)), -800, -799),
    ],
)
def test_naive_forms_do_not_overflow(naive, at, expected):
    x = ex.unknown("x")
    assert ex.evaluate(naive(x), {x: np.array([float(at)])})[0] == pytest.approx(expected)


def test_what_depends_on_data_alone_is_computed_once():
    data = ex.known(np.arange(7), [ROW])
    folded = ex.lgamma(data)
    assert folded.op is ex.KNOWN
    assert folded is ex.lgamma(data)
    np.testing.assert_allclose(np.exp(ex.array(folded)), [np.inf, 1, 1, 2, 6, 24, 120])


def test_restricting_goes_through_a_scatter_along_another_axis():
    term, place, some = ex.Axis("term", 3), ex.Axis("place", 2), ex.Axis("some", 2)
    b, design = ex.unknown("b", [term]), np.arange(3.0 * ROW.size).reshape(ROW.size, 3)
    x = ex.scatter(b * ex.known(design, [ROW, term]), place, ex.known([1, 0, 1], [term]), [ROW, place])
    [restricted] = ex.restrict([x], ROW, ex.known([5, 1], [some]))
    found = ex.evaluate(restricted, {b: np.array([[2.0, 3, 5]])}, [some, place])
    np.testing.assert_allclose(found[0], design[[5, 1]] @ [[0, 2], [3, 0], [0, 5]])
    assert all(ROW not in node.axes for node in ex.walk([restricted]))


def test_restricting_to_some_rows_is_taking_them():
    rng, some = np.random.default_rng(1), ex.Axis("some", 2)
    b = ex.unknown("b", [GROUP])
    x = ex.total(ex.known(rng.normal(size=(7, 3)), [ROW, GROUP]) * b, GROUP) * ex.take(b, GROUP, ex.known(KEY, [ROW]))
    [restricted] = ex.restrict([x], ROW, ex.known([5, 1], [some]))
    point = {b: rng.normal(size=(4, 3))}
    np.testing.assert_allclose(ex.evaluate(restricted, point), ex.evaluate(x, point)[:, [5, 1]])
    assert all(ROW not in node.axes for node in ex.walk([restricted]))


def test_a_range_holds_every_value():
    rng = np.random.default_rng(2)
    a, b = ex.unknown("a"), ex.unknown("b")
    supports = {a: ex.Range(np.array(0.0), np.array(1.0), True), b: ex.Range(np.array(-2.0), np.array(3.0), True)}
    point = {a: rng.uniform(0, 1, 500), b: rng.uniform(-2, 3, 500)}
    bounded = 0
    for _ in range(800):
        with np.errstate(all="ignore"):
            graph, values = random_formula(rng, [(a, point[a]), (b, point[b])], 4)
        lower, upper, _ = ex.value_range(graph, supports)
        values = values[np.isfinite(values)]
        if not np.isnan([lower, upper]).any():
            bounded += 1
            slack = 1e-9 * (1 + np.abs(values))
            assert np.all((lower <= values + slack) & (values - slack <= upper)), graph
    assert bounded > 400
