"""What the distributions built from others share: tails and summaries, worked out from their parts."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from jigo.distributions.composite import modes, quantiles
from jigo.distributions.distribution import Distribution
from jigo.distributions.parameters import BOUND, Parameter, unwrapped
from jigo.distributions.parts import Slice, Window, log_mass, within
from jigo.distributions.univariate import Univariate
from jigo.distributions.vector.along_axis import AlongAxis
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.numerics.roots import find_roots


class Composite(Univariate):
    """A composite writes its density, its support, its `parts` and its draws."""

    def __init__(self, components: Sequence[Any], **given: Value) -> None:
        for each in components:
            self._check_component(each)
        self._components: tuple[Univariate, ...] = tuple(components)
        self.discrete = self._components[0].discrete
        super().__init__(**given)

    def _check_component(self, component: Any) -> None:
        if not isinstance(component, Univariate):
            raise JigoError(
                f"{self.family} is built from distributions of one number, such as jg.Normal(0, 1), not {component!r}."
            )
        if isinstance(component, AlongAxis) and component.is_labelled:
            raise JigoError(f"{self.family} needs outcomes that are numbers. Give {component} a list, not a dict.")
        if not component.proper:
            self._check_improper(component)

    def _check(self) -> None:
        shapes = [each.batch_shape for each in self._components if each.is_plain]
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise JigoError(f"{self.family}'s components have the shapes {shapes}. Give them one shape.") from None
        super()._check()

    def _check_improper(self, component: Univariate) -> None:
        raise JigoError(f"{self.family} needs probabilities, and {component} is improper. Use a wide Normal.")

    def components(self) -> Sequence[Univariate]:
        return self._components

    def with_components(self, components: Sequence[Any]) -> Self:
        """An unchecked copy that is built in the same way from other distributions."""
        changed = copy.copy(self)
        changed._components, changed.discrete = tuple(components), components[0].discrete
        return changed

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        changed = super().map(change)
        changed._components = tuple(each.map(change) for each in self._components)
        return changed

    @property
    def has_atoms(self) -> bool:
        return any(each.has_atoms for each in self._components)

    def log_cdf(self, x: Value) -> Value:
        return log_mass(within(self.parts(), Window(upper=x)))

    def log_sf(self, x: Value) -> Value:
        return log_mass(within(self.parts(), Window(lower=x, strict=True)))

    def mean_formula(self) -> Value:
        return self._moments()[0]

    def variance_formula(self) -> Value:
        return self._moments()[1]

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        from jigo.distributions.composite import moments

        return moments.of_parts(self.parts(), self.batch_shape)

    def mode_formula(self) -> Value:
        return modes.of_parts(self.parts(), self.batch_shape, self.discrete)

    def quantile_guess(self, p: np.ndarray, q: np.ndarray) -> Value:
        slices = (part for part in self.parts() if isinstance(part, Slice))
        return np.clip(next(slices).family.inverse_cdf(p, q), *self.support())

    def inverse_cdf(self, p: np.ndarray, q: np.ndarray) -> Value:
        if self.discrete:
            return super().inverse_cdf(p, q)
        return self._completed(quantiles.at_breaks(self.parts(), p, q), p, q)

    def _completed(self, found: Value, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        """The quantiles in `found`, with a search for those that are NaN."""
        shape = np.broadcast_shapes(self.batch_shape, np.shape(p))
        found, p, q = (np.array(np.broadcast_to(each, shape or 1)) for each in (found, p, q))
        if (missing := np.isnan(found)).any():
            found[missing] = Univariate.inverse_cdf(self.members(found.shape, missing), p[missing], q[missing])
        return found.reshape(shape)

    def _search(self, log_tail: np.ndarray, is_upper: bool, start: np.ndarray) -> np.ndarray:
        found = super()._search(log_tail, is_upper, start)
        if self.discrete or sum(isinstance(part, Slice) for part in self.parts()) < 2:
            return found
        # Between distant components the cdf is flat to rounding, but their own tails still tell points apart.
        surplus, deficit = quantiles.balance(self.parts(), found, log_tail, is_upper)
        (flat,) = np.nonzero(np.maximum(surplus, deficit) < log_tail - 7)

        def excess(x: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            parts = self.members(found.shape, flat[which]).parts()
            surplus, deficit = quantiles.balance(parts, x, log_tail[flat[which]], is_upper)
            return np.where(surplus == deficit, 0, surplus - deficit), np.full(len(x), np.nan)

        found[flat] = find_roots(excess, np.full(len(flat), -np.inf), np.full(len(flat), np.inf), found[flat])
        return found


class Modified(Composite):
    """A composite that changes one distribution, its `base`."""

    @property
    def base(self) -> Univariate:
        return self._components[0]


class Bounded(Modified):
    """A change to `base` at inclusive bounds, which may be infinite or left out."""

    PARAMETERS = (Parameter("lower", BOUND), Parameter("upper", BOUND))
    KEYWORDS = CANONICAL = ("lower", "upper")

    def __init__(self, base: Univariate, lower: Value = None, upper: Value = None) -> None:
        super().__init__([base], lower=lower, upper=upper)

    @property
    def lower(self) -> Value:
        return unwrapped(self.given.get("lower", -np.inf))

    @property
    def upper(self) -> Value:
        return unwrapped(self.given.get("upper", np.inf))
