"""The numbers that a user passes to a function, checked against their domains."""

from typing import Any

import numpy as np

from jigo.distributions.parameters import Domain, numbers, written
from jigo.errors import JigoError

LEVEL = Domain("strictly between 0 and 1: write 0.95 for 95%", 0, 1)


def checked(value: Any, name: str, domain: Domain) -> np.ndarray:
    """`value` as an array of floats."""
    array = numbers(value, name)
    if (bad := ~np.asarray(domain.contains(array))).any():
        at = f" at index {', '.join(map(str, np.argwhere(bad)[0]))}" if array.ndim else ""
        raise JigoError(f"{name} is {written(array[bad][0])}{at}, but must be {domain.words}.")
    return array


def checked_number(value: Any, name: str, domain: Domain) -> float:
    if (array := checked(value, name, domain)).ndim:
        raise JigoError(f"{name} has shape {array.shape}, but must be one number.")
    return float(array)
