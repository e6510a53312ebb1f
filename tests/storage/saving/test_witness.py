"""A release that would misread a file refuses it."""

import pytest

import jigo as jg
from jigo.statistics import statements


@jg.model
def plane(x, z, y):
    jg.observe(y, jg.Normal(jg.prior("a", jg.Normal(0, 1)) * x + jg.prior("b", jg.Normal(0, 1)) * z, 1))


def test_statistics_that_a_release_takes_in_another_order(tmp_path, monkeypatch):
    post, path = jg.fit(plane, {"x": [1, 2, 3, 4, 5], "z": [0, 1, 0, 1, 1], "y": [1, 3, 2, 5, 4]}), tmp_path / "f.jigo"
    post.save(path)
    assert jg.load(path)["a"].mean() == pytest.approx(post["a"].mean())
    as_sum = statements.as_sum
    monkeypatch.setattr(statements, "as_sum", lambda x: (as_sum(x)[0], as_sum(x)[1][::-1]))
    with pytest.raises(jg.JigoError, match="reads the file's model or data differently"):
        jg.load(path)


def test_a_limit_that_is_no_number_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(jg.JigoError, match="limit is None"):
        jg.load(tmp_path / "f.jigo", limit=None)
