import pytest

import jigo as jg
from jigo.reasoning import derive_prediction


@pytest.mark.parametrize("functions", [False, True])
def test_every_step_is_true_of_the_tables(worlds, functions):
    rules = set()
    for world in worlds(functions):
        for _ in range(3):
            target, given = world.groups(1, 0)
            after = [name for name in given if world.rng.random() < 0.2]
            derivation = world.graph.derive(target, given, after)
            for step in derivation.steps:
                assert world.holds(step.equation), (world.parents, derivation, step)
                assert bool(step.independences) == (step.rule == "drop")
                assert all(
                    world.is_independent(*each) and world.graph.independent(*each) for each in step.independences
                )
                rules.add(step.rule)
    assert rules == {"marginalise", "product", "Bayes", "merge", "fix", "drop", "normalise"}


def test_it_ends_in_the_graphs_factors_and_at_most_one_posterior(worlds):
    for world in worlds():
        target, given = world.groups(1, 0)
        terms = world.graph.derive(target, given).result.right.terms
        others = [t for t in terms if len(t.of) > 1 or set(t.given) != set(world.parents[t.of[0]])]
        assert len(others) <= 1 and all(term.given and set(term.given) <= set(given) for term in others)
        assert all(set(term.of) != set(target) for term in others)


def test_the_textbooks_posterior_predictive(textbook):
    derivation = textbook.derive("y", given=["x", "D"])
    assert [step.rule for step in derivation.steps] == ["marginalise", "fix", "drop", "drop"]
    assert list(map(str, derivation.assumptions)) == ["y ⊥ D | theta, x", "theta ⊥ x | D"]
    assert str(derivation.result) == "p(y | x, D) = ∫ p(y | theta, x) p(theta | D) d theta"


def test_an_informative_predictor_stays_in_the_posterior(informative_x):
    assert str(informative_x.derive("y", ["x", "D"]).result.right) == "∫ p(y | theta, x) p(theta | x, D) d theta"


@pytest.mark.parametrize(
    ("question", "result"),
    [
        (("θ", "x1"), "p(θ | x1) ∝ p(x1 | θ) p(θ)"),
        (("θ", ["x1", "x2"]), "p(θ | x1, x2) ∝ p(x2 | θ) p(x1 | θ) p(θ)"),
        (("θ", ["x1", "x2"], "x1"), "p(θ | x1, x2) ∝ p(x2 | θ) p(θ | x1)"),
        ((["x1", "x2"],), "p(x1, x2) = ∫ p(x2 | θ) p(x1 | θ) p(θ) dθ"),
        (("x2", "x1"), "p(x2 | x1) = ∫ p(x2 | θ) p(θ | x1) dθ"),
    ],
)
def test_the_formulas_of_one_parameter(question, result):
    assert str(jg.Graph({"θ": [], "x1": ["θ"], "x2": ["θ"]}).derive(*question).result) == result


def test_a_discrete_variable_is_summed():
    derivation = jg.Graph({"z": [], "y": ["z"]}, discrete="z").derive("y")
    assert str(derivation.result) == "p(y) = Σ_z p(y | z) p(z)" and r"\sum_{z}" in derivation.latex()


def test_a_factor_of_the_graph_needs_no_steps(textbook):
    derivation = textbook.derive("y", ["x", "theta"])
    assert not derivation.steps and "needs no derivation" in str(derivation)


def test_a_gibbs_conditional_is_the_full_conditional(worlds):
    for world in worlds():
        name, *rest = world.names
        direct, derived = world.graph.full_conditional(name), world.graph.derive(name, rest).result
        assert world.holds(direct)
        assert {(t.of, frozenset(t.given)) for t in derived.right.terms} == {
            (t.of, frozenset(t.given)) for t in direct.right.terms
        }


def test_predictions_of_a_hierarchy(stores):
    assert str(derive_prediction(stores).result.right) == "∫ p(y_new | rate, store_new) p(rate | y, store) d rate"
    assert str(derive_prediction(stores, new="store").result.right) == (
        "∫ p(y_new | rate_new, store_new) p(rate_new | mu, tau) p(mu, tau | y, store) d mu d tau d rate_new"
    )
    with pytest.raises(jg.JigoError, match="not a response"):
        derive_prediction(stores, "mu")


def test_a_posterior_shows_its_own_derivation(stores):
    post = jg.fit(jg.model(lambda k: jg.observe(k, jg.Poisson(jg.prior("r", jg.Gamma(2, rate=1))))), {"k": [1, 2]})
    assert str(post.derive_prediction().result) == "p(k_new | k) = ∫ p(k_new | r) p(r | k) dr"


def test_a_long_derivation_is_refused():
    chain = jg.Graph({f"x{at}": [f"x{at - 1}"] * (at > 0) for at in range(1100)})
    with pytest.raises(jg.JigoError, match="1,000 variables"):
        chain.derive("x1099")
