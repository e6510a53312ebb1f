"""The kinds of value that a series may hold, each with the scale on which its parts add up."""

from __future__ import annotations

import warnings
from typing import NamedTuple

import numpy as np

from jigo.errors import JigoError

DESCRIPTIONS = {
    "counts": "small counts",
    "positive": "positive amounts",
    "zeros": "amounts with zeros",
    "any": "any numbers",
}
# The logistic's tails shrug off odd values. But where logs have over this sd, they would make totals far too large.
NOISY = 0.45
LEFT_SKEWED = -0.05  # as Kelly measures it, by the deciles. A Gamma's logs are so, if it is that noisy.
# A series is small if its values above 0 average less than this. If this share of series is small, all are counts.
SMALL, SMALL_SHARE = 20, 0.25
# Any numbers are counted in units of this many of their series' sds, so that they vary about as logs do.
SDS_IN_A_UNIT = 3.0


def likelihood_of(values: np.ndarray, asked: str | None, name: str) -> str:
    seen = values[np.isfinite(values)]
    is_whole, least = not (seen % 1).any(), seen.min()
    if asked is None:
        if least < 0:
            return "any"
        sizes = np.nansum(values, axis=1) / np.maximum(np.sum(values > 0, axis=1), 1)
        if is_whole and np.mean(sizes[np.isfinite(values).any(1)] < SMALL) >= SMALL_SHARE:
            return "counts"
        return "positive" if least > 0 else "zeros"
    if asked != "any" and (least < 0 or (asked == "positive" and not least) or (asked == "counts" and not is_whole)):
        odd = seen[seen % 1 != 0][0] if asked == "counts" and least >= 0 else least
        raise JigoError(f"likelihood is {asked!r}, but {name} has the value {odd:g}. Leave it out, for one that fits.")
    return "positive" if asked == "zeros" and least > 0 else asked


def family_of(likelihood: str, noise: float, residuals: np.ndarray) -> str:
    if likelihood in ("counts", "any"):
        return "negative binomial" if likelihood == "counts" else "logistic"
    if noise < NOISY:
        return "log-logistic"
    low, middle, high = np.nanquantile(residuals, [0.1, 0.5, 0.9])
    return "Gamma" if high + low - 2 * middle < LEFT_SKEWED * (high - low) else "log-Normal"


class Scale(NamedTuple):
    """A series' values are `centre` + `unit`·z, or the exponential of that."""

    is_log: bool
    centre: np.ndarray
    unit: np.ndarray

    @staticmethod
    def of(values: np.ndarray, likelihood: str) -> Scale:
        """A series with no values takes the others' medians."""
        is_log = likelihood != "any"
        with warnings.catch_warnings(action="ignore"):  # of empty series
            if likelihood == "counts":
                centre = np.log((np.nansum(values, axis=1) + 0.5) / np.isfinite(values).sum(1))
            else:
                centre = np.nanmedian(np.log(np.where(values > 0, values, np.nan)) if is_log else values, axis=1)
            low, high = np.nanquantile(values, [0.02, 0.98], axis=1, keepdims=True)
            sd = np.ones(len(values)) if is_log else SDS_IN_A_UNIT * np.nanstd(values.clip(low, high), axis=1)
        return Scale(
            is_log, _completed(centre, np.isfinite(centre), 0), _completed(sd, sd > 0, abs(np.nanmax(values)) or 1)
        )

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Of values shaped (label, step). On a log scale, a 0 is missing."""
        linked = np.log(np.where(values > 0, values, np.nan)) if self.is_log else values
        return (linked - self.centre[:, None]) / self.unit[:, None]

    def restored(self, z: np.ndarray, series: np.ndarray) -> np.ndarray:
        linked = self.centre[series] + self.unit[series] * z
        return np.exp(linked) if self.is_log else linked


def _completed(values: np.ndarray, is_known: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(is_known, values, np.median(values[is_known]) if is_known.any() else otherwise)
