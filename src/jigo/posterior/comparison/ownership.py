"""Which elements of the unknowns bear on the rows of just one of the units that are left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jigo import expr as ex
from jigo.expr import Axes, Expr
from jigo.model import Joint, parameters_of

UNREAD, SHARED = -1, -2


@dataclass(frozen=True)
class _Readers:
    """For each element along `axes`, the first and the last unit that reads it. With none, those are ∞ and −∞."""

    axes: Axes
    first: np.ndarray
    last: np.ndarray

    @staticmethod
    def of(owners: np.ndarray, axes: Axes) -> _Readers:
        first = np.where(owners == UNREAD, np.inf, owners)
        return _Readers(axes, first, np.where(owners == UNREAD, -np.inf, np.maximum(owners, 0)))

    @property
    def owners(self) -> np.ndarray:
        found = np.where(self.first == self.last, self.first, np.where(self.first > self.last, UNREAD, SHARED))
        return found.astype(np.intp)

    def onto(self, axes: Axes, reads: Expr = ex.ONE) -> _Readers:
        """Merged along the axes that are dropped, leaving out where `reads` is 0."""
        over = (*axes, *(axis for axis in self.axes if axis not in axes))
        dropped, mask = tuple(range(len(axes), len(over))), ex.align(np.asarray(reads.detail) != 0, reads.axes, over)
        first, last = (
            np.broadcast_to(ex.align(x, self.axes, over), ex.shape_of(over)) for x in (self.first, self.last)
        )
        return _Readers(
            axes, first.min(dropped, initial=np.inf, where=mask), last.max(dropped, initial=-np.inf, where=mask)
        )

    def before(self, take: Expr) -> _Readers:
        """Of the array from which `take`, which these read, picks."""
        source, index = take.args
        numbers = ex.known(np.arange(source.size).reshape(ex.shape_of(source.axes)), source.axes)
        places = ex.array(ex.take(numbers, take.detail, index), self.axes).astype(np.intp).ravel()
        first, last = np.full(source.size, np.inf), np.full(source.size, -np.inf)
        np.minimum.at(first, places, self.first.ravel())
        np.maximum.at(last, places, self.last.ravel())
        return _Readers(source.axes, *(each.reshape(ex.shape_of(source.axes)) for each in (first, last)))

    def __or__(self, other: _Readers) -> _Readers:
        return _Readers(self.axes, np.minimum(self.first, other.first), np.maximum(self.last, other.last))


def owners_of(joint: Joint, likelihood: Expr, axes: Axes, units: np.ndarray) -> dict[Expr, np.ndarray]:
    """For each element of the unknowns: its one unit, UNREAD or SHARED. `units` has one for each row, along `axes`.

    Given the shared elements, those of one unit are independent of the other units' rows and elements.
    """
    found: dict[Expr, _Readers] = {}
    _read(likelihood, _Readers.of(units, axes), found)
    owners = {}
    for variable in reversed(joint.unknowns):
        if (x := variable.value) not in found:
            continue
        # The elements of one draw of a vector stand or fall together.
        readers = found[x].onto(variable.axes[:-1] if variable.ordered else variable.batch)
        owners[x] = readers.onto(x.axes).owners
        for parameter in map(ex.as_expr, parameters_of(variable.distribution)):
            _read(parameter, readers, found)
    return owners


def _read(root: Expr, readers: _Readers, found: dict[Expr, _Readers]) -> None:
    """Passes the readers of an expression down to its unknowns, and adds them to `found`."""
    pending = {root: readers.onto(root.axes)}
    for x in reversed(ex.walk([root], lambda x: [arg for arg in x.args if arg.unknowns])):
        mine = pending.pop(x)
        if x.op == "unknown":
            found[x] = found[x] | mine if x in found else mine
        for place, arg in enumerate(x.args):
            if arg.unknowns:
                theirs = _of_argument(x, place, mine)
                pending[arg] = pending[arg] | theirs if arg in pending else theirs


def _of_argument(x: Expr, place: int, readers: _Readers) -> _Readers:
    arg, first = x.args[place], x.args[0]
    if x.op == "take":
        return readers.before(x)
    if x.op in ("scatter", "whiten"):  # any element along the axis may bear on any other
        return readers.onto(tuple(a for a in x.axes if a not in (x.detail, x.detail.twin))).onto(arg.axes)
    if x.op in (ex.multiply, ex.weigh) and not x.args[1 - place].unknowns:  # as in a column of dummies
        return readers.onto(arg.axes, x.args[1 - place])
    if x.op is ex.where and not first.unknowns:
        return readers.onto(arg.axes, first if place == 1 else ex.equal(first, 0))
    return readers.onto(arg.axes)
