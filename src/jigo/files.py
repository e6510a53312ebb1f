"""Writing a file so that a failure leaves whatever was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from jigo.errors import JigoError


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[IO[bytes]]:
    """The file at `path` is replaced only once the whole of the new one is on the disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(16).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise JigoError(f"Could not save to {path}: {error.strerror}. Whatever was there is unchanged.") from error
    finally:
        draft.unlink(missing_ok=True)
