"""Score every neighbour of a network in closed form, on a quadratic model of the deviance."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel, loop, whole
from crninfer.compiled.linalg import cholesky, cholesky_solve
from crninfer.fitting.residuals.quadratic import Quadratic, gram_rows

_PARTNERS = 5  # a newcomer is tried against the pairs among this many reactions that overlap it most


class Rules(NamedTuple):
    """What a network costs, apart from its deviance."""

    n_kept: int  # the first reactions are in every network
    size_price: np.ndarray  # [number of other reactions]
    price: np.ndarray  # [reaction]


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
    m, worst = len(fitted), 0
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


@kernel
def neighbours(q: Quadratic, rows: np.ndarray, rules: Rules, count: int) -> tuple[Moves, np.ndarray]:
    """The `count` best drops, additions, swaps and two-for-one swaps of `rows`, and its own best constants."""
    m, gram = len(rows), gram_rows(q, rows)
    moves = Moves(np.empty(count), np.empty(count, np.int64), np.empty((count, m + 1)))
    factor, inverse, fitted, overlap = np.empty((m, m)), np.zeros((m, m)), np.empty(m), np.zeros(m)
    inside, partners, strength = np.zeros(len(q.linear)), np.empty(_PARTNERS, np.int64), np.empty(_PARTNERS)
    size, none, bar = 0, -1, np.inf
    for slot in range(count):
        moves.change[slot] = np.inf
    for i in range(m):
        for j in range(m):
            factor[i, j] = gram[i, rows[j]]
        factor[i, i] = factor[i, i] * (1 + 1e-11) + 1e-100
        fitted[i], inverse[i, i], inside[rows[i]], size = (
            q.linear[rows[i]],
            1.0,
            1.0,
            size + (rows[i] >= rules.n_kept),
        )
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
        return moves, fitted
    for r in range(rules.n_kept, len(q.linear)):
        if inside[r] or not q.diagonal[r] > 0:
            continue
        linear, curvature, least = q.linear[r], q.diagonal[r], 1e-9 * q.diagonal[r]
        for i in range(m):
            overlap[i] = 0.0
        for j in range(m):
            entry = gram[j, r]
            if entry:
                linear -= entry * fitted[j]
                for i in range(m):
                    overlap[i] += entry * inverse[j, i]
        for i in range(m):
            curvature -= overlap[i] * gram[i, r]
        curvature = max(curvature, 0.0)
        if linear > 0 and curvature > least and grow + rules.price[r] - linear**2 / curvature < bar:
            change = grow + rules.price[r] - linear**2 / curvature
            bar = _offer(moves, change, fitted, inverse, overlap, whole(r), linear / curvature, none, none)
        found = 0
        for a in range(m):
            if rows[a] < rules.n_kept:
                continue
            shared = overlap[a] ** 2 / inverse[a, a]
            new_linear, new_curvature = linear + overlap[a] * fitted[a] / inverse[a, a], curvature + shared
            change = (
                fitted[a] ** 2 / inverse[a, a]
                - new_linear**2 / new_curvature
                + rules.price[r]
                - rules.price[rows[a]]
            )
            if new_linear > 0 and new_curvature > least and change < bar:
                bar = _offer(
                    moves, change, fitted, inverse, overlap, whole(r), new_linear / new_curvature, a, none
                )
            slot, found = found, min(found + 1, _PARTNERS)
            while slot and strength[slot - 1] < shared:
                if slot < _PARTNERS:
                    partners[slot], strength[slot] = partners[slot - 1], strength[slot - 1]
                slot -= 1
            if slot < _PARTNERS:
                partners[slot], strength[slot] = a, shared
        for first in range(found):
            for second in range(first):
                a, b = partners[first], partners[second]
                tilt = inverse[a, b] / inverse[a, a]
                rest, k_b = inverse[b, b] - tilt * inverse[a, b], fitted[b] - tilt * fitted[a]
                overlap_b = overlap[b] - tilt * overlap[a]
                new_linear = linear + overlap[a] * fitted[a] / inverse[a, a] + overlap_b * k_b / rest
                new_curvature = curvature + strength[first] + overlap_b**2 / rest
                change = (
                    fitted[a] ** 2 / inverse[a, a] + k_b**2 / rest - new_linear**2 / new_curvature + shrink
                )
                change += rules.price[r] - rules.price[rows[a]] - rules.price[rows[b]]
                if new_linear > 0 and new_curvature > least and rest > 1e-9 * inverse[b, b] and change < bar:
                    bar = _offer(
                        moves, change, fitted, inverse, overlap, whole(r), new_linear / new_curvature, a, b
                    )
    return moves, fitted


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
        moves, _ = neighbours(q, rows[:m], rules, 1)
        if not moves.change[0] < -1e-2:
            break
        for i in range(m):
            k[rows[i]] = moves.k[0, i]
        if moves.added[0] >= 0:
            k[moves.added[0]] = moves.k[0, m]
