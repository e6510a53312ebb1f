"""Object files kept on disk, in a folder private to the user.

An object file is run as it stands, so one is used only if nobody else could have written it and
its checksum holds. Any trouble with the folder means compiling again, and nothing more.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite

from jigo.compiler import machine

MOST_FILES = 2000


def folder() -> Path:
    if chosen := os.environ.get("JIGO_CACHE"):
        return Path(chosen)
    usual = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME")
    return Path(usual or Path.home() / ".cache") / "jigo"


def object_file(signature: str, assemble: Callable[[], bytes]) -> bytes:
    """The cached object file for a graph's signature, or a new one."""
    key = hashlib.sha256(_toolchain() + signature.encode()).hexdigest()
    with suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        path = folder() / f"{key}.kernel"
        if _is_private(path.parent) and _is_private(path):
            content = path.read_bytes()
            if content[:32] == _checksum(key, content[32:]):
                return content[32:]
    compiled = assemble()
    with suppress(OSError, RuntimeError):
        _save(folder() / f"{key}.kernel", _checksum(key, compiled) + compiled)
    return compiled


def _save(path: Path, content: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(path.parent):
        return
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".kernel", delete=False) as file:
        file.write(content)
    os.replace(file.name, path)
    kernels = list(path.parent.glob("*.kernel"))
    if len(kernels) > MOST_FILES:
        for oldest in sorted(kernels, key=os.path.getmtime)[: MOST_FILES // 2]:
            oldest.unlink()


def _is_private(path: Path) -> bool:
    if sys.platform == "win32":
        return True  # the folder inherits the access list of the user's profile
    status = path.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _checksum(key: str, compiled: bytes) -> bytes:
    return hashlib.sha256(key.encode() + compiled).digest()


@cache
def _toolchain() -> bytes:
    """All else that the code depends on: the processor, LLVM, and the source that generates it."""
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob("compiler/*.py"), *package.glob("expr/*.py")])
    about = repr((machine.host(), sys.platform, llvmlite.__version__)).encode()
    return hashlib.sha256(about + b"".join(map(Path.read_bytes, sources))).digest()
