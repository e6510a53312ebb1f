import base64
import html
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import jigo as jg

HOSTILE = '"><script>document.title="ran"</script>東京'
VALUES = [731.25 + 17 * each for each in range(12)]


@jg.model
def shops(shop, y):
    a = jg.prior("a", jg.Normal(800, 100), per=shop)
    truth = jg.prior("truth", jg.Normal(a[shop], 50), per=jg.rows)
    jg.observe(y, jg.Normal(truth, 0.001))


@pytest.fixture(scope="module")
def post():
    return jg.fit(shops, {"shop": [HOSTILE, "b"] * 6, "y": VALUES}, seed=1)


@pytest.fixture(scope="module")
def path(post, tmp_path_factory):
    post.report(path := tmp_path_factory.mktemp("report") / "shops.html")
    return path


def test_the_page_is_whole_in_order_and_holds_no_rows(path):
    page = re.sub(r"data:image/svg\+xml;base64,[\w+/=]+", "SVG", path.read_text(encoding="utf-8"))
    assert re.findall("<h2>(.*?)</h2>", page) == ["Plots", "Priors", "Method", "Checks"]
    assert page.index("a[b]") < page.index("<h2>") and "a ~ Normal(800, 100), per shop" in page
    assert set(re.findall(r'(?:src|srcset|href)="(.*?)"', page)) == {"SVG"}
    assert "<script" not in page and html.escape(HOSTILE) in page
    assert re.findall("<figcaption>(.*?)<", page) == ["a by shop", "Check of sd(y)"]
    assert "truth[" not in page and not any(str(each) in page for each in VALUES)
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_label_in_a_plot_is_outlines_that_need_no_font(tmp_path):
    labels = ["<script>a</script>", "]]>-->&amp;", "\x00\ufffe\uffff", "東京"]
    jg.fit(shops, {"shop": labels * 2, "y": VALUES[:8]}, seed=1).report(path := tmp_path / "labels.html")
    [source] = re.findall(r"base64,([\w+/=]+)", path.read_text(encoding="utf-8"))
    picture = ElementTree.fromstring(base64.b64decode(source))
    assert not {"text", "script"} & {each.tag.split("}")[1] for each in picture.iter()}
    assert sum(each.get("id", "").startswith("IPAexGothic") for each in picture.iter()) == len("東京")


def test_a_failed_write_leaves_the_old_page(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    @jg.model
    def fair(heads):
        jg.observe(heads, jg.Bernoulli(0.5))

    (path := tmp_path / "old.html").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(jg.JigoError, match="No space left"):
        jg.fit(fair, {"heads": 1}).report(path)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["old.html"]


# The page has no script, so another page measures it in a frame of each width.
PROBE = """<iframe src="shops.html" style="width: {width}px; height: 9999px; border: 0" onload="
  const page = this.contentDocument, images = [...page.images];
  document.title = [page.scripts.length, page.documentElement.scrollWidth <= {width}, page.title,
    ...images.map(each => each.naturalWidth && each.width)].join('|')"></iframe>"""


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize(("width", "pixels"), [(1200, 544), (360, 344)])
def test_in_a_browser(path, tmp_path, width, pixels):
    shutil.copy(path, tmp_path)
    (probe := tmp_path / "probe.html").write_text(PROBE.format(width=width))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{each}" for each in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, probe.as_uri()], capture_output=True, text=True, timeout=120, check=True).stdout
    assert f"<title>0|true|Posterior of shops, from 12 rows|{pixels}|{pixels}</title>" in dom
