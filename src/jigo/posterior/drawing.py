"""Joint draws of a world's unknowns.

A long plate is drawn in blocks of labels, each from its own random stream. So a few labels, or a sum
over all of them, never need the whole array, and still agree with it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from jigo import expr as ex
from jigo.engine import Integrated, draws_of, values_of
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.model import Variable, parameters_of

if TYPE_CHECKING:
    from jigo.posterior.world import World

# Numbers in one array of draws (8 GB), in the largest that is always drawn whole, and in one block.
MOST_NUMBERS, MOST_AT_ONCE, BLOCK = 10**9, 1 << 24, 1 << 21
# Labels from more blocks than this are read from the whole array, lest the blocks be drawn again and again.
FEW_BLOCKS = 4


@dataclass(eq=False)
class Source:
    """Where the draws of some unknowns come from: a conditional, a quadrature, or else a sampler."""

    seed: np.random.SeedSequence
    variable: Variable | None = None
    integrated: Integrated | None = None
    draws: dict[Expr, np.ndarray] = field(default_factory=dict)
    blocks: dict[int, np.ndarray] = field(default_factory=dict)  # the latest few

    @property
    def is_sampled(self) -> bool:
        return not (self.variable or self.integrated)


def draws(world: World, x: Expr, axes: Sequence[Axis]) -> np.ndarray:
    """Shaped (draw, *axes)."""
    _require_room(world.count, ex.shape_of(axes))
    return _values(world, [x], [axes])[0]


def _values(world: World, roots: Sequence[Expr], axes: Sequence[Sequence[Axis]]) -> list[np.ndarray]:
    done, leaves = _drawn_parts(world, roots)
    found = values_of([done[x] for x in roots], leaves, world.count, world.may_compile)
    return [
        np.broadcast_to(ex.align(values, done[x].axes, to), (world.count, *ex.shape_of(to)))
        for x, values, to in zip(roots, found, axes, strict=True)
    ]


def runs(axis: Axis, cost: int) -> Iterator[tuple[slice, Expr]]:
    """An axis in blocks, at `cost` numbers for each label. Each is a slice, and an index along a new axis."""
    width = _width(cost)
    return (_run(axis, start, width) for start in range(0, axis.size, width))


def replaced(roots: Sequence[Expr], parts: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """What each of `roots` becomes with some of its parts, which have unknowns, replaced."""
    done = dict(parts)
    for y in ex.walk(roots, lambda y: y.args if y.unknowns and y not in parts else ()):
        if y not in done:
            done[y] = ex.rebuild(y, [done[arg] for arg in y.args]) if y.args and y.unknowns else y
    return done


def part_of(variable: Variable, index: Expr) -> Variable:
    """A new variable, with the law of this one at some places of its first axis."""
    axes, some = (*index.axes, *variable.axes[1:]), variable.map(lambda y: ex.restrict([y], variable.axes[0], index)[0])
    return replace(some, value=ex.unknown("some", axes), axes=axes)


def _width(cost: int) -> int:
    return max(BLOCK // max(cost, 1), 1)


def _run(axis: Axis, start: int, width: int) -> tuple[slice, Expr]:
    places = np.arange(start, min(start + width, axis.size))
    return slice(start, start + width), ex.known(places, [Axis(axis.name, len(places))])


def _drawn_parts(world: World, roots: Sequence[Expr]) -> tuple[dict[Expr, Expr], dict[Expr, np.ndarray]]:
    """The roots in terms of unknowns whose draws are at hand, and those draws."""
    values: dict[Expr, np.ndarray] = {}
    parts: dict[Expr, Expr] = {}

    def inputs(y: Expr) -> Sequence[Expr]:
        if y.op == "unknown":
            values[y] = _defined(world, y) if y in world.definitions else _whole(world, y)
        elif (
            y.unknowns
            and (found := _by_outcomes(world, y) if _is_of_one_count(world, y) else _by_blocks(world, y)) is not None
        ):
            parts[y] = ex.unknown("part", y.axes)
            values[parts[y]] = found
        elif y.unknowns:
            return y.args
        return ()

    ex.walk(roots, inputs)
    return replaced(roots, parts), values


def _is_of_one_count(world: World, y: Expr) -> bool:
    """Whether y is a sum that depends on a single discrete number alone."""
    x, *others = y.unknowns
    variable = world.sources[x].variable if y.op == "total" and x in world.sources else None
    return bool(variable and variable.distribution.discrete) and not (others or x.axes)


def _by_outcomes(world: World, y: Expr) -> np.ndarray:
    """Its draws, computed once for each value that was drawn."""
    [x] = y.unknowns
    _require_room(world.count, ex.shape_of(y.axes))
    outcomes, drawn = np.unique(_whole(world, x), return_inverse=True)
    return ex.evaluate(y, {x: outcomes})[drawn]


def _long_axis(world: World, x: Expr) -> Axis | None:
    """The axis along which an unknown is drawn in blocks, if it is."""
    variable = world.sources[x].variable if x in world.sources and world.count * x.size > MOST_AT_ONCE else None
    return variable.batch[0] if variable and variable.batch and not variable.ordered else None


def _by_blocks(world: World, y: Expr) -> np.ndarray | None:
    """The draws of a few labels of a long plate, or of a sum over one."""
    if y.op not in ("take", "total", "scatter"):
        return None
    inner, index = y.args[0], y.args[-1]
    if y.op == "take":
        if inner in world.definitions:
            is_few = world.count * inner.size > MOST_AT_ONCE and world.count * y.size <= 2 * BLOCK
            if not is_few or inner in world.definitions_drawn:
                return None
            return draws(world, ex.restrict([world.definitions[inner]], y.detail, index)[0], y.axes)
        axis: Axis = y.detail
        if _long_axis(world, inner) is not axis or inner in world.sources[inner].draws:
            return None
        width = _width(world.count * inner.size // axis.size)
        places = np.asarray(index.detail).astype(np.intp)
        if not 0 < len(needed := np.unique(places // width)) <= FEW_BLOCKS:
            return None
        held = np.concatenate([_block(world, inner, number) for number in needed], 1 + inner.axes.index(axis))
        moved = ex.known(needed.searchsorted(places // width) * width + places % width, index.axes)
        return ex.evaluate(ex.take(inner, axis, moved), {inner: held}, y.axes)

    summed = [each for each in inner.axes if each not in y.axes]
    if len(summed) != 1 or summed[0].size == 1 or world.count * inner.size <= MOST_AT_ONCE:
        return None
    if all(x in world.sources and world.sources[x].is_sampled for x in y.unknowns):
        return None  # a sampler's draws are all at hand, so blocks would spare nothing
    [axis] = summed
    if any(each.op in ("total", "scatter", "peak") and axis in each.args[0].axes for each in ex.walk([inner])):
        return None
    _require_room(world.count, ex.shape_of(y.axes))
    found = np.zeros((world.count, *ex.shape_of(y.axes)))
    for _, some in runs(axis, world.count * inner.size // axis.size):
        [terms] = ex.restrict([inner], axis, some)
        if y.op == "total":
            found += draws(world, ex.total(terms, *some.axes), y.axes)
            continue
        keys = ex.take(index, axis, some)
        present, codes = np.unique(keys.detail, return_inverse=True)
        groups = Axis(y.detail.name, len(present))
        axes = [groups if each is y.detail else each for each in y.axes]
        sums = draws(world, ex.scatter(terms, groups, ex.known(codes, keys.axes), axes), axes)
        found[(slice(None),) * (1 + y.axes.index(y.detail)) + (present.astype(np.intp),)] += sums
    return found


def _defined(world: World, x: Expr) -> np.ndarray:
    """The draws of a defined unknown, made with those of all that share its work and need no more."""
    definitions, drawn = world.definitions, world.definitions_drawn
    if x not in drawn:
        noises = {each for each in definitions[x].unknowns if each not in definitions}
        together = [y for y, formula in definitions.items() if not noises.isdisjoint(formula.unknowns)]
        is_small = sum(y.size for y in together) * world.count <= MOST_AT_ONCE
        names = [y for y in together if y not in drawn] if noises and is_small else [x]
        names = [y for y in names if y is x or definitions[y].unknowns.isdisjoint(together)]
        _require_room(world.count, ex.shape_of(x.axes))
        drawn |= zip(names, _values(world, [definitions[y] for y in names], [y.axes for y in names]), strict=True)
    return drawn[x]


def _whole(world: World, x: Expr) -> np.ndarray:
    source = world.sources[x]
    if x not in source.draws:
        _require_room(world.count, ex.shape_of(x.axes))
        if part := source.integrated:
            source.draws = part.values(part.integral.draw(np.random.default_rng(source.seed), world.count))
        elif axis := _long_axis(world, x):
            found = np.empty((world.count, *ex.shape_of(x.axes)))
            for number, (span, _) in enumerate(runs(axis, world.count * x.size // axis.size)):
                found[(slice(None),) * (1 + x.axes.index(axis)) + (span,)] = _block(world, x, number)
            source.draws = {x: found}
        elif variable := source.variable:
            if any(each in world.sources and each not in world.sources[each].draws for each in variable.parents):
                for earlier in world.ancestors([x])[:-1]:  # in order, or a long chain would overflow the stack
                    if not earlier.axes:
                        _whole(world, earlier)
            source.draws = {x: _given_parents(world, variable, source.seed)}
    return source.draws[x]


def _block(world: World, x: Expr, number: int) -> np.ndarray:
    latest = world.sources[x].blocks
    if number not in latest:
        latest[number] = _new_block(world, x, number)
        if len(latest) > FEW_BLOCKS:
            del latest[next(iter(latest))]
    return latest[number]


def _new_block(world: World, x: Expr, number: int) -> np.ndarray:
    variable, seed = world.sources[x].variable, world.sources[x].seed
    assert variable is not None
    axis = variable.batch[0]
    width = _width(world.count * x.size // axis.size)
    _, index = _run(axis, number * width, width)
    some = part_of(variable, index)
    found = _given_parents(world, some, np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, int(number))))
    return ex.align(found, some.value.axes, [some.axes[0] if each is axis else each for each in x.axes])


def _given_parents(world: World, variable: Variable, seed: np.random.SeedSequence) -> np.ndarray:
    done, values = _drawn_parts(world, [*map(ex.as_expr, parameters_of(variable.distribution))])
    return draws_of(variable.map(lambda x: done[ex.as_expr(x)]), values, world.count, seed, world.may_compile)


def _require_room(count: int, shape: tuple[int, ...]) -> None:
    if count * math.prod(shape) > MOST_NUMBERS:
        raise JigoError(
            f"This needs {count:,} draws of {math.prod(shape):,} values, more than {MOST_NUMBERS:,} numbers. "
            "Ask for fewer draws, or predict fewer rows at a time."
        )
