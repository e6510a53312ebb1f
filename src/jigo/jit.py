"""numba's `njit`, with a cache that loads quickly and never fails."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class _Entries(IndexDataCacheFile):
    """Each entry says what it was compiled from, so the index need not be trusted.

    numba writes the index first, and reuses the names of older versions' entries. After a failed write, or a race
    between two processes, the index would point at another version's machine code.
    """

    def _origin(self, key: Any) -> Any:
        return self._version, self._source_stamp, key

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._origin(key), data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[1] if entry and entry[0] == self._origin(key) else None


class _Cache(FunctionCache):
    """numba's `cache=True`, less three faults.

    It would miss a change to a function inlined from another file, and raise on a full disk or a damaged entry.
    And before loading anything it imports all that a compiler could need, scipy.linalg too, which takes longer than
    a small fit. Machine code needs only the runtime, and a compilation imports the rest for itself.
    """

    def __init__(self, function: Callable[..., Any], sources: str) -> None:
        super().__init__(function)
        self._sources = sources
        self._cache_file = _Entries(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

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
