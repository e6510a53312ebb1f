"""A model's formulas, split into the data that can be summed over rows and the rest, which tells cells apart.

This reads symbols, and never data, so every batch of one model has the same statistics.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from jigo import expr as ex
from jigo.distributions import Categorical, OrderedLogistic
from jigo.model import ROWS, Model, Symbol
from jigo.model.comparing import compares_labels, may_match_labels
from jigo.model.symbols import as_symbol, walk

ZERO, ONE = as_symbol(0), as_symbol(1)


def symbols_of(model: Model) -> list[Symbol]:
    return list(dict.fromkeys(x for statement in model.statements for x in statement.symbols))


def summaries_of(model: Model) -> list[Symbol]:
    """Each comes after those inside it."""
    return [x for x in symbols_of(model) if x.op == "summary"]


def runs_over_rows(x: Symbol) -> bool:
    return x.op == "summary" and x.detail[1] in (None, ROWS) and bool(row_columns(x.args))


def row_columns(roots: Iterable[Symbol]) -> list[str]:
    """The columns that the formulas read row by row."""

    def inputs(x: Symbol) -> Sequence[Symbol]:
        return () if x.op == "per" or (x.op == "summary" and x.detail[1] in (None, ROWS)) else x.args

    return [x.detail for x in walk(roots, inputs) if x.op == "column"]


def key_columns(model: Model) -> list[str]:
    """The columns that are read as labels."""
    names = {name for plate in model.plates.values() for name in plate.columns}
    for x in symbols_of(model):
        keys = x.args[1:] if x.op == "index" else x.args if compares_labels(x) or may_match_labels(x) else ()
        keys = x.args if x.op == "points" else keys  # which may be dates
        names |= {
            key.detail for key in (each.args[0] if each.op == "per" else each for each in keys) if key.op == "column"
        }
    labelled = Categorical | OrderedLogistic
    names |= {
        each.name for each in model.statements if each.kind == "observe" and isinstance(each.distribution, labelled)
    }
    return [name for name in model.columns if name in names]


def need_for_rows(model: Model) -> str | None:
    """Why rows that are alike cannot stand for each other, if they cannot."""
    for each in model.statements:
        if ROWS in each.per or (each.formula is not None and row_columns([each.formula])):
            return f"{each.name} has a value for each row"
    if timelines := [plate.name for plate in model.plates.values() if plate.is_timeline]:
        return f"its rows lie along the timeline of {timelines[0]}"
    if bases := [x for x in symbols_of(model) if x.op == "basis"]:
        return f"{bases[0]} has a row for each"
    over = (x for x in summaries_of(model) if runs_over_rows(x) and has_unknowns(x))
    return next((f"{x} runs over every row" for x in over), None)


def has_unknowns(x: Symbol) -> bool:
    return any(each.op == "prior" for each in walk([x]))


def is_data(x: Symbol) -> bool:
    return not x.is_loose and not has_unknowns(x)


def as_sum(x: Symbol) -> tuple[Symbol, list[tuple[Symbol, Symbol]]]:
    """x as offset + Σ coefficient·atom, where the offset and the coefficients are data."""
    offset, terms, stack = ZERO, [], [(ONE, x)]
    while stack:
        c, x = stack.pop()
        first, last = (x.args[0], x.args[-1]) if x.args else (x, x)
        if is_data(x):
            offset = offset + c * x
        elif x.is_loose or not row_columns([x]):
            terms.append((c, x))
        elif x.op is ex.add or x.op is ex.subtract:
            stack += [(c if x.op is ex.add else -c, last), (c, first)]
        elif x.op is ex.negative:
            stack.append((-c, first))
        elif (x.op is ex.multiply or x.op is ex.divide) and is_data(last):
            stack.append((x.op(c, last), first))
        elif x.op is ex.multiply and is_data(first):
            stack.append((c * first, last))
        elif x.op is ex.multiply and (product := as_product(x))[0] is not ONE:
            stack.append((c * product[0], product[1]))
        else:
            terms.append((c, x))
    return offset, terms


def as_exponent(x: Symbol) -> tuple[Symbol, Symbol]:
    """x as log(coefficient) + core. A constant is left in the core, where it cannot overflow."""
    offset, terms = as_sum(x)
    if not row_columns([offset]):
        return ONE, x
    return ex.exp(offset), reduce(ex.add, (c * atom for c, atom in terms), ZERO)


def as_product(x: Symbol) -> tuple[Symbol, Symbol]:
    """x as coefficient × core, where the coefficient is data."""
    if x.is_loose or not row_columns([x]):
        return ONE, x
    if is_data(x):
        return x, ONE
    if x.op is ex.multiply or x.op is ex.divide:
        (a, first), (b, last) = map(as_product, x.args)
        if a is not ONE or b is not ONE:
            return x.op(a, b), first if last is ONE else x.op(first, last)
    if x.op is ex.exp and (exponent := as_exponent(x.args[0]))[0] is not ONE:
        return exponent[0], ex.exp(exponent[1])
    return ONE, x


def is_design(atom: Symbol) -> bool:
    """Whether it is a matrix of data, times a vector that is the same in every row."""
    if atom.op != "matmul":
        return False
    matrix, vector = atom.args
    return is_data(matrix) and bool(row_columns([matrix])) and not (vector.is_loose or row_columns([vector]))
