"""The totals that format 1 saved, as a tally. What it did not keep is filled in as its models assumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from jigo.statistics.tally import Tally


def from_format_1(state: Mapping[str, Any], kind: str) -> dict[str, Any]:
    old, measure, rows = state["tally"], state["measure"], {}
    code, size, weight, mean, squares = (old[name] for name in ("code", "size", "weight", "mean", "squares"))
    count = len(old["labels"])
    if measure == "Count":  # every row
        measure, rows = "CountByRow", {"code": code, "result": (weight * mean).round(), "size": size}
        tally = Tally.of(mean, weight, code, count)
    elif measure == "Chance":  # independent trials
        measure = "EffectiveChance" if kind == "rates" else measure
        successes = (weight * mean).round()
        tally = (Tally.alike(1, successes) + Tally.alike(0, weight - successes)).renumbered(code).merged()
    elif measure in ("Measured", "Lift"):
        tally = Tally.of(mean, weight, code, count)
        tally.sum(0)[:] = size
    else:
        # Revenue's orders get a Gamma's third and fourth moments, and other values a Normal's.
        variance = squares / np.maximum(weight, 1)
        scale = variance / np.where(mean > 0, mean, 1) * (measure == "Revenue")
        moments = [weight, 0 * weight, squares, 2 * scale * squares, (3 * variance + 6 * scale**2) * squares]
        # Other values may have been negative, so they never become amounts.
        negative = np.full(count, 0 if measure == "Revenue" else -np.inf)
        tally = Tally.of_sums(mean, lambda a, _: moments[a], size - weight, negative)
    kept = {name: value for name, value in state.items() if name != "priors"}
    found = {"measure": measure, "labels": old["labels"], "tally": tally.arrays, "rows": rows}
    return kept | found | {"spelling": "", "currency": ""}
