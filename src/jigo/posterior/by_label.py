"""A user's labels and keys, matched with the elements of a value."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axes, Axis
from jigo.model import Labelled
from jigo.model.labelled import labels_of, locate, per
from jigo.tables import Keys, Labels, Table

_SEVERAL = list | range | np.ndarray | Labels


def arranged(given: Any, axes: Axes, name: str) -> np.ndarray:
    """From one number for all, a dict by label (nested, for several plates) or an array in label order."""
    shape = ex.shape_of(axes)
    if axes and hasattr(given, "to_dict"):  # a pandas Series has labels of its own
        given = given.to_dict() if np.ndim(given) == 1 else given.to_dict("index")
    if axes and isinstance(given, Mapping):
        keys, values, labels = Labels(given), list(given.values()), labels_of(axes[0])
        for key in keys:
            labels.locate(key, axes[0].name)
        parts = [values[keys.locate(label, f"The dict for {name}")] for label in labels]
        return np.array([arranged(part, axes[1:], name) for part in parts]).reshape(shape)
    try:
        numbers = np.array(given, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape not in ((), shape) or np.isnan(numbers).any():
        found = f"an array of shape {numbers.shape}" if numbers.shape not in ((), shape) else f"{given!r:.40}"
        others = f", a dict by label or an array of shape {shape}" if axes else ""
        raise JigoError(f"{name} is {per(axes)}, so {found} does not fit it. Give a number{others}.")
    return np.broadcast_to(numbers, shape)


def element_labels(axes: Axes) -> list[Any]:
    """The label of each element in turn: None for a single number, and a tuple where there are several plates."""
    return list(itertools.product(*map(labels_of, axes)) if axes[1:] else labels_of(axes[0]) if axes else [None])


def label_text(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def element_text(name: str, label: Any) -> str:
    """Such as "a[Osaka, slope]", from one of the `element_labels`."""
    return name if label is None else f"{name}[{label_text(label)}]"


def keys_of(column: Any, rows: int, option: str = "by", example: str = "store") -> Keys:
    """A column that sorts `rows` rows into groups."""
    table = Table({option: column}, [option])
    if isinstance(column, str) or table.rows != rows:
        raise JigoError(
            f"{option} needs a label for each of the {rows:,} rows. "
            f'Give the column itself, as {option}=data["{example}"].'
        )
    return table.keys(option)


def summed_by(value: Labelled, axis: Axis, by: Any, table: Any) -> Labelled:
    """With `axis` replaced by the groups of a column, which may be named if the axis has a `table`."""
    name = by if isinstance(by, str) else "group"
    if isinstance(by, str) and table is not None:
        Table(table, [by])  # raises, with the nearest name
        by = [table[by]] * axis.size if np.isscalar(table[by]) else table[by]
    keys = keys_of(by, axis.size)
    present, codes = np.unique(keys.codes, return_inverse=True)
    groups = Axis(name, len(present), Labels(keys.labels[code] for code in present))
    axes = tuple(groups if each is axis else each for each in value.axes)
    return Labelled(ex.scatter(value.expr, groups, ex.known(codes, [axis]), axes), axes, value.name)


def picked(value: Labelled, labels: Any) -> Labelled:
    keys, name = labels if isinstance(labels, tuple) else (labels,), value.name
    if len(keys) > len(value.axes):
        raise JigoError(f"{name} is {per(value.axes)}, so it cannot be indexed by {labels!r}.")
    for position, key in reversed(list(enumerate(keys))):
        if not (isinstance(key, slice) and key == slice(None)):
            value = value.at(position, _index(value.axes[position], key))
    written = (":" if isinstance(key, slice) else "…" if isinstance(key, _SEVERAL) else str(key) for key in keys)
    return replace(value, name=f"{name}[{', '.join(written)}]")


def _index(axis: Axis, key: Any) -> Labelled:
    if isinstance(key, slice):
        raise JigoError(f"{axis.name} is indexed by label, never by position. Give one label, or a list of them.")
    if not isinstance(key, _SEVERAL):
        return Labelled(ex.constant(locate(axis, key)))
    places = [locate(axis, each) for each in key]
    labels = Labels(labels_of(axis)[at] for at in places) if isinstance(axis.labels, Labels) else np.array(key)
    some = Axis(axis.name, len(places), labels)
    return Labelled(ex.known(places, [some]), (some,))
