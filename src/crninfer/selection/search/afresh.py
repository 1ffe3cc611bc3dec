"""Searches from scratch, which the best network so far cannot draw in."""

from functools import partial

import numpy as np

from crninfer.fitting.optimisers.starts import generator
from crninfer.fitting.residuals.quadratic import Quadratic
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.weak import FEWEST_SAMPLES, WeakForm
from crninfer.parallel import Workers
from crninfer.selection.search.pool import REBUILDS, RESTARTS, Search
from crninfer.selection.search.seeds import add_random

_FIXED_EFFORT = 5e3  # a species, for the work that does not grow with the data
_MOST_IDLE = 12  # fruitless rounds of restarts, however small the problem
_EFFORT = 1e6  # values × candidates, summed over fruitless rounds of restarts
_REBUILDING = 40  # fruitless rebuilds a species; the hardest chains of 7 to 10 species needed about as many
MOST_REBUILT = 12  # species, past which such a search costs more than all the rest
_RUGGED = 4.0  # the odds against the best network, plus one


def rebuild_while_unsure(search: Search, patience: int) -> None:
    """Long searches, until they agree on the best network.

    They are made where there are few runs for the species, or a small network has more than it should need.
    """
    problem, proposer = search.residual.problem, search.proposer
    n = len(problem.scale)
    few = n > 2 * len(problem.data.runs) + 2
    if not (few or (n <= MOST_REBUILT // 2 and search.is_odd)) or n > MOST_REBUILT:
        return
    dense = min(len(times) for times, _ in problem.traces) >= FEWEST_SAMPLES and not any(problem.flaws)
    weak, first = WeakForm.of(problem) if dense else None, len(search.dissent)
    while len(search.dissent) < first + (2 if not few else 18 if search.is_odd else 6) and not search.late():
        record, best = search.best
        q = weak.guided(best).quadratic if weak else search.model_near(best)

        def run(i: int, q: Quadratic = q, best: Fit = best) -> Fit:
            simple, rng = few and i % 4 < 3, generator(search.seed, REBUILDS, i)
            return proposer.rebuilt(
                q, best.select(best.rows < 0), rng, simple, _REBUILDING * n // (1 if simple else 4)
            )

        found = search.workers.map(
            run, range(len(search.dissent), len(search.dissent) + 2), "Searching afresh"
        )
        search.arrivals.update(fit.rows.tobytes() for fit in found)
        search.dissent += (fit.rows for fit in found)
        search.refit((-np.inf, fit) for fit in found)
        if search.best[0] < record - 0.5:
            search.explore(patience)
        if search.confirmed:
            return


def restart_while_useful(search: Search) -> None:
    """Where many networks fit about equally, or values are scarce, search afresh until that stops paying.

    The effort is bounded by the problem's size, not by the clock, so that results stay reproducible.
    """
    problem, idle = search.residual.problem, 0
    budget = int(
        min(
            _EFFORT / (problem.data.n_values * len(problem.network) + _FIXED_EFFORT * len(problem.scale)),
            _MOST_IDLE,
        )
    )
    while idle < budget and search.restarts < 4 * budget and not search.late():
        scores = np.array([score for score, _ in search.pool.values()])
        # With under ten values a constant, or hundreds of near misses, the best optimum is easily missed.
        scarce = problem.data.n_values < 10 * len(search.best[1].rows) and len(search.best[1].rows) > 3
        if np.exp((scores.min() - scores) / 2).sum() < _RUGGED and len(search.pool) < 400 and not scarce:
            return
        restart(search, 2)
        idle = 0 if search.best[0] < scores.min() - 1 else idle + 1


def restart(search: Search, count: int) -> None:
    for other in search.workers.map(
        partial(_restart, search), range(search.restarts, search.restarts + count)
    ):
        for _, fit in other.pool.values():
            search.admit(fit)
        search.expanded |= other.expanded
        if other.pool:
            search.arrivals[other.best[1].rows.tobytes()] += 1
            search.dissent.append(other.best[1].rows)
    search.restarts += count
    search.explore(2)


def _restart(search: Search, index: int) -> Search:
    """A short search of its own, from random networks, that the present best cannot draw in."""
    seed = int(generator(search.seed, RESTARTS, index).integers(2**62))
    other = Search(search.residual, search.proposer, Workers(), seed, search.deadline)
    add_random(other, 3)
    if other.pool:
        other.explore(2)
    return other
