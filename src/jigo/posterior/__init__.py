"""A fit's record, its joint draws, and the distribution of any quantity in it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
