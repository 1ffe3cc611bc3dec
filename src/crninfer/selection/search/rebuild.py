"""Ruin and recreate (Schrimpf et al. 2000): a long search of a quadratic model, for data that many networks fit.

With few runs, the true network can be a narrow optimum among countless larger ones that fit as well. It is far
easier to find among the simplest reactions, so a search can be confined to part of the library.
"""

import numpy as np

from crninfer.compiled.jit import kernel, whole
from crninfer.fitting.residuals.quadratic import Quadratic, gram_block
from crninfer.selection.search.moves import Rules, narrowed, walk_downhill

_JITTER = 3.0  # sd of the noise on each reaction's price, so that a rebuild can take another road
_TOLERATED = 10.0  # the mean loss in score that is accepted, to get from one basin to the next
_BARRED = 1e6


@kernel
def _score(q: Quadratic, k: np.ndarray, rules: Rules, rows: np.ndarray) -> tuple[float, int]:
    """Also lists the reactions that are present in `rows`, and counts them."""
    count, size, score = 0, 0, q.constant
    for r in range(len(k)):
        if k[r] > 0:
            rows[count], count, size = r, count + 1, size + (r >= rules.n_kept)
    gram = gram_block(q, rows[:count])
    for a in range(count):
        score += rules.price[rows[a]] - 2 * k[rows[a]] * q.linear[rows[a]]
        for b in range(count):
            score += k[rows[a]] * gram[a, b] * k[rows[b]]
    return score + rules.size_price[size], count


@kernel
def _chain(
    q: Quadratic, rules: Rules, best: np.ndarray, draws: np.ndarray, noise: np.ndarray, patience: int
) -> float:
    """Improve `best` [reaction] in place, until `patience` rebuilds in a row fail to.

    Each drops up to three reactions and bars them. It regrows the network from high prices down, which lets only
    the strongest reactions in first. `draws` [rebuild, 6] are uniform, and `noise` is normal.
    """
    count, steps = len(best), 60
    k, trial, rows = np.empty(count), np.empty(count), np.empty(count, np.int64)
    price, scaled, sizes = np.empty(count), np.empty(count), np.empty(len(rules.size_price))
    walk_downhill(q, best, rules, 4 * steps)
    record, idle = _score(q, best, rules, rows)[0], 0
    current = record
    for r in range(count):
        k[r] = best[r]
    for draw in draws:
        present, shift = _score(q, k, rules, rows)[1], whole(draw[4] * (len(noise) - count))
        for r in range(count):
            trial[r], price[r] = k[r], rules.price[r] + _JITTER * noise[shift + r]
        for j in range(min(present, 1 + whole(3 * draw[3]))):
            r = rows[whole(draw[j] * present)]
            if r >= rules.n_kept:
                trial[r], price[r] = 0.0, _BARRED
        heat = max(q.constant / 100, 1.0) ** draw[5]
        for factor in (heat, np.sqrt(heat)):
            for r in range(count):
                scaled[r] = factor * price[r]
            for size in range(len(sizes)):
                sizes[size] = factor * rules.size_price[size]
            walk_downhill(q, trial, Rules(rules.n_kept, sizes, scaled), steps)
        walk_downhill(q, trial, rules, steps)
        score, idle = _score(q, trial, rules, rows)[0], idle + 1
        if score < current - _TOLERATED * np.log(1 - (1e3 * draw[4]) % 1):
            k, trial, current = trial, k, score
        if current < record - 0.1:
            record, idle = current, 0
            for r in range(count):
                best[r] = k[r]
        if idle >= patience:
            break
    return record


def rebuild(
    q: Quadratic,
    rules: Rules,
    start: np.ndarray,
    allowed: np.ndarray,
    rng: np.random.Generator,
    patience: int,
) -> np.ndarray:
    """Constants [reaction] of the best network found among the `allowed` ones, then walked downhill among all."""
    rows = np.flatnonzero(allowed | (start > 0) | (np.arange(len(start)) < rules.n_kept))
    found, k = start[rows], np.zeros(len(start))
    draws, noise = rng.random((5 * patience, 6)), rng.standard_normal(len(rows) + 1_000)
    if start[rules.n_kept :].any():  # high prices would clear away a large network that needs only repairs
        draws[:, 5] = 0.0
    _chain(*narrowed(q, rules, rows), found, draws, noise, patience)
    k[rows] = found
    walk_downhill(q, k, rules, 150)
    return k
