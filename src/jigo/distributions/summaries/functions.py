"""A user's function, whether it was written for arrays or for plain numbers."""

import inspect
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from jigo.errors import JigoError


def require_arguments(function: Any, usage: str, count: int) -> None:
    """Refuses what cannot be called with `count` arguments."""
    try:
        # Some built-in functions have no signature, and raise a ValueError.
        with suppress(ValueError):
            inspect.signature(function).bind(*range(count))
    except TypeError:
        raise JigoError(f"{reprlib.repr(function)} cannot be called as {usage}. Pass a function that can.") from None


def on_arrays(
    function: Callable[..., Any], examples: Sequence[np.ndarray], whole: Sequence[bool]
) -> Callable[..., Any]:
    """`function` on arrays like `examples`. One with `if` or `math` in it is called for each element."""
    with suppress(Exception):
        result = np.asarray(function(*(each.copy() for each in examples)))
        if result.shape == examples[0].shape and result.dtype.kind in "biuf":
            return lambda *arrays: function(*(np.array(each) for each in arrays))

    def for_each(*arrays: np.ndarray) -> np.ndarray:
        columns = [each.ravel().tolist() for each in arrays]
        columns = [map(int, each) if is_whole else each for each, is_whole in zip(columns, whole, strict=True)]
        return np.array([number_from(function, *each) for each in zip(*columns, strict=True)]).reshape(arrays[0].shape)

    return for_each


def number_from(function: Callable[..., Any], *arguments: Any) -> float:
    try:
        result = function(*arguments)
    except OverflowError:  # math.exp, where NumPy's gives inf
        return np.inf
    if isinstance(result, float | int | np.number | np.bool_) or (
        np.shape(result) == () and hasattr(result, "__float__")
    ):
        return float(result)
    raise JigoError(
        f"The function gave {reprlib.repr(result)} at {', '.join(map(repr, arguments))}. It must give one real "
        "number, or one for each element of its arrays."
    )
