"""Users' names as LaTeX maths that TeX, MathJax and KaTeX all read as text."""

import re

from jigo.display.text import visible

_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _NAMES.split(), strict=True))

# Escapes within \text differ between those three, so signs are written in maths mode.
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "_$%&#{} "},
    **{letter: f"{{\\{name}}}" for letter, name in GREEK.items()},
    **{sign: f"{{{sign}}}" for sign in "<>=+*,:;![]"},
    **{sign: rf"\text{{{sign}}}" for sign in "-'\"`"},
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "|": r"{\vert}",
    "′": r"{}^{\prime}{}",
}
_PIECE = re.compile(f"[{re.escape(''.join(_SIGNS))}]|[^\\x00-\\x7f{re.escape(''.join(_SIGNS))}]+")


def latex_name(name: str) -> str:
    """A letter or the name of a Greek one is a symbol, with any digits after it lowered. The rest is upright text."""
    if match := re.fullmatch(r"([^\W\d_]+)([0-9]*)", name):
        stem, digits = GREEK.get(match[1], match[1]), f"_{{{match[2]}}}" * bool(match[2])
        if stem in GREEK.values():
            return f"\\{stem}{digits}"
        if len(stem) == 1 and stem.isascii():
            return stem + digits
    text = _PIECE.sub(lambda piece: _SIGNS.get(piece[0], rf"\text{{{piece[0]}}}"), visible(name))
    return rf"\mathrm{{{text}}}"
