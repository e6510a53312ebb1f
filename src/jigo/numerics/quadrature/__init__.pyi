from .integral import Integral as Integral, Unreliable as Unreliable
from .line import integrate_each as integrate_each
from .marginal import MarginalTable as MarginalTable
from .rough import rough_masses as rough_masses
from .solving import integrate as integrate
