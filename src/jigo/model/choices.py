"""A discrete unknown's value, read as a label: to index by, to compare, or as the number that it names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axis
from jigo.model.bound import Variable
from jigo.model.constraints import supports_of
from jigo.model.labelled import Labelled, combine, labels_of, plate_name
from jigo.tables import Labels
from jigo.tables.cells import shown


def by_outcome(value: Labelled, numbers: np.ndarray) -> Labelled:
    """With each of its labels replaced by a number."""
    axis = value.outcomes
    assert axis is not None
    if np.array_equal(numbers, np.arange(axis.size)):
        return replace(value, outcomes=None)
    return replace(value, expr=ex.pick(ex.known(numbers, [axis]), axis, value.expr), outcomes=None)


def as_number(value: Labelled) -> Labelled:
    if value.outcomes is None:
        return value
    labels = value.outcomes.labels
    if not all(isinstance(label, int | float) for label in labels):
        raise JigoError(
            f"{value.name} is valued in labels, not numbers. Index by it, as in mu[{value.name}], "
            f"or compare it with one: {value.name} == {labels[0]!r}."
        )
    return by_outcome(value, np.array(list(labels), dtype=float))


def same_label(a: Labelled, b: Labelled) -> Labelled:
    """The event that two values, both in labels, agree."""
    assert a.outcomes is not None and b.outcomes is not None
    return combine(ex.equal, [a, by_outcome(b, a.outcomes.labels.positions(b.outcomes.labels))])


def position_by(key: Labelled, axis: Axis, variables: Sequence[Variable]) -> Labelled:
    """Where along `axis` the label is that `key` names. Every value that it can take must be a label there."""
    if key.outcomes is not None:
        return by_outcome(key, _positions(key, key.outcomes.labels, axis))
    discrete = {each.value for each in variables if each.distribution.discrete}
    if not ex.is_whole(key.expr, discrete.__contains__):
        raise JigoError(f"{key.name} is not always a whole number, so it cannot be an index. Give it a discrete prior.")
    span = ex.value_range(key.expr, supports_of(variables))
    lower, upper = (float(np.min(span.lower)), float(np.max(span.upper))) if key.expr.size else (0.0, 0.0)
    if not upper - lower < axis.size:
        raise JigoError(
            f"{key.name} ranges from {lower:g} to {upper:g}, but {plate_name(axis)} has only {axis.size} labels. "
            "Give it a prior with no other values, as jg.Truncated does."
        )
    values = Labels(range(int(lower), int(upper) + 1))
    if 0 <= lower <= upper <= 1 and isinstance(labels_of(axis)[0], bool):
        values = Labels(map(bool, values))
    shifted = Labelled(key.expr - lower, key.axes, key.name, Axis(key.name, len(values), values))
    return by_outcome(shifted, _positions(key, values, axis))


def _positions(key: Labelled, values: Labels, axis: Axis) -> np.ndarray:
    labels = labels_of(axis)
    positions = labels.positions(values)
    if (positions < 0).any():
        raise JigoError(
            f"{key.name} can be {shown(values[int(positions.argmin())])}, which is not among the labels of "
            f"{plate_name(axis)}: {', '.join(map(shown, labels[:6]))}{', …' * (len(labels) > 6)}. "
            "An index is always a label, so give the two the same labels."
        )
    return positions
