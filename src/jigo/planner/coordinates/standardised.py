"""Effects that were written by hand as location + scale·z, read as the group effects that they are.

That form suits groups with little data. With much, it makes a funnel of its own, which a sampler crosses slowly and
whose far end it misses. Once it is undone, the engine chooses the centring from the data.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Parameter
from jigo.distributions.continuous.symmetric import Symmetric
from jigo.expr import Expr, Values
from jigo.model import Factor, Joint, Variable, parameters_of, supports_of
from jigo.planner.rewrite import Note, listed
from jigo.records import record

LOCATIONS, SCALES = {"mean", "loc"}, {"sd", "scale"}


@record
class Unstandardised:
    """In `joint`, each z of `forms` stands for location + scale·z. Values are shaped (batch, *their axes)."""

    joint: Joint
    forms: Mapping[Expr, tuple[Expr, Expr]]

    def from_declared(self, values: Values) -> dict[Expr, np.ndarray]:
        found = dict(values)
        for z, (location, scale) in self.forms.items():
            found[z] = ex.evaluate(location + scale * z, found, z.axes)
        return found

    def as_declared(self, values: Values) -> dict[Expr, np.ndarray]:
        return {**values, **{z: ex.evaluate((z - a) / b, values, z.axes) for z, (a, b) in self.forms.items()}}

    def has_lost_digits(self, values: Values) -> bool:
        """Whether some scale is so small beside its location that the sum no longer says what z was."""
        return not all(ex.evaluate(b > 1e-9 * abs(a), values).all() for a, b in self.forms.values())

    def notes(self) -> list[Note]:
        names = listed(z.detail for z in self.forms)
        text = (
            f"The data see {names} only when multiplied by an unknown spread, so below it stands for the whole effect."
        )
        return [Note("Group effects", text, code="unstandardised")] if self.forms else []


def unstandardised(joint: Joint, method: str = "auto") -> Unstandardised:
    """The small plates come first, so that a state's location may hold its region's effect."""
    if method != "auto" or any(each.distribution.discrete for each in joint.unknowns):
        return Unstandardised(joint, {})
    waiting, forms = sorted(filter(_is_standard, joint.unknowns), key=lambda each: -each.value.size), {}
    while waiting:
        variable = waiting.pop()
        if found := _form(joint, variable, {each.value for each in (variable, *waiting)}):
            z, (whole, location, scale) = variable.value, found
            joint = joint.without([variable]).substitute({whole: z, z: z})
            joint = replace(joint, unknowns=(*joint.unknowns, _moved(variable, location, scale)))
            forms[z] = location, scale
    return Unstandardised(joint, forms)


def _moved(variable: Variable, location: Expr, scale: Expr) -> Variable:
    def change(_: object, parameter: Parameter, x: Expr) -> Expr:
        return location if parameter.name in LOCATIONS else x * scale if parameter.name in SCALES else x

    return replace(variable, distribution=variable.distribution.map(change))


def _is_standard(variable: Variable) -> bool:
    family = variable.distribution
    return (
        isinstance(family, Symmetric)
        and bool(variable.axes and family.given.keys() & SCALES)
        and not (variable.ordered or variable.parents)
        and ex.decided(family.loc) is False
    )


def _form(joint: Joint, variable: Variable, barred: set[Expr]) -> tuple[Expr, Expr, Expr] | None:
    """The one expression through which it is used, with that one's location and scale. Those hold none of `barred`."""
    z, children = variable.value, joint.children(variable)
    if any(child in joint.unknowns for child in children):
        return None
    roots = [
        x
        for each in children
        for x in ([each.log_density] if isinstance(each, Factor) else parameters_of(each.distribution))
    ]
    users: dict[Expr, set[Expr | None]] = defaultdict(set, {x: {None} for x in roots})
    for x in ex.walk(roots, lambda x: x.args if z in x.unknowns else ()):
        for arg in x.args:
            users[arg].add(x)

    def partner(x: Expr, op: ex.Op) -> tuple[Expr, Expr] | None:
        """The only user of x, if it applies `op`, and its other argument."""
        user, *others = users[x] or {None}
        if others or user is None or user.op is not op or user.axes != z.axes:
            return None
        other = user.args[user.args[0] is x]
        return (user, other) if barred.isdisjoint(other.unknowns) else None

    product, scale = partner(z, ex.multiply) or (z, ex.ONE)
    if scale.axes or not scale.unknowns or not ex.value_range(scale, supports_of(joint.unknowns)).lower >= 0:
        return None
    whole, location = partner(product, ex.add) or (product, ex.ZERO)
    return whole, location, scale
