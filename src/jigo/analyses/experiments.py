"""`abtest`: which arm of an experiment to ship, and when."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

import jigo as jg
from jigo.analyses.measures import Chance, Count, Lift, Mean, Measure, Measured, Priors
from jigo.analyses.measures.revenue import measure_of_values
from jigo.analyses.priors import as_prior
from jigo.analyses.recommendation import EVIDENCE, Advice, advice
from jigo.analyses.tallied import TalliedAnalysis, centre
from jigo.analyses.wording import amount, chance, percent
from jigo.api import Posterior
from jigo.display import Block, Grid, Paragraph
from jigo.distributions import Univariate
from jigo.distributions.arguments import checked, checked_number
from jigo.distributions.parameters import POSITIVE, Domain
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.planner import listed
from jigo.posterior.quantity import Quantity
from jigo.queries.decide import Decision
from jigo.statistics.tally import Tally
from jigo.tables import read_table
from jigo.tables.labels import suggestion

if TYPE_CHECKING:
    from jigo.display.plots import Kinds

MISMATCH = 0.001
MOST_ARMS = 100
# A control may be near 0 if the near end of its 99.9% interval is under this share of the far end.
NEAR_ZERO = 0.01
# A smaller chance than this moves no figure that is shown.
SURE = 1e-6


class ABTest(TalliedAnalysis):
    kind, key_option = "abtest", "arm"

    def _fitted(self, seed: Any) -> Posterior:
        count = len(self._labels)
        if not 2 <= count + (self._family is Lift) <= MOST_ARMS:
            raise JigoError(
                f"Column {self._key!r} has {count:,} arm{'s' * (count != 1)} with data, but a test takes from 2 to "
                f"{MOST_ARMS}. For one group or for many, use rates, counts or means."
            )
        _ = self.control, self.split
        return super()._fitted(seed)

    @property
    def _overdispersed(self) -> float:
        return 0.157  # where Akaike's criterion would pay for one more parameter

    @property
    def _keeps_empty(self) -> bool:
        return "se" not in self.options

    def _measure_for(self, tally: Tally) -> type[Measure]:
        if "value" not in self.options or "se" in self.options:
            return Count if "events" in self.options else self._family
        prior = as_prior(self.options["prior"]) if "prior" in self.options else None
        assert prior is None or isinstance(prior, Univariate)
        return measure_of_values(tally, prior)

    def _arm(self, given: Any) -> Any:
        """An arm's label, which a command line or JSON may have made text. One that the data lacks stays as given."""
        place = self._labels.position(given)
        texts = [label for label in self._labels if str(label) == str(given)]
        return texts[0] if texts else given if place is None else self._labels[place]

    @cached_property
    def control(self) -> Any:
        if self._family is not Lift:
            return self._labels[self._labels.locate(self._arm(self.options["control"]), self._key or "")]
        if self.options["control"] in self._labels:
            raise JigoError(f"The control {self.options['control']!r} has no lift over itself. Drop its row.")
        return self.options["control"]

    @property
    def _rivals(self) -> list:
        return [label for label in self._labels if label != self.control]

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

    @cached_property
    def _values(self) -> dict[Any, Any]:
        if self._family is Lift:
            return {self.control: 1.0} | {label: 1 + self.estimate[label] for label in self._rivals}
        return {label: self.estimate[label] for label in (self.control, *self._rivals)}

    @cached_property
    def _is_near_zero(self) -> bool:
        """Whether the control's value may be, which would make a lift over it of any size."""
        if self._family is Lift:
            return False
        lower, upper = self._values[self.control].interval(0.999)
        return bool(lower * upper < NEAR_ZERO * max(lower**2, upper**2))

    @cached_property
    def _base(self) -> float:
        """The size of the control's value, of which losses are shares."""
        if self._family is Lift:
            return 1.0
        control = self._values[self.control]
        return abs(float(centre(abs(control) if self._family.bounds[0] < 0 and self._is_near_zero else control)))

    @cached_property
    def differences(self) -> dict[Any, Quantity]:
        """Each other arm's value less the control's. From measured lifts, it is the lift."""
        if self._family is Lift:
            return self.lifts
        return {label: self._values[label] - self._values[self.control] for label in self._rivals}

    @cached_property
    def lifts(self) -> dict[Any, Quantity]:
        """Each other arm's difference from the control, as a share of the control's size: (B − A) / |A|."""
        if self._family is Lift:
            return {label: self.estimate[label] for label in self._rivals}
        if "lift_prior" in self.options:
            return {label: self[f"lift[{label}]"] for label in self._rivals}
        control = self._values[self.control]
        negative = control.cdf(0) if self._family.bounds[0] < 0 else 0
        if SURE < negative < 1 - SURE:
            return {label: difference / abs(control) for label, difference in self.differences.items()}
        # Where the control's sign is sure, the same is a plain ratio, whose distribution needs no draws.
        ratios = {label: self._values[label] / control for label in self._rivals}
        return {label: ratio - 1 if negative < 0.5 else 1 - ratio for label, ratio in ratios.items()}

    @cached_property
    def decision(self) -> Decision:
        return jg.decide(**{"utility" if self.options["best"] == "highest" else "loss": self._values})

    @cached_property
    def split(self) -> dict[str, Any] | None:
        """Pearson's test of the arms' sizes against their planned shares. None if the sizes are unknown."""
        # An exposure may be days or page views, which chance did not split. Planned shares say that it did.
        is_unassigned = "exposure" in self.options and "shares" not in self.options
        if self._measure.visitors is None or is_unassigned:
            return None
        given = {self._arm(label): share for label, share in self.options.get("shares", {}).items()}
        if given and (absent := [label for label in self._labels if label not in given]):
            hint = suggestion(absent[0], given, "arms")
            raise JigoError(f"shares has no entry for the arm {absent[0]!r}. {hint} Give one for every arm.")
        # An arm that was planned, and that no row names, had no visitors.
        labels = [*self._labels, *(label for label in given if label not in self._labels)]
        visitors = np.pad(self._by_label(self._measure.visitors, 0), (0, len(labels) - len(self._labels)))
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

    @cached_property
    def _raw_differences(self) -> dict[Any, tuple[float, float]]:
        """For each other arm, with its standard error."""
        raw, errors = self._by_label(self._measure.raw, np.nan), self._by_label(self._measure.errors, np.inf)
        if (at := self._labels.position(self.control)) is not None:
            raw, errors = raw - raw[at], np.hypot(errors, errors[at])
        return {arm: (x, error) for arm, x, error in zip(self._labels, raw, errors, strict=True) if arm != self.control}

    @property
    def _empty_arms(self) -> list:
        sizes = dict(zip(self._labels, self._tally.rows, strict=True))
        return [arm for arm in (self.split["arms"] if self.split else sizes) if not sizes.get(arm)]

    @cached_property
    def _advice(self) -> Advice:
        if self.split and self.split["mismatch"]:
            return Advice("withheld", [], 0.5)
        if self._empty_arms:
            return Advice("keep testing", [], 0.5)
        sign = 1 if self.options["best"] == "highest" else -1
        gains = {arm: (sign * x, error) for arm, (x, error) in self._raw_differences.items()}
        tolerated = self.options["threshold"] * self._base
        return advice(self.decision.best, self.control, self.decision.regret, gains, tolerated)

    @property
    def recommendation(self) -> dict[str, Any]:
        """`action` is "ship", "equivalent", "keep testing" or "withheld". Choosing `arm` has the `expected_loss`."""
        action, arm = self._advice.action, self.decision.best
        return {
            "action": action,
            "arm": None if action == "withheld" else arm,
            "expected_loss": self.decision.regret[arm] / self._base,
            "threshold": self.options["threshold"],
        }

    @property
    def figures(self) -> dict[str, Any]:
        return {"control": self.control, "recommendation": self.recommendation, "split": self.split}

    @cached_property
    def columns(self) -> dict[str, list]:
        prob, rows = self.options["prob"], []
        seen = zip(self._by_label(self._measure.sizes, 0), self._by_label(self._measure.raw, np.nan), strict=True)
        given = dict(zip(self._labels, seen, strict=True))
        for label, value in self._values.items():
            own, lift, difference = [np.nan] * 3, [np.nan] * 4, [np.nan] * 3
            if self._family is not Lift:
                own = [centre(value), *value.interval(prob)]
            if (gain := self.lifts.get(label)) is not None:
                ahead = gain if "lift_prior" in self.options else self.differences[label]
                beats = jg.prob(ahead > 0 if self.options["best"] == "highest" else ahead < 0)
                lift = [gain.median(), *gain.interval(prob), beats]  # the median, since a ratio may have no mean
                if self._is_near_zero:
                    difference = [self.differences[label].median(), *self.differences[label].interval(prob)]
            decided = [self.decision.chance_best[label], self.decision.regret[label] / self._base]
            rows.append([label, *map(float, [*given.get(label, [np.nan] * 2), *own, *lift, *decided, *difference])])
        names = "label size raw estimate lower upper lift lift_lower lift_upper chance_beats_control chance_best"
        names += " expected_loss" + " difference difference_lower difference_upper" * self._is_near_zero
        return {name: list(values) for name, values in zip(names.split(), zip(*rows, strict=True), strict=False)}

    def _cells(self, row: dict[str, Any]) -> dict[str, str]:
        step, is_control = (row["upper"] - row["lower"]) / 2, row["label"] == self.control
        cells = {"label": str(row["label"]), "size": amount(row["size"])}
        cells |= {name: self._shown(row[name], step) for name in ("raw", "estimate", "lower", "upper")}
        cells |= {name: percent(round(row[name], 9), signed=True) for name in ("lift", "lift_lower", "lift_upper")}
        if self._is_near_zero:
            width = (row["difference_upper"] - row["difference_lower"]) / 2
            differences = {name: x * (abs(x) > SURE * width) for name, x in row.items() if "difference" in name}
            cells |= {name: self._shown(x + 0.0, width) for name, x in differences.items()}
        cells["chance_beats_control"] = "–" if is_control else chance(row["chance_beats_control"])
        loss = "<0.001%" if row["expected_loss"] < 1e-5 else percent(row["expected_loss"])
        return cells | {"chance_best": chance(row["chance_best"]), "expected_loss": loss}

    @property
    def reading(self) -> str:
        rows = {row["label"]: row for row in self._rows()}
        action, best = self._advice.action, self.decision.best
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
        verdict = "Keep testing." if action != "ship" else f"Keep {best}." if best == self.control else f"Ship {best}."
        if self._empty_arms:
            return f"{verdict} There is no data yet for {listed(list(map(str, self._empty_arms)))}."
        if action == "equivalent":
            arms = listed([str(arm) for arm in (self.control, *self._advice.alike)])
            verdict = f"{arms} are too alike to matter, so stop the test and choose on other grounds."
        return f"{verdict} {self._comparison(rival, self._cells(rows[rival]))} {self._risk(rows[best])}{self._strain}"

    def _comparison(self, rival: Any, cells: dict[str, str]) -> str:
        subject = "" if self._family is Lift else f" in the {self._subject}"
        kind = "difference" if self._is_near_zero else "lift"
        doubt = f" The value of {self.control} may be near 0, so a lift over it says little." * self._is_near_zero
        return (
            f"The chance that {rival} beats {self.control} is {cells['chance_beats_control']}, with a {kind}{subject} "
            f"of about {cells[kind]} ({self._range(cells[f'{kind}_lower'], cells[f'{kind}_upper'])}).{doubt}"
        )

    def _risk(self, best: dict[str, Any]) -> str:
        is_under = best["expected_loss"] < self.options["threshold"]
        text = (
            f"Choosing {best['label']} now has an expected loss of {self._cells(best)['expected_loss']} of the "
            f"control's value, which is {'under' if is_under else 'over'} the threshold of "
            f"{percent(self.options['threshold'])}."
        )
        if not is_under or self._advice.action != "keep testing":
            return text
        if best["label"] == self.control:
            return f"{text} But the data alone do not yet rule out a gain."
        return (
            f"{text} But the data alone give it a chance of only {chance(self._advice.evidence)} to beat "
            f"{self.control}, and shipping takes {EVIDENCE:.0%}."
        )

    @property
    def _strain(self) -> str:
        """Any conflict between the data and a prior that was given."""
        if not {"prior", "lift_prior"} & self.options.keys():
            return ""
        subjects = [f"the lift of {arm}" for arm in self._rivals]
        estimates = [self.differences[arm].median() for arm in self._rivals]
        raw, errors = map(list, zip(*self._raw_differences.values(), strict=True))
        if "prior" in self.options:
            subjects += [f"the estimate for {arm}" for arm in self._labels]
            estimates += [centre(self._values[arm]) for arm in self._labels]
            raw, errors = [*raw, *self._measure.raw], [*errors, *self._measure.errors]
        return self._conflict(subjects, estimates, raw, errors)

    @property
    def tables(self) -> list[Grid]:
        rows, (lower, upper) = list(map(self._cells, self._rows())), self._tails
        size = "rows" if self._family is Measured else self.options.get(self._family.options[1], "rows")
        kind = "difference" if self._is_near_zero else "lift"
        contest = {
            kind: kind,
            f"{kind}_lower": lower,
            f"{kind}_upper": upper,
            "chance_beats_control": f"beats {self.control}",
        }
        contest |= {"chance_best": "is best", "expected_loss": "expected loss"}
        own = {"size": size, "raw": "raw", "estimate": "estimate", "lower": lower, "upper": upper}
        return [
            Grid([self._key or "", *headers.values()], [[row[name] for name in ("label", *headers)] for row in rows])
            for headers in ([contest] if self._family is Lift else [contest, own])
        ]

    @property
    def title(self) -> str:
        return f"A/B test of the {self._subject}, by {self._key}"

    def _plots(self) -> Kinds:
        from jigo.analyses.pictures import lifts_panel

        note = "NOT TO BE TRUSTED: the arms' sizes do not fit their shares. " * (self._advice.action == "withheld")
        note += f"In the {self._subject}. " * (self._family is not Lift)
        rises = self.options["best"] == "highest"
        return {"lifts": lambda: [lifts_panel(self.lifts, self._rows(), self.control, note, rises)]} | super()._plots()

    @property
    def _checks(self) -> list[Block]:
        if not (split := self.split):
            return []
        verdict = "do not fit" if split["mismatch"] else "fit"
        return [Paragraph(f"The arms' sizes {verdict} their planned shares: p = {split['p']:.2g}, against {MISMATCH}.")]

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if self.split is None:
            hint = " If the exposure counts visitors, give their planned shares." * (self._measure.visitors is not None)
            notes.append(f"The data does not give the arms' sizes, so the split was not checked.{hint}")
        elif not np.array_equal(self._measure.visitors, self._measure.sizes):  # type: ignore[arg-type]
            notes.append(
                "The split was checked on the number of rows, each taken for one visitor. If the rows add up "
                "visitors by day or segment, give independent=True or --independent."
            )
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
    independent: bool = False,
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
    Each row is one randomised unit, unless the trials or events are `independent` and the rows only add them up.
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
    measure = _measure_of(given)
    control = "control" if measure is Lift and control is None else control
    if arm is None or control is None:
        raise JigoError(
            'abtest needs arm=, the column that names the arms, and control=, the label of one, such as "A".'
        )
    if measure is Lift and prior is not None:
        raise JigoError("A measured lift has no rate for prior= to be on. Use lift_prior=.")
    if independent and measure.name != "rate":
        raise JigoError("independent= is for successes or events, and each row of values is one visitor. Drop it.")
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
        "independent": independent,
        "prior": prior,
        "lift_prior": lift_prior,
        "threshold": threshold,
    }
    return ABTest.of(data, measure, options | {"shares": shares, "best": best, "prob": prob}, seed, notes=notes)


def _measure_of(given: dict[str, Any]) -> type[Measure]:
    if given.keys() == {"value"}:
        return Mean  # until the values say otherwise
    for measure in (Chance, Count, Measured, Lift):
        if given.keys() == set(measure.options) or (measure.name == "rate" and given.keys() == {measure.options[0]}):
            return measure
    raise JigoError(
        "abtest needs the columns of one result: successes= (and trials=), events= (and exposure=), "
        "value= (and se=), or lift= and se=."
    )


def _learned(past: Any, lift: str, se: str) -> tuple[Any, list[str]]:
    table = read_table(past, [lift, se])
    columns = {name: table.numbers(name) for name in (lift, se)}
    if (middle := np.median(abs(columns[lift]))) > 0.5:
        raise JigoError(f"A typical past lift is {middle:g}, or {middle:.0%}. Give lifts as fractions: 0.02 for 2%.")
    found = jg.prior_from_past(columns, value=lift, se=se, tails=True)
    prior = jg.StudentT(*(float(f"{x:.3g}") for x in found.given.values()))
    return prior, [f"The prior on the lift was learned from {table.rows:,} past tests."]
