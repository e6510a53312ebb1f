"""The stationary distribution of an irreducible chain, without a subtraction."""

import numpy as np

from jigo.errors import JigoError


def stationary_of(matrix: np.ndarray) -> np.ndarray:
    """Grassmann, Taksar and Heyman's (1985) elimination, which never reads the diagonal.

    So each probability keeps its own digits, even where parts of the chain meet once in 1e100 steps
    and 1 − P(stay) has none.
    """
    rates, size = matrix.copy(), len(matrix)
    leaving = np.ones(size)
    for k in range(size - 1, 0, -1):
        # Watch the chain only while it is below k: a move to k becomes a move to wherever k leads.
        leaving[k] = rates[k, :k].sum()
        if not leaving[k]:
            raise JigoError("Some states are joined only by chances below 1e-308, so they cannot be weighed.")
        top, left = np.argmax(rates[:k, k] > 0), np.argmax(rates[k, :k] > 0)  # a banded chain stays banded
        rates[top:k, left:k] += np.outer(rates[top:k, k], rates[k, left:k] / leaving[k])
    shares = np.ones(size)
    for k in range(1, size):
        # The flow into k equals the flow out. Normalising at each step keeps the shares from overflowing.
        arriving = shares[:k] @ rates[:k, k]
        shares[:k] *= leaving[k] / (leaving[k] + arriving)
        shares[k] = arriving / (leaving[k] + arriving)
    return shares / shares.sum()
