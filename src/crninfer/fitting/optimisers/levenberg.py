"""Levenberg-Marquardt within bounds, on half the deviance plus a penalty.

Each step is a small box-constrained quadratic programme, so constants can reach exact zero.
A concave penalty enters through its slope, as a reweighted L1 term.
"""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel, loop
from crninfer.fitting.likelihood.blocks import add_square, bounded_step, diagonal
from crninfer.fitting.likelihood.evaluate import Evaluation, Likelihood, evaluate
from crninfer.fitting.optimisers.penalties import Penalty, penalise
from crninfer.network.tape import Tape, join
from crninfer.ode.formulas import ADJOINT, INPUT, WORK_ROWS, evaluate_formula

CONVERGED, STOPPED, FAILED = range(3)
_LONGEST_LOG_STEP = 3.0  # a factor of 20, like the longest linear step
_LONGEST_STEP = 20.0  # times an unknown's size; a longer one seldom lands where the model can be integrated
# Damping is a share of the curvature. The log scale serves far starts, and the linear one refits near an optimum.
_FIRST_LOG_DAMPING, _FIRST_DAMPING = 1e-2, 1e-5
_SLIGHT = 1e-4  # a damping that barely shortens a step: a retry needs at least this, and convergence at most
_LEAST_DAMPING = 1e-12  # less would be lost in rounding
_MOST_DAMPING = 1e6  # with more, a step is lost in the error of integration
_UNSEEN = 1e-2  # a curvature, over an unknown's size, that lets damping hold one that the data do not see
_OPTIMISM = (
    8.0  # the steps still to come are allowed four times this one's gain in ln L, and deviance is twice that
)
NEARLY_ZERO = 1e-10  # of its unit, as low as a magnitude goes on the log scale


class Options(NamedTuple):
    log_scale: bool = False  # step in the log of each magnitude, which crosses decades but never reaches zero
    iterations: int = 100
    tolerance: float = 1e-8  # on the gain in ln L that another step promises
    give_up: float = np.inf  # stop once the deviance is plainly not going to fall below this
    penalty: Penalty = Penalty()


class Tether(NamedTuple):
    """A spring that pulls a formula of the unknowns towards a target. Its other leaves are `numbers`."""

    tape: Tape = join([])
    numbers: np.ndarray = np.empty(0)
    target: float = 0.0
    stiffness: float = 0.0  # the deviance gains (stiffness · distance)²


class Unknowns(NamedTuple):
    """The varied constants, then θ."""

    start: np.ndarray
    limits: np.ndarray  # [5, unknown], with the rows below


# A typical size, which penalties see as 1; the bounds; the weight of a penalty; 1 for a magnitude.
UNIT, LOWER, UPPER, PRICE, POSITIVE = range(5)


@loop
def _pull(
    tether: Tether, point: np.ndarray, found: Evaluation, work: np.ndarray, slopes: np.ndarray
) -> float:
    """Add the tether to the model at point[0], and return its deviance."""
    for j in range(len(tether.numbers)):
        work[INPUT, j] = tether.numbers[j]
    value = evaluate_formula(tether.tape, 0, point, 0, len(slopes), work)
    for i in range(len(tether.tape.leaf)):
        if tether.tape.leaf[i] < len(slopes):
            slopes[tether.tape.leaf[i]] = tether.stiffness * work[ADJOINT, i]
    stretch = tether.stiffness * (value - tether.target)
    add_square(found, slopes, stretch)
    return stretch**2


@kernel
def levenberg_marquardt(
    model: Likelihood,
    reactions: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    unknowns: Unknowns,
    options: Options,
    tether: Tether,
) -> tuple[np.ndarray, float, int, int]:
    """Returns the unknowns, the deviance there, a status and the number of iterations. Overwrites k."""
    m, limits = len(unknowns.start), unknowns.limits
    point, trials, curvature, pulls = np.empty(m), np.empty((1, m)), np.empty(m), np.zeros(m)
    slope, ridge, lower, upper, floor = np.empty(m), np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    work, trial = np.empty((WORK_ROWS, len(tether.tape.leaf) + len(tether.tape.steps))), trials[0]
    for i in range(m):
        floor[i] = limits[LOWER, i]
        if options.log_scale and limits[POSITIVE, i]:
            floor[i] = min(max(floor[i], NEARLY_ZERO * limits[UNIT, i]), limits[UPPER, i])
        point[i] = trial[i] = min(max(unknowns.start[i], floor[i]), limits[UPPER, i])
    objective = promised = np.inf
    damping, growth, iteration = _FIRST_LOG_DAMPING if options.log_scale else _FIRST_DAMPING, 4.0, 0
    while True:
        value = 0.0
        for i in range(n_wrt):
            k[i] = trial[i]
            value += limits[PRICE, i] * penalise(options.penalty, trial[i] / limits[UNIT, i])[0]
        found = evaluate(model, reactions, k, n_wrt, trial[n_wrt:])
        value += (
            found.deviance + (_pull(tether, trials, found, work, pulls) if tether.stiffness else 0.0)
        ) / 2
        if iteration == 0:
            best = found
            if not value < np.inf:
                return point, np.inf, FAILED, iteration
        if value < objective:
            if iteration:  # the better the model foretold the gain, the further it is trusted
                quality = (objective - value) / promised
                damping *= 0.1 if quality > 0.7 else 0.5 if quality > 0.3 else 2.0
                damping = max(damping, _LEAST_DAMPING)
            objective, best, growth = value, found, 4.0
            for i in range(m):
                point[i] = trial[i]
        else:  # each failure in a row raises the damping faster, since each costs a solve
            damping, growth = max(damping * growth, _SLIGHT), 2 * growth
            # So short a step, or so small a promise, fails only by the integrator's own error.
            if damping > _MOST_DAMPING or promised < 100 * options.tolerance:
                return point, best.deviance, CONVERGED, iteration

        diagonal(best, curvature)
        typical, magnitudes = 1e-12, 1e-12
        for i in range(m):
            typical += limits[POSITIVE, i] * curvature[i] * point[i] ** 2
            magnitudes += limits[POSITIVE, i]
        for i in range(m):
            slope[i], unit = best.gradient[i], limits[UNIT, i]
            if i < n_wrt:
                slope[i] += limits[PRICE, i] * penalise(options.penalty, point[i] / unit)[1] / unit
            if options.log_scale and limits[POSITIVE, i]:
                ridge[i] = damping * typical / magnitudes / point[i] ** 2
                lower[i] = point[i] * max(-_LONGEST_LOG_STEP, np.log(floor[i] / point[i]))
                upper[i] = point[i] * min(_LONGEST_LOG_STEP, np.log(limits[UPPER, i] / point[i]))
            else:
                size = abs(point[i]) + unit
                ridge[i] = damping * (curvature[i] + _UNSEEN / size**2)
                lower[i] = max(floor[i] - point[i], -_LONGEST_STEP * size)
                upper[i] = min(limits[UPPER, i] - point[i], _LONGEST_STEP * size)
        step, promised = bounded_step(best, ridge, slope, lower, upper)
        if not promised > options.tolerance:
            if damping <= _SLIGHT or not promised > 0:
                return point, best.deviance, CONVERGED, iteration
            damping *= 1e-2  # the damping may be all that makes the promise small
        trusted = iteration >= 2 and damping <= 10 * _SLIGHT
        hopeless = trusted and best.deviance - _OPTIMISM * promised > options.give_up
        if hopeless or iteration == options.iterations:
            return point, best.deviance, STOPPED, iteration
        for i in range(m):
            logarithmic = options.log_scale and limits[POSITIVE, i]
            moved = point[i] * np.exp(step[i] / point[i]) if logarithmic else point[i] + step[i]
            trial[i] = min(max(moved, floor[i]), limits[UPPER, i])
        iteration += 1
