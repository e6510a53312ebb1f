"""How this package's functions are compiled by numba and cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

from jigo.markov import acceptance

Function = TypeVar("Function", bound=Callable[..., Any])

_FILES = [*sorted(Path(__file__).parent.rglob("*.py")), Path(acceptance.__file__)]
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest()

# Sums may be reordered, so that they vectorise. Infinities and NaNs keep their meaning.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_VECTORISED = {"reassoc", "contract"}


class _Cache(FunctionCache):
    """numba's `cache=True`, less two faults.

    It would miss a change to a function inlined from another file, and raise on a full disk or a
    damaged entry.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _SOURCES)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached where a folder allows."""
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        dispatcher._cache = _Cache(function)
    return dispatcher


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls. It cannot allocate, and counts no references."""
    return njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def vectorised(function: Function) -> Function:
    """As `inner`, for a loop over a vector."""
    return njit(no_cpython_wrapper=True, _nrt=False, fastmath=_VECTORISED, **_OPTIONS)(function)
