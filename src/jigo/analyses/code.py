"""A model as the Python that would declare it."""

from jigo.model import Model


def model_code(model: Model) -> str:
    raise NotImplementedError
