"""Where a process may stand in a model, and the plate along which it runs."""

from __future__ import annotations

from collections.abc import Collection

from jigo.distributions import GaussianField, GaussianProcess
from jigo.errors import JigoError
from jigo.expr import Axes, Axis
from jigo.model.frame import Frame
from jigo.model.labelled import is_rows
from jigo.model.recurrences import Process
from jigo.model.tracing import Statement, family_tree


def refuse_nested_field(statement: Statement) -> None:
    if statement.kind == "observe" and isinstance(family := statement.distribution, GaussianField):
        raise JigoError(
            f'{family.family} serves only as a prior. Declare x = jg.prior("x", …, per=jg.timeline(date)), and observe '
            f"{statement.name} about it, as in jg.Normal(x[date], sigma)."
        )


def refuse_misplaced(statement: Statement, frame: Frame) -> None:
    """Plates that the letter of the rules allows, but that are all but surely a slip."""
    if not statement.per or frame.earlier or (family := statement.distribution) is None:
        return
    *others, last = (frame.model.plates.get(plate.name, plate) for plate in statement.per)
    if isinstance(family, GaussianProcess):
        for plate in (each for each in others if each.columns and not each.is_timeline):
            if any(isinstance(label, float) and label % 1 for label in frame.axis(plate).labels):
                raise JigoError(
                    f"GaussianProcess is smooth along one column, {last.name}, and would be independent for each "
                    f"{plate.name}. For a surface, use ICAR on areas, or s({plate.name}, {last.name}) in jg.regress."
                )
    elif (
        isinstance(family, Process) or (isinstance(family, GaussianField) and family.needs_order)
    ) and not last.is_timeline:
        for plate in (each for each in others if each.is_timeline):
            raise JigoError(
                f"{family.family} runs along the last plate of per=, so put the timeline {plate.name} last."
            )
        is_text = any(isinstance(label, str) for label in frame.axis(last).labels or ())
        if is_text and frame.axis(last) in frame.layout.ordered and not all(map(frame.is_ranked, last.columns)):
            raise JigoError(
                f"{family.family} runs along {last.name}, whose categories are only sorted as text. Make it an ordered "
                "categorical, or use a timeline."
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
