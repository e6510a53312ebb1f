"""A posterior in one file, whose format docs/saving.md describes. Pickling goes through the same plain values."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
