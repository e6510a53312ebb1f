"""How far each segment's lift lies from the overall lift, as evidence for a hierarchy.

A *contrast* is one arm against the control, on one metric. Its segments' true lifts are Normal about some centre, with
an unknown spread. The differences between their estimates say nothing of that centre, which the overall lift gives.
Turned to their principal components, those differences are independent, and each is a true effect plus known noise.
So each contrast leaves one unknown, its spread, and needs no sampler.

One segment may differ from many that agree, as where a change breaks in one browser. A Normal population would drag it
most of the way back, so one that plainly stands apart is left out of the population, and keeps its own estimate.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from jigo.analyses.experiments.adjustment import Adjusted
from jigo.analyses.variances import BORROWED
from jigo.records import record

# The chance that segments which do not differ are said to, in any of an experiment's contrasts.
FALSE_ALARM = 0.01
# The same, for a segment to be left unpooled.
FALSE_OUTLIER = 0.001
# No error counts as more times the least than this, which keeps the components' digits.
MOST_ERROR = 1e4


@record
class Contrasts:
    """By contrast, with the arms within the metrics. Lifts are pooled where `is_relative`, and otherwise differences.

    `seen` and `error` are by component, and `loadings` turn the components' effects into the segments' deviations.
    `is_apart` is by segment, and each such segment has one of the last components to itself. `scale` is that of the
    spread's prior. `p` is Cochran's test that the spread is 0, or that of a segment that stands apart.
    """

    is_relative: np.ndarray
    seen: np.ndarray
    error: np.ndarray
    loadings: np.ndarray
    is_apart: np.ndarray
    scale: np.ndarray
    p: np.ndarray

    @property
    def is_pooled(self) -> np.ndarray:
        """By component."""
        return np.sort(self.is_apart)[:, 1:] == 0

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
    z2 = gap**2 / (variance := b_variance + factor**2 * a_variance)
    own = factor + is_relative * np.sign(unit) * gap / base * z2 / (z2 + 25)
    has_data = ~np.isnan(segments.raw[:, :1] + segments.raw[:, 1:])
    figures = (
        gap / base * has_data,
        np.sqrt(b_variance + own**2 * a_variance) / base,
        np.sqrt(variance) / base,
        has_data,
    )
    weight = segments.weight.sum(1, keepdims=True) * base + 0 * b + 1e-300
    scale = np.sqrt((others - control) ** 2 + overall.variance[:, :1] + overall.variance[:, 1:]) / abs(unit)
    deviation, error, plain, has_data, weight, scale = (x.T.reshape(-1, len(x)) for x in (*figures, weight, scale))

    chances = _chances_so_far_out(deviation, plain, has_data)
    is_apart = chances < FALSE_OUTLIER / len(chances)
    error = np.minimum(error, MOST_ERROR * error.min(1, keepdims=True))
    seen, errors, effects = map(np.array, zip(*map(_components, deviation, error, is_apart), strict=True))
    # Weighted as the overall lift weighs them, the deviations add up to 0.
    loadings = effects - (weight / weight.sum(1, keepdims=True))[:, None] @ effects
    p = special.chdtrc(np.maximum(has_data.sum(1) - 1, 1), ((seen / errors) ** 2).sum(1))
    p = np.minimum(p, chances.min(1, where=is_apart, initial=1))
    return Contrasts(is_relative.repeat(b.shape[1]), seen, errors, loadings, is_apart, scale[:, 0], p)


def _chances_so_far_out(deviation: np.ndarray, error: np.ndarray, has_data: np.ndarray) -> np.ndarray:
    """That any segment would lie as far from the others as each does. Medians give their centre and their spread."""

    def median(x: np.ndarray) -> np.ndarray:
        return np.ma.median(np.ma.masked_where(~has_data, x), 1, keepdims=True).filled(0)

    gaps = abs(deviation - median(deviation))
    scatter = (median(gaps) / special.ndtri(0.75)) ** 2
    variance = error**2 + np.maximum(scatter - median(error**2), 0) + np.pi / 2 * scatter / deviation.shape[1]
    return 2 * deviation.shape[1] * special.ndtr(-gaps * has_data / np.sqrt(variance))


def _components(deviation: np.ndarray, error: np.ndarray, is_apart: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of one contrast: what is seen of each, its error, and how its effect moves the segments."""
    segments, precision = np.eye(len(error)), ~is_apart / error**2
    basis = segments[:, ~is_apart] @ np.linalg.svd(np.ones((np.sum(~is_apart), 1)))[0][:, 1:]
    pooled, own = basis @ np.linalg.eigh(basis.T * error**2 @ basis)[1], segments[:, is_apart]
    measures = np.hstack([pooled, own - precision[:, None] / precision.sum()])
    return deviation @ measures, np.sqrt(error**2 @ measures**2), np.hstack([pooled, own])
