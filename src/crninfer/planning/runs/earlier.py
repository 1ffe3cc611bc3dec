"""What the earlier runs did, which sets the defaults for a new one."""

import numpy as np

from crninfer.data.additions import Additions
from crninfer.errors import InputError
from crninfer.planning.runs.dosing import remaining
from crninfer.problem.conditions import level
from crninfer.problem.observe import Observation
from crninfer.results.columns import noise_sd, outlier_cells, stated_signals, without
from crninfer.results.record import Record

HELD_RUN = 0  # a new run has this one's conditions and parameters, as in `predict` and model.txt


def observation(record: Record) -> Observation:
    periods = np.array([record.periods.get(column, 0.0) for column in record.data.columns])
    return Observation(record.species, stated_signals(record), periods)


def estimated_initial(record: Record) -> np.ndarray:
    """[run, species] Which starting values were estimated rather than given."""
    given = record.given_initial
    return np.ones(record.best.initial.shape, bool) if given is None else np.isnan(given)


def earlier_initial(record: Record) -> np.ndarray:
    """[run, species] As given, without any error of weighing that was fitted; or else as estimated."""
    given, fitted = record.given_initial, record.best.initial
    return fitted if given is None else np.where(np.isnan(given), fitted, given)


def charged(record: Record) -> np.ndarray:
    """[run, species] The starting values, with zero for an estimate that noise would explain."""
    floor, sd = np.zeros(len(record.species)), noise_sd(record, np.zeros(len(record.data.columns)))
    for species, (column, coefficient) in observation(record).direct.items():
        floor[species] = 4 * sd[column] / coefficient
    amounts = earlier_initial(record)
    return np.where(estimated_initial(record) & (np.abs(amounts) <= floor), 0.0, amounts)


def in_stock(record: Record) -> list[str]:
    """The species that some earlier run started with, or was given."""
    used = zip(record.species, charged(record).T)
    return [name for name, amounts in used if amounts.any() or name in record.data.added]


def additions(record: Record) -> Additions | None:
    """Those of the held run, counted from its start."""
    made = record.data.runs[HELD_RUN].additions
    return made and remaining(made, record.start_times[HELD_RUN])


def unknown_starts(record: Record) -> list[str]:
    """The species with no column of their own whose starting values were estimated."""
    direct, unsure = observation(record).direct, estimated_initial(record)
    return [name for i, name in enumerate(record.species) if unsure[:, i].any() and i not in direct]


def most_seen(record: Record) -> np.ndarray:
    """[species] The most that was measured, or that any run started with."""
    runs, most = without(record.data, outlier_cells(record)).runs, earlier_initial(record).max(axis=0)
    tops = np.fmax.reduce(np.concatenate([run.measured for run in runs]), initial=0.0)
    for species, (column, coefficient) in observation(record).direct.items():
        most[species] = max(most[species], tops[column] / coefficient)
    return most


def levels_seen(record: Record) -> dict[str, np.ndarray]:
    """[run] Each condition that is not also a species."""
    inputs = (name for name in record.data.conditions if name not in record.species)
    return {name: np.array([float(f"{x:.6g}") for x in level(record.data, name)]) for name in inputs}


def elapsed(record: Record) -> list[np.ndarray]:
    """[run] Its sampling times, counted from its start."""
    return [run.times - start for run, start in zip(record.data.runs, record.start_times)]


def longest(record: Record) -> float:
    return float(max(times[-1] for times in elapsed(record)))


def require_spread(record: Record) -> None:
    if record.best.spread is None:
        raise InputError(
            "This result lacks the joint uncertainty of its constants, as those of the weak form, of a long "
            "record and of a graph network do."
        )
