"""What more days would bring to a running test, and whether they are worth it (Feit and Berman, 2019)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.experiments.recommendation import KEEP_TESTING, Standing
from jigo.analyses.experiments.simulation import Simulator, Stops
from jigo.analyses.readout import Readout
from jigo.analyses.wording import amount, chance, counted, percent, spoken
from jigo.display import Grid, format_number
from jigo.errors import JigoError
from jigo.posterior.arguments import seed_sequence

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

# So many simulated tests leave an error of at most 0.6% in a chance.
TESTS, MOST_LOOKS = 2**13, 182
HORIZON = 365
_SHOWN_DAYS = 1, 3, 7, 14, 28, 56, 91, 182


def standing_of(test: Any, caller: str) -> Standing:
    if not hasattr(test, "standing"):
        raise JigoError(f"{caller} takes the result of abtest or experiment, but got that of {test.kind}.")
    if test.recommendation["action"] == "withheld":
        raise JigoError(f"This test failed a check, so {caller} has nothing to go on. {test.reading}")
    return test.standing


class Outlook(Readout):
    """`days` is the median number until a decision, or None if that is past the last look. `best_days` is the number
    that pays best, which is 0 where no more testing is worth its cost.
    """

    kind = "plan-test"

    def __init__(self, test: Any, options: dict[str, Any], seed: Any) -> None:
        now, self.options = standing_of(test, "plan_test"), {"horizon": HORIZON} | options
        if "visitors_per_day" not in options:
            raise JigoError("To look ahead, plan_test needs visitors_per_day=, for all arms together.")
        if "daily_cost" in options and "daily_value" not in options:
            raise JigoError("daily_cost= needs daily_value=: what one day of the control's goal is worth.")
        if now.sizes is None or not now.sizes.all() or not np.isfinite(now.covariance).all():
            raise JigoError("To look ahead, plan_test needs visitors with results in every arm, and their number.")
        self._advice, self._arms, random = test.recommendation, now.arms, np.random.default_rng(seed_sequence(seed))
        simulator = Simulator(now.covariance * now.sizes[:, None, None], now.tolerances, self._advice["threshold"])
        truth = now.draws[np.arange(TESTS) * max(len(now.draws) // TESTS, 1) % len(now.draws)]
        gains, shares = truth[..., 0] - truth[:, :1, 0], now.sizes / now.sizes.sum()
        self._days = np.arange(min(self.options["horizon"], MOST_LOOKS) + 1)
        sizes = now.sizes + np.outer(self._days, shares) * options["visitors_per_day"]
        self._choice = int(simulator.chosen(now.values[None], now.sizes)[0])
        chosen = [gains[:, self._choice].mean()]

        def course() -> Iterator[np.ndarray]:
            for size, values in zip(sizes[1:], simulator.course(truth, now.values, sizes, random), strict=True):
                chosen.append(gains[np.arange(TESTS), simulator.chosen(values, size)].mean())
                yield values

        self._ends = simulator.watched(course(), sizes, TESTS)
        # While it runs, the test itself earns each arm's gain on that arm's share.
        self._gains, horizon = np.array(chosen), self.options["horizon"]
        earned = (horizon - self._days) * self._gains + self._days * (gains.mean(0) @ shares) - horizon * chosen[0]
        self._worth = earned * options.get("daily_value", 1) - self._days * options.get("daily_cost", 0)
        self.best_days = int(self._worth.argmax())
        self.days = self._days_for(0.5) if self._advice["action"] == "keep testing" else 0

    def _days_for(self, share: float) -> int | None:
        looks = np.where(self._ends.action == KEEP_TESTING, np.inf, self._ends.look)
        found = np.quantile(looks, share, method="inverted_cdf")
        return int(found) if np.isfinite(found) else None

    @property
    def columns(self) -> dict[str, list]:
        ends = [self._ends.shares(self._ends.look <= day) for day in self._days[1:]]
        found = {"days": self._days[1:].tolist()} | {name: [x[name] for x in ends] for name in ends[0]}
        found["undecided"] = [1 - sum(each.values()) for each in ends]
        return found | {"gain": self._gains[1:].tolist(), "worth": self._worth[1:].tolist()}

    @property
    def figures(self) -> dict[str, Any]:
        return {"days": self.days, "best_days": self.best_days, "worth": self._worth[self.best_days]}

    @property
    def title(self) -> str:
        return "What more days would bring"

    def _priced(self, worth: float) -> str:
        return "−" * bool(worth < 0) + amount(abs(worth)) if "daily_value" in self.options else format_number(worth)

    @property
    def reading(self) -> str:
        last, choice = counted(self._days[-1], "day"), spoken(self._arms[self._choice], "arm")
        if self.days == 0:
            parts = ["The test has come to a decision already."]
        elif self.days is None:
            decided = chance(np.mean(self._ends.action != KEEP_TESTING))
            parts = [f"A decision is unlikely: the chance of one within {last} is {decided}."]
        else:
            slow = f"{amount(x)} or fewer" if (x := self._days_for(0.9)) else f"but over {self._days[-1]}"
            often = f", and {slow} nine times in ten" if x else f", {slow} at least one time in ten"
            parts = [f"If you look every day, a decision is likely to take {counted(self.days, 'more day')}{often}."]
        if not self.best_days:
            return " ".join([*parts, f"No more days are worth their cost, so it pays best to choose {choice} now."])
        unit = "" if "daily_value" in self.options else " days of the control's goal"
        cost = ", after their cost" * ("daily_cost" in self.options)
        worth = (
            f"{self._priced(self._worth[self.best_days])}{unit} over {counted(self.options['horizon'], 'day')}{cost}"
        )
        parts.append(f"If you fix its end now, it pays best to test for {counted(self.best_days, 'more day')}.")
        parts.append(f"Against choosing {choice} now, that is worth {worth}.")
        return " ".join(parts)

    @property
    def tables(self) -> list[Grid]:
        names = "ship", "keep", "equivalent", "undecided"
        rows = [
            [
                str(x["days"]),
                *(chance(x[name]) for name in names),
                percent(x["gain"], signed=True),
                self._priced(x["worth"]),
            ]
            for x in self._rows()
            if x["days"] in (*_SHOWN_DAYS, self.best_days)
        ]
        return [Grid(["more days", "ship", "keep", "too alike", "undecided", "gain", "worth"], rows)]

    @property
    def notes(self) -> list[str]:
        return [
            f"The figures are from {TESTS:,} simulated futures. The gain is that of taking the best arm on that day, "
            "whether or not the rule has decided. The worth counts the visitors that the test sends to worse arms."
        ]

    def _plots(self) -> Kinds:
        days = self._days[: 1 + max(self._days_for(0.95) or self._days[-1], 7)]
        return {"course": lambda: [course_plot("from today", days, self._ends)]}


def course_plot(when: str, days: np.ndarray, ends: Stops) -> Panel:
    """`days` are those of the looks, after a 0."""
    from jigo.analyses.experiments.pictures import course_panel

    shares = np.array([list(ends.shares(ends.look <= look).values()) for look in range(len(days))])
    series = dict(zip(("ship a variant", "keep the control", "too alike"), shares.T, strict=True))
    return course_panel(f"Decisions {when}", "The chance of each by that day, if you look every day.", days, series)
