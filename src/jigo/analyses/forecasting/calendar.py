"""What the calendar gives a model: the seasons that the step and the history allow, holidays and events."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from jigo.errors import JigoError
from jigo.model.timelines import DAY, Timeline
from jigo.records import record
from jigo.tables import read_table
from jigo.tables.dates import days_of
from jigo.tables.labels import suggestion

YEAR = 365.25
DAYS_IN = {"day": 1.0, "week": 7.0, "year": YEAR}
ADJECTIVES = {"day": "daily", "week": "weekly", "year": "yearly"}
# A season of up to this many steps has an effect for each. A longer one is a curve of so many harmonics.
MOST_PHASES, HARMONICS = 48, 10
# The history must hold so many cycles of a season, unless it was asked for.
LEAST_CYCLES = 1.9
SERIALS = 32_874, 54_789  # a spreadsheet's numbers for 1990 and 2050
ANY_HOLIDAY, EVE, MORROW = "any holiday", "the day before a holiday", "the day after a holiday"
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]


class Season(NamedTuple):
    """`phases` is each step's place in the cycle: one of a few whole numbers or, for a curve, its share of a turn."""

    name: str
    period: float  # in steps
    phases: np.ndarray
    is_curve: bool

    @property
    def adjective(self) -> str:
        return ADJECTIVES.get(self.name, f"{self.period:g}-step")


@record
class Calendar:
    """`events` says which steps have each event, and `dates` which have each date of a month or a year.

    `step` is in days. Plain numbers count as years if they look like them, and else as months.
    """

    step: float
    seasons: Sequence[Season]
    too_long: Sequence[Season]  # for the history
    events: Mapping[str, np.ndarray]
    dates: Mapping[str, np.ndarray]
    size: int

    @staticmethod
    def of(times: Timeline, history: int, options: Mapping[str, Any]) -> Calendar:
        is_dated, asked = isinstance(times[0], dt.date), options["seasons"]
        step = (times.step.months * YEAR / 12 or times.step.length / DAY) if is_dated else None
        days = local_days(times, options) if is_dated else np.array(times, float)
        if not is_dated and asked is None and SERIALS[0] < days[0] <= days[-1] < SERIALS[1]:
            raise JigoError(
                f"{options['time']!r} has numbers such as {days[0]:g}, which look like a spreadsheet's dates, and "
                "would get no seasons. Format the column as dates. If they are plain steps, give seasons=, which may "
                "be []."
            )
        wanted = [name for name in DAYS_IN if step and DAYS_IN[name] >= 2 * step] if asked is None else asked
        seasons = [_season(each, step, days, wanted) for each in wanted]
        least = LEAST_CYCLES if asked is None else 1
        too_long = [each for each in seasons if history < least * each.period]
        if too_long and asked is not None:
            raise JigoError(
                f"A {too_long[0].adjective} season needs a history of at least {math.ceil(too_long[0].period):,} "
                f"steps, and there are {history:,}. Add earlier rows, or leave it out of seasons=."
            )
        if options["holidays"] and not step:
            raise JigoError(f"holidays needs dates, but {options['time']!r} holds numbers. Give them as events=.")
        starts, ends = _spans(days, step or times.step.length, times, options)
        dates = _holidays(options["holidays"], starts, step <= 1) if step and step < 28 else {}
        dates |= {name: np.array(own, float) for name, own in options["events"].items()}
        events = {name: np.diff(np.sort(x).searchsorted([starts, ends]), axis=0)[0] > 0 for name, x in dates.items()}
        kept = [each for each in seasons if not any(each is other for other in too_long)]
        are_years = times.step.length == 1 and 1500 < days[0] <= days[-1] < 2500
        return Calendar(
            step or (YEAR if are_years else YEAR / 12),
            kept,
            too_long,
            {name: x for name, x in events.items() if x.any()},
            _dates(starts, step) if step in (1, 7) else {},
            len(times),
        )

    @cached_property
    def has_event(self) -> np.ndarray:
        return np.any([np.zeros(self.size, bool), *self.events.values()], axis=0)

    def is_unseen(self, past: np.ndarray) -> np.ndarray:
        """Whether each step has a phase that none of these steps had."""
        phases = (each.phases for each in self.seasons if not each.is_curve)
        return np.any([np.zeros(self.size, bool), *(~np.isin(each, each[past]) for each in phases)], axis=0)


def marks_ends(times: Timeline, options: Mapping[str, Any]) -> bool:
    """Whether each time is the last day of its step, as pandas' months and weeks are by default."""
    if options["stamp"] or not isinstance(times[0], dt.date):
        return options["stamp"] == "end"
    if times.step.length == 7 * DAY and (options["holidays"] or options["events"]):
        day = int(local_days(times, options)[0] // 1 + 3) % 7
        if day:  # a Monday always begins one
            raise JigoError(
                f"The weeks of {options['time']!r} are dated by a {WEEKDAYS[day]}, and to place holidays and events "
                "it must "
                'be known whether that begins or ends them. Give stamp="start" or stamp="end". pandas dates weeks by '
                "their ends."
            )
    return times.step.day >= 28 and times.step.months > 0


def _spans(days: np.ndarray, step: float, times: Timeline, options: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """A step holds what falls from its start up to its end. Within a day, an event lasts all of it."""
    if not isinstance(times[0], dt.date):
        return days, days + step
    days = np.floor(days)
    if step > 1 and marks_ends(times, options):
        return np.append(days[0] - round(step), days[:-1]) + 1, days + 1
    return days, np.maximum(np.append(days[1:], days[-1] + round(step)), days + 1)


def _dates(starts: np.ndarray, step: float) -> dict[str, np.ndarray]:
    days = starts.astype(np.int64).astype("datetime64[D]")
    if step == 7:  # a week's place in the year moves by up to six days, so each kind is the weeks that hold some date
        years = (days + 6).astype("datetime64[Y]").astype("datetime64[D]")
        place = ((days + 6) - years).astype(int)
        return {f"the week of {_spelt(k)}": (place >= k) & (place < k + 7) for k in range(359)}
    months = days.astype("datetime64[M]")
    day, month = (days - months).astype(int) + 1, months.astype(int) % 12
    found = {"the last day of a month": (days + 1).astype("datetime64[M]") != months}
    found |= {f"day {k} of a month": day == k for k in range(1, 31)}
    year = [dt.date(2001, 1, 1) + dt.timedelta(k) for k in range(365)]
    return found | {_spelt(k): (month == x.month - 1) & (day == x.day) for k, x in enumerate(year)}


def _spelt(day: int) -> str:
    date = dt.date(2001, 1, 1) + dt.timedelta(day)
    return f"{date.day} {MONTHS[date.month - 1]}"


def _season(name: Any, step: float | None, days: np.ndarray, others: Sequence) -> Season:
    if isinstance(name, str) and not (step and DAYS_IN[name] >= 2 * step):
        why = "its steps are too long for one" if step else "its times are plain numbers"
        raise JigoError(
            f"This table has no {ADJECTIVES[name]} season, since {why}. Give a period in steps, as in seasons=[12]."
        )
    period = DAYS_IN[name] / step if isinstance(name, str) and step else float(name)
    is_whole, places = abs(period - round(period)) < 1e-6, np.arange(len(days))
    if name == "week" and step and step < 1:  # the daily season has the hours
        return Season("week", period, (days // 1 + 3).astype(int) % 7, False)
    if not is_whole or period > MOST_PHASES:
        turns = days / DAYS_IN[name] if isinstance(name, str) else places / period
        return Season(str(name) if isinstance(name, str) else f"cycle{period:g}", period, turns % 1, True)
    if name == "day" and step:  # by the local clock, and with another shape at weekends
        phases = np.floor(days % 1 / step + 1e-6).astype(int) % round(period)
        return Season("day", period, phases + round(period) * ((days // 1 + 3) % 7 >= 5) * ("week" in others), False)
    first = int(days[0] + 3) % 7 if name == "week" else 0  # Monday is 0
    label = name if isinstance(name, str) else f"cycle{period:g}"
    return Season(label, round(period), (first + places) % round(period), False)


def local_days(times: Timeline, options: Mapping[str, Any]) -> np.ndarray:
    """Times with a zone are held in UTC, whose dates are not the user's."""
    if getattr(times[0], "tzinfo", None) is None:
        return days_of(times)
    if not options["zone"] and (days_of(times[:1])[0] % 1 or times.step.length % DAY):
        raise JigoError(
            f"{options['time']!r} has a time zone, and days, weeks and holidays follow the local clock. Name it, as in "
            'zone="Asia/Tokyo" or zone="UTC".'
        )
    zone = zone_named(options["zone"] or "UTC")
    return days_of([each.astimezone(zone).replace(tzinfo=None) for each in times])  # type: ignore[union-attr]


def zone_named(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise JigoError(f'There is no time zone {name!r}. Give one such as "Asia/Tokyo" or "UTC".') from None


def holidays_in(country: Any, years: Sequence[int] = ()) -> Mapping[dt.date, list[str]]:
    """`country` is a code such as "JP", or "US-CA" with a subdivision."""
    import holidays

    known, (code, _, part) = holidays.list_supported_countries(), str(country).upper().partition("-")
    if code not in known:
        raise JigoError(f'There are no holidays for {country!r}. Give a country\'s ISO code, such as "JP" or "US".')
    if part and part not in map(str.upper, known[code]):
        raise JigoError(f"{code} has no subdivision {part!r}. {suggestion(part, known[code], 'subdivisions')}")
    subdivision = next((x for x in known[code] if x.upper() == part), None)
    # Left to itself, the library names them in the machine's language.
    plain = holidays.country_holidays(code)
    language = "en_US" if "en_US" in plain.supported_languages else plain.default_language
    found = holidays.country_holidays(code, subdivision, years, language=language)
    return {date: found.get_list(date) for date in found}


def _holidays(country: str | None, days: np.ndarray, has_days: bool) -> dict[str, np.ndarray]:
    """All share the effect of any holiday, so one that the history lacks is like the others."""
    if not country:
        return {}
    first, last = (int(1970 + day // YEAR) for day in (days[0] - 2, days[-1] + 32))
    named = holidays_in(country, range(first, last + 1))
    dates: dict[str, list[dt.date]] = {ANY_HOLIDAY: list(named)}
    for name, shift in {EVE: -1, MORROW: 1}.items() if has_days else ():
        dates[name] = [day for date in named if (day := date + dt.timedelta(shift)) not in named]
    for date, names in named.items():
        for name in names:
            dates.setdefault(name, []).append(date)
    return {name: days_of(own) if own else np.zeros(0) for name, own in dates.items()}


def events_of(given: Any) -> dict[str, list[float]]:
    """From a dict of dates by name, or a table with the columns event and date. Dates become days since 1970."""
    if given is None:
        return {}
    if isinstance(given, Mapping) and set(given) != {"event", "date"}:
        several = {name: x if np.ndim(x) or isinstance(x, range) else [x] for name, x in given.items()}
        given = {
            "event": [str(name) for name, own in several.items() for _ in own],
            "date": [date for own in several.values() for date in own],
        }
    try:
        table = read_table(given, keys=["event", "date"])
        names, dates = table.keys("event"), table.keys("date")
    except JigoError as error:
        raise JigoError(
            f'events must be a dict such as {{"sale": ["2026-11-27"]}}, or a table with the columns event and date. '
            f"{error}"
        ) from None
    if dates.labels and isinstance(dates.labels[0], str):
        raise JigoError(f"In events, {dates.labels[0]!r} is not a date. Write dates as 2026-11-27.")
    is_dated = bool(dates.labels) and isinstance(dates.labels[0], dt.date)
    days = (np.floor(days_of(dates.labels)) if is_dated else np.array(dates.labels, float))[dates.codes]
    return {str(name): days[names.codes == at].tolist() for at, name in enumerate(names.labels)}
