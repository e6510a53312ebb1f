"""What a column of text holds: the one place where that is decided."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from jigo.errors import JigoError
from jigo.tables.cells import as_seen, shown
from jigo.tables.columns import Coded, line_of, place_in
from jigo.tables.kinds import Kind, Reading
from jigo.tables.labels import Labels, alike, check_alike, loosely
from jigo.tables.rules import Rules, option

# So many distinct cells, spread over all, say what most of a column is.
SAMPLE = 200
# Every date starts so, and a column of names is passed over with no parser loaded.
_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
_START = rf"(?i)\s*(?:(?:q|[令平昭].)?[\d元]...|(?:{_NAMES}).*\d)"
_UNITS = (
    r"%|‰|°[CF]?|[mkμ]?g|[KM]g|KG|[kcmμn]?m[23]?|[mc]?[lL]|lbs?|oz|ft|in|mi|ms|s|secs?|mins?|h|hrs?|d|days?|wks?|yrs?|y"
    r"|[kKM]|bn|[kKMGT]B|[kMG]?Wh?|[kMG]?Hz|kcal|km/h|m/s|mph|pcs|pts?|px|ppm|[歳才個人件回分秒点枚本台万]|時間|[千万億]円"
)
_MEASURE = r"[-+−(▲△]?[$€£¥]?([+-]?\d[\d,.]*)( ?)((?:[^\W\d]|[%‰°/])+[23]?)\.?\)?"


def kind_of_text(column: Coded, name: str, rules: Rules) -> Kind:
    """Times of any kind are DATES here. What is of no kind for sure is an error."""
    from jigo.tables.dates import are_dates, day_of, is_gap
    from jigo.tables.durations import is_past_a_clock, is_span
    from jigo.tables.spellings import WORDS, is_text, readings

    texts = sorted(x for x in column.categories if isinstance(x, str))
    sample = [x.strip() for x in texts[:: len(texts) // SAMPLE + 1] if not is_gap(x)]
    if not any(character.isdigit() for text in sample for character in text):
        return Kind.LABELS
    if are_dates(sample):
        return Kind.LABELS if rules.dates == "text" else Kind.DATES
    if 2 * sum(map(is_span, sample)) > len(sample):
        if any(map(is_past_a_clock, texts)):
            return Kind.DURATIONS
        raise JigoError(
            f"Column {name!r} holds durations or times of day, such as {shown(sample[0])} "
            f"({line_of(column, sample[0])}). Write them as numbers of one unit, such as days or seconds. "
            f"If they are labels, write C({name}) in a formula."
        )
    if (found := _unit(sample)) and day_of(f"{found[1]} 2000").dates:
        raise JigoError(
            f"Column {name!r} holds days with no year, such as {shown(found[1])} ({line_of(column, found[1])}). "
            f"Add the year. If they are labels, write C({name}) in a formula."
        )
    if found:
        raise JigoError(
            f"Column {name!r} holds numbers with the unit {found[0]!r}, such as {shown(found[1])} "
            f"({line_of(column, found[1])}). Write plain numbers, all in one unit. "
            f"If they are labels, write C({name}) in a formula."
        )
    if is_text(sample) or any(re.fullmatch(r"0\d+", x) for x in texts if x[:1] == "0"):
        return Kind.LABELS
    # Where there are types, 1, 2, 3 were made text in order to be labels.
    others = (x for x in map(str.strip, texts) if not x.removeprefix("-").isdecimal() and x.lower() not in WORDS)
    return Kind.NUMBERS if any(map(readings, others)) else Kind.LABELS


def _unit(texts: Sequence[str]) -> tuple[str, str] | None:
    """The unit of most of the cells, and one that has it. 2B, 4G, 3rd and the age band 30s are codes."""
    cells = {as_seen(text): text for text in texts}
    found = [x for text in cells if (x := re.fullmatch(_MEASURE, text))]
    found = [] if all(re.fullmatch(r"\d*0(s|代|歳代)", x[0]) for x in found) else found
    uses = Counter(x[3].lower().removesuffix("s") for x in found)
    measures = [
        x
        for x in found
        if re.fullmatch(_UNITS, x[3])
        or "." in x[1]
        or (x[3] not in ("st", "nd", "rd", "th") and uses[x[3].lower().removesuffix("s")] > (1 if x[2] else 12))
    ]
    plain = sum(bool(re.fullmatch(r"[\d,.]+", text)) for text in texts)
    return (
        (measures[0][3], cells[measures[0].string]) if measures and 2 * (len(measures) + plain) > len(texts) else None
    )


def as_dates(column: Coded, name: str, rules: Rules, earlier: Reading | None, must: bool) -> tuple[Coded, str] | None:
    """The text as dates, and their spelling. Unless it `must` be dates, text that is not surely so gives None."""
    texts = [x for x in column.categories if isinstance(x, str)]
    if not must and (rules.dates == "text" or not any(re.match(_START, x) for x in texts[:8])):
        return None
    from jigo.tables.dates import ORDERS, are_dates, is_gap, read_dates

    if not must and not are_dates([x for x in texts[:8] if not is_gap(x)]) and not _shows_months(texts):
        return None
    order = rules.dates if rules.dates in ORDERS else None
    try:
        dates = read_dates(texts, lambda x: place_in(column, name, x), order, earlier.spelling if earlier else "")
    except JigoError as error:
        if earlier and earlier.holds_times:
            raise JigoError(f"{error} The column held dates in the fit.") from None
        if must or order:
            raise JigoError(f"{error} If these are labels, use {option('dates', 'text', 'data')}.") from None
        return None
    values = iter(dates.values)
    cells = [next(values) if isinstance(x, str) else x for x in column.categories]
    return replace(column, categories=cells), dates.spelling


def _shows_months(texts: Sequence[str]) -> bool:
    """Whether a column that begins like seasons, 2010-11, goes on otherwise."""
    from jigo.tables.dates import are_dates

    return bool(re.fullmatch(r"\d{4}[-/]\d\d", texts[0])) and are_dates(texts[:SAMPLE])


def spelt_once(column: Coded, name: str, rules: Rules, known: Labels) -> Coded:
    """With labels that differ only in case, spaces or width merged, or else refused. The `known` ones stay apart."""
    if rules.labels == "keep":
        return column
    texts = [x for x in column.categories if isinstance(x, str)]
    unseen = known.lacking(texts)
    if not unseen or not (groups := alike([*known, *unseen])):
        return column
    used, spellings = set(column.used()), dict[str, str]()
    for group in groups:
        old, new = [x for x in group if x in known], sorted((x for x in group if x not in known), key=_untidiness)
        if rules.labels != "merge" or len(old) > 1:
            check_alike(old, [x for x in new if x in used], name)
        else:
            spellings |= dict.fromkeys(new, (old or new)[0])
    return replace(column, categories=[spellings.get(x, x) if isinstance(x, str) else x for x in column.categories])


def _untidiness(text: str) -> tuple:
    """By the text alone, so that the order of the rows does not choose the spelling: Nara before NARA and nara."""
    tidy = " ".join(as_seen(text).replace("\0", "").split())
    return text != tidy, text.isupper() or text.islower(), len(loosely(text)) - len(text), text
