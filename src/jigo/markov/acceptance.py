"""The Metropolis-Hastings rule, which Python loops, compiled loops and exact matrices all call."""


def log_acceptance(proposed: float, current: float, back: float, forth: float) -> float:
    """The log of min(1, π(y) q(x | y) / (π(x) q(y | x))), for a move from x to y.

    The arguments are the logs of π(y), π(x), q(x | y) and q(y | x). NaN stays NaN, which accepts nothing.
    """
    ratio = (proposed - current) + (back - forth)
    return 0.0 if ratio > 0.0 else ratio
