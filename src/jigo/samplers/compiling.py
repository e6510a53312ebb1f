"""How this package's functions are compiled by numba and cached on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

from jigo import jit
from jigo.markov import acceptance

Function = TypeVar("Function", bound=Callable[..., Any])

_FILES = [*sorted(Path(__file__).parent.rglob("*.py")), Path(acceptance.__file__)]
_FILES.append(Path(__file__).parents[1] / "numerics" / "sparse" / "cholesky.py")
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in _FILES)).hexdigest()

# Sums may be reordered, so that they vectorise. Infinities and NaNs keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_VECTORISED = {"reassoc", "contract"}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached where a folder allows."""
    return jit.njit(sources=_SOURCES, nogil=True, **_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls. It cannot allocate, and counts no references."""
    return njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def vectorised(function: Function) -> Function:
    """As `inner`, for a loop over a vector."""
    return njit(no_cpython_wrapper=True, _nrt=False, fastmath=_VECTORISED, **_OPTIONS)(function)
