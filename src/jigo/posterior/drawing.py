"""Joint draws of a posterior's unknowns, by ancestral sampling.

A long plate is drawn in blocks of labels, each from its own random stream. So a few labels, or a sum
over all of them, never need the whole array, and still agree with it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from jigo import expr as ex
from jigo.distributions.processes.sparse_normal import SparseNormal
from jigo.distributions.stepwise import HiddenChain
from jigo.engine import Part, draws_of, values_of
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.limits import MOST_NUMBERS
from jigo.model import Variable, parameters_of
from jigo.model.bound import restricted

MOST_AT_ONCE = 1 << 24  # an array of more numbers than this is drawn in blocks where it can be
BLOCK = 1 << 21  # numbers in a block. Each block has its own random stream, so a seed's draws depend on this.
MOST_HELD = 1 << 26  # the draws of a sparse vector, which has no blocks, are made on demand past this many numbers
# Labels from more blocks than this are read from the whole array, lest the blocks be drawn again and again.
FEW_BLOCKS = 4


@dataclass(eq=False)
class DrawSource:
    """Where the draws of some unknowns come from: a variable's conditional distribution, or a solved part."""

    seed: np.random.SeedSequence
    variable: Variable | None = None
    part: Part | None = None
    draws: dict[Expr, np.ndarray] = field(default_factory=dict)
    blocks: dict[int, np.ndarray] = field(default_factory=dict)  # the latest few

    @property
    def is_sampled(self) -> bool:
        return bool(self.part and self.part.shape)

    @property
    def is_sparse(self) -> bool:
        return bool(self.variable and isinstance(self.variable.distribution, SparseNormal))


class Drawable(Protocol):
    """What drawing needs of a `DrawGraph`, which describes these."""

    sources: dict[Expr, DrawSource]
    definitions: dict[Expr, Expr]
    definitions_drawn: dict[Expr, np.ndarray]
    may_compile: bool

    @property
    def count(self) -> int: ...

    def ancestors(self, unknowns: Iterable[Expr]) -> list[Expr]: ...

    def resolved(self, x: Expr) -> Expr: ...


def draws(graph: Drawable, x: Expr, axes: Sequence[Axis]) -> np.ndarray:
    """Shaped (draw, *axes)."""
    _require_room(graph.count, ex.shape_of(axes))
    return _values(graph, [x], [axes])[0]


def _values(graph: Drawable, roots: Sequence[Expr], axes: Sequence[Sequence[Axis]]) -> list[np.ndarray]:
    done, leaves = _drawn_parts(graph, roots)
    found = values_of([done[x] for x in roots], leaves, graph.count, graph.may_compile)
    return [
        np.broadcast_to(ex.align(values, done[x].axes, to), (graph.count, *ex.shape_of(to)))
        for x, values, to in zip(roots, found, axes, strict=True)
    ]


def runs(axis: Axis, cost: int) -> Iterator[tuple[slice, Expr]]:
    """An axis in blocks, at `cost` numbers for each label. Each is a slice, and an index along a new axis."""
    width = _width(cost)
    return (_run(axis, start, width) for start in range(0, axis.size, width))


def _width(cost: int) -> int:
    return max(BLOCK // max(cost, 1), 1)


def _run(axis: Axis, start: int, width: int) -> tuple[slice, Expr]:
    places = np.arange(start, min(start + width, axis.size))
    return slice(start, start + width), ex.known(places, [Axis(axis.name, len(places))])


def _drawn_parts(graph: Drawable, roots: Sequence[Expr]) -> tuple[dict[Expr, Expr], dict[Expr, np.ndarray]]:
    """The roots in terms of unknowns whose draws are at hand, and those draws."""
    values: dict[Expr, np.ndarray] = {}
    parts: dict[Expr, Expr] = {}

    def inputs(y: Expr) -> Sequence[Expr]:
        if y.op is ex.UNKNOWN:
            values[y] = _defined(graph, y) if y in graph.definitions else _whole(graph, y)
        elif y.unknowns and (found := _without_the_whole(graph, y)) is not None:
            parts[y] = ex.unknown("part", y.axes)
            values[parts[y]] = found
        elif y.unknowns:
            return y.args
        return ()

    narrow = ex.with_takes_inside(roots) if any(each.is_sparse for each in graph.sources.values()) else roots
    ex.walk(narrow, inputs)
    return dict(zip(roots, ex.substitute(narrow, parts), strict=True)), values


def _without_the_whole(graph: Drawable, y: Expr) -> np.ndarray | None:
    """The draws of y, where there is a cheaper way to them than through those of its arguments."""
    if _is_of_one_count(graph, y):
        return _by_outcomes(graph, y)
    found = _draw_by_draw(graph, y)
    return _by_blocks(graph, y) if found is None else found


def _draw_by_draw(graph: Drawable, y: Expr) -> np.ndarray | None:
    """A small formula of a sparse vector too long to hold, whose draws are made in turn and dropped."""
    sizes = {x: graph.count * x.size for x, each in graph.sources.items() if each.is_sparse and x not in each.draws}
    if not (long := [x for x, size in sizes.items() if size > MOST_HELD and x.size > 4 * y.size]):
        return None
    [y_resolved] = ex.with_takes_inside([graph.resolved(y)])
    if (x := next((each for each in long if each in y_resolved.unknowns), None)) is None:
        return None
    source, others = graph.sources[x], y_resolved.unknowns - {x}
    if source.variable is None or any(graph.count * each.size > MOST_HELD for each in others):
        return None
    _require_room(graph.count, ex.shape_of(y.axes))
    done, values = _drawn_parts(graph, parameters_of(source.variable.distribution))
    values |= {each: _whole(graph, each) for each in others}
    variable = source.variable.map(done.__getitem__)
    return draws_of(variable, values, graph.count, source.seed, graph.may_compile, ex.broadcast(y_resolved, y.axes))


def _is_of_one_count(graph: Drawable, y: Expr) -> bool:
    """Whether y is a sum that depends on a single discrete number alone."""
    x, *others = y.unknowns
    variable = graph.sources[x].variable if y.op is ex.TOTAL and x in graph.sources else None
    return bool(variable and variable.distribution.discrete) and not (others or x.axes)


def _by_outcomes(graph: Drawable, y: Expr) -> np.ndarray:
    """Its draws, computed once for each value that was drawn."""
    [x] = y.unknowns
    _require_room(graph.count, ex.shape_of(y.axes))
    outcomes, drawn = np.unique(_whole(graph, x), return_inverse=True)
    return ex.evaluate(y, {x: outcomes})[drawn]


def _long_axis(graph: Drawable, x: Expr) -> Axis | None:
    """The axis along which an unknown is drawn in blocks, if it is."""
    variable = graph.sources[x].variable if x in graph.sources and graph.count * x.size > MOST_AT_ONCE else None
    return variable.batch[0] if variable and variable.batch and not variable.ordered else None


def _by_blocks(graph: Drawable, y: Expr) -> np.ndarray | None:
    """The draws of a few labels of a long plate, or of a sum over one."""
    if y.op not in (ex.TAKE, ex.TOTAL, ex.SCATTER):
        return None
    inner, index = y.args[0], y.args[-1]
    if y.op is ex.TAKE:
        if inner in graph.definitions:
            is_few = graph.count * inner.size > MOST_AT_ONCE and graph.count * y.size <= 2 * BLOCK
            if not is_few or inner in graph.definitions_drawn:
                return None
            return draws(graph, ex.restrict([graph.definitions[inner]], y.detail, index)[0], y.axes)
        if (
            graph.count * inner.size > MOST_AT_ONCE
            and 2 * y.size < inner.size
            and (few := _few_steps(graph, y)) is not None
        ):
            return few
        axis: Axis = y.detail
        if _long_axis(graph, inner) is not axis or inner in graph.sources[inner].draws:
            return None
        width = _width(graph.count * inner.size // axis.size)
        places = np.asarray(index.detail).astype(np.intp)
        if not 0 < len(needed := np.unique(places // width)) <= FEW_BLOCKS:
            return None
        held = np.concatenate([_block(graph, inner, number) for number in needed], 1 + inner.axes.index(axis))
        moved = ex.known(needed.searchsorted(places // width) * width + places % width, index.axes)
        return ex.evaluate(ex.take(inner, axis, moved), {inner: held}, y.axes)

    summed = [each for each in inner.axes if each not in y.axes]
    if len(summed) != 1 or summed[0].size == 1 or graph.count * inner.size <= MOST_AT_ONCE:
        return None
    if all(x in graph.sources and graph.sources[x].is_sampled for x in y.unknowns):
        return None  # a sampler's draws are all at hand, so blocks would spare nothing
    [axis] = summed
    mixing = (each for each in ex.walk([inner]) if isinstance(each.op, ex.AxisOp) and each.op is not ex.TAKE)
    if any(axis in each.args[0].axes for each in mixing):
        return None  # a term may read other labels than its own
    _require_room(graph.count, ex.shape_of(y.axes))
    found = np.zeros((graph.count, *ex.shape_of(y.axes)))
    for _, some in runs(axis, graph.count * inner.size // axis.size):
        [terms] = ex.restrict([inner], axis, some)
        if y.op is ex.TOTAL:
            found += draws(graph, ex.total(terms, *some.axes), y.axes)
            continue
        keys = ex.take(index, axis, some)
        present, codes = np.unique(keys.detail, return_inverse=True)
        groups = Axis(y.detail.name, len(present))
        axes = [groups if each is y.detail else each for each in y.axes]
        sums = draws(graph, ex.scatter(terms, groups, ex.known(codes, keys.axes), axes), axes)
        found[(slice(None),) * (1 + y.axes.index(y.detail)) + (present.astype(np.intp),)] += sums
    return found


def _few_steps(graph: Drawable, y: Expr) -> np.ndarray | None:
    """The draws of a few steps of a long hidden chain, which agree with those of the whole."""
    inner, index = y.args
    if inner.op is ex.where and not inner.args[0].unknowns:  # its fitted steps, and those past the end
        pushed = ex.restrict([inner], y.detail, index)[0]
        return None if pushed is y else draws(graph, pushed, y.axes)
    source = graph.sources.get(inner)
    variable = source.variable if source and inner not in source.draws else None
    if not (source and variable and isinstance(chain := variable.distribution, HiddenChain)) or variable.batch:
        return None
    done, values = _drawn_parts(graph, parameters_of(chain))
    chain = chain.map(lambda _, __, x: done[x])
    rng = np.random.Generator(np.random.SFC64(source.seed))
    return chain.draws_of(lambda path: ex.take(path, y.detail, index), y.axes, inner.axes, values, graph.count, rng)


def _defined(graph: Drawable, x: Expr) -> np.ndarray:
    """The draws of a defined unknown, made with those of all that share its work and need no more."""
    definitions, drawn = graph.definitions, graph.definitions_drawn
    if x not in drawn:
        noises = {each for each in definitions[x].unknowns if each not in definitions}
        together = [y for y, formula in definitions.items() if not noises.isdisjoint(formula.unknowns)]
        is_small = sum(y.size for y in together) * graph.count <= MOST_AT_ONCE
        names = [y for y in together if y not in drawn] if noises and is_small else [x]
        names = [y for y in names if y is x or definitions[y].unknowns.isdisjoint(together)]
        _require_room(graph.count, ex.shape_of(x.axes))
        drawn |= zip(names, _values(graph, [definitions[y] for y in names], [y.axes for y in names]), strict=True)
    return drawn[x]


def _whole(graph: Drawable, x: Expr) -> np.ndarray:
    source = graph.sources[x]
    if x not in source.draws:
        _require_room(graph.count, ex.shape_of(x.axes))
        if source.part:
            source.draws = source.part.draws(source.seed, graph.count)
        elif axis := _long_axis(graph, x):
            found = np.empty((graph.count, *ex.shape_of(x.axes)))
            for number, (span, _) in enumerate(runs(axis, graph.count * x.size // axis.size)):
                found[(slice(None),) * (1 + x.axes.index(axis)) + (span,)] = _block(graph, x, number)
            source.draws = {x: found}
        elif variable := source.variable:
            if any(each in graph.sources and each not in graph.sources[each].draws for each in variable.parents):
                for earlier in graph.ancestors([x])[:-1]:  # in order, or a long chain would overflow the stack
                    if not earlier.axes:
                        _whole(graph, earlier)
            source.draws = {x: _given_parents(graph, variable, source.seed)}
    return source.draws[x]


def _block(graph: Drawable, x: Expr, number: int) -> np.ndarray:
    latest = graph.sources[x].blocks
    if number not in latest:
        latest[number] = _new_block(graph, x, number)
        if len(latest) > FEW_BLOCKS:
            del latest[next(iter(latest))]
    return latest[number]


def _new_block(graph: Drawable, x: Expr, number: int) -> np.ndarray:
    variable, seed = graph.sources[x].variable, graph.sources[x].seed
    assert variable is not None
    axis = variable.batch[0]
    width = _width(graph.count * x.size // axis.size)
    _, index = _run(axis, number * width, width)
    some = restricted(variable, index)
    found = _given_parents(graph, some, np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, int(number))))
    return ex.align(found, some.value.axes, [some.axes[0] if each is axis else each for each in x.axes])


def _given_parents(graph: Drawable, variable: Variable, seed: np.random.SeedSequence) -> np.ndarray:
    done, values = _drawn_parts(graph, [*map(ex.as_expr, parameters_of(variable.distribution))])
    return draws_of(variable.map(lambda x: done[ex.as_expr(x)]), values, graph.count, seed, graph.may_compile)


def _require_room(count: int, shape: tuple[int, ...]) -> None:
    if count * math.prod(shape) > MOST_NUMBERS:
        raise JigoError(
            f"This needs {count:,} draws of {math.prod(shape):,} values, more than {MOST_NUMBERS:,} numbers. "
            "Ask for fewer draws, or predict fewer rows at a time."
        )
