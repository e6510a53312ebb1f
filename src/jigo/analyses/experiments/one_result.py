"""An A/B test of one result and nothing else, by that result's own likelihood."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import jigo as jg
from jigo.analyses.experiments import arms
from jigo.analyses.experiments.recommendation import EVIDENCE, KEEP_TESTING, Advice, Standing, advice
from jigo.analyses.measures import Count, Lift, Measure, Priors
from jigo.analyses.measures.revenue import measure_of_values
from jigo.analyses.priors import as_prior
from jigo.analyses.tallied import TalliedAnalysis, centre
from jigo.analyses.wording import amount, chance, percent, plural, spoken
from jigo.api import Posterior
from jigo.display import Block, Grid
from jigo.distributions import Univariate
from jigo.errors import JigoError
from jigo.model import Symbol
from jigo.planner import listed
from jigo.posterior.quantity import Quantity
from jigo.queries.decide import Decision
from jigo.statistics.tally import Tally
from jigo.tables import Labels

if TYPE_CHECKING:
    from jigo.display.plots import Kinds

# A smaller chance than this moves no figure that is shown.
SURE = 1e-6


class ABTest(TalliedAnalysis):
    kind, key_option = "abtest", "arm"
    default_unit = "visitor"

    def _fitted(self, seed: Any) -> Posterior:
        arms.require_arms(len(self._labels) + (self._family is Lift), self._key)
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

    @cached_property
    def control(self) -> Any:
        if self._family is not Lift:
            return self._labels[
                self._labels.locate(arms.arm_label(self._labels, self.options["control"]), self._key or "")
            ]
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
        return bool(arms.may_be_zero(*self._values[self.control].interval(0.999)))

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
        return arms.split_of(self._labels, self._by_label(self._measure.visitors, 0), self.options.get("shares", {}))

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

    @property
    def _sign(self) -> int:
        return 1 if self.options["best"] == "highest" else -1

    @cached_property
    def _losses(self) -> np.ndarray:
        return np.array([self.decision.regret[arm] / self._base for arm in self._values])

    @cached_property
    def _advice(self) -> Advice:
        gains, errors = np.transpose(list(self._raw_differences.values())) / self._base
        errors = errors + (np.inf if self._empty_arms else 0)
        return advice(self._losses, self._sign * gains, errors, self.options["threshold"])

    @property
    def _is_withheld(self) -> bool:
        return bool(self.split and self.split["mismatch"])

    @property
    def recommendation(self) -> dict[str, Any]:
        """`action` is "ship", "equivalent", "keep testing" or "withheld". Choosing `arm` has the `expected_loss`."""
        threshold = self.options["threshold"]
        return arms.recommended(self._advice, list(self._values), self._losses, threshold, self._is_withheld)

    @cached_property
    def standing(self) -> Standing:
        """What `plan_test` and `allocate` look ahead from."""
        scale, measure, names = self._sign / self._base, self._measure, list(self._values)
        draws = np.broadcast_arrays(*(np.ravel(getattr(x, "draws", x)) for x in self._values.values()))
        order = self._labels.positions(Labels(names))
        raw, errors = self._by_label(measure.raw, np.nan)[order], self._by_label(measure.errors, np.inf)[order]
        sizes = None if measure.visitors is None else self._by_label(measure.visitors, 0)[order]
        figures = (
            scale * raw[:, None],
            (scale * errors[:, None, None]) ** 2,
            sizes,
            scale * np.stack(draws, 1)[..., None],
        )
        return Standing(names, *figures, np.zeros(0), np.zeros(len(names), bool))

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
        return cells | {
            "chance_best": chance(row["chance_best"]),
            "expected_loss": arms.loss_text(row["expected_loss"]),
        }

    @property
    def reading(self) -> str:
        if self.split and self._is_withheld:
            return arms.mismatch_sentences(self.split, plural(self.options.get("unit_name", "visitor")))
        rows, names = {row["label"]: row for row in self._rows()}, list(self._values)
        verdict = arms.verdict_sentence(self._advice, names)
        if self._empty_arms:
            return f"{verdict} There is no data yet for {listed(spoken(arm, 'arm') for arm in self._empty_arms)}."
        rival = names[self._advice.arm or 1 + self._losses[1:].argmin()]
        risk = arms.loss_sentence(self._advice, names, self._losses, self.options["threshold"]) + self._doubt
        return f"{verdict} {self._comparison(rival, self._cells(rows[rival]))} {risk}{self._strain}"

    @property
    def _doubt(self) -> str:
        """Why a test goes on although its loss is small."""
        action, best = self._advice.action, self._advice.arm
        if action != KEEP_TESTING or self._losses[best] >= self.options["threshold"]:
            return ""
        if not best:
            return " But the data alone do not yet rule out a gain."
        return (
            f" But the data alone give it a chance of only {chance(self._advice.evidence[best - 1])} to beat "
            f"{spoken(self.control, 'arm')}, and shipping takes {EVIDENCE:.0%}."
        )

    def _comparison(self, rival: Any, cells: dict[str, str]) -> str:
        subject = "" if self._family is Lift else f" in the {self._subject}"
        kind = "difference" if self._is_near_zero else "lift"
        rival, control = spoken(rival, "arm"), spoken(self.control, "arm")
        doubt = f" The value of {control} may be near 0, so a lift over it says little." * self._is_near_zero
        return (
            f"The chance that {rival} beats {control} is {cells['chance_beats_control']}, with a {kind}{subject} "
            f"of about {cells[kind]} ({self._range(cells[f'{kind}_lower'], cells[f'{kind}_upper'])}).{doubt}"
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
        kind = "difference" if self._is_near_zero else "lift"
        contest = {
            kind: kind,
            f"{kind}_lower": lower,
            f"{kind}_upper": upper,
            "chance_beats_control": f"beats {self.control}",
        }
        contest |= {"chance_best": "is best", "expected_loss": "expected loss"}
        own = {"size": self._size_header, "raw": "raw", "estimate": "estimate", "lower": lower, "upper": upper}
        return [
            Grid([self._key or "", *headers.values()], [[row[name] for name in ("label", *headers)] for row in rows])
            for headers in ([contest] if self._family is Lift else [contest, own])
        ]

    @property
    def title(self) -> str:
        return f"A/B test of the {self._subject}, by {self._key}"

    def _plots(self) -> Kinds:
        from jigo.analyses.experiments.pictures import lifts_panel

        note = "NOT TO BE TRUSTED: the arms' sizes do not fit their shares. " * self._is_withheld
        note += f"In the {self._subject}. " * (self._family is not Lift)
        rises = self.options["best"] == "highest"
        return {"lifts": lambda: [lifts_panel(self.lifts, self._rows(), self.control, note, rises)]} | super()._plots()

    @property
    def _checks(self) -> list[Block]:
        return [arms.split_check(self.split)] if self.split else []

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
