"""A timeline's labels: every step from a column's first value to its last, with or without rows.

Times are counted in microseconds since 1970. Those with a zone arrive in UTC, where a local midnight moves by an
hour twice a year. So a zoned value may lie one clock change away from its step.
"""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jigo.errors import JigoError
from jigo.tables import Keys, Labels
from jigo.tables.cells import as_label, identity, kind_of, shown

HOUR = 3_600_000_000
DAY = 24 * HOUR
YEAR = 365.25 * DAY
NAMED_LENGTHS = {"hour": HOUR, "day": DAY, "week": 7 * DAY}
NAMED_MONTHS = {"month": 1, "quarter": 3, "year": 12}
MOST_STEPS = 10**7
# A gap of more steps than this, and three times as long as all the rest, is taken for a mistyped value.
LONGEST_GAP = 1000
# Past this many steps, a timeline must have rows on one step in a hundred.
MOST_SPARSE_STEPS = 10**5
CLOCK_CHANGES = (HOUR, -HOUR, HOUR // 2, -HOUR // 2)

# `every`, as a plate holds it: "" for the longest that fits, a name, a number, or a timedelta as ("microseconds", n).
Every = str | float | tuple[str, int]


def checked_every(every: Any) -> Every:
    if every is None or (isinstance(every, str) and every in NAMED_LENGTHS | NAMED_MONTHS):
        return every or ""
    if isinstance(every, dt.timedelta | np.timedelta64):
        with suppress(TypeError):  # NumPy's months have no length
            if (length := int(np.timedelta64(every) / np.timedelta64(1, "us"))) > 0:
                return ("microseconds", length)
    elif isinstance(every, Real) and not isinstance(every, bool) and 0 < float(every) < math.inf:
        return float(every)
    names = ", ".join(map(repr, NAMED_LENGTHS | NAMED_MONTHS))
    raise JigoError(f"A timeline's every is {every!r}, but must be a positive number, a timedelta, or one of {names}.")


class TimeStep(NamedTuple):
    """A fixed `length`, or some `months`, each on its `day` (or its last, if that is sooner) at the time `clock`."""

    length: float = 0
    months: int = 0
    day: int = 0
    clock: int = 0

    @staticmethod
    def of(saved: np.ndarray) -> TimeStep:
        return TimeStep(*map(as_label, saved))  # type: ignore[arg-type]

    def at(self, first: Any, places: np.ndarray) -> np.ndarray:
        """The values that lie these numbers of steps after the first."""
        if not self.months:
            return first + places * self.length
        months = self._month(first) + places * self.months
        start, end = ((months + k).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for k in (0, 1))
        return np.minimum(start + self.day - 1, end - 1) * DAY + self.clock

    def nearest(self, first: Any, values: np.ndarray) -> np.ndarray:
        if not self.months:
            return np.rint((values - first) / self.length).astype(np.int64)
        return (self._month(values) - self._month(first)) // self.months

    def _month(self, values: Any) -> Any:
        return np.asarray(values - self.clock + HOUR).astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)

    def words(self, is_time: bool) -> str:
        if not is_time:
            return f"{self.length:.15g}"
        units = {"year": 12, "quarter": 3, "month": 1} if self.months else _UNITS
        size = self.months or self.length
        unit = next(name for name, each in units.items() if size % each == 0)
        return unit if size == units[unit] else f"{int(size // units[unit]):,} {unit}s"


_UNITS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": HOUR // 60, "second": 10**6, "microsecond": 1}


class Timeline(Labels):
    """Labels in time order, each one `step` after the one before."""

    __slots__ = ("step",)

    def __init__(self, labels: Sequence[Any], spelling: str, step: TimeStep) -> None:
        super().__init__(labels, spelling)
        self.step = step

    def position(self, label: Any) -> int | None:
        found = super().position(label)
        if found is None and _is_zoned(self[0]) and _is_zoned(label):
            [place], [fits] = _placed(self.step, _counted([self[0]])[0], _counted([as_label(label)]), is_zoned=True)
            return int(place) if fits and 0 <= place < len(self) else None
        return found

    def positions(self, other: Labels) -> np.ndarray:
        found = super().positions(other)
        for at in np.flatnonzero(found < 0) if _is_zoned(self[0]) else ():
            found[at] = -1 if (place := self.position(other[at])) is None else place
        return found

    @property
    def every(self) -> str:
        """Its step in words, such as "day" or "2 weeks"."""
        return self.step.words(isinstance(self[0], dt.date))


def timeline_of(keys: Keys, name: str, every: Every, step: TimeStep | None = None) -> Timeline:
    """Of the column `name`. A `step` that an earlier fit froze takes the place of `every`."""
    column = _Column(keys, name)
    if not len(column.values):
        raise JigoError(f"A timeline needs at least one row, and {name!r} has none.")
    step = step or column.step(every)
    places = column.places(step, column.labels[0])
    column.refuse_enormous(step, places, is_fit=True)
    is_whole = not keys.ordered and len(keys.labels) == len(places) > places[-1]
    labels = keys.labels if is_whole else _filled(step, places, column.values, column.labels)
    return Timeline(labels, keys.labels.spelling, step)


def extended(timeline: Timeline, keys: Keys, name: str) -> Timeline:
    """On to the last of these values. It is the same object if they all lie within it."""
    column, size = _Column(keys, name), len(timeline)
    if not len(column.values):
        return timeline
    if kind_of(column.labels[0]) != kind_of(timeline[0]):
        timeline.check_new(keys.labels, name)
    places = column.places(timeline.step, timeline[0])
    if places[0] < 0:
        raise JigoError(
            f"{column.cell(0)} is before the timeline's first step, {shown(timeline[0])}. To reach back to it, "
            "add that row to the fit, with its response left empty."
        )
    if places[-1] < size:
        return timeline
    column.refuse_enormous(timeline.step, places, is_fit=False, known=size)
    later = np.flatnonzero(places >= size)
    labels = [timeline[0], timeline[-1], *(column.labels[at] for at in later)]
    steps = _filled(timeline.step, np.r_[0, size - 1, places[later]], _counted(labels), labels, start=size)
    return Timeline([*timeline, *steps], timeline.spelling, timeline.step)


def later(timeline: Timeline, size: int) -> Timeline:
    """On to this many steps."""
    if size <= (known := len(timeline)):
        return timeline
    ends = [timeline[0], timeline[-1]]
    counted = _counted(ends)
    last = counted[1] + np.diff(timeline.step.at(counted[0], np.array([known - 1, size - 1])))
    steps = _filled(timeline.step, np.array([0, known - 1, size]), np.append(counted, last), [*ends, None], known)
    return Timeline([*timeline, *steps[:-1]], timeline.spelling, timeline.step)


class _Column:
    """The distinct values that some row has, in order."""

    def __init__(self, keys: Keys, name: str) -> None:
        self.keys, self.name = keys, name
        self.codes = np.flatnonzero(np.bincount(keys.codes, minlength=len(keys.labels)))
        self.labels: list[Any] = list(keys.labels)
        if keys.ordered or len(self.codes) < len(self.labels):
            self.codes = np.array(sorted(self.codes, key=lambda code: identity(self.labels[code])), np.intp)
            self.labels = [self.labels[code] for code in self.codes]
        first = self.labels[0] if self.labels else 0
        if isinstance(first, str | bool):
            raise JigoError(
                f"A timeline needs whole numbers, dates or times, but {name!r} holds {kind_of(first)}, such as "
                f"{shown(first)}. Write dates as 2026-01-31, or number the steps."
            )
        self.is_time, self.is_zoned = isinstance(first, dt.date), _is_zoned(first)
        self.values = _counted(self.labels)

    def cell(self, at: int) -> str:
        return f"Column {self.name!r}, row {np.argmax(self.keys.codes == self.codes[at])}: {shown(self.labels[at])}"

    def places(self, step: TimeStep, first: Any) -> np.ndarray:
        places, fits = _placed(step, _counted([first])[0], self.values, self.is_zoned)
        if not fits.all():
            raise JigoError(
                f"{self.cell(int(fits.argmin()))} lies between two steps of the timeline, which has one every "
                f"{step.words(self.is_time)} from {shown(first)}. Move it to its step, or fit with a shorter one, as "
                f"in jg.timeline({self.name}, every=…)."
            )
        return places

    def step(self, every: Every) -> TimeStep:
        if not self.is_time:
            return self._step_of_numbers(every)
        if isinstance(every, float | tuple):
            return TimeStep(max(round(every * DAY), 1) if isinstance(every, float) else every[1])
        if every in NAMED_LENGTHS:
            return TimeStep(NAMED_LENGTHS[every])
        if every:
            options = list(self._monthly(NAMED_MONTHS[every]))
            return max(options, key=lambda each: _placed(each, self.values[0], self.values, self.is_zoned)[1].sum())
        if len(self.values) > 1:
            return next(self._longest())
        if isinstance(self.labels[0], dt.datetime):
            raise JigoError(f'One time does not show a step. Give it, as in jg.timeline({self.name}, every="hour").')
        return TimeStep(DAY)

    def _step_of_numbers(self, every: Every) -> TimeStep:
        if isinstance(every, float):
            return TimeStep(as_label(every))  # type: ignore[arg-type]
        if every:
            raise JigoError(f"{self.name!r} holds numbers, so its timeline's every must be a number too.")
        if self.values.dtype.kind == "f":
            raise JigoError(
                f"{self.cell(int(np.argmax(self.values % 1 != 0)))} is not a whole number. Give the step, as in "
                f"jg.timeline({self.name}, every=0.5), or for uneven spacing use jg.GaussianProcess with "
                f"per={self.name}."
            )
        if _are_packed_dates(self.values):
            raise JigoError(
                f"{self.cell(0)} looks like a date written as one number, and the steps between such numbers are "
                f"uneven. Write it as 2026-01-31 or 2026-01. If it is a count, use jg.timeline({self.name}, every=1)."
            )
        return TimeStep(int(np.gcd.reduce(np.diff(self.values))) or 1)

    def _monthly(self, months: int) -> Iterator[TimeStep]:
        """The steps that could lead from the first value. A zoned midnight may be on the day before, in UTC."""
        first = int(self.values[0])
        for clock in (first % DAY, first % DAY - DAY)[: 1 + self.is_zoned]:
            day = (dt.date(1970, 1, 1) + dt.timedelta((first - clock) // DAY)).day
            steps = (TimeStep(0, months, each, clock) for each in dict.fromkeys([31, day, 30, 29]))
            yield from (each for each in steps if each.at(first, np.zeros(1, np.int64))[0] == first)

    def _longest(self) -> Iterator[TimeStep]:
        """Steps that fit every value, the longest first."""
        first, gaps = self.values[0], np.diff(self.values)
        for step in self._monthly(1) if gaps.min() >= 27 * DAY else ():
            places, fits = _placed(step, first, self.values, self.is_zoned)
            if fits.all():
                yield step._replace(months=int(np.gcd.reduce(places)))
        for hours in (24, 12, 8, 6, 4, 3) if self.is_zoned else ():
            places, fits = _placed(TimeStep(hours * HOUR), first, self.values, is_zoned=True)
            # Clocks change a few times a year. Any other shift is one in the data.
            changed = self.values[1:][gaps % (hours * HOUR) != 0]
            if fits.all() and (np.diff(changed) > 20 * DAY).all() and (hours == 24 or len(gaps) > 24 // hours):
                yield TimeStep(hours * HOUR * int(np.gcd.reduce(places)))
        yield TimeStep(int(np.gcd.reduce(gaps)))

    def refuse_enormous(self, step: TimeStep, places: np.ndarray, is_fit: bool, known: int = 1) -> None:
        """`known` steps are there already. New rows may look far ahead, but not by a lifetime."""
        steps, gaps = int(places[-1]) + 1, np.diff(np.maximum(places, known - 1), prepend=known - 1)
        at, gap = int(gaps.argmax()), int(gaps.max())
        is_lifetime = self.is_time and gap * (step.months * YEAR / 12 or step.length) > 50 * YEAR
        is_long = (gap > LONGEST_GAP or is_lifetime) if is_fit else (gap > LONGEST_GAP and is_lifetime)
        size = f"a timeline of {steps:,} steps, one every {step.words(self.is_time)}"
        if gap > 3 * (steps - gap) and (is_long or steps > MOST_STEPS):
            stray = at - 1 if is_fit and 2 * at < len(places) else at
            raise JigoError(
                f"{self.cell(stray)} is {gap:,} steps from the other values, and would make {size}. Correct it. If "
                "the gap is real, add a row in the middle of it, with its response left empty."
            )
        if steps > MOST_STEPS or (is_fit and steps > max(MOST_SPARSE_STEPS, 100 * len(places))):
            raise JigoError(
                f"The {len(places):,} values of {self.name!r} would make {size}"
                f"{f', and the limit is {MOST_STEPS:,}' * (steps > MOST_STEPS)}. Round them to a longer step, or for "
                f"uneven spacing use jg.GaussianProcess(jg.Matern(sd, length)) with per={self.name}."
            )


def _placed(step: TimeStep, first: Any, values: np.ndarray, is_zoned: bool) -> tuple[np.ndarray, np.ndarray]:
    """The nearest step to each of some increasing values, and whether it lies on that step."""
    places = step.nearest(first, values)
    off = values - step.at(first, places)
    fits = np.abs(off) <= 1e-6 * step.length if off.dtype.kind == "f" else off == 0
    if is_zoned and (step.months or step.length >= 3 * HOUR):
        fits |= np.isin(off, CLOCK_CHANGES)
    fits[1:] &= np.diff(places) > 0
    return places, fits


def _filled(step: TimeStep, places: np.ndarray, values: np.ndarray, labels: list[Any], start: int = 0) -> list[Any]:
    """The label of each step from `start` on. One with no row keeps to the clock of the last that had one."""
    every, first = np.arange(start, places[-1] + 1), values[0]
    before = np.searchsorted(places, every, "right") - 1
    found = step.at(first, every) + (values - step.at(first, places))[before]
    if not isinstance(labels[0], dt.date):
        filled = found.tolist() if found.dtype.kind == "i" else [float(f"{x:.13g}") for x in found]
    elif _is_zoned(labels[0]):
        filled = [time.replace(tzinfo=dt.UTC) for time in found.astype("datetime64[us]").tolist()]
    else:
        is_day = type(labels[0]) is dt.date and not (found % DAY).any()
        filled = found.astype("datetime64[us]").astype("datetime64[D]" if is_day else "datetime64[us]").tolist()
    for place, label in zip(places.tolist(), labels, strict=True) if found.dtype.kind == "f" else ():
        if place >= start:
            filled[place - start] = label
    return filled


def _counted(labels: Sequence[Any]) -> np.ndarray:
    """Numbers as they are, and times in microseconds."""
    if not labels or not isinstance(labels[0], dt.date):
        values = np.array(labels)
        return values if values.dtype.kind == "i" else values.astype(float)
    start, unit = dt.datetime(1970, 1, 1, tzinfo=dt.UTC if _is_zoned(labels[0]) else None), dt.timedelta(0, 0, 1)
    return np.fromiter(((identity(each) - start) // unit for each in labels), np.int64, len(labels))


def _is_zoned(label: Any) -> bool:
    return getattr(label, "tzinfo", None) is not None


def _are_packed_dates(values: np.ndarray) -> bool:
    """As 202612 and 202701 are, or 20260131 and 20260201."""
    is_days = values[0] >= 10**7
    months = values // 100 if is_days else values
    is_date = (months >= 190001) & (months <= 219912) & (months % 100 >= 1) & (months % 100 <= 12)
    is_date &= (values % 100 >= 1) & (values % 100 <= 31)
    return bool(is_date.all() and len(values) > 1)
