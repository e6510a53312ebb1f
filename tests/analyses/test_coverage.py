"""On data drawn from an analysis's own priors, its 90% intervals hold the truth 90% of the time."""

import numpy as np
import pytest
from scipy import stats

import jigo as jg

RUNS = 80
GROUPS = {"g": list("abcd"), "y": [4, 9, 6, 15], "n": [40, 60, 30, 90]}
DAYS = {"g": list("ab") * 4, "y": [4, 9, 6, 15, 3, 12, 0, 8]}
ARMS = {"arm": "g", "control": "a"}
CASES = {
    "rates": (jg.rates, GROUPS, {"successes": "y", "trials": "n", "by": "g"}),
    "counts": (jg.counts, GROUPS, {"events": "y", "exposure": "n", "by": "g"}),
    "overdispersed": (jg.counts, DAYS, {"events": "y", "by": "g"}),
    "errors": (jg.means, GROUPS, {"value": "y", "se": "n", "by": "g"}),
    "means": (jg.means, DAYS, {"value": "y", "by": "g"}),
    "conversions": (jg.abtest, GROUPS, {"successes": "y", "trials": "n", **ARMS}),
    "revenue": (jg.abtest, DAYS, {"value": "y", **ARMS}),
}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_coverage(case):
    analysis, rows, options = CASES[case]
    found, covered = analysis(rows, **options, seed=0), 0
    model, name = found.posterior.model, found.estimate.name
    design = {column: values for column, values in found.data.items() if column not in model.responses}
    simulated = jg.simulate(model, design, draws=RUNS, seed=0)
    for run in range(RUNS):
        table = simulated.table(run)
        if case == "revenue":  # an arm with no buyers has no average order
            table["average_order"] = np.where(table["buyers"] > 0, table["average_order"], np.nan)
        lower, upper = jg.fit(model, table, seed=run)[name]["a"].interval(0.9)
        covered += lower <= simulated[name].draws[0, run, 0] <= upper
    print(case, covered / RUNS)
    assert stats.binomtest(int(covered), RUNS, 0.9).pvalue > 0.001
