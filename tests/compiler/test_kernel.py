"""Machine code against NumPy, and gradients against differences, on each kind of loop."""

import numpy as np
import pytest

from jigo import expr as ex
from jigo.compiler import compile_kernel


def data(rng, *axes):
    return ex.known(rng.normal(size=ex.shape_of(axes)), axes)


def keys(rng, into, along, in_order=False):
    codes = rng.integers(into.size, size=along.size)
    return ex.known(np.sort(codes) if in_order else codes, [along])


def regression(rng, rows, columns=3):
    row, column = ex.Axis("row", rows), ex.Axis("column", columns)
    a, b = ex.unknown("a"), ex.unknown("b", [column])
    eta = a + ex.total(data(rng, row, column) * b, column)
    return ex.total(data(rng, row) * eta - ex.softplus(eta), row) - ex.total(b * b, column), [a, b]


def wide_regression(rng, rows):
    return regression(rng, rows, columns=40)


def crossed_groups(rng, rows):
    row, item, person = ex.Axis("row", rows), ex.Axis("item", 5), ex.Axis("person", 130)
    a, b, s = ex.unknown("a", [item]), ex.unknown("b", [person]), ex.unknown("s")
    eta = ex.take(ex.exp(a * s), item, keys(rng, item, row, True)) * ex.take(b, person, keys(rng, person, row))
    return ex.total(ex.logistic(eta + data(rng, row)), row), [a, b, s]


def every_item_for_every_person(rng, rows):
    """One key runs and the other counts upwards, but for a few rows that are missing."""
    row, item, person = ex.Axis("row", rows), ex.Axis("item", 9), ex.Axis("person", 29)
    cells = np.sort(rng.choice(rows + rows // 20, rows, replace=False))
    a, b = ex.unknown("a", [item]), ex.unknown("b", [person])
    eta = ex.take(a, item, ex.known(cells // 29, [row])) * ex.take(b, person, ex.known(cells % 29, [row]))
    won = data(rng, row) > 0
    return -ex.total(ex.weigh(won, ex.softplus(-eta)) + ex.weigh(1 - won, ex.softplus(eta)), row), [a, b]


def two_components(rng, rows):
    row, a, b = ex.Axis("row", rows), ex.unknown("a"), ex.unknown("b")
    y = data(rng, row)
    return ex.total(3 * ex.logaddexp(-((y - a) ** 2), b * y) + data(rng, row) * ex.logaddexp(a, y), row), [a, b]


def slopes_by_group(rng, rows):
    row, store, term = ex.Axis("row", rows), ex.Axis("store", 9), ex.Axis("term", 2)
    u = ex.unknown("u", [store, term])
    mine = ex.take(u, store, keys(rng, store, row))
    one = ex.take(ex.take(u, term, 1), store, keys(rng, store, row))
    return ex.total(ex.softplus(ex.total(mine * data(rng, row, term), term) + one), row), [u]


def softmax_choice(rng, rows):
    row, column, option = ex.Axis("row", rows), ex.Axis("column", 4), ex.Axis("option", 3)
    b = ex.unknown("b", [column, option])
    logits = ex.total(data(rng, row, column) * b, column)
    return ex.total(ex.take(logits, option, keys(rng, option, row)) - ex.log_sum_exp(logits, option), row), [b]


def multivariate_normal(rng, rows):
    row, term = ex.Axis("row", rows), ex.Axis("term", 5)
    root, mean = ex.unknown("root", [term, term.twin]), ex.unknown("mean", [term])
    w = ex.whiten(ex.matmul(root, ex.transpose(root, term), term) + ex.identity(term), term)
    z = ex.matvec(w, data(rng, row, term) - ex.cumulative(mean, term), term)
    return ex.total(ex.log(ex.diagonal(w, term)) - z * z / 2, term, row), [root, mean]


def determinant_of_many_terms(rng, rows):
    row, term = ex.Axis("row", rows), ex.Axis("term", 11)
    weight, design = ex.unknown("weight", [row]), data(rng, row, term)
    matrix = ex.total(ex.exp(weight) * design * ex.rename(design, term, term.twin), row) + ex.identity(term)
    return ex.log_det(matrix, term), [weight]


def a_matrix_for_each_row(rng, rows):
    row, term = ex.Axis("row", rows), ex.Axis("term", 3)
    s, design = ex.unknown("s"), data(rng, row, term)
    w = ex.whiten(design * ex.rename(design, term, term.twin) + ex.exp(s) * ex.identity(term), term)
    return ex.total(w * data(rng, term, term.twin), term.twin, term, row), [s]


def two_passes(rng, rows):
    row = ex.Axis("row", rows)
    z = ex.unknown("z", [row])
    shares = ex.exp(z - ex.log_sum_exp(z, row))
    neighbour = ex.take(shares, row, keys(rng, row, row))
    return ex.total(shares * data(rng, row) + neighbour * shares, row) + ex.take(z, row, 0) ** 3, [z]


def untaken_branch_is_nan(rng, rows):
    row = ex.Axis("row", rows)
    a, unused = ex.unknown("a"), ex.unknown("unused", [row])
    x = a * data(rng, row)
    return ex.total(ex.where(x > 0, ex.sqrt(x), ex.log1p(-x)), row), [a, unused]


GRAPHS = [
    regression,
    wide_regression,
    crossed_groups,
    every_item_for_every_person,
    two_components,
    slopes_by_group,
    softmax_choice,
    multivariate_normal,
    determinant_of_many_terms,
    a_matrix_for_each_row,
    two_passes,
    untaken_branch_is_nan,
]


def at(unknowns, positions):
    parts = np.split(positions, np.cumsum([x.size for x in unknowns])[:-1], axis=1)
    return {x: part.reshape(len(part), *ex.shape_of(x.axes)) for x, part in zip(unknowns, parts, strict=True)}


@pytest.mark.parametrize(("rows", "width"), [(1, 4), (7, 1), (7, 2), (37, 4), (128, 4), (203, 1), (203, 4), (203, 8)])
@pytest.mark.parametrize("graph", GRAPHS)
def test_machine_code_agrees_with_numpy_and_differences(graph, rows, width):
    rng = np.random.default_rng(rows)
    value, unknowns = graph(rng, rows)
    kernel = compile_kernel(value, unknowns, width)
    position = rng.normal(0, 0.5, kernel.dimension)
    got, slope = kernel(position)

    point = at(unknowns, position[None])
    assert got == pytest.approx(ex.evaluate(value, point)[0], rel=1e-12)
    symbolic = ex.evaluate_all(ex.gradient(value, unknowns), point, [x.axes for x in unknowns])
    np.testing.assert_allclose(slope, np.concatenate([g.ravel() for g in symbolic]), rtol=1e-10, atol=1e-12)
    steps = 1e-5 * np.eye(kernel.dimension)
    ahead, behind = (ex.evaluate(value, at(unknowns, position + sign * steps)) for sign in (1, -1))
    np.testing.assert_allclose(slope, (ahead - behind) / 2e-5, rtol=1e-5, atol=1e-6)


def test_one_kernel_serves_tables_of_any_length():
    rng = np.random.default_rng(0)
    graphs = [regression(rng, rows) for rows in (200, 1001)]
    first, second = (compile_kernel(*graph) for graph in graphs)
    assert first.address == second.address
    position = rng.normal(size=4)
    assert second(position)[0] == pytest.approx(ex.evaluate(graphs[1][0], at(graphs[1][1], position[None]))[0])


@pytest.mark.parametrize("inverse", [1e9, 1 / 40, -1 / 800, 1e-300, 0.0, -0.0, np.nan])
@pytest.mark.parametrize("term", [ex.softplus, lambda x: ex.softplus(-x), lambda x: ex.logaddexp(x, 2 * x)])
def test_a_product_of_many_factors_neither_overflows_nor_hides_an_edge(term, inverse):
    row, a, position = ex.Axis("row", 50_001), ex.unknown("a"), np.array([inverse])
    value = ex.total(term(1 / a + 0.01 * data(np.random.default_rng(0), row)), row)
    expected = ex.evaluate(value, {a: position})[0]
    assert compile_kernel(value, [a])(position)[0] == pytest.approx(expected, rel=1e-12, nan_ok=True)
