"""The ranks of true values among posterior draws: whether they are uniform, and if not, in what way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from jigo.display import Grid
from jigo.posterior.report import MOST_SHOWN, Report, left_out

_BARS = "·▁▂▃▄▅▆▇█"
_MEANINGS = {
    "biased high": "the draws lie above the truth too often",
    "biased low": "the draws lie below the truth too often",
    "too narrow": "the truth is in the tails too often",
    "too wide": "the truth is in the middle too often",
    "misshapen": "the ranks are uneven, with no clear fault in their centre or spread",
}


class Refusal(NamedTuple):
    """A fit that raised, with the simulated `data` and the `truth` behind it."""

    reason: str
    data: dict[str, Any]
    truth: dict[str, Any]


def ranks_among(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rank of the first row in each column, which is exactly Uniform(0, 1) if the rows are exchangeable.

    It is spread at random over its own place and those of its ties.
    """
    below, ties = (values < values[0]).sum(0), (values == values[0]).sum(0)
    return (below + ties * rng.random(below.shape)) / len(values)


class Calibration(Report):
    """It `passes` if `failures`, which maps quantities to what is wrong with them, is empty.

    `ranks` holds each quantity's ranks between 0 and 1, one for each fit that is not among the `refusals`.
    `p_value` is for all quantities together.
    """

    def __init__(
        self,
        title: str,
        ranks: Mapping[str, np.ndarray],
        false_alarm: float,
        refusals: Sequence[Refusal] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.ranks, self.false_alarm, self.refusals = dict(ranks), false_alarm, list(refusals)
        self._title, self._notes = title, notes
        ordered = np.sort(list(ranks.values()))
        self.fits = n = ordered.shape[1]
        # The Normal scores of uniform ranks have a Normal mean and a χ² sum of squares, exactly.
        scores = special.ndtri(ordered.clip(1e-16, 1 - 1e-16))
        self._shift, self._spread = -scores.mean(1), scores.std(1, ddof=1)
        squares = (n - 1) * self._spread**2
        gap = np.abs(ordered - (np.arange(n) + 0.5) / n).max(1) + 0.5 / n  # Kolmogorov's
        tails = [
            special.ndtr(-np.abs(self._shift) * np.sqrt(n)),
            np.minimum(special.chdtr(n - 1, squares), special.chdtrc(n - 1, squares)),
            special.smirnov(n, gap),
        ]
        # Bonferroni's bound, over both sides of every test, holds however the quantities depend on each other.
        adjusted = np.minimum(2 * len(tails) * len(ordered) * np.transpose(tails), 1)
        self._p_values, self.p_value = adjusted.min(1), float(adjusted.min())
        self.failures = {
            name: _shape(shift, spread, *alarms[:2])
            for name, shift, spread, alarms in zip(
                ranks, self._shift, self._spread, adjusted < false_alarm, strict=True
            )
            if alarms.any()
        }

    @property
    def passes(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passes

    def to_dict(self) -> dict[str, list]:
        """`shift` is about the posterior's bias, and `spread` the truth's scatter, both in posterior sds."""
        return {
            "quantity": list(self.ranks),
            "shift": self._shift.tolist(),
            "spread": self._spread.tolist(),
            "p": self._p_values.tolist(),
            "verdict": [self.failures.get(name, "ok") for name in self.ranks],
        }

    def _grid(self) -> Grid:
        rows = list(zip(*self.to_dict().values(), strict=True))
        if len(rows) > MOST_SHOWN:
            rows.sort(key=lambda row: row[3])
        cells = [
            [name, _histogram(self.ranks[name]), f"{shift:+.2f}", f"{spread:.2f}", f"{p:.2g}", verdict]
            for name, shift, spread, p, verdict in rows[:MOST_SHOWN]
        ]
        outcome = "passed" if self.passes else f"FAILED for {len(self.failures):,} of {len(rows):,} quantities"
        notes = [
            *left_out(len(rows)),
            *(
                f"{shape.capitalize()}: {meaning}."
                for shape, meaning in _MEANINGS.items()
                if any(shape in each for each in self.failures.values())
            ),
            f"Right fits give a shift of 0 ± {self.fits**-0.5:.2f} and a spread of 1 ± {(2 * self.fits) ** -0.5:.2f}, "
            f"and fail with a chance of at most {self.false_alarm:g} in all.",
        ]
        if self.refusals:
            outcome += f", with {len(self.refusals):,} more refused"
            notes.append(f"Nothing is known of the .refusals. The first said: {self.refusals[0].reason}")
        headers = ["", "ranks", "shift", "spread", "p", "verdict"]
        return Grid(headers, cells, f"{self._title}, on {self.fits:,} fits: {outcome}", [*notes, *self._notes])


def _shape(shift: float, spread: float, is_shifted: bool, is_scaled: bool) -> str:
    # A large shift piles the ranks at one end, which shrinks their spread whatever the posterior's width.
    is_scaled = is_scaled and (spread > 1 or not is_shifted)
    found = ["biased high" if shift > 0 else "biased low"] if is_shifted else []
    found += ["too narrow" if spread > 1 else "too wide"] if is_scaled else []
    return ", ".join(found) or "misshapen"


def _histogram(ranks: np.ndarray) -> str:
    counts = np.histogram(ranks, 10, (0, 1))[0]
    tallest = max(counts.max(), len(ranks) / 5)  # uniform ranks reach half way up
    return "".join(_BARS[height] for height in np.ceil(8 * counts / tallest).astype(int))
