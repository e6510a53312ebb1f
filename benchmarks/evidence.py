"""The log evidence of each workload: its error, and its cost beside the fit's, in processor time."""

import argparse
import sys
import time
from pathlib import Path

import jigo as jg

sys.path.insert(0, str(Path(__file__).parent / "race"))
import models
from workloads import PARAMETERS, columns


def timed(job, *arguments, **options):
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def row(name, folder):
    model, data = getattr(models, name), columns(name, folder)
    for seed in (0, 1):  # the first pays for imports and compilation
        post, fitting = timed(jg.fit, model, data, seed=seed)
        try:
            evidence, cost = timed(post.log_evidence)
        except jg.JigoError as error:
            return [name, "refused: an improper prior" if "improper" in str(error) else str(error), *[""] * 5]
    figures = f"{evidence:,.3f}", f"{evidence.error:.2g}", f"{fitting:.3f}", f"{cost:.3f}", f"{cost / fitting:.2f}"
    return [name, evidence.method, *figures]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(PARAMETERS))
    parser.add_argument("--data", default="", metavar="DIR", help="a folder of tables, in place of simulated ones")
    arguments = parser.parse_args()
    print("| Workload | Method | Log evidence | Error | Fit, s | Evidence, s | Ratio |\n|---|---|--:|--:|--:|--:|--:|")
    for name in arguments.workloads:
        print(f"| {' | '.join(row(name, arguments.data))} |", flush=True)


if __name__ == "__main__":
    main()
