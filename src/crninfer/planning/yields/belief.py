"""What every surrogate gives: a joint normal belief about the rows not yet run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.planning.prices import Floats, Rows


@dataclass(frozen=True, eq=False)
class Belief:
    """In standard units, where higher is better. Rows are numbered by their place in `mean`."""

    mean: Floats
    variance: Floats  # of the true value
    noise: float  # the variance that a measurement adds
    covariance: Callable[[Rows, Rows], Floats]
    best: float  # the value to beat
    ceiling: float = np.inf  # the best value that the target can take


@dataclass(frozen=True, eq=False)
class Pending:
    """A belief once some rows are sure to be measured: their results are unknown, but variances shrink."""

    belief: Belief
    rows: tuple[int, ...] = ()
    before: Pending | None = None

    def add(self, row: int) -> Pending:
        return Pending(self.belief, (*self.rows, row), self)

    @cached_property
    def explained(self) -> Floats:
        """[pending, row] One rank-one update a pending row."""
        everything = np.arange(len(self.belief.mean))
        if self.before is None:
            return np.empty((0, len(everything)))
        last = np.array(self.rows[-1:])
        earlier = self.before.explained
        column = self.belief.covariance(everything, last)[:, 0] - earlier[:, last[0]] @ earlier
        return np.vstack([earlier, column / np.sqrt(max(column[last[0]], 0) + self.belief.noise)])

    @cached_property
    def variance(self) -> Floats:
        return np.maximum(self.belief.variance - np.square(self.explained).sum(axis=0), 1e-12)

    @property
    def best(self) -> float:
        """The value to beat if each pending row turns out as predicted."""
        return float(self.belief.mean[list(self.rows)].max(initial=self.belief.best))

    def covariance(self, rows: Rows) -> Floats:
        explained = self.explained[:, rows]
        return self.belief.covariance(rows, rows) - explained.T @ explained
