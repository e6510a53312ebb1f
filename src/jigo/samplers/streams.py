"""Independent random streams from one seed, and draws from them in compiled code.

A stream is the state of NumPy's SFC64. Inlined, a Normal draw costs a third of one from a `Generator`.
"""

import math

import numpy as np

from jigo.samplers.compiling import inner
from jigo.samplers.vectors import Vector, aligned_zeros

# Marsaglia and Tsang's (2000) ziggurat: layers of equal area under exp(-x²/2), the lowest with the tail.
LAYERS, TAIL = 256, 3.6541528853610088


def _edges() -> np.ndarray:
    top = math.exp(-(TAIL**2) / 2)
    area = TAIL * top + math.sqrt(math.pi / 2) * math.erfc(TAIL / math.sqrt(2))
    edges = [area / top, TAIL]
    while len(edges) < LAYERS:
        top += area / edges[-1]
        edges.append(math.sqrt(-2 * math.log(top)))
    return np.array([*edges, 0.0])


EDGES = _edges()
HEIGHTS = np.exp(-(EDGES**2) / 2)


def seeds(seed: np.random.SeedSequence, count: int) -> list[np.random.SeedSequence]:
    """The same children for the same seed, which `seed.spawn` would not give twice."""
    return [np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, i)) for i in range(count)]


def new_stream(seed: np.random.SeedSequence) -> np.ndarray:
    stream = aligned_zeros(1, 4)[0].view(np.uint64)
    stream[:4] = np.random.SFC64(seed).state["state"]["state"]
    return stream


@inner
def _bits(stream: Vector) -> np.uint64:
    a, b, c, counter = stream[0], stream[1], stream[2], stream[3]
    bits = a + b + counter
    stream[0] = b ^ (b >> np.uint64(11))
    stream[1] = c + (c << np.uint64(3))
    stream[2] = (c << np.uint64(24) | c >> np.uint64(40)) + bits
    stream[3] = counter + np.uint64(1)
    return bits


@inner
def uniform(stream: Vector) -> float:
    """On [0, 1)."""
    return float(np.int64(_bits(stream) >> np.uint64(11))) * 2.0**-53


@inner
def fill_normal(stream: Vector, out: Vector, size: int) -> None:
    filled = 0
    while filled < size:
        bits = np.int64(_bits(stream))
        layer = bits & (LAYERS - 1)
        x = (bits >> 11) * 2.0**-52 * EDGES[layer]
        out[filled] = x
        if abs(x) < EDGES[layer + 1]:
            filled += 1
        elif layer > 0:
            log_density = HEIGHTS[layer] + uniform(stream) * (HEIGHTS[layer + 1] - HEIGHTS[layer])
            filled += log_density < math.exp(-0.5 * x * x)
        else:
            while True:
                beyond = -math.log(1.0 - uniform(stream)) / TAIL
                if beyond * beyond < -2.0 * math.log(1.0 - uniform(stream)):
                    break
            out[filled] = math.copysign(TAIL + beyond, x)
            filled += 1
