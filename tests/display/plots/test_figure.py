import io
import itertools
import subprocess
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import ndimage, stats

import jigo as jg
from jigo.display import plots
from jigo.display.text import shortened


def test_labels_stay_text_and_japanese_has_glyphs_whatever_the_users_settings():
    labels = ["東京", r"$\frac$", "<b>", "a\nb"]
    with matplotlib.rc_context({"text.usetex": True, "font.family": "serif"}), warnings.catch_warnings():
        warnings.simplefilter("error")  # a missing glyph is a warning
        before = dict(dict.items(matplotlib.rcParams))
        figure = plots.plot(plots.pulls("価格 $x$", labels, np.arange(4.0), -np.arange(4.0)))
        figure.savefig(file := io.BytesIO(), format="svg")
        assert dict(dict.items(matplotlib.rcParams)) == before
    for text in ["東京", r"$\frac$", "&lt;b&gt;", r"a\nb", "価格 $x$"]:
        assert f">{text}</text>" in file.getvalue().decode()


def test_a_notebook_gets_a_picture_without_pyplot_and_nothing_else_loads_matplotlib():
    code = (
        "import sys, jigo as jg; jg.fit; d = jg.Beta(2, 3); assert 'matplotlib' not in sys.modules;"
        "assert d.plot()._repr_png_()[0].startswith(b'\\x89PNG'); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("width", [4.9, 6.4])
def test_every_label_is_on_the_figure_and_clear_of_the_others(width):
    names, quantiles = ["東京都渋谷区の店舗 第18号", "W" * 40], np.outer(plots.LEVELS, [1e-4, 2e-4])
    curve = np.linspace(-1, 1, 9), np.ones(9)
    figure = plots.plot(
        plots.intervals("a", names, {"one": quantiles, "two": quantiles}),
        plots.lifts("b", "", ["A", "Shorter form"], [curve] * 2, quantiles, ["beats control: 99.3%"] * 2, True),
        plots.traces("c", np.random.default_rng(0).normal(123_456, 1, (4, 50))),
        plots.over_updates("d", ["Monday", "Tuesday"], "batch", quantiles),
        width=width,
    )
    figure.axes[0].set(xlabel="the user's own", title="also theirs")
    FigureCanvasAgg(figure).draw()
    boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends, *figure.texts)]
    boxes = [each for each in boxes if each.width > 0]
    assert all(figure.bbox.contains(*corner) for each in boxes for corner in each.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_draws_are_smoothed_by_a_normal_kernel():
    law, edges = jg.Gamma(2, rate=1), np.linspace(0, 6, 301)
    sd = 0.15 * np.ptp(stats.gamma.ppf([0.25, 0.75], 2)) / 0.02
    expected = ndimage.gaussian_filter1d(np.diff(stats.gamma.cdf(edges, 2)) / 0.02, sd)
    assert plots.shape_of(law, (0, 6), is_drawn=True).y == pytest.approx(expected)


def test_a_long_label_keeps_both_ends():
    assert shortened("campaign-" + "x" * 50 + "-017", 20) == "campaign-x…xxxxx-017"


def test_distributions():
    x, y = jg.Gamma(3, rate=2).plot().axes[0].lines[0].get_data()
    assert y == pytest.approx(stats.gamma.pdf(x, 3, scale=0.5))
    bars = jg.Poisson(3).plot().axes[0].patches
    assert [bar.get_height() for bar in bars] == pytest.approx(stats.poisson.pmf(range(len(bars)), 3))
    assert [bar.get_width() for bar in jg.Categorical({"a": 0.2, "b": 0.8}).plot().axes[0].patches] == [0.8, 0.2]
    axes = jg.Dirichlet({"a": 2, "b": 5}).plot().axes[0]
    assert [each.get_text() for each in axes.get_yticklabels()] == ["b", "a"]
    assert axes.lines[0].get_xdata() == pytest.approx(stats.beta.median([5, 2], [2, 5]))


def test_a_count_in_the_billions_is_binned():
    x, y = jg.Poisson(4e9).plot().axes[0].lines[0].get_data()
    assert y == pytest.approx(stats.norm.pdf(x, 4e9, np.sqrt(4e9)), rel=0.01)


def test_a_wrong_kind_lists_the_right_ones():
    with pytest.raises(jg.JigoError, match=r"no 'pie' plot of a Beta\. Its kinds are 'density', 'intervals'"):
        jg.Beta(1, 1).plot(kind="pie")
