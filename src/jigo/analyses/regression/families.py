"""The families that a regression can have."""

from jigo.errors import JigoError
from jigo.tables.labels import suggestion

# Each family's name in prose, and its link.
FAMILIES = {
    "normal": ("Normal", "identity"),
    "student_t": ("Student-t", "identity"),
    "bernoulli": ("Logistic", "logit"),
    "binomial": ("Binomial logistic", "logit"),
    "poisson": ("Poisson", "log"),
    "negative_binomial": ("Negative binomial", "log"),
}
_ALIASES = {"gaussian": "normal", "t": "student_t", "negativebinomial": "negative_binomial"}


def family_named(given: str | None, has_trials: bool) -> str:
    family = ("binomial" if has_trials else "normal") if given is None else str(given).lower().replace("-", "_")
    family = _ALIASES.get(family, family)
    if family not in FAMILIES:
        raise JigoError(f"There is no family {given!r}. {suggestion(family, FAMILIES, 'families')}")
    if has_trials and family != "binomial":
        raise JigoError(f'Only family="binomial" takes trials. For an exposure, add offset(log(column)) to {family}.')
    return "bernoulli" if family == "binomial" and not has_trials else family  # as in R
