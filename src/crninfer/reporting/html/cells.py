"""What lets a table fit a phone or a sheet of paper. Both filters take markup that is already escaped."""

import re
from collections.abc import Sequence
from itertools import cycle

from markupsafe import Markup, escape

_LONG = 18  # letters; two such words side by side fill a phone


def breakable(markup: str) -> Markup:
    """A long word may break anywhere. A number may not, since 5.9e-5 would read as 5.9."""

    def marked(word: re.Match[str]) -> str:
        text = re.sub(r"[\d.]+e-\d+", r'<span class="tight">\g<0></span>', word[0])
        return f'<span class="long">{text}</span>' if len(word[0]) > _LONG else text

    parts = re.split("(<[^>]*>)", escape(markup))
    return Markup("".join(part if part.startswith("<") else re.sub(r"\S+", marked, part) for part in parts))


def labelled(rows: Markup, headings: Sequence[str]) -> Markup:
    """Each cell carries its heading, which a phone shows beside it. Every row must have a cell for each."""
    labels = cycle(map(escape, headings))
    return Markup(re.sub(r"<td\b", lambda _: f'<td data-label="{next(labels)}"', rows))
