"""Numerical differentiation formulas of orders 1 to 5 (Shampine and Reichelt 1997), for stiff networks.

The history is a table of backward differences. Sensitivities are linear, so after Newton's iteration
has found the concentrations, one solve with the exact Jacobian gives all of them.
"""

import numpy as np

from crninfer.compiled.jit import inline, loop
from crninfer.compiled.lanes import add, assign, combine, fill
from crninfer.ode.control import AUTO, CROSSED, DONE, SWITCH, Control, Position, error_ratio, obstacle
from crninfer.ode.dense import interpolate
from crninfer.ode.events import first_crossing
from crninfer.ode.rates import System, derivative, dilution, fastest_rate, jacobian, rates
from crninfer.ode.rest import at_rest
from crninfer.ode.sparse_lu import Factors, factorise, solve_rows, solve_state

_MAX_ORDER = 5
_KAPPA = np.array([0, -0.1850, -1 / 9, -0.0823, -0.0415, 0, 0])
_GAMMA = np.concatenate([[0], np.cumsum(1 / np.arange(1, 7))])
_ALPHA = (1 - _KAPPA) * _GAMMA
_ERROR = _KAPPA * _GAMMA + 1 / np.arange(1, 8)
# ∇^i y = Σ_j _SIGNED[i, j] · y(t − j·h)
_SIGNED = np.array([np.pad(np.poly(np.ones(i)), (0, 5 - i)) if i else np.eye(6)[0] for i in range(6)])

# Rows of the work array: eight differences, then these. Rescaling borrows the five from _TRIAL on.
_TRIAL, _HISTORY, _CORRECTION, _UPDATE, ROWS = 8, 9, 10, 11, 13


@loop
def _blend(target: np.ndarray, row: int, weights: np.ndarray, work: np.ndarray, count: int) -> None:
    combine(target, row, weights, work, count)


@loop
def _error(n: int, control: Control, sizes: np.ndarray, work: np.ndarray, row: int) -> float:
    return error_ratio(n, control, sizes, work, row, 0, _TRIAL)


@loop
def _rescale(work: np.ndarray, weights: np.ndarray, order: int, factor: float) -> None:
    """Turn the differences into those of the same polynomial at `factor` times the step."""
    size = work.shape[1]
    for i in range(1, order + 1):
        for m in range(order + 1):
            weights[m] = 0.0
        for j in range(1, i + 1):
            basis = _SIGNED[i, j]
            for m in range(1, order + 1):
                basis *= (m - 1 - j * factor) / m
                weights[m] += basis if m >= i else 0.0
        _blend(work, _TRIAL + i - 1, weights, work, order + 1)
    assign(work, size, 1.0, work, _TRIAL * size, order * size)


@inline
def _newton(
    system: System, control: Control, lu: Factors, work: np.ndarray, t: float, c: float, rate: float
) -> float:
    """Correct the concentrations in work[_TRIAL]. Returns the rate of convergence, or −1 on failure."""
    n, last = system.table.n_species, 0.0
    for iteration in range(4):
        rates(system, t, work, _TRIAL, work, _UPDATE)
        for i in range(n):
            work[_UPDATE, i] = c * work[_UPDATE, i] - work[_HISTORY, i] - work[_CORRECTION, i]
        solve_state(lu, work, _UPDATE)
        change = 0.0
        for i in range(n):
            work[_TRIAL, i] += work[_UPDATE, i]
            work[_CORRECTION, i] += work[_UPDATE, i]
            change += (work[_UPDATE, i] / (control.atol[i] + control.rtol * abs(work[_TRIAL, i]))) ** 2
        change = np.sqrt(change / n)
        if iteration:
            rate = max(0.3 * rate, change / last)
        if change * min(1.0, rate) <= 0.05:
            return rate
        if iteration and not change < 2 * last:
            break
        last = change
    return -1.0


@loop
def advance_stiff(
    system: System,
    control: Control,
    sizes: np.ndarray,
    lu: Factors,
    work: np.ndarray,
    weights: np.ndarray,
    times: np.ndarray,
    out: np.ndarray,
    position: Position,
    end: float,
) -> Position:
    """Step work[0] on, writing out[i] at times[i], until `end`, a crossing, a failure or the end of stiffness.

    An infinite `end` is reached once the state is at rest.
    """
    _, t, h, filled, steps = position
    n, size, offset, began = system.table.n_species, work.shape[1], system.offset, steps
    sensitive = system.width > 0
    fill(work, size, (ROWS - 1) * size, 0.0)
    derivative(system, t, work, 0, work, 1, system.width)
    if h == 0:
        h = np.sqrt(control.rtol) / max(
            1 / (end - t if end < np.inf else control.horizon), fastest_rate(system)
        )
    h = min(h, end - t)
    assign(work, size, h, work, size, size)
    order, equal_steps, age, factored, rate = 1, 0, 0, 0.0, 1.0
    while True:
        status = obstacle(system, control, work, t, h, steps)
        if status != DONE:
            return Position(status, t, h, filled, steps)
        steps += 1
        c, arrival = h / _ALPHA[order], end if t + h * (1 + 1e-9) >= end else t + h
        for j in range(order + 1):
            weights[j] = 1.0
        _blend(work, _TRIAL, weights, work, order + 1)
        for j in range(order + 1):
            weights[j] = _GAMMA[j] / _ALPHA[order]
        _blend(work, _HISTORY, weights, work, order + 1)
        fill(work, _CORRECTION * size, offset, 0.0)
        if c != factored or age > 20:
            derivative(system, arrival, work, _TRIAL, work, _UPDATE, 0)
            jacobian(system)
            factorise(system.place, system.value, lu, c, dilution(system))
            factored, age, rate = c, 0, 0.3
        rate = _newton(system, control, lu, work, arrival, c, rate)
        if rate < 0 and age:  # try again with a fresh Jacobian
            factored = 0.0
            continue
        if rate >= 0 and sensitive:
            derivative(system, arrival, work, _TRIAL, work, _UPDATE, system.width)
            factorise(system.place, system.value, lu, c, dilution(system))
            at, count = _CORRECTION * size + offset, size - offset
            assign(work, at, c, work, _UPDATE * size + offset, count)
            add(work, at, -1.0, work, _HISTORY * size + offset, count)
            solve_rows(lu, work, at, system.width)
            add(work, _TRIAL * size + offset, 1.0, work, at, count)
        ratio = _ERROR[order] * _error(n, control, sizes, work, _CORRECTION) if rate >= 0 else 1e9
        if ratio > 1:
            factor = max(0.2, 0.8 * ratio ** (-1 / (order + 1)))
        else:
            last = t
            t, age, equal_steps, factor = arrival, 1 if sensitive else age + 1, equal_steps + 1, 1.0
            assign(work, (order + 2) * size, 1.0, work, _CORRECTION * size, size)
            add(work, (order + 2) * size, -1.0, work, (order + 1) * size, size)
            assign(work, (order + 1) * size, 1.0, work, _CORRECTION * size, size)
            for j in range(order, -1, -1):
                add(work, j * size, 1.0, work, (j + 1) * size, size)
            crossing = np.inf
            if len(system.table.events):
                crossing = first_crossing(system, order, t, h, last, t, weights, work)
            while filled < len(times) and times[filled] <= t and times[filled] < crossing:
                interpolate(order, (times[filled] - t) / h, h, weights, work, out, filled)
                filled += 1
            if crossing < np.inf:
                return Position(CROSSED, crossing, h, filled, steps)
            if end == np.inf and at_rest(system, control, work, t, h, _error(n, control, sizes, work, 2)):
                return Position(DONE, end, h, filled, steps)
            if t == end:
                return Position(DONE, t, h, filled, steps)
            if equal_steps > order:
                free_to_leave = control.method == AUTO and end < np.inf and steps - began > 60
                if free_to_leave and h * fastest_rate(system) < 0.03:
                    return Position(SWITCH, t, h, filled, steps)
                factor, current = 0.0, order
                for other in range(max(1, current - 1), min(_MAX_ORDER, current + 1) + 1):
                    error = _ERROR[other] * _error(n, control, sizes, work, other + 1)
                    gain = min(10.0, (3 * error + 1e-12) ** (-1 / (other + 1)))
                    if gain > factor:
                        factor, order = gain, other
                if order == current and 1 <= factor < 1.25:  # not worth a new factorisation
                    factor = 1.0
                equal_steps = 0
        factor = min(factor, (end - t) / h)  # the rates may change their form at the end
        if factor != 1:
            _rescale(work, weights, order, factor)
            h, equal_steps = h * factor, 0
