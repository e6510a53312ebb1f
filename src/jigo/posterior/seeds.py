"""A user's seed as a tree of random streams."""

from typing import Any

import numpy as np

from jigo.errors import JigoError


def seed_sequence(seed: Any, purpose: int = 0) -> np.random.SeedSequence:
    """One seed gives unrelated streams for different purposes."""
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    try:
        return np.random.SeedSequence(seed, spawn_key=(purpose,))
    except (TypeError, ValueError):
        raise JigoError(f"seed is {seed!r}, but must be None or a whole number, zero or more.") from None
