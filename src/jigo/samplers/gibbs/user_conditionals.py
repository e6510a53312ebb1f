"""Gibbs sweeps over conditionals that a user wrote."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from jigo.errors import JigoError
from jigo.markov.proposals import numbers, written
from jigo.samplers.streams import seeds

Conditional = Callable[..., Any]


class ConditionalChains:
    """A conditional takes the state, or the state and a generator. It gives a distribution or a drawn value."""

    def __init__(
        self,
        conditionals: Mapping[str, Conditional],
        starts: Sequence[Mapping[str, Any]],
        seed: np.random.SeedSequence,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self._updates = [(name, each, _takes_generator(name, each)) for name, each in conditionals.items()]
        self._progress = progress
        self.shapes = {name: numbers(starts[0][name], f"The start of {name}").shape for name in conditionals}
        self._states = [
            {name: self._checked(start[name], name, f"The start of {name}") for name in conditionals}
            for start in starts
        ]
        self._rngs = [np.random.Generator(np.random.SFC64(each)) for each in seeds(seed, len(starts))]

    def sample(self, draws: int, thin: int, phase: str = "sampling") -> dict[str, np.ndarray]:
        """The state after every `thin` sweeps, shaped (chain, draw, …)."""
        chains = len(self._states)
        values = {name: np.empty((chains, draws, *shape)) for name, shape in self.shapes.items()}
        for chain, (state, rng) in enumerate(zip(self._states, self._rngs, strict=True)):
            for draw in range(draws):
                for sweep in range(thin):
                    self._sweep(state, rng)
                    self._progress(phase, (chain * draws + draw) * thin + sweep + 1, chains * draws * thin)
                for name, value in state.items():
                    values[name][chain, draw] = value
        return values

    def _sweep(self, state: dict[str, Any], rng: np.random.Generator) -> None:
        view = MappingProxyType(state)
        for name, conditional, takes_generator in self._updates:
            value = conditional(view, rng) if takes_generator else conditional(view)
            if hasattr(value, "logpdf") and hasattr(value, "sample"):
                value = value.sample(seed=rng)
            if self.shapes[name] or not (isinstance(value, float) and math.isfinite(value)):
                try:
                    value = self._checked(value, name, f"The draw of {name}")
                except JigoError as error:
                    given = ", ".join(f"{key} = {written(each)}" for key, each in state.items())
                    raise JigoError(f"{error} Its conditional was given {given}.") from None
            state[name] = value

    def _checked(self, value: Any, name: str, subject: str) -> Any:
        """Whole numbers stay whole, to serve as indices. An array is a copy that cannot be changed."""
        if (shape := numbers(value, subject).shape) != self.shapes[name]:
            raise JigoError(f"{subject} has shape {shape}, but {name} started with shape {self.shapes[name]}.")
        array = np.array(value)
        array.flags.writeable = False
        return array if shape else array.item()


def _takes_generator(name: str, conditional: Conditional) -> bool:
    if callable(conditional):
        signature = inspect.signature(conditional)
        for count in (1, 2):
            try:
                signature.bind(*range(count))
            except TypeError:
                continue
            return count == 2 or "rng" in list(signature.parameters)[1:2]
    raise JigoError(
        f"The conditional of {name} must be a function of the state, as in lambda s: jg.Normal(s['y'], 1), "
        "or of the state and a generator, as in lambda s, rng: rng.normal(s['y'], 1)."
    )
