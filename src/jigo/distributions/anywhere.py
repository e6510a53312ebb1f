"""What is known of an unknown whose density is held elsewhere: its support."""

from jigo.distributions.parameters import BOUND, Given, Parameter
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class Anywhere(Univariate):
    PARAMETERS = (Parameter("lower", BOUND), Parameter("upper", BOUND))
    lower, upper = Given(), Given()

    def support(self) -> tuple[Value, Value]:
        return self.lower, self.upper

    def log_density(self, x: Value) -> Value:
        return 0 * x  # still a term of each element


class AnyWhole(Anywhere):
    discrete = True
