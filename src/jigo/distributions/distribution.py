"""What every distribution is: named parameters, and a density written once over them."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from jigo.distributions.gaussian_form import GaussianForm
from jigo.distributions.parameters import Parameter, checks_are_deferred, numbers, written
from jigo.errors import JigoError
from jigo.expr import Axes, Axis, Expr, Operand, Value


class Distribution:
    """A family with its parameters, as a plain value or inside a model.

    The parameters are arrays in a plain value, symbols in a traced model and expressions in a
    bound one. The formulas (`log_density`, `support`, `conditions`) serve arrays and expressions.
    Arrays broadcast against each other, and make a batch of distributions.
    """

    # Every keyword that the family accepts. `given` holds those that were passed.
    PARAMETERS: ClassVar[Sequence[Parameter]] = ()
    # The parameters that a call must name, where the rest go by position.
    KEYWORDS: ClassVar[Sequence[str]] = ()
    # The attributes that define a member whichever keywords were given. By default, the parameters.
    CANONICAL: ClassVar[Sequence[str]] = ()
    # Dimensions of one draw: 0 for a number, 1 for a vector, 2 for a matrix.
    rank = 0
    discrete = False
    proper = True
    # In a bound model, the axis along which vector parameters and draws run.
    axis: Axis | None = None

    def __new__(cls, *_: Any, **keywords: Any) -> Self:
        # Other libraries have other names (mu=, loc=), so the error lists this family's own.
        if keywords and cls.__init__ is not Distribution.__init__:
            names = _parameter_names(cls.__init__)
            if wrong := next((name for name in keywords if name not in names), None):
                listed = f"Its parameters are {', '.join(names)}." if names else "It takes none."
                raise JigoError(f"{cls.__name__} has no parameter called {wrong}. {listed}")
        return super().__new__(cls)

    def __init__(self, **given: Value) -> None:
        self.given: dict[str, Value] = {
            each.name: self._stored(each, given[each.name])
            for each in self.PARAMETERS
            if given.get(each.name) is not None
        }
        if not checks_are_deferred.get():
            self._check()

    @classmethod
    def unchecked(cls, **given: Value) -> Self:
        """A member from parameters that are known to be valid, which are neither checked nor copied."""
        member = cls.__new__(cls)
        member.given = {
            name: value if isinstance(value, Operand) else np.asarray(value, dtype=float)
            for name, value in given.items()
        }
        return member

    @property
    def family(self) -> str:
        return type(self).__name__

    def parameters(self) -> Iterator[tuple[Parameter, Value]]:
        """Its own parameters as they were given, without those of its components."""
        return ((each, self.given[each.name]) for each in self.PARAMETERS if each.name in self.given)

    def components(self) -> Sequence[Distribution]:
        """The distributions from which this one is built."""
        return ()

    def map(self, change: Callable[[Distribution, Parameter, Value], Value]) -> Self:
        """An unchecked copy with each parameter changed, those of its components too."""
        changed = copy.copy(self)
        changed.given = {each.name: change(self, each, value) for each, value in self.parameters()}
        return changed

    def conditions(self) -> Sequence[tuple[Value, str]]:
        """What must hold between its own parameters, beyond their domains, each with its words."""
        return ()

    def support(self) -> tuple[Value, Value]:
        """The least and greatest values of a draw's elements."""
        return -np.inf, np.inf

    def log_density(self, x: Value) -> Value:
        """The normalised log density, for valid parameters and x inside the support."""
        raise NotImplementedError

    def gaussian_form(self, x: Expr, batch: Axes) -> GaussianForm | None:
        """In a bound model, its density at x as a sum of squares, if it is one."""
        return None

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Independent draws of a plain value, shaped `shape`, to which its batch broadcasts, and then like one draw."""
        raise NotImplementedError

    def sample(self, size: int | tuple[int, ...] | None = None, seed: Any = None) -> Any:
        """Independent draws, shaped (*size, *batch_shape, *one draw's shape). A discrete family gives integers."""
        self.require_answerable("sample")
        try:
            shape = (() if size is None else np.broadcast_shapes(size)) + self.batch_shape
        except (TypeError, ValueError):
            raise JigoError(f"sample's size is {size!r}, but must be a count or a tuple of counts.") from None
        try:
            rng = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise JigoError(f"sample's seed is {seed!r}, but must be a whole number, zero or more.") from None
        with np.errstate(all="ignore"):
            draws = np.asarray(self.draw(rng, shape))
        if self.discrete and np.all(np.abs(draws) < 2.0**63):
            draws = draws.astype(np.int64)
        return draws if draws.ndim else draws.item()

    def require_answerable(self, method: str) -> None:
        self.require_plain(method)

    @property
    def is_plain(self) -> bool:
        """Whether every parameter is numbers, those of its components too."""
        return all(map(_is_plain, self.given.values())) and all(each.is_plain for each in self.components())

    def require_plain(self, method: str) -> None:
        if not self.is_plain:
            raise JigoError(
                f"{self.family}.{method} needs parameters that are plain numbers. Where they are a model's "
                "unknowns, columns or values by label, fit the model and ask its posterior instead."
            )

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch that the parameters make: () for one distribution."""
        self.require_plain("batch_shape")
        shapes = {getattr(value, "shape", ())[: -each.rank or None] for each, value in self.parameters()}
        shapes.update(each.batch_shape for each in self.components())
        return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)

    def members(self, shape: tuple[int, ...], index: Any) -> Self:
        """The members at `index` of the batch, once that is broadcast to `shape`."""

        def pick(_: Distribution, parameter: Parameter, value: np.ndarray) -> np.ndarray:
            own = np.shape(value)[max(np.ndim(value) - parameter.rank, 0) :]
            places = (*np.index_exp[index], *(slice(None) for _ in own))
            return np.asarray(np.broadcast_to(value, shape + own)[places])

        return self.map(pick)

    def __getitem__(self, index: Any) -> Self:
        if not self.batch_shape:
            raise JigoError(f"{self} is one distribution, not a batch, so it has no members to index.")
        return self.members(self.batch_shape, index)

    # Without this, Python would iterate by indexing, and NumPy would take a distribution for a list.
    __iter__ = None

    def canonical(self) -> tuple[Value, ...]:
        """The values that define this member of its family."""
        if not self.CANONICAL:
            return tuple(self.given.get(each.name) for each in self.PARAMETERS)
        with np.errstate(all="ignore"):
            return tuple(getattr(self, name) for name in self.CANONICAL)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        if type(self) is not type(other) or tuple(self.components()) != tuple(other.components()):
            return False
        if self.is_plain and other.is_plain:
            pairs = zip(self.canonical(), other.canonical(), strict=True)
            return self._shapes() == other._shapes() and all(_same(a, b) for a, b in pairs)
        return self.given.keys() == other.given.keys() and all(_same(a, other.given[k]) for k, a in self.given.items())

    def _shapes(self) -> tuple[tuple[int, ...], int]:
        """The batch's shape, and the length of vector parameters."""
        lengths = (np.shape(value)[-1] for each, value in self.parameters() if each.rank and np.ndim(value))
        return self.batch_shape, max(lengths, default=0)

    def __hash__(self) -> int:
        scalars = self.is_plain and not self.batch_shape
        values = (tuple(np.ravel(value).tolist()) for value in self.canonical()) if scalars else ()
        return hash((type(self), *values, *self.components()))

    def plot(self, kind: str | None = None) -> Any:
        """A Matplotlib Figure of its "density", or of the "intervals" of its members."""
        from jigo.display.plots import plot_of
        from jigo.distributions.pictures import distribution_kinds

        return plot_of(distribution_kinds(self), kind, f"a {self.family}")

    def __repr__(self) -> str:
        arguments = (f"{name}=" * (name in self.KEYWORDS) + written(value) for name, value in self.given.items())
        return f"{self.family}({', '.join([*map(repr, self.components()), *arguments])})"

    def _require(self, usage: str, *alternatives: Sequence[Value], extra: Sequence[Value] = ()) -> None:
        """Refuses a call unless it gives exactly one of each set of alternatives, and nothing `extra`."""
        if extra or any(sum(value is not None for value in values) != 1 for values in alternatives):
            raise JigoError(f"This call of {self.family} is incomplete or ambiguous. Write {usage}.")

    def _stored(self, parameter: Parameter, value: Any) -> Value:
        if isinstance(value, Operand | dict):
            return value
        if parameter.rank and _holds_symbols(value):
            return list(value)
        if checks_are_deferred.get() and hasattr(value, "index") and hasattr(value, "to_dict"):
            return value  # a pandas object, which a model reads by label
        if isinstance(value, Distribution):
            raise JigoError(
                f"{self.family}'s {parameter.name} is a distribution, {value}. To make it an unknown, declare it "
                f'in a model, as jg.prior("{parameter.name}", jg.{value}), and pass the result.'
            )
        return numbers(value, f"{self.family}'s {parameter.name}")

    def _check(self) -> None:
        for each, value in self.parameters():
            # One number is checked as a float, which is several times quicker: a Gibbs sweep does little else.
            valid = not _is_plain(value) or each.domain.contains(value if value.ndim else value.item())
            if valid is not True and not np.all(valid):
                place = _first_failure(valid)
                raise JigoError(
                    f"{self.family}'s {each.name} is {written(value[place])}{_at(place)}, "
                    f"but must be {each.domain.words}."
                )
        if not self.is_plain:
            return
        try:
            shape = self.batch_shape
        except ValueError:
            shapes = ", ".join(f"{name} has shape {np.shape(value)}" for name, value in self.given.items())
            raise JigoError(f"{self.family}'s parameters do not match: {shapes}. Give them one shape.") from None
        with np.errstate(all="ignore"):
            conditions = self.conditions()
        for holds, words in conditions:
            if not np.all(holds):
                place = _first_failure(holds) if np.shape(holds) == shape else ()
                raise JigoError(f"{self[place] if place else self}{_at(place)} is not valid: {words}.")


@functools.cache
def _parameter_names(initialiser: Callable[..., None]) -> list[str]:
    return [name for name in inspect.signature(initialiser).parameters if name not in ("self", "extra")]


def _holds_symbols(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(isinstance(each, Operand) or _holds_symbols(each) for each in value)


def _is_plain(value: Value) -> bool:
    return isinstance(value, np.ndarray | float | int)


def _same(a: Value, b: Value) -> bool:
    if _is_plain(a) and _is_plain(b):
        return bool(np.all(a == b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[label], b[label]) for label in a)
    return a is b


def _first_failure(holds: Value) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmin(holds), np.shape(holds))))


def _at(place: tuple[int, ...]) -> str:
    return f" at index {', '.join(map(str, place))}" if place else ""
