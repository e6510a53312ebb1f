"""Anything uncertain in a posterior: an unknown, a prediction, or a formula of those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from jigo import expr as ex
from jigo.distributions import Categorical, Distribution, Univariate
from jigo.distributions.numerical.empirical import Empirical
from jigo.engine import concrete
from jigo.errors import JigoError
from jigo.expr import Axis, Expr, Op, Operand, Value
from jigo.model import Labelled
from jigo.model.labelled import combine, labels_of, locate, per
from jigo.model.symbols import SIGNS
from jigo.posterior.laws import Law, law_of
from jigo.posterior.summary import Summary
from jigo.posterior.world import World
from jigo.tables import Labels

Answer = Any  # a float, or an array in label or row order

_KEEP_WHOLE = {ex.add, ex.subtract, ex.multiply, ex.negative, ex.absolute, ex.maximum, ex.minimum, "take", "total"}


class Quantity(Operand):
    """Its methods are those of a distribution. They are exact where `method` says so."""

    def __init__(self, value: Labelled, world: World, outcomes: Labels | None = None) -> None:
        self._value, self._world = value, world
        # The labels in which it is valued, where it is not a number.
        self._outcomes = outcomes

    @property
    def name(self) -> str:
        return self._value.name

    @property
    def shape(self) -> tuple[int, ...]:
        return ex.shape_of(self._value.axes)

    @property
    def plates(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self._value.axes)

    @property
    def labels(self) -> Any:
        """The labels along its plate; with several plates, a tuple of those; with none, ()."""
        labels = tuple(map(labels_of, self._value.axes))
        return labels[0] if len(labels) == 1 else labels

    @property
    def method(self) -> str:
        """How its summaries are computed: "exact", "quadrature" or "monte carlo"."""
        return self._law.method

    @cached_property
    def distribution(self) -> Distribution | None:
        """Its closed form, with one member for each label, or None if it has none."""
        x, axes = self._value.expr, self._value.axes
        variable = self._world.variable(x) if x in self._world.sources else None
        if variable and variable.distribution.rank and not variable.parents and variable.axes == axes:
            batch = (1, *ex.shape_of(variable.batch))
            return _by_label(concrete(variable.distribution, {}, variable.batch).members(batch, 0), axes[-1].labels)
        return self._law.distribution if self._law.is_named else None

    @cached_property
    def draws(self) -> np.ndarray:
        """Shaped (chain, draw, …), and joint with every other quantity of the same posterior."""
        draws = self._numbers.reshape(*self._world.shape, *self.shape)
        if self._outcomes is not None:
            return np.fromiter(self._outcomes, dtype=object)[draws.astype(np.intp)]
        draws.flags.writeable = False  # other quantities are computed from them
        return draws

    @cached_property
    def _numbers(self) -> np.ndarray:
        draws = self._world.draws(self._value.expr, self._value.axes)
        if np.isnan(draws).any():
            raise JigoError(
                f"{self.name} is undefined in {np.isnan(draws).mean():.1%} of its draws. Look for the log or root of "
                "a negative value, or a parameter outside its domain."
            )
        return draws

    @property
    def _is_whole(self) -> bool:
        return _is_whole(self._value.expr, self._world)

    @cached_property
    def _law(self) -> Law:
        x, world = self._value.expr, self._world
        law = law_of(x, self._value.axes, world)
        if law and self._outcomes is None:
            return law
        if law and isinstance(law.distribution, Categorical):
            return replace(law, distribution=_by_label(law.distribution, self._outcomes))
        ends = world.ends(x, self._value.axes)
        return Law(Empirical(self._numbers, *ends, _is_whole(x, world), self._outcomes), "monte carlo")

    @property
    def marginal(self) -> Univariate:
        """The distribution of each element, in whatever form it is known."""
        return self._law.distribution

    def mean(self) -> Answer:
        return self.marginal.mean()

    def sd(self) -> Answer:
        return self.marginal.sd()

    def variance(self) -> Answer:
        return self.marginal.variance()

    def median(self) -> Answer:
        return self.marginal.median()

    def mode(self) -> Answer:
        """The peak of its own marginal density."""
        return self.marginal.mode()

    def cdf(self, x: Any) -> Answer:
        """P(it ≤ x)."""
        return self.marginal.cdf(x)

    def sf(self, x: Any) -> Answer:
        """P(it > x)."""
        return self.marginal.sf(x)

    def quantile(self, q: Any) -> Answer:
        """For several probabilities, the result is shaped (probability, …)."""
        return self.marginal.quantile(np.reshape(q, np.shape(q) + (1,) * len(self.shape)) if np.ndim(q) else q)

    def interval(self, prob: float = 0.95) -> tuple[Answer, Answer]:
        """The equal-tailed credible interval."""
        return self.marginal.interval(prob)

    def hpd(self, prob: float = 0.95) -> list:
        """The highest-density region, as a list of (lower, upper); for a plate, a list of those."""
        return self.marginal.hpd(prob)

    def estimate(self, loss: Any) -> Answer:
        """The action with the least expected loss: "squared", "absolute", a LinearLoss, or loss(truth, action)."""
        return self.marginal.estimate(loss)

    def expected_loss(self, action: Any, loss: Any) -> Answer:
        return self.marginal.expected_loss(action, loss)

    def summary(self, prob: float = 0.95) -> Summary:
        return Summary([self], prob)

    def sum(self, over: str | None = None) -> Quantity:
        """The total along one plate, by default along all. The terms keep their dependence."""
        self._require_numbers()
        axes = self._value.axes
        summed = [axis for axis in axes if over in (None, axis.name)]
        if not summed:
            raise JigoError(f"{self.name} is {per(axes)}, so it has no {over or 'plate'} to sum over.")
        rest = tuple(axis for axis in axes if axis not in summed)
        return Quantity(Labelled(ex.total(self._value.expr, *summed), rest, f"{self.name}.sum()"), self._world)

    def __getitem__(self, labels: Any) -> Quantity:
        """One label of each plate in turn. A list picks several, and `:` keeps a plate whole."""
        keys, value = labels if isinstance(labels, tuple) else (labels,), self._value
        if len(keys) > len(value.axes):
            raise JigoError(f"{self.name} is {per(value.axes)}, so it cannot be indexed by {labels!r}.")
        for position, key in reversed(list(enumerate(keys))):
            if not (isinstance(key, slice) and key == slice(None)):
                value = value.at(position, _index(value.axes[position], key))
        written = ", ".join(
            ":" if isinstance(key, slice) else "…" if isinstance(key, list) else str(key) for key in keys
        )
        return Quantity(replace(value, name=f"{self.name}[{written}]"), self._world, self._outcomes)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.name} is a single number, which has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Quantity]:
        len(self)
        return (self[label] for label in labels_of(self._value.axes[0]))

    def apply(self, op: Op, args: Sequence[Value]) -> Quantity:
        world = self._world
        for arg in args:
            world = world.joined(arg._world) if isinstance(arg, Quantity) else world
        widest = max((arg for arg in args if isinstance(arg, Quantity)), key=lambda arg: len(arg.shape))
        values = [widest._operand(arg, op) for arg in args]
        name = _written(op, [each.name or f"{each.expr.detail:g}" for each in values])
        return Quantity(replace(combine(op, values), name=name), world)

    def _operand(self, arg: Value, op: Op) -> Labelled:
        """Another operand of an op, along this quantity's plates if it is a list or dict."""
        if isinstance(arg, Quantity):
            if op is not ex.equal or arg._outcomes != self._outcomes:
                arg._require_numbers()
            return arg._value
        if self._outcomes is not None:
            return Labelled(ex.constant(self._outcomes.locate(arg, self.name)), (), repr(arg))
        if isinstance(arg, Real | np.bool_) or (isinstance(arg, np.ndarray) and not arg.ndim):
            return Labelled(ex.constant(arg))
        axes = self._value.axes
        if isinstance(arg, dict) and axes:
            given, axes = Labels(arg), axes[-1:]
            values = list(arg.values())
            arg = [values[given.locate(label, "The dict")] for label in labels_of(axes[0])]
        if not isinstance(arg, list | tuple | np.ndarray) or np.shape(arg) != ex.shape_of(axes):
            raise JigoError(
                f"{self.name} is {per(axes)}, and cannot be combined with {type(arg).__name__} of shape {np.shape(arg)}. "
                f"Use a number, a quantity of the same fit, a dict by label or an array of shape {self.shape}."
            )
        return Labelled(ex.known(np.array(arg, dtype=float), axes), axes, "[…]")

    def _require_numbers(self) -> None:
        if self._outcomes is not None:
            raise JigoError(
                f"{self.name} is valued in labels, not numbers. Compare it with one: q == {self._outcomes[0]!r}."
            )

    def __eq__(self, other: object) -> Quantity:  # type: ignore[override]
        return ex.equal(self, other)

    def __ne__(self, other: object) -> Quantity:  # type: ignore[override]
        return ~ex.equal(self, other)

    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise JigoError(
            f"{self.name} is uncertain, so it is neither true nor false. Ask jg.prob(…) for its probability, "
            "and join events with & and |, as in (0.1 < p) & (p < 0.2)."
        )

    def __float__(self) -> NoReturn:
        raise JigoError(
            f"{self.name} is uncertain, not one number. Take its .mean() or .median(), or use jg.exp and the like."
        )

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise JigoError(f"{self.name} is uncertain, not an array. Take its .draws or its .mean().")

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def prob(event: Quantity) -> Answer:
    """The posterior probability of an event, such as `a > b`."""
    x = event._value.expr if isinstance(event, Quantity) else None
    if x is None or not _is_event(x, event._world):
        raise JigoError('jg.prob takes an event about a posterior, such as jg.prob(post["p"] > 0.1).')
    return event.mean()


def _is_event(x: Expr, world: World) -> bool:
    lower, upper = world.ends(x, x.axes)
    return bool(np.all((lower >= 0) & (upper <= 1))) and _is_whole(x, world)


def _is_whole(root: Expr, world: World) -> bool:
    """Whether every value is a whole number."""

    def inputs(x: Expr) -> Sequence[Expr]:
        return (
            x.args[1:] if x.op is ex.where else x.args[:1] if x.op == "take" else x.args if x.op in _KEEP_WHOLE else ()
        )

    def is_whole(x: Expr) -> bool:
        if x.op == "unknown":
            return world.declared[x].distribution.discrete
        return x.op in ex.CONDITIONS or x.op is ex.floor or (not x.args and bool(np.all(x.detail % 1 == 0)))

    return all(inputs(x) or is_whole(x) for x in ex.walk([root], inputs))


def _index(axis: Axis, key: Any) -> Labelled:
    if isinstance(key, slice):
        raise JigoError(f"{axis.name} is indexed by label, never by position. Give one label, or a list of them.")
    if not isinstance(key, list | range | np.ndarray | Labels):
        return Labelled(ex.constant(locate(axis, key)))
    places = [locate(axis, each) for each in key]
    labels = Labels(labels_of(axis)[at] for at in places) if isinstance(axis.labels, Labels) else np.array(key)
    some = Axis(axis.name, len(places), labels)
    return Labelled(ex.known(places, [some]), (some,))


def _by_label(family: Any, labels: Labels | None) -> Any:
    """A plain vector family, with its vectors as dicts unless its labels are 0, 1, 2, …"""
    if labels is not None and labels != list(range(len(labels))):
        family = family.map(
            lambda _, each, x: dict(zip(labels, np.moveaxis(x, -1, 0), strict=True)) if each.rank == 1 else x
        )
    family.axis = None
    return family


def _written(op: Op, names: Sequence[str]) -> str:
    sign = SIGNS.get(op)
    text = (
        f" {sign} ".join(f"({name})" if " " in name else name for name in names)
        if sign
        else f"{op}({', '.join(names)})"
    )
    return text if len(text) <= 60 else text[:59] + "…"
