"""Breakpoints: find where a switch flips, make the events' changes, add doses, and carry the sensitivities across.

Where the moment τ itself depends on a parameter, a sensitivity s becomes s + f·τ′ before the changes, and loses
the new f·τ′ after them (Galán, Feehery and Barton 1999).
"""

import numpy as np

from crninfer.compiled.jit import inline, loop, whole
from crninfer.compiled.lanes import add, assign, fill
from crninfer.data.additions import BY_SPECIES, KEPT
from crninfer.network.table import ABOVE_ZERO, ARMED_TRIGGER, CHANGE, NOT_BELOW_ZERO, Table
from crninfer.network.tape import MINUS, PLUS
from crninfer.ode.dense import interpolate
from crninfer.ode.formulas import INPUT
from crninfer.ode.rates import PHI, SLOPE, STOCK_AT, System, derivative, evaluate_term
from crninfer.ode.schedule import DRIFT, INFLOW, RISE, STAGE, STOCK, set_time

# Rows of the work array, which neither integrator needs at a breakpoint; only the last is free within a step.
_PACE, _SHIFT, _BEFORE, CROSSING = 1, 2, 3, 12
_HALVINGS = 100  # of a step, which reach neighbouring numbers unless the crossing is at time 0
_FINEST = 1e-4  # of a step, into which it is cut to follow a switch that winds in time
_MOST_CASCADES = 100  # of events that set one another off at one moment


@loop
def _term(system: System, term: int, work: np.ndarray, row: int) -> float:
    evaluate_term(system.table, term, work, row, system.value)
    return system.value[PHI, term]


@loop
def _pace(system: System, term: int) -> float:
    """The slope in time alone of the term that was last evaluated."""
    table, pace = system.table, 0.0
    for f in range(table.factor_start[term], table.factor_start[term + 1]):
        j = whole(table.factor_species[f]) - table.n_species
        if 0 <= j < system.course.shape[1]:
            pace += system.value[SLOPE, f] * system.value[DRIFT, j]
    return pace


@loop
def _gap(system: System, switch: int, t: float, work: np.ndarray) -> tuple[float, float]:
    """A switch's term and its slope in time, with the state held at work[0]."""
    set_time(system.course, t, system.value)
    term = system.table.events[switch, 1]
    gap = _term(system, term, work, 0)
    return gap, _pace(system, term)


@inline
def _is_sum(table: Table, term: int) -> bool:
    """Whether it only adds and subtracts, as nearly every switch does, and so is straight in time."""
    others = 0
    for s in range(table.step_start[term], table.step_start[term + 1]):
        others += table.steps[s, 0] != PLUS and table.steps[s, 0] != MINUS
    return others == 0


@inline
def _winds(system: System, low: float, high: float, work: np.ndarray) -> bool:
    """Whether time could flip a switch and flip it back between these moments, which no step's error would show.

    It could if the tangents at both ends miss the other end by much of the distance from zero.
    """
    table = system.table
    for e in range(len(table.events) * (len(system.course) > 0)):
        if table.events[e, 0] <= NOT_BELOW_ZERO and not _is_sum(table, table.events[e, 1]):
            (a, slope_a), (b, slope_b) = _gap(system, e, low, work), _gap(system, e, high, work)
            missed = abs(slope_a * (high - low) - (b - a)) + abs(slope_b * (high - low) - (b - a))
            if missed > (abs(a) + abs(b)) / 4:
                return True
    return False


@loop
def awaited(system: System, t: float, work: np.ndarray) -> bool:
    """Whether time alone is on its way to flip a switch, so that a state at rest may not stay so."""
    for e in range(len(system.table.events) * (len(system.course) > 0)):
        if system.table.events[e, 0] <= NOT_BELOW_ZERO:
            gap, pace = _gap(system, e, t, work)
            on = system.value[INPUT, system.table.events[e, 2]] != 0
            if abs(gap) < np.inf and (pace < 0 if on else pace > 0):
                return True
    return False


@loop
def _flipped(system: System, t: float, work: np.ndarray, row: int) -> int:
    """The first switch that is out of date at work[row], or −1."""
    events = system.table.events
    if len(system.course):
        set_time(system.course, t, system.value)
    for e in range(len(events)):
        if events[e, 0] <= NOT_BELOW_ZERO:
            gap = _term(system, events[e, 1], work, row)
            if (gap > 0 or (gap == 0 and events[e, 0] != ABOVE_ZERO)) != (
                system.value[INPUT, events[e, 2]] != 0
            ):
                return e
    return -1


@loop
def first_crossing(
    system: System,
    order: int,
    origin: float,
    h: float,
    low: float,
    high: float,
    weights: np.ndarray,
    work: np.ndarray,
) -> float:
    """The first time after `low` at which a switch flips, with the state then in work[CROSSING]; ∞ if none by `high`.

    work[0] is the state at `origin`.
    """
    found, stride, when = np.inf, high - low, low
    least, halvings = max(_FINEST * stride, 1e-14 * high), 0
    while True:
        if found == np.inf:  # stride on
            while stride > least and _winds(system, low, min(low + stride, high), work):
                stride /= 2
            when, stride = high if stride >= high - low else low + stride, 2 * stride
        else:  # close in
            when, halvings = (low + found) / 2, halvings + 1
            when = found if when <= low or halvings == _HALVINGS else when
        interpolate(order, (when - origin) / h, h, weights, work, work, CROSSING)
        if when == found:
            break
        if _flipped(system, when, work, CROSSING) >= 0:
            found = when
        elif when == high:
            break
        else:
            low = when
    return found


@loop
def _slopes(
    system: System, term: int, first: int, free: np.ndarray, work: np.ndarray, row: int, at: int
) -> float:
    """A term's sensitivities at work[row] and a fixed time, put at flat offset `at`. Returns its own slope in time.

    The entries `free` of the start have the columns from `first` on.
    """
    table, value, width = system.table, system.value, system.width
    size, n = work.shape[1], table.n_species
    fill(work, at, width, 0.0)
    for f in range(table.factor_start[term], table.factor_start[term + 1]):
        leaf = whole(table.factor_species[f])
        if leaf < n:
            add(work, at, value[SLOPE, f], work, row * size + system.offset + leaf * width, width)
        for p in range(len(free) * (leaf >= n)):
            if free[p] == leaf:
                work[at // size, at % size + first + p] += value[SLOPE, f]
    return _pace(system, term)


@loop
def _follow(system: System, t: float, sign: float, work: np.ndarray) -> None:
    """s += sign · f · τ′."""
    size, width = work.shape[1], system.width
    derivative(system, t, work, 0, work, _PACE, 0)
    for i in range(system.table.n_species):
        add(work, system.offset + i * width, sign * work[_PACE, i], work, _SHIFT * size, width)


@inline
def _find_shift(system: System, t: float, first: int, free: np.ndarray, work: np.ndarray) -> None:
    """work[_SHIFT] = τ′, for the switch that flips at work[0]."""
    table, at = system.table, _SHIFT * work.shape[1]
    derivative(system, t, work, 0, work, _PACE, 0)
    switch = _flipped(system, t, work, 0)
    if switch >= 0:
        term = table.events[switch, 1]
        pace = _slopes(system, term, first, free, work, 0, at)
        for f in range(table.factor_start[term], table.factor_start[term + 1]):
            if table.factor_species[f] < table.n_species:
                pace += system.value[SLOPE, f] * work[_PACE, table.factor_species[f]]
        assign(work, at, -1 / pace if pace != 0 else 0.0, work, at, system.width)


@loop
def arm(system: System) -> None:
    """A trigger's φ is whether it held when last seen."""
    for e in range(len(system.table.events)):
        system.value[PHI, system.table.events[e, 1]] = system.table.events[e, 0] != ARMED_TRIGGER


@loop
def fire(system: System, t: float, crossed: bool, first: int, free: np.ndarray, work: np.ndarray) -> bool:
    """Bring the switches up to date at work[0], and make the changes that they set off. False if that never ends."""
    events, value, size, width = system.table.events, system.value, work.shape[1], system.width
    fill(work, _SHIFT * size, size, 0.0)
    if crossed and width:
        _find_shift(system, t, first, free, work)
        _follow(system, t, 1.0, work)
    for _ in range(_MOST_CASCADES):
        switch = _flipped(system, t, work, 0)
        while switch >= 0:
            value[INPUT, events[switch, 2]] = 1 - value[INPUT, events[switch, 2]]
            switch = _flipped(system, t, work, 0)
        assign(work, _BEFORE * size, 1.0, work, 0, size)
        firing = changed = False
        for e in range(len(events)):
            role, term, i = events[e, 0], events[e, 1], events[e, 2]
            if role == CHANGE and firing:
                work[0, i] = _term(system, term, work, _BEFORE)
                changed, at = True, system.offset + i * width
                pace = _slopes(system, term, first, free, work, _BEFORE, at)
                add(work, at, pace, work, _SHIFT * size, width)
            elif NOT_BELOW_ZERO < role < CHANGE:
                held = value[PHI, term] != 0
                firing = _term(system, term, work, 0) != 0 and not held
        if not changed:
            if crossed and width:
                _follow(system, t, -1.0, work)
            return True
    return False


@loop
def dose(system: System, stage: np.ndarray, work: np.ndarray) -> None:
    """Enter one row of the additions: make its doses, and set its feeds."""
    n, value = system.table.n_species, system.value
    for j in range(BY_SPECIES):
        value[STAGE, j] = stage[j]
    assign(work, 0, stage[KEPT], work, 0, work.shape[1])
    for i in range(n):
        added = stage[BY_SPECIES + i]
        work[0, i] += value[STOCK, i] * added
        if system.place[STOCK_AT, i]:
            work[0, system.place[STOCK_AT, i]] += added
        value[INFLOW, i], value[RISE, i] = stage[BY_SPECIES + n + i], stage[BY_SPECIES + 2 * n + i]
