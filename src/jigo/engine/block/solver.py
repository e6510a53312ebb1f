"""The Gaussian block as a solver: which problems it takes, its chains, and what it keeps of a very large block."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jigo import expr as ex
from jigo.distributions import Normal
from jigo.engine.block.target import block_target
from jigo.engine.bridging import WORST_ERROR
from jigo.engine.checked import checked
from jigo.engine.faults import Fault, FaultCode, Repair
from jigo.engine.part import Budget, Part
from jigo.engine.parts import BLOCK, SampledPart, sampled_in
from jigo.engine.problem import Problem
from jigo.engine.retry import Progress
from jigo.engine.second_opinion import MOST_COMPARED
from jigo.engine.verdict import Verdict
from jigo.errors import JigoError
from jigo.expr import Axis, Expr
from jigo.limits import MOST_ELEMENTS
from jigo.model import Joint, Variable
from jigo.numerics.estimate import Estimate
from jigo.planner import Note, block_note, listed
from jigo.planner.block.division import sampled_block
from jigo.planner.block.extraction import GaussianBlock
from jigo.planner.rewrite import Declined
from jigo.samplers import Ending, Transitions
from jigo.samplers.block.annealing import annealed
from jigo.samplers.block.approximation import NoApproximation
from jigo.samplers.block.sampler import BlockDraws, BlockSampler
from jigo.samplers.block.steps import DIVERGENT

# Past MOST_ELEMENTS numbers in all the draws, the checks watch this many elements of each member in every iteration.
# Whole draws are then thinned to the second number, or to the third for each chain if that is more.
WATCHED, MOST_KEPT, FEWEST_KEPT = 500, 3 * MOST_ELEMENTS, 25


def solve(problem: Problem, budget: Budget) -> Part | Fault:
    assert problem.block
    block, plate = problem.block
    is_large = block.size * budget.chains * budget.draws > MOST_ELEMENTS
    try:
        chains = BlockChains(problem.joint, block, plate, budget.chains, problem.new_seed(), problem.progress, is_large)
    except (Declined, NoApproximation) as reason:
        return Fault(FaultCode.UNSUITED, str(reason))
    # No stand-in follows a heavy tail, so it needs a second opinion wherever one can compare tails.
    is_compared = problem.dimension <= MOST_COMPARED
    is_audited = is_large or all(x.is_plain and not (x.has_heavy_tails and is_compared) for x in block.rows)
    has_a_rival = not (is_large or any(each.distribution.rank for each in block.members))  # NUTS centres no process
    if (
        block.size * budget.chains * budget.draws > 2 * MOST_KEPT
    ):  # most would be dropped, so the checks set their number
        budget = replace(budget, draws=math.ceil(budget.draws / 2))
    watched = replace(problem, joint=chains.joint) if is_large else problem
    found = checked(watched, chains, budget, is_audited, has_a_rival=has_a_rival)
    if not is_large:
        return BlockPart(found.sampled) if isinstance(found, SampledPart) else found
    sampled = sampled_in([found if isinstance(found, Part) else found.part])  # type: ignore[list-item]
    assert sampled
    chains.joint, iterations = problem.joint, slice(chains.every - 1, chains.every * chains.kept.shape[1], chains.every)
    run = Transitions(**{name: each[:, iterations] for name, each in vars(sampled.transitions).items()})
    diagnostics = dict(zip(chains.order, sampled.verdict.diagnostics.values(), strict=True))
    verdict = replace(sampled.verdict, diagnostics=diagnostics, divergent=sampled.verdict.divergent[:, iterations])
    values = dict(
        zip(chains.order, ex.unflattened(chains.kept.reshape(-1, chains.kept.shape[2]), chains.order), strict=True)
    )
    part = BlockPart(replace(sampled, transitions=run, values=values, verdict=verdict))
    return part if isinstance(found, Part) else found._replace(part=part)


class BlockPart(SampledPart):
    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        found = sampled_block(self.joint)
        return block_integral(*found, seed) if found else super().log_integral(seed)


class BlockChains:
    """A position holds the unknowns' own values. If it `is_large`, `joint` has only the elements that are watched."""

    name = BLOCK

    def __init__(
        self,
        joint: Joint,
        block: GaussianBlock,
        plate: Axis | None,
        count: int,
        seed: np.random.SeedSequence,
        progress: Progress,
        is_large: bool = False,
    ) -> None:
        self.joint, self._block, self._plate, self._is_large, self._repairs = joint, block, plate, is_large, 0
        self.order = self._recorded = [*(each.value for each in block.rest.unknowns), *block.unknowns]
        self.sampler = BlockSampler(target := block_target(block, plate), count, seed, progress)
        self.sampler.warm_up()
        self._modes = max((len(each.proposal.components) for each in self.sampler.groups), default=0)
        self._latest: BlockDraws | None = None
        self._places = np.arange(target.values_at, target.x_at + target.size)
        self.kept, self.every = np.empty((count, 0, len(self._places))), 1
        if is_large:
            watched, places = list(block.rest.unknowns), [self._places[: target.x_at - target.values_at]]
            for member, own in zip(
                block.members, ex.unflattened(self._places[None, -target.size :], block.unknowns), strict=True
            ):
                places.append(own.ravel()[np.linspace(0, own.size - 1, min(own.size, WATCHED)).astype(int)])
                axes = (Axis("watched element", len(places[-1])),)
                watched.append(
                    Variable(
                        member.name, ex.unknown(member.name, axes), axes, Normal.unchecked(mean=ex.ZERO, sd=ex.ONE)
                    )
                )
            self.joint, self._places = Joint(tuple(watched), (), joint.factors), np.concatenate(places)
            self._recorded = [each.value for each in watched]

    @property
    def work(self) -> float:
        return self.sampler.work

    def sample(self, draws: int) -> Transitions:
        count, held, width = self.kept.shape
        if self._is_large:
            most = max(MOST_KEPT // (count * width), FEWEST_KEPT)
            if (factor := math.ceil((held + draws / self.every) / most)) > 1:
                self.kept, self.every = self.kept[:, factor - 1 :: factor].copy(), self.every * factor
        if self._latest:  # the draws so far failed a check
            self.sampler.reach_further(self._latest)
        run = self._latest = self.sampler.run(draws, self._places, self.every * self._is_large)
        if self._is_large:
            self.kept = np.concatenate([self.kept, run.snapshots], axis=1) if held else run.snapshots
        log_density, error = run.records[..., 0], run.records[..., 1]
        return Transitions(
            run.records[..., -len(self._places) :],
            log_density,
            -log_density,
            np.full(error.shape, self.sampler.kicks.sum()),
            np.zeros(error.shape, int),
            np.exp(-error),
            np.where(error > DIVERGENT, Ending.DIVERGED, Ending.TURNED),
        )

    def unknowns(self, transitions: Transitions) -> dict[Expr, np.ndarray]:
        flat = transitions.position.reshape(-1, len(self._places))
        return dict(zip(self._recorded, ex.unflattened(flat, self._recorded), strict=True))

    def repair(self, verdict: Verdict) -> Repair | None:
        if self._repairs >= (2 if verdict.needs_repair else 1) or not self.sampler.take_more_care():
            return None
        self._repairs, self.kept = self._repairs + 1, self.kept[:, :0]
        return Repair("smaller_step", "a smaller step")

    def log_integral(self, seed: np.random.SeedSequence) -> Estimate:
        return block_integral(self._block, self._plate, seed)

    def notes(self) -> Sequence[Note]:
        block, sampler, notes = self._block, self.sampler, list[Note]()
        members, others = (listed(each.name for each in part) for part in (block.members, block.rest.unknowns))
        if modes := self._modes:
            text = f"With {members} integrated out, a search of {others} found {modes} mode{'s' * (modes > 1)}."
            notes.append(Note("Search", text, code="several_modes" if modes > 1 else "one_mode"))
        text = ""
        if sampler.groups:
            accepted = np.mean([each.acceptance for each in sampler.groups])
            text += f" Metropolis-Hastings steps move {others} together with the block, and accepted {accepted:.0%}."
        if len(sampler.target.sweeps) > 1:
            text += " Its crossed factors take turns, each with the coefficients and whatever it nests in."
        if sampler.target.branches and self._plate:
            text += f" Each {self._plate.name} is accepted or rejected on its own."
        notes.append(block_note(block, text))
        if self.every > 1:
            text = (
                f"All the draws would not fit in memory, so one in {self.every} is kept. The checks used every draw of "
                f"{others}, and of {WATCHED} elements of each other unknown."
            )
            notes.append(Note("Thinning", text, code="thinned"))
        return notes


def block_integral(block: GaussianBlock, plate: Axis | None, seed: np.random.SeedSequence) -> Estimate:
    """It needs no draws, but one factor for the whole block."""
    try:
        sampler = BlockSampler(block_target(block, plate, may_split=False), 1, seed, lambda *_: None)
    except (Declined, NoApproximation) as reason:
        raise JigoError(f"The evidence cannot be computed, since {reason}. Compare the models by post.loo().") from None
    sampler.warm_up()
    found = annealed(sampler, any(each.has_heavy_tails or not each.is_plain for each in block.rows))
    if not found.error < WORST_ERROR:
        raise JigoError(
            f"The evidence cannot be estimated: the error of its log is above {WORST_ERROR}, since the {block.size:,} "
            "unknowns are too far from Normal. Compare the models by their predictions instead, with post.loo()."
        )
    return found
