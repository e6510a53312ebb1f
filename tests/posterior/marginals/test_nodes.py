import numpy as np
import pytest

import jigo as jg
from jigo.posterior.marginals import nodes
from jigo.posterior.marginals.closed_forms import closed_form, unknowns_in
from jigo.posterior.marginals.mixing import plain


@jg.model
def by_rows(g, y, se):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(1))), per=g)
    jg.observe(y, jg.Normal(a[g], se * jg.prior("sigma", jg.HalfNormal(1))))


def fits():
    rng = np.random.default_rng(0)
    g, se = rng.permutation(np.arange(300) % 100), rng.uniform(0.5, 2, 300)
    data = {"g": g, "y": rng.normal(rng.normal(size=100)[g], se), "se": se}
    return [jg.fit(by_rows, data, seed=1)["a"], jg.means(data, value="y", by="g", seed=1).estimate]


@pytest.mark.parametrize("most_work", [0, np.inf], ids=["compiled", "numpy"])
def test_kept_sums_and_narrowed_labels_change_nothing(most_work, monkeypatch):
    monkeypatch.setattr(nodes, "MOST_WORK_IN_NUMPY", most_work)
    for whole in fits():
        for some in whole[7], whole[[90, 3, 41]], whole:
            graph, axes = some.marginals.graph, some.marginals.value.axes
            family = closed_form(graph.resolved(some.marginals.value.expr), graph)
            rule = graph.part_of(unknowns_in(family)).nodes
            for points in rule.points[::4], rule.points[1::4]:
                found, expected = nodes.at_nodes(family, axes, rule, points), plain(family, rule.values(points), axes)
                np.testing.assert_allclose([found.loc, found.scale], [expected.loc, expected.scale], 1e-9, 1e-12)
