"""A table for each workload, of the size and shape of the real one, so that a clone can race by itself."""

import numpy as np
import pandas as pd
from scipy.special import expit


def named(prefix, codes):
    return np.array([f"{prefix}{code:04d}" for code in codes], dtype=object)


def conversion(rng):
    return {"visitors": [20], "buyers": [3]}


def schools(rng):
    se = rng.uniform(9, 18, 8)
    return {"school": named("s", range(8)), "se": se, "y": rng.normal(rng.normal(7, 4, 8), se)}


def kidiq(rng):
    school, iq = rng.binomial(1, 0.8, 434), rng.normal(100, 15, 434)
    return {"mom_hs": school, "mom_iq": iq, "score": rng.normal(26 + 6 * school + 0.56 * iq, 18)}


def diamonds(rng):
    x = 0.2 * rng.standard_normal((5000, 24)) + rng.standard_normal((5000, 4)) @ rng.normal(0, 0.5, (4, 24))
    return {f"x{k:02d}": x[:, k] for k in range(24)} | {"log_price": rng.normal(7.8 + x @ rng.normal(0, 0.3, 24), 0.12)}


def radon(rng):
    county = np.concatenate([np.arange(386), rng.choice(386, 12187, p=rng.dirichlet(np.full(386, 0.5)))])
    floor = rng.binomial(1, 0.35, len(county))
    mean = rng.normal(1, 0.6, 386)[county] + rng.normal(-0.3, 0.3, 386)[county] * floor
    return {"county": named("c", county), "floor": floor, "log_radon": rng.normal(mean, 0.9)}


def stores(rng):
    visitors = 1 + rng.negative_binomial(1.5, 0.01, 2000)
    return {
        "store": named("s", range(2000)),
        "visitors": visitors,
        "buyers": rng.binomial(visitors, rng.beta(4, 36, 2000)),
    }


def dugongs(rng):
    age = np.sort(rng.uniform(0.2, 5.6, 27) ** 2)
    return {"age": age, "length": rng.normal(2.65 - 0.97 * 0.87**age, 0.1)}


def seeds(rng):
    x1, x2, sown = np.arange(21) % 2, np.arange(21) // 11, rng.integers(4, 82, 21)
    chance = expit(rng.normal(-0.55 + 0.1 * x1 + 1.35 * x2 - 0.8 * x1 * x2, 0.3))
    return {"plate": named("p", range(21)), "x1": x1, "x2": x2, "sown": sown, "germinated": rng.binomial(sown, chance)}


def wells(rng):
    dist, arsenic, educ = rng.gamma(1.6, 30, 3020), 0.5 + rng.exponential(1.1, 3020), rng.integers(0, 13, 3020)
    chance = expit(-0.2 - 0.009 * dist + 0.47 * arsenic + 0.04 * educ)
    return {"dist": dist, "arsenic": arsenic, "educ": educ, "switched": rng.binomial(1, chance)}


def clicks(rng):
    x = rng.standard_normal((100_000, 20)) + 0.7 * rng.standard_normal((100_000, 1))
    return {f"x{k:02d}": x[:, k] for k in range(20)} | {
        "clicked": rng.binomial(1, expit(x @ rng.normal(0, 0.25, 20) - 2))
    }


def orders(rng):
    store, weekend, log_price = np.arange(12000) // 60, np.arange(12000) % 60 % 7 // 5, rng.normal(0, 0.2, 12000)
    mean = np.exp(rng.normal(1.5, 0.7, 200)[store] + 0.3 * weekend - 1.2 * log_price)
    counts = rng.negative_binomial(6, 6 / (6 + mean))
    return {"store": named("s", store), "weekend": weekend, "log_price": log_price, "orders": counts}


def irt(rng):
    item, person = np.divmod(np.arange(2000), 100)
    logit = rng.lognormal(0, 0.5, 20)[item] * (rng.normal(0, 1, 100)[person] - rng.normal(-0.8, 1.8, 20)[item])
    return {"item": named("i", item), "person": named("p", person), "correct": rng.binomial(1, expit(logit))}


def election(rng):
    age, edu = rng.integers(4, size=(2, 11566))
    state = rng.choice(49, 11566, p=rng.dirichlet(np.full(49, 1.5)))
    keys = {"age": age, "edu": edu, "age_edu": 4 * age + edu, "state": state, "region": state % 5}
    black, female, previous = (
        rng.binomial(1, 0.1, 11566),
        rng.binomial(1, 0.58, 11566),
        rng.normal(0.55, 0.06, 49)[state],
    )
    effects = sum(rng.normal(0, 0.2, key.max() + 1)[key] for key in keys.values())
    vote = rng.binomial(1, expit(-1.4 - 1.7 * black - 0.1 * female + 3.5 * previous + effects))
    columns = {"black": black, "female": female, "v_prev": previous, "vote": vote}
    return columns | {name: named(name[0], key) for name, key in keys.items()}


def mixture(rng):
    return {"y": rng.normal(np.where(rng.random(1000) < 0.6, -2.75, 2.75), 1)}


def table(name):
    return pd.DataFrame(globals()[name](np.random.default_rng(0)))
