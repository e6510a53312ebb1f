"""A result that is a table with a row for each label."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from jigo.display import Block, Grid
from jigo.posterior.export import data_frame

MOST_SHOWN = 24


class Report(Block):
    @abstractmethod
    def to_dict(self) -> dict[str, list]:
        """Every row, by column."""

    @abstractmethod
    def _grid(self) -> Grid: ...

    def to_frame(self, backend: str = "pandas") -> Any:
        """Every row, as a "pandas", "polars" or "pyarrow" table."""
        return data_frame(self.to_dict(), backend)

    def __str__(self) -> str:
        return str(self._grid())

    def _html(self) -> str:
        return self._grid()._html()


def left_out(count: int) -> list[str]:
    """The note under a table of `count` rows, if it is cut short."""
    return [f"{count - MOST_SHOWN:,} more are in .to_frame()."] if count > MOST_SHOWN else []
