"""Draws laid out as (chain, draw, variable), and cut into blocks that fit in a core's cache."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jigo.errors import JigoError

Floats = NDArray[np.float64]

# Each half of a chain needs two draws to have a variance.
LEAST_DRAWS = 4
_BLOCK_VALUES = 32_768


def by_variable(draws: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
    """The draws shaped (chain, draw, variable), and the shape that the variables had."""
    array = np.asarray(draws, np.float64)
    if array.ndim < 2 or not len(array):
        raise JigoError(f"Draws must be shaped (chain, draw, ...), not {array.shape}. For one chain, add [None].")
    shape = array.shape[2:]
    return array.reshape(*array.shape[:2], math.prod(shape)), shape


def blocks(draws: Floats) -> list[slice]:
    """Runs of variables, the longest first. There are none where the chains are too short to judge."""
    chains, length, variables = draws.shape
    if length < LEAST_DRAWS:
        return []
    size = max(_BLOCK_VALUES // (chains * length), 1)
    return [slice(start, min(start + size, variables)) for start in range(0, variables, size)]
