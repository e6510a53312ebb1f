"""The distribution of each element of a formula, by the best route that is open."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.distributions import Bernoulli, Categorical, Distribution, numerical
from jigo.distributions.vector.multivariate import Multivariate
from jigo.engine import concrete
from jigo.errors import JigoError
from jigo.model import Labelled
from jigo.model.labelled import labels_of
from jigo.posterior.by_label import picked
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.drawing import BLOCK, MOST_AT_ONCE, runs
from jigo.posterior.marginals.events import is_whole
from jigo.posterior.marginals.finite import conditional_mean, tallied
from jigo.posterior.marginals.light_tails import finite_order
from jigo.posterior.marginals.moments import exact_moment
from jigo.posterior.marginals.noise import expected, noise_variance
from jigo.posterior.marginals.routes import MarginalForm, marginal_of
from jigo.posterior.marginals.sums import with_fewer_terms
from jigo.tables import Labels

# Where no sampler ran, draws are cheap, so summaries take up to this many: fewer if each one calls a density.
PLENTY, PLENTY_BY_QUADRATURE = 200_000, 20_000
# A list of outcomes that would be longer leaves out this much probability at each end.
MOST_OUTCOMES, NEGLECTED = 100_000, 1e-12


class Marginals:
    """What a `Quantity` answers from, and what summaries and plots read."""

    def __init__(self, value: Labelled, graph: DrawGraph) -> None:
        self.value, self.graph = value, graph
        # The labels in which it is valued, where it is not a number.
        self.outcomes: Labels | None = value.outcomes.labels if value.outcomes else None
        self.name, self.shape = value.name, ex.shape_of(value.axes)

    def __getitem__(self, labels: Any) -> Marginals:
        return Marginals(picked(self.value, labels), self.graph)

    def __iter__(self) -> Iterator[Marginals]:
        return (self[label] for label in labels_of(self.value.axes[0]))

    def few(self, labels: tuple[list, ...]) -> Marginals:
        """Some elements, only to be summarised: their draws need not be joint with the others'."""
        return self[labels]

    def judged(self) -> Marginals:
        """That on whose draws its summaries rest, and which the diagnostics therefore describe."""
        return self

    def require_numbers(self) -> None:
        if self.outcomes is not None:
            raise JigoError(
                f"{self.name} is valued in labels, not numbers. Compare it with one: q == {self.outcomes[0]!r}."
            )

    def draws(self) -> np.ndarray:
        """Shaped (chain, draw, …). An outcome is given by its position among the `outcomes`."""
        return checked_draws(self.value, self.graph).reshape(*self.graph.shape, *self.shape)

    def mean(self) -> Any:
        return self._moment("mean", 1)

    def variance(self) -> Any:
        return self._moment("variance", 2)

    def sd(self) -> Any:
        return self._moment("sd", 2, power=0.5)

    def median(self) -> Any:
        return self.ask("median")

    def quantile(self, q: Any) -> Any:
        return self.ask("quantile", np.reshape(q, np.shape(q) + (1,) * len(self.shape)) if np.ndim(q) else q)

    def interval(self, prob: float) -> tuple[Any, Any]:
        return self.ask("interval", prob)

    @cached_property
    def exact(self) -> MarginalForm | None:
        """None where only draws can tell."""
        marginal = marginal_of(self.value.expr, self.value.axes, self.graph)
        return self._in_labels(marginal) if marginal else None

    def _in_labels(self, marginal: MarginalForm) -> MarginalForm | None:
        if self.outcomes is None:
            return marginal
        if isinstance(family := marginal.distribution, Bernoulli):
            family = Categorical.unchecked(p=np.stack([family.q, family.p], -1))
        return (
            replace(marginal, distribution=_by_label(family, self.outcomes))
            if isinstance(family, Categorical)
            else None
        )

    @cached_property
    def best(self) -> MarginalForm:
        return self.exact or self._by_draws[0]

    @cached_property
    def _by_draws(self) -> tuple[MarginalForm, Callable[[], np.ndarray]]:
        """Its distribution, and the draws whose average is that distribution's mean."""
        x, axes = self.value.expr, self.value.axes
        graph = with_plenty(self.graph, [x])
        # The average of its chances, given each draw of the rest, varies less than a count of its own draws.
        if (found := tallied(graph.resolved(x), axes, graph, by_draws=True)) and (
            marginal := self._in_labels(MarginalForm(*found))
        ):
            return marginal, lambda: graph.draws(conditional_mean(graph.resolved(x), axes, graph), axes)
        # A sampler's summaries stay those of the draws that its diagnostics describe.
        if not graph.has_sampler and (fewer := with_fewer_terms(x, self.graph))[0] is not x:
            draws = checked_draws(replace(self.value, expr=fewer[0]), with_plenty(fewer[1], [fewer[0]]))
        else:
            draws = checked_draws(self.value, graph)
        (lower, upper), order = graph.ends(x, axes), finite_order(x, graph)
        empirical = numerical.Empirical(draws, lower, upper, is_whole(x, graph), self.outcomes, order)
        return MarginalForm(empirical, "monte carlo"), lambda: draws

    def mcse(self) -> np.ndarray:
        """The Monte Carlo error of `mean()`: 0 if that needs no draws, and NaN where the draws cannot say."""
        x, axes = self.value.expr, self.value.axes
        if self.exact or exact_moment(x, axes, self.graph, 1) is not None:
            return np.zeros(self.shape)
        parts = self._without_noise(1)
        averaged, errors = parts[0] if parts else self, np.empty(self.shape)
        for span, some in averaged.blocks():
            errors[(span, ...)[not self.shape :]] = 0 if some.exact else some._error_of_draws()
        return errors

    def _error_of_draws(self) -> np.ndarray:
        from jigo.distributions.numerical.tail_index import has_unseen_mass

        draws, ends = self._by_draws[1](), np.array(self.graph.ends(self.value.expr, self.value.axes))
        with np.errstate(all="ignore"):
            errors = self.graph.error_of_mean(draws) if self.graph.has_sampler else draws.std(0) / len(draws) ** 0.5
        is_unseen = has_unseen_mass(draws.reshape(len(draws), -1), np.isinf(ends).reshape(2, -1)).reshape(self.shape)
        # Draws that are all alike may have missed a rare value, unless there is no other.
        return np.where(ends[0] == ends[1], 0, np.where(is_unseen | ~(errors > 0), np.nan, errors))

    @property
    def family(self) -> Distribution | None:
        x, axes, graph = self.value.expr, self.value.axes, self.graph
        variable = graph.variable(x) if x in graph.sources else None
        if (
            variable
            and isinstance(variable.distribution, Multivariate)
            and not graph.is_sparse(x)
            and not variable.parents
            and variable.axes == axes
        ):
            batch = (1, *ex.shape_of(variable.batch))
            return _by_label(concrete(variable.distribution, {}, variable.batch).members(batch, 0), axes[-1].labels)
        return self.exact.distribution if self.exact and self.exact.is_named else None

    @cached_property
    def method(self) -> str:
        marginal = self.exact or next(self.blocks())[1].exact
        return self.graph.method(marginal.method if marginal else "monte carlo")

    def blocks(self) -> Iterator[tuple[slice, Marginals]]:
        """Runs of its first plate, each short enough for its draws to be held."""
        cost = self.graph.count * math.prod(self.shape[1:])
        if not self.shape or cost * self.shape[0] <= MOST_AT_ONCE or self.shape[0] == 1:
            yield slice(None), self
            return
        first, *rest = self.value.axes
        for span, index in runs(first, cost):
            some = replace(self.value, expr=ex.restrict([self.value.expr], first, index)[0], axes=(*index.axes, *rest))
            yield span, Marginals(some, self.graph)

    def ask(self, question: str, *arguments: Any) -> Any:
        """What a distribution's method answers. Arguments broadcast against the plates."""
        if self.exact or not self.shape:
            return getattr(self.best.distribution, question)(*arguments)
        rank = len(self.shape)

        def part(argument: Any, span: slice) -> Any:
            is_along = np.ndim(argument) >= rank and np.shape(argument)[-rank] == self.shape[0]
            return np.take(argument, np.arange(self.shape[0])[span], -rank) if is_along else argument

        answers = [
            getattr(some.best.distribution, question)(*(part(each, span) for each in arguments))
            for span, some in self.blocks()
        ]
        if isinstance(answers[0], list):
            return [region for answer in answers for region in answer]
        if isinstance(answers[0], tuple):
            return tuple(np.concatenate(ends, -rank) for ends in zip(*answers, strict=True))
        return np.concatenate(answers, -rank)

    def probabilities(self) -> dict[Any, Any]:
        name, outcomes = self.name, self.outcomes
        if outcomes is None:
            if not is_whole(self.value.expr, self.graph):
                raise JigoError(f"{name} is not discrete, so it has no outcomes to list. Use cdf() or jg.prob(…).")
            lower, upper = self.graph.ends(self.value.expr, self.value.axes)
            if not np.max(upper) - np.min(lower) < MOST_OUTCOMES:
                lower, upper = self.ask("quantile", NEGLECTED), self.ask("quantile", 1 - NEGLECTED)
            if not np.max(upper) - np.min(lower) < MOST_OUTCOMES:
                raise JigoError(f"{name} has over {MOST_OUTCOMES:,} likely outcomes. Use cdf() or interval().")
            outcomes = Labels(range(int(np.min(lower)), int(np.max(upper)) + 1))
        points = np.fromiter(outcomes, float if self.outcomes is None else object)
        chances = self.ask("pdf", points.reshape(-1, *(1 for _ in self.shape)))
        return dict(zip(outcomes, chances if self.shape else chances.tolist(), strict=True))

    def _moment(self, question: str, order: int, power: float = 1) -> Any:
        found = self._known_moment(order)
        return self.ask(question) if found is None else found**power if self.shape else float(found) ** power

    def _known_moment(self, order: int) -> np.ndarray | None:
        """The mean or the variance, where that is known though the distribution is not."""
        if self.exact or self.outcomes is not None:
            return None
        found = exact_moment(self.value.expr, self.value.axes, self.graph, order)
        if found is None:
            parts = self._without_noise(order)
            return np.sum([*map(Marginals.ask, parts, ["variance", "mean"][-order:])], 0) if parts else None
        if np.isnan(found).any():
            self.ask("median")  # raises if the formula itself is undefined
            raise JigoError(
                f"{self.name} has no {'mean' if order == 1 else 'variance'}: its tails are too heavy, as they "
                "are after dividing by something that can be near 0. Use median() and interval()."
            )
        return found

    def _without_noise(self, order: int) -> list[Marginals] | None:
        """A prediction's mean given the unknowns, and for order 2 its variance: quicker and closer than its noise."""
        x, axes, graph = self.value.expr, self.value.axes, self.graph
        centre = None if x.unknowns.isdisjoint(graph.responses) else expected(x, graph)
        noise = noise_variance(x, graph) if order == 2 else (ex.ZERO, graph)
        if not (centre and noise) or centre[1] is not graph or noise[1] is not graph:
            return None  # with no formula, a moment for each draw may cost an integral
        (lower, upper), (least, most) = graph.ends(x, axes), graph.ends(centre[0], axes)
        if np.any((least < lower) | (most > upper)):
            return None  # a parameter may leave its domain, which only draws would show
        return [Marginals(replace(self.value, expr=each[0]), graph) for each in (centre, noise)[:order]]


def with_plenty(graph: DrawGraph, formulas: Sequence[ex.Expr], copies: int = 0) -> DrawGraph:
    """With as many draws as these formulas can cheaply have, if `copies` more numbers are held for each."""
    resolved = [graph.resolved(x) for x in formulas]
    sources = graph.ancestors(frozenset().union(*(x.unknowns for x in resolved)))
    size = sum(x.size for x in sources) + max(x.size for x in ex.walk(resolved) if x.unknowns or x in resolved)
    plenty = PLENTY_BY_QUADRATURE if any(graph.sources[x].part for x in sources) else PLENTY
    return graph.with_at_least(min(plenty, BLOCK // max(size + copies, 1)))


def checked_draws(value: Labelled, graph: DrawGraph) -> np.ndarray:
    draws = graph.draws(value.expr, value.axes)
    if np.isnan(draws).any():
        raise JigoError(
            f"{value.name} is undefined (NaN) in {np.isnan(draws).mean():.1%} of its draws. Look for the log or root "
            "of a negative value, or a parameter outside its domain."
        )
    return draws


def _by_label(family: Any, labels: Labels | None) -> Any:
    """A plain vector family, with its vectors as dicts unless its labels are 0, 1, 2, …"""
    if labels is not None and labels != list(range(len(labels))):
        family = family.map(
            lambda _, each, x: dict(zip(labels, np.moveaxis(x, -1, 0), strict=True)) if each.rank == 1 else x
        )
    family.axis = None
    return family
