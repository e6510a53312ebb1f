import subprocess
import sys

import pytest

import jigo as jg


def test_factorisation_and_blanket(textbook):
    assert str(textbook.factorisation()) == "p(theta, D, x, y) = p(y | x, theta) p(x) p(D | theta) p(theta)"
    assert textbook.markov_blanket("x") == ["theta", "y"]
    assert str(textbook.full_conditional("x")) == "p(x | theta, y) ∝ p(y | x, theta) p(x)"


@pytest.mark.parametrize("functions", [False, True])
def test_they_are_true_of_the_tables(worlds, functions):
    for world in worlds(functions):
        assert world.holds(world.graph.factorisation())
        name, *rest = [name for name in world.names if name not in world.functions]
        blanket = world.graph.markov_blanket(name)
        assert world.is_independent([name], set(rest) - set(blanket), blanket)
        assert world.holds(world.graph.full_conditional(name))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: jg.Graph({"a": ["c"], "b": ["a"], "c": ["b"], "d": []}), "cycle: 'a' → 'b' → 'c' → 'a'"),
        (lambda g: jg.Graph({"a": ["a"]}), "cycle: 'a' → 'a'"),
        (lambda g: jg.Graph({"a": ["b"]}), "no variable 'b', which 'a' has as a parent"),
        (lambda g: jg.Graph({"a": [], "b": ["a", "a"]}), "'a' is repeated"),
        (lambda g: jg.Graph({1: []}), "by name"),
        (lambda g: jg.Graph({"a": 3}), "by name"),
        (lambda g: jg.Graph({}), "dict of each"),
        (lambda g: jg.Graph([("a", "b")]), "dict of each"),
        (lambda g: jg.Graph({"a": []}, observed="b"), "no variable 'b'"),
        (lambda g: jg.Graph({"a": []}, plates={"i": ["b"]}), "no variable 'b'"),
        (lambda g: jg.Graph(dict.fromkeys(map(str, range(20_001)), ())), "20,000 nodes"),
        (lambda g: jg.Graph.of(print), "@jg.model"),
        (lambda g: g.independent("thata", "x"), "Did you mean 'theta'"),
        (lambda g: g.independent("x", "x"), "both sides"),
        (lambda g: g.independent("x", []), "at least one"),
        (lambda g: g.independent("x", "y", given="y"), "both sides"),
        (lambda g: g.derive("y", given=["x", "y"]), "'y' is in the target and in given="),
        (lambda g: g.derive("y", given=["x", "x"]), "repeated"),
        (lambda g: g.derive("y[1]"), "in no plate"),
        (lambda g: g.draw("graph.jpg"), r"\.svg"),
    ],
)
def test_bad_input(textbook, call, message):
    with pytest.raises(jg.JigoError, match=message):
        call(textbook)


def test_importing_jigo_loads_none_of_the_graphs_libraries():
    code = "import sys, jigo; jigo.Graph; assert not {'networkx', 'lark', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
