"""What a policy is given, and the one way that a batch is filled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.planning.prices import Basket, Floats
from crninfer.planning.yields.acquisition import ACQUISITIONS, Acquisition
from crninfer.planning.yields.belief import Belief, Pending


@dataclass(frozen=True, eq=False)
class Choice:
    """The rows come in random order, so taking the first of equals breaks ties fairly."""

    empty: Basket
    predict: Callable[[], Belief]
    acquisition_name: str
    measured: int  # how many experiments have been run
    rng: np.random.Generator

    @cached_property
    def belief(self) -> Belief:
        return self.predict()

    @cached_property
    def acquisition(self) -> Acquisition:
        return ACQUISITIONS[self.acquisition_name](self.belief, self.rng)

    def fill(self, pick: Callable[[Basket, Pending], int]) -> Basket:
        """Add the row that `pick` names until the batch is full or nothing is affordable."""
        batch, pending = self.empty, Pending(self.belief)
        while batch.allowed.any():
            row = pick(batch, pending)
            batch, pending = batch.add(row), pending.add(row)
        return batch


def best_of(values: Floats, allowed: np.ndarray) -> int:
    rows = np.flatnonzero(allowed)
    return int(rows[values[rows].argmax()])
