"""The best network beside the data: which part to show, and the panels that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.errors import ComputationError
from crninfer.network.expressions import TEMPERATURE
from crninfer.network.units import find_unit
from crninfer.problem.conditions import level
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import PALETTE, colour
from crninfer.reporting.summary import unmeasured
from crninfer.reporting.wording import number, with_unit
from crninfer.results.bands import band, is_amount
from crninfer.results.columns import outlier_cells, without
from crninfer.results.predict import Roll
from crninfer.results.record import Record, is_of_petab

MAX_COLUMNS, MAX_HIDDEN = 30, 10
MAX_POINTS = 200  # of one series in one panel
_TOGETHER = 5  # series in a panel
_RANGE = 8  # the largest of them is at most this many times the smallest


def time_grid(record: Record, run: int, count: int = 101) -> np.ndarray:
    """Even times from a run's start to its last sample."""
    return np.linspace(record.start_times[run], record.data.runs[run].times[-1], count)


def _worst_to_best(misfit: np.ndarray, most: int) -> list[int]:
    """A fair sample, in its own order, that always holds the worst."""
    return sorted(np.argsort(-misfit, kind="stable")[thinned(len(misfit), most)].tolist())


def _by_size(indices: Sequence[int], sizes: np.ndarray) -> list[list[int]]:
    """Groups that can share an axis without flattening their smallest member."""
    groups: list[list[int]] = []
    for i in sorted(indices, key=lambda i: -sizes[i]):
        if not groups or len(groups[-1]) == _TOGETHER or 0 < _RANGE * sizes[i] < sizes[groups[-1][0]]:
            groups.append([])
        groups[-1].append(i)
    return [sorted(group) for group in groups]


def colours_of(groups: list[list[int]], first: int = 0) -> dict[int, str]:
    """A colour of its own for each series while the palette lasts; beyond that, within each panel."""
    members = sorted(i for group in groups for i in group)
    if first + len(members) <= len(PALETTE):
        return {i: colour(n) for n, i in enumerate(members, first)}
    return {i: colour(n) for group in groups for n, i in enumerate(group)}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Its work and its panels stay bounded however many runs, columns and rows there are."""

    record: Record
    roll: Roll
    chosen: list[int] | None = None  # columns that the user asked for
    _made: dict[int, list[Panel]] = field(default_factory=dict, init=False)

    @cached_property
    def predicted(self) -> list[np.ndarray]:
        """[run][row, column]; NaN in a run that cannot be integrated."""
        best, found = self.record.best, []
        for index, run in enumerate(self.record.data.runs):
            try:
                found.append(self.roll(best, run.times, index, None, False, True).values)
            except ComputationError:
                found.append(np.full(run.values.shape, np.nan))
        return found

    @cached_property
    def outliers(self) -> list[np.ndarray]:
        return outlier_cells(self.record, self.predicted)

    @property
    def has_outliers(self) -> bool:
        return any(cells.any() for cells in self.outliers)

    @cached_property
    def kept(self) -> Dataset:
        """The data without their outliers, which must set no scale."""
        return without(self.record.data, self.outliers)

    @cached_property
    def errors(self) -> list[np.ndarray]:
        """[run][row, column]: measured less predicted."""
        return [run.measured - values for run, values in zip(self.kept.runs, self.predicted)]

    @cached_property
    def _squares(self) -> tuple[np.ndarray, np.ndarray]:
        """[run, column]: the sums of the squared errors, and how many there are."""
        squares = [np.nansum(errors**2, axis=0) for errors in self.errors]
        return np.array(squares), np.array([np.isfinite(errors).sum(axis=0) for errors in self.errors])

    @cached_property
    def rms(self) -> np.ndarray:
        """[column], in the data's units."""
        squares, counts = self._squares
        return np.sqrt(squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1))

    @cached_property
    def columns(self) -> list[int]:
        return list(self.chosen or _worst_to_best(self.rms / self.kept.scale, MAX_COLUMNS))

    @cached_property
    def groups(self) -> list[list[int]]:
        return _by_size(self.columns, self.kept.scale)

    @cached_property
    def hidden(self) -> list[int]:
        return [] if self.chosen else unmeasured(self.record)

    @property
    def failed(self) -> list[str]:
        return [run.name for run, x in zip(self.record.data.runs, self.predicted) if np.isnan(x).all()]

    @cached_property
    def run_misfit(self) -> np.ndarray:
        """[run] The mean square of its errors, as shares of the columns' sizes."""
        squares, counts = self._squares
        return (squares / self.kept.scale**2).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)

    def runs(self, panels: int) -> list[int]:
        """As many runs as fill about so many panels."""
        return _worst_to_best(self.run_misfit, max(1, panels // (len(self.groups) + bool(self.hidden))))

    @property
    def warning(self) -> str:
        """For a figure's caption, since a figure often travels alone."""
        return "Warning: this model does not fit adequately." if self.record.problems else ""

    def caption(self, panels: Sequence[Panel], selection: str) -> str:
        marked = "× is an outlier, left out." * any(s.outliers.size for panel in panels for s in panel.series)
        return " ".join(filter(None, [self.warning, marked, selection]))

    def selection(self, runs: Sequence[int]) -> str:
        """What the panels of these runs leave out; empty if nothing."""
        data = self.record.data
        counts = (len(runs), len(data.runs), "runs"), (len(self.columns), len(data.columns), "columns")
        parts = " and ".join(f"{shown} of {total} {noun}" for shown, total, noun in counts if shown < total)
        said = [f"Shown: {parts}, chosen evenly from the worst fitted to the best."] if parts else []
        if len(self.hidden) > MAX_HIDDEN:
            said.append(f"Only the first {MAX_HIDDEN} of {len(self.hidden)} unmeasured species are drawn.")
        if any(len(data.runs[run].times) > MAX_POINTS for run in runs):
            said.append(f"Long series are thinned to {MAX_POINTS} points.")
        return " ".join(said)

    def _panel(self, title: str, series: list[Series], amounts: bool = True) -> Panel:
        data = self.record.data
        per_volume = (unit := find_unit(data.unit)) and unit.base.endswith("/L")
        label = with_unit("Concentration" if per_volume else "Value", data.unit) if amounts else "Signal"
        return Panel(title, series, with_unit("Time", data.time_unit), label)

    def _curves(self, run: int, columns: bool) -> list[dict[str, np.ndarray]]:
        """The curve and the band of each column, or of each species."""
        record, samples = self.record, self.record.data.runs[run].times
        even = time_grid(record, run, 81)
        early = even[0] + (even[-1] - even[0]) * np.geomspace(1e-3, 0.06, 12)  # curves bend most at the start
        times = np.unique(np.concatenate([even, early, samples[thinned(len(samples), MAX_POINTS)]]))
        if columns and record.periods:  # nothing is counted before one period is over
            times = times[times >= min(even[0] + max(record.periods.values()), samples[0])]
        try:
            values = self.roll(record.best, times, run, None, False, columns).values
            limits = band(record, times, run, None, columns, self.roll) if self.banded else None
        except ComputationError:
            return [{}] * len(record.data.columns if columns else record.species)
        return [
            {"curve": np.array([times, curve])}
            | ({} if limits is None else {"band": np.array([limits.low[:, i], limits.high[:, i]])})
            for i, curve in enumerate(values.T)
        ]

    @property
    def banded(self) -> bool:
        """Whether the record knows how uncertain its curves are."""
        return self.record.best.spread is not None and self.record.best.segments is None

    def fit_panels(self, run: int) -> list[Panel]:
        """Made once a run, since the figure and the report both ask."""
        if run not in self._made:
            self._made[run] = self._measured_panels(run) + self._hidden_panels(run)
        return self._made[run]

    def run_name(self, run: int) -> str:
        name = self.record.data.runs[run].name
        return name if name.lower().startswith("run") else f"Run {name}"

    @cached_property
    def _temperatures(self) -> list[str]:
        """[run] To follow its name, where they differ."""
        data = self.record.data
        if TEMPERATURE not in data.conditions or not np.ptp(degrees := level(data, TEMPERATURE)):
            return [""] * len(data.runs)
        return [f", {number(x, 4)} {data.temperature_unit or 'K'}" for x in degrees.tolist()]

    def _title(self, run: int) -> str:
        return "" if len(self.record.data.runs) == 1 else self.run_name(run) + self._temperatures[run]

    def _measured_panels(self, index: int) -> list[Panel]:
        data, curves, colours = self.record.data, self._curves(index, True), colours_of(self.groups)
        run = self.kept.runs[index]
        measured, strays = run.measured, np.where(self.outliers[index], data.runs[index].values, np.nan)

        def series(c: int) -> Series:
            points = pairs(run.times, measured[:, c])
            limits = pairs(run.times, np.where(np.isnan(measured[:, c]), run.values[:, c], np.nan))
            outliers = pairs(run.times, strays[:, c])
            return Series(data.columns[c], colours[c], points, limits, outliers=outliers, **curves[c])  # type: ignore[arg-type]

        # In a PEtab problem, an observable's scale belongs to the runs that measure it.
        drawn = np.isfinite(data.runs[index].values).any(axis=0) | (not is_of_petab(self.record))
        groups = [own for group in self.groups if (own := [c for c in group if drawn[c]])]
        species, signals = self.record.species, self.record.best.signals
        odd = {
            c
            for c, signal in enumerate(signals)
            if data.columns[c] not in species and not is_amount(signal, species)
        }
        return [
            self._panel(self._title(index), [*map(series, group)], odd.isdisjoint(group)) for group in groups
        ]

    def _hidden_panels(self, run: int) -> list[Panel]:
        if not self.hidden or is_of_petab(self.record) or not all(curves := self._curves(run, False)):
            return []
        sizes = np.array([parts["curve"][1].max() for parts in curves])
        groups, names = _by_size(self.hidden[:MAX_HIDDEN], sizes), self.record.species
        colours = colours_of(groups, len(self.columns))
        title = f"{self._title(run)}: not measured" if self._title(run) else "Not measured"
        return [
            self._panel(title, [Series(names[i], colours[i], dashed=True, **curves[i]) for i in group])
            for group in groups
        ]


def pairs(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[time and value, point], without the gaps."""
    rows = np.flatnonzero(np.isfinite(values))
    return np.array([times, values])[:, rows[thinned(len(rows), MAX_POINTS)]]
