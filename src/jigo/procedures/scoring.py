"""What a procedure answers on one set of data, and how that answer scores against the truth."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jigo.distributions.parameters import numbers, written
from jigo.distributions.summaries.functions import on_arrays, require_arguments
from jigo.distributions.summaries.losses import loss_function
from jigo.errors import JigoError


class Procedure:
    """A user's function of the data."""

    NAME: str
    RETURNS: str
    # Whether the score is known to be a smooth function of the truth.
    is_smooth = False

    def __init__(self, function: Callable[[Any], Any]) -> None:
        require_arguments(function, f"{self.NAME}(data)", 1)
        self._function = function

    def answer(self, data: Any) -> Any:
        try:
            result = self._function(data)
        except Exception as error:
            error.add_note(f"The {self.NAME} was given {reprlib.repr(data)}.")
            raise
        try:
            array = numbers(result, self.NAME)
        except JigoError:
            array = np.array(np.nan)
        if np.isnan(array).any() or (answer := self._read(array)) is None:
            shown = "a Quantity" if hasattr(result, "marginal") else reprlib.repr(result)
            raise JigoError(
                f"The {self.NAME} gave {shown} for the data {reprlib.repr(data)}. "
                f"For every possible outcome, it must give {self.RETURNS}."
            )
        return answer

    def _read(self, result: np.ndarray) -> Any:
        """None if it has the wrong form."""
        raise NotImplementedError

    def scores(self, truths: np.ndarray, answers: Sequence[Any]) -> np.ndarray:
        raise NotImplementedError


class Estimator(Procedure):
    """Scores its loss."""

    NAME, RETURNS = "estimator", "one number, such as a posterior's .mean()"

    def __init__(self, function: Callable[[Any], Any], loss: Any) -> None:
        super().__init__(function)
        self._loss, self.is_smooth = loss_function(loss), isinstance(loss, str) and loss == "squared"
        require_arguments(self._loss, "loss(truth, action)", 2)

    def _read(self, result: np.ndarray) -> float | None:
        return result.item() if result.size == 1 else None

    def scores(self, truths: np.ndarray, answers: Sequence[float]) -> np.ndarray:
        actions = np.array(answers)
        with np.errstate(all="ignore"):
            losses = np.asarray(on_arrays(self._loss, [truths, actions], [False, False])(truths, actions), dtype=float)
        if (bad := np.isnan(losses)).any():
            raise JigoError(
                f"The loss is NaN where the truth is {written(truths[bad][0])} and the estimate is "
                f"{written(actions[bad][0])}. Give it a value for every truth and estimate that can arise."
            )
        return losses


class IntervalRule(Procedure):
    """Scores 1 where it covers the truth. Ends are inclusive."""

    NAME, RETURNS = "interval", "(lower, upper) in that order, or a list of such pieces"

    def _read(self, result: np.ndarray) -> list | None:
        if result.size and result.shape not in ((2,), (2, 1), (result.size // 2, 2)):
            return None
        pieces = result.reshape(-1, 2).tolist()
        return pieces if all(lower <= upper for lower, upper in pieces) else None

    def scores(self, truths: np.ndarray, answers: Sequence[list]) -> np.ndarray:
        pairs = zip(truths.tolist(), answers, strict=True)
        return np.array([any(lower <= truth <= upper for lower, upper in pieces) for truth, pieces in pairs], float)
