"""Choosing among actions whose losses, or utilities, are quantities of one posterior."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Grid, format_number
from jigo.distributions import numerical
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import average_of
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Labelled
from jigo.model.labelled import per
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.marginals.functions import FunctionOfPart
from jigo.posterior.marginals.independence import are_independent
from jigo.posterior.marginals.marginals import checked_draws, with_plenty
from jigo.posterior.marginals.moments import exact_moment
from jigo.posterior.marginals.routes import marginal_of, one_source
from jigo.posterior.probability_best import MOST_RIVALS, Competition
from jigo.posterior.quantity import Quantity
from jigo.posterior.ranking import leaders
from jigo.posterior.report import MOST_SHOWN, Report, left_out

MOST_ACTIONS = 10_000


@dataclass(frozen=True)
class _Figures:
    """For each action, as losses. `errors` has a row of Monte Carlo errors for each of the three."""

    expected: np.ndarray
    regret: np.ndarray
    chance: np.ndarray
    errors: np.ndarray | None = None


class Decision(Report):
    """`best` is the action to take. `expected`, `regret` and `chance_best` are dicts by action.

    An action's regret is how much worse it is expected to be than whichever turns out to be the best.
    `evpi`, the expected value of perfect information, is the regret of `best`: no further data is worth more.
    `errors` holds the Monte Carlo errors of those three dicts under their names. They are 0 without draws.
    """

    def __init__(self, actions: Sequence[Any], kind: str, figures: _Figures) -> None:
        self.actions, self._kind = list(actions), kind
        self.method = "quadrature" if figures.errors is None else "monte carlo"
        expected = figures.expected if kind == "loss" else 0.0 - figures.expected
        self.expected, self.regret, self.chance_best = map(self._by_action, (expected, figures.regret, figures.chance))
        errors = np.zeros((3, len(actions))) if figures.errors is None else figures.errors
        self.errors = dict(zip(("expected", "regret", "chance_best"), map(self._by_action, errors), strict=True))
        self._order = [self.actions[at] for at in np.argsort(figures.expected, kind="stable")]
        self.best = self._order[0]
        self.evpi, self.evpi_error = self.regret[self.best], self.errors["regret"][self.best]

    def _by_action(self, values: np.ndarray) -> dict[Any, float]:
        return dict(zip(self.actions, values.tolist(), strict=True))

    def to_dict(self) -> dict[str, list]:
        columns = {"expected": self.expected, "regret": self.regret, "chance_best": self.chance_best}
        columns |= {f"{name}_error": each for name, each in self.errors.items()}
        return {"action": self.actions, **{name: list(each.values()) for name, each in columns.items()}}

    def _grid(self) -> Grid:
        def cell(name: str, action: Any) -> str:
            return _with_error(getattr(self, name)[action], self.errors[name][action])

        shown = set(self._order[:MOST_SHOWN])
        rows = [[str(each), *(cell(name, each) for name in self.errors)] for each in self.actions if each in shown]
        notes = [*left_out(len(self.actions)), f"Best action: {self.best}."]
        notes.append(f"Expected value of perfect information: {_with_error(self.evpi, self.evpi_error)}.")
        notes += ["APPROXIMATE: this rests on Laplace's approximation of the posterior."] * (self.method == "laplace")
        return Grid(["action", f"expected {self._kind}", "regret", "chance best"], rows, notes=notes)


def decide(actions: Iterable[Any] | None = None, *, loss: Any = None, utility: Any = None) -> Decision:
    """The action with the least expected `loss`, or the greatest expected `utility`.

    Either one gives each action a quantity or a number. It is a function of the action, a dict by action,
    or a quantity whose labels are the actions. Only a function needs `actions`.
    """
    if (loss is None) == (utility is None):
        raise JigoError('Give either loss= or utility=, as in jg.decide(utility={"A": p["A"], "B": p["B"]}).')
    kind, given = ("loss", loss) if utility is None else ("utility", utility)
    if actions is None and isinstance(given, Quantity) and len(given.shape) == 1 and len(given) > MOST_ACTIONS // 10:
        return _of_plate(given, kind)
    payoffs = _payoffs(actions, given, kind)
    graphs = [each.marginals.graph for each in payoffs.values() if isinstance(each, Quantity)]
    if not graphs:
        raise JigoError(f'No {kind} is uncertain. Write it with quantities of a posterior, such as post["p"].')
    graph = functools.reduce(DrawGraph.joined, dict.fromkeys(graphs))
    values = [
        each.marginals.value.expr if isinstance(each, Quantity) else ex.constant(each) for each in payoffs.values()
    ]
    losses = [x if kind == "loss" else -x for x in values]
    names = [f"The {kind} of {action!r}" for action in payoffs]
    figures = _without_draws([graph.resolved(x) for x in values], kind, graph) or _from_draws(losses, names, graph)
    if (
        undefined := np.isnan(figures.expected) | (figures.expected == -np.inf)
    ).any() or figures.expected.min() == np.inf:
        raise JigoError(
            f"{names[int(undefined.argmax())]} has no finite mean, so no action is best. Look for a NaN, or for a "
            f"division by something that can be near 0, and bound the {kind}."
        )
    decision = Decision(list(payoffs), kind, figures)
    decision.method = graph.method(decision.method)
    return decision


def _of_plate(payoff: Quantity, kind: str) -> Decision:
    """Any number of labels at once, where a quantity for each would be slow."""
    sign, expected = (1 if kind == "loss" else -1), np.asarray(payoff.mean())
    if not np.isfinite(expected).all():
        label = payoff.labels[int(np.isfinite(expected).argmin())]
        raise JigoError(f"The {kind} of {label!r} has no finite mean, so no action is best. Bound the {kind}.")
    chance, best = leaders(payoff.marginals, "lowest" if kind == "loss" else "highest")
    errors = np.zeros((3, len(chance)))
    errors[0] = 0 if payoff.method in ("exact", "quadrature") else payoff.sd() / len(best) ** 0.5
    errors[1], errors[2] = best.std() / len(best) ** 0.5, np.sqrt(chance * (1 - chance) / len(best))
    figures = _Figures(sign * expected, (sign * (expected - best.mean())).clip(0), chance, errors)
    decision = Decision(payoff.labels, kind, figures)
    decision.method = payoff.marginals.graph.method(decision.method)
    return decision


def _payoffs(actions: Iterable[Any] | None, given: Any, kind: str) -> dict[Any, Quantity | float]:
    is_table = isinstance(given, Mapping) or (isinstance(given, Quantity) and len(given.shape) == 1)
    if not (is_table or (callable(given) and actions is not None)) or not isinstance(actions, Iterable | None):
        raise JigoError(
            f"{kind} must be a dict by action, a quantity with a label for each action, or a function of the action "
            f"together with a list of them, as in jg.decide(range(30), {kind}=lambda stock: …)."
        )
    if actions is None:
        actions = given.labels if isinstance(given, Quantity) else given
    actions = [each.item() if isinstance(each, np.generic) else each for each in actions]
    if not 1 <= len(actions) <= MOST_ACTIONS:
        raise JigoError(f"There are {len(actions):,} actions. Give from 1 to {MOST_ACTIONS:,}.")
    payoffs = {}
    for action in actions:
        if isinstance(given, Mapping) and action not in given:
            raise JigoError(f"The action {action!r} has no {kind}. Add it to the dict.")
        payoff = payoffs[action] = given[action] if is_table else given(action)
        if isinstance(payoff, Quantity):
            payoff.marginals.require_numbers()
            if payoff.shape:
                raise JigoError(
                    f"The {kind} of {action!r} is {per(payoff.marginals.value.axes)}. Index it, or take its .sum()."
                )
        elif not isinstance(payoff, Real) or not math.isfinite(payoff):
            raise JigoError(f"The {kind} of {action!r} is {payoff!r:.40}. Make it a quantity or a finite number.")
    return payoffs


def _without_draws(payoffs: Sequence[Expr], kind: str, graph: DrawGraph) -> _Figures | None:
    if any(map(graph.is_sampled, payoffs)):
        return None
    losses = [x if kind == "loss" else -x for x in payoffs]
    return _of_independent(payoffs, kind, graph) or _of_one_source(losses, graph) or _of_two(losses, graph)


def _means(losses: Sequence[Expr], graph: DrawGraph) -> np.ndarray | None:
    means = [exact_moment(x, (), graph, 1) for x in losses]
    return None if any(each is None for each in means) else np.array(means)


def _of_independent(payoffs: Sequence[Expr], kind: str, graph: DrawGraph) -> _Figures | None:
    """Utilities are not negated, which would hide their families."""
    uncertain = [x for x in payoffs if x.unknowns]
    if len(payoffs) > MOST_RIVALS or len(uncertain) < 2 or not are_independent(uncertain, graph):
        return None
    marginals = [
        marginal.distribution for x in payoffs if (marginal := marginal_of(x, (), graph)) and not marginal.is_integral
    ]
    if len(marginals) < len(payoffs) or sum(each.has_atoms for each in marginals) > min(
        len(payoffs) - len(uncertain), 1
    ):
        return None
    if (means := _means(payoffs, graph)) is None or not np.isfinite(means).all():
        return None
    competition = Competition(marginals, reverse=kind == "utility")
    if (chances := competition.chances()) is None:
        return None
    return _Figures(means if kind == "loss" else -means, competition.regrets(), chances)


def _of_one_source(losses: Sequence[Expr], graph: DrawGraph) -> _Figures | None:
    """Where every loss is a function of one quantity, such as next week's demand."""
    if not (found := one_source(losses, (), graph)) or any(x.unknowns and _has_poles(x, graph) for x in losses):
        return None
    functions, count = [FunctionOfPart(x, found[0], ()) for x in losses], len(losses)

    def integrand(x: np.ndarray, which: np.ndarray) -> np.ndarray:
        points, places = np.unique(x, return_inverse=True)
        values = np.stack([function(points) for function in functions])
        is_best = values == (least := values.min(0))
        figures = np.concatenate([values, values - least, is_best / is_best.sum(0)])
        return figures[which, places.reshape(x.shape)]

    pairs = itertools.pairwise(losses)
    crossings = [FunctionOfPart(ex.minimum(a, b), found[0], ()) for a, b in pairs]
    breaks = np.unique([at for each in (*functions, *crossings) for at in each.breaks()])
    cuts = np.tile(breaks[:, None], 3 * count) if len(breaks) and not found[1].distribution.discrete else None
    with np.errstate(all="ignore"):
        figures = average_of(found[1].distribution.flattened())(Task(integrand, np.zeros(3 * count, np.intp), cuts))
    expected, regret, chance = figures.reshape(3, count)
    return None if np.isnan(figures).any() else _Figures(expected, regret, chance.clip(0, 1))


def _has_poles(x: Expr, graph: DrawGraph) -> bool:
    is_divided = any(y.op is ex.divide and y.args[1].unknowns for y in ex.walk([x]))
    return is_divided and (mean := exact_moment(x, (), graph, 1)) is not None and bool(np.isnan(mean))


def _of_two(losses: Sequence[Expr], graph: DrawGraph) -> _Figures | None:
    """Only their difference decides between two actions, and it may have a distribution though they are dependent."""
    if len(losses) != 2 or (all(x.unknowns for x in losses) and are_independent(losses, graph)):
        return None
    marginal = marginal_of(gap := losses[0] - losses[1], (), graph)
    means = _means(losses, graph) if marginal else None
    if marginal is None or means is None or marginal.distribution.has_atoms or not np.isfinite(means).all():
        return None
    regret = _means([ex.maximum(gap, 0), ex.maximum(-gap, 0)], graph)
    return (
        None
        if regret is None
        else _Figures(means, regret, np.array([marginal.distribution.cdf(0), marginal.distribution.sf(0)]))
    )


def _from_draws(losses: Sequence[Expr], names: Sequence[str], graph: DrawGraph) -> _Figures:
    exact = [exact_moment(x, (), graph, 1) for x in losses]
    graph = with_plenty(graph, losses, copies=len(losses))
    values = [Labelled(x, (), name) for x, name in zip(losses, names, strict=True)]
    draws = np.stack([checked_draws(each, graph) for each in values], axis=1)
    is_known = np.array([each is not None for each in exact])
    expected = np.array(
        [_drawn_mean(draws[:, at], losses[at], graph) if each is None else each for at, each in enumerate(exact)]
    )
    with np.errstate(all="ignore"):
        is_best = draws == (least := draws.min(1, keepdims=True))
        figures = np.stack([draws, draws - least, is_best / is_best.sum(1, keepdims=True)], axis=1)
        errors = graph.error_of_mean(figures)
    errors[0, is_known] = 0
    regret, chance = figures[:, 1:].mean(0)
    return _Figures(expected, np.where(np.isinf(expected), np.inf, regret), chance, errors)


def _drawn_mean(draws: np.ndarray, x: Expr, graph: DrawGraph) -> float:
    """Infinite or NaN where a tail is too heavy for a mean."""
    with np.errstate(all="ignore"):
        return float(numerical.Empirical(draws, *graph.ends(x, ())).mean_formula())


def _with_error(value: float, error: float) -> str:
    return f"{format_number(value, error)} ± {error:.2g}" if error else format_number(value)
