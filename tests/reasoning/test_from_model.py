import pytest

import jigo as jg

Z = jg.Normal(0, 1)


def test_nodes_and_plates(stores):
    graph = jg.Graph.of(stores)
    assert graph.parents == {"store": [], "mu": [], "tau": [], "rate": ["mu", "tau"], "y": ["rate", "store"]}
    assert graph.plates == {"row": ["store", "y"], "store": ["rate"]}


def test_a_future_row(stores):
    assert jg.Graph.of(stores, future=True).parents["y_new"] == ["rate", "store_new"]
    graph = jg.Graph.of(stores, new="store")
    assert graph.parents["y_new"] == ["rate_new", "store_new"]
    assert graph.independent("y_new", "y", ["mu", "tau"]) and not graph.independent("y_new", "y")
    with pytest.raises(jg.JigoError, match="no plate 'shop'"):
        jg.Graph.of(stores, new="shop")


def test_a_future_row_has_its_own_noise_and_may_meet_an_old_team():
    @jg.model
    def match(home, away, y):
        skill = jg.prior("skill", Z, per=jg.plate("team", home, away))
        jg.observe(y, jg.Normal(skill[home] - skill[away] + jg.prior("luck", Z, per=jg.rows), 1))

    parents = set(jg.Graph.of(match, new="team").parents["y_new"])
    assert parents == {"skill", "skill_new", "luck_new", "home_new", "away_new"}


def test_a_flat_prior_has_no_new_member():
    model = jg.model(lambda g, y: jg.observe(y, jg.Normal(jg.prior("a", jg.Flat(), per=g)[g], 1)))
    with pytest.raises(jg.JigoError, match="no population"):
        jg.Graph.of(model, new="g")


def test_a_factor_is_an_observed_child():
    @jg.model
    def tied():
        a, b, _ = (jg.prior(name, Z) for name in "abc")
        jg.factor("close", -((a - b) ** 2))

    graph = jg.Graph.of(tied)
    answer = graph.independent("a", "b")
    assert not answer and "close is a factor" in str(answer) and graph.independent("a", "c")
    assert str(graph.derive("a").result) == "p(a | close) ∝ ∫ p(close | a, b) p(b) p(a) db"
    assert not graph.check("p(a, b) = p(a) p(b)") and graph.check("p(a, c) = p(a) p(c)")


def test_a_derived_quantity_is_a_deterministic_node():
    @jg.model
    def m(y, z):
        total = jg.derived("total", jg.prior("a", Z) + jg.prior("b", Z))
        jg.observe(y, jg.Normal(total, 1))
        jg.observe(z, jg.Normal(2 * total, 1))

    graph = jg.Graph.of(m)
    assert graph.parents["z"] == ["total"] and graph.markov_blanket("a") == ["b", "y", "z"]
    assert graph.independent("y", "z", "total") and graph.independent("y", "z", ["a", "b"])
    assert not graph.independent("a", "b", "total")
    assert "total" not in str(graph.derive("y"))
    with pytest.raises(jg.JigoError, match="function of its parents"):
        graph.full_conditional("total")


def test_predictors_have_no_law_and_summaries_of_data_are_constants():
    @jg.model
    def m(x, w, y):
        jg.observe(y, jg.Normal(jg.prior("b", jg.Normal(y.mean(), 1)) * (x - x.mean()) + w, 1))

    graph = jg.Graph.of(m)
    assert graph.parents["b"] == [] and graph.independent("b", "x") and not graph.independent("b", "x", "y")
    for call in (
        lambda: graph.derive("x"),
        lambda: graph.independent("x", "w"),
        lambda: graph.check("p(x) = p(x | b)"),
    ):
        with pytest.raises(jg.JigoError, match="predictor"):
            call()


def test_a_discrete_unknown_that_indexes_another():
    @jg.model
    def mixture(y):
        k = jg.plate("k", 2)
        mu = jg.prior("mu", Z, per=k)
        z = jg.prior("z", jg.Categorical(jg.prior("w", jg.Dirichlet([1, 1]), per=k)), per=jg.rows)
        jg.observe(y, jg.Normal(mu[z], 1))

    graph = jg.Graph.of(mixture, future=True)
    assert graph.parents["y"] == ["mu", "z"] and not graph.independent("mu[0]", "mu[1]", "y")
    assert graph.independent("z[0]", "z[1]", ["w", "mu", "y"])
    assert (
        str(graph.derive("y_new", "y").result.right)
        == "Σ_z_new ∫ p(y_new | mu, z_new) p(z_new | w) p(mu, w | y) d mu dw"
    )


def test_a_claim_cannot_be_rid_of_a_predictor_by_leaving_it_out():
    graph = jg.Graph.of(jg.model(lambda x, y: jg.observe(y, jg.Normal(jg.prior("b", Z) * x, 1))))
    with pytest.raises(jg.JigoError, match="depends on the predictor 'x'"):
        graph.check("p(y | x) = p(y)")
    assert graph.check("p(b | y) ∝ p(y | b) p(b)") and graph.check("p(b | y, x) ∝ p(y | b, x) p(b)")


def test_a_new_state_has_a_new_county():
    @jg.model
    def nested(state, county, y):
        a = jg.prior("a", jg.Normal(jg.prior("s", Z, per=state)[state.per(county)], 1), per=county)
        jg.observe(y, jg.Normal(a[county], 1))

    assert "s_new" in jg.Graph.of(nested, new="state").parents["a_new"]
    assert "s" in jg.Graph.of(nested, new="county").parents["a_new"]
