"""Chooses the leapfrog's step, once the metric is fixed."""

import numpy as np

from jigo.samplers.nuts.adaptation import NEARLY_GAUSSIAN
from jigo.samplers.nuts.ensemble import Ensemble
from jigo.samplers.nuts.trajectory import MAX_DEPTH, Tuning
from jigo.samplers.transitions import Ending

ACCEPTANCE = 0.8
CAUTIOUS = (0.9, 0.95)  # the targets tried in turn while trajectories diverge
DRAWS, TRIAL = 24, 10  # of each chain: to tune a step, and to try a longer one
ROUNDS, GAIN = 3, 0.3

# A round target turns after a time of π, and a tree takes 2ᵏ - 1 steps. These steps carry trees of 3, 7,
# 15 and 31 safely past the turn. One a little shorter doubles the tree, for few more effective draws.
RUNGS = (1.17, 0.56, 0.27, 0.13)


def choose_step(ensemble: Ensemble, departure: float) -> None:
    """The step that gives the most effective draws for each gradient, where the target can bear it."""
    if not tune_step(ensemble, ACCEPTANCE, DRAWS):
        for acceptance in CAUTIOUS:
            if tune_step(ensemble, acceptance, 2 * DRAWS):
                break
        return
    chains = ensemble.chains
    step = chains[0].step
    if any(chain.step != step for chain in chains):
        return
    gaussian = departure < NEARLY_GAUSSIAN
    if not gaussian and RUNGS[1] < step < RUNGS[0]:
        _set_step(ensemble, RUNGS[1])  # trees of much the same size, with room for narrow regions
        return
    # A longer step is safe only if the dimension holds it down, rather than some tight corner.
    # A round Gaussian accepts 0.8 at a step of about 1.6 / dimension^¼.
    rung = min((rung for rung in RUNGS if rung > step), default=np.inf)
    if step > 1.25 * ensemble.size**-0.25 and rung < step * (1.65 if gaussian else 1.4):
        _set_step(ensemble, rung)
        records = ensemble.advance(TRIAL, Tuning()).records
        if records["acceptance"].mean() < (0.35 if gaussian else 0.55) or records["ending"].any():
            _set_step(ensemble, step)


def tune_step(ensemble: Ensemble, acceptance: float, draws: int) -> bool:
    """Aim the mean acceptance at a target. Returns whether that was free of divergences."""
    for _ in range(ROUNDS):
        records = ensemble.advance(draws, Tuning(MAX_DEPTH, acceptance, GAIN)).records[:, draws // 4 :]
        logs = np.log(records["step"]).mean(1)
        # A chain in a region of its own keeps its own step.
        usual = np.abs(logs - np.sort(logs)[len(logs) // 2]) < np.log(2)
        # The rate of rejection grows about as the square of the step.
        excess = (1 - records["acceptance"][usual].mean()) / (1 - acceptance)
        logs[usual] = logs[usual].mean() - np.log(min(max(excess, 0.25), 4.0)) / 2
        for chain, log in zip(ensemble.chains, logs, strict=True):
            chain.step = np.exp(log)
        if 0.5 < excess < 2.0:
            break
    return not np.any(records["ending"] == Ending.DIVERGED)


def _set_step(ensemble: Ensemble, step: float) -> None:
    for chain in ensemble.chains:
        chain.step = step
