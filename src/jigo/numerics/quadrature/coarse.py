"""Small rules that stand in for large ones: Gauss's rule for a discrete measure, checked on smooth probes."""

import numpy as np

_TOLERANCE = 2e-5
_BLOCK = 128  # members at a time, to stay in cache
_SHIFTS = np.array([-1.5, 0.3, 1.2])


def standardise(z: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's centre and scale, like its mean and sd, but with no say for heavy tails."""
    tamed, scale = weights, np.array(np.inf)
    for _ in range(12):
        tamed = tamed / tamed.sum(-1, keepdims=True)
        centre = (tamed * z).sum(-1, keepdims=True)
        scale, last = (tamed * np.abs(z - centre)).sum(-1, keepdims=True) + 1e-300, scale
        if (scale > 0.75 * last).all():
            break
        tamed = weights / (1 + ((z - centre) / (3 * scale)) ** 2)
    return centre, 1.5 * scale


def gauss_rule(z: np.ndarray, weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row of standardised z, the rule that is exact for polynomials in atan(z/5), by Lanczos's method."""
    t, mass = np.arctan(z / 5), weights.sum(1, keepdims=True)
    jacobi = np.zeros((len(z), size + 1, size))
    vector, earlier = np.sqrt(weights / mass), 0.0
    for k in range(size):
        following = t * vector - earlier
        jacobi[:, k, k] = middle = np.vecdot(following, vector)
        following -= middle[:, None] * vector
        jacobi[:, k + 1, k] = beside = np.sqrt(np.vecdot(following, following)) + 1e-300
        vector, earlier = following / beside[:, None], beside[:, None] * vector
    nodes, vectors = np.linalg.eigh(jacobi[:, :-1])
    return 5 * np.tan(nodes), mass * vectors[:, 0] ** 2


def _probes(z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The expectations of some steps as wide as the distribution, and of its mean and spread short of far tails."""
    tamed = z / np.sqrt(1 + z * z / 25)
    return np.array([(weights * each).sum(-1) for each in (*(np.tanh(z - a) for a in _SHIFTS), tamed, tamed**2 / 4)])


def coarse_lines(z: np.ndarray, weights: np.ndarray, bends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smallest Gauss rule that serves every row, or else the rows as they are.

    `bends` is the log density's curvature. A function of z is taken to turn where and as sharply as that does.
    """
    sizes, rules = [10, 16, 24, 32, 48, 64], []
    for start in range(0, len(z), _BLOCK):
        points, shares, bend = (each[start : start + _BLOCK] for each in (z, weights, bends))
        centre, scale = standardise(points, shares)
        corner, width = standardise(points, shares * (bend * scale**2 + 1e-3))
        width = np.clip(width, scale / 20, scale)
        frames = np.array([centre, corner]), np.array([scale, width])
        wanted, unit = _probes((points - frames[0]) / frames[1], shares), width**0.7 * scale**0.3
        while True:
            nodes, masses = gauss_rule((points - corner) / unit, shares, sizes[0])
            nodes = corner + unit * nodes
            if np.abs(_probes((nodes - frames[0]) / frames[1], masses) - wanted).max() < _TOLERANCE:
                break
            del sizes[0]
            if not sizes:
                return z, weights
        rules.append(np.array([nodes, masses]))
    nodes, masses = np.concatenate([np.pad(each, ((0, 0), (0, 0), (0, sizes[0] - each.shape[2]))) for each in rules], 1)
    return nodes, masses


def coarse_plane(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a grid's rows at x, every few rows with a Gauss rule in each. It gives flat x, y and weights."""
    masses = weights.sum(1)
    centre, scale = standardise(x, masses)
    across = ((x - centre) / scale)[:, None]
    middle, spread = standardise(y.ravel(), weights.ravel())

    def probes(rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        a, b = across[rows], (y - middle) / spread
        mixed = (a + 0 * b, b, (a + b) / 2, (a - b) / 2)
        return _probes(np.reshape(mixed, (4, -1)), weights.ravel() / weights.sum())

    every = np.flatnonzero(masses > 1e-9)
    wanted = probes(every, y[every], weights[every])
    for stride in (12, 8, 6, 4, 3, 2, 1):
        rows = every[every % stride == 0]
        if len(rows) > 8 and np.abs(probes(rows, y[rows], weights[rows]) - wanted).max() < 2 * _TOLERANCE:
            break
    centres, scales = standardise(y[rows], weights[rows])
    for size in (8, 12, 16, 24):
        nodes, shares = gauss_rule((y[rows] - centres) / scales, weights[rows], size)
        nodes = centres + scales * nodes
        if np.abs(probes(rows, nodes, shares) - wanted).max() < 4 * _TOLERANCE:
            break
    else:
        nodes, shares = y[rows, ::2], weights[rows, ::2]  # the grid states the error of half its points
    keep = shares > 1e-8 * shares.sum()
    return x[rows].repeat(keep.sum(1)), nodes[keep], shares[keep] / shares[keep].sum()
