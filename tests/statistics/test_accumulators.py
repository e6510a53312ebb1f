"""Each accumulator, filled in batches, gives the log likelihood that SciPy gives row by row."""

from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import jigo as jg
from jigo import expr as ex
from jigo.model import Joint, Variable
from jigo.statistics.accumulator import ImpossibleRow, Repeats
from jigo.statistics.families import Events, Successes, Waits
from jigo.statistics.normal import Scatter

rng = np.random.default_rng(0)
CELLS, COLUMNS = ex.Axis("row", 4), ex.Axis("column", 2)
CELL = np.append(rng.integers(3, size=59), 3)  # the last cell has one row
COPIES = np.append(rng.integers(3, size=59), 2).astype(float)
K, C, X = rng.integers(5, size=60).astype(float), rng.uniform(0.5, 2, 60), rng.normal(size=(60, 2))
V, B = ex.unknown("v", [CELLS]), ex.unknown("b", [COLUMNS])
v, b = np.array([0.2, 0.7, 0.4, 0.9]), np.array([1.5, -0.5])

# The accumulator, its columns, a cell's family, the arguments of `terms`, and each row's log likelihood.
CASES = {
    "repeats": (Repeats, (), jg.Laplace.unchecked(loc=V, scale=ex.ONE), (), stats.laplace.logpdf(CELL, v[CELL])),
    "trials": (Successes, (K, K + 2), jg.Binomial.unchecked(p=V), (), stats.binom.logpmf(K, K + 2, v[CELL])),
    "events": (Events, (K, C), jg.Poisson.unchecked(rate=V), (), stats.poisson.logpmf(K, C * v[CELL])),
    "log rate": (Events, (K, C), jg.Poisson.unchecked(log_rate=V), (), stats.poisson.logpmf(K, C * np.exp(v[CELL]))),
    "waits": (
        Waits,
        (C + 1, K + 1, C),
        jg.Gamma.unchecked(rate=V),
        (),
        stats.gamma.logpdf(C + 1, K + 1, scale=1 / (C * v[CELL])),
    ),
    "scatter": (
        Scatter,
        (np.column_stack([np.ones(60), X, K]), C),
        jg.Normal.unchecked(sd=V),
        ([2 * V, B],),
        stats.norm.logpdf(K, 2 * v[CELL] + X @ b, v[CELL] / np.sqrt(C)),
    ),
}


@pytest.mark.parametrize("batches", [1, 2, 7])
@pytest.mark.parametrize("name", CASES)
def test_batches_in_any_order_give_the_likelihood_of_their_rows(name, batches):
    kind, columns, family, more, expected = CASES[name]
    parts = [
        kind.of(CELL[rows], COPIES[rows], *(column[rows] for column in columns))
        for rows in np.array_split(np.random.default_rng(batches).permutation(60), batches)
    ]
    whole = reduce(lambda a, b: (a + b).merged(), parts).merged()
    assert len(whole.arrays["cell"]) <= 4 * (5 if kind is Scatter else 1)
    terms = whole.terms(Variable("y", CELLS.positions, (CELLS,), family), *more)
    found = ex.evaluate(Joint(factors=tuple(each.term() for each in terms)).log_density(), {V: v[None], B: b[None]})
    assert found[0] == approx(COPIES @ expected, rel=1e-12)


def test_a_huge_offset_costs_no_digits():
    y = 1.7e15 + K
    batches = [Scatter.of(CELL[[i]] * 0, np.ones(1), y[[i], None]) for i in range(60)]
    exact = [Fraction(each) for each in y]
    squares = sum((each - sum(exact) / 60) ** 2 for each in exact)
    for whole in (reduce(add, batches), reduce(lambda a, b: (a + b).merged(), batches)):
        assert whole.moments(1).squares == approx([float(squares)], rel=1e-13)


def test_moments_pool_and_an_empty_cell_has_zeros():
    moments = Scatter.of(CELL, np.ones(60), K[:, None], C).moments(5)
    assert [each[4] for each in moments] == [0, 0, 0, 0]
    assert moments.mean[0] == approx(np.average(K[CELL == 0], weights=C[CELL == 0]))
    pooled = Scatter.of(CELL, np.ones(60), K[:, None], C).merged().renumbered(np.zeros(5, int)).moments(1)
    mean = np.average(K, weights=C)
    assert np.ravel(pooled) == approx([60, C.sum(), mean, C @ (K - mean) ** 2])


def test_events_in_no_exposure_are_impossible_unless_the_row_has_no_copies():
    cell, y, exposure = np.zeros(3, int), np.array([1.0, 2, 3]), np.array([0.0, 1, 0])
    with pytest.raises(ImpossibleRow) as raised:
        Events.of(cell, np.array([0.0, 1, 1]), y, exposure)
    assert raised.value.args == (2,)
    assert Events.of(cell, np.array([0.0, 1, 0]), y, exposure).log_constant == approx(-np.log(2))
