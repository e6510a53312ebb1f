"""Seconds of CPU and peak memory for every feature, at three sizes: features.py [SUBJECT | SUBJECT:TEXT …].

A subject is a fit and the calls that follow it, in one new process, so the small column includes first imports.
TEXT picks the calls that contain it. Memory is the peak above the start of a call, as Linux reports it.
"""

import contextlib
import io
import re
import shlex
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import jigo as jg

# For ten times the input: the most growth that passes, and the seconds and megabytes under which it is noise.
MOST_GROWTH, FEW_SECONDS, FEW_MEGABYTES = 15, 0.3, 100
PRESENTS = re.compile(r"summary|plot|save|report")


def rates(g, trials, wins):
    jg.observe(wins, jg.Binomial(trials, jg.prior("a", jg.Beta(1, 1), per=g)[g]))


def hierarchy(g, x, y):
    a = jg.prior("a", jg.Normal(jg.prior("mu", jg.Normal(0, 5)), jg.prior("tau", jg.HalfNormal(1))), per=g)
    jg.observe(y, jg.Normal(a[g] + jg.prior("b", jg.Normal(0, 2)) * x, jg.prior("sigma", jg.HalfNormal(1))))


def counts(x, z, k):
    a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
    jg.observe(k, jg.NegativeBinomial(mean=jg.exp(a + b * x + c * z), dispersion=jg.prior("d", jg.LogNormal(1, 1))))


def rate(trials, wins):
    jg.observe(wins, jg.Binomial(trials, jg.prior("a", jg.Beta(1, 1))))


FIT = """str(post.summary()); post.summary().to_dict(); str(post.explain()); a.interval(); a.hpd(); a.mode()
a.estimate("absolute"); jg.prob(a > 0.2); a.draws; new.mean(); new.sd(); new.interval(); new.sum().interval()
new.variance_split(); post.predict(data).summary().to_dict(); post.log_predictive(data); post.check(np.std)
post.log_evidence(); post.loo(); post.sensitivity(); post.derive_prediction()
post.update(table(20, 1), seed=1); post.plot().png(); post.report("r.html"); post.save("f.jigo"); jg.load("f.jigo")
post.to_arviz(); jg.simulate(model, data, seed=1); str(jg.plan(model, data))"""
PEAKS = "; post.map(); post.mle(); post.bic()"  # a hierarchy has none
PLATE = "; a.chance_best(); a.ranks()"
ANALYSIS = 'str(post); post.to_dict(); post.code(); post.plot().png(); post.report("r.html"); post.save("f.jigo")'
COLUMNS = "--successes wins --trials trials"

# Each subject's large size, what that counts, and its calls. The first call is the fit.
SUBJECTS = {
    "exact": (500, "rows", f"post = fit(rates); {FIT}{PEAKS}{PLATE}"),
    "hierarchy": (1200, "rows", f'post = fit(hierarchy); {FIT}{PLATE}; post.shrinkage("a")'),
    "sampled": (400, "rows", f"post = fit(counts); {FIT}{PEAKS}; post.normality(); post.bayes_factor(a > 1)"),
    "rates": (2000, "rows", f'post = jg.rates(data, successes="wins", trials="trials", by="g"); {ANALYSIS}'),
    "counts": (2000, "rows", f'post = jg.counts(data, events="k", by="g"); {ANALYSIS}'),
    "means": (2000, "rows", f'post = jg.means(data, value="y", by="g"); {ANALYSIS}'),
    "abtest": (10_000, "rows", f'post = jg.abtest(data, arm="arm", control="A", value="y"); {ANALYSIS}'),
    "regress": (1000, "rows", f'post = jg.regress("y ~ x + (1 | g)", data); {ANALYSIS}; post.predict(data)'),
    "choices": (
        1000,
        "rows",
        """post = fit(rate); other = fit(rates); jg.bayes_factor(post, other); jg.compare(dict(a=post, b=other))
        jg.model_average(dict(a=post, b=other)); jg.decide(utility=other["a"]); jg.fit_each(model, data, by="g")
        jg.prior_from_past(data, successes="wins", trials="trials"); jg.prior_from_range(jg.Beta, 0.05, 0.2)
        jg.prior_from_mean(jg.Beta, 0.1, n); jg.proportion_interval(data["wins"], 50); jg.rate_interval(data["k"])
        jg.mean_interval(data["y"]); jg.Gamma(2 + data["k"], rate=1).hpd(); jg.Beta(2, 3).sample(100 * n)""",
    ),
    "chains": (
        1000,
        "draws",
        """jg.metropolis(lambda x: -x * x, 0.0, draws=n, seed=1, check=False)
        jg.gibbs({"x": lambda s: jg.Normal(0, 1)}, {"x": 0}, draws=n, seed=1, check=False)
        jg.risk(lambda m: jg.Normal(m, 1), np.median, at=0, size=25, simulations=n)
        jg.bayes_risk(lambda p: jg.Binomial(n // 10, p), lambda x: 10 * x / n, jg.Beta(1, 1))
        jg.coverage(lambda p: jg.Binomial(n, p), lambda x: jg.proportion_interval(x, n, "wilson"), 0.1)
        jg.calibrate(jg.model(rate), {"trials": 20}, simulations=max(n // 100, 20), seed=1)""",
    ),
    "graphs": (
        40,
        "nodes",
        """graph = jg.Graph({f"v{i}": [f"v{i - 1}"][:i] for i in range(n)}); graph.independent("v0", "v9", ["v5"])
        graph.derive("v9", given=["v0"]); chain = jg.MarkovChain(np.random.default_rng(0).dirichlet(np.ones(n), n))
        chain.stationary_distribution(); chain.after(1000, 0)""",
    ),
    "commands": (
        2000,
        "rows",
        f"""jigo("rates t.csv {COLUMNS} --by g --save f.jigo"); jigo("show f.jigo --json"); jigo("predict f.jigo t.csv")
        jigo("update f.jigo more.csv"); jigo("counts t.csv --events k"); jigo("means t.csv --value y --by arm")
        jigo("abtest t.csv --arm arm --control A {COLUMNS}"); jigo("regress 'y ~ x' t.csv"); jigo("fit m.py t.csv")
        jigo("derive 'a -> b' a --given b")""",
    ),
}


def table(size, seed=0):
    """About 20 rows for each group."""
    rng, groups = np.random.default_rng([size, seed]), max(size // 20, 4)
    g, (x, z, noise) = np.arange(size) % groups, rng.normal(size=(3, size))
    effect = rng.normal(0, 0.5, groups)[g]
    wins, k = rng.binomial(50, 1 / (1 + np.exp(1.5 - effect))), rng.poisson(np.exp(1 + 0.3 * x + effect))
    arm = np.where(rng.random(size) < 0.5, "A", "B")
    y, trials = 3 + effect + x + noise, np.full(size, 50)
    return {"g": g, "x": x, "z": z, "y": y, "trials": trials, "wins": wins, "k": k, "arm": arm}


def jigo(line):
    from jigo.cli import main

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as told:
        if main(shlex.split(line)):
            raise jg.JigoError(told.getvalue())


class Names(dict):
    """What the calls can name. `new` is a fresh prediction each time, so that no call rides on another's draws."""

    def __init__(self, size):
        super().__init__(globals(), n=size, data=table(size), fit=self.fit)
        for path, columns in ("t.csv", self["data"]), ("more.csv", table(20, 1)):
            rows = np.column_stack(list(columns.values()))
            np.savetxt(path, rows, "%s", ",", header=",".join(columns), comments="")
        Path("m.py").write_text(
            "import jigo as jg\n@jg.model\ndef m(k): jg.observe(k, jg.Poisson(jg.prior('a', jg.Gamma(1, rate=1))))"
        )

    def fit(self, function):
        model = jg.model(function)
        self.setdefault("model", model)
        return jg.fit(model, self["data"], seed=1)

    def __missing__(self, name):
        if name == "new":
            return self["post"].predict(self["data"], seed=1)[self["model"].responses[0]]
        if name == "a":
            return self["post"]["a"]
        raise KeyError(name)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(call, names):
    """Seconds and megabytes, or the error that stopped it."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = megabytes("VmRSS"), time.process_time()
    try:
        exec(call, names)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:70]}"
    return time.process_time() - start, max(megabytes("VmHWM") - before, 0)


def marks(call, results, fits):
    if errors := [each for each in results if isinstance(each, str)]:
        return errors[:1]
    found, (_, large, larger) = [], results
    for at, (what, floor) in enumerate([("time", FEW_SECONDS), ("memory", FEW_MEGABYTES)]):
        if larger[at] > max(MOST_GROWTH * max(large[at], floor / 10), floor):
            found.append(f"**{what} grows over {MOST_GROWTH}-fold**")
    limits = [1 if isinstance(fit, str) else max(1, fit[0]) for fit in fits]
    if PRESENTS.search(call) and any(own[0] > limit for own, limit in zip(results, limits, strict=True)):
        found.append("**slower than its fit**")
    return found


def run(choice):
    subject, _, text = choice.partition(":")
    size, unit, script = SUBJECTS[subject]
    calls = [call.strip() for call in re.split("[;\n]", script)]
    calls = [call for call in calls if text in call or re.match(r"\w+ = ", call) or call is calls[0]]
    sizes = (min(100, size // 4), size, 10 * size)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        columns = [[measure(call, names) for call in calls] for names in map(Names, sizes)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    lines = [f"| **{subject}** | {' | '.join(f'**{each:,} {unit}**' for each in sizes)} | |"]
    for call, results in zip(calls, rows, strict=True):
        cells = ["–" if isinstance(each, str) else "{:.2f} s, {:.0f} MB".format(*each) for each in results]
        row = [f"`{call}`", *cells, "; ".join(marks(call, results, rows[0]))]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |")
    return "\n".join(lines)


if __name__ == "__main__":
    print("| call | small | large | ten times that | |\n|---|--:|--:|--:|---|")
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        for lines in pool.map(run, sys.argv[1:] or SUBJECTS):
            print(lines, flush=True)
