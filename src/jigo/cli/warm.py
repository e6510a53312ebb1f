"""Filling numba's cache, as for a container's image, by one small fit for each sampler."""

import numpy as np

import jigo as jg


def _curve(x, y):  # type: ignore[no-untyped-def]
    a, b, c = (jg.prior(name, jg.Normal(0, 1)) for name in "abc")
    jg.observe(y, jg.Poisson(log_rate=a + b * x + c * x * x))


def _walk(t, y):  # type: ignore[no-untyped-def]
    walk = jg.GaussianRandomWalk(jg.prior("sd", jg.HalfNormal(1)), start=jg.Normal(0, 1))
    jg.observe(y, jg.Poisson(log_rate=jg.prior("level", walk, per=jg.timeline(t))[t]))


def warm() -> None:
    rows = {"t": np.arange(60), "x": np.linspace(-1, 1, 60), "y": np.arange(60) % 7}
    str(jg.fit(jg.model(_walk), rows, seed=0))
    jg.forecast(rows, value="y", time="t", horizon=1, seed=0)
    for method in ("auto", "nuts", "metropolis", "gibbs"):
        str(jg.fit(jg.model(_curve), rows, method=method, seed=0))
    print("The samplers are compiled.")
