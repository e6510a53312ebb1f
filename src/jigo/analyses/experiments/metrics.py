"""`jg.Metric`: one figure that an experiment measures on each arm."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass, fields
from typing import Any

from jigo.analyses.wording import singular, unit_of, words
from jigo.distributions.arguments import checked_number
from jigo.distributions.parameters import NON_NEGATIVE, POSITIVE, REAL, Domain
from jigo.errors import JigoError
from jigo.posterior.arguments import require_choice
from jigo.tables.labels import suggestion

TOLERANCE = Domain("a share of the control's value, from 0 up to 1: write 0.02 for 2%", 0, 1, closed_below=True)
COMBINATIONS = "sum", "max", "mean", "rows"


@dataclass(frozen=True)
class Metric:
    """The average of `column` over the units, or its total over that of `denominator`.

    `best` is "highest" or "lowest". A goal has a `weight` among the goals, and a guardrail may lose the share
    `tolerance`, or a `margin` in its own units. A unit's value is cut to `cap`. `name` is what results call it.

    `combine` makes one value of a unit's several rows: their "sum", "max" or "mean". With "rows" the figure is the
    average row, so a unit with more rows counts for more.
    """

    column: str
    _: KW_ONLY
    denominator: str | None = None
    best: str = "highest"
    weight: float = 1
    tolerance: float | None = None
    margin: float = 0
    cap: float | None = None
    combine: str = "sum"
    name: str | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(x, str) and x for x in (self.column, self.denominator or "-", self.name or "-")):
            raise JigoError(f'A metric takes the names of columns, as in jg.Metric("spend"), but got {self.column!r}.')
        require_choice("best", self.best, ("highest", "lowest"))
        require_choice("combine", self.combine, COMBINATIONS)
        for name, domain in (("weight", POSITIVE), ("tolerance", TOLERANCE), ("margin", NON_NEGATIVE), ("cap", REAL)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_number(value, name, domain))
        if self.margin and self.tolerance:
            raise JigoError(
                f"{self.key} has both a tolerance, as a share, and a margin, in its own units. Drop either."
            )
        if self.denominator and self.combine in ("max", "mean"):
            raise JigoError(f"{self.key} is a ratio of totals, so its rows are summed. Drop combine=.")

    @property
    def key(self) -> str:
        """Its name in `lifts` and in the tables."""
        return self.name or self.column + f"/{self.denominator}" * bool(self.denominator)

    @property
    def sign(self) -> int:
        return 1 if self.best == "highest" else -1

    @property
    def subject(self) -> str:
        """Its name in a sentence."""
        if self.name or not self.denominator:
            return self.name or words(self.column)
        return f"{words(self.column)} per {singular(unit_of(self.denominator))}"

    def plain(self) -> dict[str, Any]:
        """Its keywords, but for those at their defaults."""
        return {name: x for name, x in asdict(self).items() if x != getattr(Metric, name, None)}


def as_metrics(given: Any, role: str) -> list[Metric]:
    """From one or a list of them: each a Metric, a column's name, or a dict of Metric's keywords."""
    found, known = [], [each.name for each in fields(Metric)]
    for each in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(each, Mapping):
            if wrong := [name for name in each if name not in known]:
                raise JigoError(f"One of the {role} has {wrong[0]!r}. {suggestion(wrong[0], known, 'keywords')}")
            each = Metric(**{"column": None, **each})  # type: ignore[arg-type]
        found.append(each if isinstance(each, Metric) else Metric(each))
    return found
