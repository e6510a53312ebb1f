"""Rows that only add up others: one rule, for a table of any format and size. docs/files.md states it."""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from jigo.errors import JigoError
from jigo.memory import memory_limit
from jigo.tables.cells import shown
from jigo.tables.rules import option
from jigo.tables.spellings import label_text, readings

_WORD = r"(grand|sub|sous)?-?tota(ls?|al|le|ux)|sum|(zwischen|gesamt)?summe|gesamt(ergebnis)?"
# A label that names a total, and one that a total may have. Unless it is blank, the latter has one of the STEMS.
_NAME = rf"({_WORD}|[総小合中总]*[計计]):?"
_HINT = rf"(?<![a-z])({_WORD})(?![a-z])|[計计](?!\w)|^(all|overall)\b|^全[体国店社]"
STEMS = ("tota", "sum", "gesamt", "計", "计", "all", "全")
_MAY_BE_DATA = ("total", "sum")  # an oil company, a statistic
# The odds against chance that sums must reach: beside such a label, and beside any other in the first or last row.
HINTED, UNHINTED = 20, 100
DEEPEST = 5
# The share by which a sum of fractions may be off beside such a label, since a report rounds its cells.
ROUNDING = 5e-4
# In rows: the start of a table, which shows what is usual in it, and how often a usual label occurs there.
HEAD, USUAL = 4096, 10
BYTES_PER_CELL = 50

Numbers = Mapping[str, np.ndarray]


class Texts(NamedTuple):
    """Row i has the label `texts[codes[i]]`. A missing one is blank."""

    codes: np.ndarray
    texts: Sequence[str]

    def counts(self) -> dict[str, int]:
        return dict(zip(self.texts, np.bincount(self.codes).tolist(), strict=True))


class Total(NamedTuple):
    row: int
    column: str
    label: str
    summed: Sequence[str] = ()


def texts_of(cells: Iterable[Any]) -> Texts:
    positions: dict[str, int] = {}
    codes = [positions.setdefault(label_text(cell), len(positions)) for cell in cells]
    return Texts(np.array(codes, np.intp), list(positions))


def hints(labels: Collection[str]) -> np.ndarray:
    """Whether each is one that a total may have."""
    text = "\n".join(labels).lower()
    stems = [stem for stem in STEMS if stem in text]  # since the pattern is slow
    found = (not x or (any(stem in x.lower() for stem in stems) and re.search(_HINT, x.lower())) for x in labels)
    return np.fromiter(found if stems else map(operator.not_, labels), bool, len(labels))


def is_named(label: str) -> bool:
    return bool(re.fullmatch(_NAME, "".join(label.lower().split())))


def suspects(cells: Iterable[str | None], counts: Mapping[str, int]) -> bool:
    """Whether a row with one of these labels could be a total, given the `counts` of the labels in the first rows."""
    labels = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
    return any(counts.get(x, 0) < USUAL for x in compress(labels, hints(labels)))


def usual_size(head: np.ndarray) -> float:
    """That of 99 in 100 of a column's first numbers. A column of 0 and 1 has no large number."""
    head = np.nan_to_num(head, posinf=0, neginf=0)
    return 1.0 if np.isin(head, (0, 1)).all() else float(np.quantile(abs(head), 0.99))


def require_room(rows: int, columns: int, path: str | None) -> None:
    """The rule needs whole columns."""
    if rows > HEAD and rows * columns * BYTES_PER_CELL > memory_limit():
        raise JigoError(
            f"{path or 'The data'} may have rows of totals, and is too large to check in this machine's memory. "
            f"If it has none, use {option('totals', 'keep', 'path' if path else 'data')}."
        )


def other_labels(width: int, wanted: Collection[int], holds_numbers: Callable[[int], bool]) -> list[int]:
    """The places where a total may be labelled besides the keys: the first column, and three more of no numbers."""
    texts = (at for at in range(1, width) if at not in wanted and not holds_numbers(at))
    return [0] * (0 not in wanted) + list(islice(texts, 3))


def settled(
    found: Sequence[Total], totals: str | None, path: str | None, unit: str, number: Callable[[int], int]
) -> str:
    """What `totals`, the option of `read`, drops, in words. Without it, they are refused."""
    if totals is None:
        row, column, label, summed = found[0]
        why = f", since it is the sum of other rows in {' and '.join(map(repr, summed))}" * bool(summed)
        drop, keep = (option("totals", each, "path" if path else "data") for each in ("drop", "keep"))
        raise JigoError(
            f"{path or 'The data'}, {unit} {number(row)}, column {column!r}: {shown(label)} looks like a row of totals"
            f"{why}. To leave such rows out, use {drop}. If it is data, use {keep}."
        )
    s, places = "s" * (len(found) > 1), ", ".join(str(number(each.row)) for each in found[:10])
    return f"{len(found):,} row{s} of totals ({unit}{s} {places}{', ...' * (len(found) > 10)})"


def summable(numbers: Numbers) -> list[str]:
    """The columns of counts, or else all. Beside counts, a total's other numbers are often averages."""
    counts = [name for name, x in numbers.items() if not ((x < 0) | (x > np.floor(x))).any()]
    return counts or list(numbers)


def totals_in(labels: Mapping[str, Texts], numbers: Numbers, keys: Collection[str], files: int) -> list[Total]:
    """In the order of their rows. The table is one of so many `files`, each of which is a further try for chance.

    A table in no file may be one of thousands that a program makes, so there a total's label must hint at it.
    """
    if not labels or (rows := len(next(iter(labels.values())).codes)) <= 2:
        return []
    names = summable(numbers)
    values = np.array([numbers[name] for name in names], float).reshape(-1, rows)
    hinted = {name: hints(each.texts) for name, each in labels.items()}
    owners: dict[int, str] = {}
    for _ in range(DEEPEST):  # with the subtotals gone, those above them add up
        sums, known = _Sums(values, list(owners)), len(owners)
        for name, column in labels.items():
            counts = np.bincount(column.codes, minlength=len(column.texts))
            found = [*_named(column, counts, hinted[name], name in keys, sums)]
            if names and hinted[name].any():
                found += _hinted(column, counts, hinted[name], sums)
            for row in (0, rows - 1) if names and (name in keys or not keys) else ():
                label = column.texts[code := column.codes[row]]
                is_own = counts[code] == 1 and (name in keys or not label or not readings(label))
                odds = 1 if hinted[name][code] else UNHINTED * files
                if is_own and odds and sums.of_the_rest(np.array([row])) >= math.log(odds):
                    found.append(row)
            owners = dict.fromkeys(found, name) | owners
        if len(owners) == known:
            break

    def total(row: int) -> Total:
        label = (column := labels[owners[row]]).texts[column.codes[row]]
        summed = [name for name, x in zip(names, values[:, row], strict=True) if np.isfinite(x)]
        return Total(row, owners[row], label, [] if is_named(label) else summed)

    return [total(row) for row in sorted(owners)]


class _Sums:
    """Sums over runs of rows, less the totals found so far. Its evidence is the log of the odds against chance."""

    def __init__(self, values: np.ndarray, found: list[int]) -> None:
        self.values, self.rows = values, values.shape[1]
        self.is_found = np.zeros(self.rows, bool)
        self.is_found[found] = True
        self.terms = np.where(np.isfinite(values) & ~self.is_found, values, 0)
        self._has_fractions = (self.terms % 1).any(1, keepdims=True)
        self.is_filled = np.asarray(self.terms.any(0))
        self.whole, self._slack = self.terms.sum(1, keepdims=True), 1e-14 * abs(self.terms).sum(1, keepdims=True)

    def _equal(self, own: np.ndarray, theirs: np.ndarray, rounding: float) -> np.ndarray:
        slack = self._slack + rounding * self._has_fractions * abs(theirs)
        return np.asarray(((abs(own - theirs) <= slack) | np.isnan(own)).all(0) & np.isfinite(own).any(0))

    @staticmethod
    def _evidence(own: np.ndarray) -> np.ndarray:
        """A sum hits a number by chance about once in as many tries as it has units of its last decimal place."""
        cents = (100 * abs(np.nan_to_num(own, posinf=0, neginf=0))).round()
        units = np.where(cents % 10, cents, np.where(cents % 100, cents / 10, cents / 100))
        return np.log(np.maximum(units, 1)).sum(0)

    def of_the_rest(self, rows: np.ndarray, rounding: float = 0) -> float:
        """The evidence that these rows together add up the others, at one level or at two."""
        own, filled = self.terms[:, rows].sum(1, keepdims=True), self.is_filled[rows].sum()
        rest, own = self.whole - own, np.where(np.isnan(self.values[:, rows]).all(1, keepdims=True), np.nan, own)
        is_sum = self._equal(own, rest, rounding)[0] or (filled > 2 and self._equal(own, 2 * rest, rounding)[0])
        return self._evidence(own)[0] if is_sum and 0 < 2.5 * filled <= self.is_filled.sum() else -math.inf

    def of_a_run(self, rows: np.ndarray) -> np.ndarray:
        """The evidence that each adds up a run above or below it, which ends at another of them or at a total."""
        running = np.pad(self.terms.cumsum(1), ((0, 0), (1, 0)))
        filled, own = np.pad(self.is_filled.cumsum(), (1, 0)), self.values[:, rows]
        evidence, best = self._evidence(own), np.full(len(rows), -np.inf)
        every, unfound = np.union1d(rows, np.flatnonzero(self.is_found)), rows[~self.is_found[rows]]
        for bounds, step in ((every, 1), (every, 2), (unfound, 1), (rows[:0], 1)):
            bounds = np.concatenate([[-1], bounds, [self.rows]])
            above = bounds[np.maximum(bounds.searchsorted(rows) - step, 0)]
            below = bounds[np.minimum(bounds.searchsorted(rows, "right") + step - 1, len(bounds) - 1)]
            for start, end in ((above + 1, rows), (rows + 1, below)):
                is_sum = self._equal(own, running[:, end] - running[:, start], ROUNDING) & (end > start)
                best = np.maximum(best, np.where(is_sum, evidence * (filled[end] - filled[start] > 1), -np.inf))
        return best


def _named(column: Texts, counts: np.ndarray, hinted: np.ndarray, is_key: bool, sums: _Sums) -> Iterator[int]:
    """The rows that are called totals. A name that data may have too must stand alone, or beside large numbers."""
    for code in (code for code in np.flatnonzero(hinted & (counts > 0)).tolist() if is_named(column.texts[code])):
        rows, sizes = np.flatnonzero(mask := column.codes == code), abs(sums.terms)
        is_alone = len(rows) == 1 and (is_key or rows[0] in (0, sums.rows - 1))
        is_large = len(sizes) and not mask.all() and (sizes[:, mask].mean(1) > 1.5 * sizes[:, ~mask].mean(1)).all()
        if is_alone or (is_key and is_large) or column.texts[code].lower() not in _MAY_BE_DATA:
            yield from rows.tolist()


def _hinted(column: Texts, counts: np.ndarray, hinted: np.ndarray, sums: _Sums) -> Iterable[int]:
    """The rows of a label stand or fall together, so a shop called Total Wine is cleared by its other rows.

    Labels that occur once, such as East Total and West Total, are judged as one.
    """
    is_blank = np.array(column.texts, object) == ""
    for kind in (hinted & is_blank, hinted & ~is_blank):
        if not len(rows := np.flatnonzero(kind[column.codes])):
            continue
        if (new := rows[~sums.is_found[rows]]).size and sums.of_the_rest(new, ROUNDING) >= math.log(HINTED):
            yield from new.tolist()
            continue
        groups = np.where(counts[column.codes[rows]] > 1, column.codes[rows] + 1, 0)
        evidence = sums.of_a_run(rows)
        is_hit = (evidence >= 0) | sums.is_found[rows]
        score = np.bincount(groups, np.where(is_hit, np.maximum(evidence, 0), -math.log(HINTED)))
        are_most = np.bincount(groups, 2.0 * is_hit - 1) > 0
        is_sure = are_most & (score >= math.log(HINTED))
        # The total of a single row is no evidence, but goes with the others.
        yield from rows[is_hit & are_most[groups] & is_sure.any()].tolist()
