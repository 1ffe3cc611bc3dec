"""What a design minimises: a weighted sum of criteria, each a function of sums over the planned samples."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crninfer.planning.kinetics.rivals import Forecast

Sums = tuple[np.ndarray, ...]
"""They add up over samples and runs. Leading axes hold alternatives."""


class Criterion(Protocol):
    def sums(self, forecast: Forecast) -> Sums:
        """[time, ...] each."""

    def loss(self, sums: Sums) -> np.ndarray:
        """[...] A logarithm, so that criteria are weighed by the factors that they gain."""


@dataclass(frozen=True, eq=False)
class Evidence:
    parts: tuple[Sums, ...]  # [criterion]

    def over(self, rows: np.ndarray | slice = slice(None)) -> Evidence:
        return Evidence(tuple(tuple(x[rows].sum(axis=0) for x in sums) for sums in self.parts))

    def __add__(self, other: Evidence) -> Evidence:
        pairs = zip(self.parts, other.parts)
        return Evidence(tuple(tuple(map(np.add, a, b)) for a, b in pairs)) if self.parts else other


NO_EVIDENCE = Evidence(())


@dataclass(frozen=True, eq=False)
class Aim:
    terms: tuple[tuple[float, Criterion], ...]  # each with its weight

    def evidence(self, forecast: Forecast) -> Evidence:
        return Evidence(tuple(criterion.sums(forecast) for _, criterion in self.terms))

    def loss(self, evidence: Evidence) -> np.ndarray:
        """[...] Zero before any new run."""
        losses = (weight * each.loss(sums) for (weight, each), sums in zip(self.terms, evidence.parts))
        return sum(losses, np.zeros(()))


def with_prior(gram: np.ndarray) -> np.ndarray:
    """I + gram, which stays invertible where rounding loses the I."""
    eye = np.eye(gram.shape[-1])
    return gram * (1 + 1e-12 * eye) + eye
