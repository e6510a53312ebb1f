"""Libraries that only some features need, and that a plain install leaves out."""

import importlib
from types import ModuleType

from jigo.errors import JigoError


def optional_import(name: str, extra: str | None = None) -> ModuleType:
    """`extra` is the one that brings the library, if it has another name."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise JigoError(
            f"This needs {name}, which is not installed. Run: pip install {name}, or install jigo with its "
            f"[{extra or name}] extra."
        ) from None
