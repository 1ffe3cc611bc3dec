"""The panels of one figure, with their legends, and where each part lies in the figure's own file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crninfer.reporting.html.chart import FONT, LINE, MARKERS, Chart
from crninfer.reporting.html.lettering import width_of, wrapped
from crninfer.reporting.plots.panels import Panel
from crninfer.reporting.plots.style import INK

MARGIN = 6
_PAGE, _SINGLE = 680, 400  # at 96 to the inch; the first is a journal's full width of 180 mm
_LARGEST = 1600  # a larger drawing is scaled down, or its PNG could take gigabytes to make
_SAMPLE, _GAP = 22, 12  # the room for a key's line or marker, and that between parts


class Key(NamedTuple):
    """An entry of a legend."""

    name: str
    colour: str
    sample: str  # line, dashes or dot; or else the path of a marker


class Words(NamedTuple):
    """A line of text, which starts at (x, y)."""

    text: str
    x: float
    y: float
    bold: bool = False
    key: Key | None = None  # whose sample stands before it


def keys_of(panel: Panel) -> list[Key]:
    own = [
        Key(s.name, s.colour, "dashes" if s.dashed else "line" if s.curve.size else "dot")
        for s in panel.series
    ]
    return own + [Key(name, INK, marker) for name, marker in zip(panel.marked, MARKERS)]


def _paragraph(text: str, x: float, y: float, room: float, bold: bool = False) -> list[Words]:
    """Under `y`."""
    return [Words(line, x, y + LINE * i, bold) for i, line in enumerate(wrapped(text, room, FONT, bold), 1)]


def _legend(keys: Sequence[Key], left: float, y: float, room: float) -> Iterator[Words]:
    """Keys are set in rows, like words. One that needs several lines has them to itself."""
    used = room
    for key in keys:
        needed = _SAMPLE + width_of(key.name, FONT)
        if used + needed > room:
            used, y = 0.0, y + LINE
        first, *rest = _paragraph(key.name, left + used + _SAMPLE, y - LINE, room - _SAMPLE)
        yield from (first._replace(key=key), *rest)
        used, y = used + needed + _GAP, y + LINE * len(rest)


class Layout(NamedTuple):
    width: float
    height: float
    words: list[Words]
    charts: list[tuple[Chart, float, float]]  # each with its top left corner
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Sheet:
    name: str  # of its files, without their suffixes
    panels: list[Panel]
    caption: str = ""  # for the files, which travel without the page's words

    @property
    def columns(self) -> int:
        count = len(self.panels)
        return 3 if count == 3 or count > 8 else min(count, 2)

    @cached_property
    def shared(self) -> list[Key]:
        """The legend, if all panels have the same one."""
        first, *others = map(keys_of, self.panels)
        return first if others and all(keys == first for keys in others) else []

    def own_keys(self, panel: Panel) -> list[Key]:
        return [] if self.shared else keys_of(panel)

    def _heading(self, panel: Panel, x: float, y: float, room: float) -> list[Words]:
        title = _paragraph(panel.title, x, y, room, bold=True)
        words = title + _paragraph(panel.note, x, _foot(title, y), room)
        return [*words, *_legend(self.own_keys(panel), x, _foot(words, y), room)]

    @cached_property
    def layout(self) -> Layout:
        room = (_SINGLE if self.columns == 1 else _PAGE) - 2 * MARGIN
        words, charts = list(_legend(self.shared, 0, 0, room)), []
        y, step = _foot(words, -_GAP / 2) + _GAP / 2, room // self.columns
        for first in range(0, len(self.panels), self.columns):
            row = [
                (Chart(panel, step), step * i) for i, panel in enumerate(self.panels[first:][: self.columns])
            ]
            headings = [line for chart, x in row for line in self._heading(chart.panel, x, y, step - _GAP)]
            top = _foot(headings, y) + _GAP / 2
            words, y = words + headings, top + max(chart.outer_height for chart, _ in row)
            charts += [(chart, float(x), top) for chart, x in row]
        caption = _paragraph(self.caption, 0, y, room)
        return Layout(room, _foot(caption, y), words + caption, charts)


def _foot(words: Sequence[Words], otherwise: float) -> float:
    return max((line.y for line in words), default=otherwise)


def captioned(width: float, height: float, caption: str) -> Layout:
    """For a drawing of this size, with a caption under it."""
    room = max(width, _SINGLE * bool(caption))
    words = _paragraph(caption, 0, height, room)
    return Layout(room, _foot(words, height), words, [], min(1.0, _LARGEST / max(width, height)))
