"""An answer as a reading, tables and plots, which shows itself as text, JSON, a data frame or a page."""

from __future__ import annotations

import os
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from jigo.analyses.wording import plain
from jigo.display import Block, Document, Grid, Paragraph
from jigo.posterior.export import data_frame

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel


class Readout(Block):
    """`options` are the call's keywords, as plain values."""

    kind: ClassVar[str]
    options: dict[str, Any]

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

    @property
    def title(self) -> str:
        return self.kind

    @property
    def notes(self) -> list[str]:
        """What a reader should know."""
        return []

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strictly valid JSON. A figure that is not finite is None."""
        about = {"analysis": self.kind, "reading": self.reading} | self.figures
        return plain(about | {"table": self._rows(), "notes": self.notes, "options": self.options})

    def _rows(self, most: int | None = None) -> list[dict[str, Any]]:
        columns = {name: values[:most] for name, values in self.columns.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_frame(self, backend: str = "pandas") -> Any:
        """The main table, as a "pandas", "polars" or "pyarrow" one."""
        return data_frame(self.columns, backend)

    def plot(self, *, kind: str | None = None) -> Any:
        """A Matplotlib Figure of the answer."""
        from jigo.display.plots import plot_of

        return plot_of(self._plots(), kind, f"this {self.kind}")

    def _plots(self) -> Kinds:
        """The most fitting first."""
        return {}

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page, with the answer and its plots."""
        from jigo.display.page import write_page

        answer = [*self.tables, *map(Paragraph, self.notes)]
        sections = {"": answer, "Plots": self._report_panels(), **self._appendices}
        write_page(path, self.title, [Paragraph(self.reading)], sections)  # type: ignore[arg-type]

    def _report_panels(self) -> list[Panel]:
        return [panel for make in self._plots().values() for panel in make()]

    @property
    def _appendices(self) -> dict[str, list[Block]]:
        """The last sections of a report, by heading."""
        return {}

    @property
    def _hints(self) -> list[str]:
        """For whoever asked, and so not in a report."""
        return []

    @property
    def _document(self) -> Document:
        return Document([Paragraph(self.reading), *self.tables, *map(Paragraph, [*self._hints, *self.notes])])

    def __str__(self) -> str:
        return str(self._document)

    def html(self) -> str:
        return self._document.html()
