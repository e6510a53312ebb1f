"""Geweke's (2004) test: two ways of drawing unknowns and data together must agree.

Marginal-conditional draws take the unknowns from the prior, and use no sampler. Successive-conditional
ones alternate the sampler's own transition given the data with a new draw of the data given the unknowns.

A sampler is compiled and tuned for its data, so the data ranges over a few simulated tables yₘ, in the
joint q(θ, m) ∝ p(θ) p(yₘ | θ) / p(yₘ). Its θ | m is still the posterior, and prior draws need only weights.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

import jigo as jg
from jigo import expr as ex
from jigo.engine import ladder, sampled_in
from jigo.engine.block.solver import BlockChains
from jigo.engine.gibbs.alternating import AlternatingChains
from jigo.engine.parts import SampledPart
from jigo.engine.solvers.independence import IndependenceChains
from jigo.engine.solvers.nuts import KernelChains
from jigo.engine.solvers.tempering import TemperedChains
from jigo.model import Joint
from jigo.planner import Density
from jigo.planner.coordinates import positions_of
from jigo.posterior.draw_graph import DrawGraph
from jigo.samplers import Nuts

pytestmark = pytest.mark.long

TABLES, CHAINS, STEPS, PRIOR_DRAWS = 2, 32, 50, 40_000
FALSE_ALARM = 1e-4  # of each test


def geweke(prior, log_likelihoods, transition, rng):
    """A p-value for all test functions together.

    A state maps names to draws. `log_likelihoods(state)` is shaped (table, draw), and `transition(m, state, wanted)`
    moves at least the wanted draws once, given table m.
    """
    heights = log_likelihoods(prior)
    log_evidence = special.logsumexp(heights, axis=1, keepdims=True)
    joint = np.exp(heights - log_evidence) / TABLES
    weights = joint.sum(0)

    def quantities(state, heights):
        return np.column_stack([*(each.reshape(len(each), -1) for each in state.values()), *heights]).round(9)

    reference = quantities(prior, heights)
    order = np.argsort(reference, axis=0)
    levels = np.take_along_axis(reference, order, 0).T
    shares = np.vstack([np.zeros(order.shape[1]), np.cumsum(weights[order], axis=0)]).T

    def test_functions(values):
        """Each quantity's centre and spread, on the scale of its own distribution function, and so bounded."""
        u = np.column_stack(
            [
                (share[np.searchsorted(level, x, "left")] + share[np.searchsorted(level, x, "right")]) / 2
                for level, share, x in zip(levels, shares, values.T, strict=True)
                if level[0] < level[-1]
            ]
        )
        return np.hstack([u, (u - 0.5) ** 2])

    marginal = test_functions(reference)
    expected = weights @ marginal
    variance = weights**2 @ (marginal - expected) ** 2

    # The chains start in the joint and are independent, so their means need no burn-in and no autocorrelation time.
    starts = rng.choice(len(weights), CHAINS, p=weights)
    state, visited = {name: each[starts] for name, each in prior.items()}, []
    for _ in range(STEPS):
        heights = log_likelihoods(state)
        visited.append(quantities(state, heights))
        tables = (heights - log_evidence + rng.gumbel(size=heights.shape)).argmax(0)
        moved = [transition(m, state, tables == m) for m in range(TABLES)]
        state = {name: np.array([each[name] for each in moved])[tables, np.arange(CHAINS)] for name in state}
    assert np.any(np.array(visited) != visited[0], axis=(0, 2)).all(), "a chain that never moves would pass"
    means = test_functions(np.concatenate(visited)).reshape(STEPS, CHAINS, -1).mean(0)
    t = (means.mean(0) - expected) / np.sqrt(means.var(0, ddof=1) / CHAINS + variance + 1e-20)
    return 2 * len(t) * stats.t.sf(np.abs(t).max(), CHAINS - 1)


def noise_at(proposal, positions):
    start = np.linalg.solve(proposal.root, (positions - proposal.mean).T).T
    rows = zip(start, positions, strict=True)
    return np.array([optimize.fsolve(lambda z, x: proposal.place(z[None])[0][0] - x, z, (x,)) for z, x in rows])


def place(chains, values):
    """Stand each warmed-up chain at its own values of the unknowns."""
    if isinstance(chains, TemperedChains):
        # The other levels keep their own states, which are independent of this one.
        whole, sampler = chains._whole, chains.sampler
        positions = whole.positions(values)
        positions += whole.is_discrete * np.random.default_rng(0).random(positions.shape)
        sampler.states[:, -1] = sampler._moved(positions, 1.0, 0)
        return
    if isinstance(chains, BlockChains):
        block, chains._latest = chains._block, None  # so that it does not adapt to the test's own draws
        thetas = positions_of(Density(block.rest), {}, values)
        xs = np.hstack([values[x].reshape(CHAINS, -1) for x in block.unknowns])
        for chain, theta, x in zip(chains.sampler.chains, thetas, xs, strict=True):
            chain.put(theta)
            chain.x[:] = x
        return
    if isinstance(chains, KernelChains | IndependenceChains):
        assert getattr(chains, "_warp", None) is None
        positions = chains.compiled.positions(values)
        if isinstance(chains, IndependenceChains):
            pairs = chains.sampler
            noise = noise_at(pairs.proposal, positions)
            for end, sign in enumerate([1, -1]):
                points, log_q = pairs.proposal.place(sign * noise)
                heights = chains.compiled.log_densities(points)
                pairs._pairs[:, end] = np.column_stack([points, heights, heights - log_q])
        elif isinstance(chains.sampler, Nuts):
            for chain, position in zip(chains.sampler.chains, positions, strict=True):
                assert np.isfinite(chain.move_to(position))
        else:
            heights = chains.compiled.log_densities(positions)
            for walker, position, height in zip(chains.sampler.walkers, positions, heights, strict=True):
                walker.position, walker.log_density = position.copy(), height
        return
    is_mixed, density = isinstance(chains, AlternatingChains), chains._density
    free = density.split(positions_of(density, chains._centring if is_mixed else {}, values)) if density.free else {}
    known = values | free | density.values_at(values | free)
    states = np.hstack([known[x].reshape(CHAINS, -1) for x in chains._assembly.state])
    for chain, state in zip(chains._nuts.chains if is_mixed else chains._sweeps.chains, states, strict=True):
        (chain.sweeper if is_mixed else chain).state[:] = state
        if is_mixed:
            assert np.isfinite(chain.move_to(state[: chain.size]))


def values_of(joint, state):
    return {each.value: ex.align(state[each.name], each.axes, each.value.axes) for each in joint.unknowns}


def geweke_on_model(model, design, method):
    rng = np.random.default_rng(0)
    simulation = jg.simulate(model, design, draws=PRIOR_DRAWS, seed=rng)
    fits = [
        jg.fit(model, simulation.table(m), seed=rng, chains=CHAINS, draws=8, method=method, check=False)
        for m in range(TABLES)
    ]
    joints = [each.fit.joint for each in fits]
    likelihoods = [Joint((), each.observations, each.factors).log_density() for each in joints]

    def log_likelihoods(state):
        with np.errstate(all="ignore"):
            heights = [
                ex.evaluate(x, values_of(joint, state), ()) for x, joint in zip(likelihoods, joints, strict=True)
            ]
        return np.where(np.isnan(heights), -np.inf, heights)

    def transition(m, state, wanted):
        """The sampler moves what the plan left to it, and the rest is drawn given that, as in a fit."""
        parts = fits[m].fit.parts
        if sampled := sampled_in(parts):
            # Chains that have another table may be impossible under this one, so they idle at the fit's last draw.
            chains, values = sampled.chains, values_of(sampled.chains.joint, state)
            idle = {x: each[7::8] for x, each in sampled.values.items()}
            place(chains, {x: np.where(wanted, values[x].T, idle[x].T).T for x in values})
            moved = SampledPart(replace(sampled, values=chains.unknowns(chains.sample(1))))
            moved.shape = CHAINS, 1
            parts = [moved if part.shape else part for part in parts]
        seed = np.random.SeedSequence(rng.integers(2**63))
        graph = DrawGraph(joints[m].unknowns, seed, (CHAINS, 1), fits[m].fit.plan.rewrite, parts)
        return {each.name: graph.draws(each.value, each.axes) for each in joints[m].unknowns}

    prior = {each.name: np.asarray(simulation[each.name].draws[0], float) for each in joints[0].unknowns}
    return geweke(prior, log_likelihoods, transition, rng)


def test_transitions_keep_the_joint(case, method):
    assert geweke_on_model(*case, method) > FALSE_ALARM


@pytest.mark.long
def test_tempering_keeps_the_joint(case, monkeypatch):
    monkeypatch.setattr(ladder, "LADDER", ladder.LADDER[-1:])
    assert geweke_on_model(*case, "auto") > FALSE_ALARM


def test_a_planted_bias_is_caught(planted):
    assert geweke_on_model(*planted) < FALSE_ALARM


def test_an_asymmetric_proposal_keeps_the_joint_only_with_its_hastings_term(hastings):
    is_corrected, proposal = hastings
    rng = np.random.default_rng(0)
    rates = rng.gamma(2, size=PRIOR_DRAWS)
    counts = rng.poisson(rates[:TABLES])

    def transition(m, state, wanted):
        def log_density(x):
            return (1 + counts[m]) * np.log(x) - 2 * x

        moved = jg.metropolis(log_density, None, proposal, starts=state["x"], draws=1, burn_in=0, seed=rng, check=False)
        return {"x": moved["x"].draws[:, 0]}

    p = geweke({"x": rates}, lambda state: stats.poisson.logpmf(counts[:, None], state["x"]), transition, rng)
    assert (p > FALSE_ALARM) == is_corrected
