import pytest

from jigo.display import Document, Grid, Heading, Maths, Paragraph


def test_a_grid_aligns_wide_and_combining_characters():
    grid = Grid(["city", "mean"], [["東京都", "1.5"], ["e\u0301", "-10.25"]], title="Rates", notes=["Exact."])
    assert str(grid) == repr(grid)
    assert str(grid).splitlines() == [
        "Rates",
        "city      mean",
        "------  ------",
        "東京都     1.5",
        "e\u0301       -10.25",
        "Exact.",
    ]


def test_a_grid_is_never_cropped():
    assert "x" * 500 + "  1" in str(Grid(["a", "b"], [["x" * 500, "1"]]))
    assert str(Grid(["a", "b"], [])) == "a  b\n-  -"


@pytest.mark.parametrize(
    "block",
    [
        Heading,
        Paragraph,
        Maths,
        lambda text: Grid([text, text], [[text, text]], text, [text]),
        lambda text: Document([Paragraph(text)]),
    ],
)
def test_text_stays_text(block):
    shown = block("[bold]<b>&\x1b[31m\n\u202e")
    assert r"[bold]<b>&\x1b[31m\n\u202e" in str(shown)
    assert r"[bold]&lt;b&gt;&amp;\x1b[31m\n\u202e" in shown._repr_html_()
    assert "\x1b" not in str(shown) + shown._repr_html_()
    assert "<b>" not in shown._repr_html_()


def test_a_document():
    document = Document([Heading("Plan"), Paragraph("Exact."), Maths("a"), Maths("b"), Grid("x", ["1"])])
    assert str(document) == "Plan\n----\nExact.\n\n    a\n    b\n\nx\n-\n1"
    assert "<h4>Plan</h4><p>Exact.</p><pre" in document._repr_html_()
    assert ">1</td></tr></tbody></table>" in document._repr_html_()
