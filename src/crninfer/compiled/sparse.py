"""Normal equations too large to hold densely."""

from typing import Any

import numpy as np

from crninfer.compiled.jit import kernel


def factorise(gram: Any) -> Any:
    """SuperLU's factors of a sparse positive semidefinite matrix, which a tiny ridge makes definite."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    lifted = sparse.csc_array(gram + sparse.diags_array(1e-12 * gram.diagonal() + 1e-200))
    return splu(lifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True})


@kernel
def _takahashi(start: np.ndarray, row: np.ndarray, value: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """The diagonal of (L·D·Lᵀ)⁻¹, from the columns of L below its own (Takahashi, Fagan and Chin 1973).

    From the last column back, the inverse is needed only where L has entries.
    """
    n = len(pivot)
    inverse, diagonal, column, product = np.zeros(len(value)), np.zeros(n), np.zeros(n), np.zeros(n)
    for j in range(n - 1, -1, -1):
        for e in range(start[j], start[j + 1]):
            column[row[e]], product[row[e]] = value[e], diagonal[row[e]] * value[e]
        for e in range(start[j], start[j + 1]):
            for f in range(start[row[e]], start[row[e] + 1]):
                product[row[e]] += inverse[f] * column[row[f]]
                product[row[f]] += inverse[f] * value[e]
        diagonal[j] = 1 / pivot[j]
        for e in range(start[j], start[j + 1]):
            inverse[e], column[row[e]] = -product[row[e]], 0.0
            diagonal[j] -= inverse[e] * value[e]
    return diagonal


def inverse_diagonal(gram: Any) -> np.ndarray:
    """At about the cost of the factors."""
    from scipy import sparse

    factors = factorise(gram)
    below = sparse.tril(factors.L, -1, "csc")
    return _takahashi(below.indptr, below.indices, below.data, factors.U.diagonal())[factors.perm_c]
