"""How many digits of a number to show."""

import math

_LEAST_DIGITS = 3
_FLOAT_DIGITS = 17


def format_number(value: float, error: float | None = None) -> str:
    """Three significant digits, or as many more as reach the second digit of `error`.

    The whole part is given in full below a million, and wherever the error calls for its last digit.
    """
    value = float(value)
    if not math.isfinite(value):
        return str(value)
    if value == 0:
        return "0"
    digits = _LEAST_DIGITS
    if error is not None and 0 < error < math.inf:
        digits = max(digits, _exponent(value, _FLOAT_DIGITS) - _exponent(error, 2) + 2)
        digits = min(digits, _FLOAT_DIGITS)
    exponent = _exponent(value, digits)
    if -4 <= exponent < max(6, digits):
        return f"{value:.{max(digits - 1 - exponent, 0)}f}"
    return f"{value:.{digits - 1}e}".partition("e")[0] + f"e{exponent}"


def _exponent(value: float, digits: int) -> int:
    """The power of ten of the leading digit after rounding, so that 9.999 counts as 10.0."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])
