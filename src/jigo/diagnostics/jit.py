"""numba's `njit`, with a cache that loads quickly and never fails. The samplers use it too."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):
    """numba's `cache=True`, less three faults.

    It would miss a change to a function inlined from another file, and raise on a full disk or a damaged entry.
    And before loading anything it imports all that a compiler could need, scipy.linalg too, which takes longer than
    a small fit. Machine code needs only the runtime, and a compilation imports the rest for itself.
    """

    def __init__(self, function: Callable[..., Any], sources: str) -> None:
        super().__init__(function)
        self._sources = sources

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), self._sources)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def njit(signature: str | None = None, *, sources: str = "", **options: Any) -> Callable[[Any], Any]:
    """`sources` is a digest of any other files whose functions this one calls."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**options)(function)
        if numba.config.DISABLE_JIT:
            return function
        with suppress(RuntimeError):  # numba found no folder that it can write to
            dispatcher._cache = _Cache(function, sources)
        if signature:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate
