"""A quadratic model of a library that is too large to linearise whole.

That would cost the square of its directions. The reactant complexes are therefore screened in small groups, each
beside the network's own reactions, and the model covers those that offer the best moves.
"""

from collections.abc import Sequence

import numpy as np

from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.parallel import Workers
from crninfer.selection.search.moves import Rules, neighbours

MOST_WHOLE = 1_500  # directions, past which screening costs less than the whole
MOST_COVERED = 2_500  # directions of a model
_GROUP = 400  # directions; with fewer, the network's own would be most of the work
_NEWCOMERS, _MOVES = 20, 48  # complexes that the screening adds, and the moves of each group that it weighs


def is_screened(shooting: Shooting) -> bool:
    return len(shooting.directions.rows) > MOST_WHOLE


def survey(shooting: Shooting, fits: Sequence[Fit], rules: Rules, workers: Workers) -> Quadratic:
    """Near the first of `fits`. It covers the reactions of the others too, and gives the rest no curvature."""
    fit, along, term = fits[0], shooting.directions, shooting.problem.table.term.astype(int)
    if not is_screened(shooting):
        return shooting.linearise(fit)
    sizes = np.bincount(along.table.term[along.rows])  # [term] its directions
    groups = (np.cumsum(sizes) // _GROUP)[term]

    def screen(group: int) -> np.ndarray:
        q = shooting.linearise(fit, np.flatnonzero(groups == group))
        moves = neighbours(q, fit.rows[fit.k > 0], rules, _MOVES)
        return np.array([moves.change, moves.added])[:, np.isfinite(moves.change) & (moves.added >= 0)]

    change, added = np.hstack(workers.map(screen, np.unique(groups), "Screening the library"))
    held = np.concatenate([each.rows for each in fits])
    own = dict.fromkeys(term[held].tolist())
    offered = dict.fromkeys(term[added[np.argsort(change)].astype(int)].tolist())
    chosen = np.array([*own, *[each for each in offered if each not in own][:_NEWCOMERS]], int)
    chosen = chosen[np.cumsum(sizes[chosen]) <= MOST_COVERED]
    return shooting.linearise(fit, np.union1d(held, np.flatnonzero(np.isin(term, chosen))))
