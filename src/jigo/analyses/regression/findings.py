"""A regression's reading: how much the response changes with each predictor, on its own scale, the clearest first.

Where a coefficient is that change, it is read directly. Any other predictor is read by its average effect.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from jigo.analyses.regression.effects import average, effect, is_smooth, levels_of, numbers_in, quantiles_of
from jigo.analyses.wording import interval_text, percent
from jigo.display import format_number
from jigo.formula.design import DesignColumn
from jigo.formula.expansion import Terms
from jigo.formula.syntax import Node
from jigo.planner import listed
from jigo.posterior.quantity import Quantity

if TYPE_CHECKING:
    from jigo.analyses.regression.regression import Regression

MOST_READ = 3
# A sentence has two or three digits, for which a small sample of rows and a few points along a curve are enough.
SAMPLE, POINTS = 2000, 15
# The highest and the lowest of a curve's points differ by chance, so they must be this many sds apart.
CLEAR_CURVE = 3


class Change(NamedTuple):
    """A median and its interval. `kind` is "difference", "points" for one of chances, or "ratio"."""

    figures: tuple[float, float, float]
    kind: str
    prob: float

    @property
    def is_clear(self) -> bool:
        return not self.figures[1] <= (self.kind == "ratio") <= self.figures[2]

    def words(self) -> tuple[bool, str, str]:
        """Whether it is a rise, its size, and its interval, both as sizes in that direction."""
        is_ratio, figures = self.kind == "ratio", np.array(self.figures)
        is_rise, is_multiple = figures[0] > is_ratio, is_ratio and figures[0] > 3
        sizes = figures if is_multiple else (figures - is_ratio) * (1 if is_rise else -1)
        show: Callable[..., str] = percent if is_ratio and not is_multiple else format_number
        sizes = sizes * (100 if self.kind == "points" else 1)
        middle, *ends = (show(x, abs(sizes[2] - sizes[1])) for x in (sizes[0], *sorted(sizes[1:])))
        unit = " times" if is_multiple else " points" * (self.kind == "points")
        return bool(is_rise), middle + unit, f"({interval_text(self.prob, *ends)})"

    def of_step(self, cause: str, subject: str) -> str:
        is_rise, size, interval = self.words()
        if size.endswith("times"):
            return f"{cause} goes with {subject} {size} as high {interval}."
        return f"{cause} goes with a {'rise' if is_rise else 'fall'} of {size} in {subject} {interval}."

    def of_pair(self, name: str, one: Any, other: Any, subject: str) -> str:
        is_rise, size, interval = self.words()
        relation = "as high as" if size.endswith("times") else "above" if is_rise else "below"
        return f"For {subject}, {name} {one} is {size} {relation} {other} {interval}."


class Finding(NamedTuple):
    """`clarity` is in sds. `sentence` costs more, and gives None if the effect turns out to be uncertain."""

    name: str
    clarity: float
    sentence: Callable[[], str | None]


class Findings:
    def __init__(self, fit: Regression, rows: list[dict[str, Any]]) -> None:
        """`rows` are those of its table of coefficients."""
        self._fit, self._prob, formula = fit, fit.options["prob"], fit.formula
        self._clarity = {row["term"]: abs(row["estimate"]) / (row["sd"] or math.inf) for row in rows}
        self._kind = {"identity": "difference", "log": "ratio"}.get(fit.link, "points")
        self._subject = f"the chance of {fit.response}" if fit.family.holds in ("flags", "trials") else fit.response
        # A difference in log(y) is a ratio in y, though only in its median where the spread moves too.
        self._is_logged = fit.link == "identity" and formula.response.calls("log")
        self._is_logged = self._is_logged and formula.response.args[0].op == "column"
        if self._is_logged:
            self._subject = "the typical " * bool(formula.second) + formula.response.args[0].name
        self.has_averages, self._found = False, list[Finding]()
        # Under a log link, the other parameters may move the mean too.
        others = {x.value for side in formula.second.values() for x in _columns(side)} if fit.link == "log" else set()
        is_direct = fit.link in ("identity", "log")
        left = (
            self._direct(formula.terms, "", self._subject, self._kind, others) if is_direct else _columns(formula.terms)
        )
        calls = formula.calls.values()
        unread = [x for term in calls for x in term.keys if term.is_process and (x == term.by or not term.is_read)]
        left = [x for x in left if not any(x is each for each in unread)]
        for name in dict.fromkeys(x.value for x in left if fit.is_whole):
            if fit.predictors[name]["role"] == "predictor":
                self._found.append(Finding(name, self._clarity_of(name), partial(self._averaged, name)))
        self._count = len(self._found)
        for name, side in formula.second.items():
            self._direct(side, f"{name}:", fit.family.extras[name].words, "ratio", set())

    def sentences(self) -> list[str]:
        """Those about the mean come first."""
        said, more, unclear, least = list[str](), 0, list[str](), ndtri((1 + self._prob) / 2)
        for part in (self._found[: self._count], self._found[self._count :]):
            for rank, finding in enumerate(sorted(part, key=lambda x: -x.clarity)):
                if rank >= MOST_READ and finding.clarity > least:
                    more += 1
                elif rank < MOST_READ and (text := finding.sentence()):
                    said.append(text)
                else:
                    unclear.append(finding.name)
        said += [f"{more} more {'matters' if more == 1 else 'matter'} too."] * bool(more)
        if unclear:
            names = listed(unclear) if len(unclear) <= MOST_READ else f"{len(unclear)} predictors"
            said.append(f"The direction is uncertain for {names}.")
        return said

    def __len__(self) -> int:
        return self._count

    def _direct(self, side: Terms, prefix: str, subject: str, kind: str, others: set[str]) -> list[Node]:
        """Takes each term whose coefficients say it all, and gives the columns of the rest."""
        fit, by_term, left = self._fit, dict[tuple, list[DesignColumn]](), list[Node]()
        for each in fit.design.columns(side.fixed):
            if each.term and prefix + each.name in self._clarity:
                by_term.setdefault(each.term, []).append(each)
        flags = {term for term, own in by_term.items() if term[0].calls("I") and not term[1:] and _is_flag(own[0])}
        curves = [x for x in side.alone if not fit.formula.calls[x].is_process]
        for term, own in by_term.items():
            rest = [x for other in by_term if other != term and other not in flags for x in other] + curves
            names = {x.value for x in term[0].columns()}
            is_shared = term not in flags and any(x.value in names for node in rest for x in node.columns())
            is_plain = (
                term[0].op == "column" or fit.design.is_category(term[0]) or term[0].calls("mi", "scale", "center")
            )
            is_log = term[0].calls("log") and term[0].args[0].op == "column"
            if term[1:] or term[0] in rest or is_shared or names & others or not (is_plain or is_log or term in flags):
                left += [x for node in term for x in node.columns()]
                continue
            best = max(own, key=lambda x: self._clarity[prefix + x.name])
            sentence = partial(self._of_coefficient, best, own, prefix, subject, kind)
            name = term[0].args[0].name if term[0].calls("mi") else term[0].name
            self._found.append(Finding(prefix + name, self._clarity[prefix + best.name], sentence))
        said = {x for term in by_term for x in term}
        return left + [x for node in side.alone for x in node.columns() if node in curves or x not in said]

    def _of_coefficient(
        self, column: DesignColumn, own: list[DesignColumn], prefix: str, subject: str, kind: str
    ) -> str | None:
        fit, [node] = self._fit, column.term
        name, step, quantity = node.columns()[0].value, 1.0, fit[prefix + column.name]
        if column.level is not None:
            if len(own) == len(fit.design.levels[name]):
                return self._between_levels(own, prefix, subject, kind)
        elif node.calls("log"):
            cause, step = f"10% more {name}", math.log(1.1)
        elif _is_flag(column):
            cause = node.name.removeprefix("I(").removesuffix(")") if node.calls("I") else node.name
        elif node.calls("scale"):
            cause = f"One sd more of {node.args[0].name or node.name}"
        else:
            is_bare = node.op == "column" or node.args[0].op == "column"
            cause = self._more(name if is_bare else node.name, step := _round_step(column.values))
        if not (change := self._change(quantity, kind, step, is_log=kind == "ratio")).is_clear:
            return None
        if column.level is None:
            return change.of_step(cause, subject)
        return change.of_pair(name, column.level, fit.design.levels[name][0], subject)

    def _between_levels(self, columns: list[DesignColumn], prefix: str, subject: str, kind: str) -> str | None:
        """With no intercept, each level has a coefficient of its own. This sets the highest against the lowest."""
        fit, name = self._fit, columns[0].term[0].columns()[0].value
        own = {x.level: fit[prefix + x.name] for x in columns}
        low, high = (pick(own, key=lambda level: own[level].mean()) for pick in (min, max))
        change = self._change(own[high] - own[low], kind, is_log=kind == "ratio")
        return change.of_pair(name, high, low, subject) if change.is_clear else None

    def _clarity_of(self, name: str) -> float:
        fit, terms = self._fit, self._fit.formula.terms
        if any(x.value == name for node in terms.alone for x in node.columns()):
            return math.inf
        own = [
            x.name for x in fit.design.columns(terms.fixed) if any(y.value == name for z in x.term for y in z.columns())
        ]
        prefixes = [f"{label}:" for label in fit.outcomes[1:]] if fit.family.holds == "labels" else [""]
        return max((self._clarity.get(prefix + each, 0) for each in own for prefix in prefixes), default=0)

    def _averaged(self, name: str) -> str | None:
        fit, levels, is_ratio = self._fit, levels_of(self._fit, name), self._kind == "ratio"
        self.has_averages = True
        if len(levels or ()) == 1 or not (levels or np.ptp(numbers_in(fit.filled[name]))):
            return None
        nodes = [x for x in fit.formula.variables if name in (y.value for y in x.columns())]
        is_line = all(
            x.op == "column" or (x.calls("mi", "scale", "center") and x.args[0].op == "column") for x in nodes
        )
        if not levels and not (is_line and is_smooth(fit, name)):
            return self._of_curve(name)
        step = None if levels else _round_step(numbers_in(fit.filled[name]))
        labels, change, subject = self._clearest(effect(fit, name, None, None, None, is_ratio, None, step, SAMPLE))
        if not change.is_clear:
            return None
        if labels and levels:
            return change.of_pair(name, labels[0], levels[0], subject)
        return change.of_step(self._more(name, step) if step else name, subject)

    def _of_curve(self, name: str) -> str | None:
        """From where it is lowest to where it is highest, leaving out the last rows at each end."""
        fit = self._fit
        points = numbers_in(quantiles_of(fit.filled[name], POINTS + 2))
        values = fit.as_given(name, points[1:-1] if len(points) > POINTS else points)
        curve, subject = average(fit, name, values, None, None, None, SAMPLE), self._subject
        draws = curve.draws.reshape(-1, len(values), len(curve.labels[1]) if curve.shape[1:] else 1)
        outcome = int(np.ptp(draws.mean(axis=0), axis=0).argmax())
        subject = self._of_outcome(fit.outcomes[outcome]) if curve.shape[1:] else subject
        draws = draws[..., outcome]
        first, last = sorted((int(draws.mean(axis=0).argmin()), int(draws.mean(axis=0).argmax())))
        difference, beyond = draws[:, last] - draws[:, first], draws[:, [first, last]] - draws[:, [0, -1]]
        if not abs(difference.mean()) > CLEAR_CURVE * difference.std():
            return None
        kind = self._kind_of(bool(curve.shape[1:]))
        changes = draws[:, last] / draws[:, first] if kind == "ratio" else difference
        figures = np.quantile(changes, [0.5, (1 - self._prob) / 2, (1 + self._prob) / 2])
        start, end = (format_number(x) if isinstance(x, float) else str(x) for x in (values[first], values[last]))
        text = self._as_change(figures, kind).of_step(f"Moving {name} from {start} to {end}", subject)
        has_turn = bool((abs(beyond.mean(axis=0)) > CLEAR_CURVE * beyond.std(axis=0)).any())
        return text + " The curve turns, and those are near its extremes." * has_turn

    def _clearest(self, quantity: Quantity) -> tuple[list, Change, str]:
        """The labels of its clearest element, but for any outcome's, that element, and what it is a change in."""
        if not quantity.shape:
            return [], self._change(quantity, self._kind_of(False)), self._subject
        clarity = abs(quantity.mean() - (self._kind == "ratio")) / np.fmax(quantity.sd(), 1e-300)
        all_labels = quantity.labels if quantity.shape[1:] else [quantity.labels]
        labels = [
            x[int(at)] for x, at in zip(all_labels, np.unravel_index(clarity.argmax(), clarity.shape), strict=True)
        ]
        has_outcomes = quantity.plates[-1] == self._fit.response
        change = self._change(quantity[tuple(labels)], self._kind_of(has_outcomes))
        subject = self._of_outcome(labels.pop()) if has_outcomes else self._subject
        return labels, change, subject

    def _kind_of(self, is_chance: bool) -> str:
        return "difference" if self._fit.outcomes and not is_chance else self._kind

    def _of_outcome(self, label: Any) -> str:
        return f"the chance that {self._fit.response} is {label}"

    def _change(self, quantity: Quantity, kind: str, step: float = 1, is_log: bool = False) -> Change:
        figures = step * np.array([quantity.median(), *quantity.interval(self._prob)])
        return self._as_change(figures, kind, is_log)

    def _as_change(self, figures: np.ndarray, kind: str, is_log: bool = False) -> Change:
        if is_log or (self._is_logged and kind == "difference"):
            return Change(tuple(np.exp(figures.clip(max=700))), "ratio", self._prob)
        return Change(tuple(figures), kind, self._prob)

    def _more(self, name: str, step: float) -> str:
        if name in self._fit.dates:
            return f"Each day of {name}" if step == 1 else f"Each {step:,.12g} days of {name}"
        return f"One unit more of {name}" if step == 1 else f"{step:,.12g} more of {name}"


def _columns(side: Terms) -> list[Node]:
    return [x for node in (*(x for term in side.fixed for x in term), *side.alone) for x in node.columns()]


def _is_flag(column: DesignColumn) -> bool:
    return bool(np.isin(column.values, (0, 1)).all())


def _round_step(values: np.ndarray) -> float:
    """1, unless that is far more than the column ever moves, or too little of its spread to show."""
    sd = values.std()
    least = 0.5 if (values % 1).any() else 0
    return 1.0 if least <= sd <= 30 or not sd else 10.0 ** math.floor(math.log10(sd))
