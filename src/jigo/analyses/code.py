"""A model as the Python that would declare it. Names and labels appear only as literals or made-up identifiers."""

from __future__ import annotations

import datetime
import keyword
import math
import re
from typing import Any

import numpy as np

from jigo.distributions import Distribution, GaussianProcess
from jigo.distributions.processes.field import GaussianField
from jigo.model import ROWS, Model, Symbol
from jigo.model.symbols import SIGNS, Plate

_STRENGTH = {"+": 1, "-": 1, "*": 2, "/": 2, "@": 2, "**": 3}
_IN_JIGO = ("exp", "log", "sqrt", "logistic", "minimum", "maximum", "where", "log_ndtr")


def model_code(model: Model) -> str:
    return _Writer(model).text


def _call(name: str, keywords: dict[str, Any]) -> str:
    return f"jg.{name}({', '.join(f'{key}={value}' for key, value in keywords.items())})"


class _Writer:
    def __init__(self, model: Model) -> None:
        self._taken = {"jg", "np", "datetime"}
        self._imports: set[str] = set()
        self._names: dict[Any, str] = {("column", name): self._fresh(name) for name in model.columns}
        arguments = [name for name in model.columns if self._names["column", name] == name]
        self._lines = []
        for name in (name for name in model.columns if name not in arguments):
            self._lines.append(f"{self._names['column', name]} = jg.column({name!r})")
        for each in model.statements:
            if each.kind == "observe":
                self._lines.append(f"jg.observe({self._names['column', each.name]}, {self._family(each.distribution)})")
                continue
            parts = [
                repr(each.name),
                self._formula(each.formula) if each.formula is not None else self._family(each.distribution),
            ]
            if plates := [self._plate(plate) for plate in each.per]:
                parts.append(f"per={plates[0]}" if len(plates) == 1 else f"per=({', '.join(plates)})")
            call = f"jg.{each.kind}({', '.join(parts + ['ordered=True'] * each.ordered)})"
            if each.kind != "factor":
                key = ("prior", each.name) if each.formula is None else each.formula
                self._names[key] = self._fresh(each.name)
                call = f"{self._names[key]} = {call}"
            self._lines.append(call)
        head = [*sorted(self._imports), "import jigo as jg", "", "", "@jg.model"]
        head.append(f"def {self._fresh(model.name)}({', '.join(arguments)}):")
        self.text = "\n".join([*head, *(f"    {line}" for line in self._lines)]) + "\n"

    def _fresh(self, name: str) -> str:
        found = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        found = found if found[:1].isalpha() else f"x{found}"
        while found in self._taken or keyword.iskeyword(found):
            found += "_"
        self._taken.add(found)
        return found

    def _family(self, distribution: Distribution | None) -> str:
        assert distribution is not None
        if isinstance(distribution, GaussianField):
            return self._process(distribution)
        parts = [self._family(each) for each in distribution.components()]
        parts = [f"[{', '.join(parts)}]"] if distribution.family == "Mixture" else parts
        given = [f"{k}=" * (k in distribution.KEYWORDS) + self._formula(v) for k, v in distribution.given.items()]
        parts = given + parts if distribution.family == "Mixture" else parts + given
        return f"jg.{distribution.family}({', '.join(parts)})"

    def _process(self, process: GaussianField) -> str:
        given = {name: self._formula(x) for name, x in process.given.items()}
        given |= dict(zip(["start"], map(self._family, process.components()), strict=False))
        if isinstance(process, GaussianProcess):
            own = {name: given.pop(name) for name in ("sd", "length")} | process.kernel.options
            given = {"kernel": _call(type(process.kernel).__name__, own)} | given
        else:
            given = {name: self._literal(x) for name, x in process.settings.items()} | given
        return _call(process.family, given)

    def _plate(self, plate: Plate) -> str:
        columns = [self._names["column", name] for name in plate.columns]
        if plate == ROWS or plate.matrix:
            return f"{self._names['column', plate.matrix]}.columns" if plate.matrix else "jg.rows"
        if plate in self._names:
            return self._names[plate]
        if plate.is_timeline:
            every = datetime.timedelta(**dict([plate.every])) if isinstance(plate.every, tuple) else plate.every
            self._names[plate] = self._fresh(f"{plate.name}_timeline")
            self._lines.append(
                f"{self._names[plate]} = jg.timeline({columns[0]}{f', {self._literal(every)}' * bool(every)})"
            )
            return self._names[plate]
        if plate.columns == (plate.name,):
            return columns[0]
        self._names[plate] = self._fresh(plate.name)
        labels = ", ".join(columns) or self._literal(list(plate))
        self._lines.append(f"{self._names[plate]} = jg.plate({plate.name!r}, {labels})")
        return self._names[plate]

    def _literal(self, value: Any) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(self._literal, value))}]"
        if isinstance(value, float):
            return repr(float(value)).removesuffix(".0") if math.isfinite(value) else f'float("{value}")'
        if (text := repr(value)).startswith("datetime."):
            self._imports.add("import datetime")
        return text

    def _formula(self, x: Symbol, within: float = 0) -> str:
        """In brackets if it binds less strongly than what it is `within`."""
        if name := self._names.get((x.op, x.detail) if x.op in ("column", "prior") else x):
            return name
        if x.op in ("number", "label", "array"):
            text = self._literal(x.detail.tolist() if isinstance(x.detail, np.ndarray) else x.detail)
            return f"({text})" if text[0] == "-" and within >= 3 else self._table(text, x, within)
        if x.op == "plate":
            return self._plate(x.detail) if x.detail else ":"
        if x.op == "points":
            return self._formula(x.args[0], within)
        if x.op == "basis":
            return f"jg.{x.detail[0]}({', '.join([self._formula(x.args[0]), *map(self._literal, x.detail[1:])])})"
        if x.op == "lag":
            value, fill, steps = map(self._formula, x.args)
            return f"jg.lag({value}, along={self._plate(x.detail)}, steps={steps}, fill={fill})"
        if sign := SIGNS.get(x.op):
            strength = _STRENGTH.get(sign, 0.25)
            left = self._formula(x.args[0], strength + 0.5 * (strength in (0.25, 3)))
            text = f"{left} {sign} {self._formula(x.args[1], strength + 0.5)}"
            return f"({text})" if strength < within else text
        if x.op in ("index", "summary", "per"):
            first = self._formula(x.args[0], 9)
            if x.op == "index":
                return f"{first}[{', '.join(map(self._formula, x.args[1:]))}]"
            method, plate = ("per", x.detail) if x.op == "per" else x.detail
            return f"{first}.{method}({self._plate(plate) if plate else ''})"
        parts = list(map(self._formula, x.args))
        if x.op == "listed":
            if x.detail is not None:
                parts = [f"{self._literal(label)}: {part}" for label, part in zip(x.detail, parts, strict=True)]
            return self._table(("[{}]" if x.detail is None else "{{{}}}").format(", ".join(parts)), x, within)
        if str(x.op) in _IN_JIGO:
            return f"jg.{x.op}({', '.join(parts)})"
        self._imports.add("import numpy as np")
        return f"np.{x.detail or x.op}({', '.join(parts)})"

    def _table(self, text: str, x: Symbol, within: float) -> str:
        return f"jg.table({text})" if within and x.op in ("listed", "array") else text
