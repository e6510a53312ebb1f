"""Seconds of CPU and peak memory for every feature, at three sizes: features.py [SUBJECT | SUBJECT:TEXT …].

A subject (see subjects/) is a fit and the calls after it, in one new process: the small column has the first imports.
TEXT picks the calls that contain it. Memory is the peak above the start of a call, as Linux reports it.
"""

import contextlib
import re
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from subjects import SUBJECTS, split
from subjects.inputs import Names

# For ten times the input: the most growth that passes, and the seconds and megabytes under which it is noise.
MOST_GROWTH, FEW_SECONDS, FEW_MEGABYTES = 15, 0.3, 100
PRESENTS = re.compile(r"summary|plot|save|report")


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
    calls = split(script)
    calls = [call for call in calls if text in call or re.match(r"\w+ = ", call) or call is calls[0]]
    sizes = (min(100, size // 4), size, 10 * size)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        columns = [[measure(call, names) for call in calls] for names in (Names(n, subject) for n in sizes)]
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
