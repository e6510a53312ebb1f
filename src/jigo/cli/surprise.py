"""Whether a batch is wildly improbable under the fit so far, as when its units have changed.

A large batch shows even a slight drift beyond doubt, and few models are exactly right. So a batch must lie far
outside the range that the fit predicts for it, and not merely outside.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from jigo.analyses import Analysis
from jigo.api import Posterior
from jigo.display import format_number
from jigo.distributions import Univariate
from jigo.storage.updating.scanning import scan_of
from jigo.tables import Table
from jigo.tables.stored import appended, as_data, taken

# The fit's range leaves out this chance at each end, which is so many standard errors of a Normal.
TAIL, FAR = 0.001, 3.09
# How many times beyond it a batch's average must be, or its average distance from the predictions.
TIMES_THE_SIZE, TIMES_THE_DISTANCE = 3, 10
# So many rows, evenly spaced, show a change of units as well as all do.
MOST_ROWS = 1000


def surprise(fit: Posterior | Analysis, data: os.PathLike) -> str | None:
    """The reason, if there is one."""
    if hasattr(fit, "batch_figures"):  # an experiment, which models no single rows
        for name, (seen, expected, error) in fit.batch_figures(data).items():
            sizes = sorted([abs(seen), abs(expected)])
            if sizes[1] - FAR * error > TIMES_THE_SIZE * sizes[0]:
                return f"{name} averages {format_number(seen)}, where it has averaged {format_number(expected)} so far"
        return None
    posterior, rows = (
        (fit.posterior, fit.rows_to_judge(data)) if isinstance(fit, Analysis) else (fit, _start(fit, data))
    )
    model = posterior.model
    table = Table(rows, (), model.columns)
    none = taken({name: x for name, x in posterior.fit.record.columns.items() if name in table}, np.arange(0))
    if not table.rows or not none:
        return None
    columns = taken(appended(none, table), np.linspace(0, table.rows, min(table.rows, MOST_ROWS), False, dtype=np.intp))
    prediction = posterior.predict(as_data(columns), seed=0)
    for each in model.statements:
        seen = columns.get(each.name) if each.kind == "observe" else None
        if isinstance(each.distribution, Univariate) and isinstance(seen, np.ndarray) and np.isfinite(seen).any():
            replicates = prediction[each.name].draws.reshape(-1, len(seen))[:, is_seen := np.isfinite(seen)]
            if reason := _reason(seen[is_seen], replicates, each.distribution.discrete):
                return f"{each.name} {reason}"
    return None


def _start(posterior: Posterior, data: os.PathLike) -> Any:
    """All of a short file, and the first rows of one that may not fit in memory."""
    scan = scan_of(posterior.model, data, posterior.fit.record)
    first = None if scan.held else next(iter(scan.pieces(grouped=False, labelled=False)()), None)
    return first.data if first else scan.table()


def _reason(seen: np.ndarray, replicates: np.ndarray, is_discrete: bool) -> str | None:
    average, (low, middle, high) = seen.mean(), np.quantile(replicates.mean(1), [TAIL, 0.5, 1 - TAIL])
    # Sizes compare only among values of one sign. One event more or less is never a reason.
    if (seen * np.sign(middle)).min() >= 0 or abs(average) > seen.std() > 0:
        size, event = average * np.sign(middle), is_discrete / len(seen)
        least, most = sorted(np.sign(middle) * np.array([low, high]))
        if size - event > TIMES_THE_SIZE * most > 0 or (least > 0 and size + event < least / TIMES_THE_SIZE):
            return "averages {}, where the fit expects {} to {}".format(*map(format_number, (average, low, high)))
    if not is_discrete:  # counts often vary far more than their model says
        expected = np.median(replicates, axis=0)
        distance, most = abs(seen - expected).mean(), np.quantile(abs(replicates - expected).mean(1), 1 - TAIL)
        if distance > TIMES_THE_DISTANCE * most:
            return (
                f"is on average {format_number(distance)} from its predictions, where the fit expects under "
                f"{format_number(most)}"
            )
    return None
