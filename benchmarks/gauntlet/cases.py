"""A case is a model, simulated data, and the same model again in NumPy and SciPy. A trial is one fit of it."""

import time
import zlib
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

import jigo as jg

from .truth import truths

CASES = {}
GRID_ERROR = 0.003  # in sds: a fifth of the Monte Carlo error of 4,000 independent draws
WRONG = 5  # errors. The whole gauntlet makes about 5,000 comparisons, so chance passes this once in 300 runs.


class Case(NamedTuple):
    model: Callable
    data: dict
    priors: dict
    log_likelihood: Callable
    breaks: dict = {}  # noqa: RUF012
    fineness: float = 1


class Comparison(NamedTuple):
    figure: str
    got: float
    want: float
    error: float
    is_sampled: bool

    @property
    def z(self):
        return (self.got - self.want) / self.error

    @property
    def is_tail(self):
        return self.figure.startswith("P(")

    def __str__(self):
        return f"{self.figure} is {self.got:.4g} for {self.want:.4g} ({self.z:+.1f} errors)"


class Trial(NamedTuple):
    seconds: float
    comparisons: list
    refusal: str = ""

    @property
    def wrong(self):
        return [each for each in self.comparisons if not abs(each.z) < WRONG]


def case(build):
    CASES[build.__name__] = cache(lambda: build(np.random.default_rng(zlib.crc32(build.__name__.encode()))))
    return build


@cache
def truth_of(name):
    each = CASES[name]()
    return truths(each.priors, each.log_likelihood, each.breaks, each.fineness)


def trial(name, seed):
    """A default fit, with its means and tail probabilities set against the truth."""
    each, start = CASES[name](), time.process_time()
    try:
        post = jg.fit(jg.model(each.model), each.data, seed=seed)
    except jg.JigoError as error:
        return Trial(time.process_time() - start, [], str(error))
    seconds, comparisons = time.process_time() - start, []
    for unknown, truth in truth_of(name).items():
        comparisons.append(_compared(f"the mean of {unknown}", post[unknown], truth.mean, truth.sd))
        for point, p in truth.below.items():
            event = post[unknown] <= float(point)
            comparisons.append(_compared(f"P({unknown} ≤ {point:.4g})", event, p, np.sqrt(p * (1 - p)), is_event=True))
    return Trial(seconds, comparisons)


def _compared(figure, quantity, want, sd, is_event=False):
    row = {column: cells[0] for column, cells in quantity.summary().to_dict().items()}
    got, error = row["mean"], row["mcse"]
    if row["method"] != "monte carlo" or (error == 0 and not is_event):  # a mean may be exact where an interval is not
        return Comparison(figure, got, want, GRID_ERROR * sd, False)
    if is_event and 0 < got < 1:
        # As in a score test, the error is that at the true probability: too few draws in a tail also shrink its mcse.
        error *= sd / np.sqrt(got * (1 - got))
    elif got in (0, 1):  # never seen, or always: judged as if by the fewest effective draws that a fit may have
        error = sd / np.sqrt(400)
    return Comparison(figure, got, want, error, True)
