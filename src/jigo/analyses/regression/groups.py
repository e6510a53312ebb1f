"""A regression for each group of a table. The table is read once, so that a column means the same in all of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jigo.analyses.regression.regression import Regression, Request
from jigo.api.many.fits import Fits, require_executor
from jigo.api.many.groups import Groups, names_of
from jigo.api.many.workers import GroupTask, Outcome
from jigo.formula.rows import Rows
from jigo.model import Model, Statement, column
from jigo.posterior.model_fit import Settings
from jigo.tables.stored import as_data, taken

_PLACE = "(place)"


def regress_each(
    formula: str,
    data: Any,
    by: str | Sequence[str],
    executor: Any,
    seed: Any,
    *,
    family: str | None = None,
    link: str | None = None,
    priors: Mapping[str, Any] | None = None,
    trials: str | None = None,
    prob: float = 0.95,
    draws: int = 1000,
    **formulas: str,
) -> Fits:
    require_executor(executor)
    request = Request.of(formula, family, link, priors, trials, prob, draws, formulas)
    rows, beside = request.read(data, names_of(by))
    # The groups are those of a stand-in model, whose one column says where each row is.
    places = Model(formula, (Statement("derived", _PLACE, formula=column(_PLACE)),))
    groups = Groups(places, as_data({x: rows.columns[x] for x in names_of(by)}) | {_PLACE: np.arange(len(rows))}, by)
    unused = set(names_of(by)) - {x.value for x in request.parsed(rows.readings).predictors}
    rows = replace(rows, columns={name: x for name, x in rows.columns.items() if name not in unused})
    return RegressionFits(request, rows, beside, places, groups, Settings(), seed, executor, prob)


@dataclass(frozen=True)
class RegressionTask(GroupTask):
    request: Any = None
    beside: str | None = None

    def fitted(self, rows: Rows, seed: int) -> tuple[dict[str, list], Any]:
        found = self.request.fitted(rows, seed, self.beside)
        summary = found.posterior.summary(*found.reported, prob=self.prob).to_dict()
        return summary, lambda: {"regression": found}


class RegressionFits(Fits):
    """Each is a `Regression`."""

    def __init__(self, request: Request, rows: Rows, beside: str | None, *others: Any) -> None:
        self._request, self._kept, self._beside = request, rows, beside
        super().__init__(*others)

    def _stacked(self, prob: float) -> None:
        """Each group has default priors of its own, so no one model serves them all."""

    def _rows(self, number: int) -> Rows:
        own = self._groups.rows(number)[_PLACE].astype(np.intp)
        places = self._kept.places[own]
        return Rows(taken(self._kept.columns, own), self._kept.readings, places, len(np.unique(places)))

    def _task(self, prob: float, jobs: list) -> GroupTask:
        return RegressionTask(self.model, self._settings, prob, jobs, request=self._request, beside=self._beside)

    def _restored(self, number: int, outcome: Outcome) -> Regression:
        if outcome.results:
            return outcome.results["regression"]
        return self._request.fitted(self._rows(number), self._seed(number), self._beside)
