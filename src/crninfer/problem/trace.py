"""Integrate each run, and give every wanted value with its slopes along the unknowns."""

import numpy as np

from crninfer.compiled.jit import inline, kernel, loop, whole
from crninfer.compiled.lanes import LANES, add, aligned, fill, load, padded, store, times
from crninfer.network.table import Table
from crninfer.network.tape import Tape
from crninfer.ode.control import BAD_INPUT, DONE, Control
from crninfer.ode.formulas import ADJOINT, INPUT, evaluate_formula
from crninfer.ode.rates import derivative
from crninfer.ode.schedule import SCHEDULE_ROWS, set_time
from crninfer.ode.solve import solve
from crninfer.problem.binding import Binding
from crninfer.problem.samples import Timetable

# The chain rule is a list of links. Each adds its weight times one entry of a raw row to one unknown's slope.
_FROM, _TO = range(2)


@loop
def _outputs(
    binding: Binding,
    run: int,
    theta: np.ndarray,
    first_column: int,
    rested: np.ndarray,
    rested_rows: np.ndarray,
    work: np.ndarray,
    found: np.ndarray,
    slope_start: np.ndarray,
    columns: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """A run's outputs, and for each its slopes along the unknowns, where θ has the columns from `first_column` on.

    `rested` [rest, species] is where the rests ended, and `rested_rows` holds the slopes of that.
    """
    tape, source, count, shared = binding.tape, binding.source, 0, binding.own_start[0]
    for s in range(source.shape[1]):
        work[INPUT, s] = theta[source[run, s]] if source[run, s] >= 0 else binding.known[run, s]
    for o in range(len(found)):
        formula, slope_start[o] = binding.output[run, o], count
        if formula < 0:
            found[o], row = rested[-1 - formula, o], (-1 - formula) * rested.shape[1] + o
            for column in range((first_column + shared) * (first_column >= 0)):
                columns[count], slopes[count] = column, rested_rows[row, column]
                count += slopes[count] != 0
            continue
        found[o] = evaluate_formula(tape, formula, work, 0, 0, work)
        first = whole(tape.leaf_start[formula])
        for i in range((tape.leaf_start[formula + 1] - first) * (first_column >= 0)):
            place = source[run, tape.leaf[first + i]]
            if place >= 0:
                earlier = binding.own_start[run] - shared if place >= shared else 0
                columns[count], slopes[count] = first_column + place - earlier, work[ADJOINT, i]
                count += 1
    slope_start[len(found)] = count


@loop
def _add_signal(
    tape: Tape, signal: int, sign: float, out: np.ndarray, row: int, n: int, width: int, work: np.ndarray,
    drift: np.ndarray, raw: np.ndarray,
) -> float:  # fmt: skip
    """A signal at out[row]. Its slopes join `raw`: along the solver's columns, the delay, and last the inputs."""
    value, first = evaluate_formula(tape, signal, out, row, n, work), whole(tape.leaf_start[signal])
    for i in range((tape.leaf_start[signal + 1] - first) * (raw.size > 0)):
        leaf, slope = whole(tape.leaf[first + i]), sign * work[ADJOINT, i]
        if leaf >= n:
            raw[0, width + 1 + leaf - n] += slope
            continue
        add(raw, 0, slope, out, row * out.shape[1] + padded(n) + leaf * width, width)
        if len(drift):
            raw[0, width] += slope * drift[row, leaf]
    return sign * value


@inline
def _chain(
    rows: np.ndarray,
    v: int,
    raw: np.ndarray,
    at: int,
    gains: np.ndarray,
    links: np.ndarray,
    weights: np.ndarray,
) -> None:
    """rows[v] from the raw slopes at flat offset `at`. The varied constants need only their `gains`."""
    size = rows.shape[1]
    for p in range(0, len(gains), LANES):
        store(rows, v * size + p, times(load(raw, at + p), load(gains, p)))
    fill(rows, v * size + len(gains), size - len(gains), 0.0)
    for link in range(len(weights)):
        rows[v, links[_TO, link]] += weights[link] * raw[0, at + links[_FROM, link]]


@kernel
def trace(
    table: Table,
    binding: Binding,
    timetable: Timetable,
    control: Control,
    reactions: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    theta: np.ndarray,
) -> tuple[int, np.ndarray, np.ndarray]:
    """`reactions` at constants `k`, of which the first n_wrt vary. If n_wrt < 0, nothing is differentiated.

    Returns the solver's status, the values, and [value, ·] their slopes: along the varied constants, the shared
    parameters and the run's own. The last column is left free. If the noise has formulas, their values follow.
    """
    n, tape, derive, schedule = table.n_species, binding.tape, n_wrt >= 0, binding.schedule
    runs, (phases, n_outputs) = len(binding.own_start) - 1, binding.output.shape
    delay, most_own, most_slopes = n + binding.n_inputs, 0, 0
    for run in range(runs):
        most_own = max(most_own, binding.own_start[run + 1] - binding.own_start[run])
    size = padded(n_wrt + binding.own_start[0] + most_own + 1) if derive else LANES
    for run in range(phases):
        leaves = 0
        for formula in binding.output[run]:
            leaves += tape.leaf_start[formula + 1] - whole(tape.leaf_start[formula]) if formula >= 0 else size
        most_slopes = max(most_slopes, leaves)
    n_values = len(timetable.row)
    wanted = n_values + len(timetable.spread)
    predicted, rows = np.zeros(wanted + (phases - runs) * n), aligned(wanted + (phases - runs) * n, size)
    rested, rested_rows = predicted[wanted:].reshape((phases - runs, n)), rows[wanted:]
    work = np.empty((SCHEDULE_ROWS, binding.source.shape[1] + delay + len(tape.leaf) + len(tape.steps)))
    found, slope_start = np.empty(n_outputs), np.empty(n_outputs + 1, np.int64)
    columns, slopes = np.empty(most_slopes, np.int64), np.empty(most_slopes)
    acting, gains, free = np.empty(len(k)), np.zeros(padded(max(n_wrt, 0))), np.empty(delay, np.int64)
    status = DONE
    for turn in range(phases):
        run = (turn + runs) % phases  # the rests come first
        _outputs(binding, run, theta, n_wrt, rested, rested_rows, work, found, slope_start, columns, slopes)
        n_constants, n_free, n_links = max(n_wrt, 0), 0, 2 * slope_start[delay + 1]
        for p in range(len(k)):
            o = delay + 1 + binding.multiplier[table.term[reactions[p]]]
            acting[p] = k[p] * found[o]
            if p < n_wrt:
                gains[p] = found[o]
            if k[p] != 0 and slope_start[o + 1] > slope_start[o]:
                n_constants, n_links = max(n_constants, p + 1), n_links + slope_start[o + 1] - slope_start[o]
        for o in range(n + binding.n_law_inputs):
            if o < n and not (found[o] >= 0 or binding.signed):
                status = BAD_INPUT
            if slope_start[o + 1] > slope_start[o]:
                free[n_free] = o
                n_free += 1
        if status != DONE:
            break
        elapsed = np.empty(timetable.time_start[run + 1] - timetable.time_start[run] if run < runs else 1)
        for t in range(len(elapsed)):
            elapsed[t] = (
                timetable.times[timetable.time_start[run] + t] + found[delay] if run < runs else np.inf
            )
        course = schedule.course[schedule.start[run, 0] : schedule.start[run + 1, 0]]
        additions = schedule.additions[schedule.start[run, 1] : schedule.start[run + 1, 1]]
        start = found[: n + binding.n_law_inputs]
        out, system, end = solve(
            table, reactions, acting, n_constants, start, free[:n_free], course, additions, elapsed, control
        )
        status = end.status
        if status != DONE:
            break

        width, links, weights, count, solved = (
            system.width,
            np.empty((2, n_links), np.int64),
            np.empty(n_links),
            0,
            0,
        )
        for entry in range(n_constants + n_free + 1 + binding.n_inputs):
            if entry < n_constants:
                o, at, factor = delay + 1 + binding.multiplier[table.term[reactions[entry]]], entry, k[entry]
            elif entry < n_constants + n_free:
                o, at, factor = free[entry - n_constants], entry, 1.0
            else:
                after = entry - n_constants - n_free
                o, at, factor = n + after - 1 if after else delay, width + after, 1.0
            for s in range(slope_start[o], slope_start[o + 1] if factor else 0):
                links[_FROM, count], links[_TO, count], weights[count] = at, columns[s], factor * slopes[s]
                count += 1
            solved = count if entry < n_constants + n_free else solved
        flat, by_solver, by_all = out.reshape((1, -1)), weights[:solved], weights[:count]
        for i in range(n * (run >= runs)):
            rested[run - runs, i] = out[0, i]
            _chain(
                rested_rows, (run - runs) * n + i, flat, system.offset + i * width, gains, links, by_solver
            )
        if run >= runs:
            continue
        drift = np.zeros((len(elapsed) * (slope_start[delay + 1] > slope_start[delay]), n))
        for t in range(len(drift)):
            if elapsed[t] >= 0:
                derivative(system, elapsed[t], out, t, drift, t, 0)
        raw = aligned(whole(derive), padded(width + 1 + binding.n_inputs))
        for j in range(binding.n_inputs):
            work[INPUT, j] = found[n + j]
        for part in range(wanted // max(n_values, 1)):
            for v in range(timetable.value_start[run], timetable.value_start[run + 1]):
                signal, row, to = (
                    timetable.spread[v] if part else timetable.signal[v],
                    timetable.row[v],
                    part * n_values + v,
                )
                i = whole(tape.leaf[tape.leaf_start[signal]])
                plain = (
                    i < n and tape.step_start[signal] == tape.step_start[signal + 1]
                )  # a species, as most are
                if plain and timetable.since[v] < 0 and not len(drift):
                    predicted[to] = out[row, i]
                    _chain(
                        rows,
                        to,
                        flat,
                        row * out.shape[1] + system.offset + i * width,
                        gains,
                        links,
                        by_solver,
                    )
                    continue
                fill(raw, 0, raw.size, 0.0)
                value, sign = 0.0, 1.0
                while row >= 0:
                    if len(course):
                        set_time(course, elapsed[row] - found[delay], work)
                    value += _add_signal(tape, signal, sign, out, row, n, width, work, drift, raw)
                    row, sign = timetable.since[v] if sign > 0 else -1, -1.0
                predicted[to] = value
                _chain(rows, to, raw, 0, gains, links, by_all)
    return status, predicted[:wanted], rows[:wanted]
