"""Independent random streams from one seed."""

import numpy as np


def streams(seed: np.random.SeedSequence, count: int) -> list[np.random.Generator]:
    """The same streams for the same seed, which `seed.spawn` would not give twice."""
    children = (np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, i)) for i in range(count))
    return [np.random.Generator(np.random.SFC64(child)) for child in children]
