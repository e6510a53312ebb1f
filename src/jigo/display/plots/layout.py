"""Axes fitted into their cells with their labels, in one pass. Matplotlib's layout engines take several."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

PAD = 0.08  # inches


def fit_cells(figure: Figure, renderer: Any) -> None:
    """First the labels at the sides, and then those underneath, whose number depends on the width that is left."""
    cells: dict[Any, list[Any]] = {}  # twins share a cell
    for axes in figure.axes:
        if axes.get_in_layout() and (place := axes.get_subplotspec()):
            cells.setdefault(place, []).append(axes)
    for place, twins in cells.items():
        room = place.get_position(figure).transformed(figure.transFigure).padded(-PAD * figure.dpi).frozen()
        fitted = room
        _place(twins, fitted)
        beside = [part for each in twins for part in (each.yaxis, each.title, *each.texts)]
        for parts in beside, [each.xaxis for each in twins]:
            boxes = [box for each in parts if (box := each.get_tightbbox(renderer)) and box.width > 0]
            fitted = Bbox(fitted.get_points() + room.get_points() - Bbox.union([room, *boxes]).get_points())
            _place(twins, fitted)


def _place(twins: list[Any], pixels: Bbox) -> None:
    """Unless the labels leave no room at all."""
    for axes in twins if pixels.width > 0 and pixels.height > 0 else ():
        axes.set_position(pixels.transformed(axes.figure.transFigure.inverted()))
        axes.set_in_layout(True)  # which set_position turns off
