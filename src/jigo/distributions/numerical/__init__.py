"""Distributions that are known only by their numbers. A closed form needs none, so each is imported when first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
