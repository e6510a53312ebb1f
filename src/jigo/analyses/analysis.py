"""What every ready-made analysis is: an ordinary posterior, with the words and tables that read it out."""

from __future__ import annotations

import datetime as dt
import math
import os
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from jigo.analyses.code import model_code
from jigo.api import Posterior
from jigo.api.posterior import posterior_of
from jigo.display import Block, Document, Grid, Heading, Maths, Paragraph
from jigo.distributions import Distribution
from jigo.errors import JigoError
from jigo.posterior.export import data_frame
from jigo.posterior.quantity import Quantity
from jigo.storage.saving.archive import MOST_BYTES
from jigo.storage.updating import Batch

if TYPE_CHECKING:
    from jigo.queries.predict.prediction import Prediction


class Analysis(Block):
    """`options` are the call's keywords, and `state` is what else it keeps. Both are plain values, and are saved."""

    kind: ClassVar[str]
    _kinds: ClassVar[dict[str, type[Analysis]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Analysis._kinds[cls.kind] = cls

    def __init__(self, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> None:
        self.posterior, self.options, self._state = posterior, dict(options), dict(state)

    @classmethod
    def restored(cls, posterior: Posterior, options: Mapping[str, Any], state: Mapping[str, Any]) -> Self:
        """From a file, which an earlier release may have saved."""
        return cls(posterior, options, state)

    @property
    @abstractmethod
    def reading(self) -> str:
        """A few plain sentences, the answer first."""

    @property
    @abstractmethod
    def tables(self) -> list[Grid]:
        """For reading, the main one first. A long one is cut short."""

    @property
    @abstractmethod
    def columns(self) -> dict[str, list]:
        """The whole of the main table, as numbers and labels by column."""

    @property
    def figures(self) -> dict[str, Any]:
        """The results that are not in the main table."""
        return {}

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
    def history(self) -> list[Batch]:
        return self.posterior.history

    @property
    def notes(self) -> list[str]:
        """What a reader should know, with a count of all rows that were left out."""
        return [
            f"{count:,} row{'s' * (count != 1)} with no {name} {'was' if count == 1 else 'were'} left out."
            for name, count in self.posterior.missing.items()
            if count
        ]

    def __getitem__(self, name: str) -> Quantity:
        return self.posterior[name]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strictly valid JSON. A figure that is not finite is None."""
        rows = self._rows()
        priors = {name: str(each) for name, each in self.priors.items()}
        about = {"analysis": self.kind, "reading": self.reading}
        return plain(
            about | self.figures | {"table": rows, "priors": priors, "notes": self.notes, "options": self.options}
        )

    def _rows(self, most: int | None = None) -> list[dict[str, Any]]:
        columns = {name: values[:most] for name, values in self.columns.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_frame(self, backend: str = "pandas") -> Any:
        """The main table, as a "pandas", "polars" or "pyarrow" one."""
        return data_frame(self.columns, backend)

    def code(self) -> str:
        """The model as jigo code, to start a model of your own from."""
        return model_code(self.posterior.model)

    def explain(self) -> Document:
        return self.posterior.explain()

    def predict(self, data: Any = None, seed: Any = None) -> Prediction:
        return self.posterior.predict(self._model_rows(data, is_new=True), seed)

    def update(self, rows: Any, seed: Any = None, batch: Any = None) -> Self:
        """The analysis that one call on the earlier rows and these would give."""
        return type(self)(self.posterior.update(self._model_rows(rows), seed, batch), self.options, self._state)

    def _model_rows(self, data: Any, is_new: bool = False) -> Any:
        """A user's table as the model's columns. New rows have no response."""
        return data

    def rows_to_judge(self, data: Any) -> dict[str, Any]:
        """A batch as the columns of the present model, responses included, to set against its predictions."""
        return self._model_rows(data)

    def plot(self, name: str | None = None, kind: str | None = None, **options: Any) -> Any:
        """A Matplotlib Figure of the answer. It takes a posterior's arguments too."""
        from jigo.analyses.pictures import analysis_kinds
        from jigo.display.plots import plot_of

        return plot_of(analysis_kinds(self, name), kind, f"this {self.kind}", **options)

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots, priors, method and checks, but no rows."""
        from jigo.analyses.reporting import report_analysis

        report_analysis(self, path)

    def save(self, path: str | os.PathLike) -> None:
        """Write one file, from which `jg.load` gives the analysis back."""
        from jigo.storage.saving import contents

        contents.save(self.posterior.result, path, {"kind": self.kind, "options": self.options, "state": self._state})

    def __reduce__(self) -> tuple:
        return type(self), (self.posterior, self.options, self._state)

    @property
    def _hints(self) -> list[str]:
        """For whoever ran the analysis, and so not in a report."""
        return []

    @property
    def _document(self) -> Document:
        priors = [Maths(f"{name} ~ {each}") for name, each in self.priors.items()]
        notes = map(Paragraph, [*self._hints, *self.notes])
        return Document([Paragraph(self.reading), *self.tables, *notes, Heading("Priors"), *priors])

    def __str__(self) -> str:
        return str(self._document)

    def html(self) -> str:
        return self._document.html()


def load(path: str | os.PathLike, limit: int = MOST_BYTES) -> Any:
    """The posterior or the analysis that `save` wrote. A file that unpacks to more than `limit` bytes is refused."""

    def opened(fit: Any, saved: dict[str, Any] | None) -> Posterior | Analysis:
        posterior = posterior_of(fit)
        if saved is None:
            return posterior
        from jigo.analyses import estimates, experiments, regression  # noqa: F401  (each adds its kinds)

        if saved["kind"] not in Analysis._kinds:
            raise JigoError(f"{path} holds a {saved['kind']!r}, from a newer jigo. Run: pip install --upgrade jigo")
        return Analysis._kinds[saved["kind"]].restored(posterior, saved["options"], saved["state"])

    from jigo.storage.saving import contents

    return contents.load(path, limit, opened)


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.isoformat() if isinstance(value, dt.date) else value
