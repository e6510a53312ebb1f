"""Checks of the arguments that many calls take: a seed, a count, a probability, or one of a few words."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from jigo.errors import JigoError

MOST_CHAINS = 1024


def seed_sequence(seed: Any, purpose: int = 0) -> np.random.SeedSequence:
    """One seed gives unrelated streams for different purposes."""
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    try:
        return np.random.SeedSequence(seed, spawn_key=(purpose,))
    except (TypeError, ValueError):
        raise JigoError(f"seed is {seed!r}, but must be None or a whole number, zero or more.") from None


def require_count(name: str, count: Any, least: int, most: int | None = None) -> None:
    if not isinstance(count, Integral) or int(count) < least or (most is not None and int(count) > most):
        span = f", {least} or more" if most is None else f" from {least} to {most:,}"
        raise JigoError(f"{name} is {count!r}, but must be a whole number{span}.")


def require_prob(prob: float) -> None:
    if not 0 < prob < 1:
        raise JigoError(f"prob is {prob!r}, but must be strictly between 0 and 1. Write 0.95 for 95%.")


def require_choice(name: str, given: Any, choices: Sequence[str]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise JigoError(f"{name} is {given!r}, but must be one of {', '.join(map(repr, choices))}.")
