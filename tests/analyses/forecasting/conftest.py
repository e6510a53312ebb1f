import datetime as dt

import numpy as np
import pytest


@pytest.fixture(scope="session")
def days():
    def days(count, first=0):
        """From a Monday."""
        return [dt.date(2026, 1, 5) + dt.timedelta(first + k) for k in range(count)]

    return days


@pytest.fixture(scope="session")
def stores(days):
    def stores(seed, count=6, steps=140, size=60, shock=0.0, wander=0.0):
        """A table, and its true means. Weekends are e^0.3 times as busy."""
        rng = np.random.default_rng(seed)
        shared = 0.3 * (np.arange(steps) % 7 > 4) + rng.normal(0, shock, steps) + rng.normal(0, wander, steps).cumsum()
        means = size * np.exp(np.linspace(-0.4, 0.4, count)[:, None] + shared)
        table = {"store": np.repeat([f"s{k}" for k in range(count)], steps), "date": np.tile(days(steps), count)}
        return table | {"orders": rng.poisson(means).ravel().astype(float)}, means

    return stores
