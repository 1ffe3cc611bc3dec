"""Where and when each run starts: which initial values are given, which are formulas, and which are estimated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from crninfer.data.additions import VOLUME_NAME
from crninfer.data.additions_table import AdditionsLike, read_additions
from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError, nearest
from crninfer.files import is_inline
from crninfer.network.assignments import parse_assignments
from crninfer.network.expressions import Expression, names
from crninfer.network.model import Network
from crninfer.ode.formulas import Formulas
from crninfer.problem.initial_table import read_initial_table, unit_of_volumes
from crninfer.problem.observe import Observation

_MANY_RUNS = 12  # from about here, what every run errs by alike shows beside what averages out

type InitialLike = Any
"""None, a mapping or `A=1,B=?,*=0` for all runs, or a table (a path or DataFrame) with a row a run."""

type Given = Sequence[Mapping[str, Expression | None]]
"""For each run, what the user gave by name. None asks for an estimate."""


@dataclass(frozen=True, eq=False)
class InitialValues:
    values: np.ndarray  # [run, species]; NaN where no number is given
    formulas: Mapping[tuple[int, int], Expression]  # by run and species
    free: np.ndarray  # [run, species] whether it is estimated

    @classmethod
    def of(cls, rows: Sequence[Sequence[Expression | None]]) -> InitialValues:
        """From [run][species], where None asks for an estimate."""
        formulas = {
            (r, i): x
            for r, row in enumerate(rows)
            for i, x in enumerate(row)
            if not isinstance(x, float | None)
        }
        values = np.array([[x if isinstance(x, float) else np.nan for x in row] for row in rows])
        return cls(values, formulas, np.array([[x is None for x in row] for row in rows]))


@dataclass(frozen=True, eq=False)
class Stated:
    """Initial values that have been read already."""

    runs: Given


def _is_table(initial: InitialLike) -> bool:
    return not (initial is None or is_inline(initial, "=") or isinstance(initial, Mapping | pd.Series))


def _stated(initial: InitialLike, data: Dataset) -> Given:
    if isinstance(initial, list | tuple | np.ndarray):
        raise InputError("initial must name its species, as in {'A': 1, '*': 0}, or be a table.")

    if not _is_table(initial):
        return [parse_assignments({} if initial is None else initial)] * len(data.runs)
    table = read_initial_table(initial, data)
    return [table.get(run.name, {}) for run in data.runs]


def read_initial(initial: InitialLike, data: Dataset) -> Given:
    """Without the volume of a dosed vessel, which its additions hold."""
    if isinstance(initial, Stated):
        return initial.runs
    stated = _stated(initial, data)
    skipped = data.dosed and VOLUME_NAME not in (*data.columns, *data.conditions)
    return (
        [{name: x for name, x in each.items() if name != VOLUME_NAME} for each in stated]
        if skipped
        else stated
    )


def with_additions(data: Dataset, additions: AdditionsLike, initial: InitialLike) -> Dataset:
    if additions is None:
        return data
    unit = unit_of_volumes(initial) if _is_table(initial) else ""
    volumes = {
        run.name: (x, unit) if isinstance(x := given.get(VOLUME_NAME), float) else None
        for run, given in zip(data.runs, _stated(initial, data))
    }
    found = read_additions(additions, volumes, data.time_unit, data.unit)
    return replace(data, runs=tuple(replace(run, additions=found.get(run.name)) for run in data.runs))


def _row(
    given: Mapping[str, Expression | None], run: Run, network: Network, measured: set[str], where: str
) -> list[Expression | None]:
    """A loading comes before `*`, and the model's own value serves only where nothing else could."""
    for name in given.keys() - {"*", *network.species}:
        if name not in run.conditions:
            raise InputError(f"initial: {name!r} is not a species.{nearest(name, network.species)}")
        value, stated = given[name], run.conditions[name][0]
        if not isinstance(value, float) or not math.isclose(value, stated, rel_tol=0.01):
            raise InputError(
                f"{where}, run {run.name}: the data give {name} as {stated:g}; drop it from --initial."
            )
    own = {name: value for name, value in network.initial if name not in measured}
    rest = dict.fromkeys(network.species, given["*"]) if "*" in given else {}
    found = {**own, **rest, **{name: float(values[0]) for name, values in run.conditions.items()}, **given}
    for name in network.species:
        if name not in found and name not in measured:
            raise InputError(
                f"{where}: {name} is not measured, so its initial value is needed. "
                f"Give it with --initial '{name}=0', or ask for an estimate with '{name}=?'."
            )
        if isinstance(value := found.get(name), float) and value < 0 and not network.signed:
            raise InputError(
                f"initial: {name} must be a finite number of zero or more, or '?', not {value:g}."
            )
        for other in network.index.keys() & names(value):
            raise InputError(
                f"initial: {name} is a formula of the species {other}; give both by one parameter."
            )
    return [found.get(name) for name in network.species]


def resolve_initial(given: Given, data: Dataset, network: Network, observation: Observation) -> InitialValues:
    rows = [
        _row(each, run, network, {*observation.names}, data.source) for each, run in zip(given, data.runs)
    ]
    return InitialValues.of(rows)


def with_common_zeros(
    initial: InitialValues, given: Given, data: Dataset, observation: Observation, noise: np.ndarray
) -> InitialValues:
    """A species that many runs start without, to within the noise, starts at exactly zero in those.

    Estimates cannot be negative, so each would err upwards, and over many runs that would outweigh the intervals.
    """
    if len(data.runs) < _MANY_RUNS:
        return initial
    values, free = initial.values.copy(), initial.free.copy()
    for i, (column, _) in observation.direct.items():
        first = np.array([run.measured[0, column] for run in data.runs])
        unasked = [each.keys().isdisjoint(("*", observation.species[i])) for each in given]
        low = free[:, i] & unasked & (np.abs(first) < min(4 * noise[column], 0.15 * data.scale[column]))
        if low.sum() >= _MANY_RUNS and first[low].mean() <= 3 * first[low].std() / np.sqrt(low.sum()):
            values[low, i], free[low, i] = 0.0, False
    return replace(initial, values=values, free=free)


def start_times(
    initial: InitialValues, start_time: float | None, data: Dataset, species: Sequence[str]
) -> np.ndarray:
    """[run] Time 0 if the user gave any value for then, and otherwise the first sample."""
    if start_time is not None and not math.isfinite(start_time):
        raise InputError(f"The start time must be finite, not {start_time}.")
    stated = ~initial.free & [name not in data.conditions for name in species]
    times = []
    for run, anchored in zip(data.runs, stated.any(axis=1)):
        times.append(start_time if start_time is not None else 0.0 if anchored else run.times[0])
        if run.additions is not None and anchored:
            run.additions.begun(times[-1])
        if run.times[0] < times[-1]:
            raise InputError(
                f"{data.source}, run {run.name}: a sample at time {run.times[0]:g} comes before the initial values "
                f"at time {times[-1]:g}. Remove it, or set --start-time."
            )
    return np.array(times, float)


def check_first_samples(
    initial: InitialValues, times: np.ndarray, data: Dataset, observation: Observation, noise: np.ndarray
) -> None:
    """Refuse a given value that is further from a sample at the start than any noise or slip could explain."""
    known = dict.fromkeys(observation.names, np.full(len(times), np.nan)) | dict(
        zip(observation.species, initial.values.T)
    )
    signals = Formulas(observation.formulas).values(known)
    for run, start, expected in zip(data.runs, times, np.where(observation.periods > 0, np.nan, signals)):
        samples = run.measured[: np.searchsorted(run.times, start, side="right")]
        if not len(samples):
            continue
        gap = np.fmin.reduce(np.abs(samples - expected))
        size = np.fmax(np.fmax.reduce(np.abs(samples)), expected)
        # A stray first point is at once undone, and a late clock is like one more step before it.
        step, off = run.measured[min(len(samples), len(run.times) - 1)] - samples[-1], samples[-1] - expected
        excused = np.where(step * off > 0, 1.5, 2.0) * np.abs(step) > gap
        for c in np.flatnonzero(
            ~excused & (gap > np.fmax(np.fmax(0.45 * data.scale, 0.35 * size), 6 * noise))
        ):
            raise InputError(
                f"{data.source}, run {run.name}: {data.columns[c]} is held at {expected[c]:g} at time {start:g}, but "
                f"the sample there is {np.nanmean(samples[:, c]):g}. Correct --initial, or set --start-time."
            )
