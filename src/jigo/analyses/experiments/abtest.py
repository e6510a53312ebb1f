"""`jg.abtest`: which arm of an experiment to ship, and when."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jigo.analyses.experiments import arms
from jigo.analyses.experiments.one_result import ABTest
from jigo.analyses.measures import Chance, Count, Lift, Mean, Measure, Measured
from jigo.analyses.priors import checked_options
from jigo.errors import JigoError

if TYPE_CHECKING:
    from jigo.analyses.experiments.experiment import AdjustedTest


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
    denominator: str | None = None,
    covariates: Sequence[str] | str | None = None,
    unit: str | None = None,
    combine: str | None = None,
    cap: float | None = None,
    by: str | None = None,
    independent: bool = False,
    prior: Any = None,
    lift_prior: Any = None,
    past: Any = None,
    past_lift: str = "lift",
    past_se: str = "se",
    threshold: float = 0.0025,
    shares: Mapping[Any, float] | None = None,
    best: str = "highest",
    name: str | None = None,
    unit_name: str | None = None,
    prob: float = 0.95,
    seed: Any = None,
) -> ABTest | AdjustedTest:
    """Compare the arms of an experiment with its control, and recommend one whose expected loss is under `threshold`.

    The result is `successes` (in `trials`), `events` (in `exposure`), a `value` for each visitor, a `value` with
    its `se` for each arm, or a measured `lift` with its `se`. A lift is relative, and a fraction: 0.02 is 2%.
    Each row is one randomised unit, unless the trials or events are `independent` and the rows only add them up.
    `prior` is on each arm's rate. `lift_prior` is on each lift, or is learned from a table of `past` tests.

    With a `denominator`, an arm's figure is the ratio of two totals. `covariates` were measured before the test, and
    narrow its intervals. `unit` names the units where each has several rows, whose values `combine` as in `jg.Metric`.
    A unit's value is cut to `cap`. `by` gives a lift for each segment, pooled towards the overall one.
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
    given = {job: each for job, each in given.items() if each is not None}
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
    shared, notes = arms.shared_options(threshold, shares, lift_prior, (past, past_lift, past_se))
    options = {"arm": arm, "control": control, **given, "independent": independent, "prior": prior} | shared
    options |= {"best": best, "prob": prob, "name": name, "unit_name": unit_name}
    more = {"denominator": denominator, "covariates": arms.column_names(covariates), "unit": unit, "cap": cap, "by": by}
    if combine is not None and (unit is None or value is None):
        raise JigoError("combine= says how a unit's rows make one value, so it needs unit= and value=.")
    if not (named := [job for job, each in more.items() if each is not None]):
        return ABTest.of(data, measure, options, seed, notes=notes)
    if se is not None:
        raise JigoError(f"{named[0]}= needs a row for each unit, and not figures with their se=. Give those rows.")
    if value is None and (denominator is not None or cap is not None):
        raise JigoError("denominator= and cap= go with value=. For a rate, give trials= or exposure=.")
    if independent and named != ["by"]:
        raise JigoError(f"{named[0]}= is for rows of units, and independent= for rows of totals. Drop either.")
    from jigo.analyses.experiments.experiment import AdjustedTest

    return AdjustedTest.of(data, checked_options(options | more | {"combine": combine}, measure.bounds), notes, seed)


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
