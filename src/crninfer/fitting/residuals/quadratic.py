"""The deviance as a quadratic in every constant of a library, without the library's Gram matrix.

Reactions far outnumber the entries of M = S·diag(k) by term, so the curvature H is held for those
entries, and a column of G = BᵀHB is made when it is needed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel, loop
from crninfer.compiled.linalg import box_qp
from crninfer.fitting.optimisers.penalties import Penalty, penalise
from crninfer.network.table import Table, gather


@dataclass(frozen=True, eq=False)
class Basis:
    """B, which maps constants to entries of M. Entries go by species, then term."""

    species: np.ndarray  # [entry]
    term: np.ndarray  # [entry]
    start: np.ndarray  # [reaction + 1]
    entry: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, table: Table) -> Basis:
        n_terms = len(table.kind)
        keys = table.change_species.astype(np.int64) * n_terms + np.repeat(
            table.term, np.diff(table.change_start)
        )
        distinct, entry = np.unique(keys, return_inverse=True)
        return cls(
            distinct // n_terms, distinct % n_terms, table.change_start, entry.astype(np.uint32), table.change
        )

    def overlapping(self, rows: np.ndarray) -> np.ndarray:
        """[row] Whether it shares an entry of M with another of `rows`, as a duplicate or a reverse does."""
        entries = gather(self.start, rows)[1]
        shared = np.bincount(self.entry[entries])[self.entry[entries]] > 1
        owner = np.repeat(np.arange(len(rows)), np.diff(self.start)[rows])
        return np.bincount(owner, shared, len(rows)) > 0


class Quadratic(NamedTuple):
    """deviance(k) ≈ constant − 2 linearᵀk + kᵀGk. H is dense blocks along its diagonal, stored by rows."""

    constant: float
    linear: np.ndarray  # [reaction]
    diagonal: np.ndarray  # [reaction] of G
    block_start: np.ndarray  # [entry] the first entry of its block
    row_start: np.ndarray  # [entry + 1]
    curvature: np.ndarray
    start: np.ndarray  # B, as in Basis
    entry: np.ndarray
    value: np.ndarray


@kernel
def make_quadratic(
    constant: float,
    linear: np.ndarray,
    block_sizes: np.ndarray,
    curvature: np.ndarray,
    start: np.ndarray,
    entry: np.ndarray,
    value: np.ndarray,
) -> Quadratic:
    """From `linear` by entry, and the blocks of H laid end to end."""
    block_start, row_start = np.empty(len(linear), np.int64), np.empty(len(linear) + 1, np.int64)
    row_start[0] = first = 0
    for size in block_sizes:
        for a in range(first, first + size):
            block_start[a], row_start[a + 1] = first, row_start[a] + size
        first += size
    by_reaction, diagonal = np.zeros(len(start) - 1), np.zeros(len(start) - 1)
    for r in range(len(diagonal)):
        for e in range(start[r], start[r + 1]):
            a = entry[e]
            by_reaction[r] += value[e] * linear[a]
            for f in range(start[r], start[r + 1]):
                if block_start[entry[f]] == block_start[a]:
                    diagonal[r] += value[e] * value[f] * curvature[row_start[a] + entry[f] - block_start[a]]
        diagonal[r] = max(diagonal[r], 0.0)  # rounding can leave it just under
    return Quadratic(constant, by_reaction, diagonal, block_start, row_start, curvature, start, entry, value)


@loop
def add_column(q: Quadratic, reaction: int, k: float, field: np.ndarray) -> None:
    """field += k · H · B[:, reaction]."""
    for e in range(q.start[reaction], q.start[reaction + 1]):
        a, factor = q.entry[e], k * q.value[e]
        row, target = q.curvature[q.row_start[a] : q.row_start[a + 1]], field[q.block_start[a] :]
        for b in range(len(row)):
            target[b] += factor * row[b]


@loop
def _gather(q: Quadratic, field: np.ndarray, out: np.ndarray) -> None:
    """out = Bᵀ · field, and field is cleared."""
    for r in range(len(out)):
        total, e = 0.0, q.start[r]
        while e < q.start[r + 1]:
            total += q.value[e] * field[q.entry[e]]
            e += np.uint32(1)
        out[r] = total
    for a in range(len(field)):
        field[a] = 0.0


@kernel
def gram_rows(q: Quadratic, rows: np.ndarray) -> np.ndarray:
    """G[rows, :]."""
    out, field = np.empty((len(rows), len(q.linear))), np.zeros(len(q.block_start))
    for a in range(len(rows)):
        add_column(q, rows[a], 1.0, field)
        _gather(q, field, out[a])
    return out


@kernel
def gram_block(q: Quadratic, rows: np.ndarray) -> np.ndarray:
    """G[rows, rows]."""
    out, field = np.zeros((len(rows), len(rows))), np.zeros(len(q.block_start))
    for a in range(len(rows)):
        add_column(q, rows[a], 1.0, field)
        for b in range(len(rows)):
            for e in range(q.start[rows[b]], q.start[rows[b] + 1]):
                out[a, b] += q.value[e] * field[q.entry[e]]
        for e in range(len(field)):
            field[e] = 0.0
    return out


@kernel
def sparse_minimum(
    q: Quadratic,
    start: np.ndarray,
    price: np.ndarray,
    unit: np.ndarray,
    penalty: Penalty,
    rounds: int,
    most: int,
) -> np.ndarray:
    """Minimise deviance/2 + Σ price · pen(k / unit) over k ≥ 0, by `rounds` of reweighted L1 from `start`.

    An infinite price keeps a reaction out. Each L1 problem grows its working set from the steepest slopes,
    to at most `most` reactions.
    """
    count = len(start)
    k, cost, slope, field = np.empty(count), np.empty(count), np.empty(count), np.zeros(len(q.block_start))
    rows, urgency = np.empty(count, np.int64), np.empty(count)
    for r in range(count):
        k[r] = start[r]
    for _ in range(rounds):
        at_zero = penalise(penalty, 0.0)[1]
        for r in range(count):
            cost[r] = price[r] * (penalise(penalty, k[r] / unit[r])[1] if k[r] else at_zero) / unit[r]
        for sweep in range(100):
            size = 0
            for r in range(count):
                if k[r] > 0:
                    add_column(q, r, k[r], field)
                    rows[size] = r
                    size += 1
            _gather(q, field, slope)
            for r in range(count):
                slope[r] += cost[r] - q.linear[r]
                urgency[r] = (
                    slope[r] ** 2 / q.diagonal[r] if k[r] == 0 and slope[r] < 0 < q.diagonal[r] else 0.0
                )
            held = size
            for _ in range(min(4 + size // 4, most - size)):
                best = 0
                for r in range(count):
                    if urgency[r] > urgency[best]:
                        best = r
                if urgency[best] > 1e-3:
                    rows[size], urgency[best] = best, 0.0
                    size += 1
            if size == held and sweep:
                break
            gradient, ridge, lower, upper = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
            for a in range(size):
                r = rows[a]
                gradient[a], ridge[a], lower[a], upper[a] = slope[r], 1e-11 * q.diagonal[r], -k[r], np.inf
            step = box_qp(gram_block(q, rows[:size]), ridge, gradient, lower, upper)
            for a in range(size):
                k[rows[a]] += step[a]
    return k
