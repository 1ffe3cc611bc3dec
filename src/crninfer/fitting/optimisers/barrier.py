"""The published optimiser: BFGS with backtracking inside a log barrier (Foo et al., arXiv 2505.15653).

The barrier's falling weight anneals the penalty, which is why plain bounded BFGS does far worse.
"""

import numpy as np

from crninfer.compiled.jit import kernel, loop
from crninfer.fitting.likelihood.blocks import diagonal
from crninfer.fitting.likelihood.evaluate import Likelihood, evaluate
from crninfer.fitting.optimisers.levenberg import (
    CONVERGED,
    FAILED,
    LOWER,
    PRICE,
    STOPPED,
    UNIT,
    UPPER,
    Options,
    Unknowns,
)
from crninfer.fitting.optimisers.penalties import penalise

BARRIER_WEIGHTS = (20.0, 2.0, 0.02, 2e-5)
_WORTH_A_RESTART = 1e-3  # the least gain in ln L since the last one


@loop
def _update(inverse: np.ndarray, s: np.ndarray, y: np.ndarray, work: np.ndarray) -> None:
    """The BFGS update of the inverse Hessian, skipped where the curvature is not positive."""
    sy = yhy = 0.0
    for i in range(len(s)):
        row = 0.0
        for j in range(len(s)):
            row += inverse[i, j] * y[j]
        work[i], sy, yhy = row, sy + s[i] * y[i], yhy + y[i] * row
    for i in range(len(s) if sy > 0 else 0):
        for j in range(len(s)):
            inverse[i, j] += ((1 + yhy / sy) * s[i] * s[j] - work[i] * s[j] - s[i] * work[j]) / sy


@kernel
def barrier_bfgs(
    model: Likelihood,
    reactions: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    unknowns: Unknowns,
    options: Options,
    restart: bool,
) -> tuple[np.ndarray, float, int, int]:
    """As `levenberg_marquardt`; `options.iterations` applies to each weight of the barrier.

    With `restart`, which is not as published, a descent that stalls begins again with each constant measured
    against its distance from the lower bound.
    """
    m, unit = len(unknowns.start), unknowns.limits[UNIT]
    u, lower, upper, best, values = np.empty(m), np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    direction, gradient, fresh, work = np.zeros(m), np.zeros(m), np.zeros(m), np.zeros(m)
    for i in range(m):
        u[i] = unknowns.start[i] / unit[i]
        lower[i] = unknowns.limits[LOWER, i] / unit[i]
        upper[i] = unknowns.limits[UPPER, i] / unit[i]
        best[i] = unknowns.start[i]
        if options.log_scale and i < n_wrt:
            u[i], lower[i], upper[i] = np.log(u[i]), np.log(lower[i]), np.log(upper[i])
    deviance, status, steps = np.inf, FAILED, 0
    stage, left, stalled_at = 0, options.iterations, np.inf
    while stage < len(BARRIER_WEIGHTS):
        weight, inverse = BARRIER_WEIGHTS[stage], np.zeros((m, m))
        objective, length, descent, taken, status = np.inf, 0.0, 0.0, 0, STOPPED
        while taken <= left:
            value = 0.0
            for i in range(m):
                at = u[i] + length * direction[i]
                values[i] = unit[i] * (np.exp(at) if options.log_scale and i < n_wrt else at)
                if i < n_wrt:
                    k[i] = values[i]
                    value += unknowns.limits[PRICE, i] * penalise(options.penalty, k[i] / unit[i])[0]
                    value -= weight * np.log((at - lower[i]) * (upper[i] - at))
            found = evaluate(model, reactions, k, n_wrt, values[n_wrt:])
            value += found.deviance / 2
            if not (value < np.inf and value <= objective + 1e-4 * length * descent):
                if taken == 0:
                    return best, deviance, FAILED if deviance == np.inf else STOPPED, steps
                parabola = -descent * length / (2 * (value - objective - descent * length))
                length *= min(0.5, parabola) if parabola > 0.1 else 0.1
                if -descent * length < 1e-12:
                    status = CONVERGED
                    break
                continue
            diagonal(found, work)
            for i in range(m):
                direction[i] *= length
                u[i] += direction[i]
                best[i], slope = values[i], found.gradient[i] * unit[i]
                if i < n_wrt:
                    slope += unknowns.limits[PRICE, i] * penalise(options.penalty, k[i] / unit[i])[1]
                    slope *= k[i] / unit[i] if options.log_scale else 1.0
                    slope -= weight * (1 / (u[i] - lower[i]) - 1 / (upper[i] - u[i]))
                fresh[i], gradient[i] = slope - gradient[i], slope
                if taken == 0:
                    size = min(1.0, u[i] - lower[i]) if stalled_at < np.inf else 1.0
                    inverse[i, i] = size**2 if i < n_wrt else 1 / (1 + work[i] * unit[i] ** 2)
            if taken:
                _update(inverse, direction, fresh, work)
            gain, objective, deviance = objective - value, value, found.deviance
            taken, steps = taken + 1, steps + 1
            length, descent = 1.0, 0.0
            for i in range(m):
                direction[i] = 0.0
                for j in range(m):
                    direction[i] -= inverse[i, j] * gradient[j]
                descent += direction[i] * gradient[i]
                if i < n_wrt and direction[i] != 0:
                    length = min(
                        length, 0.9 * ((upper[i] if direction[i] > 0 else lower[i]) - u[i]) / direction[i]
                    )
            if not descent < 0 or max(gain, -descent) < options.tolerance:
                status = CONVERGED
                break
        if restart and taken < left and objective < stalled_at - _WORTH_A_RESTART:
            left, stalled_at = left - taken, objective
        else:
            stage, left, stalled_at = stage + 1, options.iterations, np.inf
    return best, deviance, status, steps
