"""A function over a whole batch, asked about some of its members."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from jigo.numerics.minima import ranks_within

_CELLS = 1 << 21


class Memberwise:
    """Wraps a function of arrays shaped (n, *shape), which may treat each member in its own way.

    `usual` holds, for each argument, a value for each member at which the function is safe to call.
    """

    def __init__(self, function: Callable[..., Any], shape: tuple[int, ...], *usual: np.ndarray) -> None:
        self.function, self.shape = function, shape
        self.usual = [np.broadcast_to(each, shape).ravel() for each in usual]
        self.is_shared = len(self.usual[0]) == 1 or self._treats_all_alike()

    def __call__(self, which: np.ndarray, *arguments: np.ndarray) -> np.ndarray:
        """The values at arguments whose last dimension runs along `which`, the members' flat positions."""
        _, *arrays = np.broadcast_arrays(which, *arguments)
        result_shape = arrays[0].shape
        if not arrays[0].size:
            return np.empty(result_shape)
        if self.is_shared:
            return self._at([each.reshape(-1, *(1 for _ in self.shape)) for each in arrays]).reshape(result_shape)

        # Each column takes its member's place in the first layer where that is still free.
        arrays = [each.reshape(-1, len(which)) for each in arrays]
        rows, size = len(arrays[0]), len(self.usual[0])
        layer = ranks_within(which, which)
        result, step = np.empty((rows, len(which))), max(_CELLS // (rows * size), 1)
        for first in range(0, layer.max() + 1, step):
            mine = (first <= layer) & (layer < first + step)
            places = (slice(None), layer[mine] - first, which[mine])
            full = [np.tile(each, (rows, places[1].max() + 1, 1)) for each in self.usual]
            for target, source in zip(full, arrays, strict=True):
                target[places] = source[:, mine]
            result[:, mine] = self._at([each.reshape(-1, *self.shape) for each in full]).reshape(rows, -1, size)[places]
        return result.reshape(result_shape)

    def _at(self, arrays: list[np.ndarray]) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.broadcast_to(np.asarray(self.function(*arrays), dtype=float), arrays[0].shape)

    def _treats_all_alike(self) -> bool:
        """Whether a column of every member's value gives what the batch does, with nothing broadcast against it."""
        in_place = self._at([each.reshape(1, *self.shape) for each in self.usual]).ravel()
        ones = [1] * len(self.shape)
        # A function that needs the whole batch may refuse these shapes in any way.
        with suppress(Exception):
            self._at([each[:1].reshape(1, *ones) for each in self.usual])
            in_column = self._at([each.reshape(-1, *ones) for each in self.usual]).ravel()
            return bool(np.allclose(in_place, in_column, rtol=1e-14, atol=0, equal_nan=True))
        return False
