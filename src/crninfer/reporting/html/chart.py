"""A panel as the coordinates of an SVG chart, which stays sharp and costs little to make."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.reporting.html.lettering import width_of, wrapped
from crninfer.reporting.plots.panels import Panel, Series
from crninfer.reporting.wording import number

FONT, LINE = 11, 14  # the size of the text, and the distance between its lines
_TOP, _RIGHT = 8, 22  # room for half of the last tick's label
_LEAST_LEFT = 48  # which holds the usual labels, so that the axes of a figure line up

MARKERS = (
    "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0 -5.2 0",
    "m-2.3 -2.3h4.6v4.6h-4.6z",
    "m0 -3.4l3 5.2h-6z",
    "m-3.2 0h6.4m-3.2 -3.2v6.4",
    "m0 -3.3l2.7 3.3l-2.7 3.3l-2.7 -3.3z",
    "m-3.4 0l5.2 3v-6z",
    "m3.4 0l-5.2 3v-6z",
    "m0 3.4v-3.4l-3 -2m3 2l3 -2",
    "m-3.2 0h6.4",
    "m0 -3.2v6.4",
)
"""Outlines that tell runs apart. None is × or ▽, which mark outliers and censored values."""


def _ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    """Round values with their labels: no more than `most`, unless that would leave only one."""
    unit, found = 10.0 ** math.floor(math.log10((high - low) / 10)), list[float]()
    for step in unit * np.array([1, 2, 5, 10, 20, 50]):
        values = (step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)).tolist()
        found = values if len(values) > 1 else found
        if len(values) <= most:
            break
    return [(value, number(value, 7)) for value in found]


@dataclass(frozen=True)
class Chart:
    """The plotting area runs from (0, 0) at its top left to (width, height), and the labels lie round it."""

    panel: Panel
    outer_width: int

    top = _TOP

    @cached_property
    def _ranges(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self.panel.extent

    @property
    def height(self) -> int:
        return 130 if self.panel.guide else 50 + self.outer_width // 3

    @cached_property
    def y_ticks(self) -> list[tuple[float, str]]:
        """Each one's position and label."""
        return [(float(self.y(y)), label) for y, label in _ticks(*self._ranges[1], self.height / 24)]

    @cached_property
    def x_ticks(self) -> list[tuple[float, str]]:
        widest = max(width_of(label, FONT) for _, label in _ticks(*self._ranges[0], 7))
        most = min(7, self.width / (widest + 14))
        return [(float(self.x(x)), label) for x, label in _ticks(*self._ranges[0], most)]

    @cached_property
    def y_label(self) -> list[str]:
        return wrapped(self.panel.y_label, self.height + 2 * _TOP, FONT)

    @cached_property
    def x_label(self) -> list[str]:
        return wrapped(self.panel.x_label, self.width + _RIGHT, FONT)

    @cached_property
    def left(self) -> int:
        numbers = max(width_of(label, FONT) for _, label in self.y_ticks)
        return max(math.ceil(LINE * len(self.y_label) + numbers + 11), _LEAST_LEFT)

    @property
    def width(self) -> int:
        return self.outer_width - self.left - _RIGHT

    @property
    def outer_height(self) -> int:
        return _TOP + self.height + 24 + LINE * len(self.x_label)

    def x(self, values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, self._ranges[0], (0, self.width)), 1)

    def y(self, values: np.ndarray | float) -> np.ndarray:
        """A value beyond the range lands on the edge."""
        return np.round(np.interp(values, self._ranges[1], (self.height, 0)), 1)

    def _pairs(self, times: np.ndarray, values: np.ndarray) -> list[str]:
        return [f"{x:g} {y:g}" for x, y in zip(self.x(times).tolist(), self.y(values).tolist())]

    def line(self, points: np.ndarray) -> str:
        return "M" + " ".join(self._pairs(*points))

    def marks(self, points: np.ndarray, shape: str) -> str:
        """One path that repeats a shape at every point."""
        return "".join(f"M{pair}{shape}" for pair in self._pairs(*points))

    def dots(self, series: Series) -> str:
        """The points that have no marker of their own."""
        return self.marks(series.points[:, series.shapes < 0], "h.01")

    def outlines(self, series: Series) -> str:
        return "".join(self.marks(series.points[:, series.shapes == i], m) for i, m in enumerate(MARKERS))

    def band(self, series: Series) -> str:
        assert series.band is not None
        times, (low, high) = series.curve[0], series.band
        return self.line(np.array([[*times, *times[::-1]], [*low, *high[::-1]]])) + "z"
