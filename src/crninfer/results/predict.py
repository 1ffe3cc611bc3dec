"""Roll a record's networks forward, singly or as a band that averages over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from crninfer.errors import ComputationError
from crninfer.ode.simulate import Solution, simulate
from crninfer.results.record import Model, Record

_Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


@dataclass(frozen=True, eq=False)
class Course:
    """One network's trajectory."""

    values: np.ndarray  # [time, species]
    shifts: np.ndarray | None = None  # [time, species, direction]: independent changes of one sd


@dataclass(frozen=True, eq=False)
class Band:
    """[time, species] or [time, column] each: the average over networks, and its 95% limits."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


Roll = Callable[[Model, np.ndarray, int, np.ndarray | None, bool], Course]
"""`roll`, bound to its record."""


def _solve(
    record: Record,
    model: Model,
    x0: np.ndarray,
    start: float,
    times: np.ndarray,
    by_k: bool = False,
    by_initial: bool = False,
) -> Solution:
    scale, x0 = record.data.scale, np.maximum(x0, 0.0)
    atol = 1e-10 * max(x0.max(), scale.min()) * scale.min() / scale.max()
    network = record.network_of(model)
    return simulate(network, x0, times, 1e-7, atol, by_k, initial_sensitivities=by_initial, start_time=start)


def roll(
    record: Record,
    model: Model,
    times: np.ndarray,
    run: int = 0,
    initial: np.ndarray | None = None,
    uncertain: bool = False,
) -> Course:
    """The course at rising `times`, of one of the runs or from new `initial` values at time 0.

    With `uncertain` it carries the model's spread, if it has one, by the delta method.
    """
    if initial is None and model.segments is not None:
        starts, states = model.segments[run]
        parts = zip(starts, states, np.split(times, np.searchsorted(times, starts[1:])))
        pieces = [_solve(record, model, x0, t0, part).values for t0, x0, part in parts if len(part)]
        return Course(np.concatenate(pieces))
    x0, start = (model.initial[run], record.start_times[run]) if initial is None else (initial, 0.0)
    if not uncertain or model.spread is None:
        return Course(_solve(record, model, x0, start, times).values)
    m, n = len(model.estimates), len(x0)
    of_k, of_initial = model.spread[:, :m], model.spread[:, m + run * n : m + (run + 1) * n]
    solution = _solve(record, model, x0, start, times, True, initial is None and bool(of_initial.any()))
    shifts = solution.sensitivities @ of_k.T
    if solution.initial_sensitivities is not None:
        shifts += solution.initial_sensitivities @ of_initial.T
    return Course(solution.values, shifts)


def trajectory(
    record: Record, model: Model, times: np.ndarray, run: int = 0, initial: np.ndarray | None = None
) -> np.ndarray:
    """[time, species]. Multiply by `model.observation.T` for the measured columns."""
    return roll(record, model, times, run, initial).values


def _quantile(weights: np.ndarray, means: np.ndarray, sds: np.ndarray, z: float) -> np.ndarray:
    """Where a mixture of normal distributions reaches the probability that one reaches at `z`."""
    own = means + z * sds
    if len(weights) == 1:
        return own[0]
    from scipy.special import ndtr

    low, high, sds = own.min(axis=0), own.max(axis=0), np.maximum(sds, 1e-150)
    for _ in range(22):
        middle = (low + high) / 2
        below = np.tensordot(weights, ndtr((middle - means) / sds), 1) < ndtr(z)
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2


def band(
    record: Record,
    times: np.ndarray,
    run: int = 0,
    initial: np.ndarray | None = None,
    columns: bool = False,
    roller: Roll | None = None,
) -> Band:
    """The band of each species, or each measured column, over the credible networks and their constants."""
    roller, found = roller or partial(roll, record), []
    for model in record.credible:
        try:
            course = roller(model, times, run, initial, True)
        except ComputationError:  # a rival may blow up away from the data
            if model is record.best:
                raise
            continue
        view = model.observation if columns else np.eye(len(record.species))
        mean = course.values @ view.T
        sd = np.zeros_like(mean) if course.shifts is None else np.linalg.norm(view @ course.shifts, axis=2)
        found.append((model.probability or 1.0, mean, sd))
    weights, means, sds = map(np.array, zip(*found))
    weights = weights / weights.sum()
    floor = np.minimum(means.min(axis=0), 0.0)  # a linearised limit can cross zero; a concentration cannot
    low, high = (_quantile(weights, means, sds, z) for z in (-_Z, _Z))
    return Band(np.tensordot(weights, means, 1), np.maximum(low, floor), high)
