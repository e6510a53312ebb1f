import numpy as np
import pandas as pd
import pytest


def _users(size=12_000, seed=0, lifts=(0, 0.1), harm=0.0, countries=5):
    """Each arm lifts the chance of buying, and the last one loses `harm` of those who would stay."""
    random = np.random.RandomState(seed)
    arm, before = random.randint(len(lifts), size=size), random.gamma(2, 10, size)
    bought = random.uniform(size=size) < (0.05 + 0.005 * before) * (1 + np.array(lifts)[arm])
    orders = bought * (1 + random.poisson(0.5, size))
    found = {"arm": np.array(list("ABCD"))[arm], "country": [f"c{x}" for x in random.randint(countries, size=size)]}
    found |= {
        "before": before,
        "bought": 1 * bought,
        "orders": orders,
        "spend": orders * random.lognormal(3, 0.6, size),
    }
    found["minutes"] = before * (1 + 0.2 * np.array(lifts)[arm]) + random.normal(10, 5, size)
    return pd.DataFrame(
        found | {"stayed": 1 * (random.uniform(size=size) < 0.9 * (1 - harm * (arm == len(lifts) - 1)))}
    )


@pytest.fixture(scope="session")
def users():
    return _users
