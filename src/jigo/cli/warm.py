"""Filling numba's cache, as for a container's image, by one small fit for each sampler."""

import numpy as np

import jigo as jg


def _curve(x, y):  # type: ignore[no-untyped-def]
    a, b, c = (jg.prior(name, jg.Normal(0, 1)) for name in "abc")
    jg.observe(y, jg.Poisson(log_rate=a + b * x + c * x * x))


def warm() -> None:
    rows = {"x": np.linspace(-1, 1, 60), "y": np.arange(60) % 7}
    for method in ("auto", "nuts", "metropolis", "gibbs"):
        str(jg.fit(jg.model(_curve), rows, method=method, seed=0))
    print("The samplers are compiled.")
