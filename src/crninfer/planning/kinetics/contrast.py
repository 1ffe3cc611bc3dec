"""How well planned measurements would tell rival networks apart.

If network i is true, rival j refits its constants to old and new data together, and loses the deviance

    D_ij = min over z of |μ_i − μ_j − J_j z|² + |z|²,

where μ is a prediction in units of the noise. This is T-optimality with the earlier data as a prior. The loss is the
log of the confusion Σ √(p_i p_j) / (1 + D_ij / 10). It falls off slowly, because D rests on a linearisation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.planning.kinetics.aim import Sums, with_prior
from crninfer.planning.kinetics.rivals import Forecast

_DECISIVE = 10.0  # the deviance that halves a pair's confusion: odds of about 150 to 1


@dataclass(frozen=True, eq=False)
class Contrast:
    probability: np.ndarray  # [rival]

    @cached_property
    def _weights(self) -> np.ndarray:
        root = np.sqrt(self.probability)
        weights = np.outer(root, root) * (1 - np.eye(len(root)))
        return weights / weights.sum()

    def sums(self, forecast: Forecast) -> Sums:
        mean, slopes = (forecast.mean / forecast.sd).transpose(1, 2, 0), forecast.slopes
        gaps = mean[:, None] - mean.transpose(0, 2, 1)[..., None]  # [time, j, column, i]
        return slopes @ slopes.swapaxes(2, 3), slopes @ gaps, (gaps**2).sum(axis=2)

    def deviance(self, sums: Sums) -> np.ndarray:
        """[..., j, i] What j loses if i is true."""
        gram, pull, squares = sums
        return np.maximum(squares - (np.linalg.solve(with_prior(gram), pull) * pull).sum(axis=-2), 0.0)

    def loss(self, sums: Sums) -> np.ndarray:
        return np.log((self._weights / (1 + self.deviance(sums) / _DECISIVE)).sum(axis=(-2, -1)))
