"""Bayesian inference: exact where an exact answer exists, fast where none does.

The public names are listed in `__init__.pyi`. Each is imported when it is first used.
"""

import gc
import sys
from types import ModuleType

import lazy_loader

__version__ = "0.1.0"
_imported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if not (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf"):
    from jigo.console import spell_out

    spell_out(sys.stdout)


def __getattr__(name: str) -> object:
    # Imports make many objects and no garbage, which would set off a collection of the whole heap for nothing.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _imported(name)
    finally:
        if was_collecting:
            gc.enable()


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the subpackage jigo.model must not hide the decorator jg.model.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
