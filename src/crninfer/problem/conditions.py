"""Known inputs: how each goes through a run, and how they group the runs."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import TEMPERATURE, TIME
from crninfer.network.temperature import Temperature

# In kelvin. A bath holds no better than this, and a usual rate changes by only 3% over it.
_SAME_TEMPERATURE = 0.5
_SAME_THROUGHOUT = 2.0  # the swing within a run that a thermostat may show, with no trend to learn from


def as_conditions(data: Dataset, columns: Collection[str]) -> Dataset:
    """With these columns as known inputs. Replicates are averaged, and gaps are bridged by lines."""
    if not columns:
        return data

    def bridged(run: Run, name: str) -> np.ndarray:
        known = np.isfinite(values := run.values[:, data.columns.index(name)])
        return np.interp(run.times, *_by_time(run.times[known], values[known]))

    return data.without(columns).with_conditions({n: bridged(run, n) for n in columns} for run in data.runs)


def as_loadings(data: Dataset, columns: Collection[str]) -> Dataset:
    """As conditions that additions dilute."""
    return replace(as_conditions(data, columns), loadings=(*data.loadings, *columns)) if columns else data


def _by_time(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, first, which = np.unique(times, return_index=True, return_inverse=True)
    return distinct, values[first] + np.bincount(which, values - values[first][which]) / np.bincount(which)


def level(data: Dataset, name: str) -> np.ndarray:
    """[run] A condition's mean, which is exact where it is steady."""
    return np.array([(x := run.conditions[name])[0] + np.mean(x - x[0]) for run in data.runs])


def _kelvins(data: Dataset, difference: float) -> float:
    unit = data.temperature_unit or "K"
    return Temperature(difference, unit).kelvin - Temperature(0.0, unit).kelvin


def _swing(data: Dataset, name: str) -> float:
    return max(float(np.ptp(run.conditions[name])) for run in data.runs)


def _changes(data: Dataset, name: str) -> bool:
    swing = _swing(data, name)
    return _kelvins(data, swing) > _SAME_TEMPERATURE if name == TEMPERATURE else swing > 0


def varying(data: Dataset, used: Collection[str]) -> list[str]:
    """Of the names in use, time and the conditions that change during some run. Time leads, if there are any."""
    found = [name for name in data.conditions if name in used and _changes(data, name)]
    return [TIME, *found] if found or TIME in used else []


def course(run: Run, start: float, inputs: Iterable[str]) -> np.ndarray:
    """[knot, input] Time and some conditions from a run's start on, without the knots at which none bends."""
    knots = np.unique(np.append(start, run.times[run.times > start]))
    columns = [
        knots if name == TIME else np.interp(knots, *_by_time(run.times, run.conditions[name]))
        for name in inputs
    ]
    if len(columns) < 2:
        return np.full((len(columns),) * 2, start)
    table = np.column_stack(columns)
    slopes = np.diff(table[:, 1:], axis=0) / np.diff(knots)[:, None]
    bends = ~np.isclose(slopes[1:], slopes[:-1], rtol=1e-9, atol=0).all(axis=1)
    return table[np.concatenate([[True], bends, [True]])[: len(knots)]]


def temperatures_differ(data: Dataset) -> bool:
    if TEMPERATURE not in data.conditions:
        return False
    between, within = float(np.ptp(level(data, TEMPERATURE))), _swing(data, TEMPERATURE)
    return _kelvins(data, between) > _SAME_TEMPERATURE or _kelvins(data, within) > _SAME_THROUGHOUT


def groups(data: Dataset, by: str) -> list[str]:
    """[run] The label of its group."""
    if by == "run":
        return [run.name for run in data.runs]
    if by in data.conditions:
        if by in varying(data, [by]):
            raise InputError(f"{data.source}: {by} changes during a run, so it cannot group the runs.")
        return [f"{value:.6g}" for value in level(data, by)]
    known = ["run", *data.conditions, *data.runs[0].labels]
    if not all(by in run.labels for run in data.runs):
        raise InputError(f"{data.source}: no column {by!r} has one value in each run.{nearest(by, known)}")
    return [run.labels[by] for run in data.runs]
