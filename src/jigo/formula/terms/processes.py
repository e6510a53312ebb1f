"""rw(date), ar(date) and gp(x): a process along one column, or one for each label of `by`, with shared parameters."""

from __future__ import annotations

import datetime as dt
import math
from typing import Any

import numpy as np

from jigo import distributions as d
from jigo.formula.scales import WIDTH, rounded
from jigo.formula.syntax import Node
from jigo.formula.terms.term import CallTerm, Contribution, Frozen, Scope
from jigo.model import plate, prior, timeline
from jigo.tables.dates import days_of


class ProcessTerm(CallTerm):
    is_smooth, is_process = False, True
    KEYWORDS: tuple[str, ...] = ("every",)

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.along = self._take("x", keywords=self.KEYWORDS)
        if self.along.op != "column":
            raise self.along.error(
                f"{node.value}() runs along a column as it is. Compute any function of it beforehand."
            )
        self.keys.append(self.along)

    def declare(self, scope: Scope, frozen: Frozen) -> Contribution:
        name, labels = scope.named(self.name), scope.labels(self.along.value)
        if isinstance(labels[0], str | bool) or len(labels) < 3:
            raise self.along.error(f"{self.node.value}() runs along three or more distinct numbers or dates.")
        keys = [scope.column(x.value) for x in self.keys]
        process = self._process(scope, name, scope.prior(f"sd({name})", d.HalfNormal(rounded(self._width(scope)))))
        return Contribution(prior(name, process, (*keys[:-1], self._plate(keys[-1])))[tuple(keys)])

    def _width(self, scope: Scope) -> float:
        return scope.unit

    def _plate(self, along: Any) -> Any:
        return timeline(along, self._given["every"].value if "every" in self._given else None)

    def _process(self, scope: Scope, name: str, sd: Any) -> d.Distribution:
        raise NotImplementedError


class WalkTerm(ProcessTerm):
    """A level that wanders. Alone it sets out from the intercept; each of several sets out from a level of its own."""

    def _process(self, scope: Scope, name: str, sd: Any) -> d.Distribution:
        return d.GaussianRandomWalk(sd, start=d.Normal(0, rounded(WIDTH * scope.unit) if self.by else sd))


class AutoregressiveTerm(ProcessTerm):
    """Swings that fade. Every partial autocorrelation is as likely as any other, which keeps it stationary."""

    is_read = False
    KEYWORDS = ("every", "p")

    def _process(self, scope: Scope, name: str, sd: Any) -> d.Distribution:
        if (order := self._count("p", 1, 1, 30)) == 1:
            return d.AR(partial=[scope.prior(f"cor({name})", d.Uniform(-1, 1))], sd=sd)
        lags = plate(f"lags of {name}", range(1, order + 1))
        return d.AR(partial=scope.prior(f"cor({name})", d.Uniform(-1, 1), lags), sd=sd)


class GaussianProcessTerm(ProcessTerm):
    """A Matérn process, which takes linear time. Its length is likely to lie between 2% of the range and all of it."""

    KEYWORDS = ("nu",)

    def _width(self, scope: Scope) -> float:
        return WIDTH * scope.unit

    def _plate(self, along: Any) -> Any:
        return along

    def _process(self, scope: Scope, name: str, sd: Any) -> d.Distribution:
        labels = scope.labels(self.along.value)
        span = np.ptp(days_of(labels) if isinstance(labels[0], dt.date) else labels)
        length = scope.prior(f"length({name})", d.LogNormal(round(math.log(span / 7), 1), 1))
        return d.GaussianProcess(d.Matern(sd, length, nu=self._number("nu", 2.5)))
