"""Dates in a formula's arithmetic, where they are days since 1970 and compare only with dates."""

from __future__ import annotations

from dataclasses import replace

from jigo.errors import JigoError
from jigo.formula.rows import Readings
from jigo.formula.syntax import Node
from jigo.formula.transforms import COMPARISONS
from jigo.tables import Kind, Reading, comparable
from jigo.tables.dates import days_of

# The days since 1970 of the years 1978 to 2079. Outside them lie 2025, 20250315 and a spreadsheet's 45731.
_LIKELY_DAYS = (3_000, 40_000)


def with_dates(node: Node, readings: Readings) -> Node:
    """With each date that it writes as text, beside a column of dates, turned into days."""
    args = [with_dates(arg, readings) for arg in node.args]
    if len(args) == 2 and (node.op in COMPARISONS or node.op == "-"):
        for own, other in ((0, 1), (1, 0)):
            if reading := _dates_in(node.args[own], readings):
                args[other] = _beside(node, node.args[own].columns()[0].value, reading, other, args[other], readings)
    return replace(node, args=tuple(args))


def _beside(node: Node, name: str, reading: Reading, side: int, other: Node, readings: Readings) -> Node:
    if _is_text(other):
        try:
            return replace(other, value=float(days_of([comparable(other.value, reading, name)])[0]))
        except JigoError as error:
            raise other.error(str(error)) from None
    theirs = _dates_in(node.args[side], readings)
    if theirs and theirs.holds != reading.holds:
        raise node.error(
            f"{name} holds {reading.holds}, but the other side {theirs.holds}. Give both a zone, or neither."
        )
    is_days = (
        other.op == "value" and isinstance(other.value, int | float) and _LIKELY_DAYS[0] < other.value < _LIKELY_DAYS[1]
    )
    if node.op != "-" and not theirs and not is_days:
        raise node.error(f'{name} holds dates, which compare only with dates. Quote one, as in {name} >= "2025-03-15".')
    return other


def _dates_in(node: Node, readings: Readings) -> Reading | None:
    """How its dates were read, if it gives dates: as a column does, and one that some days are added to."""
    if node.op == "column":
        reading = readings[node.value] or Reading(Kind.TIMES)
        return reading if reading.holds_times else None
    if not (node.op in ("+", "-") or node.calls("I")):
        return None
    found = [_dates_in(arg, readings) for arg in node.args]
    if node.op == "-" and (found[-1] or _is_text(node.args[-1])):
        return None
    return next(filter(None, found), None)


def _is_text(node: Node) -> bool:
    return node.op == "value" and isinstance(node.value, str)
