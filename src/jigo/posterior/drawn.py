"""Quantities that are known only by their draws, such as a forecast's once it is back on the user's scale."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Flat
from jigo.engine import Part
from jigo.engine.user_functions.chains import as_seen
from jigo.expr import Axis, Expr
from jigo.model import Joint, Labelled, Variable
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.quantity import Quantity


class _Drawn(Part):
    shape: tuple[int, int]
    is_compiled = False

    def __init__(self, variable: Variable, values: np.ndarray, is_approximate: bool) -> None:
        self.joint, self.roots, self.shape = Joint((variable,)), [variable.value], values.shape[:2]
        self._values, self.is_approximate = values.reshape(-1, *values.shape[2:]), is_approximate

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        return {self.roots[0]: self._values}


def drawn(
    name: str,
    values: np.ndarray,
    axis: Axis,
    table: Mapping[str, Any],
    is_approximate: bool,
    origin: np.random.SeedSequence | None = None,
) -> Quantity:
    """`values` are shaped (chain, draw, axis). The columns of `table`, which lie along the axis, serve `sum(by=)`.

    Those that have one `origin` are joint.
    """
    variable = as_seen(Variable(name, ex.unknown(name, (axis,)), (axis,), Flat()), values)
    part = _Drawn(variable, values, is_approximate)
    graph = DrawGraph([variable], origin or np.random.SeedSequence(0), part.shape, parts=[part])
    graph.tables[axis] = table
    return Quantity(Marginals(Labelled(variable.value, (axis,), name), graph))
