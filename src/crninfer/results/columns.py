"""What a record's columns measure, how precisely, and which of their values were left out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.expressions import Apply, Expression, apply
from crninfer.problem.flaws import GAIN, OFFSET
from crninfer.results.record import Record


def stated_signals(record: Record) -> tuple[Expression, ...]:
    """[column] The best network's signals, without the errors of calibration that the fit allowed for."""
    found = []
    for column, signal in zip(record.data.columns, record.best.signals):
        for error in (OFFSET + column, apply("exp", GAIN + column)):
            if isinstance(signal, Apply) and signal.args[-1] == error:
                signal = signal.args[0]
        found.append(signal)
    return tuple(found)


def outlier_cells(record: Record, predicted: Sequence[np.ndarray] | None = None) -> list[np.ndarray]:
    """[run][row, column] A finding gives only a time, so of replicates it is the furthest off, or else all."""
    data = record.data
    cells = [np.zeros(run.values.shape, bool) for run in data.runs]
    runs = {run.name: r for r, run in enumerate(data.runs)}
    for each in record.findings:
        if each.kind == "outlier" and each.run in runs and each.column in data.columns:
            r, c = runs[each.run], data.columns.index(each.column)
            values = data.runs[r].values[:, c]
            rows = np.flatnonzero((data.runs[r].times == each.time) & np.isfinite(values) & ~cells[r][:, c])
            if predicted is not None and len(rows):
                rows = rows[np.abs(values - predicted[r][:, c])[rows].argmax()]
            cells[r][rows, c] = True
    return cells


def without(data: Dataset, cells: Sequence[np.ndarray]) -> Dataset:
    """With these values missing."""
    runs = (replace(run, values=np.where(gone, np.nan, run.values)) for run, gone in zip(data.runs, cells))
    return replace(data, runs=tuple(runs))


def noise_sd(record: Record, predicted: np.ndarray) -> np.ndarray:
    """[time, column] The standard deviation of a measurement of each predicted value."""
    noise, data = record.noise, record.data
    floor, share = (np.array([part.get(c, 0.0) for c in data.columns]) for part in (noise.sd, noise.share))
    if noise.model == "lognormal":  # it has no floor, but nothing is known below the least that was measured
        values = np.concatenate([run.values for run in data.runs])
        predicted = np.maximum(predicted, np.where(values > 0, values, data.scale).min(axis=0))
    return np.maximum(np.hypot(floor, share * np.nan_to_num(predicted)), 1e-12 * data.scale)
