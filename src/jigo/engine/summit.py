"""The former names of `laplace_fit`, until the queries have switched."""

import numpy as np

from jigo.engine.laplace_fit import Differentiable, LaplaceFit, differences, laplace_fit, require_few

__all__ = ["Summit", "require_few", "slopes", "summit"]
slopes = differences


class Summit:
    def __init__(self, position: np.ndarray, height: float, root: np.ndarray, is_smooth: np.ndarray, is_alone: bool):
        self.position, self.height, self.is_smooth = position, height, is_smooth
        self.nudged = LaplaceFit(position, root, height, is_smooth, is_alone).nudged


def summit(at: Differentiable, starts: np.ndarray, scale: np.ndarray) -> Summit:
    fit = laplace_fit(at, starts, scale)
    return Summit(fit.mean, fit.maximum, fit.root, fit.is_smooth, fit.is_alone)
