"""Elements of one colour share no term, and what a step leaves alone is computed apart."""

import numpy as np
import pytest

from jigo import expr as ex
from jigo.engine.discrete.colouring import by_element
from jigo.engine.gibbs.hoisting import hoisted, moving_parts
from jigo.model import Factor, Joint
from jigo.planner.merging import merged_sum


@pytest.mark.parametrize("seed", range(5))
def test_a_colour_moves_as_its_elements_would_alone(seed):
    rng, site, kind, edge = np.random.default_rng(seed), ex.Axis("site", 30), ex.Axis("kind", 2), ex.Axis("edge", 40)
    x = ex.unknown("x", [site, kind])
    a, b = (ex.take(x, site, ex.known(rng.integers(30, size=40), [edge])) for _ in range(2))
    terms = [
        Factor("own", ex.exp(x), x.axes),
        Factor("pairs", ex.softplus(ex.total(a * b, kind)), (edge,)),
        Factor("one", ex.take(ex.take(x, site, 3), kind, 1) ** 2, (edge,)),
    ]
    log_densities, colours = by_element(terms, x)
    before, step = rng.normal(size=(2, x.size))

    def change(root, moved):
        old, new = ex.evaluate(root, {x: np.reshape([before, before + moved * step], (2, 30, 2))})
        return new - old

    whole = Joint(factors=tuple(terms)).log_density()
    for i, colour in enumerate(colours):
        assert change(log_densities, colours == colour)[i] == pytest.approx(change(whole, np.arange(x.size) == i))


def test_a_chain_of_neighbours_takes_two_colours():
    site, edge = ex.Axis("site", 10), ex.Axis("edge", 9)
    x = ex.unknown("x", [site])
    ties = ex.take(x, site, edge.positions) * ex.take(x, site, edge.positions + 1)
    assert by_element([Factor("ties", ties, (edge,))], x)[1].tolist() == [0, 1] * 5


def test_a_sum_over_all_labels_ties_them():
    axis = ex.Axis("label", 10)
    x = ex.unknown("x", [axis])
    assert by_element([Factor("sum", ex.exp(ex.total(x, axis)))], x) is None


@pytest.mark.parametrize("count", [10, 1000])
def test_a_step_in_a_scale_does_not_pass_over_the_rows(count):
    rows, mu, sigma = ex.Axis("row", count), ex.unknown("mu"), ex.unknown("sigma")
    y = np.random.default_rng(0).normal(size=count)
    z = (ex.known(y, [rows]) - mu) / sigma
    parts = moving_parts([Factor("y", -0.5 * (z * z) - ex.log(sigma) + mu, (rows,))], {sigma})
    local, fixed = hoisted(merged_sum(parts).total, {sigma})
    assert not any(node.axes for node in ex.walk([local]))
    point = {x: ex.evaluate(part, {mu: np.array([0.3])}) for x, part in fixed.items()} | {sigma: np.array([2.0])}
    assert ex.evaluate(local, point)[0] == pytest.approx(-np.sum((y - 0.3) ** 2) / 8 - count * np.log(2))
