"""Chromatic Gibbs steps: elements of an unknown that share no term of the density get one colour, and move together."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model import Factor

# A term that reads more elements than this is taken to read them all.
MOST_PLACES = 16


def by_element(terms: Sequence[Factor], x: Expr) -> tuple[Expr, np.ndarray] | None:
    """For each element of x, flattened, the sum of the terms that read it, and its colour.

    No term reads two elements of one colour. None if they would hardly be fewer than the elements.
    """
    if x.size < 2:
        return None
    flat = x.axes[0] if len(x.axes) == 1 else Axis("element", x.size)
    alike: dict[tuple[ex.Axes, tuple[Expr, ...]], Expr] = {}
    for term in terms:
        if (places := ex.elements_read(term.log_density, x, MOST_PLACES)) is None:
            return None
        alike[term.axes, places] = alike.get((term.axes, places), ex.ZERO) + term.log_density

    ties = [
        ex.array(ex.minimum(a, b) * x.size + ex.maximum(a, b)).ravel()
        for _, places in alike
        for a, b in combinations(places, 2)
    ]
    colours = _coloured(*np.divmod(np.unique(np.concatenate([np.zeros(0), *ties])).astype(int), x.size), x.size)
    if colours.max() >= x.size / 2:
        return None
    log_densities = ex.known(np.zeros(x.size), [flat])
    for (axes, places), density in alike.items():
        for k, place in enumerate(places):
            repeats = sum((ex.equal(place, earlier) for earlier in places[:k]), ex.ZERO)
            log_densities += ex.placed(ex.where(repeats, 0, density), axes, (flat,), [place])
    return log_densities, colours


def _coloured(earlier: np.ndarray, later: np.ndarray, size: int) -> np.ndarray:
    """Each element in turn takes the first colour that no earlier neighbour has."""
    neighbours: dict[int, list[int]] = {}
    for a, b in zip(earlier[earlier < later].tolist(), later[earlier < later].tolist(), strict=True):
        neighbours.setdefault(b, []).append(a)
    colours = [0] * size
    for element in sorted(neighbours):
        taken = {colours[each] for each in neighbours[element]}
        colours[element] = min(set(range(len(taken) + 1)) - taken)
    return np.array(colours)
