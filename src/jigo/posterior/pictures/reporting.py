"""What a report says: the answer, the plots, the priors, the method and the checks, and nothing of single rows."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import numpy as np

from jigo.display import Block, Formula, Paragraph
from jigo.display.page import write_page
from jigo.display.plots import Panel, panels
from jigo.errors import JigoError
from jigo.posterior.chains import ChainPosterior
from jigo.posterior.explaining.explanation import explanation
from jigo.posterior.pictures.fits import MOST_PANELS, pooled_names, shared_names, shrinkage_panel, trace_panels
from jigo.posterior.pictures.predictions import check_panel
from jigo.posterior.pictures.quantities import quantity_kinds
from jigo.posterior.posterior import Posterior
from jigo.posterior.summary import Summary

# The spread of fewer rows would give them away, and replicating more would take longer than the fit.
_CHECKED_ROWS, _REPLICATES = range(10, 100_001), 400
_MOST_UNKNOWNS = 2000


def report_fit(post: Posterior, path: str | os.PathLike) -> None:
    names, (title, notes) = shared_names(post), post._about()
    hidden = [name for name in post if name not in names]
    left_out = [f"Left out, since a report holds nothing of single rows: {', '.join(hidden)}."] * bool(hidden)
    answer = Summary([post[name] for name in names], 0.95, notes=[*notes, *left_out])
    pictures = [each for name in names[:MOST_PANELS] for each in panels(quantity_kinds(post[name]), None, name)]
    priors: list[Block] = []
    if not isinstance(post, ChainPosterior):
        pictures += [shrinkage_panel(post.shrinkage(name)) for name in pooled_names(post) if name in names]
        priors += [Formula(str(each)) for each in post.model.statements if each.kind == "prior"]
    write_report(post, path, title, [], [answer], pictures, priors)


def write_report(
    post: Posterior,
    path: str | os.PathLike,
    title: str,
    lead: Sequence[Block],
    answer: Sequence[Block],
    pictures: Sequence[Panel],
    priors: Sequence[Block],
    checks: Sequence[Block] = (),
) -> None:
    # Without the posterior, an explanation has no worked sums and no table of groups.
    method = (
        post.explain() if isinstance(post, ChainPosterior) else explanation(post._bound, post._plan, post._solution)
    )
    sections = {
        "": answer,
        "Plots": pictures,
        "Priors": priors,
        "Method": [method],
        "Checks": [*checks, *_checks(post)],
    }
    write_page(path, title, lead, sections)  # type: ignore[arg-type]


def _checks(post: Posterior) -> Iterator[Block | Panel]:
    yield from map(Paragraph, post._about()[1])
    if post._world.has_sampler:
        yield from trace_panels(post, shared_names(post))[:2]
    if isinstance(post, ChainPosterior):
        return

    def sd(values: np.ndarray) -> float:
        return values.std()

    for observation in post._bound.joint.observations:
        name, rows = observation.name, observation.axes[0].size
        if post._bound.digests is not None:
            yield Paragraph(f"No predictive check of {name}: only statistics of the rows were kept.")
        elif rows not in _CHECKED_ROWS or name in post._bound.layout.outcomes:
            yield Paragraph(
                f"No predictive check of {name}: the model sees {rows:,} of its values, and a report checks "
                "10 to 100,000 numbers."
            )
        elif sum(each.size for each in observation.parents) > _MOST_UNKNOWNS:
            yield Paragraph(f"No predictive check of {name}: with over {_MOST_UNKNOWNS:,} unknowns, it would be slow.")
        else:
            try:
                yield check_panel(post.check(sd, name, draws=_REPLICATES, seed=0))
            except JigoError as error:
                yield Paragraph(f"No predictive check of {name}: {error}")
