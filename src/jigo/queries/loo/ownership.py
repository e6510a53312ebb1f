"""Which elements of the unknowns bear on the rows of just one of the units that are left out."""

from __future__ import annotations

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes, Expr
from jigo.model import Joint, parameters_of

UNREAD, SHARED = -1, -2


def owners_of(joint: Joint, likelihood: Expr, axes: Axes, units: np.ndarray) -> dict[Expr, np.ndarray]:
    """For each element of the unknowns: its one unit, UNREAD or SHARED. `units` has one for each row, along `axes`.

    Given the shared elements, those of one unit are independent of the other units' rows and elements.
    """
    first, last = np.where(units == UNREAD, np.inf, units), np.where(units == UNREAD, -np.inf, np.maximum(units, 0))
    found = ex.readers_of(likelihood, ex.Readers(axes, first, last))
    owners = {}
    for variable in reversed(joint.unknowns):
        if (x := variable.value) not in found:
            continue
        # The elements of one draw of a vector stand or fall together.
        readers = found[x].onto(variable.axes[:-1] if variable.ordered else variable.batch)
        own = readers.onto(x.axes)
        owners[x] = np.select([own.first == own.last, own.first > own.last], [own.first, UNREAD], SHARED).astype(
            np.intp
        )
        for parameter in map(ex.as_expr, parameters_of(variable.distribution)):
            for parent, theirs in ex.readers_of(parameter, readers).items():
                found[parent] = found[parent] | theirs if parent in found else theirs
    return owners
