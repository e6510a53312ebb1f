"""The record of chains on a user's own functions. There is no model, so only its draws can be queried."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jigo.engine import Part
from jigo.engine.parts import failure_note
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Note
from jigo.posterior.draw_graph import DrawGraph

if TYPE_CHECKING:
    from jigo.engine.user_functions.chains import Checked


class ChainFit(Part):
    """`steps` says in words how the chains moved, and `one_start` whether they all began at one point."""

    shape: tuple[int, int]
    is_compiled = False

    def __init__(
        self, method: str, checked: Checked, steps: Sequence[str], one_start: bool, seed: np.random.SeedSequence
    ) -> None:
        from jigo.engine.user_functions.chains import as_seen, flat, variables_of

        self.method, self.checked, self.steps, self.one_start = method, checked, steps, one_start
        variables = variables_of({name: draws.shape[2:] for name, draws in checked.values.items()})
        self._values = {each.value: flat(each, checked.values[each.name]) for each in variables}
        self.joint = Joint(tuple(as_seen(each, self._values[each.value]) for each in variables))
        self.roots, self.shape = list(self._values), checked.values[variables[0].name].shape[:2]
        self.graph = DrawGraph(self.joint.unknowns, seed, self.shape, parts=[self])

    @property
    def acceptance_rate(self) -> float:
        return float(np.mean(self.checked.statistics.get("acceptance_rate", 1.0)))

    def draws(self, seed: np.random.SeedSequence, count: int) -> dict[Expr, np.ndarray]:
        return dict(self._values)

    def statistics(self) -> Mapping[str, np.ndarray]:
        return self.checked.statistics

    def notes(self) -> Sequence[Note]:
        repairs = (Note("Repair", f"At first {each}.", code=each.code) for each in self.checked.repairs)
        return [*(Note("", text, code="user_step") for text in self.steps), *repairs]

    def accuracy(self) -> Sequence[Note]:
        (chains, draws), checked = self.shape, self.checked
        accepted = f", {self.acceptance_rate:.1%} of proposals accepted" if checked.statistics else ""
        unjudged = "hardly moved, and was not judged: it is nearly certain, or the sweep cannot move it."
        starts = {
            "one_start": "Every chain began at one point, so other regions were not ruled out. "
            "Give starts= that lie far apart.",
            "starts_apart": "The chains began apart, but a region that none of them reached would not show.",
        }
        code = "one_start" if self.one_start else "starts_apart"
        return [
            Note("Accuracy", f"{chains} chain{'s' * (chains != 1)} of {draws:,} draws{accepted}.", code="diagnostics"),
            failure_note(checked.complaint)
            if checked.complaint
            else Note("Accuracy", "It passed the checks of R-hat and effective draws.", code="passed_checks"),
            *(Note("Accuracy", f"Some of {name} {unjudged}", code="unjudged") for name in checked.unjudged),
            Note("Accuracy", starts[code], code=code),
        ]
