"""What to do about an experiment. The posterior picks the arm, and the data alone must bear it out.

Arms lie along the last dimension, the control first. Any dimensions before it are simulated tests, for a plan.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from jigo.records import record

# With no prior, an arm must beat the control with this chance before it is shipped, and so must it keep a guardrail.
EVIDENCE = 0.95
ACTIONS = SHIP, EQUIVALENT, KEEP_TESTING = range(3)
ACTION_NAMES = "ship", "equivalent", "keep testing"


@record
class Advice:
    """`arm` is the one to choose now. For each other arm than the control, `is_alike` says if it can stand in for
    that, and `evidence` is its chance to beat it with no prior.
    """

    action: np.ndarray
    arm: np.ndarray
    is_alike: np.ndarray
    evidence: np.ndarray


@record
class Standing:
    """Where a test stands, for those who look ahead. Each arm has the goal and then each guardrail, as a share of the
    control's value and with the sign that makes more better.

    `values` are the raw figures, with a `covariance` for each arm, from `sizes` visitors. `draws` are the posterior's.
    """

    arms: list
    values: np.ndarray
    covariance: np.ndarray
    sizes: np.ndarray | None
    draws: np.ndarray
    tolerances: np.ndarray
    is_ruled_out: np.ndarray


def is_ruled_out(safety: Any) -> Any:
    """`safety` is the least of an arm's chances to keep within each guardrail."""
    return safety < 1 - EVIDENCE


def expected_excess(gain: np.ndarray, error: np.ndarray) -> np.ndarray:
    """E max(X, 0), where X is Normal(gain, error)."""
    z = np.nan_to_num(gain / error)
    return gain * special.ndtr(z) + error * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def advice(losses: np.ndarray, gains: np.ndarray, errors: np.ndarray, tolerated: float, safety: Any = 1.0) -> Advice:
    """`losses` are the posterior's, and infinite for an arm that is ruled out. The other arrays leave out the control:
    each raw gain over it, its standard error, and the arm's `safety`.
    """
    is_known, is_safe = np.isfinite(errors).all(-1), np.broadcast_to(safety >= EVIDENCE, gains.shape)
    # With no prior the gain is Normal, and its part above 0 is what keeping the control would lose.
    evidence, forgone = special.ndtr(np.nan_to_num(gains / errors)), expected_excess(gains, errors)
    can_stay = np.maximum(losses[..., 0], np.where(is_ruled_out(safety), 0, forgone).max(-1)) < tolerated
    is_alike = can_stay[..., None] & is_safe & (np.maximum(losses[..., 1:], forgone - gains) < tolerated)
    is_ready = is_safe & (losses[..., 1:] < tolerated) & (evidence >= EVIDENCE)
    best = losses.argmin(-1)
    wins = (best > 0) & is_ready.any(-1)
    # No guardrail is worth waiting for where the arm has nothing to gain.
    stays = can_stay & ~wins & ((best == 0) | ~np.take_along_axis(is_safe, best[..., None] - 1, -1)[..., 0])
    action = np.select([~is_known, is_alike.any(-1), wins | stays], [KEEP_TESTING, EQUIVALENT, SHIP], KEEP_TESTING)
    arm = np.select([wins, stays], [1 + np.where(is_ready, losses[..., 1:], np.inf).argmin(-1), 0], best)
    return Advice(action, arm, is_alike, evidence)
