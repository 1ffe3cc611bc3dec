"""What a chart holds, apart from how it is drawn."""

from dataclasses import dataclass, field

import numpy as np


def _nothing() -> np.ndarray:
    return np.empty((2, 0))


@dataclass(frozen=True, eq=False)
class Series:
    """Each array has times in its first row, and values under them."""

    name: str
    colour: str
    points: np.ndarray = field(default_factory=_nothing)
    limits: np.ndarray = field(default_factory=_nothing)  # censored: the value lies below
    curve: np.ndarray = field(default_factory=_nothing)
    band: np.ndarray | None = None  # [low and high, time of the curve]
    dashed: bool = False
    outliers: np.ndarray = field(default_factory=_nothing)
    markers: np.ndarray | None = None  # [point] a position in `Panel.marked`, or −1 for a dot

    @property
    def shapes(self) -> np.ndarray:
        return np.full(self.points.shape[1], -1) if self.markers is None else self.markers


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    series: list[Series]
    x_label: str
    y_label: str
    guide: float | None = None  # shade this far on either side of zero
    amounts: bool = True  # whether zero is a natural foot for the axis
    marked: tuple[str, ...] = ()  # what each marker stands for
    note: str = ""  # under the title

    @property
    def extent(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The ranges of both axes. A band or an outlier may widen them only so far, or it could flatten the data."""
        drawn = np.hstack([part for s in self.series for part in (s.points, s.limits, s.curve)])
        drawn = drawn[:, np.isfinite(drawn[1])]  # a curve on a log scale may start from zero
        times, strays = np.hstack([s.outliers for s in self.series])
        (left, low), (right, high) = (
            (drawn.min(axis=1), drawn.max(axis=1)) if drawn.size else np.zeros((2, 2))
        )
        bands = np.concatenate([[low, high], *(s.band.ravel() for s in self.series if s.band is not None)])
        if self.guide:
            high = max(high, -low, 1.5 * self.guide)
            low = -high
        low = 0.0 if self.amounts and 0 < low < 0.6 * high else low
        least, most = low - 0.5 * (high - low), high + 0.5 * (high - low)
        near = strays[(least <= strays) & (strays <= most)]
        low = near.min(initial=low if self.amounts else np.clip(np.nanmin(bands), least, low))
        high = near.max(initial=np.clip(np.nanmax(bands), high, most))
        return _padded(times.min(initial=left), times.max(initial=right)), _padded(low, high)


def _padded(low: float, high: float) -> tuple[float, float]:
    size = max(abs(low), abs(high))
    margin = 0.04 * (high - low if high - low > 1e-6 * size else size or 1.0)
    return low - margin, high + margin


def thinned(count: int, most: int) -> np.ndarray:
    """At most so many indices, evenly spaced, the first and last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
