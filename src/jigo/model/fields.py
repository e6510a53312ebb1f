"""Where a process may stand in a model, and the plate along which it runs."""

from __future__ import annotations

from collections.abc import Collection

from jigo.distributions import GaussianField
from jigo.errors import JigoError
from jigo.expr import Axes, Axis
from jigo.model.labelled import is_rows
from jigo.model.tracing import Statement, family_tree


def refuse_nested_field(statement: Statement) -> None:
    if statement.kind == "observe" and isinstance(family := statement.distribution, GaussianField):
        raise JigoError(
            f'{family.family} serves only as a prior. Declare x = jg.prior("x", …, per=jg.timeline(date)), and observe '
            f"{statement.name} about it, as in jg.Normal(x[date], sigma)."
        )


def place_field(field: GaussianField, plates: Axes, ordered: Collection[Axis]) -> None:
    """Along the last of its plates."""
    family = field.family
    if not plates or is_rows(plates[-1]):
        example = "jg.timeline(date)" if field.needs_order else "column"
        raise JigoError(f"{family} needs a plate of labels to run along. Declare it with per={example}.")
    plate = plates[-1]
    if field.needs_order and plate not in ordered:
        raise JigoError(
            f"{family} runs along the last plate of per=, and {plate.name} has no order with equal steps. End per= "
            f"with jg.timeline({plate.name}) if that is the time, or else with the timeline of the column that is."
        )
    for owner in family_tree(field):
        for parameter, value in owner.parameters():
            if plate in value.axes and not (owner is field and parameter.name in field.VARYING):
                name = parameter.name if owner is field else "start"
                raise JigoError(f"{family}'s {name} cannot change along {plate.name}. Give one for each series.")
    field.place(plate)
