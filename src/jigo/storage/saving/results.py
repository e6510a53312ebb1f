"""What a fit found, in the user's terms, and a fit from that under whatever plan is made today.

The named unknowns' draws are joint, so those of any subset are right for a plan that leaves that subset
to a sampler. What a plan solves exactly is solved again, and keeps its saved draws.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jigo import expr as ex
from jigo.display import Maths, Paragraph
from jigo.engine import Part, sampled_in, solve
from jigo.errors import JigoWarning
from jigo.limits import MOST_NUMBERS
from jigo.model import BoundModel, Joint
from jigo.planner import Note, listed, make_plan
from jigo.posterior.draw_graph import DrawGraph
from jigo.posterior.model_fit import Fit, Settings
from jigo.storage.updating import Record

# What no sampler drew follows exactly from the rest. Its draws are kept too, if they are no more numbers than this.
MOST_RECOVERED = 2**21


def plain_results(fit: Fit, lean: bool = False) -> dict[str, Any]:
    """If `lean`, only a sampler's draws are kept, which is enough for this same version."""
    graph, sampled, settings = fit.graph, sampled_in(fit.parts), fit.settings
    unknowns = fit.joint.unknowns
    by_sampler = [each for each in unknowns if sampled and each.value in sampled.verdict.diagnostics]
    kept = [each for each in unknowns if sampled and each.value in sampled.values]
    if not lean and graph.count * sum(each.value.size for each in unknowns if each not in kept) <= MOST_RECOVERED:
        kept = list(unknowns)
    draws = {}
    for each in kept:
        draws[each.name] = graph.draws(each.value, each.axes).reshape(*graph.shape, *ex.shape_of(each.axes))
    sampler = None
    if sampled:
        from jigo.engine.restoring import facts_of

        notes = _plain_notes(sampled.chains.notes())
        sampler = facts_of(sampled) | {"unknowns": [each.name for each in by_sampler], "notes": notes}
    return {
        "settings": settings._asdict(),
        "seed": plain_seed(graph.seed),
        "shape": graph.shape,
        "draws": draws,
        "sampler": sampler,
        "notes": _plain_notes(fit.notes),
    }


def fit_from(bound: BoundModel, record: Record, plain: dict[str, Any]) -> Fit:
    settings, seed, (chains, count) = Settings(**plain["settings"]).checked(), seed_from(plain["seed"]), plain["shape"]
    if not 0 < chains * count <= MOST_NUMBERS:
        raise ValueError("its number of draws is impossible")
    variables = {each.name: each for each in bound.joint.unknowns}
    values = {}
    for name, draws in plain["draws"].items():
        axes, x = variables[name].axes, variables[name].value
        if draws.shape != (chains, count, *ex.shape_of(axes)):
            raise ValueError(f"the draws of {name} do not fit the model")
        values[x] = ex.align(draws.reshape(chains * count, *draws.shape[2:]), axes, x.axes)
    plan, sampler = make_plan(bound.joint, settings.method), plain["sampler"]
    for_chains = np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, 2**31 + 8))
    before = sampler["unknowns"] if sampler else []

    def saved(rest: Joint) -> Part | None:
        if not (rest.unknowns or sampler):
            return None
        if lacking := [each.name for each in rest.unknowns if each.value not in values]:
            message = f"The file has no draws of {listed(lacking)}, which this version must sample, so it does."
            warnings.warn(message, JigoWarning, stacklevel=2)
            values.clear()
            return None
        from jigo.engine.restoring import EarlierChains, no_facts, restored

        facts = sampler or no_facts((chains, count))
        earlier = EarlierChains(
            facts["name"], rest, plan.method, notes_from(facts.get("notes", ())), chains, for_chains
        )
        judged = [variables[name] for name in before if name in plain["draws"]] or rest.unknowns
        return restored(earlier, values, [each.value for each in judged], facts)

    def notes_from(notes: Sequence[dict[str, Any]]) -> list[Note]:
        return [_note_from(each, variables.get(each["about"])) for each in notes]

    parts, tried = solve(plan, chains, count, for_chains, settings.check, saved=saved)
    notes, sampled = [*plan.notes, *tried], sampled_in(parts)
    if values or not sampled:  # the explanation tells how the figures were made, not how they would be today
        notes = notes_from(plain["notes"])
        now = [each.name for each in sampled.chains.joint.unknowns] if sampled else []
        if set(now) != set(before):
            text = f"This version samples {listed(now)}. It reads those draws from the file, and solves the rest again."
            notes.append(Note("Load", text, code="loaded"))
    graph = DrawGraph(bound.joint.unknowns, seed, (chains, count), plan.rewrite, parts)
    if len(values) == len(variables):  # only the whole set is sure to be joint with what is drawn from it
        for x, draws in values.items():
            (graph.definitions_drawn if x in graph.definitions else graph.sources[x].draws)[x] = draws
    return Fit(bound, record, settings, plan, parts, notes, graph)


def plain_seed(seed: np.random.SeedSequence) -> dict[str, Any]:
    return {"entropy": np.ravel(np.array(seed.entropy, object)).tolist(), "spawn_key": seed.spawn_key}


def seed_from(plain: dict[str, Any]) -> np.random.SeedSequence:
    return np.random.SeedSequence(plain["entropy"], spawn_key=plain["spawn_key"])


def _plain_notes(notes: Sequence[Note]) -> list[dict[str, Any]]:
    return [
        {
            "step": each.step,
            "code": each.code,
            "text": each.text,
            "taken": each.taken,
            "about": None if each.about is None else each.about.detail,
            "detail": [[isinstance(block, Maths), getattr(block, "text", str(block))] for block in each.detail()],
        }
        for each in notes
        if each.code != "loaded"
    ]


def _note_from(plain: dict[str, Any], about: Any) -> Note:
    blocks = [(Maths if is_formula else Paragraph)(text) for is_formula, text in plain["detail"]]
    return Note(
        plain["step"], plain["text"], plain["taken"], lambda: blocks, about and about.value, plain.get("code", "")
    )
