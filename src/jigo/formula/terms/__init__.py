"""The terms that a call makes. Each owns its arguments, its basis, its prior and the shape of its reading."""

from jigo.formula.terms.bases import BSplineTerm, FourierTerm, NaturalSplineTerm, PolynomialTerm
from jigo.formula.terms.monotonic import MonotonicTerm
from jigo.formula.terms.processes import AutoregressiveTerm, GaussianProcessTerm, WalkTerm
from jigo.formula.terms.smooth import SmoothTerm
from jigo.formula.terms.term import CallTerm

TERMS: dict[str, type[CallTerm]] = {
    "bs": BSplineTerm,
    "ns": NaturalSplineTerm,
    "poly": PolynomialTerm,
    "fourier": FourierTerm,
    "s": SmoothTerm,
    "mo": MonotonicTerm,
    "gp": GaussianProcessTerm,
    "rw": WalkTerm,
    "ar": AutoregressiveTerm,
}
