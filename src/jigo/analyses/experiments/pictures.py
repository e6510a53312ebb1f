"""The plot of an experiment's lifts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jigo.analyses.wording import chance
from jigo.display import plots
from jigo.display.plots import LEVELS, Panel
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
