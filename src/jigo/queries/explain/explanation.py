"""A plan or a fit in plain words and formulas, with a stable code for each thing that it says."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from jigo.display import Block, Document, Heading, Maths, Paragraph
from jigo.engine import planned_notes
from jigo.model import BoundModel
from jigo.planner import Note, Plan, listed
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.model_fit import Fit
from jigo.queries.explain.accuracy import accuracy_notes
from jigo.queries.explain.arithmetic import worked_update
from jigo.queries.explain.shrinkage import is_hierarchy, shrinkage

_POOLING = Paragraph(
    "Each group's own estimate (raw) is pulled towards the population, and more so where it has little data."
)


class Explanation(Document):
    """The wording may change from one release to the next, so a program should read the codes of the `notes`."""

    def __init__(self, blocks: Iterable[Block], notes: Iterable[Note]) -> None:
        super().__init__(blocks)
        self.notes = list(notes)

    @property
    def codes(self) -> list[str]:
        """Those of the steps that were taken, in order, and then of the notes on accuracy."""
        return [note.code for note in self.notes if note.taken]

    @property
    def declined(self) -> list[str]:
        """The codes of the steps that were considered and not taken."""
        return [note.code for note in self.notes if not note.taken]


def explain(fit: Fit) -> Explanation:
    """The steps, worked in numbers where they can be, the pooling in each hierarchy, and the accuracy."""
    steps, pooling = explain_steps(fit, is_worked=True), list[Block]()
    for variable in fit.joint.unknowns:
        if is_hierarchy(fit, variable):
            pooling += [Heading(f"Pooling in {variable.name}"), _POOLING, shrinkage(fit, variable.name)]
    return _with_accuracy([*steps.blocks, *pooling], steps.notes, accuracy_notes(fit))


def explain_steps(fit: Fit, is_worked: bool = False) -> Explanation:
    """Unless it `is_worked`, it gives no figure of the data."""
    by_solvers = [note for part in fit.parts for note in part.notes()]
    return _steps(fit.bound, fit.plan, fit.notes, by_solvers, fit if is_worked else None)


def explain_plan(bound: BoundModel, plan: Plan) -> Explanation:
    return _steps(bound, plan, plan.notes, planned_notes(plan))


def explain_chains(fit: ChainFit) -> Explanation:
    return _with_accuracy([Heading("Steps"), *map(_paragraph, fit.notes())], fit.notes(), fit.accuracy())


def _steps(
    bound: BoundModel, plan: Plan, tried: Sequence[Note], by_solvers: Sequence[Note], worked: Fit | None = None
) -> Explanation:
    taken = [*_opening(bound, plan), *(note for note in tried if note.taken), *by_solvers]
    if not by_solvers:
        taken.append(Note("", "Nothing is left to integrate or sample.", code="nothing_left"))
    elif plan.rewrite.recovered:
        text = "What was integrated out is drawn from its exact conditional, when it is asked for."
        taken.append(Note("Recover", text, code="recover"))
    blocks: list[Block] = [Heading("Model"), *(Maths(str(each)) for each in bound.model.statements), Heading("Steps")]
    unknowns = {each.value: each for each in bound.joint.unknowns}
    for note in taken:
        blocks += [_paragraph(note), *note.detail()]
        if worked and note.about is not None and note.about in unknowns:
            blocks += worked_update(unknowns[note.about], worked)
    if declined := [note for note in tried if not note.taken]:
        blocks += [Heading("Declined"), *_reasons(declined)]
    return Explanation(blocks, [*taken, *declined])


def _opening(bound: BoundModel, plan: Plan) -> Iterator[Note]:
    if bound.digests:
        text = f"The {bound.layout.axes['row'].size:,} rows are kept as fewer, which give the same likelihood."
        yield Note("Statistics", text, code="statistics")
    if plan.method != "auto":
        done = "approximated" if plan.is_approximate else "sampled"
        text = f'method="{plan.method}" was asked for, so the model is {done} as it is written.'
        yield Note("", text, code="method_asked")


def _with_accuracy(blocks: Sequence[Block], notes: Sequence[Note], accuracy: Sequence[Note]) -> Explanation:
    lines = (Paragraph(note.text) for note in accuracy)
    return Explanation([*blocks, Heading("Accuracy"), *lines], [*notes, *accuracy])


def _paragraph(note: Note) -> Paragraph:
    return Paragraph(f"{note.step}. {note.text}" if note.step else note.text)


def _reasons(declined: Sequence[Note]) -> list[Paragraph]:
    """One paragraph for all the unknowns that share a reason. A note's text is "names: reason"."""
    subjects: dict[tuple[str, str], list[str]] = {}
    for note in declined:
        subject, _, reason = note.text.partition(": ")
        subjects.setdefault((note.step, reason), []).append(subject)
    return [
        Paragraph(f"{step}, for {'each of ' * (len(names) > 1)}{listed(names)}: {reason}")
        for (step, reason), names in subjects.items()
    ]
