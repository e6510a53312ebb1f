"""The one style, and a figure of titled panels that needs neither pyplot nor a display."""

from __future__ import annotations

import inspect
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jigo.display.fonts import plot_text
from jigo.display.plots.layout import PAD, fit_cells
from jigo.display.text import shortened
from jigo.errors import JigoError

INK, MUTED, FAINT = "#1f2933", "#66727f", "#e4e8ec"
BLUE, ORANGE, GREEN, _ = COLOURS = "#2563a8", "#d9730d", "#14866d", "#8a55b5"
# For plots with more series than a trace has chains.
SERIES = (*COLOURS, "#c23b4e", "#8c6d31", "#d46fb0", "#3aa6c4", "#6b7a1e", "#555555")
MOST_SERIES = len(SERIES)
WIDTH = 6.4
_STYLE = {
    **dict.fromkeys(["text.color", "ytick.labelcolor"], INK),
    **dict.fromkeys(["axes.labelcolor", "xtick.color", "ytick.color"], MUTED),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left", "legend.frameon"], False),
    "axes.edgecolor": "#b8c1ca",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 7),
    "font.size": 10.5,
    "grid.color": FAINT,
    "legend.fontsize": 9.5,
    "legend.columnspacing": 1.2,
    "lines.solid_capstyle": "butt",
    "savefig.dpi": 200,
    "ytick.left": False,
}


@dataclass(frozen=True)
class Panel:
    """`height` is in inches, and `draw` takes an Axes for each of the `columns`, which are shares of the width."""

    title: str
    note: str
    height: float
    draw: Callable[..., None]
    columns: Sequence[float] = (1,)


# The plots that something offers, each made only if it is chosen.
Kinds = dict[str, Callable[..., list[Panel]]]


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), plot_text():  # type: ignore[list-item]
        yield


class Plot(Figure):
    """A Figure that keeps its style whenever it is drawn, since Matplotlib makes ticks only then."""

    _is_outlined = False

    def draw(self, renderer: Any) -> None:
        with _style():
            matplotlib.rcParams["svg.fonttype"] = "path" if self._is_outlined else "none"
            if self.get_layout_engine() is None:
                fit_cells(self, renderer)
            super().draw(renderer)

    def savefig(self, *args: Any, **options: Any) -> None:  # type: ignore[override]
        with _style():
            super().savefig(*args, **options)

    def png(self, dpi: int = 200) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=dpi, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
        return file.getvalue()

    def svg(self) -> bytes:
        """With its text as outlines, so that a reader needs none of its fonts."""
        file, self._is_outlined = io.BytesIO(), True
        try:
            self.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        finally:
            self._is_outlined = False
        return re.sub(rb"<!--.*?-->", b"", file.getvalue())  # they repeat the text, which XML may forbid

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(100 * self.get_figwidth())}


def plot(*parts: Panel, width: float = WIDTH, titled: bool = True) -> Plot:
    """The panels, one above another."""
    with _style():
        titles = [_lines(each.title, 8.7 * width) if titled else [] for each in parts]
        notes = [_lines(each.note, 13.4 * width) if titled else [] for each in parts]
        heads = [
            0.14 * titled + 0.21 * len(title) + 0.17 * len(note) for title, note in zip(titles, notes, strict=True)
        ]
        height = sum(heads) + sum(each.height for each in parts)
        figure, top = Plot((width, height)), 1.0
        for panel, title, note, head in zip(parts, titles, notes, heads, strict=True):
            if titled:
                figure.text(PAD / width, top - PAD / height, "\n".join(title), size=12.5, va="top")
                top -= head / height
                figure.text(PAD / width, top + 0.02 / height, "\n".join(note), size=9.5, color=MUTED, va="bottom")
            bottom = top - panel.height / height
            _fill(figure, panel, top, bottom)
            top = bottom
    return figure


def _fill(figure: Plot, panel: Panel, top: float, bottom: float) -> None:
    """The panel's axes and its legend, between two shares of the figure's height."""
    edges = {"left": 0, "right": 1, "top": top, "bottom": bottom, "wspace": 0}
    grid = figure.add_gridspec(1, len(panel.columns), width_ratios=panel.columns, **edges)
    row = [figure.add_subplot(grid[at]) for at in range(grid.ncols)]
    panel.draw(*row)
    handles, labels = row[0].get_legend_handles_labels()
    if len(handles) > 1:
        width, height = figure.get_size_inches()
        across = 5 if len("".join(labels)) < 28 else 4 if width >= WIDTH or len("".join(labels)) < 32 else 2
        figure.legend(handles, labels, loc="lower center", bbox_to_anchor=(0.5, bottom), ncols=across)
        grid.update(bottom=bottom + (0.12 + 0.2 * math.ceil(len(handles) / across)) / height)


def as_percent(axes: Axes, sign: str = "") -> None:
    axes.xaxis.set_major_formatter(
        lambda x, _: f"{round(100 * x, 12):{sign}g}%".replace("-", "−") if abs(x) > 1e-15 else "0"
    )


def _lines(text: str, length: float) -> Sequence[str]:
    """A Japanese character is twice as wide as most others."""
    is_wide = sum(each > "\u2e7f" for each in text) / max(len(text), 1)
    return textwrap.wrap(shortened(text, 240), int(length / (1 + is_wide)))


def panels(kinds: Kinds, kind: str | None, subject: str, **options: Any) -> list[Panel]:
    """Those of a `kind=`, which by default is the first that takes these options."""
    if kind is None:
        fitting = (name for name, make in kinds.items() if options.keys() <= inspect.signature(make).parameters.keys())
        kind = next(fitting, next(iter(kinds)))
    if kind not in list(kinds):
        raise JigoError(f"There is no {kind!r} plot of {subject}. Its kinds are {', '.join(map(repr, kinds))}.")
    try:
        (signature := inspect.signature(kinds[kind])).bind(**options)
    except TypeError as error:
        takes = ", ".join(f"{name}=" for name in signature.parameters) or "no options"
        raise JigoError(f"The {kind!r} plot of {subject} takes {takes} ({error}).") from None
    if not (found := kinds[kind](**options)):
        raise JigoError(f"There is nothing to show in the {kind!r} plot of {subject}. Try another kind.")
    return found


def plot_of(kinds: Kinds, kind: str | None, subject: str, **options: Any) -> Plot:
    return plot(*panels(kinds, kind, subject, **options))
