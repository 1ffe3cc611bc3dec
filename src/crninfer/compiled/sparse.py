"""Normal equations too large to hold densely."""

from collections.abc import Callable
from typing import Any

import numpy as np


def sparse_solver(gram: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Solves gram · x = b for a sparse positive semidefinite matrix, which a tiny ridge makes definite."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    lifted = sparse.csc_array(gram + sparse.diags_array(1e-12 * gram.diagonal() + 1e-200))
    return splu(lifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True}).solve
