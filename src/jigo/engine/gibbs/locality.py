"""Which elements of an unknown share a term of the density, and so cannot move at the same time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr, Op
from jigo.model import Factor

# A term that reads more elements than this is taken to read them all.
MOST_PLACES = 16

Places = tuple[Expr, ...]


def by_element(terms: Sequence[Factor], x: Expr) -> tuple[Expr, np.ndarray] | None:
    """For each element of x, flattened, the sum of the terms that read it, and its colour.

    No term reads two elements of one colour. None if they would hardly be fewer than the elements.
    """
    if x.size < 2:
        return None
    flat = x.axes[0] if len(x.axes) == 1 else Axis("element", x.size)
    numbers = _numbers(x)
    alike: dict[tuple[ex.Axes, Places], Expr] = {}
    for term in terms:
        if (places := _places(term.log_density, x, numbers)) is None:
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
    heights = ex.known(np.zeros(x.size), [flat])
    for (axes, places), density in alike.items():
        for k, place in enumerate(places):
            repeats = sum((ex.equal(place, earlier) for earlier in places[:k]), ex.ZERO)
            heights += ex.placed(ex.where(repeats, 0, density), axes, (flat,), [place])
    return heights, colours


def elements_read(root: Expr, x: Expr, chosen: np.ndarray) -> np.ndarray:
    """A mask of the elements of x that the chosen elements of `root` may read."""
    places = _places(root, x, _numbers(x))
    mask = np.full(x.size, places is None)
    for place in places or ():
        mask[ex.array(place, root.axes)[chosen].astype(int)] = True
    return mask.reshape(ex.shape_of(x.axes))


def _numbers(x: Expr) -> Expr:
    if len(x.axes) == 1:
        return x.axes[0].positions
    return ex.known(np.arange(x.size).reshape(ex.shape_of(x.axes)), x.axes)


def _places(root: Expr, x: Expr, numbers: Expr) -> Places | None:
    """The numbers of the elements of x that each element of `root` reads."""
    seen: dict[Expr, Places] = {x: (numbers,)}
    for node in ex.walk([root], lambda node: [arg for arg in node.args if x in arg.unknowns]):
        if node is x:
            continue
        places = [place for arg in node.args for place in seen.get(arg, ())]
        if node.op == "take":
            places = [ex.take(place, node.detail, node.args[1]) for place in places]
        elif node.op == "scatter":
            return None
        elif not isinstance(node.op, Op):
            for axis in (node.detail, node.detail.twin) if node.op == "whiten" else (node.detail,):
                if axis.size > MOST_PLACES and any(axis in place.axes for place in places):
                    return None
                places = [
                    ex.take(place, axis, k) for place in places for k in range(axis.size if axis in place.axes else 1)
                ]
        # Equal arrays of data need not be one node.
        distinct = {(place.axes, np.asarray(place.detail).tobytes()): place for place in dict.fromkeys(places)}
        if len(distinct) > MOST_PLACES:
            return None
        seen[node] = tuple(distinct.values())
    return seen[root]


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
