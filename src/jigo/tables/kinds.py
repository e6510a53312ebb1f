"""What a column holds, and what must be remembered to read a later table alike."""

import datetime as dt
import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

from jigo.errors import JigoError
from jigo.tables.cells import Label, as_label, kind_of, shown
from jigo.tables.labels import Labels


class Kind(enum.StrEnum):
    NUMBERS = "numbers"
    DATES = "dates"
    TIMES = "times"
    ZONED_TIMES = "zoned times"
    DURATIONS = "durations"
    LABELS = "labels"

    @property
    def is_time(self) -> bool:
        return self in (Kind.DATES, Kind.TIMES, Kind.ZONED_TIMES)


class Reading(NamedTuple):
    """How a column was read: any labels that it had, the spelling of its dates, such as "d.m.y", and its currency."""

    kind: str
    labels: Sequence[Label] = ()
    spelling: str = ""
    currency: str = ""

    @staticmethod
    def of(like: "Reading | Labels") -> "Reading":
        """A key column's labels say all of how it was read."""
        return Reading(Kind.LABELS, like, like.spelling) if isinstance(like, Labels) else like

    def plain(self) -> dict[str, Any]:
        """For saving. `Reading(**plain)` gives it back."""
        return self._asdict() | {"kind": str(self.kind), "labels": list(self.labels)}

    @property
    def holds(self) -> str:
        """The `kind_of` its labels, or nothing if that is yet to be seen."""
        if Kind(self.kind).is_time:
            return kind_of(dt.datetime.min.replace(tzinfo=dt.UTC if self.kind == Kind.ZONED_TIMES else None))
        return kind_of(self.labels[0]) if self.labels else "numbers" if self.kind == Kind.NUMBERS else ""

    @property
    def described(self) -> str:
        return self.holds + (f" (such as {shown(self.labels[0])})" if self.labels else "")

    @property
    def holds_times(self) -> bool:
        return Kind(self.kind).is_time or (bool(self.labels) and isinstance(self.labels[0], dt.date))


# How an earlier table's column was read, if there was one.
Like = Reading | Labels | None


def check_same(name: str, before: Kind, now: Kind) -> None:
    """Of kinds that count days. A date is its own midnight, so it goes with times that have no zone."""
    if before != now and {before, now} != {Kind.DATES, Kind.TIMES}:
        remedy = "Convert it to the type that it had."
        if before.is_time and now.is_time:
            remedy = "Give the time zone, as in 2026-01-31 14:30+09:00, in both tables or in neither."
        found = "times with no zone" if now in (Kind.DATES, Kind.TIMES) else now
        raise JigoError(f"Column {name!r} held {before} in the fit, but now holds {found}. {remedy}")


def comparable(literal: Any, reading: Reading, name: str) -> Label:
    """A value that the user wrote, such as "2025-03-15", as a label of the column `name`."""
    value = as_label(literal)
    if isinstance(value, str) and reading.holds_times:
        from jigo.tables.dates import day_of, read_dates

        try:
            [time] = read_dates([value], lambda _: f"{name} holds dates", spelling=reading.spelling).values
        except JigoError:
            if len(dates := sorted(set(day_of(value).dates.values()))) < 2:
                raise
            ways = " or ".join(f"'{date}'" for date in dates)
            raise JigoError(f"{shown(value)} has a day and a month that cannot be told apart. Write {ways}.") from None
        value = as_label(time or value)
    if reading.holds in ("", kind_of(value)):
        return value
    example = f", such as {shown(reading.labels[0])}" if reading.labels else ""
    remedy = "Compare like with like."
    if isinstance(value, dt.date) and reading.holds_times:
        clock = str(value)[:19] if isinstance(value, dt.datetime) else f"{value} 00:00:00"
        remedy = f"Leave out the zone, as in '{clock}'."
        if not getattr(value, "tzinfo", None):
            remedy = f"Say which zone {shown(literal)} is in, as in '{clock}Z' or '{clock}+09:00'."
    raise JigoError(f"{name} holds {reading.holds}{example}. {remedy}")
