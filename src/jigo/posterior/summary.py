"""A table of quantities: for reading, and as a data frame."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.display import Block, Grid, format_number
from jigo.errors import JigoError
from jigo.model.labelled import labels_of
from jigo.posterior.export import data_frame
from jigo.tables.cells import shown

if TYPE_CHECKING:
    from jigo.posterior.quantity import Quantity

# A longer plate shows only its first and last few labels, and only those are computed.
MOST_SHOWN, ENDS_SHOWN = 24, 6
COLUMNS = ("variable", "label", "mean", "sd", "lower", "upper", "mcse", "ess_bulk", "ess_tail", "rhat", "method")


class Summary(Block):
    """Each element's mean, sd and equal-tailed interval, and for draws their errors and diagnostics."""

    def __init__(self, quantities: Sequence[Quantity], prob: float, title: str = "", notes: Sequence[str] = ()) -> None:
        if not 0 < prob < 1:
            raise JigoError(f"prob is {prob!r}, but must be strictly between 0 and 1. Write 0.95 for 95%.")
        self._quantities, self._prob, self._title, self._notes = quantities, prob, title, notes

    def to_dict(self) -> dict[str, list]:
        """Every row, by column. `label` is None for a scalar, and a tuple where there are several plates."""
        parts = [
            _figures(each, quantity.name + suffix, self._prob)
            for quantity in self._quantities
            for suffix, each in _in_numbers(quantity)
        ]
        return {name: [cell for part in parts for cell in part[name]] for name in COLUMNS}

    def to_frame(self, backend: str = "pandas") -> Any:
        """Every row, as a "pandas", "polars" or "pyarrow" table."""
        return data_frame(self.to_dict(), backend)

    @cached_property
    def _grid(self) -> Grid:
        rows = [
            row
            for quantity in self._quantities
            for suffix, each in _in_numbers(quantity)
            for row in _shown_rows(each, quantity.name, suffix, self._prob)
        ]
        is_sampled = any(row["method"] == "monte carlo" for row in rows if isinstance(row, dict))
        tail = 50 * (1 - self._prob)
        headers = ["", "mean", "sd", f"{tail:g}%", f"{100 - tail:g}%"]
        headers += ["mcse", "ess bulk", "ess tail", "r-hat"] if is_sampled else ["method"]
        cells = [_cells(row, is_sampled) if isinstance(row, dict) else [row] for row in rows]
        return Grid(headers, [row + [""] * (len(headers) - len(row)) for row in cells], self._title, self._notes)

    def __str__(self) -> str:
        return str(self._grid)

    def _html(self) -> str:
        return self._grid._html()


def _in_numbers(quantity: Quantity) -> list[tuple[str, Quantity]]:
    """A label has no mean, but each outcome has a probability. With each goes what to write after the name."""
    if quantity._outcomes is None:
        return [("", quantity)]
    return [(f" == {shown(outcome)}", quantity == outcome) for outcome in quantity._outcomes]


def _shown_rows(quantity: Quantity, name: str, suffix: str, prob: float) -> Sequence[dict[str, Any] | str]:
    def rows(part: Quantity) -> list[dict[str, Any]]:
        columns = _figures(part, name, prob)
        return [dict(zip(columns, row, strict=True), suffix=suffix) for row in zip(*columns.values(), strict=True)]

    size = math.prod(quantity.shape)
    if size <= MOST_SHOWN:
        return rows(quantity)
    # The largest block at each end that is short enough: whole inner plates, and part of the next.
    counts: list[int] = []
    for length in reversed(quantity.shape):
        counts.insert(0, min(length, ENDS_SHOWN // math.prod(counts)))
    plates = list(zip(map(labels_of, quantity._value.axes), counts, strict=True))
    head = rows(quantity._few(tuple(list(labels[:count]) for labels, count in plates)))
    tail = rows(quantity._few(tuple(list(labels[-count:]) for labels, count in plates)))
    return [*head, f"… {size - 2 * len(head):,} more", *tail]


def _figures(quantity: Quantity, name: str, prob: float) -> dict[str, list]:
    shape = quantity.shape
    if 0 in shape:
        return {column: [] for column in COLUMNS}
    labels = list(itertools.product(*quantity.labels)) if len(shape) > 1 else list(quantity.labels) if shape else [None]
    lower, upper = quantity.interval(prob)
    figures = {"mean": _moment(quantity, type(quantity).mean), "sd": _moment(quantity, type(quantity).sd)}
    figures |= {"lower": lower, "upper": upper}
    figures |= dict.fromkeys(("mcse", "ess_bulk", "ess_tail", "rhat"), np.nan)
    if quantity.method == "monte carlo":
        from jigo.diagnostics import diagnose, mcse_mean

        checks = np.empty((4, *shape))
        judged = quantity._judged
        for span, some in judged._marginals.blocks():  # never all draws of all rows
            found = diagnose(draws := type(judged)(some.value, some.world).draws)
            checks[(slice(None), span)[: checks.ndim]] = mcse_mean(draws), found.ess_bulk, found.ess_tail, found.rhat
        figures |= dict(zip(("mcse", "ess_bulk", "ess_tail", "rhat"), checks, strict=True))
        figures["mcse"] = np.where(np.isfinite(figures["sd"]), figures["mcse"], np.nan)
    columns = {column: np.broadcast_to(values, shape).ravel().tolist() for column, values in figures.items()}
    return {
        "variable": [name] * len(labels),
        "label": labels,
        **columns,
        "method": [quantity.method] * len(labels),
    }


def _moment(quantity: Quantity, moment: Callable[[Quantity], Any]) -> Any:
    """NaN for the elements in which it does not exist."""
    try:
        return moment(quantity)
    except JigoError:
        return np.array([_moment(each, moment) for each in quantity]) if quantity.shape else np.nan


def _cells(row: dict[str, Any], is_sampled: bool) -> list[str]:
    label = row["label"]
    index = "" if label is None else f"[{', '.join(map(str, label if isinstance(label, tuple) else [label]))}]"
    resolution = (row["upper"] - row["lower"]) / 4
    cells = [row["variable"] + index + row["suffix"]]
    cells += [_shown(row[name], None if name == "sd" else resolution) for name in ("mean", "sd", "lower", "upper")]
    if row["method"] != "monte carlo" or not is_sampled:
        return [*cells, row["method"]]
    checks = (("mcse", "{:.2g}"), ("ess_bulk", "{:.0f}"), ("ess_tail", "{:.0f}"), ("rhat", "{:.3f}"))
    return cells + ["–" if np.isnan(row[name]) else style.format(row[name]) for name, style in checks]


def _shown(value: float, resolution: float | None) -> str:
    return "none" if np.isnan(value) else format_number(value, resolution)
