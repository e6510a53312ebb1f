import datetime as dt
import html
import re

import numpy as np
import pytest
from scipy import stats

import jigo as jg
from jigo.display.plots.figure import Plot

SALES = {"price": [4, 5, 6, 7, 8, 9], "orders": [61.25, 50.25, 41.25, 30.25, 31.25, 22.25]}


def lines(figure):
    return {each.get_label(): each.get_data() for each in figure.axes[0].lines}


@pytest.fixture(scope="module")
def experiment():
    arms = {"arm": ["A", "<i>B"], "n": 1000, "k": [100, 120]}
    return jg.abtest(arms, arm="arm", control="A", successes="k", trials="n", prior="Beta(1, 1)", seed=1)


def test_lifts(experiment):
    [axes] = experiment.plot().axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["<i>B"]
    assert axes.texts[0].get_text() == "beats control: 92.3%\nis best: 92.3%"
    areas = [np.trapezoid(-each.get_ydata(), each.get_xdata()) for each in axes.lines[:2]]
    assert areas[1] / sum(areas) == pytest.approx(0.92318, abs=0.005)


def test_the_report_of_a_test_leads_with_its_reading(experiment, tmp_path):
    experiment.report(tmp_path / "test.html")
    answer, rest = (tmp_path / "test.html").read_text(encoding="utf-8").split("<h2>", 1)
    assert html.escape(experiment.reading) in answer and "<i>" not in answer + rest
    assert "rate ~ Beta(1, 1)" in rest and "sizes fit their planned shares" in rest


def test_one_rate_and_its_updates():
    first = jg.rates({"k": 3, "n": 20}, successes="k", trials="n", prior="Beta(2, 2)")
    x, y = lines(first.plot())["posterior"]
    assert y == pytest.approx(stats.beta.pdf(x, 5, 19))
    medians = lines(first.update({"k": 1, "n": 10}).plot(earlier=[first]))["median"][1]
    assert medians == pytest.approx(stats.beta.median([5, 6], [19, 28]))


def test_many_arms_show_the_highest_and_the_lowest():
    arms = {"arm": range(33), "y": [10 + each / 10 for each in range(33)], "se": 0.1}
    axes = jg.abtest(arms, arm="arm", control=0, value="y", se="se", seed=1).plot().axes[0]
    names = [each.get_text() for each in axes.get_yticklabels()]
    assert names == [*map(str, range(32, 20, -1)), "⋮ 8 more", *map(str, range(12, 0, -1))]
    assert axes.get_ylim()[0] > 24


def test_shrinkage_of_groups():
    rates = jg.rates({"shop": ["a", "b"], "k": [1, 30], "n": [20, 100]}, successes="k", trials="n", by="shop")
    assert lines(rates.plot(kind="shrinkage"))["raw"][0] == pytest.approx([0.3, 0.05])


def test_a_regression_shows_its_rows_but_its_report_does_not(tmp_path, monkeypatch):
    fit = jg.regress("orders ~ log(price)", SALES, seed=1)
    drawn = lines(fit.plot())
    x, y = drawn["expected"]
    assert y == pytest.approx(np.polyval(np.polyfit(np.log(SALES["price"]), SALES["orders"], 1), np.log(x)), abs=1)
    assert list(drawn["data"][1]) == SALES["orders"]
    saved = []
    monkeypatch.setattr(Plot, "svg", lambda figure, *_, **__: saved.append(lines(figure)) or b"")
    fit.report(tmp_path / "fit.html")
    assert "expected" in saved[0] and not any("data" in each for each in saved)
    assert not re.search(r"\b(61|50|41|30|31|22)\.25\b", (tmp_path / "fit.html").read_text(encoding="utf-8"))


def test_bands_along_dates():
    days = [dt.date(2024, 1, 1 + 3 * each) for each in range(6)]
    figure = jg.regress("orders ~ day", {"day": days, "orders": SALES["orders"]}, seed=1).plot()
    assert figure.axes[0].format_xdata(lines(figure)["expected"][0][0]).startswith("2024-01-01")


def test_a_report_of_a_long_table_names_no_python(tmp_path):
    ads = jg.rates({"ad": range(40), "k": range(40), "n": 100}, successes="k", trials="n", by="ad", pool=False)
    ads.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "of 40 groups." in page
    assert "to_frame" not in page
    assert ".to_frame() or --csv" in str(ads)
