"""The elements that an expression is said to read, against those whose change moves it."""

import numpy as np
import pytest

from jigo import expr as ex

SITE, ROW = ex.Axis("site", 6), ex.Axis("row", 9)
U = ex.unknown("u", [SITE])
KEY, OTHER = (ex.known(np.random.default_rng(seed).integers(6, size=9), [ROW]) for seed in (0, 1))


def random_expression(rng, axis, depth):
    """Along `axis`, and increasing in whatever it reads, so that no read can cancel."""
    key = [KEY, OTHER][rng.integers(2)]
    if depth == 0:
        return U if axis is SITE else ex.take(U, SITE, key)
    same, other = (random_expression(rng, each, depth - 1) for each in (axis, ROW if axis is SITE else SITE))
    moved = ex.scatter(other, SITE, key, [SITE]) if axis is SITE else ex.take(other, SITE, key)
    mask = ex.known(rng.integers(2, size=axis.size), [axis])
    choices = [moved, moved, same + moved, mask * same, ex.softplus(same), same + ex.total(other, *other.axes)]
    return choices[rng.integers(len(choices))]


@pytest.mark.parametrize("seed", range(60))
def test_no_read_is_missed(seed):
    x = random_expression(np.random.default_rng(seed), ROW, depth=1 + seed % 3)
    moves = ex.evaluate(x, {U: np.eye(6)}) != ex.evaluate(x, {U: np.zeros((1, 6))})
    element, row = moves.nonzero()
    numbers = np.array([ex.array(each, [ROW]) for each in ex.elements_read(x, U, most=1000)])
    assert (numbers[:, row] == element).any(0).all()
    if place := ex.place_read(x, U):
        assert (ex.array(place[0], [ROW])[row] == element).all()
    readers = ex.readers_of(x, ex.Readers((ROW,), np.arange(9.0), np.arange(9.0)))[U]
    assert ((readers.first[element] <= row) & (row <= readers.last[element])).all()


def test_rows_that_are_added_up_by_their_own_key_read_one_label():
    rows = ex.take(U, SITE, KEY) * ex.known(np.arange(9), [ROW])
    assert ex.place_read(rows, U) == (KEY,)
    assert ex.place_read(ex.scatter(rows, SITE, KEY, [SITE]), U) == (SITE.positions,)
    assert ex.place_read(ex.scatter(rows, SITE, OTHER, [SITE]), U) is None
    assert ex.place_read(rows + ex.take(U, SITE, OTHER), U) is None


def test_a_read_of_more_than_the_most_counts_as_any():
    assert len(ex.elements_read(ex.total(U, SITE), U, most=6)) == 6
    assert ex.elements_read(ex.total(U, SITE), U, most=5) is None


def test_a_zero_in_the_data_reads_nothing():
    dummies = ex.known(np.arange(9)[:, None] // 2 == np.arange(6), [ROW, SITE])
    readers = ex.readers_of(ex.dot(dummies, U, SITE), ex.Readers((ROW,), np.arange(9.0), np.arange(9.0)))[U]
    assert readers.first.tolist() == [0, 2, 4, 6, 8, np.inf]
    assert readers.last.tolist() == [1, 3, 5, 7, 8, -np.inf]
