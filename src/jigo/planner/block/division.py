"""Two ways to cut a large block: into the labels of a plate, which are independent, and between crossed factors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.expr import Axis, Expr
from jigo.model import Factor, Joint, Variable
from jigo.planner.block.extraction import GaussianBlock, block_of, is_an_effect
from jigo.planner.coordinates.centring import has_location
from jigo.planner.rewrite import Declined

if TYPE_CHECKING:
    from scipy import sparse

# Labels are accepted one by one if they have more spreads than this in all, or more members than the second number.
MOST_TOGETHER, MOST_IN_ONE_STEP = 6, 20_000
# An unknown of at most this many numbers is cheap to factorise with any other.
SMALL = 100
# Nor is one factor crossed with a smaller one if each of its labels meets at most this many of the other's.
NEARLY_NESTED = 4
# Past this many other numbers NUTS does better, as on a horseshoe. But no centring that it has suits a process.
MOST_OTHERS, MOST_BESIDE_A_PROCESS = 12, 60


def sampled_block(joint: Joint) -> tuple[GaussianBlock, Axis | None] | None:
    """The block and the plate of its branches. None if it has none, or too much else to move without gradients."""
    if any(each.distribution.discrete for each in joint.unknowns):
        return None
    try:
        block = block_of(joint)
    except Declined:
        return None
    if block is None:
        return None
    plate = _branching_plate(block)
    if not any(each.distribution.rank for each in block.members):
        # No Normal stands in for effects with heavy tails as their spread nears 0, so chains would seldom go there.
        heavy = (each for each in block.members if not each.distribution.gaussian_form(each.value, each.batch))
        if any(is_an_effect(each, joint, frozenset(block.unknowns)) for each in heavy):
            return None
        return (block, plate) if sum(each.dimension for each in block.rest.unknowns) <= MOST_OTHERS else None
    others = sum(each.dimension // (plate.size if plate and plate in each.batch else 1) for each in block.rest.unknowns)
    return (block, plate) if others <= MOST_BESIDE_A_PROCESS else None


def _branching_plate(block: GaussianBlock) -> Axis | None:
    """The plate, if one is worth it, of which no term reads two labels: many series, or many groups."""
    unknowns = [each.value for each in block.rest.unknowns] + block.unknowns
    terms = [*block.terms, *(each.term() for each in block.rest)]

    def sizes(axis: Axis) -> tuple[int, int]:
        spreads = sum(each.dimension for each in block.rest.unknowns if axis in each.batch)
        counts = spreads > MOST_TOGETHER or bool(pooled_in(block.rest, axis))
        return spreads * counts, sum(each.value.size for each in block.members if axis in each.batch)

    plates = ex.in_order(axis for x in unknowns for axis in x.axes if axis.size > 1)
    for axis in sorted(plates, key=sizes, reverse=True):
        spreads, members = sizes(axis)
        is_worth_it = (members > MOST_IN_ONE_STEP and block.rows) or (spreads and members)
        if is_worth_it and all(_labels(each, axis) is not None for each in terms):
            return axis
    return None


def pooled_in(rest: Joint, plate: Axis) -> list[Variable]:
    """The unknowns of each label whose prior has an unknown location or scale."""
    return [
        each
        for each in rest.unknowns
        if plate in each.batch and each.parents and has_location(each.distribution) and not each.ordered
    ]


def _labels(term: Factor, plate: Axis) -> ex.Reads:
    """The label that each of its elements reads, if any does. None if it may read several."""
    own = {x: {plate: ((plate.positions,),)} for x in term.parents if plate in x.axes}
    return ex.reads_of([term.log_density], own, most=1).get(plate, ()) if own else ()


def by_branch(terms: Sequence[Factor], plate: Axis | None) -> tuple[list[Factor], list[Expr]]:
    """The terms that belong to no label and then, if there is a plate, the sum of each label's."""
    if plate is None:
        return list(terms), []
    labels = {each: _labels(each, plate) for each in terms}
    sums = (ex.placed(each.log_density, each.axes, (plate,), found[0]) for each, found in labels.items() if found)
    return [each for each in terms if not labels[each]], [ex.broadcast(sum(sums, ex.ZERO), [plate])]


def uncrossed(members: Sequence[Variable], graph: sparse.csr_array) -> list[list[Variable]]:
    """Sets that cover the members, and in which no two large ones are crossed. `graph` links elements that share a row.

    Each factor keeps the coefficients, and any factor that it nests in, so updating the sets in turn is the collapsed
    Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020).
    """
    ends = np.cumsum([each.value.size for each in members])
    own = {each: slice(end - each.value.size, end) for each, end in zip(members, ends, strict=True)}
    by_size = sorted(members, key=lambda each: -each.value.size)
    large = [each for each in by_size if each.value.size > SMALL]
    # How many of the smaller one's elements each of the larger one's meets.
    meets = {
        frozenset([larger, smaller]): graph[own[larger], own[smaller]].nnz / larger.value.size
        for larger, smaller in combinations(by_size, 2)
        if larger in large
    }

    def joins(member: Variable, chosen: Sequence[Variable]) -> bool:
        if member in large:
            return all(meets[frozenset([member, each])] <= NEARLY_NESTED for each in chosen)
        nests = [each for each in large if meets[frozenset([member, each])] <= 1]
        return not nests or any(each in chosen for each in nests)

    sets: list[list[Variable]] = []
    for first in large:
        if not any(first in each for each in sets):
            sets.append(chosen := [first])
            for each in by_size:
                chosen += [each] * (each is not first and joins(each, chosen))
    return sets if len(sets) > 1 else [list(members)]
