"""How much room text takes in an SVG, which cannot wrap it. Names are broken into lines, and never cut."""

import re
from unicodedata import east_asian_width

# In ems, for DejaVu Sans. It is the widest of the usual fonts, so the text fits in any other.
_WIDTHS = {
    **dict.fromkeys("ijl.,:;'|/ ·I", 0.33),
    **dict.fromkeys('frt()[]-"', 0.41),
    **dict.fromkeys("csz", 0.55),
    **dict.fromkeys("mwMW%@→+=<>", 0.97),
}
_BOLD = 1.13


def width_of(text: str, size: float, bold: bool = False) -> float:
    usual = (1.0 if east_asian_width(c) in "WF" else 0.74 if c.isupper() else 0.635 for c in text)
    return size * sum(map(_WIDTHS.get, text, usual)) * (_BOLD if bold else 1)


def wrapped(text: str, room: float, size: float, bold: bool = False) -> list[str]:
    """Lines end after a space, a hyphen or a factor; or anywhere, in a word that is longer than a line."""
    lines = [""]
    for word in re.split(r"(?<=[ ·])|(?<=[^^]-)(?!\d)", text):
        for piece in word if width_of(word.rstrip(), size, bold) > room else [word]:
            if lines[-1] and width_of((lines[-1] + piece).rstrip(), size, bold) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()]
