"""Printing to a stream that is not Unicode, as a pipe or a redirected file is on Windows."""

import codecs
import io
import unicodedata

_SPELT = {
    "−": "-",
    "–": "-",
    "×": "x",
    "·": "*",
    "±": "+/-",
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "←": "<-",
    "′": "'",
    "∣": "|",
    "⊥": "_||_",
    "⋮": ":",
    "Σ": "sum",
    "∑": "sum",
    "∫": "integral",
    "∝": "proportional to",
    "λ": "lambda",
    "Λ": "Lambda",  # which Unicode spells "lamda"
    **dict(zip("▁▂▃▄▅▆▇█", "_.:-=+*#", strict=True)),
}


def spell_out(stream: object) -> None:
    """From now on, what the stream cannot encode is written in ASCII, where it would have raised an error."""
    if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
        codecs.register_error("jigo", _in_ascii)
        stream.reconfigure(errors="jigo")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelt, error.object[error.start : error.end])), error.end


def _spelt(character: str) -> str:
    """A sign by its usual stand-in, a Greek letter by its name, and anything else by an escape, which loses nothing."""
    if character in _SPELT:
        return _SPELT[character]
    if (plain := unicodedata.normalize("NFKC", character)).isascii():  # such as … and ᵀ
        return plain
    match unicodedata.name(character, "").split():
        case ["GREEK", case, "LETTER", name]:
            return name.lower() if case == "SMALL" else name.title()
    return ascii(character)[1:-1]
