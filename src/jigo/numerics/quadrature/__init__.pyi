from .integral import Integral as Integral, Unreliable as Unreliable
from .line import integrate_each as integrate_each
from .marginal import Marginal as Marginal
from .rough import rough_masses as rough_masses
from .solving import integrate as integrate
