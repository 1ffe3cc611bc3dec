"""The right-hand side, its Jacobian and the sensitivity equations, read from tables.

A state vector holds the n concentrations, padded to `offset`, and then for each species a row of
`width` sensitivities. Every loop runs over nonzero entries only.
"""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import inline, kernel, loop, routine, whole
from crninfer.compiled.lanes import LANES, add, fma, load, padded, splat, store
from crninfer.data.additions import BY_SPECIES
from crninfer.network.table import BILINEAR, FORMULA, LINEAR, SATURATING, SUM, Table
from crninfer.network.tape import Tape
from crninfer.ode.formulas import ADJOINT, INPUT, evaluate_formula
from crninfer.ode.schedule import DILUTION, SCHEDULE_ROWS, SOURCE, STAGE, STOCK, set_flow, set_time

# The rows of `System.place`, which are cheaper to pass as one array than as many.
TERM, RATE_START, RATE_TERM, SLOT_START, SLOT_SPECIES, LINK_SLOT, LINK_FACTOR, PUSH_AT, PUSH_FROM = range(9)
STOCK_AT = 9  # by species, the sensitivity to what is added of it; or 0
# The rows of `System.value`, after those of formulas and of the schedule.
RATE, LINK, PUSH, JACOBIAN, PHI, SLOPE, VALUE_ROWS = range(SCHEDULE_ROWS, SCHEDULE_ROWS + 7)


class System(NamedTuple):
    """Some reactions of a table at given constants, as three sparse maps.

    rates:  f[species] = Σ RATE · φ[RATE_TERM], by species
    links:  J[LINK_SLOT] += LINK · ∂φ[LINK_FACTOR], where J's slots go by species
    pushes: the sensitivity at PUSH_AT gains PUSH · φ[PUSH_FROM] for a constant, and then ∂φ[PUSH_FROM] for an input
    """

    table: Table
    offset: int
    width: int
    n_terms: int
    n_links: int
    n_constant_pushes: int
    n_pushes: int
    place: np.ndarray
    value: np.ndarray
    course: np.ndarray  # [knot, input] of the inputs that change in time, of which the first is time itself
    dosed: bool


@routine
def assemble(
    table: Table,
    rows: np.ndarray,
    k: np.ndarray,
    n_wrt: int,
    start: np.ndarray,
    free: np.ndarray,
    course: np.ndarray,
    dosed: bool,
) -> System:
    """Reactions `rows` at constants `k`. `start` holds the initial values, and then the inputs.

    If the run is `dosed`, its last inputs are factors on what is added of each species.

    The first `n_wrt` constants get the first sensitivities, and the entries `free` of `start` the rest.
    """
    n, all_terms = table.n_species, len(table.kind)
    offset, width = padded(n), padded(n_wrt + len(free))
    size = BY_SPECIES
    for r in rows:
        factors = table.factor_start[table.term[r] + 1] - whole(table.factor_start[table.term[r]])
        size += (table.change_start[r + 1] - whole(table.change_start[r])) * (factors + 1)
    size = max(size, max(len(start) + 1, max(all_terms, len(table.factor_species) + len(table.steps))))
    place, value = np.empty((STOCK_AT + 1, size), np.uint32), np.empty((VALUE_ROWS, size))
    scratch = np.empty((5, size), np.int64)
    where, head, following, entry_term, slot_of = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for i in range(max(len(start), all_terms)):
        where[i] = head[i] = slot_of[i] = -1
    for j in range(n, len(start)):
        value[INPUT, j - n] = start[j]
    for p in range(len(free)):
        if free[p] >= n:  # an input has no slot in the Jacobian, so its column is kept there
            slot_of[free[p]] = n_wrt + p

    # Chain the entries of S·diag(k) by species. The Jacobian's row holds their values meanwhile.
    n_terms = n_pushes = n_entries = 0
    for p in range(len(rows)):
        r = rows[p]
        term = table.term[r]
        if where[term] == -1 and (k[p] != 0 or p < n_wrt):
            where[term], place[TERM, n_terms] = -2, term
            n_terms += 1
        for e in range(table.change_start[r], table.change_start[r + 1]):
            i = table.change_species[e]
            if p < n_wrt:
                place[PUSH_AT, n_pushes], place[PUSH_FROM, n_pushes] = offset + i * width + p, term
                value[PUSH, n_pushes] = table.change[e]
                n_pushes += 1
            if k[p] != 0:
                entry_term[n_entries], value[JACOBIAN, n_entries] = term, k[p] * table.change[e]
                following[n_entries], head[i] = head[i], n_entries
                n_entries += 1

    n_rates = n_slots = n_links = 0
    n_constant_pushes = n_pushes
    for i in range(n):
        first_rate, first_slot = n_rates, n_slots
        place[RATE_START, i], place[SLOT_START, i] = first_rate, first_slot
        entry = head[i]
        while entry >= 0:
            t = entry_term[entry]
            if where[t] < first_rate:
                where[t], place[RATE_TERM, n_rates], value[RATE, n_rates] = n_rates, t, 0.0
                n_rates += 1
            value[RATE, where[t]] += value[JACOBIAN, entry]
            entry = following[entry]
        for m in range(first_rate, n_rates):
            term = place[RATE_TERM, m]
            for f in range(table.factor_start[term], table.factor_start[term + 1]):
                j = table.factor_species[f]
                if j < n:
                    if slot_of[j] < first_slot:
                        slot_of[j], place[SLOT_SPECIES, n_slots] = n_slots, j
                        n_slots += 1
                    place[LINK_SLOT, n_links], place[LINK_FACTOR, n_links] = slot_of[j], f
                    value[LINK, n_links] = value[RATE, m]
                    n_links += 1
                elif slot_of[j] >= 0:
                    place[PUSH_AT, n_pushes], place[PUSH_FROM, n_pushes] = offset + i * width + slot_of[j], f
                    value[PUSH, n_pushes] = value[RATE, m]
                    n_pushes += 1
    place[RATE_START, n], place[SLOT_START, n] = n_rates, n_slots
    for i in range(n * dosed):
        column = slot_of[len(start) - n + i]
        value[STOCK, i], place[STOCK_AT, i] = (
            start[len(start) - n + i],
            offset + i * width + column if column >= 0 else 0,
        )
    return System(
        table, offset, width, n_terms, n_links, n_constant_pushes, n_pushes, place, value, course, dosed
    )


@inline
def _factor(kind: int, km: float, x: float, order: float) -> tuple[float, float]:
    """One factor of a term, and its slope. A fractional power of a negative value counts as zero."""
    base, inner = (x / (km + abs(x)), km / (km + abs(x)) ** 2) if kind == SATURATING else (x, 1.0)
    if order == 1:
        return base, inner
    if base <= 0 and order != np.floor(order):
        return 0.0, 0.0
    power = base if order == 2 else base ** (order - 1)
    return power * base, order * power * inner


@inline
def evaluate_term(table: Table, term: int, y: np.ndarray, row: int, value: np.ndarray) -> None:
    """φ and the slope of φ along each of its factors, at the concentrations y[row]."""
    first, kind = table.factor_start[term], table.kind[term]
    if kind == BILINEAR:
        a, b = y[row, table.factor_species[first]], y[row, table.factor_species[first + 1]]
        value[PHI, term], value[SLOPE, first], value[SLOPE, first + 1] = a * b, b, a
    elif kind == LINEAR:
        value[PHI, term], value[SLOPE, first] = y[row, table.factor_species[first]], 1.0
    elif kind == FORMULA:
        tape = Tape(table.factor_start, table.factor_species, table.step_start, table.steps)
        value[PHI, term] = evaluate_formula(tape, term, y, row, table.n_species, value)
        for f in range(first, table.factor_start[term + 1]):
            value[SLOPE, f] = value[ADJOINT, f - first]
    else:
        phi = 0.0 if kind == SUM else 1.0
        for f in range(first, table.factor_start[term + 1]):
            part, slope = _factor(
                kind, table.km[term], y[row, table.factor_species[f]], table.factor_order[f]
            )
            if kind == SUM:
                phi, value[SLOPE, f] = phi + part, slope
            else:
                for earlier in range(first, f):
                    value[SLOPE, earlier] *= part
                phi, value[SLOPE, f] = phi * part, phi * slope
        value[PHI, term] = phi


@inline
def rates(system: System, t: float, y: np.ndarray, row: int, target: np.ndarray, into: int) -> None:
    """target[into, :n] = dx/dt at y[row]. It leaves φ and its slopes for the functions below."""
    place, value = system.place, system.value
    if len(system.course):
        set_time(system.course, t, value)
    for term in range(system.n_terms):
        evaluate_term(system.table, place[TERM, term], y, row, value)
    for i in range(system.table.n_species):
        rate = 0.0
        m, end = place[RATE_START, i], place[RATE_START, i + 1]
        while m < end:
            rate += value[RATE, m] * value[PHI, place[RATE_TERM, m]]
            m += np.uint32(1)
        target[into, i] = rate
    if system.dosed:
        set_flow(t, system.table.n_species, value)
        for i in range(system.table.n_species):
            target[into, i] += value[STOCK, i] * value[SOURCE, i] - value[STAGE, DILUTION] * y[row, i]


@inline
def jacobian(system: System) -> None:
    """∂f/∂x at the point last given to `rates`, but for the dilution."""
    place, value = system.place, system.value
    for slot in range(place[SLOT_START, system.table.n_species]):
        value[JACOBIAN, slot] = 0.0
    for link in range(system.n_links):
        value[JACOBIAN, place[LINK_SLOT, link]] += value[LINK, link] * value[SLOPE, place[LINK_FACTOR, link]]


@inline
def sensitivity_rates(system: System, y: np.ndarray, row: int, target: np.ndarray, into: int) -> None:
    """The sensitivities' part of target[into] = J·s + S·diag(φ), after `rates` and `jacobian`."""
    place, value, width = system.place, system.value, system.width
    source, out = row * y.shape[1] + system.offset, into * y.shape[1] + system.offset
    for i in range(system.table.n_species):
        first, end = whole(place[SLOT_START, i]), whole(place[SLOT_START, i + 1])
        p = 0
        while p + 2 * LANES <= width:
            a = b = splat(0.0)
            for slot in range(first, end):
                entry, at = splat(value[JACOBIAN, slot]), source + place[SLOT_SPECIES, slot] * width + p
                a, b = fma(entry, load(y, at), a), fma(entry, load(y, at + LANES), b)
            store(target, out + i * width + p, a)
            store(target, out + i * width + p + LANES, b)
            p += 2 * LANES
        if p < width:
            a = splat(0.0)
            for slot in range(first, end):
                a = fma(
                    splat(value[JACOBIAN, slot]), load(y, source + place[SLOT_SPECIES, slot] * width + p), a
                )
            store(target, out + i * width + p, a)
    for push in range(system.n_constant_pushes):
        target[into, place[PUSH_AT, push]] += value[PUSH, push] * value[PHI, place[PUSH_FROM, push]]
    for push in range(system.n_constant_pushes, system.n_pushes):
        target[into, place[PUSH_AT, push]] += value[PUSH, push] * value[SLOPE, place[PUSH_FROM, push]]
    if system.dosed:
        add(target, out, -value[STAGE, DILUTION], y, source, system.table.n_species * width)
        for i in range(system.table.n_species):
            if place[STOCK_AT, i]:
                target[into, place[STOCK_AT, i]] += value[SOURCE, i]


@loop
def derivative(
    system: System, t: float, y: np.ndarray, row: int, target: np.ndarray, into: int, width: int
) -> None:
    """`rates`, and with a `width` the sensitivities' too, for callers that are not worth a copy of their code."""
    rates(system, t, y, row, target, into)
    if width:
        jacobian(system)
        sensitivity_rates(system, y, row, target, into)


@inline
def dilution(system: System) -> float:
    return system.value[STAGE, DILUTION] if system.dosed else 0.0


@loop
def fastest_rate(system: System) -> float:
    """The largest diagonal entry of the Jacobian, which stands in for its spectral radius."""
    jacobian(system)
    fastest = 0.0
    for i in range(system.table.n_species):
        for slot in range(system.place[SLOT_START, i], system.place[SLOT_START, i + 1]):
            if system.place[SLOT_SPECIES, slot] == i:
                fastest = max(fastest, abs(system.value[JACOBIAN, slot]))
    return fastest + dilution(system)


@kernel
def evaluate_terms(table: Table, x: np.ndarray, with_slopes: bool) -> tuple[np.ndarray, np.ndarray]:
    """φ as [point, term], and its slopes as [point, factor] if asked, at x [point, species and then inputs]."""
    n, n_terms, n_factors = table.n_species, len(table.kind), len(table.factor_species) if with_slopes else 0
    phi, slopes = np.empty((len(x), n_terms)), np.empty((len(x), n_factors))
    value = np.empty(
        (VALUE_ROWS, max(x.shape[1], max(n_terms, len(table.factor_species) + len(table.steps))))
    )
    for point in range(len(x)):
        for j in range(n, x.shape[1]):
            value[INPUT, j - n] = x[point, j]
        for term in range(n_terms):
            evaluate_term(table, term, x, point, value)
            phi[point, term] = value[PHI, term]
        for f in range(n_factors):
            slopes[point, f] = value[SLOPE, f]
    return phi, slopes
