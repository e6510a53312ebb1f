"""The plots of experiments and of their plans."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jigo.analyses.wording import chance
from jigo.display import plots
from jigo.display.plots import LEVELS, Panel
from jigo.display.plots.figure import BLUE, GREEN, ORANGE
from jigo.display.text import shortened
from jigo.posterior.plots import shape_of
from jigo.posterior.quantity import Quantity


def lifts_panel(
    lifts: Mapping[Any, Quantity], table: Sequence[Mapping[str, Any]], control: Any, note: str, rises: bool
) -> Panel:
    """`table` has a row for each arm. `rises` says that more is better."""
    rivals = [row for row in table if row["label"] in lifts]
    rows = [rivals[at] for at in plots.ends(np.array([row["lift"] for row in rivals]))]
    arms = [row["label"] for row in rows]
    return plots.lifts(
        f"Each arm's lift over {control}",
        note,
        arms,
        [shape_of(lifts[arm].marginals)[:2] for arm in arms],
        np.column_stack([lifts[arm].quantile(LEVELS) for arm in arms]),
        [f"beats control: {chance(x['chance_beats_control'])}\nis best: {chance(x['chance_best'])}" for x in rows],
        rises,
        len(rivals),
    )


def metrics_panel(names: Sequence[str], limits: np.ndarray, arms: Sequence, draws: np.ndarray, note: str) -> Panel:
    """`draws` are of the lifts, by arm without the control and by metric. Of many arms, the first few are shown."""
    draws = draws[:, : max(plots.MOST_ROWS // len(names), 1)]
    labels = [f"{shortened(name, 14)}: {arm}" for name in names for arm in arms[1 : 1 + draws.shape[1]]]
    quantiles = np.quantile(draws, LEVELS, axis=0).swapaxes(1, 2).reshape(len(LEVELS), -1)
    marks = {"most tolerated": limits.repeat(draws.shape[1])} if np.isfinite(limits).any() else None
    panel = plots.intervals(f"Each arm's lifts over {arms[0]}", labels, {"lift": quantiles}, 0, marks, 0, True)
    return replace(panel, note=note + panel.note)


def course_panel(title: str, note: str, days: np.ndarray, shares: Mapping[str, np.ndarray]) -> Panel:
    """For each of three ends, the share of simulated tests that have come to it by each day."""

    def draw(axes: Any) -> None:
        axes.stackplot(days, *shares.values(), labels=list(shares), colors=(GREEN, ORANGE, BLUE), alpha=0.6)
        axes.set(xlim=(0, days[-1]), ylim=(0, 1), xlabel="days")
        axes.yaxis.set_major_formatter(lambda y, _: f"{y:.0%}")
        axes.grid(True, axis="y")

    return Panel(title, note, 2.6, draw)
