"""What a step of the planner gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field

from jigo.display import Block
from jigo.expr import Expr
from jigo.model import Factor, Joint, Variable
from jigo.records import record


@record
class Note:
    """A step that was taken or declined, in words. `detail` writes more, when someone asks.

    `about` is the one unknown that it concerns, if there is just one. `code` names what happened, as in
    "not_linear", and stays the same when the words change.
    """

    step: str
    text: str
    taken: bool = True
    detail: Callable[[], Sequence[Block]] = tuple
    about: Expr | None = None
    code: str = ""


class Declined(Exception):
    """Why a step does not apply to an unknown: a stable code, and a clause."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def note(self, step: str, unknown: Expr) -> Note:
        return Note(step, f"{unknown.detail}: {self}.", taken=False, about=unknown, code=self.code)


@record
class Pooling:
    """A posterior mean as the average of the prior's mean and the data's, weighted by their sizes in `unit`."""

    prior_mean: Expr
    prior_size: Expr
    raw: Expr
    data_size: Expr
    unit: str


@record
class Rewrite:
    """A joint density p(removed, rest) as `joint`, which is p(rest), times p(removed | rest).

    Each removed unknown is either drawn, as one of `recovered`, or is a function of those in `definitions`.
    """

    joint: Joint
    notes: Sequence[Note] = ()
    recovered: Sequence[Variable] = ()
    definitions: Mapping[Expr, Expr] = field(default_factory=dict)
    pooling: Mapping[Expr, Pooling] = field(default_factory=dict)

    def then(self, later: Rewrite) -> Rewrite:
        """This and then `later`, whose removed unknowns are the first to be recovered."""
        return Rewrite(
            later.joint,
            (*self.notes, *later.notes),
            (*later.recovered, *self.recovered),
            {**self.definitions, **later.definitions},
            {**self.pooling, **later.pooling},
        )


Step = Callable[[Joint], Rewrite]


def in_turn(joint: Joint, steps: Iterable[Step]) -> Rewrite:
    """Each step, applied to what the one before it leaves."""
    rewrite = Rewrite(joint)
    for step in steps:
        rewrite = rewrite.then(step(rewrite.joint))
    return rewrite


def listed(names: Iterable[str]) -> str:
    """ "a", "a and b", or "a, b and c"."""
    *first, last = dict.fromkeys(names) or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else last


def kind_of(child: Variable | Factor) -> str:
    """A clause that says what a term of the density is."""
    if isinstance(child, Variable):
        return f"{child.name} is {'ordered' if child.ordered else child.distribution.family}"
    if child.is_guard:
        return f"it decides whether {child.name} is possible, which is a constraint"
    return f"the term for {child.name} is a free factor"


def has_unsolved_child(child: Variable | Factor) -> Declined:
    return Declined("unsolved_child", f"{child.name} depends on it, and stays in the model")
