"""What a first answer leaves unimported, in the processes that benchmarks/start_up.py times."""

import gc
import os
import re
import runpy
import subprocess
from pathlib import Path

import pytest

import jigo as jg

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "start_up.py"))
PROCESSES, EXACT, script = (BENCHMARK[name] for name in ("PROCESSES", "EXACT", "script"))
NEVER = {
    *("duckdb", "pyarrow", "pandas", "narwhals", "psutil", "wcwidth", "matplotlib", "networkx"),
    *("scipy.integrate", "scipy.linalg", "scipy.optimize", "scipy.stats", "numba.np.linalg"),
    *("jigo.reasoning", "jigo.queries.large_sample", "jigo.queries.loo", "jigo.queries.evidence"),
}
# lazy_loader and pkgutil import a module by a call that -X importtime does not list, where -v does.
IMPORTED = re.compile(r"^import '([\w.]+)'", re.MULTILINE)


def run(process, folder, **variables):
    return subprocess.run(process, cwd=folder, env=os.environ | variables, check=True, capture_output=True, text=True)


@pytest.fixture(scope="module")
def imports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start_up")
    for name, text in BENCHMARK["FILES"].items():
        (folder / name).write_text(text)
    run(script(EXACT + 'fit.save("page.jigo")'), folder)
    return lambda name: set(IMPORTED.findall(run(PROCESSES[name], folder, PYTHONVERBOSE="1").stderr))


@pytest.mark.parametrize("name", [name for name in PROCESSES if "help" not in name and "sampled" not in name])
def test_an_exact_answer_imports_nothing_heavy(name, imports):
    found = imports(name)
    assert "jigo.api.posterior" in found
    assert not found & {*NEVER, "numba"}
    if "exact" in name or "abtest" in name:
        assert not found & {"llvmlite", "jigo.numerics.quadrature.solving"}


def test_cached_samplers_load_without_the_compilers_registries(imports):
    name = "a script with a small sampled model"
    imports(name)  # fills the caches
    assert "numba" in (found := imports(name))
    assert not found & NEVER


def test_a_posterior_pickles_in_a_script_that_has_only_fitted(tmp_path):
    printed = run(script(EXACT + 'import pickle; print(pickle.loads(pickle.dumps(fit))["p"].mean())'), tmp_path).stdout
    assert float(printed) == pytest.approx(5 / 40)


def test_a_model_pickles_in_a_script_that_has_only_declared_it(tmp_path):
    text = 'import pickle, jigo as jg; m = jg.model(lambda: jg.derived("b", jg.exp(jg.prior("a", jg.Normal(0, 1)))))'
    assert "exp(a)" in run(script(f"{text}; print(pickle.loads(pickle.dumps(m)))"), tmp_path).stdout


def test_a_saved_analysis_opens_before_its_kind_is_imported(tmp_path):
    analysis = jg.rates({"won": [3], "of": [20]}, successes="won", trials="of")
    analysis.save(tmp_path / "a.jigo")
    assert run(script('import jigo as jg; print(jg.load("a.jigo").kind)'), tmp_path).stdout == "rates\n"


@pytest.mark.parametrize("is_collecting", [True, False])
def test_a_late_import_leaves_the_collector_as_it_was(is_collecting):
    try:
        (gc.enable if is_collecting else gc.disable)()
        assert jg.__getattr__("Beta") is jg.Beta
        assert not hasattr(jg, "nothing")
        assert gc.isenabled() == is_collecting
    finally:
        gc.enable()
