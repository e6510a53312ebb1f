"""The action of least expected loss, for each member of a flat batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jigo.distributions.summaries.averages import FEW
from jigo.distributions.summaries.profile import landmarks
from jigo.errors import JigoError
from jigo.numerics.minima import dips, distinct_rows, find_minima, ranks_within

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# risk(actions, members, is_likely): the expected losses. The loss may be undefined at an action that is not likely.
Risk = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]


def best_actions(distribution: Univariate, risk: Risk) -> np.ndarray:
    """Actions are tried among the likely values and ever farther out. Then the lowest few dips are refined."""
    (size,) = distribution.batch_shape
    is_few = size <= FEW
    likely = np.sort(landmarks(distribution, special.ndtr(np.linspace(-3, 3, 61 if is_few else 9))), axis=0)
    first, last = likely[0], likely[-1]
    if distribution.discrete and (width := (last - first).max()) < (300 if is_few else 12):
        likely = np.minimum(first + np.arange(width + 1)[:, None], last)
    spread = np.where(last > first, last - first, np.maximum(1e-6 * np.abs(first), 1))
    reach = spread * 2.0 ** np.c_[[-3, -1, 1, 3, 6, 10, 16, 25, 40, 60] if is_few else [-1, 4, 16, 60]]
    lower, upper = (np.broadcast_to(end, (size,)) for end in distribution.support())
    ends = np.where(np.isfinite([lower, upper]), [lower, upper], [first, last])
    actions = np.concatenate([likely, first - reach, last + reach, ends])
    actions = distinct_rows(np.round(actions) if distribution.discrete else actions)

    everyone = np.broadcast_to(np.arange(size), actions.shape)
    is_likely = (first <= actions) & (actions <= last)
    risks = np.empty(actions.shape)
    risks[is_likely] = risk(actions[is_likely], everyone[is_likely], True)
    if not (risks < np.inf).any(0, where=is_likely).all():
        raise JigoError(
            f"The expected loss does not exist under {distribution.family}, whose tails are too heavy for this loss. "
            'Use a loss that grows more slowly, or the median, from estimate("absolute").'
        )
    for step in np.flatnonzero(~is_likely.all(1)):
        far = ~is_likely[step]
        risks[step, far] = risk(actions[step, far], everyone[step, far], False)
    risks[np.isnan(risks)] = np.inf
    least = risks.min(0)
    if (np.minimum(risks[0], risks[-1]) <= least + 1e-13 * np.abs(least)).any() or np.isinf(least).any():
        raise JigoError(
            "The loss has no minimum: its expectation does not rise as the action moves ever farther away. "
            "Give it a cost for acting too low and one for acting too high. If it is a gain, change its sign."
        )

    row, member = dips(risks)
    is_kept = ranks_within(member, risks[row, member]) < (4 if is_few else 2)
    row, member = row[is_kept], member[is_kept]
    around = (row + np.c_[[-1, 0, 1]], member)
    found, values = find_minima(
        lambda trial, open_: risk(trial, member[open_], False),
        actions[around],
        risks[around],
        1e-7,
        distribution.discrete,
    )
    is_best = ranks_within(member, values) == 0
    return found[is_best][np.argsort(member[is_best])]
