"""Dormand and Prince's 5(4) pair (Hairer, Nørsett and Wanner, II.5)."""

import numpy as np

from crninfer.compiled.jit import loop
from crninfer.compiled.lanes import assign, combine
from crninfer.ode.control import AUTO, CROSSED, DONE, SWITCH, Control, Position, error_ratio, obstacle
from crninfer.ode.dense import FIFTH_ORDER, interpolate
from crninfer.ode.events import first_crossing
from crninfer.ode.rates import System, fastest_rate, jacobian, rates, sensitivity_rates

_A = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0, 0],
        FIFTH_ORDER,
    ]
)
_NODES = _A.sum(axis=1)
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])

# Rows of the work array: the state, the seven stages, the trial state and its error.
_TRIAL, _ESTIMATE = 8, 9


@loop
def _first_step(system: System, control: Control, work: np.ndarray, span: float) -> float:
    """A step over which the concentrations, taken together, change by a few percent at most."""
    size = speed = 0.0
    for i in range(system.table.n_species):
        size, speed = max(size, abs(work[0, i]) + control.atol[i] / control.rtol), max(speed, abs(work[1, i]))
    return 0.5 * control.rtol**0.2 / max(1 / span, max(speed / size, fastest_rate(system)))


@loop
def advance_explicit(
    system: System,
    control: Control,
    sizes: np.ndarray,
    work: np.ndarray,
    weights: np.ndarray,
    times: np.ndarray,
    out: np.ndarray,
    position: Position,
    end: float,
) -> Position:
    """Step work[0] on, writing out[i] at times[i], until `end`, a crossing, a failure or stiffness."""
    _, t, h, filled, steps = position
    size = work.shape[1]
    first_stage, rejected, last_ratio = 0, False, 1e-2
    while True:
        for stage in range(first_stage, 7):
            weights[0] = 1.0
            for j in range(stage):
                weights[j + 1] = h * _A[stage, j]
            combine(work, _TRIAL, weights, work, stage + 1)
            rates(system, t + h * _NODES[stage], work, _TRIAL, work, stage + 1)
            if system.width:
                jacobian(system)
                sensitivity_rates(system, work, _TRIAL, work, stage + 1)
            if h == 0:
                h = min(_first_step(system, control, work, end - t), end - t)
        first_stage = 1
        steps += 1
        weights[0] = 0.0
        for j in range(7):
            weights[j + 1] = h * _ERROR[j]
        combine(work, _ESTIMATE, weights, work, 8)
        ratio = error_ratio(system.table.n_species, control, sizes, work, _ESTIMATE, 0, _TRIAL)
        if ratio > 1:
            h *= max(0.1, 0.9 * ratio**-0.2)
            rejected = True
        else:
            arrival = end if h >= end - t else t + h
            crossing = np.inf
            if len(system.table.events):
                crossing = first_crossing(system, 0, t, h, t, arrival, weights, work)
            while filled < len(times) and times[filled] <= arrival and times[filled] < crossing:
                interpolate(0, (times[filled] - t) / h, h, weights, work, out, filled)
                filled += 1
            if crossing < np.inf:
                return Position(CROSSED, crossing, h, filled, steps)
            assign(work, 0, 1.0, work, _TRIAL * size, size)
            assign(work, size, 1.0, work, 7 * size, size)
            t = arrival
            if t == end:
                return Position(DONE, t, h, filled, steps)
            # Stiff: stability holds the step down, and so many steps remain that factorising pays.
            long_way = end - t > h * (80 + 4 * system.table.n_species)
            if control.method == AUTO and steps % 4 == 0 and long_way and h * fastest_rate(system) > 0.8:
                return Position(SWITCH, t, h, filled, steps)
            ratio = max(ratio, 1e-8)
            growth = 0.9 * np.exp(0.02 * np.log(last_ratio) - 0.185 * np.log(ratio))
            h *= min(1.0 if rejected else 8.0, growth)
            rejected, last_ratio = False, max(ratio, 1e-4)
        status = obstacle(system, control, work, t, h, steps)
        if status != DONE:
            return Position(status, t, h, filled, steps)
        h = min(h, end - t)
