"""Finding the plates along which a list or dict of values runs."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from jigo.errors import JigoError
from jigo.expr import Axes, Axis
from jigo.model.labelled import is_rows, plate_name
from jigo.model.symbols import Symbol
from jigo.tables import Labels
from jigo.tables.cells import shown

# One depth of nesting: a dict's labels, or a list's length.
Level = Labels | int


def levels_of(x: Symbol) -> list[Level]:
    """Those of a list or dict, outermost first."""
    if x.op == "array":
        return list(x.detail.shape)
    if x.op != "listed":
        return []
    return [len(x.args) if x.detail is None else x.detail, *max(map(levels_of, x.args), key=len, default=[])]


def plates_for(x: Symbol, around: Sequence[Axes], ordered: Collection[Axis]) -> Axes:
    """The one choice of plates that x fits, from the first group in `around` that offers any."""
    levels = levels_of(x)
    groups = [[axis for axis in dict.fromkeys(group) if not is_rows(axis)] for group in around]
    choices = [list(itertools.combinations(group, len(levels))) for group in groups]
    for group in choices:
        fitting = [axes for axes in group if not _misfit(levels, axes, ordered)]
        # A dict fits any plate that is empty, so those come second.
        fitting = [axes for axes in fitting if all(axis.size for axis in axes)] or fitting[:1]
        if len(fitting) > 1:
            names = " and ".join(" × ".join(map(plate_name, axes)) for axes in fitting)
            raise JigoError(
                f"A list or dict here fits both {names}. Nest one for each plate, or give a dict by labels "
                "that only one of them has."
            )
        if fitting:
            return fitting[0]
    if candidates := [axes for group in choices for axes in reversed(group)]:
        nearest = max(candidates, key=lambda axes: sum(map(_likeness, levels, axes)))
        raise JigoError(_misfit(levels, nearest, ordered))
    raise JigoError(
        f"A list or dict of values needs {'a plate' if len(levels) == 1 else f'{len(levels)} plates'} to run along. "
        "Declare the prior with per=, or, for values that differ by row, put them in the data as a column."
    )


def require_fit(x: Symbol, axes: Axes, ordered: Collection[Axis]) -> None:
    levels = levels_of(x)
    if len(levels) > len(axes):
        raise JigoError("The lists or dicts here are nested to different depths. Give them all one shape.")
    if problem := _misfit(levels, axes, ordered):
        raise JigoError(problem)


def _misfit(levels: Sequence[Level], axes: Axes, ordered: Collection[Axis]) -> str:
    """Why these cannot be matched, or nothing if they can."""
    for level, axis in zip(levels, axes, strict=False):
        name = plate_name(axis)
        if isinstance(level, Labels):
            if lacking := [label for label in axis.labels if label not in level][:1]:
                return f"The dict has no value for {name} {shown(lacking[0])}. Add one."
        elif axis not in ordered and not any(axis is each.twin for each in ordered):
            return f"{name} has no order of its own, so a list cannot be matched with it. Give a dict by label."
        elif level != axis.size:
            return f"A list of {level} does not fit {name}, which has {axis.size} labels. Give one value for each."
    return ""


def _likeness(level: Level, axis: Axis) -> int:
    return sum(label in axis.labels for label in level) if isinstance(level, Labels) else level == axis.size
