"""Forward selection with pruning, many reactions at a time, for networks of hundreds."""

import numpy as np
from scipy.linalg import solve_triangular

from crninfer.compiled.lanes import LANES
from crninfer.compiled.linalg import box_qp
from crninfer.fitting.residuals.quadratic import Quadratic, gram_block
from crninfer.selection.search.moves import Rules, projections

MAX_SELECTED = 1_500
_ROUNDS = 40


def _refit(q: Quadratic, rows: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refit k [reaction] in place over `rows`. Returns those that stay positive, and their inverse Cholesky factor."""
    gram, ridge = gram_block(q, rows), 1e-10 * q.diagonal[rows] + 1e-100
    k[rows] += box_qp(gram, ridge, gram @ k[rows] - q.linear[rows], -k[rows], np.full(len(rows), np.inf))
    stay = k[rows] > 0
    factor = np.linalg.cholesky((gram + np.diag(ridge))[np.ix_(stay, stay)])
    return rows[stay], solve_triangular(factor, np.eye(len(factor)), lower=True)


def stepwise(q: Quadratic, kept: np.ndarray, rules: Rules, favour: np.ndarray) -> np.ndarray:
    """Constants [reaction] of a sparse fit. Each round admits the reactions that gain most, times `favour`."""
    k, seen = np.zeros(len(q.linear)), set()
    rows, inverse = _refit(q, kept, k)
    for _ in range(_ROUNDS):
        size = int((rows >= rules.n_kept).sum())
        price = rules.size_price[size + 1] - rules.size_price[size] + rules.price
        spare = 0, -len(rows) % LANES
        linear, curvature = projections(
            q, rows, np.pad(inverse.T @ inverse, ((0, 0), spare)), np.pad(k[rows], spare)
        )
        gain = np.maximum(linear, 0.0) ** 2 / np.where(curvature > 1e-8 * q.diagonal, curvature, np.inf)
        gain[: rules.n_kept] = gain[rows] = 0.0
        paying = np.flatnonzero(gain > price / 2)
        best = paying[
            np.argsort(-(gain * favour)[paying])[: min(16 + size // 2, max(MAX_SELECTED - size, 0))]
        ]
        rows, inverse = _refit(q, np.unique(np.concatenate([kept, rows, best])), k)
        while True:  # drop the weaker half of those that do not pay, since each drop can strengthen the rest
            worth = np.where(
                rows < rules.n_kept, np.inf, k[rows] ** 2 / (inverse**2).sum(axis=0) / price[rows]
            )
            if not (worth < 1).any():
                break
            weak = worth <= np.median(worth[worth < 1])
            k[rows[weak]] = 0.0
            rows, inverse = _refit(q, rows[~weak], k)
        if rows.tobytes() in seen:
            break
        seen.add(rows.tobytes())
    return k
