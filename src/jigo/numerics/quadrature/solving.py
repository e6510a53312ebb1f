"""The choice of method for one density."""

import numpy as np

from jigo.numerics.quadrature.density import LogDensity
from jigo.numerics.quadrature.integral import Integral
from jigo.numerics.quadrature.line import LineIntegral
from jigo.numerics.quadrature.plane import PlaneIntegral


def integrate(log_density: LogDensity, centre: np.ndarray) -> Integral:
    """The integral of a density that maps points (n, d) to (n,), where d is 1 or 2, or else `Unreliable`.

    `centre`, shaped (d,), is a rough guess at where the mass lies. −inf and NaN mean no mass.
    """
    centre = np.asarray(centre, dtype=float)
    if centre.shape == (1,):
        return LineIntegral(log_density, centre, is_plate=False)
    if centre.shape == (2,):
        return PlaneIntegral(log_density, centre)
    raise ValueError(f"Quadrature needs a centre of one or two coordinates, not one of shape {centre.shape}.")
