"""A weak prior on the constants of a large network, learnt from the constants themselves.

Among hundreds of constants some are barely seen, and noise would carry them off by decades. Those of one
order and kind share their units, so each such family is pulled gently towards its own median.
"""

from dataclasses import dataclass

import numpy as np

from crninfer.fitting.residuals.residual import Fit
from crninfer.problem.problem import Problem

_FAMILY = 30  # a smaller family has no prior
_NARROWEST = 1.0  # sd of ln k
_STEPS = 25


@dataclass(frozen=True, eq=False)
class LogPrior:
    centre: np.ndarray  # [constant] of ln k
    precision: np.ndarray

    @classmethod
    def flat(cls, count: int) -> LogPrior:
        return cls(np.zeros(count), np.zeros(count))

    @classmethod
    def learnt(cls, problem: Problem, fit: Fit) -> LogPrior:
        reactions = [problem.network.reactions[row] for row in fit.rows]
        family = np.array([sum(reaction.orders.values()) for reaction in reactions])
        prior = cls.flat(len(family))
        for members in (family == order for order in np.unique(family)):
            logs = np.log(fit.k[members & (fit.k > 0)])
            if members.sum() >= _FAMILY and len(logs):
                low, middle, high = np.percentile(logs, [25, 50, 90])
                prior.centre[members] = middle
                prior.precision[members] = max(_NARROWEST, 1.5 * (middle - low), high - middle) ** -2
        return prior

    def deviance(self, k: np.ndarray) -> float:
        return float(self.precision @ (np.log(k) - self.centre) ** 2)

    def slope(self, k: np.ndarray) -> np.ndarray:
        return self.precision * (np.log(k) - self.centre)

    def part(self, members: np.ndarray) -> LogPrior:
        return LogPrior(self.centre[members], self.precision[members])

    def shrink(self, k: np.ndarray, information: np.ndarray, tolerance: float = 0.02) -> np.ndarray:
        """The most probable constants, given estimates k with this information."""
        best = np.where(self.precision > 0, np.exp(self.centre), k)
        for _ in range(_STEPS):
            # Where the data hold a constant below its centre, the valley bends, and a plain step would overshoot.
            bend = np.maximum(-self.slope(best), 0.0)
            hessian = information * best * best[:, None] + np.diag(self.precision + bend + 0.1)
            step = np.linalg.solve(hessian, best * (information @ (k - best)) - self.slope(best))
            best = best * np.exp(np.clip(step, -1.0, 1.0))
            if np.abs(step).max() < tolerance:
                break
        return best
