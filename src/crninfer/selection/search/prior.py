"""What a network costs before any data: its size, and three mild preferences from chemistry.

The size term is the extended BIC of Chen and Chen (2008): m of R reactions on N values cost
m ln N + 2 ln C(R, m). Costs are in deviance, so 2 ln 10 is odds of ten to one.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from crninfer.compiled.jit import kernel
from crninfer.compiled.linalg import box_qp
from crninfer.data.dependence import MOST_WEIGHED, apparent_masses
from crninfer.fitting.likelihood.noise import RESOLUTION
from crninfer.network.libraries.candidates import Candidates
from crninfer.network.table import Table
from crninfer.problem.problem import Problem
from crninfer.selection.search.moves import Rules

CATALYSIS = 2 * np.log(8)  # a reaction with a species on both sides, against one without
# A network that conserves mass under no choice of masses, or a reaction under none that the data allow.
UNBALANCED = 2 * np.log(15)
_CHOICES = 200  # of masses; a reaction that breaks so many is hardly ever balanced by another
_DISCOUNT = 2.0  # at most, so that a favoured reaction still has to be seen in the data


@kernel
def conserves_mass(table: Table, rows: np.ndarray) -> bool:
    """Whether some masses of at least 1 balance every one of these reactions."""
    n = table.n_species
    gram, gradient, ridge, lower, upper = np.zeros((n, n)), np.zeros(n), np.empty(n), np.zeros(n), np.empty(n)
    for r in rows:
        for e in range(table.change_start[r], table.change_start[r + 1]):
            for f in range(table.change_start[r], table.change_start[r + 1]):
                gram[table.change_species[e], table.change_species[f]] += table.change[e] * table.change[f]
                gradient[table.change_species[e]] += table.change[e] * table.change[f]
    for i in range(n):
        ridge[i], upper[i] = 1e-10, np.inf
    extra = box_qp(gram, ridge, gradient, lower, upper)
    for r in rows:
        imbalance = 0.0
        for e in range(table.change_start[r], table.change_start[r + 1]):
            imbalance += table.change[e] * (1 + extra[table.change_species[e]])
        if abs(imbalance) > 1e-3:
            return False
    return True


@dataclass(frozen=True, eq=False)
class Prior:
    candidates: Candidates
    n_values: float
    masses: np.ndarray  # [choice, species] that the data allow to be conserved; there may be none
    _surcharges: dict[bytes, float] = field(default_factory=dict)

    @classmethod
    def of(cls, problem: Problem, candidates: Candidates, n_values: float) -> Prior:
        n, direct = len(problem.scale), problem.observation.direct
        masses = np.zeros((0, n))
        if len(direct) == n == len(problem.data.columns) <= MOST_WEIGHED:
            columns, coefficients = np.array([direct[i] for i in range(n)]).T
            noise = np.maximum(problem.samples.roughness, RESOLUTION * problem.data.scale)
            masses = apparent_masses(problem.data, noise)[:_CHOICES, columns.astype(int)] * coefficients
        return cls(candidates, n_values, masses)

    @cached_property
    def _breaks_balance(self) -> np.ndarray:
        """[reaction] With such reactions, only a coincidence of constants would keep the total as the data show it."""
        table = self.candidates.network.table
        gains = np.add.reduceat(
            self.masses[:, table.change_species] * table.change, table.change_start[:-1].astype(int), 1
        )
        return np.logical_and((np.abs(gains) > 1e-6).all(axis=0), len(self.masses) > 0)

    @cached_property
    def rules(self) -> Rules:
        """The part that adds up over reactions, which is what moves are scored by."""
        n_kept = self.candidates.n_kept
        catalysed = self.candidates.network.catalysed[n_kept:]
        count = len(catalysed)
        sizes = np.minimum(np.arange(count + 2), count // 2)  # past half, a larger network would cost less
        ways = gammaln(count + 1) - gammaln(sizes + 1) - gammaln(count - sizes + 1)
        price = CATALYSIS * catalysed + UNBALANCED * self._breaks_balance[n_kept:]
        # Reactions of two molecules to two far outnumber simpler ones. Halfway between equal weight for each
        # reaction and equal weight for each shape, a reaction's weight is one over the root of its shape's count.
        _, shape, counts = np.unique(
            self.candidates.network.shapes[n_kept:], return_inverse=True, return_counts=True
        )
        price += np.log(counts)[shape]
        if count:  # the preferences shift weight among reactions without changing what an average one costs
            price += max(2 * np.log(np.exp(-price / 2).mean()), -_DISCOUNT - price.min())
        size_price = np.arange(count + 2) * np.log(max(self.n_values, 8.0)) + 2 * ways
        return Rules(n_kept, size_price, np.append(np.zeros(n_kept), price))

    def surcharge(self, rows: np.ndarray) -> float:
        """For the reactions that were not asked for, if they cannot conserve mass and none has paid for that."""
        key = rows.tobytes()
        if key not in self._surcharges:
            table, chosen = self.candidates.network.table, rows[rows >= self.candidates.n_kept]
            excused = self._breaks_balance[chosen].any() or conserves_mass(table, chosen)
            self._surcharges[key] = 0.0 if excused else UNBALANCED
        return self._surcharges[key]

    def is_unbalanced(self, rows: np.ndarray) -> bool:
        return bool(self._breaks_balance[rows].any() or self.surcharge(rows))

    def cost(self, rows: np.ndarray, size: int) -> float:
        return float(self.rules.size_price[size] + self.rules.price[rows].sum()) + self.surcharge(rows)
