"""`fit_each`, and the mapping from label to posterior that it gives."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jigo.api.many.groups import Groups
from jigo.api.many.stacking import FEW, SummaryColumns, one_pass, passes, stacked
from jigo.api.many.workers import GroupTask, Outcome, outcomes
from jigo.api.posterior import Posterior, fitted
from jigo.display import Grid
from jigo.errors import JigoError, JigoWarning
from jigo.expr.sizes import any_small_table
from jigo.model import Joint, Model, bind
from jigo.model.binding import require_model
from jigo.planner import make_plan
from jigo.posterior.arguments import require_prob, seed_sequence
from jigo.posterior.export import data_frame
from jigo.posterior.model_fit import Settings
from jigo.posterior.results import UnknownName
from jigo.posterior.summary import COLUMNS
from jigo.storage.saving.results import fit_from
from jigo.storage.updating import record_of
from jigo.tables.cells import identity, shown
from jigo.tables.labels import suggestion

# Places in the table at which a stacked model is tried, before it is given up.
PROBES = 8
ROWS_SHOWN = 12


def fit_each(
    model: Model,
    data: Any,
    by: str | Sequence[str],
    executor: Any = None,
    seed: Any = None,
    chains: int = 4,
    draws: int = 1000,
    method: str = "auto",
    check: bool = True,
    prob: float = 0.95,
) -> Fits:
    """A separate fit to the rows of each label of `by`. `prob` is that of the intervals in the table of results.

    `executor` is a concurrent.futures executor or a Dask client. The other options are those of `fit`.
    """
    require_model(model)
    # A wrong prob or method is no group's failure.
    require_prob(prob)
    make_plan(Joint(), method)
    require_executor(executor)
    settings = Settings(chains, draws, method, check).checked()
    return Fits(model, Groups(model, data, by), settings, seed, executor, prob)


def require_executor(executor: Any) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        raise JigoError(f"executor is {executor!r}, but must be a concurrent.futures executor or a Dask client.")


class Fits(Mapping[Any, Posterior]):
    """The posterior of each group that was fitted, made when it is asked for. `failures` has the others' errors."""

    def __init__(self, model: Model, groups: Groups, settings: Settings, seed: Any, executor: Any, prob: float) -> None:
        self.model, self._groups, self._settings = model, groups, settings
        self._salt = seed_sequence(seed).generate_state(4).astype("<u4").tobytes()
        self.failures: dict[Any, JigoError] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._summaries: list[SummaryColumns] = []
        self._posteriors: dict[int, Posterior] = {}
        self._solve(executor, prob)
        if self.failures:
            label, error = next(iter(self.failures.items()))
            count = f"{len(self.failures):,} of {len(self) + len(self.failures):,} groups"
            text = f"{count} failed, which .failures lists. For {shown(label)}: {error}"
            warnings.warn(text, JigoWarning, stacklevel=4)

    def _solve(self, executor: Any, prob: float) -> None:
        groups, left = self._groups, dict.fromkeys(range(len(self._groups.labels)))
        if (model := self._stacked(prob)) is not None:
            for numbers, found in passes(model, groups, 0, len(left), prob):
                self._summaries.append(found)
                for number in numbers:
                    del left[number]
        jobs = [(number, self._rows(number), self._seed(number)) for number in left]
        self._outcomes = outcomes(self._task(prob, jobs), executor)
        for number, outcome in sorted(self._outcomes.items()):
            summary = outcome.summary
            if summary is None:
                assert outcome.error is not None
                self.failures[groups.labels[number]] = outcome.error
                summary = {name: [None if name in ("variable", "label", "method") else np.nan] for name in COLUMNS}
            self._summaries.append(summary | {"number": [number] * len(summary["variable"])})

    def _rows(self, number: int) -> Any:
        return self._groups.rows(number)

    def _task(self, prob: float, jobs: list) -> GroupTask:
        return GroupTask(self.model, self._settings, prob, jobs)

    def _restored(self, number: int, outcome: Outcome) -> Any:
        bound = bind(self.model, self._rows(number))
        if outcome.results:
            return Posterior(fit_from(bound, record_of(bound), outcome.results))
        return fitted(bound, self._settings, self._seed(number))

    def _stacked(self, prob: float) -> Model | None:
        """The stacked model, if it solves some pair of groups of which the model itself can be bound to one."""
        groups, count = self._groups, len(self._groups.labels)
        model = stacked(self.model) if self._settings.method == "auto" and count > FEW else None
        for first in range(0, count - 1, -(-count // PROBES)) if model else ():
            try:
                bind(self.model, groups.rows(first))
            except JigoError:
                continue
            if model and one_pass(model, groups, first, first + 2, prob) is not None:
                return model
        return None

    def _seed(self, number: int) -> int:
        label = self._groups.labels[number]
        text = ascii([identity(each) for each in (label if isinstance(label, tuple) else [label])])
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16, key=self._salt).digest())

    def __getitem__(self, label: Any) -> Posterior:
        if (number := self._groups.number(label)) is None:
            raise UnknownName(f"There is no group {shown(label)}. {suggestion(label, self._groups.labels, 'groups')}")
        if number not in self._posteriors:
            outcome = self._outcomes.get(number, Outcome())
            if outcome.error:
                raise outcome.error
            with any_small_table():
                self._posteriors[number] = self._restored(number, outcome)
        return self._posteriors[number]

    def __contains__(self, label: object) -> bool:
        number = self._groups.number(label)
        return number is not None and self._groups.labels[number] not in self.failures

    def __iter__(self) -> Iterator[Any]:
        return (label for label in self._groups.labels if label not in self.failures)

    def __len__(self) -> int:
        return len(self._groups.labels) - len(self.failures)

    __eq__, __hash__ = object.__eq__, object.__hash__  # type: ignore[assignment]

    def to_dict(self) -> dict[str, list]:
        """Each group's summary in turn, by column. A group that failed has one row, which gives its `error`."""
        columns = {name: [cell for each in self._summaries for cell in each[name]] for name in ("number", *COLUMNS)}
        order = np.argsort(columns["number"], kind="stable").tolist()
        columns = {name: [cells[at] for at in order] for name, cells in columns.items()}
        labels = [self._groups.labels[number] for number in columns.pop("number")]
        columns["error"] = [str(self.failures[each]) if each in self.failures else None for each in labels]
        return {
            name + "_" * (name in columns): [each[at] if isinstance(each, tuple) else each for each in labels]
            for at, name in enumerate(self._groups.by)
        } | columns

    def to_frame(self, backend: str = "pandas") -> Any:
        """The same, as a "pandas", "polars" or "pyarrow" table."""
        return data_frame(self.to_dict(), backend)

    def __repr__(self) -> str:
        columns = self.to_dict()
        names = [*list(columns)[: len(self._groups.by)], *COLUMNS[:6], "method"]
        rows = [
            ["" if cell is None else f"{cell:.4g}" if name in COLUMNS[2:6] else str(cell) for name, cell in row]
            for row in (
                [(name, columns[name][at]) for name in names] for at in range(len(columns["mean"]))[:ROWS_SHOWN]
            )
        ]
        more = len(columns["mean"]) - len(rows)
        notes = [f"… {more:,} more rows, which .to_frame() gives."] * bool(more)
        notes += [f"{len(self.failures):,} FAILED, as .failures tells."] * bool(self.failures)
        return str(Grid(names, rows, f"{len(self):,} fits of {self.model.name}", notes))
