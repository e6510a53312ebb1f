"""Dates and times from the ways in which people write them.

Patterns say what is meant as a date, and `strptime` and `fromisoformat` read it. Both are strict, where a parser that
guesses swaps the day and the month cell by cell. A day and a clock time are each read once, however often they occur.
"""

import datetime as dt
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jigo.errors import JigoError
from jigo.tables.cells import GAPS, as_seen, shown
from jigo.tables.rules import option

ORDERS = ("dmy", "mdy", "ymd")
_GAPS = frozenset({*GAPS, "nat"})

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {name[:end]: str(at) for at, name in enumerate(_MONTHS.split(), 1) for end in (3, None)} | {"sept": "9"}
_PARTS = {
    "Y": r"(?P<Y>(?:1[5-9]|2\d)\d\d|9999)",
    "C": r"(?P<Y>(?:19|20)\d\d)",  # with no day, only a recent year tells a date from a code
    "y": r"'?(?P<y>\d\d)",
    "m": r"(?P<m>\d\d?)",
    "b": rf"(?P<m>{'|'.join(_NUMBERS)})\.?",
    "d": r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?",
    "_": r"(?:[-/]|,? ?|\ of\ )",
}
# Each way to write a day, with the orders in which it is one, or none if it is in no doubt.
_DAYS = (
    (r"(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)", ()),
    (r"<Y>(?P<mark>[-/.]) ?<m>(?P=mark) ?<d>", ()),
    (r"<Y> ?[年년] ?<m> ?[月월](?: ?<d> ?[日일])?", ()),
    (r"(?P<era>令和|平成|昭和)(?P<reign>\d\d?|元)年<m>月(?:<d>日)?", ()),
    (r"<d><_><b><_><Y>", ()),
    (r"<b><_><d>(?:[-/]|, ?| )<Y>", ()),
    (r"<Y><_><b>(?:<_><d>)?", ()),
    (r"<d><_><b><_><y>", ()),
    (r"<b><_><d>(?:[-/]|, ?| )<y>", ()),
    (r"<C>[-/](?P<m>\d\d)", ()),
    (r"<C>/<m>", ()),
    (r"<m>[-/]<C>", ()),
    (r"<b><_><C>", ()),
    (r"<b> ?'<y>", ()),
    (r"<C>[- ]?q(?P<q>[1-4])", ()),
    (r"q(?P<q>[1-4])[-/ ]?<C>", ()),
    (r"(?P<G>\d{4})-w(?P<V>\d\d)", ()),
    (r"(?P<Y>\d{4})-(?P<m>\d\d)-(?P<d>\d\d)/(?P<end>\d{4}-\d\d-\d\d)", ()),  # a week, as pandas writes it
    (r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?<Y>", ("dmy", "mdy")),
    (r"(?P<first>\d\d?)(?P<mark>/)(?P<second>\d\d?)/(?P<third>\d\d?)", ORDERS),
    (r"(?P<first>\d\d)(?P<mark>[-.])(?P<second>\d\d)(?P=mark)(?P<third>\d\d)", ORDERS),  # unlike the version 10.2.1
    (r"<b>(?P<mark>-)<y>", ORDERS),  # a spreadsheet's Jan-26, which may also be a day with no year
)
# The year before the first of each era.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}
# With a month's name in another language, which is not read, but is no label either.
_FOREIGN = r"\d\d?\.? (?:de )?[^\W\d]{3,}\.? (?:de )?(?:19|20)\d\d"
# As in "Sat Jan 3 10:00:00 2026".
_LATE_YEAR = r" (\d\d:\d\d:\d\d(?: [+-]\d{4}| utc| gmt)?) (\d{4})\b"
# Two digits from 69 on are of the 1900s, and up to 39 of the 2000s. Those between may be either.
_LAST_SURE_YEAR = 2039
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([月火水木金土日]\)$"
_CLOCK = (
    r"(?P<before>午前|午後)?(?P<hour>\d\d?)(?:[:時](?P<minute>\d\d)分?(?::?(?P<second>\d\d(?:[.,]\d+)?)秒?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?:(?P<hours>[+-]\d\d?):?(?P<minutes>\d\d)?)?"
)
_CLOCK_STARTS = (
    r"(?:,? (?:at )?|(?<=\d)t|(?<=日))(?=(?:午前|午後)?\d\d?(?:[:時]| ?[ap]\.?m))"
    r"|(?<=^\d{4}-\d\d-\d\d)[t ](?=\d\dz?$)"  # an hour alone
)
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.,+Z-]+)?"
_PACKED = r"\b(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)"  # as in 20260103T1015

# The place of a cell, for an error.
Locate = Callable[[str], str]


class Dates(NamedTuple):
    """A date, a time or None for each cell. `spelling`, such as "d.m.y", lets a later cell be read alike."""

    values: list[Any]
    spelling: str = ""


class Day(NamedTuple):
    """The date that some text is in each order that makes it one. Where the order matters, `mark` parts its numbers.

    `is_period`: it names a month, a quarter or the like. `is_short`: its year has two digits.
    """

    dates: dict[str, dt.date]
    mark: str = ""
    is_period: bool = False
    is_short: bool = False


def is_gap(text: str) -> bool:
    return text.strip().lower() in _GAPS


def day_of(text: str) -> Day:
    """Of a cell, whatever its clock time."""
    return _day(_parted([text])[0][0])


def are_dates(texts: Collection[str]) -> bool:
    """Whether most of these are dates. 2010-11 and 2011-12 are rather seasons."""
    seasons = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts)
    if all(x and (int(x[1]) + 1) % 100 == int(x[2]) for x in seasons):
        return False
    return 2 * sum(bool(_day(x).dates or re.fullmatch(_FOREIGN, x)) for x in _parted(list(texts))[0]) > len(texts)


def read_dates(texts: Sequence[str], at: Locate, order: str | None = None, spelling: str = "") -> Dates:
    """Distinct cells, in the `order` given, else as in an earlier table's `spelling`, else in the one all allow."""
    if all(map(re.compile(_ISO).fullmatch, texts)):
        with suppress(ValueError):
            return Dates(list(map(dt.datetime.fromisoformat, texts)))
    if all(re.fullmatch(r"[12]\d{3}", text) for text in texts):  # as a Period of a year is written
        return Dates([dt.datetime(int(text), 1, 1) for text in texts])
    starts, ends = _parted(texts)
    examples = dict(zip(reversed(starts), reversed(texts), strict=True))
    days = {start: _day(start) for start in dict.fromkeys(starts) if start not in _GAPS}
    clocks = {end: _clock(end) for end in dict.fromkeys(ends)}
    odd = [examples[x] for x, day in days.items() if not day.dates]
    if odd := odd or [text for text, end in zip(texts, ends, strict=True) if clocks[end] is None]:
        raise JigoError(
            f"{at(odd[0])}: {shown(odd[0])} is not a date such as 2026-01-31, or a time such as 2026-01-31 14:30+09:00."
            " Correct it, or leave it empty."
        )
    periods = [[examples[x] for x, day in days.items() if day.is_period == each] for each in (True, False)]
    if all(periods):
        rare, usual = (each[0] for each in sorted(periods, key=len))
        raise JigoError(f"{at(rare)}: of {shown(rare)} and {shown(usual)}, only one names a day. Write them alike.")
    open_days = {examples[start]: day for start, day in days.items() if day.mark}
    order, spelling = _order(open_days, at, order, spelling) if open_days else (ORDERS[0], "")
    dates: dict[str, Any] = {start: day.dates[order] for start, day in days.items()}
    for start, date in dates.items():
        if date.year > _LAST_SURE_YEAR and days[start].is_short:
            cell, years = examples[start], f"{date.year - 100} or {date.year}"
            raise JigoError(f"{at(cell)}: {shown(cell)} could be in {years}. Write its year with four digits.")
    times: dict[str, Any] = clocks
    combine = dt.datetime.combine
    return Dates(
        [combine(dates[x], times[end]) if x in dates else None for x, end in zip(starts, ends, strict=True)], spelling
    )


def days_of(times: Sequence[Any]) -> NDArray[np.float64]:
    """Dates or times, all zoned or none, as days since 1970, with NaN for None."""
    is_zoned = getattr(next(filter(None, times), None), "tzinfo", None)
    start = dt.datetime(1970, 1, 1, tzinfo=dt.UTC if is_zoned else None)
    day, first = dt.timedelta(1), start.date()
    return np.array([x and (x - (first if type(x) is dt.date else start)) / day for x in times], float)


def _parted(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The day and the clock time of each, in lower case and with single spaces."""
    tidy = as_seen("\0".join(texts)).lower()
    tidy = re.sub(_LATE_YEAR, r" \2 \1", " ".join(tidy.split()))
    cells = (re.sub(_PACKED, r"\1-\2-\3t\4:\5", tidy) if "t" in tidy else tidy).split("\0")
    if len(cells) != len(texts):
        return ["?"] * len(texts), [""] * len(texts)
    search, starts, ends = re.compile(_CLOCK_STARTS).search, [], []
    for cell in map(str.strip, cells):
        found = search(cell, 6)
        starts.append(cell[: found.start()] if found else cell)
        ends.append(cell[found.end() :] if found else "")
    return starts, ends


def _day(text: str) -> Day:
    text = re.sub(_WEEKDAY, "", text)
    for pattern, orders in _PATTERNS if len(text) < 40 else ():
        if match := re.fullmatch(pattern, text):
            fields = {key: value for key, value in match.groupdict().items() if value}
            mark, is_short = fields.pop("mark", ""), "y" in fields or "third" in fields
            if not orders:
                date = _date(fields)
                return Day(dict.fromkeys(ORDERS, date) if date else {}, "", "d" not in fields, is_short)
            numbers = [fields.pop(key) for key in ("first", "second", "third") if key in fields]
            dates = {order: x for order in orders if (x := _date(fields | dict(zip(order, numbers, strict=False))))}
            return Day(dates, mark, not numbers, is_short)
    return Day({})


_PATTERNS = [(re.sub(r"(?<!P)<(\w)>", lambda x: _PARTS[x[1]], pattern), orders) for pattern, orders in _DAYS]


def _date(fields: dict[str, str]) -> dt.date | None:
    """The fields are named by the codes of `strptime`, but for a quarter, an era and the end of a week."""
    fields = fields | {"u": "1"} if "V" in fields else dict(fields)
    month = str(3 * int(fields.pop("q")) - 2) if "q" in fields else fields.get("m")
    if month:
        fields["m"] = _NUMBERS.get(month, month)  # %b would depend on the locale
    if "era" in fields:
        fields["Y"] = str(_ERAS[fields.pop("era")] + int(fields.pop("reign").replace("元", "1")))
    end = fields.pop("end", None)
    try:
        date = dt.datetime.strptime(" ".join(fields.values()), " ".join(f"%{code}" for code in fields)).date()
    except ValueError:
        return None
    return date if not end or end == str(date + dt.timedelta(6)) else None


def _clock(text: str) -> dt.time | None:
    if not (x := re.fullmatch(_CLOCK, text or "0")):
        return None
    hour = int(x["hour"])
    if half := x["half"] or x["before"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (half in ("p", "午後"))
    zone = f"{x['hours'][0]}{x['hours'][1:]:0>2}:{x['minutes'] or '00'}" if x["hours"] else "Z" * bool(x["utc"])
    try:
        return dt.time.fromisoformat(f"{hour:02}:{x['minute'] or '00'}:{x['second'] or '00'}{zone}")
    except ValueError:
        return None


def _order(days: dict[str, Day], at: Locate, given: str | None, earlier: str) -> tuple[str, str]:
    """The one order of these cells, and their spelling if they settle it."""
    first, mark = next((text, day.mark) for text, day in days.items())
    known = given or (earlier[::2] if {day.mark for day in days.values()} == {earlier[1:2]} else "")
    orders = [known] if known else list(ORDERS)
    why = "" if given else ", as in the fit"
    for text, day in days.items():
        if not (left := [order for order in orders if order in day.dates]):
            remedy = f"If the whole table is written so, use {option('dates', next(iter(day.dates)), 'data')}."
            raise JigoError(
                f"{at(text)}: {shown(text)} is no date in the order {orders[0]!r}{why}. "
                f"{remedy if known else 'Write all the dates in one order.'}"
            )
        orders, why = left, why if left == orders else f", which {shown(text)} needs"
    readings = {order: [day.dates[order] for day in days.values()] for order in orders}
    if len(orders) > 1 and "ymd" in orders and _end_in_years(readings[orders[0]], readings["ymd"]):
        orders.remove("ymd")
    if len(orders) == 1:
        return orders[0], mark.join(orders[0])
    if all(day.is_period for day in days.values()):
        raise JigoError(
            f"{at(first)}: {shown(first)} could be a month of {readings['dmy'][0].year}, or a day with no year. "
            f"For months, use {option('dates', 'dmy', 'data')}. Otherwise add the year."
        )
    for text, day in days.items():
        if len(meanings := {day.dates[order]: order for order in orders}) > 1:
            ways = ", and ".join(f"for {date} use {option('dates', x, 'data')}" for date, x in meanings.items())
            raise JigoError(f"{at(text)}: in {shown(text)}, the day and the month cannot be told apart: {ways}.")
    return orders[0], ""


def _end_in_years(dates: list[dt.date], year_first: list[dt.date]) -> bool:
    """13/01/26, 14/01/26, … are days of 2026, and not each a year apart. A last 01 may be the first of each month."""
    is_close = 4 * (max(dates) - min(dates)) < max(year_first) - min(year_first)
    return is_close and any(date.day != 1 for date in year_first)
