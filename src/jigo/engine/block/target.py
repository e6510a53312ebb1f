"""A block as its sampler sees it: three kernels, a sparse design, and the order in which things move."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from jigo import expr as ex
from jigo.compiler import Kernel, with_products
from jigo.distributions.gaussian_form import Residual
from jigo.engine.batches import Evaluator
from jigo.engine.block.pooling import PooledSpreads
from jigo.engine.compiled import target_of
from jigo.expr import Axis, Expr
from jigo.model import Variable
from jigo.numerics.sparse.pattern import FactorPattern, factor_pattern
from jigo.planner.block.division import MOST_TOGETHER, by_branch, uncrossed
from jigo.planner.block.extraction import GaussianBlock
from jigo.planner.block.jacobian import jacobian
from jigo.planner.block.rows import BlockRows
from jigo.planner.merging import merged_sum
from jigo.planner.rewrite import Declined
from jigo.samplers.block.chain import BlockTarget, SweepLayout
from jigo.samplers.block.stand_ins import RowGroup, StandIns

# A factor may take this many times the work of one pass over the rows' links, before crossed factors take turns.
WORTH_ONE_FACTOR = 100
MOST_FACTOR_WORK = 3e9
# A trunk of more elements than this may move apart. The search for θ costs the square of a group's size, so those
# shrink.
WIDEST_TRUNK, FEW_TOGETHER = 20, 3


def block_target(
    block: GaussianBlock, plate: Axis | None, may_split: bool = True, is_approximate: bool = False
) -> BlockTarget:
    """`plate` is that of the branches, if there should be any. For an approximation, a wide trunk may move apart."""
    values = [each.value for each in block.rest.unknowns]
    predictors = [
        (Residual(x, r.stiffness, r.own_axes(u)), r.axes) for r in block.rows for u, x in r.predictors.items()
    ]
    predictors += [(Residual(ex.ONE, r.stiffness), r.stiffness.axes) for r in block.rows]
    found = jacobian([*block.residuals, *predictors], block.unknowns)
    exact = sum(math.prod(ex.shape_of((*batch, *r.axes))) for r, batch in block.residuals)
    starts = np.cumsum([0, *(sum(u.size for u in each.predictors) for each in block.rows)])
    units = starts[-1] + np.cumsum([0, *(each.stiffness.size for each in block.rows)])
    groups = [_row_group(*each, block, values) for each in zip(block.rows, starts, units, strict=False)]
    stand_ins = StandIns(found.design, exact, groups)

    labels = _labels(block, plate)
    apart = _trunk_apart(block, stand_ins, labels, plate) if is_approximate and plate else None
    parts = apart or _parts(block, stand_ins, labels, may_split)
    plate = plate if apart or len(parts) == 1 else None
    density = (pooling := PooledSpreads(block.rest, plate)).density
    trunk, branches = by_branch(density.terms, plate)
    wanted = [*found.multipliers, *values]
    outputs = [ex.broadcast(new, x.axes) for new, x in zip(ex.substitute(wanted, density.values), wanted, strict=True)]
    of_theta = Kernel(merged_sum(trunk).total, [*branches, *outputs], pooling.inputs)
    trunk, branches = by_branch(block.terms, plate)
    whole = merged_sum(block.terms).total
    of_x = Kernel(with_products(merged_sum(trunk).total if plate else whole), branches, [*values, *block.unknowns])
    slopes = (ex.broadcast(g, x.axes) for g, x in zip(ex.gradient(whole, block.unknowns), block.unknowns, strict=True))
    gradient = Kernel(ex.ZERO, list(slopes), [*values, *block.unknowns]) if block.rows and not is_approximate else of_x

    # Each of θ moves with the members whose prior it is in or, if there are none, in the first sweep.
    places = dict(zip(values, ex.unflattened(np.arange(density.dimension)[None], density.free), strict=True))
    sweeps, left = [], dict(zip(values, density.free, strict=True))
    for members, pattern in parts:
        held = frozenset().union(*(each.parents for each in block.members if each not in members))
        own = {x: left.pop(x) for x in list(left) if x not in held or members is parts[-1][0]}
        branch = labels[pattern.order][: np.count_nonzero(labels[pattern.order]) if plate else 0]
        elements = [(places[x][0], free) for x, free in own.items()]
        sweeps.append(SweepLayout(pattern, branch, _groups(elements, plate, FEW_TOGETHER if apart else MOST_TOGETHER)))
    return BlockTarget(
        (target_of(of_theta), target_of(of_x), target_of(gradient)),
        (of_theta, of_x, gradient),
        plate.size if plate else 0,
        sum(x.size for x in found.multipliers),
        stand_ins,
        sweeps[::-1] if apart else sweeps,  # the trunk first, so that it takes all that the branches share
        pooling.start,
        not block.rows and not any(each.is_guard for each in block.terms),
        ex.work([whole]),
        pooling.recentred if len(pooling.start) > density.dimension else None,
    )


def _row_group(rows: BlockRows, start: int, unit: int, block: GaussianBlock, values: Sequence[Expr]) -> RowGroup:
    count, inputs = math.prod(ex.shape_of(rows.axes)), list(rows.predictors)
    widths, orders = [u.size // count for u in inputs], [(*rows.axes, *rows.own_axes(u)) for u in inputs]
    slopes = ex.gradient(ex.total(rows.log_density, *rows.axes[::-1]), inputs)
    evaluator = Evaluator([ex.broadcast(g, u.axes) for g, u in zip(slopes, inputs, strict=True)], 1)

    def gradients(theta: np.ndarray, predictors: np.ndarray) -> np.ndarray:
        batch = len(predictors)
        point = dict(zip(values, ex.unflattened(np.tile(theta, (batch, 1)), values), strict=True))
        for u, order, each in zip(inputs, orders, np.split(predictors, np.cumsum(widths), axis=2), strict=False):
            point[u] = ex.align(each.reshape(batch, *ex.shape_of(order)), order, u.axes)
        found = (ex.align(g, u.axes, order) for g, u, order in zip(evaluator(point), inputs, orders, strict=True))
        return np.concatenate(
            [np.broadcast_to(g.reshape(len(g), count, -1), (batch, count, g[0].size // count)) for g in found], axis=2
        )

    places = np.split(start + np.arange(count * sum(widths)), count * np.cumsum(widths)[:-1])
    moving = sum(k for k, x in zip(widths, rows.predictors.values(), strict=True) if x.unknowns & set(block.unknowns))
    by_row = np.hstack([each.reshape(count, -1) for each in places])
    units = unit + ex.array(ex.numbered(rows.stiffness.axes), rows.axes).ravel().astype(int)
    return RowGroup(by_row, units, moving, rows.is_coupled, gradients)


def _labels(block: GaussianBlock, plate: Axis | None) -> np.ndarray:
    """Each element's branch, or 0 for the trunk."""
    own = (ex.array(plate.positions + 1 if plate and plate in x.axes else ex.ZERO, x.axes) for x in block.unknowns)
    return np.concatenate([each.ravel() for each in own]).astype(np.uint32)


def _parts(
    block: GaussianBlock, stand_ins: StandIns, labels: np.ndarray, may_split: bool
) -> list[tuple[Sequence[Variable], FactorPattern]]:
    """The whole block or, where its factor would fill in, sets of members that take turns."""
    incidence = stand_ins.pattern().incidence()
    graph = (incidence.T @ incidence).tocsr()
    sets = uncrossed(block.members, graph) if may_split else [block.members]
    if len(sets) == 1 or graph.nnz < 100_000:
        most = MOST_FACTOR_WORK if len(sets) == 1 else WORTH_ONE_FACTOR * graph.nnz
        if pattern := factor_pattern(graph, last=(labels == 0) & labels.any(), most_work=most):
            return [(block.members, pattern)]
    sizes, parts = [x.size for x in block.unknowns], list[tuple[Sequence[Variable], FactorPattern]]()
    for members in sets:
        columns = np.flatnonzero(np.repeat([each in members for each in block.members], sizes))
        if len(sets) == 1 or not (pattern := factor_pattern(graph, columns, most_work=MOST_FACTOR_WORK)):
            raise Declined("too_costly", "its Cholesky factor would be too dense")
        parts.append((members, pattern))
    return parts


def _trunk_apart(
    block: GaussianBlock, stand_ins: StandIns, labels: np.ndarray, plate: Axis
) -> list[tuple[Sequence[Variable], FactorPattern]] | None:
    """The branches and then the trunk, if that is so wide, as a shared process is, that it would fill their factors."""
    if np.count_nonzero(labels == 0) <= WIDEST_TRUNK:
        return None
    incidence, parts = stand_ins.pattern().incidence(), list[tuple[Sequence[Variable], FactorPattern]]()
    for is_own in (True, False):
        columns = np.flatnonzero((labels > 0) == is_own)
        if not (pattern := factor_pattern((incidence.T @ incidence).tocsr(), columns, most_work=MOST_FACTOR_WORK)):
            raise Declined("too_costly", "its Cholesky factor would be too dense")
        parts.append(([each for each in block.members if (plate in each.value.axes) == is_own], pattern))
    return parts


def _groups(elements: Sequence[tuple[np.ndarray, Expr]], plate: Axis | None, most: int) -> list[np.ndarray]:
    """Those of each branch, and the others, in even groups of a few."""
    shared = [each.reshape(1, -1) for each, x in elements if plate not in x.axes]
    local = [
        np.moveaxis(each, x.axes.index(plate), 0).reshape(plate.size, -1)
        for each, x in elements
        if plate and plate in x.axes
    ]
    joined = (np.hstack(each) for each in (local, shared) if each)
    return [part for each in joined if each.size for part in np.array_split(each, math.ceil(each.shape[1] / most), 1)]
