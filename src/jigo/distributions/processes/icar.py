"""ICAR(pairs, sd): density ∝ exp(−Σ (xᵢ − xⱼ)² / (2 sd²)) over the neighbours, summing to 0 in each connected part.

A label with no neighbour is Normal(0, sd). See Besag (1974), and Freni-Sterrantino, Ventrucci and Rue (2018).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions.gaussian_form import GaussianForm
from jigo.distributions.parameters import written
from jigo.distributions.processes.zero_sum import ZeroSumField
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Operand, Value


class ICAR(ZeroSumField):
    """Effects that are alike where labels are neighbours.

    `pairs` is a list of pairs of labels, a table of two columns, or a dict from each label to its neighbours.
    A pair counts once, however often and in whichever order it is given.
    """

    def __init__(self, pairs: Any = None, sd: Value = None, *extra: Value) -> None:
        self._require("ICAR(pairs, sd)", [pairs], [sd], extra=extra)
        self.settings = {"pairs": _as_pairs(pairs)}
        super().__init__(sd=sd)

    def place(self, plate: Axis) -> None:
        from scipy import sparse
        from scipy.sparse.linalg import splu

        super().place(plate)
        ends = np.array([_position(label, plate) for pair in self.settings["pairs"] for label in pair], np.intp)
        ends = np.sort(ends.reshape(-1, 2), axis=1)
        if (same := ends[:, 0] == ends[:, 1]).any():
            raise JigoError(f"ICAR has {plate.labels[ends[same][0, 0]]!r} as its own neighbour. Drop that pair.")
        self._pairs = np.unique(ends, axis=0).T
        links = sparse.csr_matrix((np.ones(self._pairs.shape[1]), tuple(self._pairs)), (plate.size, plate.size))
        _, part = sparse.csgraph.connected_components(links := links + links.T, directed=False)
        sizes, firsts = np.bincount(part), np.unique(part, return_index=True)[1]
        self._islands, firsts = firsts[sizes == 1], firsts[sizes > 1]
        # Depth first, so that labels which are next in the order are mostly neighbours, and the precision stays sparse.
        walks = [sparse.csgraph.depth_first_order(links, first, return_predecessors=False) for first in firsts]
        is_free = [np.arange(len(each)) < len(each) - 1 for each in walks]
        # Each island is followed by a sum of 0, which it shares with no other.
        self.sum_along(np.concatenate([*walks, self._islands]), np.concatenate([*is_free, self._islands >= 0]))
        self._ends[1, self._islands] = -1
        # By Kirchhoff's theorem, a part's determinant is its size squared, times that of its Laplacian less one label.
        kept = np.setdiff1d(np.arange(plate.size), [*firsts, *self._islands])
        pivots = splu(sparse.csgraph.laplacian(links).tocsc()[kept][:, kept]).U.diagonal() if len(kept) else 1
        self._log_det = float(np.log(np.abs(pivots)).sum() + 2 * np.log(sizes).sum())

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm:
        first, second = (np.r_[each, self._islands] for each in self._pairs)
        axis = Axis("pair", len(first))
        other = ex.known(first != second, [axis]) * self.values_at(x, second, axis)
        return self.form_of(self.values_at(x, first, axis) - other, axis, self._log_det)

    def __repr__(self) -> str:
        return f"ICAR({len(self.settings['pairs']):,} pairs, {written(self.given['sd'])})"


def _as_pairs(pairs: Any) -> list[list[Any]]:
    from jigo.tables.cells import as_label

    if isinstance(pairs, Mapping):
        pairs = ((label, other) for label, others in pairs.items() for other in others)
    elif not isinstance(pairs, Operand) and hasattr(pairs, "columns"):
        pairs = zip(*(np.asarray(pairs[name]) for name in getattr(pairs, "column_names", pairs.columns)), strict=True)
    try:
        found = [None if isinstance(pair, str) else list(map(as_label, pair)) for pair in pairs]
    except TypeError:
        found = [None]
    if any(pair is None or len(pair) != 2 for pair in found):
        raise JigoError('ICAR takes its neighbours as pairs of labels, such as [("Nara", "Kyoto"), ("Nara", "Osaka")].')
    return found  # type: ignore[return-value]


def _position(label: Any, plate: Axis) -> int:
    try:
        return plate.labels.locate(label, plate.name)
    except JigoError as error:
        raise JigoError(
            f"One of ICAR's neighbours is not a label: {error} If it only lacks data, add a row for it with the "
            "response left empty, or declare the prior per a jg.plate of all the labels."
        ) from None
