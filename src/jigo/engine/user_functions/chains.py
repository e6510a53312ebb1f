"""Chains on a user's own functions, behind the `Chains` protocol, so that they get a model's checks and budget."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jigo import expr as ex
from jigo.distributions import DiscreteUniform, Flat
from jigo.engine.faults import Fault, FaultCode, Repair
from jigo.engine.retry import until_it_passes
from jigo.engine.verdict import Verdict, is_certain, judge
from jigo.expr import Axis, Expr
from jigo.model import Joint, Variable
from jigo.planner import Note
from jigo.records import record
from jigo.samplers import Transitions
from jigo.tables import Labels

Draws = Mapping[str, np.ndarray]  # each shaped (chain, draw, …)

END = ex.constant(np.inf)
GLANCE = 2000  # draws of each chain. Ranking them all would take longer than making them.
EARLY = "Start nearer the bulk of the distribution, or lengthen burn_in. Check too that it is proper."


class Remedies(NamedTuple):
    stuck: str
    apart: str
    slow: str


@record
class Checked:
    """`unjudged` names the variables in which some element was excused as certain."""

    values: Draws
    statistics: Draws
    repairs: Sequence[Repair]
    unjudged: Sequence[str]
    complaint: str
    remedy: str = ""
    fault: FaultCode | None = None


def variables_of(shapes: Mapping[str, tuple[int, ...]]) -> list[Variable]:
    """Arrays of one shape share their plates, so that they can be combined."""
    plates = {
        (i, size): Axis(f"index {i + 1}" if i else "index", size, Labels(range(size)))
        for i, size in sorted({key for shape in shapes.values() for key in enumerate(shape)})
    }
    axes = {name: tuple(plates[key] for key in enumerate(shape)) for name, shape in shapes.items()}
    return [Variable(name, ex.unknown(name, each), each, Flat()) for name, each in axes.items()]


def as_seen(variable: Variable, draws: np.ndarray) -> Variable:
    """Discrete, if its draws are whole. Past 2⁵², every float is whole by accident."""
    if all(np.all((some == np.floor(some)) & (np.abs(some) < 2.0**52)) for some in (draws[-1:], draws)):
        return replace(variable, distribution=DiscreteUniform.unchecked(lower=-END, upper=END))
    return variable


class UserChains:
    """`sample` carries the chains on, and gives values and statistics. `work` is that of one draw of every chain.

    Only a draw from its conditional shows that a value is certain. A proposal may just have failed to move it.
    """

    name = "your functions"

    def __init__(
        self,
        sample: Callable[[int], tuple[Draws, Draws]],
        shapes: Mapping[str, tuple[int, ...]],
        work: float,
        remedies: Remedies,
        by_conditionals: bool = False,
    ) -> None:
        self._sample, self._work_per_draw, self._remedies = sample, work, remedies
        self.joint, self.work, self._by_conditionals = Joint(tuple(variables_of(shapes))), 0.0, by_conditionals
        self._unjudged: list[str] = []

    def run(self, draws: int, check: bool) -> Checked:
        sampled = until_it_passes(self, draws, check, self._judge)
        run, verdict = sampled.transitions, sampled.verdict
        statistics = {} if self._by_conditionals else {"lp": run.log_density, "acceptance_rate": run.acceptance}
        values = {each.name: draws for each, draws in self._split(run).items()}
        return Checked(
            values, statistics, sampled.repairs, self._unjudged, verdict.complaint, verdict.remedy, verdict.fault
        )

    def sample(self, draws: int) -> Transitions:
        values, statistics = self._sample(draws)
        self.work += draws * self._work_per_draw
        parts = [each.reshape(len(each), draws, -1) for each in values.values()]
        position = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
        zero = np.zeros(position.shape[:2], np.int8)
        log_densities, rates = statistics.get("lp", zero), statistics.get("acceptance_rate", zero)
        return Transitions(position, log_densities, energy=zero, steps=zero, depth=zero, acceptance=rates, ending=zero)

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        return {each.value: flat(each, draws) for each, draws in self._split(transitions).items()}

    def repair(self, verdict: Verdict) -> Repair | None:
        is_early = verdict.fault is FaultCode.SHORT_BURN_IN
        return Repair("longer_burn_in", "those draws added to the burn-in") if is_early else None

    def notes(self) -> Sequence[Note]:
        return ()

    def _split(self, run: Transitions) -> dict[Variable, np.ndarray]:
        variables = self.joint.unknowns
        parts = np.split(run.position, np.cumsum([each.value.size for each in variables])[:-1], axis=2)
        return {
            each: part.reshape(*part.shape[:2], *ex.shape_of(each.axes))
            for each, part in zip(variables, parts, strict=True)
        }

    def _judge(self, values: dict[Expr, np.ndarray], run: Transitions) -> Verdict:
        draws = {as_seen(each, values[each.value]): part for each, part in self._split(run).items()}
        joint = Joint(tuple(draws))
        certain = {x.name: is_certain(draws[x]) for x in draws if self._by_conditionals and x.distribution.discrete}
        # Chains in which nothing moves have shown nothing.
        is_still = len(certain) == len(draws) and all(each.all() for each in certain.values())
        self._unjudged = [name for name, each in certain.items() if each.any() and not is_still]

        # Thinning never adds effective draws, so if a thinned copy has enough, so has the whole.
        for stride in dict.fromkeys([max(run.ending.shape[1] // GLANCE, 1), 1]):
            some = {each.value: flat(each, part[:, ::stride]) for each, part in draws.items()}
            verdict = judge(joint, some, replace(run, ending=run.ending[:, ::stride]), bool(self._unjudged))
            if verdict.passes:
                break
        if early := next((each.name for each, part in draws.items() if _is_early(part)), None):
            return verdict.failing(Fault(FaultCode.SHORT_BURN_IN, f"a chain was still arriving in {early}", EARLY))
        stuck, apart, slow = self._remedies
        remedy = stuck if verdict.needs_repair else apart if verdict.fault is FaultCode.HIGH_RHAT else slow
        return replace(verdict, remedy=remedy)


def flat(variable: Variable, draws: np.ndarray) -> np.ndarray:
    """Its draws, shaped (chain × draw, *the axes of its value)."""
    return ex.align(draws.reshape(-1, *draws.shape[2:]), variable.axes, variable.value.axes)


def _is_early(draws: np.ndarray) -> bool:
    """Whether a chain began well outside the range of the second halves.

    R-hat and ESS use ranks, so a short approach from far away can pass them and still spoil a mean.
    """
    late = draws[:, draws.shape[1] // 2 :]
    lower, upper = late.min((0, 1)), late.max((0, 1))
    margin = (upper - lower) / 4
    return draws.shape[1] >= 100 and bool(((draws[:, 0] < lower - margin) | (draws[:, 0] > upper + margin)).any())
