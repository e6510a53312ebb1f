"""Users' text made safe to show, and its width in a terminal."""

import re

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_DISRUPTIVE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
# Latin letters, dashes, quotation marks and "…", for which it is not worth importing the tables of widths.
_NARROW = re.compile("[ -~\xa0-\u02ff\u2010-\u2027]*")


def visible(text: str) -> str:
    """The text on one line, with each character that could disturb a display spelt as an escape."""
    return text if text.isprintable() else re.sub(_DISRUPTIVE, lambda match: ascii(match[0])[1:-1], text)


def escaped(text: str) -> str:
    """The text as HTML."""
    import html

    return html.escape(visible(text))


def width(text: str) -> int:
    """The number of terminal cells that some `visible` text takes."""
    if text.isascii() or _NARROW.fullmatch(text):
        return len(text)

    from wcwidth import wcswidth

    return wcswidth(text)


def shortened(text: str, longest: int) -> str:
    """The visible text, with its middle left out if it is too long: labels often differ only at one end."""
    text = visible(text)
    kept = len(text) * longest // max(width(text), 1) // 2
    return text if width(text) <= longest else f"{text[:kept]}…{text[len(text) - kept + 1 :]}"
