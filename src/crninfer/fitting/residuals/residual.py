"""The interface behind which shooting and the weak form stand."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crninfer.fitting.optimisers.levenberg import CONVERGED, Options
from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.problem.problem import Problem


@dataclass(frozen=True, eq=False, slots=True)
class Fit:
    """Values for some of a problem's reactions. Those with fixed constants always act, and are not listed."""

    rows: np.ndarray
    k: np.ndarray
    nuisance: np.ndarray
    deviance: float = np.inf
    status: int = CONVERGED
    iterations: int = 0

    def select(self, keep: np.ndarray) -> "Fit":
        return Fit(self.rows[keep], self.k[keep], self.nuisance, self.deviance, self.status, self.iterations)

    def dense(self, count: int) -> np.ndarray:
        k = np.zeros(count)
        k[self.rows] = self.k
        return k

    @classmethod
    def of(cls, k: np.ndarray, nuisance: np.ndarray) -> "Fit":
        """The reactions whose constant is positive."""
        rows = np.flatnonzero(k > 0)
        return cls(rows, k[rows], nuisance)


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
        """The deviance near `fit`, over the whole library, with the nuisance profiled out."""

    def information(self, fit: Fit) -> np.ndarray:
        """The Fisher information of the fit's constants, then of whatever nuisance this residual has."""
