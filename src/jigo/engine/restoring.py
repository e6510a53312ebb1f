"""Draws that were made earlier, perhaps under another plan, as the outcome of a sampler."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.diagnostics import diagnose
from jigo.engine.faults import FaultCode, Repair
from jigo.engine.parts import BLOCK, SampledPart, sampled_in
from jigo.engine.retry import Sampled
from jigo.engine.solving import solve
from jigo.engine.verdict import Verdict
from jigo.errors import JigoError
from jigo.expr import Expr
from jigo.model import Joint
from jigo.planner import Note, Plan, Rewrite
from jigo.samplers import Ending, Transitions

_STATISTICS = {"log_density": float, "energy": float, "steps": int, "depth": int, "acceptance": float}


@dataclass
class EarlierChains:
    """A position holds the values of the joint's unknowns in turn."""

    name: str
    joint: Joint
    method: str
    said: Sequence[Note]
    count: int
    seed: np.random.SeedSequence
    work: float = 0.0

    def sample(self, draws: int) -> Transitions:
        """From new chains, for whatever needs more draws than there are."""
        plan = Plan(self.method, Rewrite(self.joint), (), self.joint, ())
        more = sampled_in(solve(plan, self.count, draws, self.seed.spawn(1)[0], True)[0])
        assert more is not None
        if not more.verdict.passes:
            raise JigoError(f"This needs more draws, which failed their checks: {more.verdict.complaint}.")
        run = replace(more.transitions, position=self.positions(more.values, more.verdict.divergent.shape))
        return Transitions(**{name: each[:, -draws:] for name, each in vars(run).items()})

    def positions(self, values: Mapping[Expr, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
        parts = (values[each.value].reshape(*shape, each.value.size) for each in self.joint.unknowns)
        return np.concatenate([np.empty((*shape, 0)), *parts], axis=2)

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        count, held, width = transitions.position.shape
        unknowns = [each.value for each in self.joint.unknowns]
        return dict(
            zip(unknowns, ex.unflattened(transitions.position.reshape(count * held, width), unknowns), strict=True)
        )

    def repair(self, verdict: Verdict) -> None:
        return None

    def notes(self) -> Sequence[Note]:
        return self.said


def facts_of(sampled: Sampled) -> dict[str, Any]:
    """All that a run says besides its draws, in plain values."""
    verdict, run = sampled.verdict, sampled.transitions
    statistics = {name: getattr(run, name) for name in _STATISTICS} | {"diverging": verdict.divergent}
    return {
        "name": sampled.chains.name,
        "statistics": statistics,
        **plain_repairs(sampled.repairs),
        "fault": verdict.fault and verdict.fault.value,
        "invalid": verdict.invalid,
        "complaint": verdict.complaint,
        "remedy": verdict.remedy,
    }


def plain_repairs(repairs: Sequence[Repair]) -> dict[str, list[str]]:
    return {"repairs": [each.text for each in repairs], "repair_codes": [each.code for each in repairs]}


def repairs_from(facts: Mapping[str, Any]) -> list[Repair]:
    """A file need not have codes."""
    return list(map(Repair, facts.get("repair_codes", repeat("")), facts["repairs"]))


def no_facts(shape: tuple[int, int]) -> dict[str, Any]:
    """Those of independent draws, which no sampler made."""
    statistics = {name: np.zeros(shape, kind) for name, kind in (_STATISTICS | {"diverging": bool}).items()}
    return {"name": "Saved draws", "statistics": statistics, "repairs": [], "invalid": 0, "complaint": "", "remedy": ""}


def restored(
    chains: EarlierChains, values: Mapping[Expr, np.ndarray], judged: Sequence[Expr], facts: Mapping[str, Any]
) -> SampledPart:
    """`values` covers the chains' unknowns, and the `judged` ones, to which the verdict's figures refer."""
    statistics = facts["statistics"]
    divergent, shape = statistics["diverging"], statistics["diverging"].shape
    run = Transitions(
        chains.positions(values, shape),
        ending=np.where(divergent, Ending.DIVERGED, Ending.TURNED),
        **{name: statistics[name] for name in _STATISTICS},
    )
    diagnostics = {x: diagnose(values[x].reshape(*shape, *ex.shape_of(x.axes))) for x in judged}
    fault = FaultCode(facts["fault"]) if facts.get("fault") else None
    verdict = Verdict(diagnostics, divergent, facts["invalid"], facts["complaint"], facts["remedy"], fault)
    own = {each.value: values[each.value] for each in chains.joint.unknowns}
    sampled = Sampled(chains, run, own, verdict, repairs_from(facts))
    if chains.name == BLOCK:
        from jigo.engine.block.solver import BlockPart

        return BlockPart(sampled)
    return SampledPart(sampled)
