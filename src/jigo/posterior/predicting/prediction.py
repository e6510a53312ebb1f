"""An old path, kept only until its importers have changed."""

from jigo.queries.predict.prediction import Prediction as Prediction
