"""Drawing unknowns that depend on their own earlier values, one step at a time.

Each drawn element has a *turn*. Each element of a formula takes the turn of the last drawn element that it reads,
and is computed once, straight after that turn. So the work is linear in the steps, whatever the formulas are.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import Parameter
from jigo.distributions.stepwise.base import Conditionals
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr
from jigo.expr.dependence import where_used
from jigo.limits import MOST_ELEMENTS
from jigo.records import record

# Each node's elements in row-major order, shaped (element, draw). One that is the same in all draws has one column.
Elements = dict[Expr, np.ndarray]
NEVER = -1  # the turn of what reads no drawn element


class OutOfRange(JigoError, OverflowError):
    """A step at which NumPy will not draw."""


@record
class Site:
    """The members of `batch` for which `where` holds have this family, and lie at these `steps` of the timeline.

    `axes` are the value's, which start with the batch.
    """

    value: Expr
    axes: Axes
    family: Distribution
    steps: Expr
    where: Expr = ex.ONE

    @property
    def batch(self) -> Axes:
        return self.axes[: len(self.axes) - self.family.rank]

    def places(self, x: Expr, event: Axes) -> np.ndarray:
        """Shaped (member, *event): the elements of x at each of its members."""
        numbers = ex.array(ex.numbered(x.axes), (*self.batch, *event)).astype(np.intp)
        return numbers[ex.array(self.where, self.batch) != 0]

    def parameters(self) -> Iterator[tuple[Expr, Axes]]:
        found: list[tuple[Expr, Axes]] = []
        self.family.map(lambda owner, parameter, x: found.append((x, _event(owner, parameter))))
        return iter(found)


def _event(owner: Distribution, parameter: Parameter) -> Axes:
    return (owner.axis, owner.axis.twin)[: parameter.rank] if owner.axis else ()


class Turns:
    """The order in which some sites, and the formulas between them, are worked out."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self.sites, self.drawn = sites, frozenset(site.value for site in sites)
        self.roots = [x for site in sites for x, _ in site.parameters()]
        order = ex.walk(self.roots, lambda x: x.args if self._is_fed(x) else ())
        self.nodes = list(dict.fromkeys(y for x in order if x.args and self._is_fed(x) for y in _with_siblings(x)))
        self._reads = {x: _elements_read(x) for x in self.nodes if not isinstance(x.op, ex.Scan)}
        # Within a step, one that reads another comes after it.
        depths = dict.fromkeys(self.drawn, 0)
        while early := self._too_early(depths):
            depths.update({x: depths[x] + 1 for x in early})
            if stuck := [x.detail for x in early if depths[x] >= len(depths)]:
                raise JigoError(
                    f"{min(stuck)} depends on its own value at the same step or a later one, so it cannot be drawn "
                    "forward. Use it only through jg.lag."
                )

    def _is_fed(self, x: Expr) -> bool:
        return not self.drawn.isdisjoint(x.unknowns)

    def _too_early(self, depths: Mapping[Expr, int]) -> set[Expr]:
        """Gives every element its turn, and finds the unknowns that then read what is yet to be drawn."""
        turns = self.turns = {x: np.full(x.size, NEVER) for x in self.drawn}
        self.site_turns = []
        for site in self.sites:
            steps = ex.array(site.steps, site.batch)[ex.array(site.where, site.batch) != 0].astype(np.intp)
            self.site_turns.append(steps * len(depths) + depths[site.value])
            turns[site.value][site.places(site.value, site.axes[len(site.batch) :]).T] = self.site_turns[-1]
        for x in self.nodes:
            turns[x] = self._turns_of_scan(x) if isinstance(x.op, ex.Scan) else self._turns_of(x)
        self.latest_read = [
            np.max([np.full(len(own), NEVER), *self._read_by(site)], 0)
            for site, own in zip(self.sites, self.site_turns, strict=True)
        ]
        found = zip(self.sites, self.site_turns, self.latest_read, strict=True)
        return {site.value for site, own, read in found if (read >= own).any()}

    def _read_by(self, site: Site) -> Iterator[np.ndarray]:
        for x, event in site.parameters():
            if self._is_fed(x):
                yield self.turns[x][site.places(x, event)].max(tuple(range(1, 1 + len(event))))

    def _turns_of(self, x: Expr) -> np.ndarray:
        turns = np.full(x.size, NEVER)
        for position, (arg, places) in enumerate(self._reads[x]):
            if self._is_fed(arg):
                is_used = ex.array(where_used(x, position), x.axes).ravel() != 0
                turns = np.maximum(turns, np.where(is_used, self.turns[arg][places].reshape(x.size, -1).max(1), NEVER))
        return turns

    def _turns_of_scan(self, x: Expr) -> np.ndarray:
        axis, by_step = x.detail, np.full(x.detail.size, NEVER)
        for arg in filter(self._is_fed, x.args):
            others = tuple(at for at, each in enumerate(arg.axes) if each is not axis)
            by_step = np.maximum(by_step, self.turns[arg].reshape(ex.shape_of(arg.axes)).max(others))
        return ex.array(ex.known(np.maximum.accumulate(by_step), [axis]), x.axes).astype(np.intp).ravel()

    @property
    def is_circular(self) -> bool:
        """Whether any element that is drawn reads another."""
        return any((read > NEVER).any() for read in self.latest_read)

    def draws(self, parents: ex.Values, count: int, rng: np.random.Generator) -> dict[Expr, np.ndarray]:
        """Each unknown's, shaped (count, *its axes)."""
        changing = [*sorted(self.drawn, key=lambda x: x.serial), *self.nodes]
        held = list(dict.fromkeys([*changing, *self.roots, *(arg for x in self.nodes for arg in x.args)]))
        turns = np.unique(np.concatenate(self.site_turns))
        actions = [self._drawing(*each, turns, rng) for each in zip(self.sites, self.site_turns, strict=True)]
        for x in self.nodes:
            if not isinstance(x.op, ex.Scan):
                actions.append(self._computing(x, turns))
            elif x.op.number == 0:
                actions.append(self._scanning(x, x.op.recurrence, turns))
        found = {x: np.empty((count, x.size)) for x in self.drawn}
        width = max(MOST_ELEMENTS // 2 // max(sum(x.size for x in held if x.unknowns), 1), 1)
        for start in range(0, count, width):
            some, size = slice(start, start + width), min(width, count - start)
            given = {x: each[some] if len(each) > 1 else each for x, each in parents.items()}
            given |= {x: np.ones((1, *ex.shape_of(x.axes))) for x in self.drawn}
            values = {
                x: each.reshape(len(each), x.size).T if x.unknowns else np.reshape(x.detail, (-1, 1))
                for x, each in zip(held, ex.evaluate_all(held, given), strict=True)
            }
            values |= {x: np.array(np.broadcast_to(values[x], (x.size, size)), order="C") for x in changing}
            with np.errstate(all="ignore"):
                for number in range(len(turns)):
                    for action in actions:
                        action(number, values)
            for x, each in found.items():
                each[some] = values[x].T
        return {x: each.reshape(count, *ex.shape_of(x.axes)) for x, each in found.items()}

    def _drawing(self, site: Site, own: np.ndarray, turns: np.ndarray, rng: np.random.Generator) -> TurnWork:
        order, spans = _by_turn(own, turns)
        targets = site.places(site.value, site.axes[len(site.batch) :])[order]
        sources = {(x, event): site.places(x, event)[order] for x, event in site.parameters()}

        def draw(number: int, values: Elements) -> None:
            if not (span := spans[number]):
                return
            shape = (span.stop - span.start, values[site.value].shape[1])

            def array(owner: Distribution, parameter: Parameter, x: Expr) -> np.ndarray:
                found = values[x][sources[x, _event(owner, parameter)][span]]
                found = np.moveaxis(found, -1, 1) if parameter.rank else found
                return found if found.shape[:2] == shape else np.broadcast_to(found, shape + found.shape[2:])

            try:
                drawn = site.family.map(array).draw(rng, shape)
            except (ValueError, OverflowError) as error:
                raise OutOfRange(
                    f"{site.value.detail} cannot be drawn forward: after {number:,} steps a parameter is out of range "
                    f"in some draws ({error}). Keep it valid with a link such as jg.exp, and use priors under which "
                    "the series does not explode."
                ) from None
            values[site.value][targets[span]] = np.moveaxis(drawn, 1, -1) if site.family.rank else drawn

        return draw

    def _computing(self, x: Expr, turns: np.ndarray) -> TurnWork:
        order, spans = _by_turn(self.turns[x], turns)
        reads = [(arg, places[order]) for arg, places in self._reads[x]]
        reductions: dict[ex.Primitive, Callable] = {ex.TOTAL: lambda a: a.sum(1), ex.LARGEST: lambda a: a.max(1)}
        function = x.op.numpy if isinstance(x.op, ex.Op) else reductions.get(x.op, lambda a: a)

        def compute(number: int, values: Elements) -> None:
            if span := spans[number]:
                values[x][order[span]] = function(*[values[arg][places[span]] for arg, places in reads])

        return compute

    def _scanning(self, x: Expr, recurrence: ex.Recurrence, turns: np.ndarray) -> TurnWork:
        axis, outputs = recurrence.axis, _with_siblings(x)
        by_step = np.moveaxis(self.turns[x].reshape(ex.shape_of(x.axes)), x.axes.index(axis), 0)
        spans = _by_turn(by_step.reshape(axis.size, -1)[:, 0], turns)[1]

        def at(y: Expr, t: int, values: Elements) -> np.ndarray:
            """A view, shaped (draw, *the other axes)."""
            whole = values[y].T.reshape(-1, *ex.shape_of(y.axes))
            return whole[(slice(None), *(t if each is axis else slice(None) for each in y.axes))]

        def advance(number: int, values: Elements) -> None:
            for t in range(axis.size)[spans[number] or slice(0)]:
                if t:
                    carries = [at(y, t - 1, values) for y in outputs]
                else:
                    starts = zip(x.args, recurrence.carries, strict=False)
                    carries = [ex.align(at(y, 0, values), y.axes, carry.axes) for y, carry in starts]
                following = recurrence.advanced(carries, [at(y, t, values) for y in x.args[len(outputs) :]])
                for y, each in zip(outputs, following, strict=True):
                    at(y, t, values)[...] = each

        return advance


# Does its part of a turn, given that turn's number.
TurnWork = Callable[[int, Elements], None]


def _by_turn(own: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, list[slice | None]]:
    """Some elements in the order of their turns, and the run of them that each turn has, if any."""
    order = np.argsort(own, kind="stable")
    starts, stops = (own[order].searchsorted(turns, side).tolist() for side in ("left", "right"))  # type: ignore[call-overload]
    return order, [slice(start, stop) if stop > start else None for start, stop in zip(starts, stops, strict=True)]


def _with_siblings(x: Expr) -> list[Expr]:
    """A scan needs all its carries."""
    if not isinstance(x.op, ex.Scan):
        return [x]
    return [x.op.recurrence.output(k, False, x.args) for k in range(len(x.op.recurrence.carries))]


def _elements_read(x: Expr) -> list[tuple[Expr, np.ndarray]]:
    """For each argument that gives x its values, those that each element of x reads: one, or a row of them."""

    def numbers(each: Expr, *across: Axis) -> np.ndarray:
        return ex.array(each, (*x.axes, *across)).astype(np.intp).reshape(x.size, *ex.shape_of(across))

    first = ex.numbered(x.args[0].axes)
    if isinstance(x.op, ex.Op):
        return [(arg, numbers(ex.numbered(arg.axes))) for arg in x.args]
    if x.op in (ex.TOTAL, ex.LARGEST):
        return [(x.args[0], numbers(first, x.detail))]
    if x.op is ex.TAKE or ex.is_flattening(x):
        return [(x.args[0], numbers(ex.rebuild(x, [first, x.args[1]])))]
    raise x.op.lacks("drawing forward")


class Feedback(Conditionals):
    """The joint distribution of some sites that feed each other: all their values in turn, along one axis."""

    def __init__(self, sites: Sequence[Site]) -> None:
        self.sites, self.values = sites, list(dict.fromkeys(site.value for site in sites))
        super().__init__([site.family for site in sites], self.values)

    def draws(self, axes: Axes, parents: ex.Values, count: int, rng: np.random.Generator) -> np.ndarray:
        sites = zip(self.sites, self.families(self.values), strict=True)
        found = Turns([replace(site, family=family) for site, family in sites]).draws(parents, count, rng)
        return np.concatenate([found[x].reshape(count, x.size) for x in self.values], axis=1)
