"""Draws from the conjugate families, in compiled code.

A draw that would round to the end of its support is held just inside, so that its log stays finite.
"""

import math

from jigo.samplers.compiling import inner
from jigo.samplers.streams import fill_normal, uniform
from jigo.samplers.vectors import Vector, shifted

TINY, NEARLY_ONE = 1e-300, 1 - 2.0**-53


@inner
def _standard_gamma(stream: Vector, shape: float, spare: Vector) -> float:
    """For a shape of at least 1, by Marsaglia and Tsang (2000). It is NaN if the shape is."""
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while d < math.inf:
        fill_normal(stream, spare, 1)
        square, root = spare[0] * spare[0], 1.0 + c * spare[0]
        cube, u = root * root * root, uniform(stream)
        if root > 0.0 and (
            u < 1.0 - 0.0331 * square * square or math.log(u) < 0.5 * square + d * (1.0 - cube + math.log(cube))
        ):
            return d * cube
    return math.nan


@inner
def _inside(x: float, upper: float) -> float:
    return TINY if x < TINY else upper if x > upper else x


@inner
def fill_gamma(stream: Vector, out: Vector, parameters: Vector, size: int, inverse: bool) -> None:
    """`parameters` holds the shapes, and then the rates."""
    for i in range(size):
        shape, rate = parameters[i], parameters[size + i]
        x = _standard_gamma(stream, shape + (shape < 1.0), shifted(out, i))
        if shape < 1.0:  # Gamma(a) is Gamma(a + 1)·U^(1/a)
            x *= math.exp(math.log(1.0 - uniform(stream)) / shape)
        out[i] = _inside(rate / x if inverse else x / rate, 1.0 / TINY)


@inner
def fill_shares(stream: Vector, alpha: Vector, logs: Vector, size: int, count: int, stride: int) -> None:
    """Turn each set of `count` concentrations, `stride` apart, into a Dirichlet draw."""
    for outer in range(0, size, count * stride):
        for first in range(outer, outer + stride):
            # Small shapes underflow together, so their factors U^(1/a) are compared in logs.
            peak, total = -math.inf, 0.0
            for k in range(count):
                shape = alpha[first + k * stride]
                alpha[first + k * stride] = _standard_gamma(stream, shape + (shape < 1.0), shifted(logs, k))
                logs[k] = math.log(1.0 - uniform(stream)) / shape if shape < 1.0 else 0.0
                peak = logs[k] if logs[k] > peak else peak
            for k in range(count):
                if logs[k] != peak:
                    alpha[first + k * stride] *= math.exp(logs[k] - peak)
                total += alpha[first + k * stride]
            for k in range(count):
                alpha[first + k * stride] = _inside(alpha[first + k * stride] / total, NEARLY_ONE)
