"""Integrals of an unnormalised log density in one or two dimensions, with draws and marginals.

In one dimension, `survey` finds the mass and `panels` fits polynomials to the log density, for many
densities at once. In two, `climbing` finds a mode, `grid` applies the trapezoid rule row by row, and
`rays` looks for what the grid missed.
"""

from jigo.numerics.quadrature.integral import Integral, Unreliable
from jigo.numerics.quadrature.line import integrate_each
from jigo.numerics.quadrature.marginal import Marginal
from jigo.numerics.quadrature.solving import integrate
