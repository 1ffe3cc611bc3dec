"""One solve: the explicit method, the stiff method, and the switch between them."""

import numpy as np

from crninfer.compiled.jit import kernel, routine
from crninfer.compiled.lanes import aligned, assign, fill
from crninfer.data.additions import WHEN
from crninfer.network.table import Table
from crninfer.ode.control import BAD_INPUT, CROSSED, DONE, STIFF, SWITCH, TOO_MANY_STEPS, Control, Position
from crninfer.ode.events import CROSSING, arm, dose, fire
from crninfer.ode.explicit import advance_explicit
from crninfer.ode.rates import System, assemble
from crninfer.ode.sparse_lu import analyse
from crninfer.ode.stiff import ROWS, advance_stiff

_ROUNDING = 1 + 1e-12  # times this close are one moment, since they would leave a step of no length


@routine
def solve(
    table: Table,
    rows: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    start: np.ndarray,
    free: np.ndarray,
    course: np.ndarray,
    additions: np.ndarray,
    times: np.ndarray,
    control: Control,
) -> tuple[np.ndarray, System, Position]:
    """Integrate reactions `rows` at constants `k`, from time 0 to each of the sorted `times`.

    `start` holds the initial values and then the inputs. Sensitivities are taken to the first `n_wrt`
    constants, and then to its entries `free`. No step crosses a knot of the `course`, a row of the
    `additions` or an event. An infinite time asks for the state at rest.
    Returns the state vectors as [time, size], the system that lays them out, and where the solve ended.
    """
    n = table.n_species
    system = assemble(table, rows, k, n_wrt, start, free, course, len(additions) > 0)
    offset, width = system.offset, system.width
    size = offset + n * width
    work, out = aligned(ROWS, size), aligned(len(times), size)
    weights, sizes = np.empty(8), np.empty(width)
    fill(work, 0, ROWS * size, 0.0)
    fill(sizes, 0, width, 0.0)
    for i in range(n):
        work[0, i] = start[i]
    for p in range(n_wrt):
        sizes[p] = k[p]
    for p in range(len(free)):
        sizes[n_wrt + p] = abs(start[free[p]])
        if free[p] < n:
            work[0, offset + free[p] * width + n_wrt + p] = 1.0
            sizes[n_wrt + p] += control.atol[free[p]] / control.rtol
    arm(system)
    position, stiff = Position(DONE, 0.0, 0.0, 0, 0), control.method == STIFF
    knot = stage = 0
    while position.status in (DONE, SWITCH, CROSSED):
        status, t, h, filled, steps = position
        now = t * _ROUNDING
        if status == CROSSED:
            assign(work, 0, 1.0, work, CROSSING * size, size)
        if len(table.events) and not (
            fire(system, t, status == CROSSED, n_wrt, free, work) and steps < control.max_steps
        ):
            return out, system, Position(TOO_MANY_STEPS, t, h, filled, steps)
        while (
            filled < len(times) and times[filled] <= now
        ):  # a sample comes before the dose of the same moment
            assign(out, filled * size, 1.0, work, 0, size)
            filled += 1
        position = Position(DONE, t, 0.0, filled, steps)
        if filled == len(times):
            break
        if stage < len(additions) and additions[stage, WHEN] <= now:
            dose(system, additions[stage], work)
            stage += 1
            continue
        while knot < len(course) and course[knot, 0] - course[0, 0] <= now:
            knot += 1
        end = additions[stage, WHEN] if stage < len(additions) else np.inf
        end = min(times[-1], min(end, course[knot, 0] - course[0, 0] if knot < len(course) else np.inf))
        position = Position(SWITCH, t, h if stiff and status == SWITCH else 0.0, filled, steps)
        if stiff or end == np.inf:
            position = advance_stiff(
                system, control, sizes, analyse(system), work, weights, times, out, position, end
            )
        else:
            position = advance_explicit(system, control, sizes, work, weights, times, out, position, end)
        stiff ^= position.status == SWITCH
    return out, system, position


@kernel
def solve_network(
    table: Table,
    start: np.ndarray,
    course: np.ndarray,
    additions: np.ndarray,
    times: np.ndarray,
    rtol: float,
    atol: float,
    to_k: bool,
    to_x0: bool,
    max_steps: int,
    method: int,
    signed: bool,
) -> tuple[np.ndarray, int, int, float, int]:
    """`solve` for a whole network at its own constants. A negative `atol` asks for one that follows the start.

    A small solve takes less time than a few NumPy calls, so the arrays are checked and prepared here.
    Returns the state vectors, their offset, a status, the time reached and the number of steps.
    """
    n, count, largest, last, sound = table.n_species, len(table.k), 0.0, 0.0, True
    for i in range(n):
        largest, sound = (
            max(largest, abs(start[i])),
            sound and abs(start[i]) < np.inf and (signed or start[i] >= 0),
        )
    for t in times:
        last, sound = t, sound and last <= t < np.inf
    if not sound:
        return np.empty((0, 0)), 0, BAD_INPUT, 0.0, 0
    floor, counting = np.empty(n), np.empty(max(n, count), np.int64)
    for i in range(n):
        floor[i] = max(atol if atol >= 0 else 1e-8 * rtol * (largest if largest else 1.0), 1e-140)
    for i in range(len(counting)):
        counting[i] = i
    control = Control(rtol, floor, 1e100, max_steps, method, 1.0)
    out, system, end = solve(
        table,
        counting[:count],
        table.k,
        count * to_k,
        start,
        counting[: n * to_x0],
        course,
        additions,
        times,
        control,
    )
    return out, system.offset, end.status, end.t, end.steps
