"""A panel as the coordinates of an SVG chart, which stays sharp and costs little to make."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from crninfer.reporting.plots.panels import Panel, Series
from crninfer.reporting.wording import number


@dataclass(frozen=True)
class Chart:
    """The plotting area runs from (0, 0) at its top left to (width, height)."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    width: int
    height: int

    @classmethod
    def of(cls, panel: Panel, wide: bool = False) -> "Chart":
        return cls(*panel.extent, 620 if wide else 340, 120 if panel.guide else 260 if wide else 190)

    def x(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.x_range, (0, self.width)).round(1)

    def y(self, values: np.ndarray) -> np.ndarray:
        """A value beyond the range lands on the edge."""
        return np.interp(values, self.y_range, (self.height, 0)).round(1)

    def ticks(self, axis: str) -> list[tuple[float, str]]:
        """Each one's position and label."""
        (low, high), place = (self.x_range, self.x) if axis == "x" else (self.y_range, self.y)
        values = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        values = values[(low <= values) & (values <= high)]
        values[np.abs(values) < 1e-9 * (high - low)] = 0.0
        return list(zip(place(values).tolist(), (number(value, 7) for value in values.tolist())))

    def _pairs(self, times: np.ndarray, values: np.ndarray) -> list[str]:
        return [f"{x:g} {y:g}" for x, y in zip(self.x(times).tolist(), self.y(values).tolist())]

    def line(self, points: np.ndarray) -> str:
        return "M" + " ".join(self._pairs(*points))

    def marks(self, points: np.ndarray, shape: str) -> str:
        """One path that repeats a shape at every point."""
        return "".join(f"M{pair}{shape}" for pair in self._pairs(*points))

    def band(self, series: Series) -> str:
        assert series.band is not None
        times, (low, high) = series.curve[0], series.band
        return self.line(np.array([[*times, *times[::-1]], [*low, *high[::-1]]])) + "z"
