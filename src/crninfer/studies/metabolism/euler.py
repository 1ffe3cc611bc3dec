"""Fixed Euler steps clamped at zero: the scheme behind the published metabolic data sets.

Its output does not solve the rate equations, so a fit must take the same steps to recover the constants.
"""

import numpy as np

from crninfer.compiled.jit import kernel
from crninfer.network.table import Table
from crninfer.ode.rates import PHI, VALUE_ROWS, evaluate_term


@kernel
def euler(
    table: Table,
    lambdas: np.ndarray,
    baselines: np.ndarray,
    x0: np.ndarray,
    dt: float,
    frames: int,
    limit: bool,
) -> np.ndarray:
    """[frame, species]. With `limit`, a reaction slows until no substrate is overdrawn within a step."""
    n = len(x0)
    x, demand = np.empty((frames, n)), np.empty(n)
    value = np.empty((VALUE_ROWS, max(len(table.kind), len(table.factor_species))))
    for i in range(n):
        x[0, i] = x0[i]
    for t in range(frames - 1):
        for term in range(len(table.kind)):
            evaluate_term(table, term, x, t, value)
        for i in range(n):
            x[t + 1, i], demand[i] = x[t, i] - dt * lambdas[i] * (x[t, i] - baselines[i]), 0.0
        for r in range(len(table.k)):
            for e in range(table.change_start[r], table.change_start[r + 1]):
                drawn = max(-table.change[e], 0.0) * dt * table.k[r] * value[PHI, table.term[r]]
                demand[table.change_species[e]] += drawn
        for r in range(len(table.k)):
            share = 1.0
            for e in range(table.change_start[r], table.change_start[r + 1]):
                i = table.change_species[e]
                if limit and table.change[e] < 0 and demand[i] > x[t, i]:
                    share = min(share, x[t, i] / demand[i])
            extent = share * dt * table.k[r] * value[PHI, table.term[r]]
            for e in range(table.change_start[r], table.change_start[r + 1]):
                x[t + 1, table.change_species[e]] += table.change[e] * extent
        for i in range(n):
            if x[t + 1, i] < 0:
                x[t + 1, i] = 0.0
    return x
