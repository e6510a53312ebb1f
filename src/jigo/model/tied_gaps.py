"""Missing cells that have no prior of their own: those of a matrix, and of a response that feeds its own future.

Their unknown is declared first, with only its support. The density of the rows that hold them is then a factor.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model.bound import Variable, on_rows, restricted
from jigo.model.frame import Frame
from jigo.model.gaps import missing_cells
from jigo.model.history import lagged_responses
from jigo.model.processes import to_be_drawn, within
from jigo.model.tracing import Statement, family_tree


def tied_cells(frame: Frame, response: Statement) -> Variable | None:
    """Their unknown, if the response has any."""
    name, model = response.name, frame.model
    if name in model.observed_predictors and model.observed_predictors[name].rank:
        numbers = frame.matrix_gaps(name)
        axes = (Axis(frame.rows.name, len(numbers), numbers),)
        return Variable(name, ex.unknown(name, axes), axes, within(-np.inf, np.inf, False)) if len(numbers) else None
    has_vectors = any(
        parameter.rank for each in family_tree(response.distribution) for parameter, _ in each.parameters()
    )
    if has_vectors or name not in lagged_responses(model):
        return None
    gaps = np.isnan(ex.array(frame.numbers(name, missing=True).expr, [frame.rows]))
    return missing_cells(to_be_drawn(frame, response.unseen), gaps) if gaps.any() else None


def incomplete_rows(frame: Frame, response: Variable, recorded: Expr) -> Variable:
    """A response in the rows that have such cells, with those in their places."""
    gaps = np.isnan(ex.array(recorded, response.axes)).reshape(frame.rows.size, -1).any(1)
    cells, places = frame.cells[response.name], np.flatnonzero(gaps)
    if not response.distribution.rank:
        return replace(restricted(response, ex.known(places, cells.axes)), value=cells)
    some, whole = on_rows(response, gaps), frame.matrix(response.name, response.axes[-1]).expr
    return replace(some, value=ex.restrict([whole], frame.rows, ex.known(places, some.axes[:1]))[0])
