"""How far a fit's figures can be trusted, as every summary of it says."""

from jigo.planner import Note, listed
from jigo.posterior.model_fit import Fit

_EXACT = Note(
    "Accuracy", "Exact: nothing was approximated. Draws, where they are needed, are independent.", code="exact"
)


def accuracy_notes(fit: Fit) -> list[Note]:
    notes = [note for part in fit.parts for note in part.accuracy()]
    if invalid := invalid_evaluations(fit):
        notes.append(Note("Accuracy", invalid, code="invalid_parameter"))
    return notes or [_EXACT]


def invalid_evaluations(fit: Fit) -> str:
    """A warning, if a solver met parameters that were outside their domains."""
    parts = [part for part in fit.parts if part.invalid]
    names = [factor.name for part in parts for factor in part.joint.factors if factor.guards_a_parameter]
    if not names:
        return ""
    return (
        f"A parameter of {listed(names)} was invalid in {sum(part.invalid for part in parts):,} evaluations. Such "
        "values count as impossible, which truncates the prior. If that is not meant, keep the parameter in its domain."
    )
