"""Run Stan (through stanli) on a workload and print its score: stan_peer.py NAME diag_e|dense_e DATA_FOLDER."""

import json
import sys
from pathlib import Path

import numpy as np
import stanli
from workloads import HERE, PARAMETERS, clock, columns, score, typical

RESERVED = {"floor": "level"}


def stan_data(data: dict[str, np.ndarray]) -> dict:
    """Columns in Stan's terms: sizes added, labels as 1-based indices in sorted order."""
    out: dict = {"N": len(next(iter(data.values())))}
    for name, column in data.items():
        if column.dtype == object:
            levels, index = np.unique(column, return_inverse=True)
            out[f"n_{name}"], column = len(levels), index + 1
        out[RESERVED.get(name, name)] = column
    if "X" in data:
        out["K"] = data["X"].shape[1]
    if "degrees" in data:
        points, index = np.unique(data["degrees"], return_inverse=True)
        out |= {"M": len(points), "points": points.astype(float), "point": index + 1}
    return out


def sample(
    program: Path, data: dict[str, np.ndarray], names: list[str], **options
) -> tuple[dict[str, np.ndarray], float, int]:
    """Draws by name, the seconds of warm-up and sampling, and the count of divergences."""
    model = stanli.Model(stan_file=str(program), data=stan_data(data), fast_math=True)
    start = clock()
    fit = model.sample(chains=4, refresh=0, **options)
    seconds = clock() - start
    draws = {n: np.reshape(fit[n], (4, -1, *np.shape(fit[n])[1:])) for n in names}
    return draws, seconds, int(np.sum(fit.divergences))


def measure(program: Path, data: dict[str, np.ndarray], names: list[str], metric: str) -> dict:
    def run(seed: int) -> dict:
        draws, seconds, divergences = sample(program, data, names, metric=metric, seed=seed)
        return {"peer": f"stanli {metric}", "divergences": divergences} | score(draws, seconds)

    return typical(run)


if __name__ == "__main__":
    name, metric, folder = sys.argv[1:]
    print(json.dumps(measure(HERE / "stan" / f"{name}.stan", columns(name, folder), PARAMETERS[name], metric)))
