"""jigo beside GrowthBook's statistics under flat priors: the source of the figures in tests/analyses/experiments.

pip install pydantic pytest && pip install --no-deps gbstats==0.8.0     # it asks for an old NumPy, and needs none
python benchmarks/growthbook.py
"""

import runpy
from pathlib import Path

from gbstats.bayesian.tests import EffectBayesianABTest
from gbstats.models import statistics as gb

import jigo as jg

CASES = {
    "conversions": {"successes": "bought"},
    "means": {"value": "spend"},
    "ratios": {"value": "spend", "denominator": "orders"},
    "a covariate": {"value": "minutes", "covariates": "before"},
}
COLUMNS = "lift", "lift_lower", "lift_upper", "chance_beats_control", "expected_loss"


def statistic(rows, successes=None, value=None, denominator=None, covariates=None):
    def mean(name):
        return gb.SampleMeanStatistic(n=len(rows), sum=rows[name].sum(), sum_squares=rows[name] @ rows[name])

    if successes:
        return gb.ProportionStatistic(n=len(rows), sum=rows[successes].sum())
    if denominator:
        return gb.RatioStatistic(len(rows), mean(value), mean(denominator), rows[value] @ rows[denominator])
    if covariates:
        return gb.RegressionAdjustedStatistic(
            len(rows), mean(value), mean(covariates), rows[value] @ rows[covariates], 0
        )
    return mean(value)


def main():
    simulated = runpy.run_path(str(Path(__file__).parents[1] / "tests/analyses/experiments/conftest.py"))["_users"]
    users = simulated(200_000, lifts=(0, 0.02))
    print(f"| Metric | By | {' | '.join(COLUMNS)} |\n" + "|---" * 7 + "|")
    for name, options in CASES.items():
        a, b = (statistic(rows, **options) for _, rows in users.groupby("arm"))
        if "covariates" in options:
            a.theta = b.theta = gb.compute_theta(a, b)
        theirs = EffectBayesianABTest(a, b).compute_result()
        ours = jg.abtest(users, arm="arm", control="A", seed=0, **options).to_dict()["table"][1]
        sides = {"gbstats": [theirs.expected, *theirs.ci, theirs.chance_to_win, theirs.risk[1]]}
        for side, figures in (sides | {"jigo": map(ours.get, COLUMNS)}).items():
            print(f"| {name} | {side} | {' | '.join(f'{x:.5g}' for x in figures)} |")


if __name__ == "__main__":
    main()
