"""Tables and prose that show themselves as plain text and as HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from jigo.display.text import escaped, visible, width

# Notebooks would otherwise typeset whatever lies between two dollar signs (MathJax 2, then 3).
_NOT_MATHS = "tex2jax_ignore mathjax_ignore"


class Block(ABC):
    """Something to show. Its text is never read as markup."""

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def html(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<div class="{_NOT_MATHS}">{self.html()}</div>'


class Paragraph(Block):
    """Running text, which the terminal or the page wraps."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return visible(self.text)

    def html(self) -> str:
        return f"<p>{escaped(self.text)}</p>"


class Heading(Paragraph):
    """The title of what follows."""

    def __str__(self) -> str:
        text = visible(self.text)
        return f"{text}\n{'-' * width(text)}"

    def html(self) -> str:
        return f"<h4>{escaped(self.text)}</h4>"


class Maths(Paragraph):
    """One indented line in a fixed-width font."""

    def __str__(self) -> str:
        return f"    {visible(self.text)}"

    def html(self) -> str:
        return f'<pre style="margin:0 0 0 2em">{escaped(self.text)}</pre>'


class Grid(Block):
    """A table of formatted cells: the first column to the left, and the others to the right."""

    def __init__(
        self, headers: Iterable[str], rows: Iterable[Iterable[str]], title: str = "", notes: Iterable[str] = ()
    ) -> None:
        self.headers = tuple(headers)
        self.rows = tuple(map(tuple, rows))
        self.title = title
        self.notes = tuple(notes)

    def __str__(self) -> str:
        cells = [[visible(cell) for cell in row] for row in (self.headers, *self.rows)]
        widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * size for size in widths])
        title = [visible(self.title)] if self.title else []
        return "\n".join([*title, *(_aligned(row, widths) for row in cells), *map(visible, self.notes)])

    def html(self) -> str:
        title = f"<p><strong>{escaped(self.title)}</strong></p>" if self.title else ""
        body = "".join(_html_row(row, "td") for row in self.rows)
        notes = "".join(f"<p>{escaped(note)}</p>" for note in self.notes)
        head = _html_row(self.headers, "th")
        return f"{title}<table><thead>{head}</thead><tbody>{body}</tbody></table>{notes}"


class Document(Block):
    """Blocks, one after another."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = tuple(blocks)

    def __str__(self) -> str:
        parts = []
        for before, block in zip((None, *self.blocks), self.blocks, strict=False):
            if before is not None:
                both_formulas = isinstance(before, Maths) and isinstance(block, Maths)
                parts.append("\n" if both_formulas or isinstance(before, Heading) else "\n\n")
            parts.append(str(block))
        return "".join(parts)

    def html(self) -> str:
        return "".join(block.html() for block in self.blocks)


def _aligned(row: list[str], widths: list[int]) -> str:
    padded: list[str] = []
    for cell, size in zip(row, widths, strict=True):
        padding = " " * (size - width(cell))
        padded.append(padding + cell if padded else cell + padding)
    return "  ".join(padded).rstrip()


def _html_row(row: tuple[str, ...], tag: str) -> str:
    cells = "".join(
        f'<{tag} style="text-align:{"right" if at else "left"};white-space:pre">{escaped(cell)}</{tag}>'
        for at, cell in enumerate(row)
    )
    return f"<tr>{cells}</tr>"
