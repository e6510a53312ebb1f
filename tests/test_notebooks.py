"""The tutorials in a real Jupyter kernel, with rich output, plots, progress and an interrupt."""

import re
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

TUTORIALS = sorted(Path(__file__).parents[1].glob("docs/tutorials/*.md"))
CELL = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MODEL = """
import numpy as np, jigo as jg
@jg.model
def curve(x, y):
    a, b, c = (jg.prior(name, jg.Normal(0, 1)) for name in "abc")
    jg.observe(y, jg.Poisson(log_rate=a + b * x + c * x * x))
def rows(n):
    return {"x": np.linspace(-1, 1, n), "y": np.arange(n) % 5}
"""


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """Gives `run(code)`, which returns a cell's status and messages. It interrupts at the first output `until`."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    manager, client = start_new_kernel(cwd=tmp_path)

    def run(code, until=None):
        messages = []

        def hear(message):
            nonlocal until
            messages.append(message["content"])
            if until and until in messages[-1].get("text", ""):
                until = manager.interrupt_kernel()

        return client.execute_interactive(code, output_hook=hear, timeout=600)["content"], messages

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def shown(messages):
    return [kind for each in messages for kind in each.get("data", ())]


def test_tables_and_plots_show_once_each(kernel):
    assert kernel(MODEL + "post = jg.fit(curve, rows(30), seed=1)")[0]["status"] == "ok"
    for cell in "post", "post.explain()", "post.loo()", 'jg.rates({"k": [3], "n": [9]}, successes="k", trials="n")':
        assert shown(kernel(cell)[1]).count("text/html") == 1
    for cell in "post.plot()", "import matplotlib.pyplot as plt; plt.close(plt.figure()); post.plot('a')":
        assert shown(kernel(cell)[1]).count("image/png") == 1


def test_a_long_fit_shows_progress_and_can_be_interrupted(kernel):
    kernel(MODEL)
    reply, _ = kernel('jg.fit(curve, rows(200_000), method="nuts", draws=1_000_000)', until="sampling [")
    assert reply["ename"] == "KeyboardInterrupt"
    assert (
        kernel("import threading; assert not any('jigo' in x.name for x in threading.enumerate())")[0]["status"] == "ok"
    )
    assert kernel("jg.fit(curve, rows(30), seed=1)")[0]["status"] == "ok"


@pytest.mark.long
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial(kernel, page):
    for cell in CELL.findall(page.read_text(encoding="utf-8")):
        reply, messages = kernel(cell)
        assert reply["status"] == "ok", reply
        assert ("image/png" in shown(messages)) >= bool(re.search(r"^\S.*\.plot\([^()]*\)\n\Z", cell, re.MULTILINE))
