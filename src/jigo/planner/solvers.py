"""In words, what is left for each solver and what is done to it first."""

from collections.abc import Mapping

import numpy as np

from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner.density import Density
from jigo.planner.rewrite import Note, listed


def quadrature_notes(density: Density) -> list[Note]:
    is_plate = density.dimension > 2
    shape = "one unknown for each label, and labels are independent" if is_plate else "few unknowns"
    text = f"{_left(density.joint)}: {shape}, so the posterior is integrated numerically, not sampled."
    return [*([] if is_plate else _merges(density)), Note("Quadrature", text)]


def sampling_notes(density: Density, sampler: str, centring: Mapping[Expr, Expr | None]) -> list[Note]:
    """A weight of None in `centring` is yet to be chosen."""
    notes = _merges(density)
    for x, weight in centring.items():
        chosen = "" if weight is None else f": here {np.mean(weight.detail):.2f} on average"
        text = (
            f"The spread of {x.detail} is unknown, which makes a funnel. Each element gets coordinates "
            f"between non-centred (0), for little data, and centred (1), for much{chosen}."
        )
        notes.append(Note("Centring", text))
    return [*notes, Note("Sample", f"{_left(density.joint)}, for {sampler}.")]


def _left(joint: Joint) -> str:
    count = sum(each.dimension for each in joint.unknowns)
    return f"That leaves {listed(each.name for each in joint.unknowns)} ({count:,} dimension{'s' * (count != 1)})"


def _merges(density: Density) -> list[Note]:
    return [
        Note(
            "Merge",
            f"The {axis.size:,} terms per {axis.name} have only {length:,} distinct inputs, "
            "so each is computed once, with a weight.",
        )
        for axis, length in density.merged.lengths.items()
    ]
