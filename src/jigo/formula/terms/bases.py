"""bs, ns, poly and fourier: bases of a set size, whose columns get ordinary coefficients. The first three are R's."""

from __future__ import annotations

from typing import Any

import numpy as np

from jigo.formula.syntax import Node
from jigo.formula.terms.term import CallTerm, Frozen

MOST_COLUMNS = 100


class OrdinaryTerm(CallTerm):
    is_ordinary = True
    size: int

    def suffixes(self, frozen: Frozen) -> list[str]:
        return [str(at + 1) for at in range(self.size)]


class BSplineTerm(OrdinaryTerm):
    """B-splines with knots at quantiles, less the first. Past the fitted range, the last polynomial goes on."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.inputs = [self._take("x", "df", keywords=("degree",))]
        self._degree = self._count("degree", 3, 1, 5)
        self.size = self._count("df", self._degree, self._degree, MOST_COLUMNS)
        self._pieces = self.size - self._degree + 1

    def learn(self, values: list[Any]) -> Frozen:
        x, places = self._numbers(values, self.size + 1)[:, 0], np.linspace(0, 1, self._pieces + 1)
        knots = np.quantile(x, places)
        return {"knots": knots if np.diff(knots).all() else np.quantile(np.unique(x), places)}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        return self._splines(frozen)(self._numbers(values)[:, 0])[:, 1:]

    def _splines(self, frozen: Frozen) -> Any:
        from scipy.interpolate import BSpline

        knots = np.pad(frozen["knots"], self._degree, "edge")
        return BSpline(knots, np.eye(len(knots) - self._degree - 1), self._degree)


class NaturalSplineTerm(BSplineTerm):
    """Cubic splines that are straight at the ends of the fitted range, and beyond."""

    def __init__(self, node: Node) -> None:
        OrdinaryTerm.__init__(self, node)
        self.inputs, self._degree = [self._take("x", "df")], 3
        self.size = self._pieces = self._count("df", None, 1, MOST_COLUMNS)

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        x, splines, ends = self._numbers(values)[:, 0], self._splines(frozen), frozen["knots"][[0, -1]]
        within = x.clip(*ends)
        straight = np.linalg.qr(splines(ends, 2)[:, 1:].T, mode="complete")[0][:, 2:]
        return (splines(within) + (x - within)[:, None] * splines(within, 1))[:, 1:] @ straight


class PolynomialTerm(OrdinaryTerm):
    """Polynomials that are orthonormal on the fitted rows, by their three-term recurrence, or else `raw` powers."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.inputs = [self._take("x", "degree", keywords=("raw",))]
        self.size = self._count("degree", 1, 1, 20)

    def learn(self, values: list[Any]) -> Frozen:
        x, centres, norms = self._numbers(values, self.size + 1)[:, 0], [], [np.sqrt(len(values[0]))]
        before, now = np.zeros(len(x)), np.ones(len(x)) / norms[0]
        for _ in range(self.size):
            centres.append(x @ now**2)
            before, now = now, (x - centres[-1]) * now - norms[-1] * before
            norms.append(np.linalg.norm(now))
            now = now / norms[-1]
        return {"centres": np.array(centres), "norms": np.array(norms)}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        x, norms = self._numbers(values)[:, 0], frozen["norms"]
        if "raw" in self._given and self._given["raw"].value:
            return x[:, None] ** np.arange(1, self.size + 1)
        found = [np.zeros(len(x)), np.ones(len(x)) / norms[0]]
        for at, centre in enumerate(frozen["centres"]):
            found.append(((x - centre) * found[-1] - norms[at] * found[-2]) / norms[at + 1])
        return np.column_stack(found[2:])


class FourierTerm(OrdinaryTerm):
    """A sine and a cosine for each harmonic of a period, which for dates is in days."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.inputs = [self._take("x", "period", "harmonics")]
        period, periods = self._given.get("period"), {"day": 1, "week": 7, "year": 365.25}
        self._period = (
            periods[period.value]
            if period and period.op == "value" and period.value in periods
            else self._number("period")
        )
        self.size = 2 * self._count("harmonics", 2, 1, MOST_COLUMNS // 2)

    def learn(self, values: list[Any]) -> Frozen:
        """On a grid, such as whole days, the sine at half the grid's frequency is 0, and later waves repeat others."""
        phases = len(np.unique(np.round(self._numbers(values)[:, 0] / self._period % 1, 9) % 1))
        if phases < self.size:
            raise self.node.error(
                f"The rows fall at {phases} places in the period, too few for {self.size // 2} harmonics. Ask for "
                f"fewer, or check the period, which for dates is in days."
            )
        is_zero = abs(self._waves(values)).max(axis=0) < 1e-6
        return {"kept": np.flatnonzero(~is_zero)}

    def basis(self, values: list[Any], frozen: Frozen) -> np.ndarray:
        return self._waves(values)[:, frozen["kept"]]

    def suffixes(self, frozen: Frozen) -> list[str]:
        return [f"{('sin', 'cos')[at % 2]}{at // 2 + 1}" for at in frozen["kept"]]

    def _waves(self, values: list[Any]) -> np.ndarray:
        angles = 2 * np.pi * (self._numbers(values) % self._period / self._period) * np.arange(1, self.size // 2 + 1)
        return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(len(angles), self.size)
