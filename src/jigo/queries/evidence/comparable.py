"""Whether fits describe the same data, without which no comparison of them has a meaning."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations

from jigo import expr as ex
from jigo.distributions.composite.censored import Censored, is_marked
from jigo.errors import JigoError
from jigo.model import BoundModel
from jigo.model.digests import digests_of
from jigo.planner import listed
from jigo.planner.rewrites.branch_splitting import observations_in
from jigo.posterior.model_fit import Fit
from jigo.queries.evidence.pairing import are_paired_alike
from jigo.tables.stored import same_rows

_SHUFFLED = "the same responses fall in different rows. Fit both to one table."


def require_same_data(fits: Mapping[str, Fit]) -> None:
    """Refuses fits, given by their names, unless all observe the same values, in any order of the rows."""
    # Every pair, since two fits may share a predictor that a third lacks.
    for (first, a), (second, b) in combinations(fits.items(), 2):
        if reason := _difference(a.bound, b.bound) or _difference_in_statistics(a, b):
            raise JigoError(f"{first} and {second} cannot be compared: {reason}")


def in_one_order(a: BoundModel, b: BoundModel) -> bool:
    """Whether the responses are the same row by row. Predictors may differ, as x does from log x."""
    return same_rows(a.columns, b.columns, a.model.responses)


def _difference(a: BoundModel, b: BoundModel) -> str | None:
    mine, theirs = ({each.name: each.distribution for each in observations_in(bound.joint)} for bound in (a, b))
    if mine.keys() != theirs.keys():
        return (
            f"they model different responses ({listed(mine)}, against {listed(theirs)}). Observe the same column in "
            "both: in place of a Normal for log y, use a LogNormal for y."
        )
    rows = [bound.layout.axes["row"].size for bound in (a, b)]
    if rows[0] != rows[1]:
        return f"they were fitted to different rows ({rows[0]:,} against {rows[1]:,}). Fit both to one table."
    digests, trials = [digests_of(a), digests_of(b)], [_trials(a), _trials(b)]
    for name, x in mine.items():
        if a.missing[name] != b.missing[name]:
            return (
                f"they were fitted to different rows, since {name} is missing in {a.missing[name]:,} of the one's "
                f"and in {b.missing[name]:,} of the other's. Fit both to one table."
            )
        if digests[0][name] != digests[1][name]:
            return f"{name} has different values in the two, or is missing in different rows. Fit both to one table."
        if x.discrete != theirs[name].discrete:
            return (
                f"one gives {name} a probability and the other a density, whose size depends on the units "
                f"({x.family} against {theirs[name].family}). Use two discrete families, or two continuous ones."
            )
        if len(totals := {each[name] for each in trials if name in each}) > 1:
            counts = listed(f"{n:,.0f}" for n in sorted(totals))
            return f"{name} is out of different numbers of trials ({counts}). Fit both to one table."
        if a.digests is None and b.digests is None and (is_marked(x) or is_marked(theirs[name])):
            first, second = (_censored_rows(bound, name) for bound in (a, b))
            if first != second:
                return f"{name} is censored in {first:,} rows of one and {second:,} of the other. Mark the same rows."
    if a.digests is None and b.digests is None and not in_one_order(a, b):
        shared = [name for name in a.columns if name in b.columns]
        if not same_rows(a.columns, b.columns, shared, any_order=True):
            return _SHUFFLED
    return None


def _difference_in_statistics(a: Fit, b: Fit) -> str | None:
    if a.bound.digests is None and b.bound.digests is None:
        return None
    models = a.bound.model, b.bound.model
    is_alike = all(are_paired_alike(models, (a.record, b.record), name) for name in models[0].responses)
    return None if is_alike else _SHUFFLED


def _censored_rows(bound: BoundModel, name: str) -> int:
    observation = next(each for each in bound.joint.observations if each.name == name)
    if not isinstance(family := observation.distribution, Censored):
        return 0
    window = family.window(observation.value)
    is_range = ex.as_expr(window.lower < window.upper)
    return 0 if is_range.unknowns else int(ex.array(is_range, observation.axes).sum())


def _trials(bound: BoundModel) -> dict[str, float]:
    """In all, for each response whose number of trials is a column. A number in the model is a hypothesis."""
    given = {x.name: x.distribution.given for x in bound.model.statements if x.kind == "observe" and x.distribution}
    return {
        each.name: float(ex.array(each.distribution.given["n"], each.batch).sum())
        for each in bound.joint.observations
        if "n" in given[each.name] and given[each.name]["n"].op == "column"
    }
