"""Roll a record's networks forward, singly or as a band that averages over them."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from crninfer.errors import ComputationError
from crninfer.ode.simulate import Solution, simulate
from crninfer.results.record import Model, Record


@dataclass(frozen=True, eq=False)
class Band:
    """[time, species] or [time, column] each: the average over networks, and its 95% limits."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _solve(record: Record, model: Model, x0: np.ndarray, start: float, times: np.ndarray, derive: bool) -> Solution:
    atol = 1e-10 * max(x0.max(), record.data.scale.min()) * min(1.0, record.data.scale.min() / record.data.scale.max())
    network = record.network_of(model)
    return simulate(network, x0, times, 1e-7, atol, derive, initial_sensitivities=derive, start_time=start)


def trajectory(
    record: Record, model: Model, times: np.ndarray, run: int = 0, initial: np.ndarray | None = None
) -> np.ndarray:
    """[time, species] at rising `times`, for one of the runs or from new `initial` values at time 0.

    Multiply by `model.observation.T` for the measured columns.
    """
    if initial is not None:
        return _solve(record, model, initial, 0.0, times, False).values
    if model.segments is None:
        return _solve(record, model, model.initial[run], record.start_times[run], times, False).values
    starts, states = model.segments[run]
    parts = np.split(times, np.searchsorted(times, starts[1:]))
    pieces = (_solve(record, model, x0, t0, part, False) for t0, x0, part in zip(starts, states, parts) if len(part))
    return np.concatenate([piece.values for piece in pieces])


def _moments(
    record: Record, model: Model, times: np.ndarray, run: int, initial: np.ndarray | None, view: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sd of view · x under one network, by the delta method."""
    if model.spread is None:
        mean = trajectory(record, model, times, run, initial) @ view.T
        return mean, np.zeros_like(mean)
    x0, start = (model.initial[run], record.start_times[run]) if initial is None else (initial, 0.0)
    solution, m, n = _solve(record, model, x0, start, times, True), len(model.estimates), len(x0)
    shifts = solution.sensitivities @ model.spread[:, :m].T
    if initial is None:
        shifts += solution.initial_sensitivities @ model.spread[:, m + run * n : m + (run + 1) * n].T
    return solution.values @ view.T, np.linalg.norm(view @ shifts, axis=2)


def band(
    record: Record, times: np.ndarray, run: int = 0, initial: np.ndarray | None = None, columns: bool = False
) -> Band:
    """The band for each species, or for each measured column, over the credible networks and their constants."""
    from scipy.special import ndtr

    found = []
    for model in record.credible:
        view = model.observation if columns else np.eye(len(record.species))
        with suppress(*(() if model is record.best else (ComputationError,))):  # a rival may blow up elsewhere
            found.append((model.probability or 1.0, *_moments(record, model, times, run, initial, view)))
    weights, means, sds = map(np.array, zip(*found))
    weights = weights / weights.sum()
    if len(weights) == 1:
        return Band(means[0], means[0] - 1.96 * sds[0], means[0] + 1.96 * sds[0])
    limits = []
    for level in (0.025, 0.975):
        low, high = (means - 3 * sds).min(axis=0), (means + 3 * sds).max(axis=0)
        for _ in range(16):
            middle = (low + high) / 2
            below = np.tensordot(weights, ndtr((middle - means) / np.maximum(sds, 1e-150)), 1) < level
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        limits.append((low + high) / 2)
    return Band(np.tensordot(weights, means, 1), *limits)
