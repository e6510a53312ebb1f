"""A process on labels that no fit has seen: later steps, points between the old ones, or a new series."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model import Joint, Variable


class Extension:
    """The state of the `longer` process is the `old` one, which comes first along each axis, and the `new` elements.

    Their density given the old ones is that of the longer process, so no process needs a rule of its own.
    """

    def __init__(self, longer: Variable, old: Variable | None = None) -> None:
        from jigo.planner.block.conditional import conditional, densities_of

        self.longer, self.old = longer, old if old and old.value.size else None
        is_new, self.state = np.ones(ex.shape_of(longer.axes), bool), ex.ZERO
        if self.old:
            is_new[tuple(slice(axis.size) for axis in self.old.axes)] = False
            self.state = self.old.value
            for before, after in zip(self.old.axes, longer.axes, strict=True):
                if before is not after:
                    self.state = ex.take(self.state, before, ex.minimum(after.positions, before.size - 1))
        self._is_new, new = is_new, ex.unknown(longer.name, [axis := Axis("element", int(is_new.sum()))])
        if axis.size:
            places = ex.known((np.cumsum(is_new) - 1).clip(0).reshape(is_new.shape), longer.axes)
            self.state = ex.where(ex.known(is_new, longer.axes), ex.take(new, axis, places), self.state)
        found = conditional(longer.name, densities_of([replace(longer, value=self.state)]), [new], extends=True)
        self.new = replace(found, value=new, axes=(axis,))

    def parts(self) -> dict[Expr, Expr]:
        """The old and the new unknown, as elements of the longer one."""
        whole, axes = self.longer.value, self.longer.axes
        found = {
            self.new.value: ex.gathered(whole, dict(zip(axes, np.nonzero(self._is_new), strict=True)), *self.new.axes)
        }
        if self.old:
            for before, after in zip(self.old.axes, axes, strict=True):
                whole = ex.take(whole, after, before.positions)
            found[self.old.value] = whole
        return found


def with_whole_processes(joint: Joint, extensions: Collection[Extension]) -> tuple[Joint, dict[Expr, Expr]]:
    """A density that a solver can take: each longer process stands in for its two parts, which are given too."""
    if not extensions:
        return joint, {}
    parts = {x: formula for each in extensions for x, formula in each.parts().items()}
    unknowns = (*(each for each in joint.unknowns if each.value not in parts), *(each.longer for each in extensions))
    joint = replace(joint, unknowns=unknowns).substitute(parts)
    in_order = ex.walk(joint.unknowns, lambda child: [each for each in joint.unknowns if each.value in child.parents])
    return replace(joint, unknowns=tuple(in_order)), parts
