"""Time to the first answer, as a whole process, against importing NumPy and scipy.special."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXACT = """
import jigo as jg
@jg.model
def page(visitors, buyers):
    jg.observe(buyers, jg.Binomial(visitors, jg.prior("p", jg.Beta(2, 18))))
print(jg.fit(page, {"visitors": 20, "buyers": 3})["p"].interval())
"""
SAMPLED = """
import jigo as jg
@jg.model
def curve(x, y):
    a, b, c = (jg.prior(name, jg.Normal(0, 2)) for name in "abc")
    jg.observe(y, jg.Bernoulli(logit=a + b * x + c * x * x))
print(jg.fit(curve, {"x": [0.1, 1, -1, 2, 0.5], "y": [0, 1, 0, 1, 1]}, seed=1))
"""


def seconds(command, repeats=7, **variables):
    """The quickest of some runs, with bytecode cached as it is after an install."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment | variables)
        times.append(time.perf_counter() - start)
    return min(times)


with tempfile.TemporaryDirectory() as folder:
    python, jigo, table = [sys.executable, "-c"], Path(sys.executable).with_name("jigo"), Path(folder, "test.csv")
    table.write_text("variant,visitors,buyers\nA,1000,100\nB,1000,120\n")
    arms = ["--arm", "variant", "--control", "A", "--successes", "buyers", "--trials", "visitors"]
    floor = seconds([*python, "import numpy, scipy.special"])
    print(f"| Process | Seconds | Ratio |\n|---|--:|--:|\n| `import numpy, scipy.special` | {floor:.2f} | 1 |")
    for name, taken in (
        ("`jigo --help`", seconds([jigo, "--help"])),
        ("a script with an exact answer", seconds([*python, EXACT])),
        ("`jigo abtest`", seconds([jigo, "abtest", table, *arms])),
        ("a script with a small sampled model", seconds([*python, SAMPLED])),
        ("the same, first after installing", seconds([*python, SAMPLED], 1, NUMBA_CACHE_DIR=folder, JIGO_CACHE=folder)),
    ):
        print(f"| {name} | {taken:.2f} | {taken / floor:.1f} |")
