"""A key column compared with one label, as in `arm == "B"` or `day >= "2024-03-01"`."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError, JigoWarning
from jigo.model.symbols import Symbol
from jigo.tables import Labels, Reading, comparable
from jigo.tables.cells import identity, shown
from jigo.tables.labels import suggestion

_COMPARISONS: dict[Any, Callable] = {ex.equal: operator.eq, ex.less: operator.lt, ex.less_equal: operator.le}


def compares_labels(x: Symbol) -> bool:
    return x.op in _COMPARISONS and any(arg.op == "label" for arg in x.args)


def may_match_labels(x: Symbol) -> bool:
    """Whether x sets a column equal to something that could be valued in labels."""
    return x.op is ex.equal and {arg.op for arg in x.args} in ({"column", "prior"}, {"column", "index"})


def wants_dates(x: Symbol, labels: Labels) -> bool:
    """Whether x compares text with a date, and not merely with one of its own labels."""
    wanted = next(arg.detail for arg in x.args if arg.op == "label")
    if (
        not labels
        or not isinstance(labels[0], str)
        or (x.op is ex.equal and isinstance(wanted, str) and wanted in labels)
    ):
        return False
    from jigo.tables.dates import day_of

    return bool(day_of(str(wanted)).dates)


def holds_by_label(x: Symbol, labels: Labels, expects_label: bool, fitted: Labels | None = None) -> np.ndarray:
    """Whether the comparison x holds for each of its column's labels. `fitted` are those that it had in a fit."""
    is_swapped = x.args[0].op == "label"
    subject, given = x.args[::-1] if is_swapped else x.args
    column, wanted = repr(subject), given.detail
    if not labels:
        return np.zeros(0)
    try:
        wanted = comparable(wanted, Reading.of(labels), column)
    except JigoError as error:
        raise JigoError(f"In {x}, {error}") from None
    if x.op is not ex.equal and isinstance(wanted, str):
        raise JigoError(f"In {x}, text has no order. Name the labels with == and |, or give them numbers in the data.")
    if x.op is ex.equal and wanted not in labels and wanted not in (fitted or ()):
        _check_absent(x, column, wanted, labels, expects_label)
    pairs = ((identity(label), identity(wanted)) for label in labels)
    return np.array([_COMPARISONS[x.op](*pair[:: -1 if is_swapped else 1]) for pair in pairs], dtype=float)


def _check_absent(x: Symbol, column: str, wanted: Any, labels: Labels, expects_label: bool) -> None:
    try:
        labels.check_new(Labels([wanted], is_kept=labels.is_kept), column)
    except JigoError:
        raise JigoError(
            f"In {x}, {column} has {shown(wanted)} only in another case or with other spaces. Spell them alike."
        ) from None
    if expects_label:
        warnings.warn(f"{x} holds in no row. {suggestion(wanted, labels, 'labels')}", JigoWarning, stacklevel=2)
