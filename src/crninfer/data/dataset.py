"""The one data type: runs of measured columns over time."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Run:
    """One experiment. Rows are sorted by time, and a repeated time is a replicate."""

    name: str
    times: np.ndarray  # [row]
    values: np.ndarray  # [row, column]; NaN is missing
    censored: np.ndarray | None = None  # [row, column]; true where only "below this value" is known
    sd: np.ndarray | None = None  # [row, column]; NaN where the user gave none
    conditions: Mapping[str, np.ndarray] = field(
        default_factory=dict
    )  # known inputs, [row] each, with no gaps
    labels: Mapping[str, str] = field(
        default_factory=dict
    )  # text that is the same throughout, such as a soil
    file: str = ""  # its name, without the folder

    @property
    def measured(self) -> np.ndarray:
        """The values, with the censored ones missing too."""
        return self.values if self.censored is None else np.where(self.censored, np.nan, self.values)


@dataclass(frozen=True, eq=False)
class Dataset:
    columns: tuple[str, ...]
    runs: tuple[Run, ...]
    time_unit: str | None = None
    unit: str | None = None  # of concentration
    source: str = "data"  # what messages call it
    notes: tuple[str, ...] = ()  # what the reader skipped or converted, a sentence each
    temperature_unit: str | None = None  # K, °C or °F, of the condition `temperature`

    @property
    def conditions(self) -> tuple[str, ...]:
        """The names of the known inputs, which every run has."""
        return tuple(self.runs[0].conditions)

    @cached_property
    def scale(self) -> np.ndarray:
        """Each column's largest magnitude; for a column of zeros, that of the whole table."""
        top = np.fmax.reduce(np.abs(np.concatenate([run.values for run in self.runs])), initial=0.0)
        return np.where(top > 0, top, top.max() or 1.0)

    @cached_property
    def n_values(self) -> int:
        return sum(int(np.isfinite(run.values).sum()) for run in self.runs)

    def digest(self) -> str:
        """A hash of the content, which is the same however the file was saved."""
        sha = hashlib.sha256(repr((self.columns, [run.name for run in self.runs])).encode())
        for run in self.runs:
            for array in (run.times, run.values, run.censored, run.sd, *run.conditions.values()):
                if array is not None:
                    sha.update(np.where(np.isnan(array), np.inf, array + 0.0).tobytes())
        return sha.hexdigest()
