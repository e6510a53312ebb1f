"""Fit the ports, check them, and race Stan. Run it as `python -m benchmarks.posteriordb FOLDER [MODEL …]`."""

import argparse
import multiprocessing
import resource
import statistics
import sys
import time
from fnmatch import fnmatchcase

import numpy as np
from arviz_stats.base import array_stats

import jigo as jg

from . import PORTS, UNWRITTEN
from .database import Database

# Among a thousand means, a right fit is this many standard errors off less than once in a thousand runs.
MOST_ERRORS = 5
LEAST_ESS = 100  # for a Monte Carlo error that can be trusted
MOST_ESS = 4000  # so that neither extra nor mirrored draws earn anything


def by_jigo(database, port):
    """A function of the seed that gives the draws and their divergences. All of that call is timed."""
    function, table = port.build(database.data(port.posterior))
    model = jg.model(function)

    def draws(seed):
        post = jg.fit(model, table, seed=seed)
        return {name: np.asarray(post[name].draws) for name in port.names}, post.divergences

    return draws


def by_stan(database, port):
    """The same for posteriordb's own program, whose compilation is not timed."""
    import stanli

    program, data = database.program(port.posterior), database.plain_data(port.posterior)
    model = stanli.Model(stan_file=str(program), data=data, fast_math=True)

    def draws(seed):
        fit = model.sample(chains=4, refresh=0, seed=seed)
        found = {name: np.reshape(fit[name], (4, -1, *np.shape(fit[name])[1:])) for name in port.names}
        return found, int(np.sum(fit.divergences))

    return draws


def warm_up():
    """Pays for the imports and the samplers' one-time compilation, on models that are not raced."""

    def effects(y):
        u = jg.prior("u", jg.Normal(0, jg.prior("sd", jg.HalfNormal(1))), per=jg.rows)
        jg.observe(y, jg.Logistic(u, 1))

    def step(y):
        jg.observe(y, jg.Logistic(5 * (sum(jg.prior(name, jg.Laplace(0, 1)) for name in "abc") ** 2 > 4), 0.1))

    for model, method in (effects, "auto"), (effects, "nuts"), (step, "auto"):
        jg.fit(jg.model(model), {"y": [4.1, 5.7]}, method=method, seed=0, check=False)


def measure(side, database, name, once, limit, sender):
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))

    def run(seed):
        start, before = time.perf_counter(), time.process_time()
        draws, divergences = sampler(seed)
        seconds, used = time.perf_counter() - start, time.process_time() - before
        draws = PORTS[name].relabel(draws)
        ess = min(MOST_ESS, *(np.min(array_stats.ess(x, chain_axis=0, draw_axis=1)) for x in draws.values()))
        figures = {"seconds": seconds, "cpu": used, "ess_per_s": ess / seconds, "ess_per_cpu": ess / used}
        return figures | {"means": means_of(draws), "is_sound": ess > LEAST_ESS and not divergences}

    try:
        sampler = side(database, PORTS[name])
        if side is by_jigo:
            warm_up()
        scores = [run(1)]
        while not once and len(scores) < 5 and sum(each["cpu"] for each in scores) < 5:
            scores.append(run(len(scores) + 1))
        sender.send(sorted(scores, key=lambda each: each["ess_per_cpu"])[len(scores) // 2])
    except Exception as error:
        sender.send(f"{type(error).__name__}: {error}")


def in_time(side, database, name, once, seconds):
    """A side's score, or else why it has none. Each has a process of its own, which can be stopped."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=measure, args=(side, database, name, once, seconds, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return f"it died, or was stopped after {seconds} CPU s"
    finally:
        process.kill()
        process.join()


def means_of(draws):
    """Each variable's means, and their Monte Carlo errors."""
    return {name: (x.mean((0, 1)), array_stats.mcse(x, chain_axis=0, draw_axis=1)) for name, x in draws.items()}


def worst_error(ours, theirs):
    """The largest gap between two sets of means, in their joint standard errors, and its variable."""
    return max(
        (float(np.max(abs(ours[x][0] - mean) / np.hypot(ours[x][1], error))), x) for x, (mean, error) in theirs.items()
    )


def print_coverage(database):
    models = database.models()
    patterns = [pattern for name, port in PORTS.items() for pattern in (name, *port.covers)]
    left = [name for name in models if not any(fnmatchcase(name, pattern) for pattern in patterns)]
    print(f"{len(models) - len(left)} of {len(models)} models are of the {len(PORTS)} kinds that are ported. The rest:")
    for name in left:
        print(f"  {name}: {UNWRITTEN.get(name, 'not yet looked at')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("models", nargs="*", default=list(PORTS))
    parser.add_argument("--stan", action="store_true", help="race posteriordb's programs, through stanli")
    parser.add_argument("--once", action="store_true", help="one seed, in place of the median of up to five")
    parser.add_argument("--timeout", type=int, default=600, help="processor seconds after which either side is stopped")
    options = parser.parse_args()
    database, ratios, failed = Database(options.folder), {}, []
    print_coverage(database)
    print(
        "\n| Model | s | CPU s | ESS/CPU s | Stan's | Ratio | By the clock | Worst mean | Notes |\n" + "|---" * 9 + "|"
    )
    for name in options.models:
        port, cells, notes = PORTS[name], [""] * 7, []
        ours = in_time(by_jigo, database, name, options.once, options.timeout)
        stan = in_time(by_stan, database, name, options.once, options.timeout) if options.stan else None
        if isinstance(stan, str):
            notes, stan = [f"Stan: {stan[:200]}"], None
        elif stan:
            cells[3] = f"{stan['ess_per_cpu']:.1f}"
        if isinstance(ours, str):
            notes.append(ours[:400])
            failed.append(name)
        else:
            cells[:3] = f"{ours['seconds']:.2f}", f"{ours['cpu']:.2f}", f"{ours['ess_per_cpu']:.0f}"
            if stan:
                ratios[name] = ours["ess_per_cpu"] / stan["ess_per_cpu"]
                cells[4:6] = f"{ratios[name]:.1f}", f"{ours['ess_per_s'] / stan['ess_per_s']:.1f}"
            reference = means_of(database.reference(port.posterior, port.names))
            # Stan's own draws serve where there is no reference, if they are of the same posterior and are sound.
            if theirs := reference or (stan and not port.departs and stan["is_sound"] and stan["means"]):
                errors, variable = worst_error(ours["means"], theirs)
                cells[6] = f"{errors:.1f} ({variable}, {'reference' if reference else 'Stan'})"
                if not errors < MOST_ERRORS:
                    notes.append("WRONG")
                    failed.append(name)
        print(f"| {name} | {' | '.join(cells)} | {'; '.join(notes)} |", flush=True)
    if ratios:
        worst = min(ratios, key=ratios.get)
        overall = statistics.geometric_mean(ratios.values())
        print(f"\nBoth finished {len(ratios)}: geometric mean {overall:.1f}, least {ratios[worst]:.2f} ({worst}).")
    print(f"Wrong, refused or stopped: {', '.join(failed) or 'none'}.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
