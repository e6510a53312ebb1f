"""Whether the residuals follow each other in time, which makes the intervals of a model without that too narrow."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.errors import JigoError
from jigo.formula.rows import DATE
from jigo.tables import Keys, Table, is_lazy, read_table
from jigo.tables.table import open_table

if TYPE_CHECKING:
    from jigo.analyses.regression.regression import Regression

# A correlation of 0.2 makes a mean's true sd a fifth wider. Four standard errors leave no doubt of it.
LEAST_CORRELATION, LEAST_SCORE = 0.2, 4
# A file is read again for its dates, so it must be short, and they must go by one of these names.
MOST_BYTES = 20_000_000
_NAMES = ("date", "day", "week", "month", "time", "timestamp", "datetime", "ds", "日付", "日時")


def dates_beside(data: Any, rows: int, wanted: str | None = None) -> tuple[str, np.ndarray] | None:
    """The first column of dates in a table whose formula names none, as days. One that cannot be read is none."""
    table: Table | None = None
    if not is_lazy(data):
        names = [x for x in open_table(data)[0] if isinstance(x, str) and _may_hold_dates(data[x])]
    elif isinstance(data, str | os.PathLike) and os.path.isfile(data) and os.path.getsize(data) < MOST_BYTES:
        names = list(dict.fromkeys(y for x in _NAMES for y in (x, x.title(), x.upper())))
        with suppress(JigoError), warnings.catch_warnings(action="ignore"):
            table = read_table(data, either=names, optional=names)
        names = [x for x in names if table and x in table]
    else:
        return None
    for name in (x for x in names if wanted in (None, x)):
        with suppress(JigoError):
            if (own := table or Table(data, [name])).rows == rows and own.kind(name).is_time:
                return name, own.days(name, missing=True)
    return None


def _may_hold_dates(column: Any) -> bool:
    """From its first cell alone, since a long column of ids costs more to read than a fit does."""
    with suppress(JigoError, TypeError, StopIteration):
        first = next(iter(column))
        first = first.as_py() if hasattr(first, "as_py") else first
        if not isinstance(first, str):
            return Table({"": [first]}, [""]).kind("").is_time
        return sum(map(str.isdigit, first)) >= 4 and not first.isalnum()
    return False


def autocorrelation_warning(fit: Regression, beside: str | None) -> str | None:
    """`beside` names the kept column of dates that the formula does not use."""
    from jigo.analyses.regression.effects import numbers_in
    from jigo.queries.effects import RowExpectation

    formula, columns = fit.formula, fit.filled
    name = beside or next((x for x in fit.predictors if x in fit.dated), None)
    if not name or fit.family.holds == "labels" or any(term.is_process for term in formula.calls.values()):
        return None
    if formula.left.weights or formula.left.censoring:  # repeated or clipped rows have no residuals to speak of
        return None
    days = numbers_in(columns[DATE if beside else name])
    own = RowExpectation(
        fit.posterior.fit, fit.response, fit.in_this_model(fit.kept.with_columns(columns, fit.predictors))
    )
    y = columns[fit.response]
    if isinstance(y, Keys):
        y = Table(fit.data, [fit.response]).keys(fit.response)
        y = y.codes if isinstance(y.labels[0], str) else numbers_in(y)
    residuals, is_dated = y - own.roughly(own.values, own.rows)[0], ~np.isnan(days)
    # Ranks keep a few wild rows from deciding it.
    scores = np.unique(residuals[is_dated], return_inverse=True)[1].astype(float)
    steps = np.unique(days[is_dated], return_inverse=True)[1]
    groups = {x.name: columns[x.name].codes[is_dated] for x in formula.groups if len(x.keys) == 1 and x.name != name}
    common = np.bincount(steps, scores) / np.bincount(steps)
    within = {by: _lag_correlation(scores - common[steps], steps, codes) for by, codes in groups.items()}
    terms = {f"ar({_quoted(name)}, by={_quoted(by)})": found for by, found in within.items()}
    terms[f"ar({_quoted(name)})"] = _lag_correlation(scores, steps, np.zeros_like(steps))
    if not (term := next((term for term, found in terms.items() if found), None)):
        return None
    return (
        f"The residuals follow each other along {name}, with a correlation of {terms[term]:.2f} from one to the next, "
        f"so these intervals are too narrow. Add {term} to the formula."
    )


def _lag_correlation(scores: np.ndarray, steps: np.ndarray, series: np.ndarray) -> float:
    """Between the means at neighbouring steps of each series, if it is plain. Otherwise 0."""
    width = steps.max(initial=0) + 2
    cells, codes = np.unique(series * width + steps, return_inverse=True)
    means = np.bincount(codes, scores) / np.bincount(codes)
    means -= means.mean() if len(means) else 0
    is_pair = np.diff(cells // width) == 0
    before, after = means[:-1][is_pair], means[1:][is_pair]
    if not (size := np.linalg.norm(before) * np.linalg.norm(after)):
        return 0
    found = before @ after / size
    return found if found > max(LEAST_CORRELATION, LEAST_SCORE / np.sqrt(len(before))) else 0


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
