"""`jg.allocate`: tomorrow's traffic by Thompson sampling, which gives each arm its chance of being the best."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.experiments.arms import arm_label
from jigo.analyses.readout import Readout
from jigo.analyses.wording import chance, percent, spoken
from jigo.display import Grid
from jigo.distributions.arguments import checked_number
from jigo.distributions.parameters import PROBABILITY
from jigo.errors import JigoError
from jigo.planner import listed
from jigo.posterior.arguments import require_count
from jigo.posterior.quantity import Quantity
from jigo.posterior.ranking import leaders
from jigo.posterior.report import MOST_SHOWN
from jigo.tables import Labels

if TYPE_CHECKING:
    from jigo.display.plots import Kinds


class Allocation(Readout):
    """`shares` has each label's share of the traffic, and they add up to 1."""

    kind = "allocate"

    def __init__(self, name: str, labels: Labels, chances: np.ndarray, options: dict, is_out: Any = None) -> None:
        """`is_out` is given for a test, and says which arms a guardrail rules out."""
        self._name, self._labels, self._chances, self.options = name, labels, chances, options
        self._is_test = is_out is not None
        self._is_out = is_out = is_out if self._is_test else np.zeros(len(labels), bool)
        floor, cap = (self._limit(name, default) * ~is_out for name, default in (("floor", 0), ("cap", 1)))
        if (floor > cap).any() or floor.sum() > 1 + 1e-9 or cap.sum() < 1 - 1e-9:
            raise JigoError(
                f"The floors add up to {floor.sum():.6g} and the caps to {cap.sum():.6g}, over {np.sum(~is_out):,} "
                "labels. The first must be at most 1, the second at least 1, and no floor may be above its cap."
            )
        # Between their limits, shares stay in step with the chances. Those with no chance take only what is left over.
        weights, low, high = chances + 1e-30, -80.0, 80.0
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if (np.exp(middle) * weights).clip(floor, cap).sum() < 1 else (low, middle)
        self._shares = (np.exp(high) * weights).clip(floor, cap)
        self._shares[self._shares < 1e-20] = 0
        self.shares = dict(zip(labels, self._shares.tolist(), strict=True))

    def _limit(self, name: str, default: float) -> np.ndarray:
        given, found = self.options[name], np.full(len(self._labels), float(default))
        if not isinstance(given, Mapping):
            return 0 * found + checked_number(given, name, PROBABILITY)
        for label, share in given.items():
            known = label if label in self._labels else arm_label(self._labels, label)
            found[self._labels.locate(known, self._name)] = checked_number(share, f"The {name} of {label}", PROBABILITY)
        return found

    @cached_property
    def columns(self) -> dict[str, list]:
        order = np.lexsort((-self._chances, -self._shares))
        labels = np.fromiter(self._labels, object)[order]
        return {
            "label": labels.tolist(),
            "share": self._shares[order].tolist(),
            "chance": self._chances[order].tolist(),
        }

    @property
    def title(self) -> str:
        return f"Tomorrow's traffic, by {self._name}"

    @property
    def _place(self) -> str:
        return "the best" if self.options["top"] == 1 else f"in the top {self.options['top']:,}"

    @property
    def reading(self) -> str:
        first, count = [x for x in self._rows(3) if x["share"]], len(self._labels)
        largest = [f"{percent(round(x['share'], 7))} to {spoken(x['label'], self._name)}" for x in first]
        parts = [f"Send {listed(largest)}{', and less to the rest' * any(self.columns['share'][len(first) :])}."]
        parts.append(f"Within any limits, each share follows the chance of being {self._place}.")
        if count > MOST_SHOWN:
            most = int(np.searchsorted(np.cumsum(self.columns["share"]), 0.9)) + 1
            parts.append(f"{most:,} of the {count:,} get 90% of the traffic.")
        if out := [spoken(self._labels[at], self._name) for at in np.flatnonzero(self._is_out)]:
            parts.append(f"A guardrail rules out {listed(out)}.")
        return " ".join(parts)

    @property
    def tables(self) -> list[Grid]:
        rows = [[str(x["label"]), percent(round(x["share"], 7)), chance(x["chance"])] for x in self._rows(MOST_SHOWN)]
        notes = [f"These are the first {MOST_SHOWN} of {len(self._labels):,}."] * (len(self._labels) > MOST_SHOWN)
        return [Grid([self._name, "share", f"is {self._place}"], rows, notes=notes)]

    @property
    def notes(self) -> list[str]:
        return [
            "Shares that change from day to day fail abtest's check of the split, and let a drift over time pass for "
            "an effect. Track such traffic with rates, counts or means."
        ] * self._is_test

    def _plots(self) -> Kinds:
        from jigo.display.plots import MOST_ROWS, chances

        largest = {row["label"]: row["share"] for row in self._rows(MOST_ROWS)}
        return {"shares": lambda: [replace(chances(self.title, largest), note="The largest shares.")]}


def allocate(source: Any, *, floor: Any = 0, cap: Any = 1, top: int = 1, best: str | None = None) -> Allocation:
    """Each label's share of tomorrow's traffic: its chance of being the best, or of being among the `top` few.

    `source` is an analysis by group or by arm, or a quantity that has a label for each. No share is under `floor` or
    over `cap`, each a number or a dict by label. `best` is "highest" or "lowest", and by default the analysis's own.
    """
    options = {"floor": floor, "cap": cap, "top": top}
    if hasattr(type(source), "standing"):
        from jigo.analyses.experiments.outlook import standing_of

        if best is not None:
            raise JigoError("A test knows already which way is better. Drop best=.")
        now = standing_of(source, "allocate")
        require_count("top", top, 1, int(np.sum(~now.is_ruled_out)))
        order = np.argsort(np.where(now.is_ruled_out, np.inf, -now.draws[..., 0]))
        chances = np.bincount(order[:, :top].ravel(), minlength=len(now.arms)) / len(order)
        return Allocation("arm", Labels(now.arms), chances, options, now.is_ruled_out)
    worth = getattr(source, "estimate", None) if isinstance(source, Readout) else source
    if not isinstance(worth, Quantity) or len(worth.shape) != 1:
        raise JigoError(
            "allocate takes a test, the result of rates, counts or means with by=, or a quantity that has a label for "
            'each choice, such as post["rate"].'
        )
    require_count("top", top, 1, len(worth))
    options["best"] = best = best or getattr(source, "options", {}).get("best", "highest")
    chances = leaders(worth.marginals, best, top)[0] if top > 1 else worth.chance_best(best)
    return Allocation(worth.plates[0], worth.labels, chances, options)
