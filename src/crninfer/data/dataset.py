"""The one data type: runs of measured columns over time."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from crninfer.data.additions import Additions


@dataclass(frozen=True, eq=False)
class Run:
    """One experiment. Rows are sorted by time, and a repeated time is a replicate."""

    name: str
    times: np.ndarray  # [row]
    values: np.ndarray  # [row, column]; NaN is missing
    censored: np.ndarray | None = None  # [row, column]; true where only "below this value" is known
    sd: np.ndarray | None = None  # [row, column]; NaN where the user gave none
    # Known inputs, [row] each, with no gaps.
    conditions: Mapping[str, np.ndarray] = field(default_factory=dict)
    # Text that is the same throughout, such as a soil.
    labels: Mapping[str, str] = field(default_factory=dict)
    file: str = ""  # its name, without the folder
    additions: Additions | None = None

    @property
    def measured(self) -> np.ndarray:
        """The values, with the censored ones missing too."""
        return self.values if self.censored is None else np.where(self.censored, np.nan, self.values)

    def undosed(self, columns: Sequence[str]) -> Run:
        """With each step less what the additions alone made of it, so that only the reactions move the columns."""
        if self.additions is None:
            return self
        times, row = np.unique(self.times, return_inverse=True)
        kept, gained = self.additions.passive(columns, times)
        measured, shift = self.measured, np.zeros((len(times), len(columns)))
        level = np.nan_to_num(measured[np.isfinite(measured).argmax(axis=0), np.arange(len(columns))])
        for i, first in enumerate(np.searchsorted(self.times, times[:-1])):
            level = np.where(np.isnan(measured[first]), level, measured[first])
            moved = kept[i] * level + gained[i]
            shift[i + 1], level = shift[i] + moved - level, moved
        return replace(self, values=self.values - shift[row], additions=None)


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: tuple[str, ...]
    runs: tuple[Run, ...]
    time_unit: str | None = None
    unit: str | None = None  # of concentration
    source: str = "data"  # what messages call it
    notes: tuple[str, ...] = ()  # what the reader skipped or converted, a sentence each
    temperature_unit: str | None = None  # K, °C or °F, of the condition `temperature`
    loadings: tuple[str, ...] = ()  # the conditions that are amounts charged at the start

    @property
    def conditions(self) -> tuple[str, ...]:
        """The names of the known inputs, which every run has."""
        return tuple(self.runs[0].conditions)

    def condition_values(self, name: str) -> np.ndarray:
        """[row, of one run after another] A known input."""
        return np.concatenate([run.conditions[name] for run in self.runs])

    @cached_property
    def dosed(self) -> bool:
        return any(run.additions is not None for run in self.runs)

    @cached_property
    def dilution(self) -> float:
        """The largest share by which a run's additions lower a loading."""
        kept = (
            run.additions.passive((), np.unique(run.times))[0].prod() for run in self.runs if run.additions
        )
        return 1 - float(min(kept, default=1.0))

    @property
    def diluted(self) -> tuple[str, ...]:
        """The loadings that do not stay as they were charged. The solver must follow them as species."""
        return self.loadings if self.loadings and self.dilution else ()

    @cached_property
    def added(self) -> set[str]:
        """The species that some run is given on the way."""
        return {name for run in self.runs if run.additions for name in run.additions.added}

    @cached_property
    def undosed(self) -> Dataset:
        """For whatever reads the curves without a model."""
        return (
            replace(self, runs=tuple(run.undosed(self.columns) for run in self.runs)) if self.dosed else self
        )

    @cached_property
    def scale(self) -> np.ndarray:
        """Each column's largest magnitude; for a column of zeros, that of the whole table."""
        top = np.fmax.reduce(np.abs(np.concatenate([run.values for run in self.runs])), initial=0.0)
        return np.where(top > 0, top, top.max() or 1.0)

    @cached_property
    def n_values(self) -> int:
        return sum(int(np.isfinite(run.values).sum()) for run in self.runs)

    def without(self, columns: Collection[str]) -> Dataset:
        """Without these measured columns."""
        keep = [c for c, name in enumerate(self.columns) if name not in columns]

        def narrowed(run: Run) -> Run:
            censored, sd = (x if x is None else x[:, keep] for x in (run.censored, run.sd))
            return replace(run, values=run.values[:, keep], censored=censored, sd=sd)

        return replace(
            self, columns=tuple(self.columns[c] for c in keep), runs=tuple(map(narrowed, self.runs))
        )

    def with_conditions(self, added: Iterable[Mapping[str, np.ndarray]]) -> Dataset:
        """With further known inputs for each run, which replace any of the same name."""
        runs = (replace(run, conditions={**run.conditions, **own}) for run, own in zip(self.runs, added))
        return replace(self, runs=tuple(runs))

    def digest(self) -> str:
        """A hash of the content, which is the same however the file was saved."""
        sha = hashlib.sha256(repr((self.columns, [run.name for run in self.runs])).encode())
        for run in self.runs:
            doses = (
                (a.time, a.until, a.volume, a.amounts, np.array(a.start_volume))
                if (a := run.additions)
                else ()
            )
            for array in (run.times, run.values, run.censored, run.sd, *run.conditions.values(), *doses):
                if array is not None:
                    sha.update(np.where(np.isnan(array), np.inf, array + 0.0).tobytes())
        return sha.hexdigest()
