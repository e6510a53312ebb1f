"""A result that is a table with a row for each label."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import Any

from jigo.display import Grid
from jigo.display.view import View
from jigo.posterior.export import data_frame

MOST_SHOWN = 24


class Report(View):
    @abstractmethod
    def to_dict(self) -> dict[str, list]:
        """Every row, by column."""

    @abstractmethod
    def _grid(self) -> Grid: ...

    @cached_property
    def grid(self) -> Grid:
        """The table as it is shown, which is cut short if it is long."""
        return self._grid()

    def to_frame(self, backend: str = "pandas") -> Any:
        """Every row, as a "pandas", "polars" or "pyarrow" table."""
        return data_frame(self.to_dict(), backend)

    def _shown(self) -> Grid:
        return self.grid


def left_out(count: int) -> list[str]:
    """The note under a table of `count` rows, if it is cut short."""
    return [f"{count - MOST_SHOWN:,} more are in .to_frame()."] if count > MOST_SHOWN else []
