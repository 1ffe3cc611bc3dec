"""Score every neighbour of a network in closed form, on a quadratic model of the deviance."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import inline, kernel, loop, routine, whole
from crninfer.compiled.lanes import (
    LANES,
    add,
    aligned,
    fill,
    fma,
    load,
    padded,
    positive,
    splat,
    store,
    times,
    total,
)
from crninfer.compiled.linalg import cholesky, cholesky_solve
from crninfer.fitting.residuals.quadratic import Quadratic, add_column, gram_block
from crninfer.network.table import gather

_PARTNERS = 5  # a newcomer is tried against the pairs among this many reactions that overlap it most
_FORCE, _STIFFNESS, _LOSS = range(3)  # what dropping each reaction does to a slope, a curvature and the score
_NEVER = 1e100


class Rules(NamedTuple):
    """What a network costs, apart from its deviance."""

    n_kept: int  # the first reactions are in every network
    size_price: np.ndarray  # [number of other reactions]
    price: np.ndarray  # [reaction]


def narrowed(q: Quadratic, rules: Rules, rows: np.ndarray) -> tuple[Quadratic, Rules]:
    """For a library of these sorted reactions alone, which must include the kept ones."""
    start, entries = gather(q.start, rows)
    part = q._replace(linear=q.linear[rows], diagonal=q.diagonal[rows], start=start)
    return part._replace(entry=q.entry[entries], value=q.value[entries]), rules._replace(
        price=rules.price[rows]
    )


class Moves(NamedTuple):
    """The best neighbours, in no order. Unused slots have an infinite change."""

    change: np.ndarray  # [move] in score
    added: np.ndarray  # [move] a reaction, or −1
    k: np.ndarray  # [move, reaction of the network, then the added one]; zero where dropped


@loop
def _offer(
    moves: Moves,
    change: float,
    fitted: np.ndarray,
    inverse: np.ndarray,
    overlap: np.ndarray,
    added: int,
    amount: float,
    a: int,
    b: int,
) -> float:
    """Record the move that adds `amount` of a reaction and drops a and b (or −1), if no constant turns negative.

    A drop is recorded regardless, since a refit can mend it; but not as the only move, or a walk could cycle.
    Returns the change that a further move must beat.
    """
    m, worst = len(inverse), 0
    for slot in range(len(moves.change)):
        if moves.change[slot] > moves.change[worst]:
            worst = slot
    force_a = force_b = 0.0
    if b >= 0:
        left_a, left_b = fitted[a] - amount * overlap[a], fitted[b] - amount * overlap[b]
        determinant = inverse[a, a] * inverse[b, b] - inverse[a, b] ** 2
        force_a = (inverse[b, b] * left_a - inverse[a, b] * left_b) / determinant
        force_b = (inverse[a, a] * left_b - inverse[a, b] * left_a) / determinant
    elif a >= 0:
        force_a = (fitted[a] - amount * overlap[a]) / inverse[a, a]
    for record in range(2):
        for i in range(m):
            k = (
                fitted[i]
                - amount * overlap[i]
                - inverse[max(a, 0), i] * force_a
                - inverse[max(b, 0), i] * force_b
            )
            if record:
                moves.k[worst, i] = 0.0 if i == a or i == b else max(k, 1e-3 * abs(fitted[i]))  # noqa: SIM109
            elif k < 0 and i != a and i != b and (added >= 0 or (len(moves.change) == 1 and fitted[a] > 0)):
                return moves.change[worst]
    moves.change[worst], moves.added[worst], moves.k[worst, m] = change, added, amount
    bar = change
    for other in moves.change:
        bar = max(bar, other)
    return bar


@routine
def _fields(q: Quadratic, rows: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """[entry, 2 · padded rows] H·B[:, rows], and then that times the inverse of the rows' own Gram matrix.

    Any reaction's overlap with the network is the sum of a few of these rows, one for each species that it changes.
    """
    m, width = len(rows), inverse.shape[1]
    fields, column = aligned(len(q.block_start), 2 * width), np.zeros(len(q.block_start))
    fill(fields, 0, fields.size, 0.0)
    for j in range(m):
        add_column(q, rows[j], 1.0, column)
        for a in range(len(column)):
            fields[a, j], column[a] = column[a], 0.0
    for a in range(len(column)):  # a row at a time, so that it stays in cache
        for j in range(m):
            if fields[a, j]:
                add(fields, (2 * a + 1) * width, fields[a, j], inverse, j * width, width)
    return fields


@inline
def _project(
    q: Quadratic, r: int, fields: np.ndarray, fitted: np.ndarray, overlap: np.ndarray
) -> tuple[float, float]:
    """The slope and the curvature along reaction r, while the network's constants follow it by −overlap."""
    width, pull, held = len(overlap), splat(0.0), splat(0.0)
    for p in range(0, width, LANES):
        gram = share = splat(0.0)
        for e in range(q.start[r], q.start[r + 1]):
            amount, at = splat(q.value[e]), 2 * width * q.entry[e] + p
            gram, share = fma(amount, load(fields, at), gram), fma(amount, load(fields, at + width), share)
        store(overlap, p, share)
        pull, held = fma(gram, load(fitted, p), pull), fma(gram, share, held)
    return q.linear[r] - total(pull), max(q.diagonal[r] - total(held), 0.0)


@kernel
def projections(q: Quadratic, rows: np.ndarray, inverse: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """[2, reaction] `_project` for each. `inverse` and `fitted` are padded with zeros along their last axis."""
    fields, found, overlap = _fields(q, rows, inverse), np.empty((2, len(q.linear))), np.empty(len(fitted))
    for r in range(len(q.linear)):
        found[0, r], found[1, r] = _project(q, r, fields, fitted, overlap)
    return found


@inline
def _could_replace(
    linear: float, curvature: float, overlap: np.ndarray, drops: np.ndarray, allowed: float
) -> bool:
    """Whether the reaction can stand in for any of the network's, at a loss of at most `allowed`. Few can."""
    width, margin = len(overlap), splat(0.0)
    for p in range(0, width, LANES):
        share = load(overlap, p)
        slope = positive(fma(share, load(drops, _FORCE * width + p), splat(linear)))
        bend = fma(times(share, share), load(drops, _STIFFNESS * width + p), splat(curvature))
        spare = fma(splat(-1.0), load(drops, _LOSS * width + p), splat(min(allowed, _NEVER)))
        margin = fma(splat(1.0), positive(fma(spare, bend, times(slope, slope))), margin)
    return total(margin) != 0


@kernel
def neighbours(q: Quadratic, rows: np.ndarray, rules: Rules, count: int) -> Moves:
    """The `count` best drops, additions, swaps and two-for-one swaps of `rows`."""
    m, width, factor = len(rows), padded(len(rows)), gram_block(q, rows)
    moves = Moves(np.empty(count), np.empty(count, np.int64), np.empty((count, m + 1)))
    inverse, drops = np.zeros((m, width)), np.zeros((3, width))
    fitted, overlap = np.zeros(width), np.zeros(width)
    inside, partners, strength = np.zeros(len(q.linear)), np.empty(_PARTNERS, np.int64), np.empty(_PARTNERS)
    size, none, bar = 0, -1, np.inf
    for slot in range(count):
        moves.change[slot] = np.inf
    for i in range(m):
        factor[i, i] = factor[i, i] * (1 + 1e-11) + 1e-100
        fitted[i], inverse[i, i], inside[rows[i]] = q.linear[rows[i]], 1.0, 1.0
        size += rows[i] >= rules.n_kept
    cholesky(factor, m)
    cholesky_solve(factor, fitted, m)
    for i in range(m):
        cholesky_solve(factor, inverse[i], m)
    shrink = rules.size_price[max(size - 1, 0)] - rules.size_price[size]
    grow = rules.size_price[size + 1] - rules.size_price[size]

    for a in range(m):
        change = np.sign(fitted[a]) * fitted[a] ** 2 / inverse[a, a] + shrink - rules.price[rows[a]]
        if rows[a] >= rules.n_kept and change < bar:
            bar = _offer(moves, change, fitted, inverse, overlap, none, 0.0, a, none)
    if count == 1 and bar < -0.1:  # a walk prunes first, which is far cheaper than what follows
        return moves
    fields, saving = _fields(q, rows, inverse), 0.0  # the most that a second drop can save
    for a in range(width):
        drops[_LOSS, a] = 2 * _NEVER
        if a < m and rows[a] >= rules.n_kept:
            drops[_FORCE, a], drops[_STIFFNESS, a] = fitted[a] / inverse[a, a], 1 / inverse[a, a]
            drops[_LOSS, a] = fitted[a] ** 2 / inverse[a, a] - rules.price[rows[a]]
            saving = max(saving, rules.price[rows[a]] - shrink)
    for r in range(rules.n_kept, len(q.linear)):
        if inside[r] or not q.diagonal[r] > 0:
            continue
        (linear, curvature), least = _project(q, r, fields, fitted, overlap), 1e-9 * q.diagonal[r]
        if linear > 0 and curvature > least and grow + rules.price[r] - linear**2 / curvature < bar:
            change = grow + rules.price[r] - linear**2 / curvature
            bar = _offer(moves, change, fitted, inverse, overlap, whole(r), linear / curvature, none, none)
        if not _could_replace(linear, curvature, overlap, drops, bar - rules.price[r] + saving):
            continue
        found = 0
        for a in range(m):
            if rows[a] < rules.n_kept:
                continue
            shared, loss = overlap[a] ** 2 * drops[_STIFFNESS, a], drops[_LOSS, a] + rules.price[r]
            new_linear, new_curvature = linear + overlap[a] * drops[_FORCE, a], curvature + shared
            if (loss - bar) * new_curvature < new_linear**2 and new_linear > 0 and new_curvature > least:
                change = loss - new_linear**2 / new_curvature
                bar = _offer(
                    moves, change, fitted, inverse, overlap, whole(r), new_linear / new_curvature, a, none
                )
            if found == _PARTNERS and shared <= strength[_PARTNERS - 1]:
                continue
            slot, found = min(found, _PARTNERS - 1), min(found + 1, _PARTNERS)
            while slot and strength[slot - 1] < shared:
                partners[slot], strength[slot] = partners[slot - 1], strength[slot - 1]
                slot -= 1
            partners[slot], strength[slot] = a, shared
        for first in range(found):
            for second in range(first):
                a, b = partners[first], partners[second]
                tilt = inverse[a, b] * drops[_STIFFNESS, a]
                rest, k_b = inverse[b, b] - tilt * inverse[a, b], fitted[b] - tilt * fitted[a]
                overlap_b = overlap[b] - tilt * overlap[a]
                new_linear = linear + overlap[a] * drops[_FORCE, a] + overlap_b * k_b / rest
                new_curvature = curvature + strength[first] + overlap_b**2 / rest
                change = drops[_LOSS, a] + k_b**2 / rest - new_linear**2 / new_curvature
                change += shrink + rules.price[r] - rules.price[rows[b]]
                if new_linear > 0 and new_curvature > least and rest > 1e-9 * inverse[b, b] and change < bar:
                    bar = _offer(
                        moves, change, fitted, inverse, overlap, whole(r), new_linear / new_curvature, a, b
                    )
    return moves


@kernel
def walk_downhill(q: Quadratic, k: np.ndarray, rules: Rules, steps: int) -> None:
    """Take the best move until none lowers the score, changing the constants k [reaction] in place."""
    rows = np.empty(len(k), np.int64)
    for _ in range(steps):
        m = 0
        for r in range(len(k)):
            if k[r] > 0:
                rows[m] = r
                m += 1
        moves = neighbours(q, rows[:m], rules, 1)
        if not moves.change[0] < -1e-2:
            break
        for i in range(m):
            k[rows[i]] = moves.k[0, i]
        if moves.added[0] >= 0:
            k[moves.added[0]] = moves.k[0, m]
