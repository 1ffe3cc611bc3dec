"""What the leading networks predict for a planned run, and how far a refit could move that.

A network may move its numbers by z of their present standard deviations, which changes its prediction by J z.
A new run's own errors, such as those of weighing, are among the z. The runs of one batch share them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.errors import InputError
from crninfer.planning.kinetics.sampling import Sampling
from crninfer.planning.runs.earlier import HELD_RUN, require_spread
from crninfer.planning.runs.space import Space
from crninfer.results.columns import noise_sd
from crninfer.results.predict import roll
from crninfer.results.record import Model, Record, Spread

MAX_RIVALS, MAX_REACTIONS = 20, 60


class Forecast(NamedTuple):
    """What each rival predicts for one run."""

    mean: np.ndarray  # [rival, time, column]
    shifts: np.ndarray  # [rival, time, column, direction], for one sd of its constants
    sd: np.ndarray  # [time, column] of a measurement

    @property
    def slopes(self) -> np.ndarray:
        """[time, rival, direction, column] J, in units of the noise."""
        return (self.shifts / self.sd[..., None]).transpose(1, 0, 3, 2)


def _loosened(record: Record, model: Model) -> Model:
    """With the spread that a refit may use: where the data leave a number loose, it may move by its own size."""
    assert model.spread is not None
    spread, n, m = model.spread, len(record.species), len(model.estimates)
    own = np.pad(spread.own[HELD_RUN, :, n:], ((0, 0), (m, 0)))
    shifts = np.vstack([np.hstack([spread.constants, spread.runs[:, HELD_RUN, n:]]), own])
    sizes = np.zeros(shifts.shape[1])
    for j, estimate in enumerate(model.estimates):
        reaction = estimate.reaction
        if reaction.constant is None and reaction.rate is None and estimate.status != "fixed":
            sizes[j] = reaction.k
    for j, (name, values) in enumerate(model.values.items(), start=m):
        # What may be negative, such as an order or an offset, is not known better for being near zero.
        known = model.network.declared.get(name)
        sizes[j] = max(
            abs(values[HELD_RUN]), 0.0 if known and known.low >= 0 else np.linalg.norm(shifts[:, j])
        )
    free = sizes > 0
    _, sds, directions = np.linalg.svd(
        np.vstack([shifts[:, free] / sizes[free], np.zeros((free.sum(),) * 2)])
    )
    sds = np.where(sds > 1e-12 * sds.max(initial=0.0), np.minimum(sds, 1.0), 1.0)  # flat ones have no spread
    moves, runs = np.zeros((len(sds), len(sizes))), len(record.data.runs)
    moves[:, free] = sds[:, None] * directions * sizes[free]
    numbers = np.pad(moves[:, m:], ((0, 0), (n, 0)))[:, None].repeat(runs, axis=1)
    return replace(model, spread=Spread(moves[:, :m], numbers, np.zeros((runs, 0, numbers.shape[2]))))


@dataclass(frozen=True, eq=False)
class Rivals:
    space: Space
    models: tuple[Model, ...]
    inflation: float  # of the noise's sd, for errors that correlate in time

    @classmethod
    def of(cls, space: Space, sampling: Sampling, models: tuple[Model, ...]) -> Rivals:
        noise, inflation = space.record.noise, 1.0
        if noise.correlation_time:
            overlap = 1 / np.tanh(sampling.duration / sampling.samples / noise.correlation_time / 2)
            inflation = np.sqrt(1 + noise.correlated_share * (min(overlap, sampling.samples) - 1))
        return cls(space, models, inflation)

    @property
    def record(self) -> Record:
        return self.space.record

    @cached_property
    def probability(self) -> np.ndarray:
        return np.array([1.0 if m.probability is None else max(m.probability, 1e-30) for m in self.models])

    @cached_property
    def refittable(self) -> list[Model]:
        return [_loosened(self.record, model) for model in self.models]

    def forecast(self, start: np.ndarray, times: np.ndarray) -> Forecast:
        """Raises ComputationError if a rival blows up."""
        setting = self.space.setting(start)
        paths = [roll(self.record, model, times, HELD_RUN, setting, True, True) for model in self.refittable]
        mean, moved = (
            np.array([path.values for path in paths]),
            [p.shifts for p in paths if p.shifts is not None],
        )
        shifts = np.zeros((*mean.shape, max(1, *(each.shape[2] for each in moved))))
        for j, each in enumerate(moved):
            shifts[j, ..., : each.shape[2]] = each
        size = np.sqrt(np.average(mean**2, axis=0, weights=self.probability))
        return Forecast(mean, shifts, self.inflation * noise_sd(self.record, size))


def contenders(record: Record) -> tuple[Model, ...]:
    """The leading networks. Those just outside the credible set count too, by their probability."""
    if record.command not in ("fit", "infer", "compare"):
        raise InputError(f"Design needs a result of fit, infer or compare, and this is of {record.command}.")
    require_spread(record)
    leading = record.networks[: 1 if record.best.probability is None else MAX_RIVALS]
    models = tuple(model for model in leading if model.spread is not None)
    if (size := max(len(model.estimates) for model in models)) > MAX_REACTIONS:
        raise InputError(
            f"Design takes networks of up to {MAX_REACTIONS} reactions, and one here has {size}."
        )
    return models
