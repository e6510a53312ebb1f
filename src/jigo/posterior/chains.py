"""A posterior that is known only through chains on a user's own functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from jigo.display import Document, Heading, Paragraph
from jigo.engine import Solution
from jigo.errors import JigoError
from jigo.model import Joint, Labelled
from jigo.planner import Rewrite
from jigo.posterior.drawing import Source
from jigo.posterior.export import _optional
from jigo.posterior.posterior import Posterior
from jigo.posterior.quantity import Quantity
from jigo.posterior.results import Results
from jigo.posterior.world import World

if TYPE_CHECKING:
    from jigo.engine.modelless import Checked


class ChainPosterior(Posterior):
    """What `jg.metropolis` and `jg.gibbs` return. An array's elements are labelled 0, 1, 2, …"""

    def __init__(
        self, method: str, checked: Checked, steps: Sequence[str], one_start: bool, seed: np.random.SeedSequence
    ) -> None:
        from jigo.engine.modelless import as_seen, flat, variables_of

        Results.__init__(self, list(checked.values))
        self._method, self._checked, self._steps, self._one_start = method, checked, steps, one_start
        source = Source(seed)
        self._variables = {}
        for each in variables_of({name: draws.shape[2:] for name, draws in checked.values.items()}):
            draws = checked.values[each.name]
            source.draws[each.value] = flat(each, draws)
            self._variables[each.name] = as_seen(each, source.draws[each.value])
        declared = list(self._variables.values())
        self._world = World(declared, Rewrite(Joint()), Solution((), None, ()), draws.shape[:2], seed)
        self._world.sources |= dict.fromkeys(source.draws, source)
        self._world.has_sampler = True

    @property
    def acceptance_rate(self) -> float:
        """The share of proposals that were accepted after burn-in. A Gibbs sweep accepts them all."""
        return float(np.mean(self._checked.statistics.get("acceptance_rate", 1.0)))

    @property
    def divergences(self) -> int:
        return 0

    def explain(self) -> Document:
        """How the chains moved, what was tried, and how far the checks go."""
        steps = [*self._steps, *(f"Repair. At first {remedy}." for remedy in self._checked.repairs)]
        accuracy = self._about()[1]
        return Document([Heading("Steps"), *map(Paragraph, steps), Heading("Accuracy"), *map(Paragraph, accuracy)])

    def to_arviz(self) -> Any:
        """An xarray.DataTree in ArviZ's layout."""
        xarray = _optional("xarray")

        def array(name: str, draws: np.ndarray) -> Any:
            dims = ["chain", "draw", *(f"{name}_dim_{i}" for i in range(draws.ndim - 2))]
            return xarray.DataArray(
                draws.astype(float), dict(zip(dims, map(np.arange, draws.shape), strict=True)), dims
            )

        groups = {"posterior": self._checked.values, "sample_stats": self._checked.statistics}
        return xarray.DataTree.from_dict(
            {
                # A variable cannot have the name of one of its own dimensions.
                title: xarray.Dataset({k + "_" * (k in ("chain", "draw")): array(k, v) for k, v in group.items()})
                for title, group in groups.items()
                if group
            }
        )

    def _needs_a_model(self) -> NoReturn:
        raise JigoError(
            f"This needs a model and its data, and {self._method} was given only functions. Use the draws, "
            "the quantities and the summary, or write the model with @jg.model and call jg.fit."
        )

    # Every method that needs a model reaches it through one of these.
    _bound = _plan = _solution = property(_needs_a_model)  # type: ignore[assignment]

    def _quantity(self, name: str) -> Quantity:
        if name not in self._variables:
            raise self._no_such(name)
        variable = self._variables[name]
        return Quantity(Labelled(variable.value, variable.axes, name), self._world)

    def _about(self) -> tuple[str, list[str]]:
        (chains, draws), fault = self._world.shape, self._checked.complaint
        accepted = f", {self.acceptance_rate:.1%} of proposals accepted" if self._checked.statistics else ""
        return f"Posterior by {self._method}", [
            f"{chains} chain{'s' * (chains != 1)} of {draws:,} draws{accepted}.",
            f"FAILED ITS CHECKS, so do not rely on these figures: {fault}."
            if fault
            else "It passed the checks of R-hat and effective draws.",
            *(
                f"Some of {name} hardly moved, and was not judged: it is nearly certain, or the sweep cannot move it."
                for name in self._checked.unjudged
            ),
            "Every chain began at one point, so other regions were not ruled out. Give starts= that lie far apart."
            if self._one_start
            else "The chains began apart, but a region that none of them reached would not show.",
        ]
