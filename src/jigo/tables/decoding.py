"""A file's bytes as text, in the encoding that they show."""

import re
from contextlib import suppress

from jigo.errors import JigoError
from jigo.tables.cells import shown
from jigo.tables.sources import option

ENCODINGS = ["utf-8", "utf-16", "cp932", "cp1252"]

_FOREIGN = re.compile(r"[^\0-\x7f]")
_UPPER, _LOWER = "A-ZÀ-ÖØ-ÞŒŠŽß", "a-zß-öø-ÿœšž"
_LETTER = _UPPER + _LOWER
# What each language's writers would put, and the other's bytes seldom spell. They are slow to compile.
_USUAL = {
    "cp1252": rf"""(?<![{_LETTER}]) (?<![^\0-\x7f’–—]) (?=[^\W\d]{{0,3}}[A-Za-z]) (?![ŒŠŽœšž].\b)
            (?:[A-Za-z]{{0,8}}[{_UPPER}]?[{_LOWER}]+|[{_UPPER}]+) (?![{_LETTER}]|[^\0-\x7f’–—®])  # São, ÅRHUS
        | (?<=[A-Za-z]) ’ (?=[{_LETTER}]{{2}}|s\b)  # Joe’s
        | (?<=[A-Za-z0-9]) [–—] (?=[A-Z]|[a-z]{{2}})  # Mon–Fri
        | (?<![^\0-\x7f]) [€\xa0-¿à] (?![^\0-\x7f])  # £5, 20°C""",
    "cp932": r"""[　-鿿！-～]{2,}  # 東京
        | (?<![A-Za-z]) [｡-ﾟ]{2,} (?![A-Za-z])  # ﾄｳｷｮｳ
        | (?<![a-z]) [　-鿿！-～] (?![a-z])  # A店""",
}


def decoded(content: bytes, path: str, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    with suppress(UnicodeError):
        if encoding:
            return content.decode(encoding).removeprefix("\ufeff")
        if best := from_bytes(content, cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False).best():
            return _legacy(content, path) if best.encoding in _USUAL else str(best)
    raise JigoError(
        f"{path} is not text in {encoding or ' or '.join(ENCODINGS)}. "
        f"Give it its format's ending, such as .xlsx, or name its encoding, as with {option('encoding', 'cp1251')}."
    )


def _legacy(content: bytes, path: str) -> str:
    """A few labels are too little for charset-normalizer to tell São from S縊, so their spelling decides."""
    texts = {}
    for encoding in ("utf-8", *_USUAL):
        with suppress(UnicodeError):
            texts[encoding] = content.decode(encoding)
    if "utf-8" in texts or len(texts) == 1:
        return next(iter(texts.values()))
    western, japanese = (_usual_share(texts[each], each) for each in ("cp1252", "cp932"))
    if abs(western - japanese) >= 0.5:
        return texts["cp1252" if western > japanese else "cp932"]
    lines = enumerate(zip(texts["cp1252"].splitlines(), texts["cp932"].splitlines(), strict=False), 1)
    line, (first, second) = next((line, both) for line, both in lines if not both[0].isascii())
    raise JigoError(
        f"{path}, line {line} could be in either of two encodings. For {shown(first)}, in Windows-1252, use "
        f"{option('encoding', 'cp1252')}. For {shown(second)}, in Shift_JIS, use {option('encoding', 'cp932')}."
    )


def _usual_share(text: str, encoding: str) -> float:
    """Of the characters outside ASCII."""
    usual = re.findall(_USUAL[encoding], text, re.VERBOSE)
    if encoding == "cp932":  # à to ü begin only rare kanji, which need a common one beside them
        usual = [word for word in usual if any(each.encode(encoding) < b"\xe0" for each in word)]
    return len(_FOREIGN.findall("".join(usual))) / len(_FOREIGN.findall(text))
