"""Integrals of an unnormalised log density in one or two dimensions, with draws and marginals.

In one dimension, `scan` finds the mass and `log_panels` fits polynomials to the log density, for many
densities at once. In two, `plane_modes` finds a mode, `grid` applies the trapezoid rule row by row, and
`rays` looks for what the grid missed.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
