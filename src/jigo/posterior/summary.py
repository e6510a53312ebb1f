"""A table of quantities: for reading, and as a data frame."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.errors import JigoError
from jigo.model import Labelled
from jigo.model.labelled import labels_of
from jigo.posterior.arguments import require_prob
from jigo.posterior.by_label import element_labels, element_text
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.report import MOST_SHOWN, Report
from jigo.tables.cells import shown

# A long plate shows only its first and last few labels, and half as many if there are several.
ENDS_SHOWN = 6
COLUMNS = ("variable", "label", "mean", "sd", "lower", "upper", "mcse", "ess_bulk", "ess_tail", "rhat", "method")


class Summary(Report):
    """Each element's mean, sd and equal-tailed interval, and for draws their errors and diagnostics."""

    def __init__(
        self,
        quantities: Sequence[Marginals],
        prob: float,
        title: str = "",
        notes: Sequence[str] = (),
        keeps_order: bool = False,
    ) -> None:
        require_prob(prob)
        self._quantities, self._prob, self._title, self._notes = quantities, prob, title, notes
        self._keeps_order = keeps_order

    def to_dict(self) -> dict[str, list]:
        """Every row, by column. `label` is None for a scalar, and a tuple where there are several plates."""
        parts = [
            _figures(each, quantity.name + suffix, self._prob)
            for quantity in self._quantities
            for suffix, each in _in_numbers(quantity)
        ]
        return {name: [cell for part in parts for cell in part[name]] for name in COLUMNS}

    def _grid(self) -> Grid:
        long, quantities = sum(map(_is_long, self._quantities)), self._quantities
        if long and not self._keeps_order:  # the few figures that describe the many must not be lost among them
            quantities = sorted(quantities, key=lambda each: (_is_long(each), not _is_spread(each)))
        rows = [
            row
            for quantity in quantities
            for suffix, each in _in_numbers(quantity)
            for row in _shown_rows(each, quantity.name, suffix, self._prob, ENDS_SHOWN // min(long or 1, 2))
        ]
        is_sampled = any(row["method"] == "monte carlo" for row in rows if isinstance(row, dict))
        tail = 50 * (1 - self._prob)
        headers = ["", "mean", "sd", f"{tail:g}%", f"{100 - tail:g}%"]
        headers += ["mcse", "ess bulk", "ess tail", "r-hat"] if is_sampled else ["method"]
        cells = [_cells(row, is_sampled) if isinstance(row, dict) else [row] for row in rows]
        notes = [*self._notes, *_rough_means([row for row in rows if isinstance(row, dict)])]
        return Grid(headers, [row + [""] * (len(headers) - len(row)) for row in cells], self._title, notes)


def _is_long(quantity: Marginals) -> bool:
    return math.prod(quantity.shape) > MOST_SHOWN


def _is_spread(quantity: Marginals) -> bool:
    """Whether it is a positive unknown on which another's prior depends."""
    x, graph = quantity.value.expr, quantity.graph
    is_parent = any(x in each.parents for y, each in graph.declared.items() if y not in graph.responses)
    return is_parent and not graph.declared[x].distribution.discrete and bool(np.all(graph.supports[x].lower >= 0))


def _rough_means(rows: Sequence[dict[str, Any]]) -> list[str]:
    is_rough = (row["method"] == "monte carlo" and np.isnan(row["mcse"]) and 0 < row["sd"] < np.inf for row in rows)
    note = "Where there is no mcse, the tail reaches far past the draws, so the mean and sd are very rough. "
    return [note + "Use the median and the interval."] * any(is_rough)


def _in_numbers(quantity: Marginals) -> list[tuple[str, Marginals]]:
    """A label has no mean, but each outcome has a probability. With each goes what to write after the name."""
    if quantity.outcomes is None:
        return [("", quantity)]
    value = quantity.value
    return [
        (f" == {shown(outcome)}", Marginals(Labelled(ex.equal(value.expr, at), value.axes, value.name), quantity.graph))
        for at, outcome in enumerate(quantity.outcomes)
    ]


def _shown_rows(quantity: Marginals, name: str, suffix: str, prob: float, ends: int) -> Sequence[dict[str, Any] | str]:
    def rows(part: Marginals) -> list[dict[str, Any]]:
        columns = _figures(part, name, prob)
        return [dict(zip(columns, row, strict=True), suffix=suffix) for row in zip(*columns.values(), strict=True)]

    size = math.prod(quantity.shape)
    if size <= MOST_SHOWN:
        return rows(quantity)
    # The largest block at each end that is short enough: whole inner plates, and part of the next.
    counts: list[int] = []
    for length in reversed(quantity.shape):
        counts.insert(0, min(length, ends // math.prod(counts)))
    plates = list(zip(map(labels_of, quantity.value.axes), counts, strict=True))
    head = rows(quantity.few(tuple(list(labels[:count]) for labels, count in plates)))
    tail = rows(quantity.few(tuple(list(labels[-count:]) for labels, count in plates)))
    return [*head, f"… {size - 2 * len(head):,} more", *tail]


def _figures(quantity: Marginals, name: str, prob: float) -> dict[str, list]:
    shape = quantity.shape
    if 0 in shape:
        return {column: [] for column in COLUMNS}
    labels = element_labels(quantity.value.axes)
    lower, upper = quantity.interval(prob)
    figures = {"mean": _moment(quantity, Marginals.mean), "sd": _moment(quantity, Marginals.sd)}
    figures |= {"lower": lower, "upper": upper}
    figures |= dict.fromkeys(("mcse", "ess_bulk", "ess_tail", "rhat"), np.nan)
    if quantity.method == "monte carlo":
        from jigo.diagnostics import diagnose

        checks = np.empty((3, *shape))
        for span, some in quantity.judged().blocks():  # never all draws of all rows
            found = diagnose(some.draws())
            checks[(slice(None), span)[: checks.ndim]] = found.ess_bulk, found.ess_tail, found.rhat
        figures |= dict(zip(("ess_bulk", "ess_tail", "rhat"), checks, strict=True))
        errors = quantity.mcse()
        figures["mcse"] = np.where(np.isfinite(figures["sd"]) | (errors == 0), errors, np.nan)
    columns = {column: np.broadcast_to(values, shape).ravel().tolist() for column, values in figures.items()}
    return {
        "variable": [name] * len(labels),
        "label": labels,
        **columns,
        "method": [quantity.method] * len(labels),
    }


def _moment(quantity: Marginals, moment: Callable[[Marginals], Any]) -> Any:
    """NaN for the elements in which it does not exist."""
    try:
        return moment(quantity)
    except JigoError:
        return np.array([_moment(each, moment) for each in quantity]) if quantity.shape else np.nan


def _cells(row: dict[str, Any], is_sampled: bool) -> list[str]:
    resolution = (row["upper"] - row["lower"]) / 4
    cells = [element_text(row["variable"], row["label"]) + row["suffix"]]
    cells += [_shown(row[name], None if name == "sd" else resolution) for name in ("mean", "sd", "lower", "upper")]
    if row["method"] != "monte carlo" or not is_sampled:
        return [*cells, row["method"]]
    checks = (("mcse", "{:.2g}"), ("ess_bulk", "{:.0f}"), ("ess_tail", "{:.0f}"), ("rhat", "{:.3f}"))
    return cells + ["–" if np.isnan(row[name]) else style.format(row[name]) for name, style in checks]


def _shown(value: float, resolution: float | None) -> str:
    return "none" if np.isnan(value) else format_number(value, resolution)
