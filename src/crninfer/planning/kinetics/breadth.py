"""How well planned measurements would show any reaction, whether or not some rival holds it.

Every mass-action rate is a constant times one or two concentrations. The data fix those constants best where these
products are large, and vary independently of one another. The loss is the mean log variance of their constants, in
a regression of the measured changes on them.
"""

from dataclasses import dataclass, replace

import numpy as np

from crninfer.planning.kinetics.aim import Sums, with_prior
from crninfer.planning.kinetics.rivals import Forecast
from crninfer.planning.kinetics.sampling import Sampling
from crninfer.planning.runs.earlier import elapsed
from crninfer.results.columns import noise_sd
from crninfer.results.predict import roll
from crninfer.results.record import Record

_MOST_COLUMNS = 14  # the cost grows as their sixth power
_MEMORY = 0.25  # of a run's length; after that, other reactions have undone a rate's effect on the curves
_PRIOR = 1.0
_MODE = "A"


@dataclass(frozen=True, eq=False)
class Breadth:
    scale: np.ndarray  # [column]
    memory: float
    known: np.ndarray  # [product, product] the information in the earlier runs

    @classmethod
    def of(cls, record: Record, sampling: Sampling) -> "Breadth | None":
        if len(record.data.columns) > _MOST_COLUMNS:
            return None
        blank, known = cls(record.data.scale, _MEMORY * sampling.duration, np.zeros(())), []
        for run, (start, times) in enumerate(zip(record.start_times, elapsed(record))):
            if len(times := np.unique(times[times > 0])):
                values = roll(record, record.best, start + times, run, measured=True).values
                effects = blank._effects(times, values, noise_sd(record, values))
                known.append(effects.T @ effects)
        return replace(blank, known=np.sum(known, axis=0))

    def _effects(self, times: np.ndarray, values: np.ndarray, sd: np.ndarray) -> np.ndarray:
        """[time, product] Its recent mean, in units of the noise."""
        x, (i, j) = values / self.scale, np.triu_indices(len(self.scale))
        effects, level = np.hstack([x, x[:, i] * x[:, j]]), 0.0
        for row, kept in zip(effects, np.exp(-np.diff(times, prepend=0.0) / self.memory)):
            row[:] = level = kept * level + (1 - kept) * row
        return _PRIOR * effects / np.sqrt(np.mean((sd / self.scale) ** 2, axis=1, keepdims=True))

    def sums(self, forecast: Forecast) -> Sums:
        effects = self._effects(forecast.times, forecast.mean[0], forecast.sd)
        return (effects[:, :, None] * effects[:, None],)

    def _doubt(self, gram: np.ndarray) -> np.ndarray:
        if _MODE == "D":
            return -np.linalg.slogdet(with_prior(gram))[1] / gram.shape[-1]
        v = np.linalg.inv(with_prior(gram)).diagonal(axis1=-2, axis2=-1)
        return np.log(v).mean(axis=-1) if _MODE == "A" else np.log(v.mean(axis=-1))

    def loss(self, sums: Sums) -> np.ndarray:
        return self._doubt(self.known + sums[0]) - self._doubt(self.known)
