"""Fitting, and all that is asked of the result. The names in `__init__.pyi` are imported when first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
