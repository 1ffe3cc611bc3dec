"""How names, numbers and sums of species are spelled wherever users type them."""

import json
import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, pairwise

QUOTED = r'"(?:[^"\\]|\\.)*"'
# On input, a name may be anything that cannot be mistaken for syntax, such as `alpha-pinene`.
NAME = rf'(?:{QUOTED}|[^\s\d.+*?,;#"=<>→⇌⇄↔-](?:[^\s+*,;#"=<>→⇌⇄↔-]|-(?!-?>))*)'
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_PLAIN = re.compile(r"[^\W\d]\w*")


def quote(name: str) -> str:
    """Escapes keep what is unprintable, or would be normalised, as it is."""
    intact = name.isprintable() and unicodedata.is_normalized("NFC", name)
    return name if intact and _PLAIN.fullmatch(name) else json.dumps(name, ensure_ascii=not intact)


def unquote(text: str) -> str:
    """Raises ValueError on a bad escape."""
    return json.loads(text, strict=False) if text.startswith('"') else text


def format_number(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value)).removesuffix(".0")


def format_side(terms: Iterable[tuple[str, float]]) -> str:
    parts = [quote(name) if count == 1 else f"{format_number(count)} {quote(name)}" for name, count in terms]
    return " + ".join(parts) or "0"


def split(text: str, separators: str, outside_brackets: bool = False) -> list[str]:
    """Split at any of the characters in `separators`, except inside quotes."""
    masked = re.sub(QUOTED, lambda match: "_" * len(match[0]), text)
    places = [i for i, letter in enumerate(masked) if letter in separators]
    if outside_brackets:
        depth = list(accumulate((letter == "(") - (letter == ")") for letter in masked))
        places = [i for i in places if depth[i] <= 0]
    cuts = [-1, *places, len(text)]
    return [text[start + 1 : end].strip() for start, end in pairwise(cuts)]
