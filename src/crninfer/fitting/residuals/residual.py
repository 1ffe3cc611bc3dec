"""The interface behind which shooting and the weak form stand."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crninfer.fitting.optimisers.levenberg import CONVERGED, Options
from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.problem.problem import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Fit:
    """Constants for some of a problem's reactions, and θ. Reactions with none to fit always act, and are not listed."""

    rows: np.ndarray
    k: np.ndarray
    theta: np.ndarray
    deviance: float = np.inf
    status: int = CONVERGED
    iterations: int = 0

    @property
    def point(self) -> np.ndarray:
        """[unknown]."""
        return np.concatenate((self.k, self.theta))

    def at(self, point: np.ndarray) -> Fit:
        return Fit(self.rows, point[: len(self.k)], point[len(self.k) :])

    def select(self, keep: np.ndarray) -> Fit:
        return Fit(self.rows[keep], self.k[keep], self.theta, self.deviance, self.status, self.iterations)

    def dense(self, count: int) -> np.ndarray:
        k = np.zeros(count)
        k[self.rows] = self.k
        return k

    @classmethod
    def of(cls, k: np.ndarray, theta: np.ndarray) -> Fit:
        """The reactions whose constant is positive."""
        rows = np.flatnonzero(k > 0)
        return cls(rows, k[rows], theta)


class Residual(Protocol):
    @property
    def problem(self) -> Problem: ...

    @property
    def n_values(self) -> float:
        """How many independent values the deviance rests on."""

    def refine(
        self, start: Fit, options: Options, unit: np.ndarray | None = None, price: np.ndarray | None = None
    ) -> Fit:
        """The optimum nearest to `start`, over its reactions. Each pays price · pen(k / unit)."""

    def linearise(self, fit: Fit) -> Quadratic:
        """The deviance near `fit`, over the whole library, with θ profiled out."""

    def measure(self, fit: Fit) -> Fit:
        """The fit as it stands, with its deviance."""
