"""The moments of a long file or query, from totals that its engine works out. Imported only when one is given."""

from __future__ import annotations

import operator
from collections.abc import Collection, Mapping
from functools import reduce
from itertools import combinations_with_replacement
from typing import Any

import narwhals as nw
import numpy as np

from jigo.analyses.experiments.units import Roles
from jigo.errors import JigoError
from jigo.statistics.accumulator import Arrays
from jigo.statistics.comoments import empty_arrays
from jigo.tables.scans import TableScan


def totals_of(scan: TableScan, roles: Roles, origin: np.ndarray, gaps: Collection[str]) -> tuple[Any, Arrays]:
    """The labels of each group of units, and its arrays for `Comoments`, with its `rows` and how many were `capped`.

    Sums are about an `origin` near the mean, so that they keep their digits. Looking for missing values costs more
    than adding, so at first only the columns `gaps` are taken to have any.
    """
    for with_gaps in (roles.numbers if roles.unit else gaps, roles.numbers):
        query = _Query(roles, origin, with_gaps)
        piece = scan.queried(query)
        found = empty_arrays(len(piece.frame), len(origin), len(roles.metrics))
        found |= {"capped": np.zeros(found["cubes"].shape), "rows": 0 * found["count"], "faults": 0 * found["count"]}
        found["given"], found["origin"][:] = np.zeros((len(piece.frame), len(roles.numbers))), origin
        for at, (name, *place) in enumerate(query.terms):
            found[name][:, *place] = np.nan_to_num(piece.frame[f"t{at}"].fill_null(0).to_numpy(), nan=np.inf)
        found["products"] += np.triu(found["products"], 1).swapaxes(1, 2)
        plain = [at for at, name in enumerate(roles.numbers) if name not in with_gaps]
        is_finite = (abs(found["sums"]) < 1e300).all()
        if is_finite and (found["count"] == found["given"][:, plain].T).all():
            break
    if not is_finite:
        raise JigoError(f"One of the columns {roles.numbers} has an infinite value. Drop its row, or leave it blank.")
    if roles.measure and (faults := found.pop("faults").sum()):
        rule = f"{' and '.join(roles.counts)} cannot be negative. {roles.measure.rule}"
        raise JigoError(f"{faults:,.0f} of the rows break a rule: {rule}")
    return piece.data, found


class _Query:
    """`terms` has the array and the place of each total t0, t1, … that it asks for."""

    def __init__(self, roles: Roles, origin: np.ndarray, gaps: Collection[str]) -> None:
        self.roles, self.origin, self.gaps = roles, origin, gaps
        self.terms: dict[tuple, Any] = {}

    def __call__(self, frame: Any, aliases: Mapping[str, str]) -> Any:
        roles, keys = self.roles, [aliases[name] for name in (self.roles.arm, self.roles.by) if name]

        def column(name: str) -> tuple[Any, Any]:
            x = nw.col(aliases[name]).cast(nw.Float64)
            return x, (~x.is_nan()).fill_null(False) if name in self.gaps else True

        totals, terms = roles.of_rows(column, _where), self.terms
        terms["count",] = terms["rows",] = nw.lit(1.0)
        if roles.measure:
            y, d = totals[0]
            broken = reduce(operator.or_, (x < 0 for x in (y, d)), roles.measure.breaks_rule(y, d))
            terms["faults",] = _where(broken, 1.0, 0.0)
        if roles.unit:
            frame, totals = self._by_unit(frame, aliases[roles.unit], keys, totals)
        z, capped = roles.of_units(totals, _where)
        varying = [at for at, x in enumerate(z) if not isinstance(x, float)]
        frame = frame.with_columns(**{f"e{at}": z[at] - float(self.origin[at]) for at in varying})
        e = {at: nw.col(f"e{at}") for at in varying}
        terms |= {("sums", at): x for at, x in e.items()}
        terms |= {("products", a, b): e[a] * e[b] for a, b in combinations_with_replacement(varying, 2)}
        for at, is_capped in enumerate(capped):
            square = e[at] * e[at]
            terms |= {("cubes", at): square * e[at], ("fourths", at): square * square}
            terms |= {} if is_capped is False else {("capped", at): _where(is_capped, 1.0, 0.0)}
        terms |= {("given", at): nw.col(aliases[x]) for at, x in enumerate(roles.numbers) if x not in self.gaps}
        frame = frame.with_columns(all=nw.lit(0), **{f"t{at}": x for at, x in enumerate(terms.values())})
        sums = [nw.col(f"t{at}").count() if x[0] == "given" else nw.col(f"t{at}").sum() for at, x in enumerate(terms)]
        return frame.group_by(keys or ["all"]).agg(*sums)

    def _by_unit(self, frame: Any, unit: str, keys: list[str], totals: list) -> tuple[Any, list]:
        """A row for each unit, whose labels are missing unless its rows agree on them."""
        summed = {x[0]: each for x, each in self.terms.items() if x[0] != "count"}
        summed |= {f"{x}{at}": pair[x == "d"] for at, pair in enumerate(totals) for x in "yd"}
        largest = {f"y{at}" for at, each in enumerate(self.roles.figures) if each.combine == "max"}
        frame = frame.with_columns(**summed).group_by(unit)
        frame = frame.agg(
            *(nw.col(name).max() if name in largest else nw.col(name).sum() for name in summed),
            **{f"{key}{end}": getattr(nw.col(key), end)() for key in keys for end in ("min", "max")},
        )
        agree = {key: ~nw.col(unit).is_null() & (nw.col(f"{key}min") == nw.col(f"{key}max")) for key in keys}
        frame = frame.with_columns(**{key: nw.when(x).then(nw.col(f"{key}min")) for key, x in agree.items()})
        self.terms |= {x: nw.col(x[0]) for x in self.terms if x[0] != "count"}
        return frame, [(nw.col(f"y{at}"), nw.col(f"d{at}")) for at in range(len(totals))]


def _where(condition: Any, a: Any, b: Any) -> Any:
    return nw.when(condition).then(a).otherwise(b)
