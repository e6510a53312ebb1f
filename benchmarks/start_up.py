"""Time to the first answer, as a whole process, against importing NumPy and scipy.special.

Each run lies between two runs of that floor, so that drift in the machine cancels. Arguments choose processes by a
word of their names.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROUNDS = 7
FILES = {
    "test.csv": "variant,visitors,buyers\nA,1000,100\nB,1000,120\n",
    "stores.csv": "store,visitors,buyers\n"
    + "".join(f"S{i},{90 + 61 * i},{8 + 5 * i + i * i % 13}\n" for i in range(12)),
    "shops.csv": "shop,days,orders\nNorth,30,41\nSouth,28,65\n",
    "heights.csv": "plot,height\n" + "".join(f"{'AB'[i % 2]},{20 + i * 7 % 11 / 4}\n" for i in range(30)),
    "page.py": """
import jigo as jg
@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))
""",
}
EXACT = FILES["page.py"] + 'fit = jg.fit(page, {"visitors": 20, "buyers": 3})\n'
TEST = 'import jigo as jg\ntest = {"variant": ["A", "B"], "visitors": [1000, 1000], "buyers": [100, 120]}\n'
COLUMNS = 'successes="buyers", trials="visitors"'
SAMPLED = """
import jigo as jg
@jg.model
def curve(x, y):
    a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
    jg.observe(y, jg.Bernoulli(logit=a + b * x + c * x * x))
print(jg.fit(curve, {"x": [0.1, 1, -1, 2, 0.5], "y": [0, 1, 0, 1, 1]}, seed=1))
"""


def script(text):
    return [sys.executable, "-c", text]


def command(line):
    return [Path(sys.executable).with_name("jigo"), *line.split()]


FLOOR = script("import numpy, scipy.special")
PROCESSES = {
    "`jigo --help`": command("--help"),
    "a script with an exact interval": script(EXACT + 'print(fit["p"].interval())'),
    "a script that prints an exact fit": script(EXACT + "print(fit)"),
    "a script with `jg.abtest`": script(TEST + f'print(jg.abtest(test, arm="variant", control="A", {COLUMNS}))'),
    "a script with `jg.rates`": script(TEST + f'print(jg.rates(test, by="variant", {COLUMNS}))'),
    "`jigo abtest`": command("abtest test.csv --arm variant --control A --successes buyers --trials visitors"),
    "`jigo rates`": command("rates test.csv --by variant --successes buyers --trials visitors"),
    "`jigo rates`, 12 groups": command("rates stores.csv --by store --successes buyers --trials visitors"),
    "`jigo counts`": command("counts shops.csv --by shop --events orders --exposure days"),
    "`jigo means`": command("means heights.csv --by plot --value height"),
    "`jigo fit`, exact": command("fit page.py test.csv"),
    "`jigo show`, exact": command("show page.jigo"),
    "a script with a small sampled model": script(SAMPLED),
}


def seconds(process, folder, **variables):
    """On the clock and on the processor, with bytecode cached as it is after an install."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def now():
        return np.array([time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])

    start = now()
    subprocess.run(process, check=True, stdout=subprocess.DEVNULL, cwd=folder, env=environment | variables)
    return now() - start


def report(name, process, folder, rounds=ROUNDS, **variables):
    floors, times = [seconds(FLOOR, folder)], []
    for _ in range(rounds):
        times.append(seconds(process, folder, **variables))
        floors.append(seconds(FLOOR, folder))
    floors = np.add(floors[:-1], floors[1:]) / 2
    clock, processor = np.median(times / floors, axis=0)
    taken, floor = np.median(times, axis=0)[0], np.median(floors, axis=0)[0]
    print(f"| {name} | {taken:.2f} | {floor:.2f} | {clock:.2f} | {processor:.2f} |", flush=True)


def is_chosen(name):
    return any(word in name for word in sys.argv[1:] or [""])


def main(folder):
    for name, text in FILES.items():
        Path(folder, name).write_text(text)
    seconds(script(EXACT + 'fit.save("page.jigo")'), folder)
    print("| Process | Seconds | Floor | Ratio | Ratio of CPU time |\n|---|--:|--:|--:|--:|")
    for name in filter(is_chosen, PROCESSES):
        seconds(PROCESSES[name], folder)  # fills the caches
        report(name, PROCESSES[name], folder)
    if is_chosen(name := "the same, first after installing"):
        report(name, script(SAMPLED), folder, 1, NUMBA_CACHE_DIR=folder, JIGO_CACHE=folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
