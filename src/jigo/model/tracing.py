"""The model language: running a function once, on symbols, to record its statements."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from jigo.distributions import Distribution, MultivariateNormal, deferring_checks
from jigo.distributions.composite.censored import is_marked, marks_out_of_place
from jigo.errors import JigoError
from jigo.expr import Value
from jigo.model.symbols import ROWS, Plate, Symbol, as_plate, as_symbol, walk
from jigo.model.timelines import checked_every
from jigo.records import record
from jigo.tables import Labels

MOST_LABELS = 10**8


@record
class Statement:
    """One line of a model. `kind` is "prior", "observe", "derived" or "factor"."""

    kind: str
    name: str
    distribution: Distribution | None = None
    formula: Symbol | None = None
    per: tuple[Plate, ...] = ()
    ordered: bool = False

    @cached_property
    def unknown(self) -> Symbol:
        """The symbol by which later statements use a prior."""
        return Symbol("prior", detail=self.name)

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Every symbol of its formula or its distribution's parameters."""
        return walk(self._roots)

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that it reads row by row. A column's own summary skips its gaps, and does not count."""

        def inputs(x: Symbol) -> tuple[Symbol, ...]:
            is_own_summary = x.op == "summary" and x.args[0].op == "column" and not x.detail[1]
            return () if is_own_summary or x.op == "per" else x.args

        return list(dict.fromkeys(x.detail for x in walk(self._roots, inputs) if x.op == "column"))

    @property
    def _roots(self) -> list[Symbol]:
        parameters = [value for each in family_tree(self.distribution) for value in each.given.values()]
        return parameters if self.formula is None else [self.formula]

    @cached_property
    def unseen(self) -> Statement:
        """As it holds for values that are yet to be seen, which no column marks as censored."""
        return replace(self, distribution=self.distribution.base) if is_marked(self.distribution) else self

    def __str__(self) -> str:
        if self.distribution is None:
            return f"{self.name} = {self.formula}" if self.kind == "derived" else f"{self.name}: {self.formula}"
        per = f", per {' × '.join(plate.name for plate in self.per)}" if self.per else ""
        return f"{self.name} ~ {self.distribution}{per}{', ordered' * self.ordered}"


@dataclass(frozen=True, eq=False)
class Model:
    """Priors, observations, derived quantities and factors over named columns. It holds no data."""

    name: str
    statements: tuple[Statement, ...]

    @cached_property
    def plates(self) -> dict[str, Plate]:
        found = [plate for statement in self.statements for plate in statement.per]
        for x in self._symbols():
            plate = x.detail[1] if x.op == "summary" else x.detail
            if x.op == "index" and x.args[0].op == "column":
                plate = x.args[0].columns
            found += [plate] if isinstance(plate, Plate) else []
        plates: dict[str, Plate] = {}
        for plate in (ROWS, *found):
            known = plates.setdefault(plate.name, plate)
            if replace(plate, every=None) == known:  # a column that has a timeline stands for it
                plates[plate.name] = plate
            elif plate not in (known, replace(known, every=None)):
                remedy = "Make one timeline, and use it throughout" if plate.is_timeline else "Give each its own name"
                raise JigoError(f"Two different plates are named {plate.name!r}. {remedy}.")
        return plates

    @cached_property
    def responses(self) -> list[str]:
        return [statement.name for statement in self.statements if statement.kind == "observe"]

    @cached_property
    def observed_predictors(self) -> dict[str, Distribution]:
        """The responses that are also predictors, and whose cells are not tied, as shares are. Gaps are unknowns."""
        read = {name for each in self.statements for name in each.predictors}
        return {
            name: family
            for name, family in self._likelihoods.items()
            if name in read and (not family.rank or isinstance(family, MultivariateNormal))
        }

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the model reads."""
        names = [x.detail for x in self._symbols() if x.op == "column"]
        for plate in self.plates.values():
            names += [*plate.columns, plate.matrix]
        return [name for name in dict.fromkeys(names + self.responses) if name]

    @cached_property
    def counts(self) -> list[str]:
        """The columns of discrete responses, and of their numbers of trials."""
        return [name for name, each in self._likelihoods.items() if each.discrete] + self.trials

    @cached_property
    def trials(self) -> list[str]:
        """The columns that hold a response's number of trials."""
        given = [each.given["n"] for each in self._likelihoods.values() if "n" in each.given]
        return [x.detail for x in given if x.op == "column"]

    @cached_property
    def _likelihoods(self) -> dict[str, Distribution]:
        return {x.name: x.distribution for x in self.statements if x.kind == "observe" and x.distribution}

    def _symbols(self) -> Iterator[Symbol]:
        return (x for statement in self.statements for x in statement.symbols)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        raise JigoError(f"{self.name} is a model, which is not called. Fit it with jg.fit({self.name}, data).")

    def __repr__(self) -> str:
        return "\n    ".join([f"model {self.name}({', '.join(self.columns)}):", *map(str, self.statements)])


def family_tree(distribution: Distribution | None) -> Iterator[Distribution]:
    """A distribution, and all those from which it is built."""
    if distribution is not None:
        yield distribution
        for component in distribution.components():
            yield from family_tree(component)


_recording: ContextVar[dict[str, Statement] | None] = ContextVar("recording", default=None)


def model(function: Callable[..., Any]) -> Model:
    """Make a model of a function whose arguments are columns. The function runs once, now."""
    columns = inspect.signature(function).parameters.values()
    if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in columns):
        raise JigoError(f"The model {function.__name__} takes *args or **kwargs. Name each column as an argument.")
    # An argument with a default is a setting of the function, and no column.
    symbols = [(each, Symbol("column", detail=each.name)) for each in columns if each.default is each.empty]
    statements: dict[str, Statement] = {}
    token = _recording.set(statements)
    try:
        with deferring_checks():
            function(
                *(symbol for each, symbol in symbols if each.kind != each.KEYWORD_ONLY),
                **{each.name: symbol for each, symbol in symbols if each.kind == each.KEYWORD_ONLY},
            )
    finally:
        _recording.reset(token)
    if not statements:
        raise JigoError(f"The model {function.__name__} is empty. Call jg.prior or jg.observe inside it.")
    return Model(function.__name__, tuple(statements.values()))


def column(name: str) -> Symbol:
    """The column of that name, where it cannot be an argument of the model, as with "unit price"."""
    return Symbol("column", detail=name)


def prior(name: str, distribution: Distribution, per: Any = None, ordered: bool = False) -> Symbol:
    """Declare an unknown: one, or one for each label of `per`. If `ordered`, they increase along its last plate."""
    plates = () if per is None else tuple(map(as_plate, per if isinstance(per, tuple) else (per,)))
    if len(set(plates)) < len(plates):
        raise JigoError(f"The prior {name} names one plate twice. Make a second one with jg.plate.")
    if ordered and not plates:
        raise JigoError(f'The prior {name} is ordered, but is one number. Add per=jg.plate("name", size).')
    statement = Statement("prior", name, _symbolic(distribution, name), per=plates, ordered=ordered)
    _record(statement)
    return statement.unknown


def observe(column: Symbol, distribution: Distribution) -> None:
    """State the likelihood of a column."""
    if not (isinstance(column, Symbol) and column.op == "column"):
        what = repr(column) if isinstance(column, Symbol | str) else f"a {type(column).__name__}"
        raise JigoError(
            f"jg.observe takes one of the model's arguments, not {what}. "
            "To model a transformed response, add it to the data as a column of its own."
        )
    _record(Statement("observe", column.detail, _symbolic(distribution, column.detail)))


def derived(name: str, expression: Value) -> Symbol:
    """Report a function of the unknowns beside them."""
    formula = as_symbol(expression)
    _record(Statement("derived", name, formula=formula))
    return formula


def factor(name: str, log_density: Value) -> None:
    """Add a term to the log likelihood, summed over its rows or labels."""
    _record(Statement("factor", name, formula=as_symbol(log_density)))


def plate(name: str, *labels: int | Iterable[Any] | Symbol) -> Plate:
    """A plate of the integers 0 to n − 1, of the given labels, or of all the labels in some key columns."""
    if name == ROWS.name:
        raise JigoError("The name 'row' belongs to jg.rows. Give this plate another.")
    if isinstance(name, str) and labels and all(isinstance(each, Symbol) for each in labels):
        return Plate(name, columns=tuple(dict.fromkeys(as_plate(each).columns[0] for each in labels)))
    if isinstance(name, str) and len(labels) == 1:
        [given] = labels
        if isinstance(given, Integral) and 0 < int(given) <= MOST_LABELS:
            return Plate(name, Labels(range(int(given))))
        if isinstance(given, Iterable) and not isinstance(given, str | set | frozenset) and (found := Labels(given)):
            return Plate(name, found)
    raise JigoError(
        f"jg.plate({name!r}, …) takes a name, then a size from 1 to {MOST_LABELS:,}, a list of labels, or key columns."
    )


def timeline(column: Symbol, every: Any = None) -> Plate:
    """A plate of every step from a column's first value to its last, with or without rows.

    `every` is a number, a timedelta, "hour", "day", "week", "month", "quarter" or "year". By default it is the longest
    step that fits every value. It is frozen at the fit, and later values extend the timeline.
    """
    if not (isinstance(column, Symbol) and column.op == "column"):
        raise JigoError(f"jg.timeline takes one of the model's arguments, not {column!r}.")
    return replace(as_plate(column), every=checked_every(every))


def table(values: Any) -> Symbol:
    """Nested lists or dicts, to be indexed by discrete unknowns or key columns. A list is labelled 0, 1, 2, …"""
    symbol = as_symbol(values)
    if symbol.op not in ("listed", "array"):
        raise JigoError(f"jg.table takes a list or a dict, which may be nested, but was given {values!r}.")
    return symbol


def _symbolic(distribution: Any, name: str) -> Distribution:
    if not isinstance(distribution, Distribution):
        raise JigoError(f"{name} needs a distribution, such as jg.Normal(0, 1), but was given {distribution!r}.")
    return distribution.map(lambda _, __, value: as_symbol(value))


def _record(statement: Statement) -> None:
    statements = _recording.get()
    if statements is None:
        raise JigoError(f"jg.{statement.kind} works only inside a function that is decorated with @jg.model.")
    if not isinstance(statement.name, str) or not statement.name:
        raise JigoError(f"jg.{statement.kind} takes a name first, as text, but was given {statement.name!r}.")
    outermost = statement.distribution if statement.kind == "observe" else None
    if any(is_marked(each) and each is not outermost for each in family_tree(statement.distribution)):
        raise marks_out_of_place()
    if statements.setdefault(statement.name, statement) is not statement:
        raise JigoError(f"The name {statement.name!r} is repeated in this model. Give each variable its own name.")
    for x in statement.symbols:
        if x.op == "prior" and (x.detail not in statements or statements[x.detail].unknown is not x):
            raise JigoError(f"{statement.name} uses {x}, an unknown of another model. Declare it in this one.")
