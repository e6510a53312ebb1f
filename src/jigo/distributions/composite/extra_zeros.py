"""What ZeroInflated and Hurdle share: 0 with probability `zero`, and otherwise a draw of the rest."""

import numpy as np

from jigo import expr as ex
from jigo.distributions.composite.composite import Modified
from jigo.distributions.composite.truncated import Truncated
from jigo.distributions.parameters import PROBABILITY, Given, Parameter
from jigo.distributions.parts import Atom, SliceOrAtom, is_always, scaled
from jigo.distributions.univariate import Univariate
from jigo.expr import Value


class ExtraZeros(Modified):
    """At 0, `logpdf` is a log probability, even if the base is continuous."""

    PARAMETERS = (Parameter("zero", PROBABILITY),)
    KEYWORDS = ("zero",)
    zero = Given()

    def __init__(self, base: Univariate, *extra: Value, zero: Value = None) -> None:
        self._require(f"{self.family}(distribution, zero=probability)", (zero,), extra=extra)
        super().__init__([base], zero=zero)

    @property
    def has_atoms(self) -> bool:
        return True

    @property
    def rest(self) -> Univariate:
        """What is drawn with probability 1 − `zero`."""
        raise NotImplementedError

    def support(self) -> tuple[Value, Value]:
        least, most = self.base.support()
        return ex.minimum(least, 0.0), most if is_always(most, np.inf) else ex.maximum(most, 0.0)

    def contains(self, x: Value) -> Value:
        return ex.equal(x, 0) | self.base.contains(x)

    def truncated(self, family: Univariate, lower: Value, upper: Value) -> Univariate:
        return Truncated(family, lower, upper)

    def parts(self) -> list[SliceOrAtom]:
        return [Atom(ex.log(self.zero), 0.0), *scaled(self.rest.parts(), ex.log1p(-self.zero))]

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return np.where(rng.random(shape) < self.zero, 0.0, self.rest.draw(rng, shape))
