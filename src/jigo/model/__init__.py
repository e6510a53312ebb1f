"""The model language: tracing a function, and binding it to a table."""

import copyreg

from jigo.model.bases import fourier, spline
from jigo.model.binding import Binder, BoundModel, bind
from jigo.model.bound import Factor, Joint, Variable, parameters_of
from jigo.model.checks import Checks, no_finite_density
from jigo.model.constraints import Freed, free_all, scattered_points, support_of, supports_of
from jigo.model.frame import Frame, Layout
from jigo.model.labelled import Labelled
from jigo.model.recurrences import Process, cumsum, lag, scan
from jigo.model.symbols import ROWS, ROWS as rows, Plate, Symbol
from jigo.model.tracing import (
    Model,
    Statement,
    column,
    derived,
    factor,
    family_tree,
    model,
    observe,
    plate,
    prior,
    table,
    timeline,
)


def _as_saved(declared: Model) -> tuple:
    """A model pickles as the plain values that are saved."""
    from jigo.model.plain import model_from, plain_model

    return model_from, (plain_model(declared),)


copyreg.pickle(Model, _as_saved)
