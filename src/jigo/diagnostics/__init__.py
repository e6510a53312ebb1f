"""R-hat, effective sample sizes and Monte Carlo errors of draws shaped (chain, draw, ...).

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021),
"Rank-normalization, folding, and localization", Bayesian Analysis 16(2).
"""

from jigo.diagnostics.convergence import Diagnostics, diagnose
from jigo.diagnostics.mcse import mcse_mean, mcse_quantile, mcse_sd

__all__ = ["Diagnostics", "diagnose", "mcse_mean", "mcse_quantile", "mcse_sd"]
