"""Matrix columns that make a smooth curve or a cycle of one column: B-splines, and sines and cosines."""

from __future__ import annotations

import datetime as dt
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from jigo import expr as ex
from jigo.errors import JigoError
from jigo.model.labelled import Labelled, first_place, per
from jigo.model.symbols import Plate, Symbol, as_symbol, walk
from jigo.tables import Labels

if TYPE_CHECKING:
    from jigo.model.frame import Frame

MOST_COLUMNS = 1000


def spline(x: Symbol | Plate, size: int = 10, degree: int = 3) -> Symbol:
    """A matrix of `size` B-splines of x, with knots evenly spaced over the fit's values. They sum to 1 in each row.

    Beyond those values each goes on in a straight line. x may hold dates, or be a timeline.
    """
    if not isinstance(degree, Integral) or not 1 <= degree <= 5:
        raise JigoError(f"jg.spline's degree is {degree!r}, but must be a whole number from 1 to 5.")
    if not isinstance(size, Integral) or not degree < size <= MOST_COLUMNS:
        raise JigoError(
            f"jg.spline's size is {size!r}, but must be a whole number from {degree + 1} to {MOST_COLUMNS:,}."
        )
    points = _as_points(x)
    return _basis(["spline", int(size), int(degree)], [points, points.min(), points.max()], list(range(size)))


def fourier(x: Symbol | Plate, period: Any, harmonics: int) -> Symbol:
    """A matrix of sin(2πkx/period) and cos(2πkx/period) for k from 1 to `harmonics`, labelled "sin1", "cos1", …

    x may hold dates, or be a timeline. Dates count in days from 1970, so `period` is then in days, or is a timedelta.
    """
    if isinstance(period, dt.timedelta | np.timedelta64):
        period = np.timedelta64(period) / np.timedelta64(1, "D")
    if not isinstance(period, Real) or not 0 < float(period) < np.inf:
        raise JigoError(f"jg.fourier's period is {period!r}, but must be a positive number, or a timedelta.")
    if not isinstance(harmonics, Integral) or not 0 < 2 * harmonics <= MOST_COLUMNS:
        raise JigoError(
            f"jg.fourier's harmonics is {harmonics!r}, but must be a whole number from 1 to {MOST_COLUMNS // 2}."
        )
    labels = [f"{wave}{k + 1}" for k in range(harmonics) for wave in ("sin", "cos")]
    return _basis(["fourier", float(period), int(harmonics)], [_as_points(x)], labels)


def _as_points(x: Symbol | Plate) -> Symbol:
    if isinstance(x, Symbol) and any(each.op == "prior" for each in walk([x])):
        raise JigoError(f"A spline or a cycle needs one column of data, but {x} holds unknowns.")
    return Symbol("points", [Symbol("plate", detail=x) if isinstance(x, Plate) else as_symbol(x)])


def _basis(detail: list, args: list[Symbol], labels: list) -> Symbol:
    columns = Plate(f"{Symbol('basis', args, detail)}.columns", Labels(labels))
    return Symbol("basis", [*args, Symbol("plate", detail=columns)], detail)


def points_of(frame: Frame, x: Symbol) -> Labelled:
    """A column or a plate as numbers, with times in days."""
    from jigo.tables.dates import days_of

    if x.op == "column" and (x.detail not in frame.table or not frame.holds_times(x.detail)):
        return frame.numbers(x.detail)
    keys = frame.keys(x.detail) if x.op == "column" else None
    axis = frame.rows if keys else frame.axis(x.detail)
    labels = list(keys.labels if keys else axis.labels or ())
    if labels and isinstance(labels[0], str):
        raise JigoError(f"{x} holds text, but a spline or a cycle needs numbers or times.")
    values = days_of(labels) if labels and isinstance(labels[0], dt.date) else np.array(labels, float)
    return Labelled(ex.known(values[keys.codes] if keys else values, [axis]), (axis,), repr(x))


def basis_of(frame: Frame, x: Symbol, points: Labelled, *ends: Labelled) -> Labelled:
    if points.expr.unknowns or len(points.axes) != 1:
        raise JigoError(f"{x} needs one column of data, but {x.args[0]} is {per(points.axes)}, or holds unknowns.")
    if (is_bad := ~np.isfinite(values := ex.array(points.expr, points.axes))).any():
        raise JigoError(f"{x.args[0]} is not finite{first_place(is_bad, points.axes)[1]}. Correct that row.")
    if x.detail[0] == "spline":
        matrix = _splines(x, values, *(float(each.expr.detail) for each in ends))
    else:
        matrix = _waves(x, values, is_fit=not frame.earlier)
    axes = (*points.axes, frame.axis(x.columns))
    return Labelled(ex.known(matrix, axes), axes, repr(x))


def _splines(x: Symbol, values: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """The knots stay evenly spaced past both ends, as in the P-splines of Eilers and Marx (1996)."""
    from scipy.interpolate import BSpline

    _, size, degree = x.detail
    if not lower < upper:
        raise JigoError(f"{x} needs at least two distinct values of {x.args[0]}. Drop the spline, or add rows.")
    splines = BSpline(np.arange(-degree, size + 1.0), np.eye(size), degree)
    places = (values - lower) / (upper - lower) * (size - degree)
    inside = places.clip(0, size - degree)
    matrix, is_beyond = splines(inside), places != inside
    matrix[is_beyond] += splines(inside[is_beyond], nu=1) * (places - inside)[is_beyond, None]
    return matrix


def _waves(x: Symbol, values: np.ndarray, is_fit: bool) -> np.ndarray:
    _, period, harmonics = x.detail
    gaps = np.diff(np.unique(values)) if is_fit else ()
    if len(gaps) > 2 * harmonics and 2 * harmonics * min(gaps) > period * 1.1:  # months are uneven by a tenth
        raise JigoError(
            f"{x} has waves too short for values that are at least {min(gaps):g} apart. Use at most "
            f"{int(1.1 * period / (2 * min(gaps)))} harmonics, or check the period: for dates it is in days."
        )
    angles = np.multiply.outer(values % period / period, 2 * np.pi * np.arange(1, harmonics + 1))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(len(values), 2 * harmonics)
