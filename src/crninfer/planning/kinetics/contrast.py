"""How well planned measurements would tell rival networks apart.

If network i is true, rival j refits its constants to old and new data together, and loses the deviance

    D_ij = min over z of |μ_i − μ_j − J_j z|² + |z|²,

where μ is a prediction in units of the noise, and J_j z is what moving j's constants by z of their present
standard deviations does to it. This is T-optimality with the earlier data as a prior. A design minimises the
confusion Σ √(p_i p_j) / (1 + D_ij / 10). It falls off slowly, because D rests on a linearisation.

A new run's own errors, such as those of weighing, are among the z. The runs of one batch share them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.errors import InputError
from crninfer.planning.kinetics.space import HELD_RUN, Space, setting_of
from crninfer.results.columns import noise_sd
from crninfer.results.predict import roll
from crninfer.results.record import Model, Record, Spread

MAX_RIVALS, MAX_REACTIONS = 20, 60
_DECISIVE = 10.0  # the deviance that halves a pair's confusion: odds of about 150 to 1


class Forecast(NamedTuple):
    """What each rival predicts for one run."""

    mean: np.ndarray  # [rival, time, column]
    shifts: np.ndarray  # [rival, time, column, direction], for one sd of its constants
    sd: np.ndarray  # [time, column] of a measurement


@dataclass(frozen=True, eq=False)
class Evidence:
    """The sums that give D. They add up over samples and runs; leading axes hold alternatives."""

    gram: np.ndarray  # [..., j, direction, direction]
    pull: np.ndarray  # [..., j, direction, i]
    squares: np.ndarray  # [..., j, i]

    @classmethod
    def by_time(cls, forecast: Forecast) -> "Evidence":
        mean = (forecast.mean / forecast.sd).transpose(1, 2, 0)  # [time, column, rival]
        gaps = mean[:, None] - mean.transpose(0, 2, 1)[..., None]  # [time, j, column, i]
        shifts = (forecast.shifts / forecast.sd[..., None]).transpose(1, 0, 3, 2)
        return cls(shifts @ shifts.swapaxes(2, 3), shifts @ gaps, (gaps**2).sum(axis=2))

    def over(self, rows: np.ndarray | slice = slice(None)) -> "Evidence":
        return Evidence(*(part[rows].sum(axis=0) for part in (self.gram, self.pull, self.squares)))

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.gram + other.gram, self.pull + other.pull, self.squares + other.squares)

    def deviance(self) -> np.ndarray:
        """[..., j, i] What j loses if i is true."""
        refit = np.linalg.solve(self.gram * (1 + 1e-12 * self._eye) + self._eye, self.pull)
        return np.maximum(self.squares - (refit * self.pull).sum(axis=-2), 0.0)

    @property
    def _eye(self) -> np.ndarray:
        return np.eye(self.gram.shape[-1])


NO_EVIDENCE = Evidence(np.zeros(()), np.zeros(()), np.zeros(()))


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
    record: Record
    models: tuple[Model, ...]
    inflation: float  # of the noise's sd, for errors that correlate in time

    @classmethod
    def of(cls, record: Record, space: Space) -> "Rivals":
        noise, inflation = record.noise, 1.0
        if noise.correlation_time:
            overlap = 1 / np.tanh(space.duration / space.samples / noise.correlation_time / 2)
            inflation = np.sqrt(1 + noise.correlated_share * (min(overlap, space.samples) - 1))
        return cls(record, contenders(record), inflation)

    @cached_property
    def probability(self) -> np.ndarray:
        return np.array([model.probability for model in self.models], float)

    @cached_property
    def _weights(self) -> np.ndarray:
        root = np.sqrt(np.maximum(self.probability, 1e-30))
        weights = np.outer(root, root) * (1 - np.eye(len(root)))
        return weights / weights.sum()

    @cached_property
    def _refittable(self) -> list[Model]:
        return [_loosened(self.record, model) for model in self.models]

    def forecast(self, start: np.ndarray, times: np.ndarray) -> Forecast:
        """Raises ComputationError if a rival blows up."""
        setting = setting_of(self.record, start)
        paths = [roll(self.record, model, times, HELD_RUN, setting, True, True) for model in self._refittable]
        mean, moved = (
            np.array([path.values for path in paths]),
            [p.shifts for p in paths if p.shifts is not None],
        )
        shifts = np.zeros((*mean.shape, max(1, *(each.shape[2] for each in moved))))
        for j, each in enumerate(moved):
            shifts[j, ..., : each.shape[2]] = each
        size = np.sqrt(np.average(mean**2, axis=0, weights=self.probability))
        return Forecast(mean, shifts, self.inflation * noise_sd(self.record, size))

    def confusion(self, evidence: Evidence) -> np.ndarray:
        """[...] 1 before any new run, and 0 once every pair is told apart."""
        return (self._weights / (1 + evidence.deviance() / _DECISIVE)).sum(axis=(-2, -1))


def contenders(record: Record) -> tuple[Model, ...]:
    """The leading networks. Those just outside the credible set count too, by their probability."""
    if len(record.networks) < 2 or record.best.probability is None:
        raise InputError(
            f"This result of '{record.command}' holds one network, so there are no rivals to tell apart. "
            "Design needs the result of 'crninfer infer' with its default search."
        )
    models = tuple(model for model in record.networks[:MAX_RIVALS] if model.spread is not None)
    if len(models) < 2:
        raise InputError(
            "This result lacks the uncertainty of its constants; infer with --residual shooting."
        )
    if (size := max(len(model.estimates) for model in models)) > MAX_REACTIONS:
        raise InputError(
            f"Design takes networks of up to {MAX_REACTIONS} reactions, and one here has {size}."
        )
    return models
