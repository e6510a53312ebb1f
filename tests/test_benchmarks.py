"""The feature benchmark names every public function, method and command. Nothing is timed here."""

import inspect
import re
import runpy
from pathlib import Path

import pytest

import jigo as jg
from jigo.cli.arguments import COMMANDS

FOLDER = Path(__file__).parents[1] / "benchmarks" / "subjects"
SUBJECTS = runpy.run_path(str(FOLDER / "__init__.py"))
CALLS = [call for _, _, script in SUBJECTS["SUBJECTS"].values() for call in SUBJECTS["split"](script)]
TEXT = "\n".join([*CALLS, (FOLDER / "inputs.py").read_text()])
# What calls give back, and users never build.
RESULTS = [jg.Analysis, jg.Decision, jg.Fits, jg.Model, jg.Posterior, jg.Prediction, jg.Quantity, jg.Simulation]


def test_every_call_is_python():
    for call in CALLS:
        compile(call, "call", "exec")


def test_every_public_function_and_family_is_measured():
    errors = [jg.JigoError, jg.ConvergenceError, jg.JigoWarning]
    names = {name for name in jg.__all__ if getattr(jg, name) not in [*RESULTS, *errors, jg.Distribution]}
    assert names - set(re.findall(r"jg\.(\w+)", TEXT)) == set()


@pytest.mark.parametrize("result", [*RESULTS, jg.Graph, jg.MarkovChain])
def test_every_method_of_a_result_is_measured(result):
    methods = {name for name, each in vars(result).items() if inspect.isfunction(each) and name[0] != "_"}
    hooks = {"apply", "html"}  # called by the operators, and by a notebook
    assert methods - hooks - set(re.findall(r"\.(\w+)\(", TEXT)) == set()


def test_every_command_is_measured():
    assert set(COMMANDS) == set(re.findall(r'jigo\("([\w-]+)', TEXT))
