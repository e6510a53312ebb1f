"""What a model's function computes with: symbols, which record a formula and hold no data."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from jigo import expr as ex
from jigo.distributions import Distribution
from jigo.distributions.parameters import written
from jigo.errors import JigoError
from jigo.expr import Op, Operand, Value
from jigo.model.timelines import Every
from jigo.tables import Labels


@dataclass(frozen=True)
class Plate:
    """A set of labels: fixed ones, those found in key `columns`, a `matrix`'s columns, or the rows.

    With `every` it is a timeline: all the steps between the values of its one column.
    """

    name: str
    labels: Labels | None = None
    columns: tuple[str, ...] = ()
    matrix: str | None = None
    every: Every | None = None

    @property
    def is_timeline(self) -> bool:
        return self.every is not None

    def __iter__(self) -> Iterator[Any]:
        if self.labels is None:
            raise JigoError(
                f"The labels of {self.name} come from the data, which a model does not see, so it cannot "
                f"loop over them. Declare one unknown for each with per={self.name}."
            )
        return iter(self.labels)


ROWS = Plate("row")


class NoSuchMethod(JigoError, AttributeError):
    """An AttributeError too, since libraries probe for attributes."""


class Symbol(Operand):
    """A node of a model's formula. `op` is an elementwise Op, or one of these:

    | op | args | detail |
    |---|---|---|
    | "column", "prior" | | its name |
    | "number", "label" | | the value |
    | "listed" | the values | their labels, or None for a list |
    | "array" | | constants, to be matched with plates |
    | "index" | x, then a key, a label or a "plate" for each of its plates | |
    | "plate" | | the plate that an index leaves whole, or None for whichever is there |
    | "matmul" | a, b | |
    | "summary" | x | its name, and the plate along which it is taken, if one was named |
    | "per" | x, a "plate" for each plate but the last, and any fill | the last plate, within which x is constant |
    | "lag" | x, the fill and the steps | the plate along which it looks back |
    | "cumsum" | x | likewise |
    | "scan" | a "tuple" each of befores, starts, results and nows; then which carry it is | likewise |
    | "before" | | the name of what a step is given from the step before |
    | "now" | an input of a scan, as one step sees it | the scan's plate |
    | "points" | x, or a plate, to be read as numbers or days | |
    | "basis" | its points, any ends that it freezes, and the plate of its columns | its name and two settings |
    | "ufunc" | its arguments, which are data | the NumPy name |
    """

    __slots__ = ("args", "detail", "is_loose", "op")

    def __init__(self, op: Op | str, args: Sequence[Symbol] = (), detail: Any = None) -> None:
        self.op, self.args, self.detail = op, tuple(args), detail
        # Whether it holds a list or dict whose plate only its surroundings can tell.
        self.is_loose: bool = op in ("listed", "array") or (isinstance(op, Op) and any(a.is_loose for a in args))

    def apply(self, op: Op, args: Sequence[Value]) -> Symbol:
        return Symbol(op, [as_symbol(arg) for arg in args])

    def __eq__(self, other: object) -> Symbol:  # type: ignore[override]
        return ex.equal(self, other)

    def __ne__(self, other: object) -> Symbol:  # type: ignore[override]
        return ~ex.equal(self, other)

    __hash__ = object.__hash__

    def __getitem__(self, keys: Any) -> Symbol:
        return Symbol("index", [self, *map(_as_key, keys if isinstance(keys, tuple) else (keys,))])

    def __matmul__(self, other: Value) -> Symbol:
        return Symbol("matmul", [self, as_symbol(other)])

    def __rmatmul__(self, other: Value) -> Symbol:
        return as_symbol(other) @ self

    def __mod__(self, other: Value) -> Symbol:
        return self.other_ufunc(np.remainder, (self, other))

    def __floordiv__(self, other: Value) -> Symbol:
        return self.other_ufunc(np.floor_divide, (self, other))

    def other_ufunc(self, ufunc: np.ufunc, args: Sequence[Value]) -> Symbol:
        if ufunc is np.matmul:
            return as_symbol(args[0]) @ args[1]
        if getattr(np, ufunc.__name__, None) is not ufunc or ufunc.nout != 1:
            raise JigoError(f"A model cannot use {ufunc.__name__}. Compute it beforehand, as a column of the data.")
        return Symbol("ufunc", [as_symbol(arg) for arg in args], ufunc.__name__)

    def __array_function__(self, function: Callable, types: Any, args: tuple, options: dict) -> Symbol:
        name = function.__name__
        if name in ("where", "dot"):
            return ex.where(*args) if name == "where" else as_symbol(args[0]) @ args[1]
        if name in ("sum", "mean", "std", "min", "max") and len(args) == 1 and not options:
            return getattr(self, name)()
        remedy = "Use jg.minimum and jg.maximum" if name == "clip" else "Compute it beforehand, as a column of the data"
        raise JigoError(f"A model cannot use np.{name} in this way. {remedy}.")

    @property
    def columns(self) -> Plate:
        """The plate of a matrix's columns."""
        if self.op == "basis":
            return self.args[-1].detail
        if self.op != "column":
            raise JigoError(f"Only a column of the data has .columns, and {self} is not one.")
        return Plate(f"{self.detail}.columns", matrix=self.detail)

    def per(self, key: Symbol | Plate, *keys: Symbol | Plate, fill: Value = None) -> Symbol:
        """This column for each group or step, within which it must be constant. `fill` serves where there is no row."""
        *others, last = plates = [as_plate(each) for each in (key, *keys)]
        if len({plate.name for plate in plates}) < len(plates):
            raise JigoError(f"{self}.per(…) names one plate twice.")
        filled = [] if fill is None else [as_symbol(fill)]
        return Symbol("per", [self, *map(_as_key, others), *filled], last)

    def sum(self, over: Symbol | Plate | None = None) -> Symbol:
        return self._summary("sum", over)

    def mean(self, over: Symbol | Plate | None = None) -> Symbol:
        return self._summary("mean", over)

    def sd(self, over: Symbol | Plate | None = None) -> Symbol:
        """The root mean square distance from the mean."""
        return self._summary("sd", over)

    std = sd

    def min(self, over: Symbol | Plate | None = None) -> Symbol:
        return self._summary("min", over)

    def max(self, over: Symbol | Plate | None = None) -> Symbol:
        return self._summary("max", over)

    def _summary(self, name: str, over: Symbol | Plate | None) -> Symbol:
        return Symbol("summary", [self], (name, None if over is None else as_plate(over)))

    def __getattr__(self, name: str) -> NoReturn:
        raise NoSuchMethod(
            f"In a model, a column or an unknown has no .{name}. It has .sum(), .mean(), .sd(), .min(), .max(), "
            ".per(key) and .columns. Compute anything else beforehand, as a column of the data."
        )

    def __bool__(self) -> NoReturn:
        raise JigoError(
            f"A model cannot branch on {self}, which has no value while the function runs. "
            "Use jg.where(condition, a, b), and & or | in place of `and` or `or`."
        )

    def __float__(self) -> NoReturn:
        raise JigoError(f"{self} is not a number yet. Use jg.exp, jg.log and the like in place of the math module.")

    def __index__(self) -> NoReturn:
        raise JigoError(
            f"{self} has no value while the function runs, so it cannot be a size or a place in a list. "
            "Write jg.table([…])[index] or, for values that differ by row, add a column to the data."
        )

    def __iter__(self) -> NoReturn:
        raise JigoError(f"A model cannot loop over {self}. Write one formula for all rows or labels, or use .sum().")

    def __len__(self) -> NoReturn:
        raise JigoError(f"A model does not know the length of {self}. For one unknown in each row, use per=jg.rows.")

    def __repr__(self) -> str:
        return _written(self, depth=4)


def walk(roots: Iterable[Symbol], inputs: Callable[[Symbol], Sequence[Symbol]] = attrgetter("args")) -> list[Symbol]:
    """Every symbol under `roots`, each after its inputs."""
    walk_any: Callable[..., list] = ex.walk
    return walk_any(roots, inputs)


def as_symbol(value: Value) -> Symbol:
    if isinstance(value, Symbol):
        return value
    if isinstance(value, Real | np.bool_) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return Symbol("number", detail=float(value))
    if isinstance(value, str | dt.date):
        return Symbol("label", detail=value)
    if isinstance(value, dict):
        return Symbol("listed", [as_symbol(each) for each in value.values()], Labels(value))
    if type(value).__name__ == "Series" and hasattr(value, "index"):  # pandas: its index holds labels
        return Symbol("listed", [as_symbol(each) for each in value], Labels(value.index))
    if isinstance(value, list | tuple) and _holds_symbols(value):
        return Symbol("listed", [as_symbol(each) for each in value])
    if isinstance(value, list | tuple | np.ndarray):
        try:
            return Symbol("array", detail=np.array(value, dtype=float))
        except (TypeError, ValueError):
            raise JigoError(f"A list in a model must be a regular array of numbers, unlike {value!r}.") from None
    if isinstance(value, Distribution):
        raise JigoError(f'{value} is a distribution, not an unknown. Declare one with jg.prior("name", jg.{value}).')
    raise JigoError(
        f"A model cannot compute with a {type(value).__name__}. If it is data, pass it to jg.fit as a column, "
        "and name it among the function's arguments."
    )


def _holds_symbols(items: list | tuple) -> bool:
    return any(isinstance(x, Symbol | dict) or (isinstance(x, list | tuple) and _holds_symbols(x)) for x in items)


def as_plate(value: Any) -> Plate:
    if isinstance(value, Plate):
        return value
    if isinstance(value, Symbol) and value.op == "column":
        return Plate(value.detail + "_label" * (value.detail == ROWS.name), columns=(value.detail,))
    raise JigoError(
        f"{value!r} is not a plate. Give a key column (the argument itself, not its name), X.columns, jg.rows "
        'or jg.plate("name", size_or_labels).'
    )


def plates_of(x: Symbol) -> list[Plate]:
    """Those of a "per"."""
    return [*(arg.detail for arg in x.args[1:] if arg.op == "plate"), x.detail]


def _as_key(key: Any) -> Symbol:
    if isinstance(key, Symbol):
        return key
    if isinstance(key, Plate) or (isinstance(key, slice) and key == slice(None)):
        return Symbol("plate", detail=key if isinstance(key, Plate) else None)
    if isinstance(key, slice | list | np.ndarray):
        raise JigoError(f"A model indexes by one label or by a key column, never by position as in [{key!r}].")
    return Symbol("label", detail=key)


SIGNS: dict[Op | str, str] = {
    "matmul": "@",
    ex.add: "+",
    ex.subtract: "-",
    ex.multiply: "*",
    ex.divide: "/",
    ex.power: "**",
    ex.less: "<",
    ex.less_equal: "<=",
    ex.equal: "==",
    ex.logical_and: "&",
    ex.logical_or: "|",
}
_STRENGTH = {"+": 1, "-": 1, "*": 2, "/": 2, "@": 2, "**": 3}


def _written(x: Symbol, depth: float, within: float = 0) -> str:
    """The formula as its author would write it, cut off below `depth`. A long sum counts as shallow."""
    if x.op in ("column", "prior", "before"):
        return x.detail
    if x.op in ("number", "label"):
        return f"{x.detail:.12g}" if x.op == "number" else repr(x.detail)
    if x.op == "plate":
        return x.detail.name if x.detail else ":"
    if x.op == "array":
        return written(x.detail)
    if x.op == "points":
        return _written(x.args[0], depth, within)
    if x.op == "basis":
        return f"{x.detail[0]}({_written(x.args[0], 4)}, {x.detail[1]:.12g}, {x.detail[2]})"
    if depth <= 0:
        return "…"
    if x.op == "listed":
        items = [_written(arg, depth - 1) for arg in x.args[:6]]
        if x.detail is not None:
            items = [f"{label!r}: {item}" for label, item in zip(x.detail, items, strict=False)]
        return ("[{}]" if x.detail is None else "{{{}}}").format(", ".join(items + ["…"] * (len(x.args) > 6)))
    if x.op == "now":
        return _written(x.args[0], depth, within)
    if x.op in ("scan", "tuple"):
        return f"scan(…, along={x.detail.name})" if x.detail else "(…)"
    if sign := SIGNS.get(x.op):
        strength = _STRENGTH.get(sign, 0.25)
        text = f"{_written(x.args[0], depth - 0.2, strength)} {sign} {_written(x.args[1], depth - 1, strength + 0.5)}"
        return f"({text})" if strength < within else text
    first, rest = _written(x.args[0], depth - 1, 9), [_written(arg, depth - 1) for arg in x.args]
    if x.op == "index":
        return f"{first}[{', '.join(rest[1:])}]"
    if x.op == "summary":
        return f"{first}.{x.detail[0]}()"
    if x.op == "per":
        return f"{first}.per({', '.join(plate.name for plate in plates_of(x))})"
    if x.op in ("lag", "cumsum"):
        return f"{x.op}({rest[0]}{f', steps={rest[-1]}' * (x.op == 'lag' and rest[-1] != '1')})"
    return f"-{first}" if x.op is ex.negative else f"{x.detail or x.op}({', '.join(rest)})"
