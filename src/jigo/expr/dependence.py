"""Which elements of the unknowns each element of an expression reads.

Each primitive says how it reads its arguments (`Access`). That is followed in either direction: up from the unknowns,
to the places that an element reads (`reads_of`), or down from the expression, to the readers of each element of an
unknown (`readers_of`). Either may report a read that does not happen, and neither misses one.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from jigo.expr import ops
from jigo.expr.axis_ops import take
from jigo.expr.evaluation import array
from jigo.expr.flattening import flattened, is_flattening
from jigo.expr.graph import ONE, Axes, Expr, known, numbered, shape_of, walk
from jigo.expr.primitive import UNKNOWN, align
from jigo.records import record

# The coordinates of one element of an unknown, each as data along the axes of whatever reads it: (key,) for a[key].
Subscripts = tuple[Expr, ...]
# All the places that one element reads, or None if it may read any.
Reads = tuple[Subscripts, ...] | None
Key = TypeVar("Key", bound=Hashable)


def reads_of(
    roots: Sequence[Expr], leaves: Mapping[Expr, Mapping[Key, Reads]], most: float = math.inf, unrolled: int = 0
) -> dict[Key, Reads]:
    """What one element of the roots reads of each source, given what one element of each unknown in `leaves` does.

    More than `most` places count as any. So does a read across an axis, unless that has at most `unrolled` labels.
    """
    followed = frozenset(leaves)
    done = dict(leaves)

    def inputs(x: Expr) -> list[Expr]:
        return [arg for arg in x.args if not followed.isdisjoint(arg.unknowns)]

    def together(parts: Iterable[Expr]) -> dict[Key, Reads]:
        found: dict[Key, Reads] = {}
        for part in parts:
            for source, reads in done.get(part, {}).items():
                before = found.get(source, ())
                found[source] = None if before is None or reads is None else before + reads
        return found

    for x in walk(roots, inputs):
        if x.args:
            done[x] = {key: _distinct(_through(x, each, unrolled), most) for key, each in together(x.args).items()}
    return {source: _distinct(reads, most) for source, reads in together(roots).items()}


def place_read(root: Expr, unknown: Expr) -> Subscripts | None:
    """The one element of an unknown that each element of `root` reads. None if it may read several, or reads none."""
    if not unknown.axes:
        return () if unknown in root.unknowns else None
    own = tuple(axis.positions for axis in unknown.axes)
    reads = reads_of([root], {unknown: {unknown: (own,)}}, most=1).get(unknown)
    return reads[0] if reads else None


def elements_read(root: Expr, unknown: Expr, most: int) -> tuple[Expr, ...] | None:
    """The row-major numbers of the elements of an unknown that each element of `root` reads, if at most `most`."""
    reads = reads_of([root], {unknown: {unknown: ((numbered(unknown.axes),),)}}, most, most).get(unknown, ())
    return None if reads is None else tuple(number for (number,) in reads)


def _through(x: Expr, reads: Reads, unrolled: int) -> Reads:
    """What an element of x reads, from what those of its arguments do."""
    access = x.op.reads(x)
    if reads is None:
        return None
    if is_flattening(x):
        return tuple(tuple(flattened(at, x.detail) for at in place) for place in reads)
    if access.gather is not None:
        return tuple(tuple(take(at, x.detail, access.gather) for at in place) for place in reads)
    if access.scatter is not None and all(
        at is access.scatter or set(at.axes).isdisjoint(access.across) for place in reads for at in place
    ):  # rows that read a[key] are added up by that same key, so each sum reads its own label
        return tuple(tuple(x.detail.positions if at is access.scatter else at for at in place) for place in reads)
    for axis in access.across:
        if any(axis in at.axes for place in reads for at in place):
            if not 0 < axis.size <= unrolled:
                return None
            reads = tuple(tuple(take(at, axis, k) for at in place) for place in reads for k in range(axis.size))
    return reads


def _distinct(reads: Reads, most: float) -> Reads:
    if reads is None:
        return None
    if len(reads) <= 1 or len(reads := tuple(dict.fromkeys(reads))) == 1:
        return reads
    # Equal arrays of data need not be one node.
    by_value = {tuple((at.axes, np.asarray(at.detail).tobytes()) for at in place): place for place in reads}
    return tuple(by_value.values()) if len(by_value) <= most else None


@record
class Readers:
    """Of numbered readers, the first and the last that read each element along `axes`. With none, ∞ and −∞."""

    axes: Axes
    first: np.ndarray
    last: np.ndarray

    def onto(self, axes: Axes, mask: Expr = ONE) -> Readers:
        """Merged along the axes that are dropped, leaving out where `mask` is 0."""
        over = (*axes, *(axis for axis in self.axes if axis not in axes))
        dropped, kept = tuple(range(len(axes), len(over))), align(np.asarray(mask.detail) != 0, mask.axes, over)
        first, last = (np.broadcast_to(align(x, self.axes, over), shape_of(over)) for x in (self.first, self.last))
        return Readers(
            axes, first.min(dropped, initial=np.inf, where=kept), last.max(dropped, initial=-np.inf, where=kept)
        )

    def __or__(self, other: Readers) -> Readers:
        return Readers(self.axes, np.minimum(self.first, other.first), np.maximum(self.last, other.last))


def readers_of(root: Expr, readers: Readers) -> dict[Expr, Readers]:
    """The readers of each unknown in `root`, given those of `root` itself."""
    if not root.unknowns:
        return {}
    found = {root: readers.onto(root.axes)}
    for x in reversed(walk([root], lambda x: [arg for arg in x.args if arg.unknowns])):
        if x.op is not UNKNOWN:
            own = found.pop(x)
            for position, arg in enumerate(x.args):
                if arg.unknowns:
                    theirs = _of_argument(x, position, own)
                    found[arg] = found[arg] | theirs if arg in found else theirs
    return found


def _of_argument(x: Expr, position: int, readers: Readers) -> Readers:
    arg, access = x.args[position], x.op.reads(x)
    if access.gather is not None:
        places = array(take(numbered(arg.axes), x.detail, access.gather), x.axes).astype(np.intp).ravel()
        first, last = np.full(arg.size, np.inf), np.full(arg.size, -np.inf)
        np.minimum.at(first, places, readers.first.ravel())
        np.maximum.at(last, places, readers.last.ravel())
        return Readers(arg.axes, first.reshape(shape_of(arg.axes)), last.reshape(shape_of(arg.axes)))
    if is_flattening(x):
        ends = [take(known(each, x.axes), x.detail, x.args[1]) for each in (readers.first, readers.last)]
        readers = Readers(ends[0].axes, ends[0].detail, ends[1].detail)
    elif access.across:
        readers = readers.onto(tuple(axis for axis in x.axes if axis not in access.across))
    return readers.onto(arg.axes, where_used(x, position))


def where_used(x: Expr, position: int) -> Expr:
    """0 where the data keep x from depending on that argument, as a column of dummies does."""
    if x.op in (ops.multiply, ops.weigh) and not x.args[1 - position].unknowns:
        return x.args[1 - position]
    if x.op is ops.where and not (condition := x.args[0]).unknowns:
        return condition if position == 1 else ops.equal(condition, 0)
    return ONE
