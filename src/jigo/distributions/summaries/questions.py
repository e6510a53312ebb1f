"""The public questions that need a summary: their checks, their shapes and their errors."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo.distributions.summaries.actions import best_actions
from jigo.distributions.summaries.averages import Task
from jigo.distributions.summaries.expectation import Average, average_of, blocks
from jigo.distributions.summaries.functions import number_from, on_arrays, require_arguments
from jigo.distributions.summaries.hpd import regions_of
from jigo.distributions.summaries.losses import LinearLoss, loss_function
from jigo.distributions.summaries.memberwise import Memberwise
from jigo.distributions.summaries.shortcuts import rough_quantiles
from jigo.errors import JigoError

if TYPE_CHECKING:
    from jigo.distributions.univariate import Answer, Loss, Univariate

_LOSS = "loss(truth, action)"
_NO_EXPECTATION = "gives this function no expectation, as it is too large in a tail or at a pole. Give it a bound."


def hpd(distribution: Univariate, prob: Any) -> list[Any]:
    prob = np.asarray(distribution.of_probabilities("hpd", lambda checked: checked, prob))
    if not prob.size:
        return np.empty(prob.shape).tolist()
    with np.errstate(all="ignore"):
        pieces = regions_of(distribution.flattened(prob.shape), prob.ravel())
    return pieces.listed(prob.shape, lambda ends: distribution.labels_at(ends + 0.0))


def expectation(distribution: Univariate, function: Callable[[Any], Any]) -> Answer:
    require_arguments(function, "function(x)", 1)

    def formula() -> np.ndarray:
        if distribution.has_labels:
            return _over_labels(distribution, function, "function")
        flat = distribution.flattened()
        checked = _Checked(function, "function", flat, distribution.batch_shape, [distribution.discrete])
        return _averaged(average_of(flat), checked, np.arange(*flat.batch_shape)).reshape(distribution.batch_shape)

    return _summary(distribution, "expectation", formula)


def expected_loss(distribution: Univariate, action: Any, loss: Loss) -> Answer:
    function = loss_function(loss)
    require_arguments(function, _LOSS, 2)
    if distribution.has_labels:
        return _summary(
            distribution, "expected_loss", lambda: _over_labels(distribution, lambda x: function(x, action), "loss")
        )
    actions = np.asarray(distribution.at_points("expected_loss", lambda checked: checked, action))
    if not np.isfinite(actions).all():
        raise JigoError("expected_loss needs an action that is a finite number.")
    shape = _with_costs(distribution, function)
    actions = np.broadcast_to(actions, np.broadcast_shapes(actions.shape, shape))
    flat, members = (
        distribution.flattened(shape),
        np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), actions.shape),
    )
    if not actions.size:
        return np.empty(actions.shape)
    with np.errstate(all="ignore"):
        is_whole = distribution.discrete and not np.any(actions % 1)
        checked = _Checked(function, "loss", flat, shape, [distribution.discrete, is_whole])
        risks = _averaged(average_of(flat), checked, members.ravel(), actions.ravel())
        if loss == "squared":
            risks[np.isinf(np.broadcast_to(distribution.variance_formula(), actions.shape)).ravel()] = np.inf
    if np.isnan(risks).any():
        raise JigoError(f"{distribution} {_NO_EXPECTATION}")
    return risks.reshape(actions.shape) if actions.shape else float(risks[0])


def estimate(distribution: Univariate, loss: Loss) -> Answer:
    function = loss_function(loss)
    require_arguments(function, _LOSS, 2)
    distribution.require_answerable("estimate")
    if isinstance(function, LinearLoss):
        shape, total = _with_costs(distribution, function), function.under + function.over
        tails = function.under / total, function.over / total
        return distribution.at_probabilities(
            "estimate", lambda _: distribution.inverse_cdf(*map(np.asarray, tails)), np.full(shape, 0.5)
        )
    if isinstance(loss, str):
        if not np.isfinite(mean := distribution.mean()).all():
            raise JigoError(
                f'{distribution} has an infinite mean, so no action is best under squared loss. Use "absolute".'
            )
        return mean
    if distribution.has_labels:
        risks = [expected_loss(distribution, label, function) for label in _labels(distribution)]
        return distribution.labels_at(np.argmin(risks, axis=0))
    return _summary(distribution, "estimate", lambda: _minimised(distribution, function))


def _summary(distribution: Univariate, method: str, formula: Callable[[], np.ndarray]) -> Answer:
    return distribution.checked_summary(
        method, lambda: formula() if all(distribution.batch_shape) else 0.0, _NO_EXPECTATION
    )


def _with_costs(distribution: Univariate, loss: Any) -> tuple[int, ...]:
    """The shape of the batch, once it is broadcast against a linear loss's costs."""
    costs = (loss.under, loss.over) if isinstance(loss, LinearLoss) else ()
    try:
        return np.broadcast_shapes(distribution.batch_shape, *map(np.shape, costs))
    except ValueError:
        raise JigoError(
            f"{loss} does not match the shape {distribution.batch_shape}. Give one cost, or one for each."
        ) from None


def _minimised(distribution: Univariate, loss: Callable[[Any, Any], Any]) -> np.ndarray:
    flat = distribution.flattened()
    checked, average = (
        _Checked(loss, "loss", flat, distribution.batch_shape, [distribution.discrete] * 2),
        average_of(flat, True),
    )
    lower, upper = (np.broadcast_to(end, flat.batch_shape) for end in flat.support())

    def risk(actions: np.ndarray, members: np.ndarray, is_likely: bool) -> np.ndarray:
        if is_likely:
            return _averaged(average, checked, members, actions)
        # The search has chosen these actions, so it is no fault of the loss to be undefined at them.
        is_outside = (actions <= lower[members]) | (upper[members] <= actions)
        risks = np.full(len(actions), np.nan)
        risks[~is_outside] = _averaged(average, checked.values, members[~is_outside], actions[~is_outside])
        with suppress(ArithmeticError, LookupError, ValueError, JigoError):
            risks[is_outside] = _averaged(average, checked.values, members[is_outside], actions[is_outside])
        return risks

    actions = best_actions(flat, risk)
    if flat.has_atoms and not np.isfinite(_averaged(average_of(flat), checked, np.arange(len(actions)), actions)).all():
        raise JigoError(f"{distribution} {_NO_EXPECTATION}")
    return actions.reshape(distribution.batch_shape)


def _averaged(
    average: Average, function: Callable[..., np.ndarray], members: np.ndarray, actions: np.ndarray | None = None
) -> np.ndarray:
    """E function(members, X), or E function(members, X, actions)."""
    found = np.empty(len(members))
    for block in blocks(len(members), 16):
        mine, others = members[block], [] if actions is None else [actions[block]]

        def at(x: np.ndarray, which: np.ndarray, mine: np.ndarray = mine, others: Any = others) -> np.ndarray:
            return function(mine[which], x, *(each[which] for each in others))

        found[block] = average(Task(at, mine, np.array(others) if others else None))
    return found


class _Checked:
    """A user's function, as a `Memberwise` that refuses NaN."""

    def __init__(
        self, function: Callable[..., Any], noun: str, flat: Univariate, shape: tuple[int, ...], whole: list[bool]
    ) -> None:
        usual = np.broadcast_to(rough_quantiles(flat, np.array(0.57)), flat.batch_shape).astype(float).reshape(shape)
        examples = [np.stack([usual] * 3)] * len(whole)
        self.values, self.noun = Memberwise(on_arrays(function, examples, whole), shape, *[usual] * len(whole)), noun

    def __call__(self, which: np.ndarray, *arguments: np.ndarray) -> np.ndarray:
        values = self.values(which, *arguments)
        if (is_nan := np.isnan(values)).any():
            raise _gave_nan(self.noun, *(np.broadcast_to(each, values.shape)[is_nan][0].item() for each in arguments))
        return values


def _gave_nan(noun: str, *arguments: Any) -> JigoError:
    return JigoError(
        f"The {noun} returns NaN at ({', '.join(map(repr, arguments))}). Make it a number for every possible value."
    )


def _labels(distribution: Univariate) -> list[Any]:
    return [distribution.labels_at(position) for position in range(int(np.max(distribution.support()[1])) + 1)]


def _over_labels(distribution: Univariate, function: Callable[[Any], Any], noun: str) -> np.ndarray:
    total = np.zeros(distribution.batch_shape)
    for position, label in enumerate(_labels(distribution)):
        chance = np.exp(distribution.guarded_log_density(np.full(distribution.batch_shape, float(position))))
        if np.any(chance > 0):
            if np.isnan(value := number_from(function, label)):
                raise _gave_nan(noun, label)
            total += np.where(chance > 0, chance * value, 0)
    return total
