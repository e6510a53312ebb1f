"""Simulated tests, each ended by the rule of recommendation.py.

Arrays are by test, by arm, and by figure: the goal and then each guardrail, as in a `Standing`. An arm's figures are
Normal about the truth, as they nearly are in any test that is large enough to end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from jigo.analyses.experiments.recommendation import (
    EQUIVALENT,
    EVIDENCE,
    KEEP_TESTING,
    SHIP,
    advice,
    expected_excess,
    is_ruled_out,
)
from jigo.records import record

# The points of the trapezoid rule for the expected best of three arms or more, in standard errors.
_POINTS = np.linspace(-5, 5, 21)


@record
class Stops:
    """For each test: its action, the arm that it leaves in use, and the number of the look at which it stopped."""

    action: np.ndarray
    arm: np.ndarray
    look: np.ndarray

    def shares(self, is_counted: np.ndarray | bool = True) -> dict[str, float]:
        ends = {"ship": self.arm > 0, "keep": (self.action == SHIP) & (self.arm == 0)}
        ends |= {"equivalent": self.action == EQUIVALENT}
        return {name: float(np.mean(each & is_counted)) for name, each in ends.items()}


@record
class Simulator:
    """`covariance` is that of one visitor in each arm. For a rate, `scaling` gives the factor on it at other values."""

    covariance: np.ndarray
    tolerances: np.ndarray
    threshold: float
    scaling: Callable[[np.ndarray], np.ndarray] = np.ones_like

    def measured(self, truth: np.ndarray, sizes: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The figures of so many visitors to each arm, from standard Normal `noise`."""
        errors = np.einsum("aij,taj->tai", np.linalg.cholesky(self.covariance), noise)
        return truth + errors * np.sqrt(self.scaling(truth) / sizes[:, None])

    def course(
        self, truth: np.ndarray, start: np.ndarray, sizes: np.ndarray, random: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """The figures at each look. They are `start` at the first row of `sizes`, and each later row is a look."""
        totals = start * sizes[0, :, None]
        for size, more in zip(sizes[1:], np.diff(sizes, axis=0), strict=True):
            totals = totals + more[:, None] * self.measured(truth, more, random.standard_normal(truth.shape))
            yield totals / size[:, None]

    def _variances(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return np.diagonal(self.covariance, 0, 1, 2) * self.scaling(values) / sizes[:, None]

    def _safety(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        variances = self._variances(values, sizes)[..., 1:]
        z = (values[:, 1:, 1:] - values[:, :1, 1:] + self.tolerances) / np.sqrt(variances[:, 1:] + variances[:, :1])
        return special.ndtr(z).min(-1, initial=1)

    def judged(self, values: np.ndarray, sizes: np.ndarray) -> Stops:
        """One look."""
        goal, variances, safety = values[..., 0], self._variances(values, sizes)[..., 0], self._safety(values, sizes)
        losses = _losses(goal, variances, np.pad(is_ruled_out(safety), ((0, 0), (1, 0))))
        # As in a real test, a few events are not trusted to show a smaller variance than all the arms do.
        pooled = self._variances(np.average(values, 1, sizes, keepdims=True), sizes)[..., 0]
        variances = np.maximum(variances, pooled)
        errors = np.sqrt(variances[:, 1:] + variances[:, :1])
        found = advice(losses, goal[:, 1:] - goal[:, :1], errors, self.threshold, safety)
        return Stops(found.action, found.arm * (found.action == SHIP), np.ones(len(goal), int))

    def chosen(self, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The arm to take if a test must end now: the best of those that are known to keep the guardrails."""
        is_safe = np.pad(self._safety(values, sizes) >= EVIDENCE, ((0, 0), (1, 0)), constant_values=True)
        return np.where(is_safe, values[..., 0], -np.inf).argmax(1)

    def watched(self, course: Iterator[np.ndarray], sizes: np.ndarray, tests: int) -> Stops:
        """Each test stops at the first look at which the rule says anything but to keep testing."""
        found = Stops(np.full(tests, KEEP_TESTING), np.zeros(tests, int), np.zeros(tests, int))
        for look, (values, size) in enumerate(zip(course, sizes[1:], strict=True), 1):
            if len(running := np.flatnonzero(found.action == KEEP_TESTING)):
                now = self.judged(values[running], size)
                found.action[running], found.arm[running], found.look[running] = now.action, now.arm, look
        return found


def _losses(means: np.ndarray, variances: np.ndarray, is_out: np.ndarray) -> np.ndarray:
    """E max − each mean, for independent Normal arms. Those that are out never win, and their loss is infinite."""
    means = np.where(is_out, -np.inf, means)
    behind = means.max(1, keepdims=True) - means
    if means.shape[1] == 2:
        return behind + expected_excess(-behind.max(1).clip(max=1e100), np.sqrt(variances.sum(1)))[:, None]
    # The leader's loss is ∫ P(it is below t) · P(some other is above t) dt.
    sd, is_leader = np.sqrt(variances), (np.arange(means.shape[1]) == behind.argmin(1)[:, None])[..., None]
    width = sd.max(1)[:, None, None]
    below = special.ndtr((behind[..., None] + width * _POINTS) / sd[..., None])
    area = (below * is_leader).sum(1) * (1 - np.where(is_leader, 1, below).prod(1))
    return behind + area.sum(1, keepdims=True) * width[:, 0] * (_POINTS[1] - _POINTS[0])
