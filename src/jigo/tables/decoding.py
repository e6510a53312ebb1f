"""A file's bytes as text."""

import re
import warnings

from jigo.errors import JigoError, JigoWarning
from jigo.tables.cells import shown
from jigo.tables.rules import option

# Each one more makes a short file in one of these likelier to be misread.
LEGACY = {"utf-16": "UTF-16", "cp932": "Shift_JIS", "cp1252": "Windows-1252"}
_FIELD = re.compile(rb"[^\t\n\r,;]+")


def decoded(content: bytes, path: str, encoding: str | None) -> str:
    """In the encoding given, or UTF-8. Where it is not UTF-8, chardet chooses, and a warning says what it chose."""
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        if encoding:
            raise _refusal(path, encoding) from None
    import chardet

    # Digits and repeats would drown the few words that show the encoding.
    words = dict.fromkeys(x[0] for x in _FIELD.finditer(content) if not x[0].isascii())
    guess = chardet.detect(b" ".join(words), include_encodings=LEGACY, compat_names=False)["encoding"]
    if guess not in LEGACY:
        raise _refusal(path, " or ".join(["UTF-8", *LEGACY.values()]))
    text = decoded(content, path, guess)
    example = re.search(r"[^\t\n\r,;]{0,20}[^\0-\x7f][^\t\n\r,;]{0,20}", text) if not text.isascii() else None
    warnings.warn(
        f"Read {path} as {LEGACY[guess]}{f', which gives text such as {shown(example[0])}' if example else ''}. "
        f"To choose the encoding yourself, use {option('encoding', guess)}.",
        JigoWarning,
        stacklevel=2,
    )
    return text


def _refusal(path: str, encoding: str) -> JigoError:
    return JigoError(
        f"{path} is not text in {encoding}. "
        f"Give it its format's ending, such as .xlsx, or name its encoding, as with {option('encoding', 'cp1251')}."
    )
