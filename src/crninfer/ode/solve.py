"""One solve: the explicit method, the stiff method, and the switch between them."""

import numpy as np

from crninfer.compiled.jit import kernel, routine, whole
from crninfer.compiled.lanes import aligned, assign, fill
from crninfer.network.table import Table
from crninfer.ode.control import BAD_INPUT, DONE, STIFF, SWITCH, Control, Position
from crninfer.ode.explicit import advance_explicit
from crninfer.ode.rates import assemble
from crninfer.ode.sparse_lu import analyse
from crninfer.ode.stiff import ROWS, advance_stiff


@routine
def solve(
    table: Table,
    rows: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    x0: np.ndarray,
    free: np.ndarray,
    times: np.ndarray,
    control: Control,
) -> tuple[np.ndarray, int, int, Position]:
    """Integrate reactions `rows` at constants `k`, from x0 at time 0 to each of the sorted `times`.

    Sensitivities are taken to the first `n_wrt` constants, then to the initial values of species `free`.
    Returns the state vectors as [time, size], their `offset` and `width`, and where the solve ended.
    """
    n = table.n_species
    system = assemble(table, rows, k, n_wrt, n_wrt + len(free))
    offset, width = system.offset, system.width
    size = offset + n * width
    work, out = aligned(whole(ROWS), size), aligned(len(times), size)
    weights, reach = np.empty(8), np.empty(width)
    fill(work, 0, ROWS * size, 0.0)
    fill(reach, 0, width, 0.0)
    for i in range(n):
        work[0, i] = x0[i]
    for p in range(n_wrt):
        reach[p] = k[p]
    for p in range(len(free)):
        work[0, offset + free[p] * width + n_wrt + p] = 1.0
        reach[n_wrt + p] = abs(x0[free[p]]) + control.atol[free[p]] / control.rtol
    filled = 0
    while filled < len(times) and times[filled] <= 0:
        assign(out, filled * size, 1.0, work, 0, size)
        filled += 1
    position = Position(SWITCH if filled < len(times) else DONE, 0.0, 0.0, filled, whole(0))
    stiff = control.method == STIFF
    while position.status == SWITCH:
        if stiff:
            position = advance_stiff(
                system, control, reach, analyse(system), work, weights, times, out, position
            )
        else:
            position = Position(SWITCH, position.t, 0.0, position.filled, position.steps)
            position = advance_explicit(system, control, reach, work, weights, times, out, position)
        stiff = not stiff
    return out, offset, width, position


@kernel
def solve_network(
    table: Table,
    x0: np.ndarray,
    times: np.ndarray,
    rtol: float,
    atol: float,
    to_k: bool,
    to_x0: bool,
    max_steps: int,
    method: int,
) -> tuple[np.ndarray, int, int, float, int]:
    """`solve` for a whole network at its own constants. A negative `atol` asks for one that follows x0.

    A small solve takes less time than a few NumPy calls, so the arrays are checked and prepared here.
    Returns the state vectors, their offset, a status, the time reached and the number of steps.
    """
    n, count, largest, last, sound = len(x0), len(table.k), 0.0, 0.0, True
    for x in x0:
        largest, sound = max(largest, x), sound and 0 <= x < np.inf
    for t in times:
        last, sound = t, sound and last <= t < np.inf
    if not sound:
        return np.empty((0, 0)), 0, BAD_INPUT, 0.0, 0
    floor, counting = np.empty(n), np.empty(max(n, count), np.int64)
    for i in range(n):
        floor[i] = max(atol if atol >= 0 else 1e-8 * rtol * (largest if largest else 1.0), 1e-140)
    for i in range(len(counting)):
        counting[i] = i
    control = Control(rtol, floor, 1e100, max_steps, method)
    out, offset, _, end = solve(
        table, counting[:count], table.k, count * to_k, x0, counting[: n * to_x0], times, control
    )
    return out, offset, end.status, end.t, end.steps
