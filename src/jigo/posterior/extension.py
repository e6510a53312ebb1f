"""A process on labels that no fit has seen: later steps, points between the old ones, or a new series."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.planner.block.conditional import conditional, densities_of


def extension(longer: Variable, old: Variable | None = None) -> tuple[Variable, Expr]:
    """The new elements of a process's state given the `old` ones, which come first along each axis, and all of it.

    Their density is that of the longer process, so no process needs a rule of its own.
    """
    is_new, kept = np.ones(ex.shape_of(longer.axes), bool), ex.ZERO
    if old and old.value.size:
        is_new[tuple(slice(axis.size) for axis in old.axes)] = False
        kept = old.value
        for before, after in zip(old.axes, longer.axes, strict=True):
            kept = kept if before is after else ex.take(kept, before, ex.minimum(after.positions, before.size - 1))
    places = ex.known((np.cumsum(is_new) - 1).clip(0).reshape(is_new.shape), longer.axes)

    def state(new: Expr) -> Expr:
        return ex.where(ex.known(is_new, longer.axes), ex.take(new, new.axes[0], places), kept) if new.size else kept

    stand_in = ex.unknown(longer.name, [Axis("element", int(is_new.sum()))])
    new = conditional(longer.name, densities_of([replace(longer, value=state(stand_in))]), [stand_in], extends=True)
    return replace(new, value=stand_in, axes=stand_in.axes), state(stand_in)
