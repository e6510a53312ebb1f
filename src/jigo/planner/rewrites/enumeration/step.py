"""Variable elimination: p(rest) = Σ p(z, rest), with z's outcomes along a new axis.

The terms of that sum are z's exact conditional, from which it is recovered.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.display import Maths
from jigo.distributions import Tallied
from jigo.distributions.stepwise import MarkovProcess
from jigo.expr import Axis, Expr
from jigo.limits import CHECK_WORK, MEMORY_BLOCK
from jigo.model import Factor, Joint, Variable, supports_of
from jigo.planner.rewrite import Declined, Note, Rewrite, listed
from jigo.planner.rewrites.enumeration.forward import sum_chain
from jigo.planner.rewrites.enumeration.outcomes import Outcomes
from jigo.planner.rewrites.enumeration.summed import Summed
from jigo.planner.rewrites.enumeration.terms import by_element, opened, support_only, term_of
from jigo.planner.split import links
from jigo.records import record

STEP = "Sum out"
# Numbers in the largest array of a sum, and combinations of a plate whose labels are tied together.
MOST_TERMS, MOST_COMBINATIONS = 3 * 10**7, 1 << 14
# A sum that a solver must redo at every evaluation may have this many terms, or this many times those before it.
MOST_TERMS_EACH_TIME, MOST_GROWTH = 250_000, 64


@record
class _Elimination:
    """`definition` gives the unknown from `recovered`, where that numbers the combinations of its labels."""

    joint: Joint
    recovered: Variable
    definition: Expr | None = None


def sum_out(joint: Joint) -> Rewrite:
    """Every discrete unknown that can be, each time the one that makes the smallest table."""
    supports = supports_of(joint.unknowns)
    discrete = [each for each in joint.unknowns if each.distribution.discrete]
    finite = {
        each.value: outcomes
        for each in discrete
        if not each.distribution.rank and (outcomes := Outcomes.between(*map(float, supports[each.value][:2])))
    }
    pending = [each.value for each in reversed(discrete)]
    chains = {each.value for each in discrete if isinstance(each.distribution, MarkovProcess)}
    result, sums = Rewrite(joint), []
    while pending:
        sizes = _table_sizes(result.joint, finite)
        # A plate goes first, since summing over a number that its labels share would tie them together.
        # A chain ties its steps together too, so it is the last of the plates.
        v = min(pending, key=lambda x: (not x.axes, x in chains, sizes.get(x, 0)))
        pending.remove(v)
        try:
            if v in chains:
                result = result.then(sum_chain(result.joint, v, finite))
                continue
            found = _summed(result.joint, v, finite, sizes.get(v, 0))
        except Declined as reason:
            result = result.then(Rewrite(result.joint, [reason.note(STEP, v)]))
            continue
        sums.append((v, found))
        definitions = {} if found.definition is None else {v: found.definition}
        result = result.then(Rewrite(found.joint, (), [found.recovered], definitions))
    if any(each.distribution.discrete for each in result.joint.unknowns) and sums:
        # The tables of a sum that stops halfway would be worked out again at every step of a sampler.
        before, after = (sum(x.size for x in ex.walk([j.log_density()]) if x.unknowns) for j in (joint, result.joint))
        if after > MOST_GROWTH * before:
            why = "summing over only some of the discrete unknowns would slow the sampling of the rest"
            return Rewrite(joint, [*result.notes, *(Declined("partial_sum", why).note(STEP, v) for v, _ in sums)])
    return replace(result, notes=[*result.notes, *_notes(joint, sums)])


def _table_sizes(joint: Joint, finite: Mapping[Expr, Outcomes]) -> dict[Expr, int]:
    """For each finite unknown, the combinations of it and of those that share a term with it."""
    neighbours: dict[Expr, set[Expr]] = {}
    for term in joint:
        tied = finite.keys() & links(term)
        for x in tied:
            neighbours.setdefault(x, set()).update(tied)
    return {x: math.prod(finite[each].count for each in tied) for x, tied in neighbours.items()}


def _summed(joint: Joint, v: Expr, finite: Mapping[Expr, Outcomes], table: int) -> _Elimination:
    variable = next(each for each in joint.unknowns if each.value is v)
    if v not in finite:
        raise Declined(
            "not_finite", "it is a vector of counts" if variable.distribution.rank else "it has no end of outcomes"
        )
    children, outcomes = joint.children(variable), finite[v]
    heirs = {each: support_only(each, v, finite) for each in joint.unknowns if each in children}
    prior, *others = (term_of(each, joint) for each in (variable, *children))
    others = [part for each in others for part in opened(each, v)]
    terms = [prior, *(each for each in others if v in each.parents)]
    apart = [each for each in others if v not in each.parents]

    places = [ex.place_read(each.log_density, v) for each in terms]
    tied = next((term for term, found in zip(terms, places, strict=True) if found is None and v in term.parents), None)
    if tied and v.size * math.log(outcomes.count) > math.log(MOST_COMBINATIONS) + 1e-9:
        raise Declined(
            "tied_elements", f"{tied.name} ties its {v.size:,} elements together, and they have too many combinations"
        )
    count = outcomes.count**v.size if tied else outcomes.count
    roots = [each.log_density if v.axes else ex.total(each.log_density, *each.axes[::-1]) for each in terms]
    long_sums = [] if v.axes else _long_sums(roots, v, count)
    _require_room(roots, long_sums, v, count, table // outcomes.count)

    axis = Axis("outcome", count)
    values = outcomes.combination(axis.positions, v.axes) if tied else outcomes.along(axis)
    logs = ex.ZERO
    tables = ex.evaluate_all(long_sums, {v: outcomes.lower + np.arange(count)}) if long_sums else []
    given = {x: ex.known(each, (axis, *x.axes)) for x, each in zip(long_sums, tables, strict=True)} | {v: values}
    for term, at, x in zip(terms, places, ex.at_outcomes(roots, given), strict=True):
        logs += x if not v.axes else ex.total(x, *term.axes[::-1]) if tied else by_element(x, term, v, at, axis)
    # Outside a guard or a support other terms may be NaN, and their gradients too.
    logs = ex.where(logs > -np.inf, logs, -np.inf)
    _require_little_work(logs, terms, finite, bool(tied))

    batch = () if tied else variable.axes
    name = listed(each.name for each in children)
    marginal = Summed(name, ex.log_sum_exp(logs, axis), batch, over=v, outcomes=outcomes, terms=terms)
    unknowns = tuple(heirs.get(each, each) for each in joint.unknowns if each is not variable)
    smaller = replace(joint.without([variable, *children]), unknowns=unknowns).adding(*apart, marginal)
    family = Tallied.unchecked(lower=ex.constant(0 if tied else outcomes.lower), logits=logs)
    family.axis = axis
    if not tied:
        return _Elimination(smaller, replace(variable, distribution=family))
    code = ex.unknown(variable.name)
    return _Elimination(smaller, Variable(variable.name, code, (), family), outcomes.combination(code, v.axes))


def _long_sums(roots: Sequence[Expr], v: Expr, count: int) -> list[Expr]:
    """Those that depend on one number alone, as a change point's do. They are worked out a few outcomes at a time."""

    def is_long(x: Expr) -> bool:
        is_sum = x.op is ex.TOTAL and x.unknowns == {v} and count * x.args[0].size > MEMORY_BLOCK > count * x.size
        return is_sum and count * ex.work([x]) < CHECK_WORK and not any(map(ex.as_pick, ex.walk([x])))

    return list(filter(is_long, ex.walk(roots, lambda x: x.args if v in x.unknowns and not is_long(x) else ())))


def _require_room(roots: Sequence[Expr], long_sums: Sequence[Expr], v: Expr, count: int, beside: int) -> None:
    """`beside` counts the combinations of the finite unknowns on which the sum will depend."""
    nodes = ex.walk(roots, lambda x: ex.as_pick(x) or x.args if v in x.unknowns and x not in long_sums else ())
    largest = max([v.size, *(x.size for x in nodes if v in x.unknowns)])
    if count * largest > MOST_TERMS:
        raise Declined(
            "too_many_outcomes", f"its {count:,} outcomes would make {count * largest:,} terms, which costs too much"
        )
    if count * beside * max(largest, 8) > MOST_TERMS and beside > 1:
        raise Declined(
            "tied_unknowns",
            f"it is tied to other discrete unknowns that have {beside:,} combinations, which is too many",
        )


def _require_little_work(logs: Expr, terms: Sequence[Factor], finite: Mapping[Expr, Outcomes], is_tied: bool) -> None:
    def work(roots: Sequence[Expr]) -> int:
        return max([1, *(x.size for x in ex.walk(roots) if x.unknowns)])

    after = work([logs])
    others, before = logs.unknowns - finite.keys(), work([each.log_density for each in terms])
    # Where a sampler must run anyway, it takes a few flags in its stride.
    share = 1 / 8 if is_tied and sum(x.size for x in others) > 2 else 1
    if others and after > share * max(MOST_TERMS_EACH_TIME, MOST_GROWTH * before):
        raise Declined(
            "too_costly", f"the sum would have {after:,} terms at every step of a solver, which costs too much"
        )


def _notes(joint: Joint, sums: Sequence[tuple[Expr, _Elimination]]) -> list[Note]:
    if not sums:
        return []
    (v, found), family = sums[0], sums[0][1].recovered.distribution
    assert isinstance(family, Tallied)
    if len(sums) > 1:
        names = [v.detail for v, _ in sums]
        text = (
            f"{listed(names if len(names) <= 12 else [*names[:10], f'{len(names) - 10} more'])} have finitely many "
            "outcomes, so they are summed over exactly, one after another, in an order that keeps the tables small."
        )
    elif found.definition is not None:
        text = f"The {v.size} elements of {v.detail} have {family.size:,} combinations, which are summed over exactly."
    else:
        each = f", for each {' × '.join(axis.name for axis in v.axes)} by itself" if v.axes else ""
        text = f"{v.detail} has {family.size:,} outcomes, which are summed over exactly{each}."
    if any(each.is_guard and any(v in each.parents for v, _ in sums) for each in joint.factors):
        text += " An outcome counts as impossible if it cannot give the data, or makes a parameter invalid."
    text += " Each outcome's share of the sum is its probability, given the rest:"
    rule = "P(z = k | rest, data) = p(z = k, rest, data) / Σⱼ p(z = j, rest, data)"
    return [Note(STEP, text, detail=lambda: [Maths(rule)], code="sum_out")]
