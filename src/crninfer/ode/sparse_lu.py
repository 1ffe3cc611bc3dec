"""Sparse LU of I − c·J in a fixed minimum-degree order, as chemistry codes such as KPP do it.

There is no pivoting: a bad pivot makes Newton's iteration fail, and the shorter step cures it.
"""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import inline, loop, routine, whole
from crninfer.compiled.lanes import add, assign
from crninfer.ode.rates import JACOBIAN, SLOT_SPECIES, SLOT_START, System


class Factors(NamedTuple):
    """Rows in elimination order; each holds its part of L, the inverse pivot, and its part of U."""

    order: np.ndarray  # [step] the species eliminated
    start: np.ndarray  # [step + 1]
    pivot: np.ndarray  # [species] where its pivot is stored
    end: np.ndarray  # [species] where its row ends
    species: np.ndarray  # [entry]
    value: np.ndarray  # [entry]
    row: np.ndarray  # [species] scratch


@routine
def analyse(system: System) -> Factors:
    """Choose the order by Markowitz's rule and find the fill-in."""
    n = system.table.n_species
    filled, left = np.empty((n, n), np.uint8), np.empty((2, n), np.int64)
    order, start = np.empty(n, np.uint32), np.empty(n + 1, np.uint32)
    pivot, end, open_ = np.empty(n, np.uint32), np.empty(n, np.uint32), np.empty(n, np.uint32)
    for i in range(n):
        left[0, i], left[1, i], open_[i] = 0, 0, i
        for j in range(n):
            filled[i, j] = i == j
    entries = n
    for i in range(n):
        for slot in range(system.place[SLOT_START, i], system.place[SLOT_START, i + 1]):
            j = whole(system.place[SLOT_SPECIES, slot])
            if i != j:
                filled[i, j], left[0, i], left[1, j], entries = 1, left[0, i] + 1, left[1, j] + 1, entries + 1
    for step in range(n):
        best, least = step, n * n
        for a in range(step, n):
            if left[0, open_[a]] * left[1, open_[a]] < least:
                best, least = a, left[0, open_[a]] * left[1, open_[a]]
        p = open_[best]
        order[step], open_[best] = p, open_[step]
        for a in range(step + 1, n):
            r = open_[a]
            left[0, r] -= filled[r, p]
            left[1, r] -= filled[p, r]
            if filled[r, p]:
                for b in range(step + 1, n):
                    c = open_[b]
                    if filled[p, c] and not filled[r, c]:
                        filled[r, c], left[0, r], left[1, c] = 1, left[0, r] + 1, left[1, c] + 1
                        entries += 1
    species, count = np.empty(entries, np.uint32), 0
    for step in range(n):
        start[step] = count
        for other in range(n):
            if other == step:
                pivot[order[step]] = count
            if filled[order[step], order[other]]:
                species[count] = order[other]
                count += 1
        end[order[step]] = count
    start[n] = count
    return Factors(order, start, pivot, end, species, np.empty(entries), np.empty(n))


@loop
def factorise(place: np.ndarray, value: np.ndarray, lu: Factors, c: float, dilution: float) -> None:
    """It takes only these parts of the system, since passing the whole would cost more than a small matrix does."""
    row, diagonal = lu.row, 1.0 + c * dilution
    for step in range(len(lu.order)):
        i = lu.order[step]
        for e in range(lu.start[step], lu.end[i]):
            row[lu.species[e]] = 0.0
        for slot in range(place[SLOT_START, i], place[SLOT_START, i + 1]):
            row[place[SLOT_SPECIES, slot]] = -c * value[JACOBIAN, slot]
        row[i] += diagonal
        for e in range(lu.start[step], lu.pivot[i]):
            j = lu.species[e]
            multiplier = row[j] * lu.value[lu.pivot[j]]
            row[j] = multiplier
            for u in range(lu.pivot[j] + np.uint32(1), lu.end[j]):
                row[lu.species[u]] -= multiplier * lu.value[u]
        row[i] = 1.0 / row[i]
        for e in range(lu.start[step], lu.end[i]):
            lu.value[e] = row[lu.species[e]]


@inline
def solve_state(lu: Factors, work: np.ndarray, row: int) -> None:
    """Solve in place for the concentrations' part of work[row]."""
    for step in range(len(lu.order)):
        i = lu.order[step]
        e, x = lu.start[step], work[row, i]
        while e < lu.pivot[i]:
            x -= lu.value[e] * work[row, lu.species[e]]
            e += np.uint32(1)
        work[row, i] = x
    for step in range(len(lu.order) - 1, -1, -1):
        i = lu.order[step]
        e, x = lu.pivot[i] + np.uint32(1), work[row, i]
        while e < lu.end[i]:
            x -= lu.value[e] * work[row, lu.species[e]]
            e += np.uint32(1)
        work[row, i] = x * lu.value[lu.pivot[i]]


@loop
def solve_rows(lu: Factors, work: np.ndarray, at: int, width: int) -> None:
    """Solve in place for the [species, width] block that starts at flat offset `at`."""
    for step in range(len(lu.order)):
        i = lu.order[step]
        for e in range(lu.start[step], lu.pivot[i]):
            add(work, at + i * width, -lu.value[e], work, at + lu.species[e] * width, width)
    for step in range(len(lu.order) - 1, -1, -1):
        i = lu.order[step]
        for e in range(lu.pivot[i] + np.uint32(1), lu.end[i]):
            add(work, at + i * width, -lu.value[e], work, at + lu.species[e] * width, width)
        assign(work, at + i * width, lu.value[lu.pivot[i]], work, at + i * width, width)
