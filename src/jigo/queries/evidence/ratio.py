"""The log density of some rows given others, from one fit with those rows and one without."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np

from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.numerics.bridge import optimal_bridge
from jigo.numerics.estimate import Estimate
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.model_fit import Fit, require_passed
from jigo.queries.evidence.integral import WORST_ERROR, log_integral
from jigo.queries.evidence.restriction import BATCHES

ENOUGH = 0.05  # an error in the log past which the two evidences are tried too
# Draws of one posterior that could pass for the other's. With fewer, the bridge's own error cannot be believed.
LEAST_OVERLAP = 30


def log_ratio(without: Fit, within: Fit, log_likelihood: Expr, graph: DrawGraph | None = None) -> Estimate:
    """log p(all) − log p(others), in which the height of a flat prior cancels.

    `graph` extends that of `without` by any unknowns that only the rows bring.
    """
    require_passed(without)
    bridged = None
    if without.graph.has_sampler or within.graph.has_sampler:
        bridged = _bridged(graph or without.graph, within.graph, log_likelihood)
    if bridged and bridged.error <= ENOUGH:
        return bridged
    with suppress(*[JigoError] if bridged else []):
        by_evidence = log_integral(within) - log_integral(without)
        if not bridged or by_evidence.error < bridged.error:
            return by_evidence
    assert bridged
    return bridged


def _bridged(without: DrawGraph, within: DrawGraph, log_likelihood: Expr) -> Estimate | None:
    """Each posterior is the other's proposal. This needs only the rows' likelihood, however many the unknowns."""
    logs = (np.fmax(each.draws(log_likelihood, ()), -np.inf) for each in (within, without))
    with np.errstate(all="ignore"):
        value, *chances = optimal_bridge(*logs)
    if not chances[0].sum() > LEAST_OVERLAP:
        return None
    # Batch means allow for autocorrelation, and for the draws of one fit serving in several ratios.
    errors: dict[object, np.ndarray] = {}
    for graph, each, sign in zip((within, without), chances, (-1, 1), strict=True):
        batches = np.array([batch.mean() for batch in np.array_split(each, BATCHES)]) / each.mean() - 1
        errors[graph.seed] = sign * batches / math.sqrt(BATCHES * (BATCHES - 1))
    found = Estimate(value, "bridge sampling", errors)
    return found if found.error < WORST_ERROR else None
