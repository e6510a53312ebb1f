"""The inlined generator is NumPy's SFC64, and its Normal draws are Normal into the tails."""

import numba
import numpy as np
from scipy import stats

from jigo.samplers.streams import TAIL, fill_normal, new_stream, uniform
from jigo.samplers.vectors import start_of


@numba.njit
def draw(stream, uniforms, normals):
    for i in range(len(uniforms)):
        uniforms[i] = uniform(start_of(stream))
    fill_normal(start_of(stream), start_of(normals), len(normals))


def test_uniform_and_normal_draws():
    seed = np.random.SeedSequence(0)
    uniforms, normals = np.empty(1000), np.empty(10_000_000)
    draw(new_stream(seed), uniforms, normals)
    np.testing.assert_array_equal(uniforms, np.random.Generator(np.random.SFC64(seed)).random(1000))

    tail = np.array([TAIL, 3.8, 4.0, 4.3, np.inf])
    edges = np.concatenate([-tail[::-1], np.linspace(-3.6, 3.6, 145), tail])
    counts = np.histogram(normals, edges)[0]
    assert stats.chisquare(counts, len(normals) * np.diff(stats.norm.cdf(edges))).pvalue > 1e-4
