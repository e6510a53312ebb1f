import networkx as nx

import jigo as jg


def test_every_verdict_matches_the_tables(worlds):
    verdicts = []
    for world in worlds():
        for _ in range(4):
            question = world.groups(1, 1, 0)
            answer = world.graph.independent(*question)
            assert bool(answer) == world.is_independent(*question), (world.parents, question)
            assert ("holds" in str(answer)) == bool(answer)
            verdicts.append(bool(answer))
    assert 0.1 < sum(verdicts) / len(verdicts) < 0.9


def test_an_open_path_is_a_simple_path_that_is_open(worlds):
    for world in worlds():
        left, right, given = world.groups(1, 1, 0)
        if path := world.graph.independent(left, right, given).path:
            dag = nx.DiGraph((parent, name) for name, parents in world.parents.items() for parent in parents)
            assert path[0] in left and path[-1] in right and nx.is_simple_path(dag.to_undirected(), path)
            for a, b, c in zip(path, path[1:], path[2:], strict=False):
                is_collider = dag.has_edge(a, b) and dag.has_edge(c, b)
                assert ({b, *nx.descendants(dag, b)} & set(given)) if is_collider else b not in given


def test_with_deterministic_nodes_every_yes_is_true(worlds):
    gained = 0
    for world in worlds(functions=True):
        for _ in range(4):
            question = world.groups(1, 1, 0)
            if answer := world.graph.independent(*question):
                assert world.is_independent(*question) and "holds" in str(answer)
                gained += not jg.Graph(world.parents).independent(*question)
    assert gained > 10


def test_the_reasons(textbook):
    assert "y ← theta → D    theta is given" in str(textbook.independent("y", "D", given="theta"))
    assert "theta → y ← x    y is a collider with nothing given" in str(textbook.independent("theta", "x"))
    assert "y is a collider, and is given" in str(textbook.independent("theta", "x", given="y"))
    below = jg.Graph({"a": [], "b": [], "c": ["a", "b"], "d": ["c"], "e": []})
    assert "its descendant d is given" in str(below.independent("a", "b", given="d"))
    assert "No path" in str(below.independent("a", "e"))


def test_a_function_of_what_is_given_blocks():
    parents = {"a": [], "f": ["a"], "x": ["f"], "y": ["f"]}
    assert not jg.Graph(parents).independent("x", "y", given="a")
    answer = jg.Graph(parents, deterministic="f").independent("x", "y", given="a")
    assert answer and "f is determined by what is given" in str(answer)
