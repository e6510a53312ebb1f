"""How far each segment's lift lies from the overall lift, as evidence for a hierarchy.

A *contrast* is one arm against the control, on one metric. Its segments' true lifts are Normal about some centre, with
an unknown spread. The differences between their estimates say nothing of that centre, which the overall lift gives.
Turned to their principal components, those differences are independent, and each is a true effect plus known noise.
So each contrast leaves one unknown, its spread, and needs no sampler.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from jigo.analyses.experiments.adjustment import Adjusted
from jigo.analyses.variances import BORROWED
from jigo.records import record

# The chance that segments which do not differ are said to, in any of an experiment's contrasts.
FALSE_ALARM = 0.01
# No error counts as more times the least than this, which keeps the components' digits.
MOST_ERROR = 1e4


@record
class Contrasts:
    """By contrast, with the arms within the metrics. Lifts are pooled where `is_relative`, and otherwise differences.

    `seen` and `error` are by component, and `loadings` turn the components' effects into the segments' deviations.
    `scale` is that of the spread's prior, and `p` is Cochran's test that the spread is 0.
    """

    is_relative: np.ndarray
    seen: np.ndarray
    error: np.ndarray
    loadings: np.ndarray
    scale: np.ndarray
    p: np.ndarray

    @property
    def differ(self) -> np.ndarray:
        return self.p < FALSE_ALARM / len(self.p)


def contrasts_of(overall: Adjusted, segments: Adjusted, near_zero: np.ndarray) -> Contrasts:
    """`near_zero` says, for each metric, whether the control's value may be."""
    control, others = overall.values[:, :1], overall.values[:, 1:]
    a, b, a_variance, b_variance = (
        x[:, arms] for x in (segments.values, segments.variance) for arms in (slice(1), slice(1, None))
    )
    is_relative = ~near_zero & (segments.level > 0).all((0, 1))
    # A lift is over the segment's own control, which in a small segment is judged mostly from its level.
    expected = np.where(is_relative, control * segments.level, 1)
    share = expected**2 / (expected**2 + BORROWED * a_variance)
    base = np.where(is_relative, abs(expected) * np.maximum(1 + share * (a / expected - 1), 1 / BORROWED), 1)
    unit = np.where(is_relative, control, 1)
    factor = np.where(is_relative, others / unit, 1)
    gap = b - factor * a - np.where(is_relative, 0, others - control)
    # The error is that under the overall lift, so that noise does not set its own weight, unless the gap is plain.
    z2 = gap**2 / (b_variance + factor**2 * a_variance)
    own = factor + is_relative * np.sign(unit) * gap / base * z2 / (z2 + 25)
    has_data = ~np.isnan(segments.raw[:, :1] + segments.raw[:, 1:])
    figures = gap / base * has_data, np.sqrt(b_variance + own**2 * a_variance) / base, has_data
    weight = segments.weight.sum(1, keepdims=True) * base + 0 * b + 1e-300
    scale = np.sqrt((others - control) ** 2 + overall.variance[:, :1] + overall.variance[:, 1:]) / abs(unit)
    deviation, error, has_data, weight, scale = (x.T.reshape(-1, len(x)) for x in (*figures, weight, scale))

    count = len(segments.values)
    basis = np.linalg.svd(np.ones((count, 1)))[0][:, 1:]
    error = np.minimum(error, MOST_ERROR * error.min(1, keepdims=True))
    variances, directions = np.linalg.eigh(basis.T * error[:, None] ** 2 @ basis)
    components = basis @ directions
    seen = (deviation[:, None] @ components)[:, 0]
    # Weighted as the overall lift weighs them, the deviations add up to 0.
    loadings = components - (weight / weight.sum(1, keepdims=True))[:, None] @ components
    p = special.chdtrc(np.maximum(has_data.sum(1) - 1, 1), (seen**2 / variances).sum(1))
    return Contrasts(is_relative.repeat(b.shape[1]), seen, np.sqrt(variances), loadings, scale[:, 0], p)
