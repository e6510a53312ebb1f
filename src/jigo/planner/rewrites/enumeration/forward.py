"""A finite Markov chain, summed out by the forward algorithm in time that is linear in its steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.display import Maths
from jigo.distributions.stepwise import HiddenChain, MarkovProcess
from jigo.expr import Axis, Expr
from jigo.model import Factor, Joint, scattered_points
from jigo.planner.rewrite import Declined, Note, Rewrite, listed
from jigo.planner.rewrites.enumeration.outcomes import Outcomes
from jigo.planner.rewrites.enumeration.terms import by_element, opened, support_only, term_of

MOST_CELLS = 2 * 10**8  # numbers in the table of every step and state, or in that of the moves
# A move that is less likely than e to this power may be lost in floats, so the chain is then summed on the log scale.
LEAST_LOG_CHANCE = -100
PROBES = 4
FEWEST_ROWS = 0.25  # for each step, below which most of the work for every step would be wasted


def sum_chain(joint: Joint, v: Expr, finite: Mapping[Expr, Outcomes]) -> Rewrite:
    """Every other term may read one of its steps, or two in a row."""
    [variable] = [each for each in joint.unknowns if each.value is v]
    process, children = variable.distribution, joint.children(variable)
    assert isinstance(process, MarkovProcess)
    if (outcomes := Outcomes.between(*process.bounds)) is None:
        raise Declined("not_finite", "it has no end of states")
    time, state = process.time, Axis("state", outcomes.count)
    varying = max((x.size for x in process.given.values() if time in x.axes), default=1)
    if max(v.size, varying * state.size) * state.size > MOST_CELLS:
        raise Declined("too_many_outcomes", f"its {state.size:,} states at each of {v.size:,} steps are too many")
    heirs = {each: support_only(each, v, finite) for each in joint.unknowns if each in children}
    terms = [part for each in children for part in opened(term_of(each, joint), v)]

    before, now, states = ex.unknown("before"), ex.unknown("now"), outcomes.along(state)
    [moves] = ex.at_outcomes([process.log_step(before, now)], {before: states, now: outcomes.along(state.twin)})
    logs = ex.where(time.positions < 1, ex.at_outcomes([process.log_start(now)], {now: states})[0], 0)
    points = scattered_points(joint.unknowns[: joint.unknowns.index(variable)], PROBES) if moves.unknowns else {}
    is_mixing = bool((ex.evaluate(moves, points) > LEAST_LOG_CHANCE).all())
    for term in (each for each in terms if v in each.parents):
        if places := ex.place_read(term.log_density, v):
            logs += _by_step(ex.at_outcomes([term.log_density], {v: states})[0], term, v, places, state)
        else:
            of_first, of_moves = _by_pair(term, v, time, state, outcomes)
            logs, moves, is_mixing = logs + of_first, moves + of_moves, False
    # Outside a guard or a support other terms may be NaN, and their gradients too.
    logs, moves = (ex.where(each > -np.inf, each, -np.inf) for each in (logs, moves))

    chain = HiddenChain(logs, moves, time, state, outcomes.lower, is_mixing)
    marginal = Factor(listed(each.name for each in children), chain.log_totals, variable.axes)
    unknowns = tuple(heirs.get(each, each) for each in joint.unknowns if each is not variable)
    apart = [each for each in terms if v not in each.parents]
    smaller = replace(joint.without([variable, *children]), unknowns=unknowns).adding(*apart, marginal)
    each = f", for each {' × '.join(axis.name for axis in variable.batch)}" if variable.batch else ""
    text = (
        f"{variable.name} is a chain of {state.size:,} states over {time.size:,} steps{each}. All its paths are summed "
        "over exactly, by the forward algorithm:"
    )
    rule = "αₜ(j) = p(dataₜ | j) · Σᵢ αₜ₋₁(i) · P(j | i)"
    note = Note("Sum out", text, detail=lambda: [Maths(rule)], about=v, code="forward_algorithm")
    return Rewrite(smaller, [note], [replace(variable, distribution=chain)])


def _by_step(x: Expr, term: Factor, v: Expr, places: Sequence[Expr], state: Axis) -> Expr:
    """A term's sum for each step and state. With a row to a step, the data are put in the steps' order once for all."""
    rows, *others = term.axes or v.axes
    if not others and rows not in v.axes and FEWEST_ROWS * v.size <= rows.size:
        cells = np.ravel_multi_index([ex.array(each, [rows]).astype(np.intp) for each in places], ex.shape_of(v.axes))
        row_of = np.full(v.size, -1)
        row_of[cells] = np.arange(rows.size)
        if np.count_nonzero(row_of >= 0) == rows.size:
            row_of = row_of.reshape(ex.shape_of(v.axes))
            return ex.where(
                ex.known(row_of >= 0, v.axes), ex.restrict([x], rows, ex.known(row_of.clip(0), v.axes))[0], 0
            )
    return by_element(x, term, v, places, state)


def _by_pair(term: Factor, v: Expr, time: Axis, state: Axis, outcomes: Outcomes) -> tuple[Expr, Expr]:
    """A term that reads two steps in a row, as sums for each state at the first step, and for each later move.

    Of two such steps one is even and one is odd. So the even steps take the states, and the odd ones their twins.
    """
    own, at = tuple(axis.positions for axis in v.axes), v.axes.index(time)
    reads = ex.reads_of([term.log_density], {v: {v: (own,)}}, most=2)[v]
    if not reads or not all(ex.decided(abs(a - b) <= (k == at)) for k, (a, b) in enumerate(zip(*reads, strict=True))):
        raise Declined("tied_elements", f"{term.name} ties together steps that are not neighbours")
    later = ex.maximum(reads[0][at], reads[1][at])
    places = [later if k == at else place for k, place in enumerate(reads[0])]

    def is_even(x: Expr) -> Expr:
        return ex.equal(2 * ex.floor(x / 2), x)

    values = ex.where(is_even(time.positions), outcomes.along(state), outcomes.along(state.twin))
    [table] = ex.at_outcomes([term.log_density], {v: values})
    first = by_element(ex.where(later < 1, ex.diagonal(table, state), 0), term, v, places, state)
    pair, table = (state, state.twin), ex.where(is_even(later), ex.transpose(table, state), table)
    return first, ex.placed(table, (*term.axes, *pair), (*v.axes, *pair), (*places, *(axis.positions for axis in pair)))
