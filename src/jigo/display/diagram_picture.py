"""A diagram as SVG or PNG, drawn by Matplotlib."""

from __future__ import annotations

import io
import math
from itertools import pairwise
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Ellipse, FancyArrowPatch, FancyBboxPatch, Patch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from jigo.display.diagram_layout import NODE_HEIGHT, DiagramLayout, Point
from jigo.display.fonts import plot_text
from jigo.display.text import visible

if TYPE_CHECKING:
    from jigo.display.diagram import Diagram, Vertex

_INK, _PLATE_INK = "#212529", "#6c757d"
_NAME_SIZE, _PLATE_SIZE = 11, 9
_ROUNDING = 18
_LONGEST_NAME = 60
_MOST_PIXELS = 30e6


def picture(diagram: Diagram, format: str) -> bytes:
    with plot_text():
        widths = {vertex.name: _node_width(vertex) for vertex in diagram.vertices}
        layout = DiagramLayout(diagram, widths, lambda plate: _width(plate, _PLATE_SIZE))
        figure, axes = _canvas(layout, widths)
        for box in layout.boxes:
            corner, size = (box.left, box.top), (box.right - box.left, box.bottom - box.top)
            axes.add_patch(
                FancyBboxPatch(corner, *size, boxstyle="round,pad=0,rounding_size=5", fc="none", ec=_PLATE_INK)
            )
            label = axes.text(
                box.right - 5, box.bottom - 5, _shown(box.plate), size=_PLATE_SIZE, color=_PLATE_INK, ha="right"
            )
            label.set_bbox({"fc": "white", "ec": "none", "pad": 0.5, "alpha": 0.8})
        shapes = {v.name: _draw_node(axes, v, layout.centres[v.name], widths[v.name]) for v in diagram.vertices}
        for (a, b), route in layout.routes.items():
            arrow = FancyArrowPatch(
                path=_curve(route, shapes[a], shapes[b]), arrowstyle="-|>", mutation_scale=11, color=_INK, lw=0.9
            )
            axes.add_artist(arrow)
        file, dpi = io.BytesIO(), min(160, math.sqrt(_MOST_PIXELS / figure.get_size_inches().prod()))
        figure.savefig(
            file, format=format, dpi=dpi, facecolor="white", metadata={"Date": None} if format == "svg" else None
        )
    return file.getvalue()


def _canvas(layout: DiagramLayout, widths: dict[str, float]) -> tuple[Figure, Axes]:
    """A figure whose data units are points."""
    xs = [x + side * widths[name] / 2 for name, (x, _) in layout.centres.items() for side in (-1, 1)]
    xs += [x for route in layout.routes.values() for x, _ in route] + [
        x for b in layout.boxes for x in (b.left, b.right)
    ]
    ys = [y + side * NODE_HEIGHT / 2 for _, y in layout.centres.values() for side in (-1, 1)]
    ys += [y for box in layout.boxes for y in (box.top, box.bottom)]
    left, right, top, bottom = min(xs) - 8, max(xs) + 8, min(ys) - 8, max(ys) + 8
    figure = Figure(figsize=((right - left) / 72, (bottom - top) / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    return figure, axes


def _draw_node(axes: Axes, vertex: Vertex, centre: Point, width: float) -> Path:
    """Draw it, and return its outline."""
    (x, y), height = centre, NODE_HEIGHT
    shapes: list[Patch] = [Ellipse(centre, width, height)]
    if vertex.kind == "deterministic":
        shapes.append(Ellipse(centre, width - 6, height - 6))
    elif vertex.kind == "input":
        shapes = [Rectangle((x - width / 2, y - height / 3), width, height * 2 / 3)]
    elif vertex.kind == "factor":
        shapes = [Polygon([(x - width / 2, y), (x, y - height / 2), (x + width / 2, y), (x, y + height / 2)])]
    for shape in shapes:
        shape.set(facecolor=vertex.SHADE if vertex.shaded else "white", edgecolor=_INK, linewidth=1, zorder=2)
        axes.add_artist(shape)
    axes.text(x, y, _shown(vertex.name), size=_NAME_SIZE, color=_INK, ha="center", va="center_baseline")
    return shapes[0].get_path().transformed(shapes[0].get_patch_transform())


def _curve(route: list[Point], start: Path, end: Path) -> Path:
    """From one outline to the other, rounding each bend."""
    points = [_edge(start, route[0], route[1]), *route[1:-1], _edge(end, route[-1], route[-2])]
    vertices, codes = [points[0]], [Path.MOVETO]
    for (before, bend), (_, after) in pairwise(pairwise(points)):
        first, last = (_between(bend, each, min(0.5, _ROUNDING / math.dist(bend, each))) for each in (before, after))
        vertices += [first, bend, last]
        codes += [Path.LINETO, Path.CURVE3, Path.CURVE3]
    return Path([*vertices, points[-1]], [*codes, Path.LINETO])


def _edge(outline: Path, centre: Point, towards: Point) -> Point:
    inside, outside = centre, towards
    for _ in range(12):
        middle = _between(inside, outside, 0.5)
        inside, outside = (middle, outside) if outline.contains_point(middle) else (inside, middle)
    return outside


def _between(a: Point, b: Point, share: float) -> Point:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])


def _node_width(vertex: Vertex) -> float:
    stretch = {"input": 1, "factor": 1.4}.get(vertex.kind, 1.1)
    return max(NODE_HEIGHT, stretch * _width(vertex.name, _NAME_SIZE) + (20 if vertex.kind == "deterministic" else 14))


def _width(text: str, size: float) -> float:
    return text_to_path.get_text_width_height_descent(_shown(text), FontProperties(size=size), ismath=False)[0]


def _shown(text: str) -> str:
    text = visible(text)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"
