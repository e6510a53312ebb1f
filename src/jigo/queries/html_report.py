"""What a report says: the answer, the plots, the priors, the method and the checks, and nothing of single rows."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import numpy as np

from jigo.display import Block, Maths, Paragraph
from jigo.display.page import write_page
from jigo.display.plots import Panel, panels
from jigo.errors import JigoError
from jigo.posterior.chain_fit import ChainFit
from jigo.posterior.model_fit import Fit
from jigo.posterior.plots import quantity_kinds
from jigo.posterior.results import Results
from jigo.posterior.summary import Summary
from jigo.queries.explain.explanation import explain_chains, explain_steps
from jigo.queries.explain.shrinkage import shrinkage
from jigo.queries.plots import MOST_PANELS, pooled_names, shared_names, trace_panels
from jigo.queries.predict.predictive_check import check

# The spread of fewer rows would give them away, and replicating more would take longer than the fit.
_CHECKED_ROWS, _REPLICATES = range(10, 100_001), 400
_MOST_UNKNOWNS = 2000


def report_fit(post: Results, fit: Fit | ChainFit, path: str | os.PathLike) -> None:
    names, (title, notes) = shared_names(post), post.about
    hidden = [name for name in post if name not in names]
    left_out = [f"Left out, since a report holds nothing of single rows: {', '.join(hidden)}."] * bool(hidden)
    answer = Summary([post[name].marginals for name in names], 0.95, notes=[*notes, *left_out])
    pictures = [
        each for name in names[:MOST_PANELS] for each in panels(quantity_kinds(post[name].marginals), None, name)
    ]
    priors: list[Block] = []
    if isinstance(fit, Fit):
        pictures += [shrinkage(fit, name).panel() for name in pooled_names(fit) if name in names]
        priors += [Maths(str(each)) for each in fit.bound.model.statements if each.kind == "prior"]
    write_report(post, fit, path, title, [], [answer], pictures, priors)


def write_report(
    post: Results,
    fit: Fit | ChainFit,
    path: str | os.PathLike,
    title: str,
    lead: Sequence[Block],
    answer: Sequence[Block],
    pictures: Sequence[Panel],
    priors: Sequence[Block],
    checks: Sequence[Block] = (),
) -> None:
    sections = {
        "": answer,
        "Plots": pictures,
        "Priors": priors,
        "Method": [explain_chains(fit) if isinstance(fit, ChainFit) else explain_steps(fit)],
        "Checks": [*checks, *_checks(post, fit)],
    }
    write_page(path, title, lead, sections)  # type: ignore[arg-type]


def _checks(post: Results, fit: Fit | ChainFit) -> Iterator[Block | Panel]:
    yield from map(Paragraph, post.about[1])
    if post.graph.has_sampler:
        yield from trace_panels(post, shared_names(post))[:2]
    if isinstance(fit, ChainFit):
        return

    def sd(values: np.ndarray) -> float:
        return values.std()

    for observation in fit.bound.joint.observations:
        name, rows = observation.name, observation.axes[0].size
        if fit.bound.digests is not None:
            yield Paragraph(f"No predictive check of {name}: only statistics of the rows were kept.")
        elif rows not in _CHECKED_ROWS or name in fit.bound.layout.outcomes:
            yield Paragraph(
                f"No predictive check of {name}: the model sees {rows:,} of its values, and a report checks "
                "10 to 100,000 numbers."
            )
        elif sum(each.size for each in observation.parents) > _MOST_UNKNOWNS:
            yield Paragraph(f"No predictive check of {name}: with over {_MOST_UNKNOWNS:,} unknowns, it would be slow.")
        else:
            try:
                yield check(fit, sd, name, by=None, draws=_REPLICATES, seed=0, rows=None).panel()
            except JigoError as error:
                yield Paragraph(f"No predictive check of {name}: {error}")
