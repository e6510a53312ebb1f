"""A hash of a response's values that adds over batches, by which fits that keep no rows know the same data."""

from __future__ import annotations

from hashlib import blake2b

import numpy as np

from jigo import expr as ex
from jigo.model.binding import BoundModel
from jigo.model.bound import Variable
from jigo.model.labelled import labels_of


def digests_of(bound: BoundModel) -> dict[str, int]:
    if bound.digests is not None:
        return bound.digests
    return {each.name: digest_of(bound, each, np.ones(each.axes[0].size)) for each in bound.joint.observations}


def digest_of(bound: BoundModel, observation: Variable, counts: np.ndarray) -> int:
    """The sum, modulo 2⁶⁴, of a hash of each row's value. Labelled outcomes and a vector's columns go by label."""
    values = ex.array(observation.value, observation.axes)
    if outcomes := bound.layout.outcomes.get(observation.name):
        values = _numbers_for(outcomes)[values.astype(np.intp)]
    hashes = _hashed(values)
    if observation.distribution.rank:
        hashes = _mixed((hashes * (_hashed(_numbers_for(observation.axes[-1])) | np.uint64(1))).sum(1))
    return int((hashes * counts.astype(np.uint64)).sum())


def _numbers_for(axis: ex.Axis) -> np.ndarray:
    def hashed(label: object) -> int:
        return int.from_bytes(blake2b(str(label).encode(errors="surrogatepass"), digest_size=6).digest())

    return np.array([x if isinstance(x, int | float) else hashed(x) for x in labels_of(axis)], float)


def _hashed(values: np.ndarray) -> np.ndarray:
    return _mixed((values + 0.0).view(np.uint64))  # −0 + 0 is 0


def _mixed(z: np.ndarray) -> np.ndarray:
    """SplitMix64."""
    z = z + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))
