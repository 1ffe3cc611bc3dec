"""Linear algebra on a Gauss-Newton model whose runs have unknowns of their own. Cost is linear in the runs."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel, loop, routine
from crninfer.compiled.lanes import add, aligned, assign, fill, padded
from crninfer.compiled.linalg import add_gram, box_qp, cholesky, quadratic_value
from crninfer.fitting.likelihood.evaluate import Evaluation


class Reduced(NamedTuple):
    """The model in the shared unknowns alone, with each run's own at their best: the Schur complement."""

    hessian: np.ndarray  # [shared, shared]
    gradient: np.ndarray  # [shared]
    gain: float  # in deviance, from moving the runs' own alone
    factors: np.ndarray  # [run, own, own] L, the Cholesky factor of its own block; its upper part is not set
    coupling: np.ndarray  # [run · own, ·] L⁻¹ times its block's shared part, and then times its gradient


@loop
def diagonal(found: Evaluation, out: np.ndarray) -> None:
    shared = len(found.hessian)
    for i in range(shared):
        out[i] = found.hessian[i, i]
    for run in range(len(found.blocks)):
        for a in range(found.own_start[run + 1] - found.own_start[run]):
            out[found.own_start[run] + a] = found.blocks[run, a, shared + a]


@loop
def add_square(found: Evaluation, slopes: np.ndarray, residual: float) -> None:
    """One more residual, which may depend on one run's own unknowns."""
    shared = len(found.hessian)
    for i in range(len(slopes)):
        found.gradient[i] += slopes[i] * residual
    for i in range(shared):
        for j in range(shared):
            found.hessian[i, j] += slopes[i] * slopes[j]
    for run in range(len(found.blocks)):
        first, count = found.own_start[run], found.own_start[run + 1] - found.own_start[run]
        for a in range(count):
            for b in range(shared + count):
                found.blocks[run, a, b] += slopes[first + a] * slopes[b if b < shared else first + b - shared]


@kernel
def eliminate(found: Evaluation, ridge: np.ndarray, gradient: np.ndarray) -> Reduced:
    """`ridge` [unknown] is added to the curvature of the runs' own unknowns."""
    (runs, most, _), shared = found.blocks.shape, len(found.hessian)
    size = padded(shared + 1)
    factors, coupling, gram = np.zeros((runs, most, most)), aligned(runs * most, size), aligned(size, size)
    fill(coupling, 0, coupling.size, 0.0)
    fill(gram, 0, gram.size, 0.0)
    for run in range(runs):
        first, count = found.own_start[run], found.own_start[run + 1] - found.own_start[run]
        for a in range(most):
            for b in range(a + 1):
                factors[run, a, b] = found.blocks[run, a, shared + b]
            factors[run, a, a] += ridge[first + a] if a < count else 1.0
        cholesky(factors[run], most)
        for a in range(count):
            row = run * most + a
            for b in range(shared):
                coupling[row, b] = found.blocks[run, a, b]
            coupling[row, shared] = gradient[first + a]
            for b in range(a):
                add(coupling, row * size, -factors[run, a, b], coupling, (row - a + b) * size, size)
            assign(coupling, row * size, 1 / factors[run, a, a], coupling, row * size, size)
    add_gram(gram, coupling, 0 * runs, runs * most)
    hessian, reduced = np.empty((shared, shared)), np.empty(shared)
    for a in range(shared):
        reduced[a] = gradient[a] - gram[a, shared]
        for b in range(a + 1):
            hessian[a, b] = hessian[b, a] = found.hessian[a, b] - gram[b, a]
    return Reduced(hessian, reduced, gram[shared, shared], factors, coupling)


@routine
def bounded_step(
    found: Evaluation, ridge: np.ndarray, slope: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, float]:
    """The best damped step within bounds that hold 0, and what it promises to gain.

    Own unknowns that end on a bound are held there by a stiff spring, and the shared step is found again.
    """
    shared, count = len(found.hessian), len(slope)
    if shared == count:
        step = box_qp(found.hessian, ridge, slope, lower, upper)
        return step, -quadratic_value(found.hessian, slope, step)
    step, spring, pulled, curvature = np.zeros(count), np.empty(count), np.empty(count), np.empty(count)
    held, promised = np.empty(count, np.bool_), 0.0
    diagonal(found, curvature)
    for i in range(count):
        held[i] = i >= shared and (lower[i] == 0 and slope[i] > 0 or upper[i] == 0 and slope[i] < 0)
    for _ in range(6):
        for i in range(count):
            stiffness = 1e12 * (curvature[i] + ridge[i]) * held[i]
            spring[i], pulled[i] = ridge[i] + stiffness, slope[i] - stiffness * step[i]
        reduced = eliminate(found, spring, pulled)
        common = box_qp(reduced.hessian, ridge[:shared], reduced.gradient, lower[:shared], upper[:shared])
        promised, settled = -quadratic_value(found.hessian, slope[:shared], common), True
        for run in range(len(found.blocks)):
            first, end = found.own_start[run], found.own_start[run + 1]
            block, tilted = np.empty((end - first, end - first)), np.empty(end - first)
            for a in range(end - first):
                tilted[a] = slope[first + a]
                for b in range(shared):
                    tilted[a] += found.blocks[run, a, b] * common[b]
                for b in range(end - first):
                    block[a, b] = found.blocks[run, a, shared + b]
            own = box_qp(block, ridge[first:end], tilted, lower[first:end], upper[first:end])
            promised -= quadratic_value(block, tilted, own)
            for i in range(first, end):
                step[i] = own[i - first]
                bound = step[i] <= lower[i] or step[i] >= upper[i]
                settled, held[i] = settled and bound == held[i], bound
        for i in range(shared):
            step[i] = common[i]
        if settled:
            break
    return step, promised
