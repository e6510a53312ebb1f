"""What every ready-made analysis is: an ordinary posterior, with the words and tables that read it out."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from jigo.analyses.readout import Readout
from jigo.analyses.wording import left_out
from jigo.api import Posterior
from jigo.display import Block, Document, Heading, Maths, Paragraph
from jigo.distributions import Distribution
from jigo.posterior.quantity import Quantity
from jigo.storage.updating import Batch
from jigo.storage.updating.updating import batch_id

if TYPE_CHECKING:
    from jigo.display.plots import Kinds
    from jigo.queries.evidence.bayes_factor import BayesFactor
    from jigo.queries.evidence.hypothesis import Evidence
    from jigo.queries.loo.lfo import LFO
    from jigo.queries.loo.loo import LOO
    from jigo.queries.predict.prediction import Prediction
    from jigo.queries.predict.predictive_check import Check, Statistic
    from jigo.queries.sensitivity import Sensitivity


class Refit(NamedTuple):
    """An analysis's posterior and state once it has a table of so many more `rows`."""

    posterior: Posterior
    state: Mapping[str, Any]
    rows: int
    has_results: bool


class Analysis(Readout):
    """`options` are the call's keywords, and `state` is what it keeps of its rows. Both are saved, as plain values.

    A new kind gives `reading`, `tables`, `columns` and `_refit`, and is listed in loading.py.
    """

    # If its state has every row anyway, its saved posterior keeps them too, for `loo` and `check`.
    keeps_rows = False

    def __init__(
        self, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any], history: Sequence[Batch] = ()
    ) -> None:
        self.posterior, self.options, self._state, self.history = posterior, dict(options), dict(state), list(history)

    @classmethod
    def first(cls, data: Any, options: Mapping[str, Any], state: Mapping[str, Any], seed: Any) -> Self:
        """A first fit is an update of the `state` of no rows, so the two cannot differ. It has no posterior yet."""
        return cls(None, options, state).update(data, seed)  # type: ignore[arg-type]

    @classmethod
    def upgraded(cls, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> Mapping[str, Any]:
        """Today's state, from one that an earlier release may have saved."""
        return state

    def update(self, rows: Any, seed: Any = None, batch: Any = None) -> Self:
        """The analysis that one call on the earlier rows and these would give."""
        name, refit = batch_id(batch, self.history), self._refit(rows, seed)
        # Rows that say nothing leave their id free for those that were meant.
        history = [*self.history, Batch(name if refit.has_results else None, refit.rows)]
        return type(self)(refit.posterior, self.options, refit.state, history)

    @abstractmethod
    def _refit(self, data: Any, seed: Any) -> Refit:
        """Add a table to the state, choose the model and its default priors from that alone, and fit it."""

    @cached_property
    def priors(self) -> dict[str, Distribution]:
        """Plain distributions, except for those that depend on other unknowns."""
        found = {
            x.name: x.distribution for x in self.posterior.model.statements if x.kind == "prior" and x.distribution
        }
        return {
            name: each.map(lambda _, __, x: np.asarray(x.detail) if x.op == "number" else x)
            for name, each in found.items()
        }

    @property
    def notes(self) -> list[str]:
        """What a reader should know, with a count of all rows that were left out."""
        return left_out({f"with no {name}": count for name, count in self.posterior.missing.items()})

    def __getitem__(self, name: str) -> Quantity:
        return self.posterior[name]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strictly valid JSON. A figure that is not finite is None."""
        return super().to_dict() | {"priors": {name: str(each) for name, each in self.priors.items()}}

    def code(self) -> str:
        """The model as jigo code, to start a model of your own from."""
        from jigo.analyses.code import model_code

        return model_code(self.posterior.model)

    def explain(self) -> Document:
        return self.posterior.explain()

    def loo(self, by: Any = None, refits: int | None = None, rows: Any = None) -> LOO:
        return self.posterior.loo(by, refits, rows)

    def lfo(self, ahead: int = 1, start: Any = None, time: Any = None, rows: Any = None) -> LFO:
        return self.posterior.lfo(ahead, start, time, rows)

    def check(self, statistic: Statistic, response: str | None = None, *args: Any, **options: Any) -> Check:
        """As a posterior's. Of several responses, the analysis's own is the first."""
        return self.posterior.check(
            statistic, response or next(iter(self.posterior.model.responses), None), *args, **options
        )

    def log_evidence(self, given: Quantity | None = None) -> Evidence:
        return self.posterior.log_evidence(given)

    def bayes_factor(self, hypothesis: Quantity, against: Any = None) -> BayesFactor:
        """Default priors look at the data, and a Bayes factor depends on them, so give priors of your own."""
        return self.posterior.bayes_factor(hypothesis, against)

    def sensitivity(self) -> Sensitivity:
        return self.posterior.sensitivity()

    def predict(self, data: Any = None, seed: Any = None) -> Prediction:
        return self.posterior.predict(self._new_rows(data), seed)

    def _new_rows(self, data: Any) -> Any:
        """A user's table, which has no response, as the model's columns."""
        return data

    def rows_to_judge(self, data: Any) -> dict[str, Any]:
        """A batch as the columns of the present model, responses included, to set against its predictions."""
        return {}

    def plot(self, name: str | None = None, kind: str | None = None, **options: Any) -> Any:
        """A Matplotlib Figure of the answer. It takes a posterior's arguments too."""
        from jigo.display.plots import plot_of

        own = {} if name else self._plots()
        kinds = own | {each: make for each, make in self._posterior_plots(name).items() if each not in own}
        return plot_of(kinds, kind, f"this {self.kind}", **options)

    def _posterior_plots(self, name: str | None) -> Kinds:
        from jigo.queries.plots import fit_kinds

        return fit_kinds(self.posterior, self.posterior.result, name)

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots, priors, method and checks, but no rows."""
        from jigo.queries.html_report import write_report

        lead, answer = [Paragraph(self.reading)], [*self.tables, *map(Paragraph, self.notes)]
        parts = self._report_panels(), self._prior_lines, self._checks
        write_report(self.posterior, self.posterior.result, path, self.title, lead, answer, *parts)

    @property
    def _checks(self) -> list[Block]:
        """For a report, besides those of any posterior."""
        return []

    def save(self, path: str | os.PathLike) -> None:
        """Write one file, from which `jg.load` gives the analysis back."""
        from jigo.storage.saving import contents

        state = self._state | {"batches": [[each.id, each.rows] for each in self.history]}
        about = {"kind": self.kind, "options": self.options, "state": state}
        contents.save(self.posterior.result, path, about, condense=not self.keeps_rows)

    def __reduce__(self) -> tuple:
        return type(self), (self.posterior, self.options, self._state, self.history)

    @property
    def _prior_lines(self) -> list[Block]:
        return [Maths(f"{name} ~ {each}") for name, each in self.priors.items()]

    @property
    def _document(self) -> Document:
        return Document([*super()._document.blocks, Heading("Priors"), *self._prior_lines])
