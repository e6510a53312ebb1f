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
from jigo.distributions.stepwise import Feedback
from jigo.distributions.univariate import Answer
from jigo.errors import JigoError
from jigo.expr import Op, Operand, Value
from jigo.model import Labelled
from jigo.model.choices import as_number
from jigo.model.labelled import combine, labels_of, per
from jigo.model.symbols import SIGNS
from jigo.posterior.by_label import arranged, summed_by
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.events import is_event
from jigo.posterior.marginals.marginals import Marginals
from jigo.posterior.marginals.noise import expected, noise_variance
from jigo.posterior.observed import Observed
from jigo.posterior.summary import Summary

if TYPE_CHECKING:
    from jigo.posterior.ranking import Ranks


class VarianceSplit(NamedTuple):
    """What would remain if the unknowns were known, and what more data could remove."""

    noise: Answer
    uncertainty: Answer


class Quantity(Operand):
    """Its methods are those of a distribution. They are exact where `method` says so.

    `marginals` is for jigo's own queries: it holds the formula, and the graph of the posterior that it belongs to.
    `observed` holds the rows behind it, for plots.
    """

    def __init__(self, marginals: Marginals, observed: Observed | None = None) -> None:
        self.marginals, self.observed = marginals, observed
        self._value, self._graph, self._outcomes = marginals.value, marginals.graph, marginals.outcomes

    def _of(self, value: Labelled, graph: DrawGraph | None = None) -> Quantity:
        return Quantity(Marginals(value, graph or self._graph), self.observed)

    @property
    def name(self) -> str:
        return self._value.name

    def named(self, name: str) -> Quantity:
        """The same quantity, under another name in summaries and plots."""
        return self._of(replace(self._value, name=name))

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
        return self.marginals.method

    @cached_property
    def distribution(self) -> Distribution | None:
        """Its closed form, with one member for each label, or None if it has none."""
        return self.marginals.family

    @cached_property
    def draws(self) -> np.ndarray:
        """Shaped (chain, draw, …), and joint with every other quantity of the same posterior."""
        draws = self.marginals.draws()
        if self._outcomes is not None:
            return np.fromiter(self._outcomes, dtype=np.object_)[draws.astype(np.intp)]
        draws.flags.writeable = False  # other quantities are computed from them
        return draws

    @property
    def marginal(self) -> Univariate:
        """The distribution of each element, in whatever form it is known."""
        return self.marginals.best.distribution

    def mean(self) -> Answer:
        return self.marginals.mean()

    def variance(self) -> Answer:
        return self.marginals.variance()

    def sd(self) -> Answer:
        return self.marginals.sd()

    def median(self) -> Answer:
        return self.marginals.median()

    def mode(self) -> Answer:
        """The mode of its own marginal density."""
        return self.marginals.ask("mode")

    def probabilities(self) -> dict[Any, Answer]:
        """For a discrete quantity, the probability of each outcome."""
        return self.marginals.probabilities()

    def cdf(self, x: Any) -> Answer:
        """P(it ≤ x)."""
        return self.marginals.ask("cdf", self._per_element(x))

    def sf(self, x: Any) -> Answer:
        """P(it > x)."""
        return self.marginals.ask("sf", self._per_element(x))

    def quantile(self, q: Any) -> Answer:
        """For several probabilities, the result is shaped (probability, …)."""
        return self.marginals.quantile(q)

    def interval(self, prob: float = 0.95) -> tuple[Answer, Answer]:
        """The equal-tailed credible interval."""
        return self.marginals.interval(prob)

    def hpd(self, prob: float = 0.95) -> list:
        """The highest-density region, as a list of (lower, upper); for a plate, a list of those."""
        return self.marginals.ask("hpd", prob)

    def estimate(self, loss: Any) -> Answer:
        """The action with the least expected loss: "squared", "absolute", a LinearLoss, or loss(truth, action)."""
        if isinstance(loss, str) and loss == "squared" and np.isfinite(mean := self.mean()).all():
            return mean
        is_shared = isinstance(loss, str) or (isinstance(loss, LinearLoss) and not np.ndim(loss.under + loss.over))
        return self.marginals.ask("estimate", loss) if is_shared else self.marginal.estimate(loss)

    def expected_loss(self, action: Any, loss: Any) -> Answer:
        return self.marginal.expected_loss(self._per_element(action), loss)

    def _per_element(self, x: Any) -> Any:
        if isinstance(x, Quantity):
            raise JigoError(f"This takes a number, but {x.name} is uncertain. Compare the two, as in jg.prob(a > b).")
        return arranged(x, self._value.axes, self.name) if isinstance(x, dict) else x

    def chance_best(self, best: str = "highest") -> np.ndarray:
        """For each label, the probability that it is the "highest", or the "lowest". Ties are shared."""
        from jigo.posterior.ranking import chance_best

        return chance_best(self.marginals, best)

    def ranks(self, best: str = "highest", prob: float = 0.95) -> Ranks:
        """Each label's expected rank, where the best is 1, with an equal-tailed interval."""
        from jigo.posterior.ranking import ranks

        return ranks(self.marginals, best, prob)

    def expected(self) -> Quantity:
        """A prediction without its noise: its mean given the unknowns, which is as uncertain as they are."""
        self.marginals.require_numbers()
        sources = self._graph.ancestors(self._graph.resolved(self._value.expr).unknowns)
        if any(isinstance(each.distribution, Feedback) for each in filter(None, map(self._graph.variable, sources))):
            raise JigoError(
                f"{self.name} is drawn forward from its own past, so each step's noise moves the later steps, and "
                "cannot be set apart. Use its mean(), or predict one step ahead."
            )
        if (found := expected(self._value.expr, self._graph)) is None:
            raise JigoError(
                f"{self.name} is not linear in the new observations, so its noise cannot be set apart. "
                "Ask this of a prediction itself, or of a sum or multiple of it."
            )
        return self._of(Labelled(found[0], self._value.axes, f"expected {self.name}"), found[1])

    def variance_split(self) -> VarianceSplit:
        """A prediction's variance, as that of its noise and that of its expected value."""
        uncertainty = self.expected().variance()
        if found := noise_variance(self._value.expr, self._graph):
            return VarianceSplit(self._of(replace(self._value, expr=found[0]), found[1]).mean(), uncertainty)
        return VarianceSplit((self - self.expected()).variance(), uncertainty)

    def summary(self, prob: float = 0.95) -> Summary:
        return Summary([self.marginals], prob)

    def plot(self, kind: str | None = None) -> Any:
        """A Matplotlib Figure: its "density" beside its prior and likelihood, "intervals", "trace" or "timeline"."""
        from jigo.display.plots import plot_of
        from jigo.posterior.plots import quantity_kinds

        return plot_of(quantity_kinds(self.marginals, self.observed), kind, self.name)

    def sum(self, over: str | None = None, by: Any = None) -> Quantity:
        """The total along one plate, by default along all. The terms keep their dependence.

        `by` gives a total for each group of rows: the name of a column of the new rows, or a label for each row.
        """
        self.marginals.require_numbers()
        axes, name = self._value.axes, f"{self.name}.sum()"
        summed = [axis for axis in axes if over in (None, axis.name)]
        if not summed:
            raise JigoError(f"{self.name} is {per(axes)}, so it has no {over or 'plate'} to sum over.")
        if by is not None:
            table = self._graph.tables.get(summed[0])
            return self._of(replace(summed_by(self._value, summed[0], by, table), name=name))
        rest = tuple(axis for axis in axes if axis not in summed)
        return self._of(Labelled(ex.total(self._value.expr, *summed), rest, name))

    def __getitem__(self, labels: Any) -> Quantity:
        """One label of each plate in turn. A list picks several, and `:` keeps a plate whole."""
        some = self.marginals[labels]
        return Quantity(some, self.observed and self.observed.picking(labels, self._value.axes, some.value.axes))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self.name} is a single number, which has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Quantity]:
        len(self)
        return (self[label] for label in labels_of(self._value.axes[0]))

    def apply(self, op: Op, args: Sequence[Value]) -> Quantity:
        args = [arg._as_number() if isinstance(arg, Quantity) else arg for arg in args]
        graph = self._graph
        for arg in args:
            graph = graph.joined(arg._graph) if isinstance(arg, Quantity) else graph
        widest = max((arg for arg in args if isinstance(arg, Quantity)), key=lambda arg: len(arg.shape))
        values = [widest._operand(arg, op) for arg in args]
        name = _written(op, [each.name or f"{each.expr.detail:g}" for each in values])
        return self._of(replace(combine(op, values), name=name), graph)

    def _operand(self, arg: Value, op: Op) -> Labelled:
        """Another operand of an op, along this quantity's plates if it is a list or dict."""
        if isinstance(arg, Quantity):
            if op is not ex.equal or arg._outcomes != self._outcomes:
                arg.marginals.require_numbers()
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
        return self._of(as_number(self._value))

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
    if not isinstance(event, Quantity) or not is_event(event.marginals.value.expr, event.marginals.graph):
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
