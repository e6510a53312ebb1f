"""A graph in plate notation, and its text for Graphviz and for Mermaid."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jigo.display.text import visible
from jigo.errors import JigoError

MOST_VERTICES = 150
MOST_ARROWS = 400

_DOT_SHAPES = {"random": "ellipse", "deterministic": "ellipse, peripheries=2", "input": "box", "factor": "diamond"}
_MERMAID_SHAPES = {"random": "([{}])", "deterministic": "((({})))", "input": "[{}]", "factor": "{{{}}}"}


@dataclass(frozen=True)
class Vertex:
    """`kind` is "random" (an ellipse), "deterministic" (a double one), "input" (a box) or "factor" (a diamond)."""

    name: str
    kind: str = "random"
    shaded: bool = False
    plates: tuple[str, ...] = ()

    SHADE = "#cfd4da"


@dataclass(frozen=True)
class Diagram:
    vertices: Sequence[Vertex]
    arrows: Sequence[tuple[str, str]]

    @property
    def is_drawable(self) -> bool:
        return len(self.vertices) <= MOST_VERTICES and len(self.arrows) <= MOST_ARROWS

    def picture(self, format: str) -> bytes:
        """As "svg" or "png"."""
        if not self.is_drawable:
            raise JigoError(
                f"A picture may have {MOST_VERTICES} nodes and {MOST_ARROWS} edges, and this graph has "
                f"{len(self.vertices):,} and {len(self.arrows):,}. Use plates, or give its DOT text to Graphviz."
            )
        from jigo.display.diagram_picture import picture

        return picture(self, format)

    def dot(self) -> str:
        lines, ids = ["digraph {"], self._ids()
        for number, (plates, members) in enumerate(self._groups().items()):
            if plates:
                lines.append(f"  subgraph cluster_{number} {{ label={_dot_text(plates)}; labelloc=b; labeljust=r;")
            for each in members:
                fill = f', style=filled, fillcolor="{Vertex.SHADE}"' * each.shaded
                look = f"label={_dot_text(each.name)}, shape={_DOT_SHAPES[each.kind]}{fill}"
                lines.append(f"{'  ' * bool(plates)}  {ids[each.name]} [{look}];")
            lines += ["  }"] * bool(plates)
        return "\n".join([*lines, *(f"  {ids[a]} -> {ids[b]};" for a, b in self.arrows), "}"])

    def mermaid(self) -> str:
        lines, ids = ["flowchart TD"], self._ids()
        for number, (plates, members) in enumerate(self._groups().items()):
            if plates:
                lines.append(f"  subgraph plate{number} [{_mermaid_text(plates)}]")
            for each in members:
                shape = _MERMAID_SHAPES[each.kind].format(_mermaid_text(each.name))
                lines.append(f"{'  ' * bool(plates)}  {ids[each.name]}{shape}{':::observed' * each.shaded}")
            lines += ["  end"] * bool(plates)
        arrows = (f"  {ids[a]} --> {ids[b]}" for a, b in self.arrows)
        return "\n".join([*lines, *arrows, f"  classDef observed fill:{Vertex.SHADE},color:#000"])

    def _ids(self) -> dict[str, str]:
        return {vertex.name: f"n{at}" for at, vertex in enumerate(self.vertices)}

    def _groups(self) -> dict[str, list[Vertex]]:
        """Neither language lets boxes overlap, so crossed plates get a box of their own."""
        groups: dict[str, list[Vertex]] = {}
        for vertex in self.vertices:
            groups.setdefault(" × ".join(sorted(vertex.plates)), []).append(vertex)
        return groups


def _dot_text(text: str) -> str:
    # Graphviz reads entities and backslash escapes even within quotes.
    return '"' + visible(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _mermaid_text(text: str) -> str:
    # Labels are read as Markdown and HTML, so all but letters, digits and spaces go by number.
    return '"' + re.sub(r"[^\w ×]|_", lambda sign: f"#{ord(sign[0])};", visible(text)) + '"'
