"""In words, what is left for each solver and what is done to it first."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner.coordinates.centring import StandIn, weight_of
from jigo.planner.coordinates.density import Density
from jigo.planner.rewrite import Note, listed

if TYPE_CHECKING:
    from jigo.planner.block.extraction import GaussianBlock


def quadrature_notes(density: Density) -> list[Note]:
    is_plate = density.dimension > 2
    why = "The labels are independent, so each one's" if is_plate else "With so few, the"
    text = f"{_left(density.joint)}. {why} posterior is integrated numerically, with no sampling."
    return [*([] if is_plate else _merges(density)), Note("Quadrature", text, code="quadrature")]


def sampling_notes(density: Density, sampler: str, centring: Mapping[Expr, Expr | StandIn | None]) -> list[Note]:
    """A weight of None in `centring` is yet to be chosen."""
    notes = _merges(density)
    if centring:
        text = (
            f"The spread of {listed(x.detail for x in centring)} is unknown, which makes a funnel that is hard to "
            "sample. So each element gets coordinates between non-centred (0), which suits little data, and "
            "centred (1), which suits much."
        )
        chosen = [f"{np.mean(weight_of(w)):.2f} for {x.detail}" for x, w in centring.items() if w is not None]
        notes.append(
            Note("Centring", text + f" The average is {listed(chosen)}." * bool(chosen), code="partial_centring")
        )
    return [*notes, Note("Sample", f"{_left(density.joint)}, to be drawn by {sampler}.", code="sample")]


def block_note(block: GaussianBlock, more: str = "") -> Note:
    text = f"{listed(each.name for each in block.members)} ({block.size:,} numbers) form a Gaussian block. "
    if block.rows:
        text += (
            "A sparse Normal approximation gives it coordinates with no funnel, in which Hamiltonian steps move it. "
            "Only the coordinates are approximate, not the posterior."
        )
    else:
        text += "Given the rest, its posterior is exactly Normal, and is drawn through a sparse Cholesky factor."
    return Note("Sample", text + more, code="gaussian_block")


def _left(joint: Joint) -> str:
    count = sum(each.dimension for each in joint.unknowns)
    return f"What remains is {listed(each.name for each in joint.unknowns)} ({count:,} number{'s' * (count != 1)})"


def _merges(density: Density) -> list[Note]:
    return [
        Note(
            "Merge",
            f"The {axis.size:,} terms per {axis.name} have only {length:,} distinct inputs, "
            "so each is computed once, with a weight.",
            code="merge",
        )
        for axis, length in density.merged.lengths.items()
    ]
