"""Quicker ways to what a summary needs. Each default is always right, and a family may register a better one."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from jigo.expr import Value

if TYPE_CHECKING:
    from jigo.distributions.univariate import Univariate

# A tail smaller than this may have lost digits to underflow.
DEEP = 1e-200


@functools.singledispatch
def is_unimodal(distribution: Univariate) -> Value:
    """Whether each member's density is known never to fall and then rise."""
    return distribution.UNIMODAL


@functools.singledispatch
def tail(distribution: Univariate, x: np.ndarray, is_upper: bool = False, least: float = 0.0) -> Value:
    """P(X ≤ x) or P(X > x), with all its digits down to `least`. Unlike its log, it has no work to do past 10⁻³⁰⁸."""
    return np.exp(distribution.guarded_log_sf(x) if is_upper else distribution.guarded_log_cdf(x))


@functools.singledispatch
def bulk_cdf(distribution: Univariate, x: np.ndarray) -> Value:
    """P(X ≤ x), where the digits of the far tails are not needed."""
    return tail(distribution, x, least=DEEP)


@functools.singledispatch
def rough_quantiles(distribution: Univariate, p: np.ndarray) -> Value:
    """Quantiles that need only be near, to start a search or to place a grid."""
    return rough_inverse(distribution, p, 1 - p)


@functools.singledispatch
def rough_inverse(distribution: Univariate, p: np.ndarray, q: np.ndarray) -> Value:
    """The same, with `q` above it, as `inverse_cdf` takes them."""
    return distribution.inverse_cdf(p, q)
