"""Names stay text in every format, and plates hold their members alone."""

import io
import re
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest

import jigo as jg
from jigo.display.diagram import Diagram, Vertex
from jigo.display.diagram_layout import NODE_HEIGHT, DiagramLayout
from jigo.display.latex import latex_name

AWKWARD = [
    "log_price",
    'say "hi"',
    "it's",
    "<b>&amp;</b>",
    r"$\frac{a}^~%#",
    "a|b, c)",
    "end",
    "`x`*y*",
    "θ1",
    "back\\",
]


def chain(names):
    return jg.Graph({name: names[:at][-1:] for at, name in enumerate(names)}, plates={names[3]: names[1:3]})


def test_svg_holds_each_name_as_text():
    names = [*AWKWARD, "売上"]
    texts = [each.text for each in ElementTree.fromstring(chain(names).svg()).iterfind(".//{*}text")]
    assert sorted(texts) == sorted([*names, names[3]])


@pytest.mark.filterwarnings("error:Glyph")
def test_png_has_japanese_glyphs_and_shades_the_observed(tmp_path):
    settings = dict(matplotlib.rcParams)

    def ink(**marks):
        return 1 - matplotlib.image.imread(io.BytesIO(jg.Graph({"売上": []}, **marks).png())).mean()

    assert ink(observed="売上") > ink() + 0.02
    assert dict(matplotlib.rcParams) == settings


def test_draw_writes_each_format(textbook, tmp_path):
    for suffix, start in {"svg": b"<?xml", "PNG": b"\x89PNG", "dot": b"digraph", "mmd": b"flowchart"}.items():
        textbook.draw(tmp_path / f"g.{suffix}")
        assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


def test_mermaid_labels_hold_no_markup():
    labels = re.findall(r'n\d+\(\["(.*)"\]\)', chain(AWKWARD).mermaid())
    assert {re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels} == set(AWKWARD)
    assert not set("".join(labels)) & set('"<>&`*_$\\')


def test_dot_escapes():
    dot = chain(AWKWARD).dot()
    assert r'"say \"hi\""' in dot and r'"back\\"' in dot and '"<b>&amp;amp;</b>"' in dot


def test_text_reads_back_and_html_is_escaped():
    graph = chain([*AWKWARD, "売上", "two\nlines"])
    verdict = graph.check(str(graph.derive("two\nlines").result))
    assert verdict.status == "proved" and "<b>" not in verdict._repr_html_()
    assert "<b>" not in graph.independent("log_price", "売上")._repr_html_()


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("theta", r"\theta"),
        ("θ1", r"\theta_{1}"),
        ("x", "x"),
        ("y_new", r"\mathrm{y\_new}"),
        ("売上", r"\mathrm{\text{売上}}"),
    ],
)
def test_latex_names(name, latex):
    assert latex_name(name) == latex


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path, stores):
    graph = chain([*AWKWARD, "".join(map(chr, range(32, 127))), "café", "σ²", "x′′"])
    member = jg.Graph.of(stores).derive("rate[A]", "y")
    body = [
        graph.derive("x′′").latex(),
        graph.derive("end", "θ1").latex(),
        member.latex(),
        f"${graph.factorisation().latex()}$",
    ]
    (tmp_path / "a.tex").write_text(
        "\n".join([r"\documentclass{article}\usepackage{amsmath}\begin{document}", *body, r"\end{document}"]), "utf-8"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("seed", range(25))
def test_a_plate_holds_its_members_and_no_others(seed):
    rng = np.random.default_rng(seed)
    vertices = [
        Vertex(f"v{at}", plates=tuple(p for p in "ijk" if rng.random() < 0.3)) for at in range(rng.integers(1, 14))
    ]
    arrows = [(a.name, b.name) for a, b in combinations(vertices, 2) if rng.random() < 0.25]
    widths = {vertex.name: rng.uniform(36, 120) for vertex in vertices}
    layout = DiagramLayout(Diagram(vertices, arrows), widths, lambda _: 40)
    for vertex in vertices:
        (x, y), across, down = layout.centres[vertex.name], widths[vertex.name] / 2, NODE_HEIGHT / 2
        inside = [
            b
            for b in layout.boxes
            if b.left < x - across < x + across < b.right and b.top < y - down < y + down < b.bottom
        ]
        touched = [
            b for b in layout.boxes if b.left - across < x < b.right + across and b.top - down < y < b.bottom + down
        ]
        assert inside == touched and sorted(box.plate for box in inside) == list(vertex.plates)
    for (a, (xa, ya)), (b, (xb, yb)) in combinations(layout.centres.items(), 2):
        assert ya != yb or abs(xa - xb) > (widths[a] + widths[b]) / 2
    assert all(layout.centres[a][1] < layout.centres[b][1] for a, b in arrows)


def test_a_large_graph_is_not_drawn():
    graph = jg.Graph(dict.fromkeys(map(str, range(151)), ()))
    assert graph._repr_svg_() is None and graph.dot()
    with pytest.raises(jg.JigoError, match="150 nodes"):
        graph.svg()
