"""Race method="gibbs" against JAGS in effective draws per second, and check that they agree.

Each runs 4 chains of 1,000 draws on all cores, and pays for its warm-up. jigo also pays for planning and
for its checks. JAGS pays neither for compiling the model nor for writing its draws, and runs both with and
without its glm module, of which the better counts. It needs Linux and the `jags` command.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

import jigo as jg

sys.path.insert(0, str(Path(__file__).parent / "race"))

import models
from race import agree
from workloads import DRAWS, PARAMETERS, columns, score, typical

CHAINS, JAGS_WARM_UP = 4, 250
BUFFER = 1 << 15  # JAGS reads its input only in whole blocks
JAGS_MODELS = {
    "radon": """model {
        mu_a ~ dnorm(0, 0.01); mu_b ~ dnorm(0, 0.01)
        sd_a ~ dnorm(0, 1) T(0,); sd_b ~ dnorm(0, 1) T(0,); sigma ~ dnorm(0, 1) T(0,)
        for (j in 1:J) { a[j] ~ dnorm(mu_a, 1 / sd_a^2); b[j] ~ dnorm(mu_b, 1 / sd_b^2) }
        for (i in 1:N) { log_radon[i] ~ dnorm(a[county[i]] + b[county[i]] * floor[i], 1 / sigma^2) }
    }""",
    "stores": """model {
        m ~ dbeta(2, 18); k ~ dlnorm(3, 1 / 1.5^2)
        for (j in 1:J) { p[j] ~ dbeta(m * k, (1 - m) * k) }
        for (i in 1:N) { buyers[i] ~ dbin(p[store[i]], visitors[i]) }
    }""",
}
KEYS = {"radon": "county", "stores": "store"}


def ours(name, data):
    def run(seed):
        start, cpu = time.perf_counter(), time.process_time()
        post = jg.fit(getattr(models, name), data, chains=CHAINS, draws=DRAWS, method="gibbs", seed=seed)
        draws = {each: post[each].draws for each in PARAMETERS[name]}
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        return score(draws, seconds) | {"cpu": cpu}

    run(0)  # compiles the sampler and the model
    return typical(run)


def r_values(values):
    return "".join(f'"{name}" <- c({", ".join(map(str, np.atleast_1d(x).tolist()))})\n' for name, x in values.items())


def theirs(name, data, glm):
    """One process for each chain, told what to do a stage at a time."""
    labels, codes = np.unique(data[KEYS[name]], return_inverse=True)
    with tempfile.TemporaryDirectory() as place, ExitStack() as stack:
        folder = Path(place)
        (folder / "model").write_text(JAGS_MODELS[name])
        (folder / "data").write_text(r_values(data | {KEYS[name]: codes + 1, "J": len(labels), "N": len(codes)}))
        processes = []
        for chain in range(CHAINS):
            (folder / f"seed{chain}").write_text(
                f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain + 1}\n'
            )
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(stack.enter_context(subprocess.Popen("jags", cwd=folder, text=True, **pipes)))

        def stage(title, *commands):
            """The clock and the processes' CPU time, once all of them are through the commands."""
            for chain, process in enumerate(processes):
                script = "\n".join([*commands, f'parameters to "{title}{{0}}"', ""]).format(chain)
                print(script + " " * BUFFER, file=process.stdin, flush=True)
            while not all((folder / f"{title}{chain}").exists() for chain in range(CHAINS)):
                if any(process.poll() is not None for process in processes):
                    sys.exit(f"JAGS stopped before it had {title}.")
                time.sleep(0.002)
            used = (int(Path(f"/proc/{each.pid}/schedstat").read_text().split()[0]) for each in processes)
            return np.array([time.perf_counter(), sum(used) / 1e9])

        setting_up = ('model in "model"', 'data in "data"', "compile", 'parameters in "seed{0}"', "initialize")
        start = stage("compiled", *["load glm"] * glm, *setting_up)
        monitors = (f"monitor {each}" for each in PARAMETERS[name])
        seconds, cpu = stage("sampled", f"update {JAGS_WARM_UP}", *monitors, f"update {DRAWS}") - start
        stage("written", *(f"coda {each}, stem({each}_{{0}}_)" for each in PARAMETERS[name]))

        def read(variable, chain):
            table = pd.read_csv(folder / f"{variable}_{chain}_chain1.txt", sep=r"\s+", header=None, usecols=[1])
            return table.to_numpy().reshape(-1, DRAWS).T

        draws = {each: np.array([read(each, chain) for chain in range(CHAINS)]) for each in PARAMETERS[name]}
    return score(draws, seconds) | {"cpu": cpu, "peer": "JAGS with glm" if glm else "JAGS"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(JAGS_MODELS))
    parser.add_argument("--data", default="", metavar="DIR", help="real tables, as NAME.csv; the rest are simulated")
    args = parser.parse_args()
    print("| Workload | Sampler | Seconds | CPU seconds | ESS | ESS/s | Ratio | Ratio in CPU time |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    wrong = []
    for name in args.workloads:
        data = columns(name, args.data)
        mine = ours(name, data) | {"peer": "jigo"}
        peer = max((theirs(name, data, glm) for glm in (False, True)), key=lambda each: each["ess_per_s"])
        wrong += [] if agree(mine, peer) else [name]
        for each in (mine, peer):
            ratios = (f"{each['ess'] / each[t] / (peer['ess'] / peer[t]):,.1f}" for t in ("seconds", "cpu"))
            print(
                f"| {name} | {each['peer']} | {each['seconds']:.2f} | {each['cpu']:.2f} | {each['ess']:,.0f} | "
                f"{each['ess_per_s']:,.0f} | {' | '.join(ratios)} |",
                flush=True,
            )
    print(f"\nDisagreements with JAGS: {', '.join(wrong) or 'none'}.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
