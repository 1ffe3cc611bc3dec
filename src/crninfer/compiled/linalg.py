"""The small dense linear algebra of the inner loops."""

import numpy as np

from crninfer.compiled.jit import kernel, loop
from crninfer.compiled.lanes import LANES, fma, load, splat, store

_CHUNK = 96  # rows that stay in cache while every block of columns passes over them


@loop
def add_gram(gram: np.ndarray, rows: np.ndarray, first: int, end: int) -> None:
    """gram += rows[first:end]ᵀ · rows[first:end], in the 8 × 8 blocks on and above the diagonal.

    Half a block is summed at a time, since a whole one does not fit the registers without AVX-512.
    """
    width = rows.shape[1]
    for low in range(first, end, _CHUNK):
        for i in range(0, width, LANES // 2):
            for j in range(i - i % LANES, width, LANES):
                at = i * width + j
                a, b = load(gram, at), load(gram, at + width)
                c, d = load(gram, at + 2 * width), load(gram, at + 3 * width)
                for row in range(low, min(low + _CHUNK, end)):
                    v, r, q = load(rows, row * width + j), np.uint32(row), np.uint32(i)
                    a, b = fma(splat(rows[r, q]), v, a), fma(splat(rows[r, q + 1]), v, b)
                    c, d = fma(splat(rows[r, q + 2]), v, c), fma(splat(rows[r, q + 3]), v, d)
                for step, block in enumerate((a, b, c, d)):
                    store(gram, at + step * width, block)


@loop
def cholesky(a: np.ndarray, size: int) -> None:
    """Overwrite the lower triangle of a[:size, :size] with its factor. Pivots lost to rounding are lifted."""
    for i in range(size):
        floor = 1e-14 * a[i, i] + 1e-300
        for j in range(i + 1):
            value = a[i, j]
            for p in range(j):
                value -= a[i, p] * a[j, p]
            a[i, j] = value / a[j, j] if j < i else np.sqrt(max(value, floor))


@loop
def cholesky_solve(factor: np.ndarray, x: np.ndarray, size: int) -> None:
    for i in range(size):
        value = x[i]
        for p in range(i):
            value -= factor[i, p] * x[p]
        x[i] = value / factor[i, i]
    for i in range(size - 1, -1, -1):
        value = x[i] / factor[i, i]
        x[i] = value
        for p in range(i):
            x[p] -= factor[i, p] * value


@loop
def quadratic_value(hessian: np.ndarray, gradient: np.ndarray, x: np.ndarray) -> float:
    """½ xᵀHx + gᵀx."""
    value = 0.0
    for i in range(len(x)):
        row = 0.0
        for j in range(len(x)):
            row += hessian[i, j] * x[j]
        value += x[i] * (gradient[i] + row / 2)
    return value


@kernel
def box_qp(
    hessian: np.ndarray, ridge: np.ndarray, gradient: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray:
    """Minimise ½ xᵀ(H + diag ridge)x + gᵀx within bounds that hold 0, by a primal active-set method."""
    m = len(gradient)
    x, step, slope, trial = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    free, bound, factor = np.empty(m, np.int64), np.empty(m, np.bool_), np.empty((m, m))
    for i in range(m):
        x[i], bound[i] = 0.0, lower[i] == 0 or upper[i] == 0
    stationary, solved = True, False
    for _ in range(8 * m + 8):
        size, released = 0, False
        for i in range(m):
            value = gradient[i] + ridge[i] * x[i]
            for j in range(m):
                value += hessian[i, j] * x[j]
            slope[i] = value
            inward = value < 0 and x[i] < upper[i] or value > 0 and x[i] > lower[i]
            if stationary and bound[i] and inward and value * value > 1e-14 * hessian[i, i]:
                bound[i], released = False, True
            if not bound[i]:
                free[size] = i
                size += 1
        if stationary and solved and not released:
            break
        for a in range(size):
            for b in range(a + 1):
                factor[a, b] = hessian[free[a], free[b]]
            factor[a, a] += ridge[free[a]]
            step[a] = -slope[free[a]]
        cholesky(factor, size)
        cholesky_solve(factor, step, size)
        length, blocker, gain = 1.0, -1, 0.0
        for i in range(m):
            trial[i] = 0.0
        for a in range(size):
            i = free[a]
            trial[i] = min(max(step[a], lower[i] - x[i]), upper[i] - x[i])
            gain += slope[i] * step[a]
            if trial[i] != step[a] and trial[i] / step[a] < length:
                length, blocker = trial[i] / step[a], a
        stationary, solved = blocker < 0, True
        # Projecting the whole step can fix many variables at once; otherwise stop at the first bound.
        projected = 0.0 if stationary else quadratic_value(hessian, slope, trial)
        for i in range(m):
            projected += ridge[i] * trial[i] ** 2 / 2
        project = stationary or projected < gain * length * (1 - length / 2)
        for a in range(size):
            i = free[a]
            if trial[i] != step[a] and (project or a == blocker or trial[i] == 0):
                x[i], bound[i] = lower[i] if step[a] < 0 else upper[i], True
            else:
                x[i] += step[a] if project else length * step[a]
    return x
