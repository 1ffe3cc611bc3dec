"""The measured values as flat arrays, by run, then time, then column."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Dataset


class Timetable(NamedTuple):
    """When each value is wanted, as the kernels read it."""

    time_start: np.ndarray  # [run + 1]
    times: np.ndarray  # distinct times since each run's start
    value_start: np.ndarray  # [run + 1]
    row: np.ndarray  # [value] index into its run's times
    since: np.ndarray  # [value] likewise, for a value that is the change over a period; otherwise −1
    signal: np.ndarray  # [value] which formula gives it
    spread: np.ndarray  # [value] which gives its sd; empty unless the noise has formulas

    @classmethod
    def of(
        cls,
        value_start: np.ndarray,
        time: np.ndarray,
        signal: np.ndarray,
        period: np.ndarray,
        spread: np.ndarray | None = None,
    ) -> Timetable:
        """All but `value_start` are [value]."""
        run, counted = np.repeat(np.arange(len(value_start) - 1), np.diff(value_start)), period > 0
        runs, times = np.append(run, run[counted]), np.append(time, (time - period)[counted])
        order = np.lexsort((times, runs))
        fresh = np.append(True, (np.diff(times[order]) != 0) | (np.diff(runs[order]) != 0))
        time_start = np.searchsorted(runs[order][fresh], np.arange(len(value_start)))
        rows, since = np.empty(len(order), np.int64), np.full(len(time), -1)
        rows[order] = np.cumsum(fresh) - 1 - time_start[runs[order]]
        since[counted] = rows[len(time) :]
        return cls(
            time_start,
            times[order][fresh],
            value_start,
            rows[: len(time)],
            since,
            signal,
            signal[:0] if spread is None else spread,
        )


@dataclass(frozen=True, eq=False)
class Samples:
    data: Dataset  # without the absurd values
    roughness: np.ndarray  # [column] the noise, judged from the data alone
    evidence: np.ndarray  # [column] 1, or less for columns that were computed from one another
    start_times: np.ndarray  # [run] when the initial values hold
    start: np.ndarray  # [run + 1]
    run: np.ndarray
    row: np.ndarray  # in its run
    time: np.ndarray  # since the run's start
    column: np.ndarray
    value: np.ndarray
    censored: np.ndarray
    sd: np.ndarray  # NaN where the user gave none
    absurd: np.ndarray

    @classmethod
    def of(
        cls,
        data: Dataset,
        whole: Dataset,
        roughness: np.ndarray,
        evidence: np.ndarray,
        start_times: np.ndarray,
    ) -> Samples:
        parts = []
        for r, (run, start) in enumerate(zip(whole.runs, start_times)):
            at = rows, columns = np.nonzero(np.isfinite(run.values))
            censored = np.zeros(len(rows), bool) if run.censored is None else run.censored[at]
            sd = np.full(len(rows), np.nan) if run.sd is None else run.sd[at]
            flags = censored, sd, np.isnan(data.runs[r].values[at])
            parts.append(
                (np.full(len(rows), r), rows, run.times[rows] - start, columns, run.values[at], *flags)
            )
        starts = np.cumsum([0, *(len(part[0]) for part in parts)])
        return cls(data, roughness, evidence, start_times, starts, *map(np.concatenate, zip(*parts)))

    @cached_property
    def span(self) -> float:
        """The longest run; 1 where only states at rest were measured."""
        return float(self.time.max()) or 1.0

    @cached_property
    def resolution(self) -> float:
        """The longest run over the earliest sample."""
        return self.span / float(self.time[self.time > 0].min(initial=self.span))

    @cached_property
    def series(self) -> np.ndarray:
        """[value] A label for its run and column."""
        return self.run * len(self.evidence) + self.column
