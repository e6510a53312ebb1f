"""Whether fits describe the same data, without which no comparison of them has a meaning."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model import BoundModel, Variable
from jigo.model.digests import digests_of
from jigo.model.labelled import labels_of
from jigo.planner import listed
from jigo.planner.cases import observations_in


def require_same_data(fits: Mapping[str, BoundModel]) -> None:
    """Refuses fits, given by their names, unless all observe the same values in the same rows."""
    (first, a), *others = fits.items()
    for second, b in others:
        if reason := _difference(a, b):
            raise JigoError(f"{first} and {second} cannot be compared: {reason}")


def _difference(a: BoundModel, b: BoundModel) -> str | None:
    mine, theirs = ({each.name: each for each in observations_in(bound.joint)} for bound in (a, b))
    if mine.keys() != theirs.keys():
        return (
            f"they model different responses ({listed(mine)}, against {listed(theirs)}). Observe the same column in "
            "both: in place of a Normal for log y, use a LogNormal for y."
        )
    rows = [bound.layout.axes["row"].size for bound in (a, b)]
    if rows[0] != rows[1]:
        return f"they were fitted to different rows ({rows[0]:,} against {rows[1]:,}). Fit both to one table."
    digests = [digests_of(a), digests_of(b)] if a.digests or b.digests else None
    for name, x in mine.items():
        y = theirs[name]
        if digests:
            if digests[0][name] != digests[1][name]:
                return f"{name} has different values in the two. Fit both to the same rows."
        elif (a.missing[name] or b.missing[name]) and list(labels_of(x.axes[0])) != list(labels_of(y.axes[0])):
            return (
                f"they were fitted to different rows, since {name} is missing in {a.missing[name]:,} of the one's "
                f"and in {b.missing[name]:,} of the other's, and not in the same ones. Fit both to one table."
            )
        elif not np.array_equal(_values(a, x), _values(b, y)):
            return f"{name} has different values in the two, or the rows are in another order. Fit both to one table."
        if x.distribution.discrete != y.distribution.discrete:
            return (
                f"one gives {name} a probability and the other a density, whose size depends on the units "
                f"({x.distribution.family} against {y.distribution.family}). Use two discrete families, or two "
                "continuous ones."
            )
    return None


def _values(bound: BoundModel, observation: Variable) -> np.ndarray:
    """As the table has them: labelled outcomes by label, and a vector's columns in the order of their labels."""
    values = ex.array(observation.value, observation.axes)
    if outcomes := bound.layout.outcomes.get(observation.name):
        return np.fromiter(labels_of(outcomes), dtype=object)[values.astype(np.intp)]
    if observation.distribution.rank:
        return values[:, np.argsort(list(map(str, labels_of(observation.axes[-1]))))]
    return values
