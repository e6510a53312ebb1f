"""A user's numbers for the elements of some plates, and a user's keys for their rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.expr import Axes
from jigo.model.labelled import labels_of, per
from jigo.tables import Keys, Labels, Table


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


def keys_of(column: Any, rows: int) -> Keys:
    """A column that sorts `rows` rows into groups."""
    table = Table({"by": column}, ["by"])
    if isinstance(column, str) or table.rows != rows:
        raise JigoError(f'by needs a label for each of the {rows:,} rows. Give the column itself, as by=data["store"].')
    return table.keys("by")
