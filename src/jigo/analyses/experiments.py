"""`abtest`: which arm of an experiment to ship, and when."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.measures import Chance, Count, Lift, Mean, Measure, Measured, Priors, Revenue
from jigo.analyses.priors import as_prior
from jigo.analyses.rows import read
from jigo.analyses.tallied import Tallied, centre
from jigo.analyses.wording import amount, chance, percent
from jigo.display import Grid
from jigo.distributions.arguments import checked, checked_number
from jigo.distributions.parameters import POSITIVE, Domain
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.posterior import Decision, Quantity
from jigo.tables import Labels

MISMATCH = 0.001
MOST_ARMS = 100


class ABTest(Tallied):
    kind, key_option = "abtest", "arm"

    def _fit(self, seed: Any) -> None:
        count = len(self._measure.totals.labels)
        if not 2 <= count + (self._family is Lift) <= MOST_ARMS:
            raise JigoError(
                f"Column {self._key!r} has {count:,} arm{'s' * (count != 1)} with data, but a test takes from 2 to "
                f"{MOST_ARMS}. For one group or for many, use rates, counts or means."
            )
        _ = self.control, self.split
        super()._fit(seed)

    def _arm(self, given: Any) -> Any:
        """An arm's label, which a command line or JSON may have made text."""
        labels = self._measure.totals.labels
        matches = [label for label in labels if str(label) == str(given)]
        return matches[0] if matches else labels[Labels(labels).locate(given, self._key or "")]

    @cached_property
    def control(self) -> Any:
        if self._family is not Lift:
            return self._arm(self.options["control"])
        if self.options["control"] in self._measure.totals.labels:
            raise JigoError(f"The control {self.options['control']!r} has no lift over itself. Drop its row.")
        return self.options["control"]

    @property
    def _rivals(self) -> list:
        return [label for label in self._measure.totals.labels if label != self.control]

    def _declare(self, key: Symbol | None, priors: Priors) -> None:
        measure, given = self._measure, self.options.get("lift_prior" if self._family is Lift else "prior")
        if given:
            priors["each"] = as_prior(given)
        if "lift_prior" not in self.options or self._family is Lift:
            return measure.observe(measure.separate(key, priors), key, priors, True)
        assert key is not None
        control = jg.prior("control", priors.get("control", priors["each"]))
        prior = as_prior(self.options["lift_prior"])
        lifts = {self.control: 0} | {label: jg.prior(f"lift[{label}]", prior) for label in self._rivals}
        lower, upper = measure.bounds
        value = control + (abs(control) if lower < 0 else control) * jg.table(lifts)[key.per(key)]
        # A prior on the lift may allow what no rate can be.
        value = value if lower < 0 else jg.maximum(value, 1e-9 * control)
        return measure.observe(
            jg.derived(measure.name, value if upper > 1 else jg.minimum(value, 1)), key, priors, False
        )

    @property
    def estimate(self) -> Quantity:
        """Each arm's true value. From measured lifts, it is each true lift."""
        return self[self._family.name]

    @cached_property
    def _values(self) -> dict[Any, Any]:
        if self._family is Lift:
            return {self.control: 1.0} | {label: 1 + self.estimate[label] for label in self._rivals}
        return {label: self.estimate[label] for label in (self.control, *self._rivals)}

    @cached_property
    def _base(self) -> float:
        return 1.0 if self._family is Lift else float(centre(self._values[self.control]))

    @cached_property
    def lifts(self) -> dict[Any, Quantity]:
        """Each other arm's gain over the control, as a share of the control's value."""
        if self._family is Lift:
            return {label: self.estimate[label] for label in self._rivals}
        if "lift_prior" in self.options:
            return {label: self[f"lift[{label}]"] for label in self._rivals}
        ratios = {label: self._values[label] / self._values[self.control] for label in self._rivals}
        return {label: ratio - 1 if self._base > 0 else 1 - ratio for label, ratio in ratios.items()}

    @cached_property
    def decision(self) -> Decision:
        return jg.decide(**{"utility" if self.options["best"] == "highest" else "loss": self._values})

    @cached_property
    def split(self) -> dict[str, Any] | None:
        """Pearson's test of the arms' sizes against their planned shares. None if the sizes are unknown."""
        # An exposure may be days or page views, which chance did not split. Planned shares say that it did.
        is_unassigned = "exposure" in self.options and "shares" not in self.options
        if (visitors := self._measure.visitors) is None or is_unassigned:
            return None
        labels = self._measure.totals.labels
        given = {self._arm(label): share for label, share in self.options.get("shares", {}).items()}
        if given and (absent := [label for label in labels if label not in given]):
            raise JigoError(f"shares has no entry for the arm {absent[0]!r}. Give one for every arm.")
        shares = np.array([given.get(label, 1.0) for label in labels])
        expected = shares / shares.sum() * visitors.sum()
        p = float(special.chdtrc(len(labels) - 1, ((visitors - expected) ** 2 / expected).sum()))
        return {
            "arms": labels,
            "observed": visitors.tolist(),
            "expected": expected.tolist(),
            "p": p,
            "mismatch": p < MISMATCH,
        }

    @property
    def recommendation(self) -> dict[str, Any]:
        """`action` is "ship", "keep testing" or "withheld". `arm` leads, and `expected_loss` is that of choosing it."""
        arm, threshold = self.decision.best, self.options["threshold"]
        loss = self.decision.regret[arm] / abs(self._base) if self._base else np.inf
        action = "withheld" if self.split and self.split["mismatch"] else "ship" if loss < threshold else "keep testing"
        return {
            "action": action,
            "arm": None if action == "withheld" else arm,
            "expected_loss": loss,
            "threshold": threshold,
        }

    @property
    def figures(self) -> dict[str, Any]:
        return {"control": self.control, "recommendation": self.recommendation, "split": self.split}

    @cached_property
    def columns(self) -> dict[str, list]:
        totals, prob, rows = self._measure.totals, self.options["prob"], []
        seen = dict(zip(totals.labels, zip(totals.size.tolist(), self._measure.raw.tolist(), strict=True), strict=True))
        for label, value in self._values.items():
            own, lift = [np.nan] * 3, [np.nan] * 4
            if self._family is not Lift:
                own = [centre(value), *value.interval(prob)]
            if (gain := self.lifts.get(label)) is not None:
                ahead = gain if "lift_prior" in self.options else value - self._values[self.control]
                # The median, since a ratio may have no mean.
                lift = [
                    gain.median(),
                    *gain.interval(prob),
                    jg.prob(ahead > 0 if self.options["best"] == "highest" else ahead < 0),
                ]
            loss = self.decision.regret[label] / abs(self._base) if self._base else np.inf
            figures = [*seen.get(label, [np.nan] * 2), *own, *lift, self.decision.chance_best[label], loss]
            rows.append([label, *map(float, figures)])
        names = "label size raw estimate lower upper lift lift_lower lift_upper"
        names += " chance_beats_control chance_best expected_loss"
        return {name: list(values) for name, values in zip(names.split(), zip(*rows, strict=True), strict=True)}

    def _cells(self, row: dict[str, Any]) -> dict[str, str]:
        step, is_control = (row["upper"] - row["lower"]) / 2, row["label"] == self.control
        cells = {"label": str(row["label"]), "size": amount(row["size"])}
        cells |= {name: self._shown(row[name], step) for name in ("raw", "estimate", "lower", "upper")}
        cells |= {name: percent(round(row[name], 9), signed=True) for name in ("lift", "lift_lower", "lift_upper")}
        cells["chance_beats_control"] = "–" if is_control else chance(row["chance_beats_control"])
        loss = "<0.001%" if row["expected_loss"] < 1e-5 else percent(row["expected_loss"])
        return cells | {"chance_best": chance(row["chance_best"]), "expected_loss": loss}

    @property
    def reading(self) -> str:
        rows = {row["label"]: row for row in self._rows()}
        action, best, limit = self.recommendation["action"], self.decision.best, percent(self.options["threshold"])
        if action == "withheld" and self.split:
            seen, planned = (
                " / ".join(amount(round(x)) for x in self.split[name]) for name in ("observed", "expected")
            )
            arms = " / ".join(map(str, self.split["arms"]))
            return (
                f"No recommendation: the arms {arms} have {seen} visitors, where about {planned} were expected "
                f"(p < {MISMATCH}). Such a sample-ratio mismatch usually means that visitors were lost or wrongly "
                "assigned, so the figures cannot be trusted. If this split was planned, give its shares."
            )
        rival = min(self._rivals, key=lambda label: rows[label]["expected_loss"])
        cells, loss = self._cells(rows[rival]), self._cells(rows[best])["expected_loss"]
        verdict = "Keep testing." if action != "ship" else f"Keep {best}." if best == self.control else f"Ship {best}."
        subject = "" if self._family is Lift else f" in the {self._subject}"
        return (
            f"{verdict} The chance that {rival} beats {self.control} is {cells['chance_beats_control']}, with a lift"
            f"{subject} of about {cells['lift']} ({self._range(cells['lift_lower'], cells['lift_upper'])}). "
            f"Choosing {best} now has an expected loss of {loss} of the control's value, which is "
            f"{'under' if action == 'ship' else 'over'} the threshold of {limit}."
        )

    @property
    def tables(self) -> list[Grid]:
        rows, (lower, upper) = list(map(self._cells, self._rows())), self._tails
        size = "rows" if self._family is Measured else self.options.get(self._family.options[1], "rows")
        contest = {
            "lift": "lift",
            "lift_lower": lower,
            "lift_upper": upper,
            "chance_beats_control": f"beats {self.control}",
        }
        contest |= {"chance_best": "is best", "expected_loss": "expected loss"}
        own = {"size": size, "raw": "raw", "estimate": "estimate", "lower": lower, "upper": upper}
        return [
            Grid([self._key or "", *headers.values()], [[row[name] for name in ("label", *headers)] for row in rows])
            for headers in ([contest] if self._family is Lift else [contest, own])
        ]

    @property
    def notes(self) -> list[str]:
        notes = super().notes + self._state.get("notes", [])
        if self.split is None:
            hint = " If the exposure counts visitors, give their planned shares." * (self._measure.visitors is not None)
            notes.append(f"The data does not give the arms' sizes, so the split was not checked.{hint}")
        return notes


def abtest(
    data: Any = None,
    *,
    arm: str | None = None,
    control: Any = None,
    successes: str | None = None,
    trials: str | None = None,
    events: str | None = None,
    exposure: str | None = None,
    value: str | None = None,
    lift: str | float | None = None,
    se: str | float | None = None,
    prior: Any = None,
    lift_prior: Any = None,
    past: Any = None,
    past_lift: str = "lift",
    past_se: str = "se",
    threshold: float = 0.0025,
    shares: Mapping[Any, float] | None = None,
    best: str = "highest",
    prob: float = 0.95,
    seed: Any = None,
) -> ABTest:
    """Compare the arms of an experiment with its control, and recommend one whose expected loss is under `threshold`.

    The result is `successes` (in `trials`), `events` (in `exposure`), a `value` for each visitor, a `value` with
    its `se` for each arm, or a measured `lift` with its `se`. A lift is relative, and a fraction: 0.02 is 2%.
    `prior` is on each arm's rate. `lift_prior` is on each lift, or is learned from a table of `past` tests.
    """
    given = {
        "successes": successes,
        "trials": trials,
        "events": events,
        "exposure": exposure,
        "value": value,
        "lift": lift,
        "se": se,
    }
    given = {name: each for name, each in given.items() if each is not None}
    if data is None and lift is not None and se is not None:
        data, arm, given = {arm or "arm": "variant", "lift": lift, "se": se}, arm or "arm", {"lift": "lift", "se": "se"}
    measure = _measure_of(data, given)
    control = "control" if measure is Lift and control is None else control
    if arm is None or control is None:
        raise JigoError(
            'abtest needs arm=, the column that names the arms, and control=, the label of one, such as "A".'
        )
    if measure is Lift and prior is not None:
        raise JigoError("A measured lift has no rate for prior= to be on. Use lift_prior=.")
    notes: list[str] = []
    if past is not None:
        if lift_prior is not None:
            raise JigoError("abtest has both lift_prior= and past=, from which it would learn one. Drop either.")
        lift_prior, notes = _learned(past, past_lift, past_se)
    if shares is not None:
        if not isinstance(shares, Mapping):
            raise JigoError(f'shares is {shares!r}, but must give each arm its share, as in {{"A": 0.9, "B": 0.1}}.')
        shares = dict(zip(map(str, shares), checked(list(shares.values()), "shares", POSITIVE).tolist(), strict=True))
    threshold = checked_number(threshold, "threshold", Domain("between 0 and 1: write 0.0025 for 0.25%", 0, 1))
    options = {
        "arm": arm,
        "control": control,
        **given,
        "prior": prior,
        "lift_prior": lift_prior,
        "threshold": threshold,
    }
    return ABTest.of(data, measure, options | {"shares": shares, "best": best, "prob": prob}, seed, notes=notes)


def _measure_of(data: Any, given: dict[str, Any]) -> type[Measure]:
    if given.keys() == {"value"} and isinstance(name := given["value"], str):
        values = read(data, [name], {}).numbers(name, missing=True)
        return Revenue if (values == 0).any() and not (values < 0).any() else Mean
    for measure in (Chance, Count, Measured, Lift):
        if given.keys() == set(measure.options) or (measure.name == "rate" and given.keys() == {measure.options[0]}):
            return measure
    raise JigoError(
        "abtest needs the columns of one result: successes= (and trials=), events= (and exposure=), "
        "value= (and se=), or lift= and se=."
    )


def _learned(past: Any, lift: str, se: str) -> tuple[Any, list[str]]:
    table = read(past, [lift, se], {})
    columns = {name: table.numbers(name) for name in (lift, se)}
    if (middle := np.median(abs(columns[lift]))) > 0.5:
        raise JigoError(f"A typical past lift is {middle:g}, or {middle:.0%}. Give lifts as fractions: 0.02 for 2%.")
    found = jg.prior_from_past(columns, value=lift, se=se)
    prior = jg.Normal(*(float(f"{x:.3g}") for x in (found.mean(), found.sd())))
    return prior, [f"The prior on the lift was learned from {table.rows:,} past tests."]
