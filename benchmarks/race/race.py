"""Race jigo against Stan and PyMC in effective draws per second, and check that they agree."""

import argparse
import json
import statistics
import subprocess
import sys

import models
import numpy as np
from workloads import DRAWS, FIRST, HELD_OUT, HERE, PARAMETERS, STRUCTURED, clock, columns, score, typical

import jigo as jg

PEERS = {"diag_e": "stan_peer.py", "dense_e": "stan_peer.py", "diag": "pymc_peer.py", "low_rank": "pymc_peer.py"}
# The peer that won each workload when they were raced on the real tables.
FASTEST = {
    **dict.fromkeys(("conversion", "kidiq", "diamonds", "dugongs", "clicks"), "dense_e"),
    **dict.fromkeys(("poverty", "articles", "football"), "dense_e"),
    **dict.fromkeys(("schools", "radon", "seeds", "irt", "election"), "diag_e"),
    **dict.fromkeys(("wells", "orders", "mixture", "wages", "tumours", "parties"), "low_rank"),
    **dict.fromkeys(("stores", "exams", "salaries"), "diag"),
    **dict.fromkeys(STRUCTURED, "diag_e"),
}


def ours(name, data, method):
    """Timed from the call of `fit` to holding every draw, so planning and checks count."""

    def run(seed):
        start = clock()
        post = jg.fit(getattr(models, name), data, chains=4, draws=DRAWS, method=method, seed=seed)
        draws = {each: post[each].draws for each in PARAMETERS[name]}
        return score(draws, clock() - start)

    return typical(run)


def theirs(name, option, folder):
    command = [sys.executable, HERE / PEERS[option], name, option, folder]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def agree(a, b):
    """Whether every quartile is the same within five standard errors, which are about one IQR/√ESS each."""
    first, second = np.array(a["quartiles"]), np.array(b["quartiles"])
    error = (second[2] - second[0]) * np.sqrt(sum(1 / min(each["ess"], 2 * DRAWS) for each in (a, b)))
    return bool(np.all(np.abs(first - second) < 5 * error))


def warm_up():
    """Pay for imports and the samplers' one-time compilation, on a model that is not raced."""

    @jg.model
    def m(y):
        jg.observe(y, jg.Logistic(sum(jg.prior(name, jg.Laplace(0, 1)) for name in "abc"), 1))

    jg.fit(m, {"y": [0.1, 0.7]}, seed=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--held-out", action="store_true", help="race the eight held-out workloads, not the first 14")
    parser.add_argument("--structured", action="store_true", help="race the five with processes, against Stan alone")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--data", default="", metavar="DIR", help="real tables, as NAME.csv; the rest are simulated")
    parser.add_argument("--all-peers", action="store_true", help="race all four peers, not only the usual winner")
    args = parser.parse_args()
    warm_up()
    print("| Workload | jigo, s | jigo, ESS/s | Fastest peer | Its ESS/s | Ratio |\n|---|--:|--:|---|--:|--:|")
    ratios, wrong = {}, []
    for name in args.workloads or (HELD_OUT if args.held_out else STRUCTURED if args.structured else FIRST):
        mine = ours(name, columns(name, args.data), args.method)
        options = [each for each in PEERS if name not in STRUCTURED or PEERS[each] == "stan_peer.py"]
        peers = [theirs(name, option, args.data) for option in (options if args.all_peers else [FASTEST[name]])]
        peer = max(peers, key=lambda each: each["ess_per_s"])
        ratios[name] = mine["ess_per_s"] / peer["ess_per_s"]
        wrong += [] if agree(mine, peer) else [name]
        print(
            f"| {name} | {mine['seconds']:.3f} | {mine['ess_per_s']:,.0f} | {peer['peer']} | "
            f"{peer['ess_per_s']:,.0f} | {ratios[name]:.1f} |",
            flush=True,
        )
    print(f"\nGeometric mean {statistics.geometric_mean(ratios.values()):.1f}, least {min(ratios.values()):.1f}.")
    print(f"Disagreements with the peer: {', '.join(wrong) or 'none'}.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
