"""The losses that have names."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jigo.distributions.parameters import POSITIVE, numbers, unwrapped, written
from jigo.errors import JigoError


class LinearLoss:
    """`under` for each unit by which the action falls short of the truth, and `over` for each unit beyond it.

    The best action is the quantile at under / (under + over). Either cost may be an array, by member.
    """

    def __init__(self, *extra: Any, under: Any = None, over: Any = None) -> None:
        if extra or under is None or over is None:
            raise JigoError(
                "Write LinearLoss(under=..., over=...), with the cost of each unit by which the action falls "
                "short of the truth, and of each unit by which it goes beyond."
            )
        self.under, self.over = _cost("under", under), _cost("over", over)

    def __call__(self, truth: Any, action: Any) -> Any:
        short = np.subtract(truth, action)
        return np.maximum(self.under * short, -self.over * short) + 0.0

    def __repr__(self) -> str:
        return f"LinearLoss(under={written(self.under)}, over={written(self.over)})"


def _cost(name: str, value: Any) -> Any:
    cost = numbers(value, f"LinearLoss's {name}")
    if not np.all(POSITIVE.contains(cost)):
        raise JigoError(
            f"LinearLoss's {name} is {written(cost)}, but must be {POSITIVE.words}. Otherwise no action is best."
        )
    return unwrapped(cost)


_NAMED: dict[str, Callable[[Any, Any], Any]] = {
    "squared": lambda truth, action: np.square(truth - action),
    "absolute": LinearLoss(under=1, over=1),
}


def loss_function(loss: Any) -> Callable[[Any, Any], Any]:
    """loss(truth, action), from a name or a function."""
    if isinstance(loss, str) and loss in _NAMED:
        return _NAMED[loss]
    if callable(loss) and not isinstance(loss, type):
        return loss
    raise JigoError(
        f'There is no loss {loss!r}. Use "squared", "absolute", jg.LinearLoss(under=..., over=...) '
        "or a function loss(truth, action)."
    )
