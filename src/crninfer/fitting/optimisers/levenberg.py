"""Levenberg-Marquardt within bounds, on half the deviance plus a penalty.

Each step is a small box-constrained quadratic programme, so constants can reach exact zero.
A concave penalty enters through its slope, as a reweighted L1 term.
"""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel
from crninfer.compiled.linalg import box_qp, quadratic_value
from crninfer.fitting.likelihood.evaluate import Design, Weights, evaluate
from crninfer.fitting.optimisers.penalties import Penalty, penalise
from crninfer.network.table import Table
from crninfer.ode.control import Control

CONVERGED, STOPPED, FAILED = range(3)
_LONGEST_LOG_STEP = 3.0


class Options(NamedTuple):
    log_scale: bool = False  # step in ln k, which crosses decades but never reaches zero
    iterations: int = 100
    tolerance: float = 1e-8  # on the gain in ln L that another step promises
    give_up: float = np.inf  # stop once the deviance is plainly not going to fall below this
    penalty: Penalty = Penalty()


class Unknowns(NamedTuple):
    """The varied constants, then the nuisance."""

    start: np.ndarray
    unit: np.ndarray  # a typical size; penalties see k / unit
    lower: np.ndarray
    upper: np.ndarray
    price: np.ndarray  # multiplies each penalty


@kernel
def levenberg_marquardt(
    table: Table,
    design: Design,
    weights: Weights,
    control: Control,
    reactions: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    unknowns: Unknowns,
    options: Options,
) -> tuple[np.ndarray, float, int, int]:
    """Returns the unknowns, the deviance there, a status and the number of iterations. Overwrites k."""
    m = len(unknowns.start)
    point, trial = np.empty(m), np.empty(m)
    slope, ridge, lower, upper = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    gradient, hessian = slope, np.empty((0, 0))
    for i in range(m):
        point[i] = trial[i] = min(max(unknowns.start[i], unknowns.lower[i]), unknowns.upper[i])
    objective = deviance = promised = np.inf
    damping, growth = 1e-2 if options.log_scale else 1e-5, 4.0
    for iteration in range(options.iterations + 1):
        value = 0.0
        for i in range(n_wrt):
            k[i] = trial[i]
            value += unknowns.price[i] * penalise(options.penalty, trial[i] / unknowns.unit[i])[0]
        found = evaluate(table, design, weights, control, reactions, k, n_wrt, trial[n_wrt:])
        value += found.deviance / 2
        if value < objective:
            if iteration:
                quality = (objective - value) / promised
                damping = max(damping * (0.1 if quality > 0.7 else 0.5 if quality > 0.3 else 2.0), 1e-12)
            objective, deviance, gradient, hessian, growth = (
                value,
                found.deviance,
                found.gradient,
                found.hessian,
                4.0,
            )
            point, trial = trial, point
        elif iteration == 0:
            return point, deviance, FAILED, iteration
        else:
            damping, growth = max(damping * growth, 1e-4), 2 * growth
            if (
                damping > 1e6 or promised < 100 * options.tolerance
            ):  # the integrator's own error is all that is left
                return point, deviance, CONVERGED, iteration

        typical = 1e-12
        for i in range(n_wrt):
            typical += hessian[i, i] * point[i] ** 2 / n_wrt
        for i in range(m):
            slope[i], unit = gradient[i], unknowns.unit[i]
            if i < n_wrt:
                slope[i] += unknowns.price[i] * penalise(options.penalty, point[i] / unit)[1] / unit
            if options.log_scale and i < n_wrt:
                ridge[i] = damping * typical / point[i] ** 2
                lower[i] = point[i] * max(-_LONGEST_LOG_STEP, np.log(unknowns.lower[i] / point[i]))
                upper[i] = point[i] * min(_LONGEST_LOG_STEP, np.log(unknowns.upper[i] / point[i]))
            else:
                size = abs(point[i]) + unit
                ridge[i] = damping * (hessian[i, i] + 1e-2 / size**2)
                lower[i], upper[i] = (
                    unknowns.lower[i] - point[i],
                    min(unknowns.upper[i] - point[i], 20 * size),
                )
        step = box_qp(hessian, ridge, slope, lower, upper)
        promised = -quadratic_value(hessian, slope, step)
        if not promised > options.tolerance:
            if damping <= 1e-4 or not promised > 0:
                return point, deviance, CONVERGED, iteration
            damping *= 1e-2
        if iteration >= 2 and damping <= 1e-3 and deviance - 8 * promised > options.give_up:
            return point, deviance, STOPPED, iteration
        for i in range(m):
            moved = (
                point[i] * np.exp(step[i] / point[i])
                if options.log_scale and i < n_wrt
                else point[i] + step[i]
            )
            trial[i] = min(max(moved, unknowns.lower[i]), unknowns.upper[i])
    return point, deviance, STOPPED, options.iterations
