"""Where and when each run starts: which initial values are held, and which are estimated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError, nearest
from crninfer.files import is_inline
from crninfer.network.assignments import parse_assignments
from crninfer.problem.initial_table import read_initial_table
from crninfer.problem.observe import KNOWN, Observation

InitialLike = Any
"""None, a mapping or `A=1,B=?,*=0` for all runs, or a table (a path or DataFrame) with a row a run."""


@dataclass(frozen=True, eq=False)
class InitialValues:
    values: np.ndarray  # [run, species]; NaN where estimated
    times: np.ndarray  # [run]

    @property
    def free(self) -> np.ndarray:
        return np.isnan(self.values)


def _by_run(initial: InitialLike, data: Dataset) -> list[Mapping[str, Any]]:
    if is_inline(initial, "="):
        initial = parse_assignments(initial)
    if isinstance(initial, pd.Series):
        initial = initial.to_dict()
    if isinstance(initial, list | tuple | np.ndarray):
        raise InputError("initial must name its species, as in {'A': 1, '*': 0}, or be a table.")
    if initial is None or isinstance(initial, Mapping):
        return [initial or {}] * len(data.runs)
    table = read_initial_table(initial, data)
    return [table.get(run.name, {}) for run in data.runs]


def _number(name: str, value: Any) -> float:
    if value is None or value == "?":
        return math.nan
    if isinstance(value, str) or not 0 <= value < math.inf:
        raise InputError(f"initial: {name} must be a finite number of zero or more, or '?', not {value!r}.")
    return float(value)


def _row(given: Mapping[str, Any], species: Sequence[str], measured: set[int], where: str) -> list[float]:
    for name in given.keys() - {"*", *species}:
        raise InputError(f"initial: {name!r} is not a species.{nearest(str(name), species)}")
    for i, name in enumerate(species):
        if name not in given and "*" not in given and i not in measured:
            raise InputError(
                f"{where}: {name} is not measured, so its initial value is needed. "
                f"Give it with --initial '{name}=0', or ask for an estimate with '{name}=?'."
            )
    return [_number(name, given.get(name, given.get("*"))) for name in species]


def _check_first_samples(
    data: Dataset, run: Run, start: float, held: np.ndarray, observation: Observation, noise: np.ndarray
) -> None:
    """Refuse a held value that is further from a sample at the start than any noise could explain."""
    samples = run.measured[: np.searchsorted(run.times, start, side="right")]
    if not len(samples):
        return
    parts = np.where(observation.scale == KNOWN, observation.coefficient * held[observation.species], np.nan)
    expected = np.bincount(observation.column, parts)
    gap = np.fmin.reduce(np.abs(samples - expected))
    size = np.fmax(np.fmax.reduce(np.abs(samples)), expected)
    for c in np.flatnonzero(gap > np.fmax(np.fmax(0.15 * data.scale, 0.35 * size), 6 * noise)):
        raise InputError(
            f"{data.source}, run {run.name}: {data.columns[c]} is held at {expected[c]:g} at time {start:g}, but "
            f"the sample there is {np.nanmean(samples[:, c]):g}. Correct --initial, or set --start-time."
        )


def resolve_initial(
    initial: InitialLike,
    start_time: float | None,
    data: Dataset,
    species: Sequence[str],
    observation: Observation,
    noise: np.ndarray,
) -> InitialValues:
    if start_time is not None and not math.isfinite(start_time):
        raise InputError(f"The start time must be finite, not {start_time}.")
    measured = set(observation.species.tolist())
    values = np.array([_row(given, species, measured, data.source) for given in _by_run(initial, data)])
    times = []
    for run, held in zip(data.runs, values):
        start = start_time if start_time is not None else run.times[0] if np.isnan(held).all() else 0.0
        if run.times[0] < start:
            raise InputError(
                f"{data.source}, run {run.name}: a sample at time {run.times[0]:g} comes before the initial values "
                f"at time {start:g}. Remove it, or set --start-time."
            )
        _check_first_samples(data, run, start, held, observation, noise)
        times.append(start)
    return InitialValues(values, np.array(times, float))
