"""Anything uncertain in a posterior: an unknown, a prediction, or a formula of those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution, LinearLoss, Univariate
from jigo.errors import JigoError
from jigo.expr import Op, Operand, Value
from jigo.model import Labelled
from jigo.model.choices import as_number
from jigo.model.labelled import combine, labels_of, per
from jigo.model.symbols import SIGNS
from jigo.posterior.by_label import arranged, picked, summed_by
from jigo.posterior.laws.events import is_event
from jigo.posterior.laws.marginals import Marginals, checked_draws
from jigo.posterior.predicting.noise import expected, noise_variance
from jigo.posterior.summary import Summary
from jigo.posterior.world import World
from jigo.tables import Labels

if TYPE_CHECKING:
    from jigo.posterior.deciding.ranking import Ranks

Answer = Any  # a float, or an array in label or row order


class VarianceSplit(NamedTuple):
    """What would remain if the unknowns were known, and what more data could remove."""

    noise: Answer
    uncertainty: Answer


class Quantity(Operand):
    """Its methods are those of a distribution. They are exact where `method` says so."""

    def __init__(self, value: Labelled, world: World) -> None:
        self._value, self._world = value, world
        # The labels in which it is valued, where it is not a number.
        self._outcomes: Labels | None = value.outcomes.labels if value.outcomes else None
        self._marginals = Marginals(value, world)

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
        """How its summaries are computed: "exact", "quadrature", "monte carlo" or, if approximate, "laplace"."""
        return self._marginals.method

    @cached_property
    def distribution(self) -> Distribution | None:
        """Its closed form, with one member for each label, or None if it has none."""
        return self._marginals.family

    @cached_property
    def draws(self) -> np.ndarray:
        """Shaped (chain, draw, …), and joint with every other quantity of the same posterior."""
        draws = checked_draws(self._value, self._world).reshape(*self._world.shape, *self.shape)
        if self._outcomes is not None:
            return np.fromiter(self._outcomes, dtype=np.object_)[draws.astype(np.intp)]
        draws.flags.writeable = False  # other quantities are computed from them
        return draws

    @property
    def marginal(self) -> Univariate:
        """The distribution of each element, in whatever form it is known."""
        return self._marginals.law.distribution

    def mean(self) -> Answer:
        return self._moment("mean", 1)

    def variance(self) -> Answer:
        return self._moment("variance", 2)

    def sd(self) -> Answer:
        return self._moment("sd", 2, power=0.5)

    def _moment(self, name: str, order: int, power: float = 1) -> Answer:
        found = self._marginals.moment(order)
        return self._marginals.ask(name) if found is None else found**power if self.shape else float(found) ** power

    def median(self) -> Answer:
        return self._marginals.ask("median")

    def mode(self) -> Answer:
        """The peak of its own marginal density."""
        return self._marginals.ask("mode")

    def probabilities(self) -> dict[Any, Answer]:
        """For a discrete quantity, the probability of each outcome."""
        return self._marginals.probabilities()

    def cdf(self, x: Any) -> Answer:
        """P(it ≤ x)."""
        return self._marginals.ask("cdf", self._per_element(x))

    def sf(self, x: Any) -> Answer:
        """P(it > x)."""
        return self._marginals.ask("sf", self._per_element(x))

    def quantile(self, q: Any) -> Answer:
        """For several probabilities, the result is shaped (probability, …)."""
        return self._marginals.ask("quantile", np.reshape(q, np.shape(q) + (1,) * len(self.shape)) if np.ndim(q) else q)

    def interval(self, prob: float = 0.95) -> tuple[Answer, Answer]:
        """The equal-tailed credible interval."""
        return self._marginals.ask("interval", prob)

    def hpd(self, prob: float = 0.95) -> list:
        """The highest-density region, as a list of (lower, upper); for a plate, a list of those."""
        return self._marginals.ask("hpd", prob)

    def estimate(self, loss: Any) -> Answer:
        """The action with the least expected loss: "squared", "absolute", a LinearLoss, or loss(truth, action)."""
        if isinstance(loss, str) and loss == "squared" and np.isfinite(mean := self.mean()).all():
            return mean
        is_shared = isinstance(loss, str) or (isinstance(loss, LinearLoss) and not np.ndim(loss.under + loss.over))
        return self._marginals.ask("estimate", loss) if is_shared else self.marginal.estimate(loss)

    def expected_loss(self, action: Any, loss: Any) -> Answer:
        return self.marginal.expected_loss(self._per_element(action), loss)

    def _per_element(self, x: Any) -> Any:
        if isinstance(x, Quantity):
            raise JigoError(f"This takes a number, but {x.name} is uncertain. Compare the two, as in jg.prob(a > b).")
        return arranged(x, self._value.axes, self.name) if isinstance(x, dict) else x

    def chance_best(self, best: str = "highest") -> np.ndarray:
        """For each label, the probability that it is the "highest", or the "lowest". Ties are shared."""
        from jigo.posterior.deciding.ranking import chance_best

        self._require_numbers()
        return chance_best(self._value, self._world, best)

    def ranks(self, best: str = "highest", prob: float = 0.95) -> Ranks:
        """Each label's expected rank, where the best is 1, with an equal-tailed interval."""
        from jigo.posterior.deciding.ranking import ranks

        self._require_numbers()
        return ranks(self._value, self._world, best, prob)

    def expected(self) -> Quantity:
        """A prediction without its noise: its mean given the unknowns, which is as uncertain as they are."""
        self._require_numbers()
        if (found := expected(self._value.expr, self._world)) is None:
            raise JigoError(
                f"{self.name} is not linear in the new observations, so its noise cannot be set apart. "
                "Ask this of a prediction itself, or of a sum or multiple of it."
            )
        return Quantity(Labelled(found[0], self._value.axes, f"expected {self.name}"), found[1])

    def variance_split(self) -> VarianceSplit:
        """A prediction's variance, as that of its noise and that of its expected value."""
        uncertainty = self.expected().variance()
        if found := noise_variance(self._value.expr, self._world):
            return VarianceSplit(Quantity(replace(self._value, expr=found[0]), found[1]).mean(), uncertainty)
        return VarianceSplit((self - self.expected()).variance(), uncertainty)

    def summary(self, prob: float = 0.95) -> Summary:
        return Summary([self], prob)

    def plot(self, kind: str | None = None) -> Any:
        """A Matplotlib Figure: its "density" beside its prior and likelihood, its "intervals" or its "trace"."""
        from jigo.display.plots import plot_of
        from jigo.posterior.pictures import quantity_kinds

        return plot_of(quantity_kinds(self), kind, self.name)

    def sum(self, over: str | None = None, by: Any = None) -> Quantity:
        """The total along one plate, by default along all. The terms keep their dependence.

        `by` gives a total for each group of rows: the name of a column of the new rows, or a label for each row.
        """
        self._require_numbers()
        axes, name = self._value.axes, f"{self.name}.sum()"
        summed = [axis for axis in axes if over in (None, axis.name)]
        if not summed:
            raise JigoError(f"{self.name} is {per(axes)}, so it has no {over or 'plate'} to sum over.")
        if by is not None:
            table = self._world.tables.get(summed[0])
            return Quantity(replace(summed_by(self._value, summed[0], by, table), name=name), self._world)
        rest = tuple(axis for axis in axes if axis not in summed)
        return Quantity(Labelled(ex.total(self._value.expr, *summed), rest, name), self._world)

    def __getitem__(self, labels: Any) -> Quantity:
        """One label of each plate in turn. A list picks several, and `:` keeps a plate whole."""
        return Quantity(picked(self._value, labels), self._world)

    def _few(self, labels: tuple[list, ...]) -> Quantity:
        """Some elements, only to be summarised: their draws need not be joint with the others'."""
        return self[labels]

    @property
    def _judged(self) -> Quantity:
        """That on whose draws its summaries rest, and which the diagnostics therefore describe."""
        return self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.name} is a single number, which has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Quantity]:
        len(self)
        return (self[label] for label in labels_of(self._value.axes[0]))

    def apply(self, op: Op, args: Sequence[Value]) -> Quantity:
        args = [arg._as_number() if isinstance(arg, Quantity) else arg for arg in args]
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
        if isinstance(arg, Real | np.bool_) and not np.isnan(float(arg)):
            return Labelled(ex.constant(float(arg)))
        axes = self._value.axes[-1:] if isinstance(arg, dict) else self._value.axes
        return Labelled(ex.known(arranged(arg, axes, self.name), axes), axes, "[…]")

    def _as_number(self) -> Quantity:
        """Labels that are numbers count as those numbers."""
        if self._outcomes is None or not all(isinstance(label, Real) for label in self._outcomes):
            return self
        return Quantity(as_number(self._value), self._world)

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
    if x is None or not is_event(x, event._world):
        raise JigoError('jg.prob takes an event about a posterior, such as jg.prob(post["p"] > 0.1).')
    return event.mean()


def _written(op: Op, names: Sequence[str]) -> str:
    sign = SIGNS.get(op)
    text = (
        f" {sign} ".join(f"({name})" if " " in name else name for name in names)
        if sign
        else f"{op}({', '.join(names)})"
    )
    return text if len(text) <= 60 else text[:59] + "…"
