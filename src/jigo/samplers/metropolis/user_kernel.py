"""A user's numba function as a kernel. Only a small wrapper is compiled for each, never the sampler."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, cfunc, types
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from jigo.errors import JigoError

_DOUBLES = types.CPointer(types.float64)
_SIGNATURE = types.float64(_DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES)


def kernel_of(function: Callable[[Any], Any], shape: tuple[int, ...]) -> Any:
    """An object that keeps the code at its `address` alive, or None for a plain Python function.

    The kernel gives no gradient, and gives NaN where the function raises.
    """
    return _wrapper(function, shape) if is_jitted(function) else None


@functools.lru_cache(maxsize=32)
def _wrapper(function: Callable[[Any], Any], shape: tuple[int, ...]) -> Any:
    size = math.prod(shape)

    def on_number(position: Any, spare: Any, data: Any, scratch: Any) -> float:
        try:
            return function(position[0])
        except Exception:
            return np.nan

    def on_vector(position: Any, spare: Any, data: Any, scratch: Any) -> float:
        for i in range(size):  # a copy, which the function may change
            spare[i] = position[i]
        try:
            return function(carray(spare, size))
        except Exception:
            return np.nan

    try:
        return cfunc(_SIGNATURE)(on_vector if shape else on_number)
    except NumbaError as error:
        raise JigoError(
            "The compiled log density cannot be called from compiled code. Compile it with numba.njit, "
            "to take a float or an array of float64 and to return a float."
        ) from error
