"""`jg.plan_test`: how large a test must be, and what it is likely to bring."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from jigo.analyses.experiments.adjustment import adjusted, are_shares
from jigo.analyses.experiments.arms import SHARE, column_names, shared_options
from jigo.analyses.experiments.batches import empty_state, with_table
from jigo.analyses.experiments.metrics import Metric
from jigo.analyses.experiments.outlook import MOST_LOOKS, TESTS, Outlook, course_plot
from jigo.analyses.experiments.recommendation import KEEP_TESTING
from jigo.analyses.experiments.simulation import Simulator, Stops
from jigo.analyses.experiments.units import Roles, Sample
from jigo.analyses.priors import one_density
from jigo.analyses.readout import Readout
from jigo.analyses.wording import amount, chance, counted, percent
from jigo.display import Grid, format_number
from jigo.distributions.arguments import checked_number
from jigo.distributions.parameters import NON_NEGATIVE, POSITIVE, REAL, Domain
from jigo.errors import JigoError
from jigo.posterior.arguments import require_choice, require_count, seed_sequence

if TYPE_CHECKING:
    from jigo.display.plots import Kinds

MOST_VISITORS, MOST_ARMS = 1e11, 20
# With fewer expected events than this in an arm, a rate is far from Normal.
FEWEST_EVENTS = 10
_POWER = Domain("from 0.1 to 0.99: write 0.8 for 80%", 0.1, 0.99, True, True)


class ExperimentPlan(Readout):
    """`visitors` is for each arm. `chances` has those of each decision at that size, and `expected_gain` is the lift
    that the arm in use afterwards is expected to have.
    """

    kind = "plan-test"

    def __init__(self, options: dict[str, Any], notes: list[str], seed: Any) -> None:
        from scipy.stats import qmc

        self.options, self._notes, self._seed = options, notes, seed_sequence(seed)
        self._sign, arms, baseline = 1 if options["best"] == "highest" else -1, options["arms"], options["baseline"]
        self._prior = one_density(options["lift"], "lift") if isinstance(options["lift"], str) else None
        # Evenly spread points leave a tenth of the error of random ones.
        points = qmc.Sobol(2 * arms - 1, seed=np.random.default_rng(self._seed)).random(TESTS).clip(1e-9, 1 - 1e-9)
        self._noise, lifts = special.ndtri(points[:, :arms, None]), np.zeros((TESTS, arms))
        if self._prior:
            lifts[:, 1:] = self._prior.quantile(points[:, arms:])
        else:
            lifts[:, 1] = options["lift"]
        if "sd" in options:
            covariance = np.full((arms, 1, 1), (options["sd"] / baseline) ** 2)
            self._simulator = Simulator(covariance, np.zeros(0), options["threshold"])
        else:
            lifts, covariance = lifts.clip(-1, 1 / baseline - 1), np.full((arms, 1, 1), baseline**-2)
            self._simulator = Simulator(covariance, np.zeros(0), options["threshold"], self._variance_of_rate)
        self._gains = self._sign * lifts[..., None]
        per_day = options.get("visitors_per_day")
        given = options.get("visitors") or ("days" in options and options["days"] * options["visitors_per_day"] / arms)
        self.visitors = max(int(given), 1) if given else self._size()
        self.days = math.ceil(arms * self.visitors / per_day) if per_day else None
        ends = self._at_end(self._gains, self.visitors)
        self.chances = ends.shares() | {"undecided": float(np.mean(ends.action == KEEP_TESTING))}
        self.power, self.expected_gain = self._power(self.visitors), self._sign * self._gain(self._gains, ends)

    def _variance_of_rate(self, gains: np.ndarray) -> np.ndarray:
        baseline = self.options["baseline"]
        rate = (baseline * (1 + self._sign * gains)).clip(baseline / 100, 1 - (1 - baseline) / 100)
        return rate * (1 - rate)

    def _at_end(self, truth: np.ndarray, visitors: float) -> Stops:
        sizes = np.full(truth.shape[1], visitors)
        return self._simulator.judged(self._simulator.measured(truth, sizes, self._noise), sizes)

    def _power(self, visitors: float) -> float:
        """Of shipping the variant that has the lift. Under a prior, it is that of coming to any decision."""
        ends = self._at_end(self._gains, visitors)
        return float(np.mean(ends.action != KEEP_TESTING if self._prior else ends.arm == 1))

    def _size(self) -> int:
        wanted, variance = self.options["power"], self._simulator.covariance[0, 0, 0]
        if not self._prior and self._gains[0, 1, 0] <= 0:
            raise JigoError(
                f"A lift of {self.options['lift']:g} is no gain, so no test would ship it. If less is better, give "
                'best="lowest" and a lift below 0. To see what a test of some size would do, give visitors= or days=.'
            )
        # An error of twice the lift gives less than the least power.
        scale = max(np.median(abs(self._gains[:, 1])), self.options["threshold"])
        low = high = max(variance * self._simulator.scaling(np.zeros(1))[0] / scale**2 / 8, 1)
        while self._power(high := 2 * high) < wanted:
            low = high
            if high > MOST_VISITORS:
                raise JigoError(
                    f"No size of test gives a power of {wanted:.0%}. A lift near the threshold of "
                    f"{self.options['threshold']:g} ends as too small to matter. Lower threshold=, or plan for more."
                )
        while high - low > max(1e-3 * high, 0.5):
            low, high = (low, middle) if self._power(middle := (low + high) / 2) >= wanted else (middle, high)
        step = 10 ** max(int(math.log10(high)) - 2, 0)  # three digits are all that the simulation gives
        return math.ceil(high / step) * step

    @staticmethod
    def _gain(truth: np.ndarray, ends: Stops) -> float:
        return float(truth[np.arange(len(truth)), ends.arm, 0].mean())

    @cached_property
    def _days(self) -> np.ndarray:
        """Of each look, after a 0."""
        return np.linspace(0, self.days or 0, min(self.days or 0, MOST_LOOKS) + 1)

    @cached_property
    def _scenarios(self) -> dict[tuple[str, str], tuple[np.ndarray, Stops]]:
        """By the truth and by how often the test is looked at."""
        truths = {"the prior" if self._prior else "the lift": self._gains, "no effect": 0 * self._gains}
        if not self._prior and self._gains.any():  # in every variant, so that whichever is shipped has it
            truths["the opposite"] = -self._gains[:, 1:2] * (np.arange(self.options["arms"]) > 0)[:, None]
        found, random = {}, np.random.default_rng(self._seed)
        for name, truth in truths.items():
            found[name, "once"] = truth, self._at_end(truth, self.visitors)
            if self.days:
                sizes = np.outer(self._days / self.days, np.full(truth.shape[1], self.visitors))
                course = self._simulator.course(truth, np.zeros(1), sizes, random)
                found[name, "daily"] = truth, self._simulator.watched(course, sizes, TESTS)
        return found

    @cached_property
    def columns(self) -> dict[str, list]:
        rows = []
        for (name, looks), (truth, ends) in self._scenarios.items():
            days = self._days[ends.look].mean() if looks == "daily" else self.days or np.nan
            is_loser = (ends.arm > 0) & (truth[np.arange(TESTS), ends.arm, 0] <= 0)
            row = {"truth": name, "looks": looks, **ends.shares(), "undecided": np.mean(ends.action == KEEP_TESTING)}
            rows.append(
                row | {"ship_loser": is_loser.mean(), "gain": self._sign * self._gain(truth, ends), "days": days}
            )
        return {name: np.array([row[name] for row in rows]).tolist() for name in rows[0]}

    @property
    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("visitors", "days", "power", "chances", "expected_gain")}

    @property
    def title(self) -> str:
        return "The plan of a test"

    @property
    def reading(self) -> str:
        options, rows = self.options, {(row["truth"], row["looks"]): row for row in self._rows()}
        unit, first = options.get("unit_name", "visitor"), next(iter(rows))[0]
        length = f", which takes {counted(self.days, 'day')}" if self.days else ""
        parts = [f"Test {counted(self.visitors, unit)} in each of {options['arms']} arms{length}."]
        if self._prior:
            parts.append(
                f"Under the prior on the lift, that comes to a decision {chance(self.power)} of the time, and ships a "
                f"variant {chance(self.chances['ship'])} of the time."
            )
        else:
            baseline = format_number(options["baseline"]) if "sd" in options else percent(options["baseline"])
            parts.append(
                f"If {'the' if options['arms'] == 2 else 'one'} variant has a lift of {100 * options['lift']:+g}% on a "
                f"baseline of {baseline}, the test ships it {chance(self.power)} of the time."
            )
        parts.append(f"The expected gain is a lift of {percent(self.expected_gain, signed=True)}.")
        once = {name: chance(row["ship_loser"]) for (name, looks), row in rows.items() if looks == "once"}
        if not self.days:
            return " ".join([*parts, f"A variant with no effect is shipped {once['no effect']} of the time."])
        daily = {name: chance(row["ship_loser"]) for (name, looks), row in rows.items() if looks == "daily"}
        worse = first if self._prior else "the opposite"
        parts.append(
            f"Looking every day, and stopping at the first decision, takes {rows[first, 'daily']['days']:,.1f} days on "
            f"average, but raises the chance of shipping a variant with no effect from {once['no effect']} to "
            f"{daily['no effect']}."
        )
        if worse in daily:
            loser = "a loser, under the prior," if self._prior else "one with the opposite lift"
            parts.append(f"That of shipping {loser} goes from {once[worse]} to {daily[worse]}.")
        return " ".join(parts)

    @property
    def tables(self) -> list[Grid]:
        names = "ship", "keep", "equivalent", "undecided", "ship_loser"
        rows = [
            [
                f"{x['truth']}, {x['looks']}",
                *(chance(x[name]) for name in names),
                percent(round(x["gain"], 4) + 0.0, signed=True),
            ]
            + [f"{x['days']:,.1f}"] * bool(self.days)
            for x in self._rows()
        ]
        headers = ["truth, looks", "ship", "keep", "too alike", "undecided", "ship a loser", "gain"]
        return [Grid(headers + ["days"] * bool(self.days), rows)]

    @property
    def notes(self) -> list[str]:
        found = [f"The figures are from {TESTS:,} simulated tests for each row. A loser is no better than the control."]
        if self.days and self.days % 7:
            found.append(f"If the days of the week differ, run whole weeks: {counted(-(-self.days // 7) * 7, 'day')}.")
        if self.days and self.days > MOST_LOOKS:
            found.append(
                f"The simulation takes {MOST_LOOKS} evenly spaced looks, and daily ones would err a little more."
            )
        baseline = self.options["baseline"]
        if "sd" not in self.options and self.visitors * min(baseline, 1 - baseline) < FEWEST_EVENTS:
            found.append(f"An arm would have under {amount(FEWEST_EVENTS)} events, so these figures are rough.")
        return self._notes + found

    def _plots(self) -> Kinds:
        daily = {name: ends for (name, looks), (_, ends) in self._scenarios.items() if looks == "daily"}
        if not daily:
            return {}
        return {"course": lambda: [course_plot(f"with {x}", self._days, ends) for x, ends in list(daily.items())[:2]]}


def plan_test(
    data: Any = None,
    *,
    baseline: float | None = None,
    sd: float | None = None,
    value: str | None = None,
    denominator: str | None = None,
    covariates: Sequence[str] | str | None = None,
    unit: str | None = None,
    cap: float | None = None,
    lift: Any = None,
    past: Any = None,
    past_lift: str = "lift",
    past_se: str = "se",
    power: float = 0.8,
    visitors: int | None = None,
    days: int | None = None,
    visitors_per_day: float | None = None,
    arms: int = 2,
    threshold: float = 0.0025,
    best: str = "highest",
    horizon: int | None = None,
    daily_value: float | None = None,
    daily_cost: float | None = None,
    unit_name: str | None = None,
    seed: Any = 0,
) -> ExperimentPlan | Outlook:
    """The size at which `abtest` ships a variant that has the `lift` with the chance `power`, and what else it may do.

    The metric is a rate with its `baseline`, a mean with its `baseline` and `sd`, or the `value` of a table of recent
    units, with `abtest`'s options. `lift` is a number or a prior, or is learned from `past` tests. With `visitors` for
    each arm, or `days`, the size is given. `visitors_per_day` is for all arms together.

    If `data` is a running test, this gives the days that it is likely to need, and whether they are worth it: over a
    `horizon` of days, if one day of the control's goal is worth `daily_value` and one of testing costs `daily_cost`.
    """
    given = {name: x for name, x in locals().items() if x is not None and name not in ("data", "seed")}
    numbers = dict.fromkeys(("sd", "visitors_per_day", "daily_value"), POSITIVE)
    numbers |= {"baseline": REAL, "power": _POWER, "threshold": SHARE, "daily_cost": NON_NEGATIVE}
    given |= {name: checked_number(given[name], name, domain) for name, domain in numbers.items() if name in given}
    for name in given.keys() & {"visitors", "days", "horizon"}:
        require_count(name, given[name], 1)
    of_outlook = {"horizon", "daily_value", "daily_cost"}
    if isinstance(data, Readout):
        shared, defaults = {"visitors_per_day", "unit_name"}, plan_test.__kwdefaults__ or {}
        if wrong := [
            x for x in given if x not in of_outlook | shared and (defaults[x] is None or given[x] != defaults[x])
        ]:
            raise JigoError(
                f"A running test has its own metric, arms and rule, so {wrong[0]}= does not apply. Drop it."
            )
        return Outlook(data, {name: x for name, x in given.items() if name in of_outlook | shared}, seed)
    if wrong := sorted(of_outlook & given.keys()):
        raise JigoError(f"{wrong[0]}= is for a running test. Give one first, as in jg.plan_test(test, {wrong[0]}=…).")
    require_count("arms", arms, 2, MOST_ARMS)
    require_choice("best", best, ("highest", "lowest"))
    if days and (visitors or not visitors_per_day):
        raise JigoError("days= sets the size together with visitors_per_day=, in place of visitors=.")
    common, notes = shared_options(threshold, None, lift, (past, past_lift, past_se))
    options: dict[str, Any] = {name: x for name, x in given.items() if not name.startswith("past")} | {
        "lift": _lift(common["lift_prior"])
    }
    if (data is None) == (baseline is None) or (data is None) != (value is None) or (value and sd):
        raise JigoError(
            "plan_test needs the metric: baseline= for a rate, baseline= and sd= for a mean, or a table of recent "
            "units with value=."
        )
    if value:
        metric = Metric(value, denominator=denominator, cap=cap)
        options |= {"covariates": column_names(covariates) or []}
        options |= _from_table(data, Roles(None, None, unit, [metric], options["covariates"]), notes)
    elif wrong := sorted(given.keys() & {"denominator", "covariates", "unit", "cap"}):
        raise JigoError(f"{wrong[0]}= needs a table of recent units, with value=.")
    if not options["baseline"] or ("sd" not in options and not 0 < options["baseline"] < 1):
        raise JigoError(
            f"The baseline is {options['baseline']:g}. A rate lies between 0 and 1: write 0.05 for 5%. A mean needs "
            "its sd= too, and must not be 0, since a lift is a share of it."
        )
    if "sd" not in options and isinstance(x := options["lift"], float) and not 0 < options["baseline"] * (1 + x) < 1:
        raise JigoError(f"A lift of {x:g} takes the rate outside 0 to 1. Give it as a fraction: 0.1 for 10%.")
    return ExperimentPlan(options, notes, seed)


def _lift(given: Any) -> float | str:
    if given is None:
        raise JigoError("plan_test needs lift=, such as 0.1 for 10% or a prior on it, or a table of past= tests.")
    return checked_number(given, "lift", REAL) if isinstance(given, Real) else str(one_density(given, "lift"))


def _from_table(data: Any, roles: Roles, notes: list[str]) -> dict[str, float]:
    """The baseline, and the sd of one unit unless it is a plain rate."""
    moments = Sample.of(with_table(empty_state(roles), data, roles)[0]["sample"]).moments
    found, [count], [metric] = adjusted(moments, 1), moments.arrays["count"], roles.metrics
    baseline, sd = float(found.values[0, 0, 0]), float(np.sqrt(count * found.variance[0, 0, 0]))
    is_rate = are_shares(moments)[0] and not metric.denominator and not roles.covariates and found.weight.sum() == count
    notes.append(
        f"In the {amount(count)} units of the table, {metric.subject} is {format_number(baseline)}, with an sd of "
        f"{format_number(sd)}{' after the covariates' * bool(roles.covariates)}."
    )
    return {"baseline": baseline} | ({} if is_rate else {"sd": sd})
