"""What users call: thin fronts that take their arguments, and hand a `Fit` to the queries.

The names in `__init__.pyi` are imported when first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
