"""The gauntlet's score, and each model's processor time. Run it as `python -m benchmarks.gauntlet`."""

import argparse
import signal
import sys

import numpy as np

from . import CASES, trial, truth_of
from .cases import Trial

MOST_SECONDS = 5


def limited(name, seed, seconds):
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return trial(name, seed)
    except KeyboardInterrupt:
        if signal.getitimer(signal.ITIMER_PROF)[0] or not seconds:
            raise
        return Trial(seconds, [], f"stopped after {seconds:g} s")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--timeout", type=float, default=0, help="processor seconds after which a fit is given up")
    arguments = parser.parse_args()
    trial("exponential_decay", 0)  # pays for the imports
    print("| Model | Longest fit, s | Grid error, sds | Worst error, mcse | Faults |\n|---|--:|--:|--:|---|")
    failed, errors = {"wrong": 0, "refused": 0, "slow": 0}, {"means": [], "tail probabilities": []}
    for name in arguments.models:
        grid_error = max(truth.error for truth in truth_of(name).values())
        trials = [limited(name, seed, arguments.timeout) for seed in range(1, arguments.seeds + 1)]
        comparisons = [each for one in trials for each in one.comparisons]
        faults = [
            f"seed {seed}: {one.refusal[:110] or max(one.wrong, key=lambda each: abs(each.z))}"
            for seed, one in enumerate(trials, 1)
            if one.refusal or one.wrong
        ]
        seconds, worst = max(one.seconds for one in trials), max((abs(each.z) for each in comparisons), default=np.nan)
        print(f"| {name} | {seconds:.2f} | {grid_error:.0e} | {worst:.1f} | {'; '.join(faults)} |", flush=True)
        failed["wrong"] += any(one.wrong for one in trials)
        failed["refused"] += any(one.refusal for one in trials)
        failed["slow"] += seconds > MOST_SECONDS
        for each in comparisons:
            if each.is_sampled:
                errors["tail probabilities" if each.is_tail else "means"].append(each.z)
    print(f"\nOf {len(arguments.models)} models: {', '.join(f'{count} {fault}' for fault, count in failed.items())}.")
    for kind, z in errors.items():
        if z:
            print(f"{len(z):,} {kind}: {np.mean(np.abs(z) < 1.96):.1%} within 1.96 mcse, where 95% is right.")
    sys.exit(any(failed.values()))


if __name__ == "__main__":
    main()
