"""The reading, tables, notes and plots of an experiment of any number of metrics."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.analyses.experiments import arms
from jigo.analyses.experiments.joint import JointAnalysis
from jigo.analyses.experiments.metrics import Metric
from jigo.analyses.experiments.recommendation import EVIDENCE, KEEP_TESTING, SHIP
from jigo.analyses.readout import Readout
from jigo.analyses.wording import (
    amount,
    chance,
    counted,
    interval_text,
    left_out,
    percent,
    plural,
    sentence,
    spoken,
    tail_headers,
    words,
)
from jigo.display import Block, Grid, Paragraph, format_number
from jigo.planner import listed
from jigo.posterior.report import MOST_SHOWN

if TYPE_CHECKING:
    from jigo.display.plots import Kinds, Panel

# A reading names no more metrics than this, and no more tables of segments are shown.
MOST_READ = 3
# An estimate this many standard errors from its data is held there by its prior.
CONFLICT = 3


def _or_zero(value: float, width: float) -> float:
    """Within a fiftieth of its interval's half, the draws cannot tell it from 0."""
    return value if abs(value) > width / 50 else 0.0


class ToldExperiment(JointAnalysis):
    @cached_property
    def _names(self) -> list[str]:
        return [spoken(arm, "arm") for arm in self._measured.arms]

    @property
    def _unit_name(self) -> str:
        return self.options.get("unit_name", "visitor")

    def _subject(self, metric: Metric) -> str:
        return metric.subject

    def _row(self, metric: int, arm: Any) -> dict[str, Any]:
        return self.overall[metric * len(self._names) + arm]

    def _is_absolute(self, metric: int) -> bool:
        return bool(self._measured.near_zero[metric] or self._metrics[metric].margin)

    def _change(self, row: dict[str, Any]) -> list[str]:
        """A lift and its interval, or a difference where a lift says little."""
        at = [each.key for each in self._metrics].index(row["metric"])
        if np.isfinite(row["lift"]) and (row.get("segment") is not None or not self._is_absolute(at)):
            return [percent(round(row[f"lift{end}"], 9), signed=True) for end in ("", "_lower", "_upper")]
        found, is_share = [row[f"difference{end}"] for end in ("", "_lower", "_upper")], self._measured.are_shares[at]
        if np.isnan(found[0]):
            return ["–"] * 3
        scale, unit = (100, " points") if is_share else (1, "")
        width = (found[2] - found[1]) / 2
        return [
            "+" * (x > 0) + format_number(scale * x, scale * width) + unit for x in (_or_zero(x, width) for x in found)
        ]

    def _phrase(self, row: dict[str, Any]) -> str:
        middle, lower, upper = self._change(row)
        return f"{middle} ({interval_text(self.options['prob'], lower, upper)})"

    @cached_property
    def obstacles(self) -> list[dict[str, Any]]:
        """What stands in the way of shipping. Each has a `code`, its `arms`, any `metric`, and a `text`."""
        found = self._failed_checks or [*self._open_questions, *self._harms]
        labels = self._measured.arms
        return [
            {"code": code, "arms": [labels[at] for at in places], "metric": metric, "text": sentence(text)}
            for code, places, metric, text in found
        ]

    @property
    def _failed_checks(self) -> list[tuple]:
        measured, units, found = self._measured, plural(self._unit_name), []
        if measured.split and measured.split["mismatch"]:
            return [("split", (), None, arms.mismatch_sentences(measured.split, units))]
        for split in sorted((x for x in measured.segment_splits if x["mismatch"]), key=lambda x: x["p"])[:1]:
            where = f"in {self._segment(split['segment'])}, "
            found.append(("segment split", (), None, arms.mismatch_sentences(split, units, where)))
        if uneven := [words(x["covariate"]) for x in measured.balance if x["imbalance"]]:
            text = (
                f"No recommendation: the arms differ in {listed(uneven)} by more than chance (p < {arms.MISMATCH}). "
                f"Either a covariate was measured after the test began, and must be dropped, or the {units} were not "
                "assigned at random."
            )
            found.append(("imbalance", (), None, text))
        return found

    def _worst_guardrail(self, arm: Any) -> tuple[int, Metric]:
        at = self._goals + int(self._safety[arm, self._goals :].argmin())
        return at, self._metrics[at]

    @property
    def _harms(self) -> list[tuple]:
        found = []
        for arm in np.flatnonzero(self.standing.is_ruled_out):
            at, metric = self._worst_guardrail(arm)
            text = (
                f"{self._names[arm]} is ruled out: it changes {self._subject(metric)} by "
                f"{self._phrase(self._row(at, arm))}, where a {self._tolerated(metric)} is the most that is tolerated."
            )
            found.append(("guardrail harmed", [arm], metric.key, text))
        return found

    def _tolerated(self, metric: Metric) -> str:
        is_share = self._measured.are_shares[self._metrics.index(metric)]
        margin = f"{100 * metric.margin:g} point{'s' * (metric.margin != 0.01)}" if is_share else f"{metric.margin:,g}"
        size = margin if metric.margin else f"{100 * (metric.tolerance or 0):g}%"
        return f"{'fall' if metric.sign > 0 else 'rise'} of {size}"

    @property
    def _open_questions(self) -> list[tuple]:
        advice, names, found = self._advice, self._names, list[tuple]()
        best, is_open = int(advice.arm), self._losses[advice.arm] >= self.options["threshold"]
        if advice.action != KEEP_TESTING:
            return []
        if self._lacking:
            arm, metric = self._lacking[0]
            text = f"There is no data yet on {self._subject(metric)} for {spoken(arm, 'arm')}."
            return [("no data", (), metric.key, text)]
        winners = 1 + np.flatnonzero((advice.evidence >= EVIDENCE) & ~self.standing.is_ruled_out[1:])
        if len(winners) > 1 and is_open:
            both = f"{listed(names[at] for at in winners)} {'both' if len(winners) == 2 else 'all'}"
            found.append(("which", winners, None, f"{both} beat {names[0]}; the open question is which."))
        elif not best:
            found.append(("evidence", [0], None, f"No arm is ahead of {names[0]}, but a gain is not yet ruled out."))
        elif (evidence := advice.evidence[best - 1]) < EVIDENCE:
            text = f"by the data alone its chance to beat {names[0]} is {chance(evidence)}, and shipping takes"
            found.append(("evidence", [best], None, f"{names[best]} leads, but {text} {EVIDENCE:.0%}."))
        elif is_open:
            found.append(("loss", [best], None, f"{names[best]} beats {names[0]}, but may yet not be the best choice."))
        if self._least_safety[best] < EVIDENCE:
            at, metric = self._worst_guardrail(best)
            text = (
                f"It is not yet clear that {names[best]} keeps {self._subject(metric)} within a "
                f"{self._tolerated(metric)}: the chance is {chance(self._least_safety[best])}, and shipping takes "
                f"{EVIDENCE:.0%}."
            )
            if self._measured.near_zero[at] and not metric.margin:
                text += f" Its value under {names[0]} may be near 0, so give it a margin in its own units."
            found.append(("guardrail open", [best], metric.key, text))
        return found

    @property
    def recommendation(self) -> dict[str, Any]:
        return super().recommendation | {"obstacles": self.obstacles}

    @property
    def _rival(self) -> int:
        """The arm to tell of."""
        return int(self._advice.arm) or 1 + int(self._losses[1:].argmin())

    @property
    def reading(self) -> str:
        obstacles, advice, rival = [each["text"] for each in self.obstacles], self._advice, self._rival
        if self._is_withheld:
            return " ".join(obstacles)
        parts = [arms.verdict_sentence(advice, self._measured.arms), *obstacles[: MOST_READ + 1]]
        if self._lacking:
            return " ".join(parts)
        changes = [
            f"{self._subject(metric)} by {self._phrase(self._row(at, rival))}"
            for at, metric in enumerate(self._metrics[: min(self._goals, MOST_READ)])
        ]
        parts.append(f"Against {self._names[0]}, {self._names[rival]} changes {listed(changes)}.")
        if self._goals == 1 and not any(each["code"] == "evidence" for each in self.obstacles):
            parts.append(f"The chance that it is better is {chance(self._row(0, rival)['chance_beats_control'])}.")
        if advice.action == SHIP and advice.arm:
            parts += self._costs(rival)
        if not self.standing.is_ruled_out[1:].all():
            parts.append(arms.loss_sentence(advice, self._measured.arms, self._losses, self.options["threshold"]))
        return " ".join([*parts, *self._segment_sentences, *self._strain])

    def _costs(self, arm: int) -> list[str]:
        goals = enumerate(self._metrics[: self._goals])
        worse = [self._subject(x) for at, x in goals if self._row(at, arm)["chance_beats_control"] < 1 - EVIDENCE]
        found = [f"It is worse in {listed(worse)}, which the other goals outweigh."] * bool(worse)
        count = len(self._metrics) - self._goals
        return found + [f"It keeps within {'the guardrail' if count == 1 else 'every guardrail'}."] * bool(count)

    @property
    def _strain(self) -> list[str]:
        if not self.options.keys() & {"prior", "lift_prior"}:
            return []
        overall = self._measured.overall
        moved, variance = self._draws.mean(0) - overall.values[0], overall.variance[0]
        far = max(abs((moved - moved[0]) / np.sqrt(variance + variance[0])).max(), abs(moved / np.sqrt(variance)).max())
        text = f"it holds an estimate {far:,.1f} standard errors from what was measured. Check the prior, and the data."
        return [f"The prior conflicts with the data: {text}"] * bool(far > CONFLICT)

    def _segment(self, label: Any) -> str:
        return spoken(label, words(self.options["by"]))

    def _rows_of(self, contrast: dict[str, Any]) -> list[dict[str, Any]]:
        """Its segments, from the highest pooled figure down."""
        rows = [x for x in self._segment_rows if (x["metric"], x["label"]) == (contrast["metric"], contrast["label"])]
        return sorted(rows, key=lambda row: -np.nansum([row["lift"], row["difference"]]))

    @property
    def _differing(self) -> list[dict[str, Any]]:
        return sorted((x for x in self.heterogeneity if x["differ"]), key=lambda x: x["p"])

    def _title_of(self, contrast: dict[str, Any]) -> str:
        metric = next(each for each in self._metrics if each.key == contrast["metric"])
        return f"effect of {spoken(contrast['label'], 'arm')} on {self._subject(metric)}"

    @property
    def _segment_sentences(self) -> list[str]:
        if not self.heterogeneity:
            return []
        by, count = words(self.options["by"]), len(self._measured.segments)
        if not (differing := self._differing):
            return [f"By {by}, the {count} segments differ by no more than chance, so use the overall figures for all."]
        first, *_, last = self._rows_of(differing[0])
        ends = " to ".join(f"{self._phrase(row)} in {self._segment(row['segment'])}" for row in (last, first))
        more = [f"So does the {self._title_of(each)}." for each in differing[1:MOST_READ]]
        return [f"The {self._title_of(differing[0])} really differs by {by}, from {ends}.", *more]

    @property
    def _shown_contrasts(self) -> list[dict[str, Any]]:
        """Those that differ, or else that of the first goal and the arm that the reading tells of."""
        return self._differing[:MOST_READ] or self.heterogeneity[self._rival - 1 : self._rival]

    @property
    def tables(self) -> list[Grid]:
        arm, labels, ends = self.options["arm"], self._measured.arms, tail_headers(self.options["prob"])
        beats, units = f"beats {self.control}", plural(self._unit_name)
        choice = [
            [str(row["label"]), amount(row["size"])]
            + (["ruled out", "–"] if is_out else [chance(row["chance_best"]), arms.loss_text(row["expected_loss"])])
            for row, is_out in zip(self.overall, self.standing.is_ruled_out, strict=False)
        ]
        found = []
        for at, metric in enumerate(self._metrics):
            is_goal, rows = at < self._goals, []
            for row in (self._row(at, place) for place in range(len(labels))):
                odds = row["chance_beats_control" if is_goal else "chance_safe"]
                shown = percent if self._measured.are_shares[at] else format_number
                width = (row["upper"] - row["lower"]) / 2
                own = "–" if np.isnan(row["raw"]) else shown(_or_zero(row["estimate"], width), width)
                rows.append([str(row["label"]), *self._change(row), "–" if np.isnan(odds) else chance(odds), own])
            role = f"Goal: {'lower ' * (metric.sign < 0)}" if is_goal else "Guardrail: "
            title = role + self._subject(metric) + f", up to a {self._tolerated(metric)}" * (not is_goal)
            kind = "difference" if self._is_absolute(at) else "lift"
            found.append(Grid([arm, kind, *ends, beats if is_goal else "is within", "estimate"], rows, title))
        found.append(Grid([arm, units, "is best", "expected loss"], choice, "The choice"))
        for contrast in self._shown_contrasts:
            rows = [
                [
                    str(x["segment"]),
                    *self._change(x),
                    chance(x["chance_beats_control"]),
                    percent(x["raw_lift"], signed=True),
                    amount(x["size"]),
                ]
                for x in self._rows_of(contrast)
            ]
            half, count = MOST_SHOWN // 2, len(rows)
            cut = [f"These are the {half} at each end, of {count} segments."] * (count > MOST_SHOWN)
            headers = [self.options["by"], "pooled", *ends, beats, "raw lift", units]
            title = f"The {self._title_of(contrast)}, by {words(self.options['by'])}"
            found.append(Grid(headers, rows[:half] + rows[-half:] if cut else rows, title, cut))
        return found

    @property
    def notes(self) -> list[str]:
        measured, roles, unit = self._measured, self._roles, self._unit_name
        why = f"with no {roles.unit}, or whose {roles.unit} is in no one arm," if roles.unit else f"with no {roles.arm}"
        found = left_out({why: self._sample.left_out})
        for at, (each, count) in enumerate(zip(roles.figures, measured.missing, strict=True)):
            if count > 0 and not each.denominator and not (roles.unit and each.combine == "rows"):
                fate = "kept, and adjusted for that" if at >= len(roles.metrics) else "left out of that metric alone"
                were = "was" if count == 1 else "were"
                found.append(f"{counted(count, unit)} with no {each.column} {were} {fate}.")
        found += [
            f"The {each.column} of {counted(count, unit)} was cut to the cap of {each.cap:,g}."
            for each, count in zip(roles.metrics, self._sample.capped, strict=True)
            if count
        ]
        if count := measured.no_segment:
            found.append(f"The overall figures include {counted(count, unit)} with no one {words(roles.by or '')}.")
        if roles.by and not measured.segments:
            found.append(f"Column {roles.by!r} has under two labels, so there are no segments to compare.")
        if roles.covariates:
            pairs = zip(roles.metrics, 1 - measured.narrowing, strict=True)
            gains = [f"by {gain:.0%} for {self._subject(each)}" for each, gain in pairs if gain >= 0.01]
            effect = f"narrows the intervals {listed(gains)}" if gains else "hardly changes the intervals"
            found.append(f"Adjusting for {listed(map(words, roles.covariates))} {effect}.")
        if self._goals > 1:
            weights = [f"{x.weight:g} for {self._subject(x)}" for x in roles.metrics[: self._goals]]
            how = (
                f"with weights of {listed(weights)}"
                if any(x.weight != 1 for x in roles.metrics)
                else "equally weighted"
            )
            found.append(f"The choice rests on the average of the goals' lifts, {how}.")
            if near := [self._subject(self._metrics[at]) for at in np.flatnonzero(measured.near_zero[: self._goals])]:
                found.append(f"The control's {listed(near)} may be near 0, so that lift may outweigh the others.")
        found += [
            f"The {self._title_of(x)} is so unlike the rest in {listed(map(self._segment, x['apart']))} that it is not "
            "pooled there."
            for x in self.heterogeneity
            if x["apart"]
        ][:MOST_READ]
        if measured.rows_are_totals and not measured.is_independent:
            found.append(
                "The rows look like totals, but each is taken for one unit, so their spread widens the intervals. If "
                "they only add up unrelated visits, give independent=True or --independent."
            )
        if measured.split is None:
            found.append("The split was not checked. If the exposure counts visitors, give their planned shares.")
        return found + self._state["notes"]

    @property
    def _checks(self) -> list[Block]:
        measured, found = self._measured, []
        if splits := measured.segment_splits:
            worst, count = min(splits, key=lambda x: x["p"]), sum(x["mismatch"] for x in splits)
            verdict = f"{count} of the {len(splits)} segments" if count else f"none of the {len(splits)} segments"
            where = f"{worst['p']:.2g}, in {self._segment(worst['segment'])}"
            found.append(
                f"The split fails in {verdict}. The least p is {where}, against {arms.MISMATCH / len(splits):.2g}."
            )
        found += [
            f"The arms are {'not ' * x['imbalance']}alike in {words(x['covariate'])}: p = {x['p']:.2g}."
            for x in measured.balance
        ]
        return [*([arms.split_check(measured.split)] if measured.split else []), *map(Paragraph, found)]

    def report(self, path: str | os.PathLike) -> None:
        """Write one self-contained HTML page: the answer, plots, checks, priors and method, but no rows."""
        Readout.report(self, path)

    @property
    def _appendices(self) -> dict[str, list[Block]]:
        from jigo.queries.explain.explanation import explain_steps

        method = Paragraph(
            "Each arm's figures are taken as jointly Normal about its true means, with the covariance that its units "
            "show. In the model, z is those figures scaled to be independent, and seen is what the segments show."
        )
        return {
            "Checks": self._checks,
            "Priors": self._prior_lines,
            "Method": [method, explain_steps(self.posterior.fit)],
        }

    def _plots(self) -> Kinds:
        from jigo.display import plots

        doubt = "NOT TO BE TRUSTED: a check failed. " * self._is_withheld

        def lifts() -> list[Panel]:
            from jigo.analyses.experiments.pictures import metrics_panel

            kept = np.flatnonzero(~self._measured.near_zero)
            metrics, draws = [self._metrics[at] for at in kept], self._lift_draws[:, 1:, kept]
            names = [self._subject(each) for each in metrics]
            limits = -self._limits[kept] * [each.sign for each in metrics]
            return [metrics_panel(names, limits, self._measured.arms, draws, doubt)] if metrics else []

        def segments() -> list[Panel]:
            found = []
            for each in self._shown_contrasts:
                rows, labels = self._rows_of(each), self._measured.segments
                rows = [rows[at] for at in plots.ends(-np.arange(len(rows)))]
                quantiles = self._segment_lifts()[each["metric"]][each["label"]].quantile(plots.LEVELS)
                series = {"pooled": quantiles[:, [labels.position(row["segment"]) for row in rows]]}
                is_lift, title = np.isfinite(rows[0]["lift"]), f"The {self._title_of(each)}, by {self.options['by']}"
                marks = {"raw": np.array([row["raw_lift"] for row in rows])} if is_lift else None
                found.append(
                    plots.intervals(title, [x["segment"] for x in rows], series, len(labels), marks, 0, is_lift)
                )
            return found

        found: Kinds = {} if self._measured.near_zero.all() else {"lifts": lifts}
        return found | ({"segments": segments} if self._measured.segments else {})
