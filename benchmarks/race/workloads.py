"""The workloads' data as arrays, and the score that every engine is given."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import held_out
import numpy as np
import pandas as pd
import simulated

HERE = Path(__file__).parent
DRAWS = 1000
clock = time.process_time if os.environ.get("RACE_CPU") else time.perf_counter  # processor time suits a busy machine
MOST_ESS = 4 * DRAWS  # so that neither extra nor mirrored draws earn anything

FIRST = {
    "conversion": ["theta"],
    "schools": ["mu", "tau", "theta"],
    "kidiq": ["a", "b", "sigma"],
    "diamonds": ["a", "b", "sigma"],
    "radon": ["mu_a", "mu_b", "sd_a", "sd_b", "sigma", "a", "b"],
    "stores": ["m", "k", "p"],
    "dugongs": ["a", "b", "g", "sigma"],
    "seeds": ["a", "b", "sigma", "u"],
    "wells": ["a", "b"],
    "clicks": ["a", "b"],
    "orders": ["mu", "tau", "phi", "b", "a"],
    "irt": ["mu_b", "sd_a", "sd_b", "ability", "a", "b"],
    "election": ["a", "b"] + [f"{p}_{g}" for p in ("sd", "u") for g in ("age", "edu", "age_edu", "state", "region")],
    "mixture": ["w", "mu", "sigma"],
}
# Models of other kinds, written after the engine had been tuned to the first.
HELD_OUT = {
    "wages": ["a", "b", "df", "sigma"],  # robust regression
    "poverty": ["b", "cuts"],  # ordinal regression
    "tumours": ["a", "b", "k"],  # survival with censoring
    "articles": ["a", "b", "a_zero", "b_zero"],  # zero-inflated counts
    "exams": ["mu", "sd", "rho", "sigma", "u"],  # correlated slopes
    "football": ["advantage", "sd", "skill"],  # paired comparisons
    "salaries": ["a", "b", "tau", "local", "sigma"],  # a horseshoe prior
    "parties": ["a", "b"],  # a multinomial choice
}
# Models with processes, written after the Gaussian block had been.
STRUCTURED = {
    "discoveries": ["sd", "level"],  # a walk under counts
    "airline": ["sd_slope", "sd_level", "sd_season", "sigma", "level"],  # a level, a slope and a season
    "lynx": ["r", "mu", "sd", "phi", "level"],  # an AR(2) under overdispersed counts
    "ozone": ["sd", "length", "k", "f"],  # a Matérn curve under Gamma rows
    "firms": ["typical", "spread", "b", "sigma"],  # walks with pooled spreads under Student's t
}
PARAMETERS = FIRST | HELD_OUT | STRUCTURED

PREDICTORS: dict[str, Callable[[pd.DataFrame], list]] = {
    "kidiq": lambda t: [t.mom_hs, t.mom_iq],
    "diamonds": lambda t: [t[c] - t[c].mean() for c in t if c.startswith("x")],
    "seeds": lambda t: [t.x1, t.x2, t.x1 * t.x2],
    "wells": lambda t: [t.dist / 100, t.arsenic, t.educ / 4],
    "clicks": lambda t: [t[c] for c in t if c.startswith("x")],
    "orders": lambda t: [t.log_price, t.weekend],
    "election": lambda t: [t.black, t.female, t.black * t.female, t.v_prev],
}


def columns(name: str, folder: str = "") -> dict[str, np.ndarray]:
    """A workload's columns, from `folder` if that has its table, with the design matrix as `X` where there is one."""
    if name not in FIRST:
        return getattr(held_out, name)()
    path = Path(folder) / f"{name}.csv"
    table = pd.read_csv(path) if folder and path.exists() else simulated.table(name)
    data = {c: table[c].to_numpy() for c in table}
    if name in PREDICTORS:
        data["X"] = np.column_stack(PREDICTORS[name](table)).astype(float)
    return data


def score(draws: dict[str, np.ndarray], seconds: float) -> dict:
    """The worst bulk ESS by ArviZ, and each element's quartiles, of arrays shaped (chain, draw, ...)."""
    from arviz_stats.base import array_stats

    flat = np.concatenate([d.reshape(*d.shape[:2], -1) for d in draws.values()], axis=2)
    ess = float(array_stats.ess(flat, chain_axis=0, draw_axis=1).min())
    ess = min(ess, MOST_ESS)
    quartiles = np.quantile(flat, [0.25, 0.5, 0.75], axis=(0, 1)).tolist()
    return {"seconds": seconds, "ess": ess, "ess_per_s": ess / seconds, "quartiles": quartiles}


def typical(run: Callable[[int], dict]) -> dict:
    """The median score of `run(seed)` over five seeds, or over fewer once five seconds are spent."""
    scores: list[dict] = []
    while len(scores) < 5 and sum(s["seconds"] for s in scores) < 5:
        scores.append(run(len(scores) + 1))
    return sorted(scores, key=lambda s: s["ess_per_s"])[len(scores) // 2]
