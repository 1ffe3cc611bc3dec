"""Reactive SINDy (Hoffmann, Fröhner and Noé 2019) on the weak form: a non-negative lasso in k."""

import numpy as np
from scipy import sparse

from crninfer.errors import ComputationError
from crninfer.fitting.residuals.weak import WeakForm

DEFAULT_STRENGTH = 1e-3
_ZERO = 1e-6  # of the largest estimate; an interior-point solver only approaches zero


def _least_squares(weak: WeakForm) -> tuple[sparse.csr_array, sparse.csc_array, np.ndarray]:
    """R, B and y with |R·B·k − y|² the misfit, up to a constant. R has a triangular block a species."""
    basis, blocks, targets = weak.basis, [], []
    for i in np.unique(basis.species):
        q, r = np.linalg.qr(weak.integrals[:, basis.term[basis.species == i]])
        blocks.append(sparse.coo_array(r))
        targets.append(q.T @ weak.change[:, i])
    entries = sparse.csc_array((basis.value, basis.entry.astype(int), basis.start.astype(int)))
    return sparse.block_diag(blocks, "csr"), entries, np.concatenate(targets)


def reactive_sindy(
    weak: WeakForm, unit: np.ndarray, strength: float = DEFAULT_STRENGTH, n_kept: int = 0
) -> np.ndarray:
    """The k ≥ 0 that minimises |change − S·diag(k)·integrals|²/2 + λ·Σ k/unit.

    λ is `strength` times the least value that makes every constant zero. The first `n_kept` reactions
    are not penalised, and fixed constants keep their values.
    """
    import cvxpy

    triangles, entries, target = _least_squares(weak)
    free = ~weak.problem.fixed
    k = np.where(free, 0.0, weak.problem.table.k)
    target = target - triangles @ (entries @ k)
    size = np.linalg.norm(target) or 1.0
    triangles = triangles / size
    entries = entries[:, free] @ sparse.diags_array(unit[free])
    target = target / size
    price = strength * max((entries.T @ (triangles.T @ target)).max(), 0.0) * (np.flatnonzero(free) >= n_kept)

    scaled, matrix = cvxpy.Variable(entries.shape[1], nonneg=True), cvxpy.Variable(entries.shape[0])
    loss = cvxpy.sum_squares(triangles @ matrix - target) / 2 + price @ scaled
    problem = cvxpy.Problem(cvxpy.Minimize(loss), [matrix == entries @ scaled])
    try:
        problem.solve(solver=cvxpy.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-10, max_threads=1)
    except cvxpy.SolverError as error:
        raise ComputationError(f"Reactive SINDy failed: {error}") from None
    if scaled.value is None:
        raise ComputationError(f"Reactive SINDy found no solution: {problem.status}.")
    found = np.asarray(scaled.value)
    k[free] = np.where(found > _ZERO * found.max(), found, 0.0) * unit[free]
    return k
