"""Let each leading network have the laboratory's errors that suit it.

Errors that were learnt at one network favour it. A wrong reaction can stand in for a calibration,
which then seems absent.
"""

import numpy as np

from crninfer.fitting.flaw_sizes import FlawModel, Sizes
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import with_flaws
from crninfer.selection.search.afresh import MOST_REBUILT, restart
from crninfer.selection.search.pool import WINDOW, Search

_LEADERS = 6  # of each search; those after them seldom hold a hundredth of the probability
_RESTARTS = 2
_QUICK = Options(iterations=10, tolerance=0.05)

Excused = tuple[float, FlawModel, Sizes]
"""A network's score with its own errors integrated out, and those errors."""


def _is_challenged(search: Search, wary: Shooting, fit: Fit) -> bool:
    """Whether some neighbour would be better if every error were allowed for."""
    moves = search.proposer.near(wary.linearise(fit), fit, 0.0, 1)
    return bool(moves) and moves[0][0] < 0


def with_own_errors(search: Search, shooting: Shooting) -> list[Excused]:
    """The leaders of this search and of a short one that allows for every error, best first; none if all is plain."""
    best, flawed = search.best[1], any(shooting.problem.flaws)
    if (
        not shooting.noise.flaws
        or not len(best.rows)
        or len(shooting.problem.scale) > MOST_REBUILT
        or search.late()
    ):
        return []
    wary, start = with_flaws(shooting, best, FlawModel(shooting).wary)
    if (start := wary.refine(start, _QUICK)).status == FAILED or not (
        flawed or _is_challenged(search, wary, start)
    ):
        return []
    other = Search(wary, search.proposer, search.workers, search.seed + 1, search.deadline)
    other.admit(start)
    ours = [fit for score, fit in search.ranked()[:_LEADERS] if score < search.best[0] + WINDOW]
    other.refit((-np.inf, with_flaws(shooting, fit, wary.problem.flaws)[1]) for fit in ours)
    other.explore(2)
    if flawed and not search.is_dear:  # the first search may have been led astray before it knew of them
        restart(other, _RESTARTS)
    keys = [fit.rows.tobytes() for score, fit in other.ranked()[:_LEADERS] if score < other.best[0] + WINDOW]
    keys += (fit.rows.tobytes() for fit in ours)
    model, fits = FlawModel(wary), [other.pool[key][1] for key in dict.fromkeys(keys) if key in other.pool]
    sized = search.workers.map(model.sizes, fits)
    found = [(sizes.score + search.proposer.cost(sizes.fit.rows), model, sizes) for sizes in sized]
    return sorted((entry for entry in found if np.isfinite(entry[0])), key=lambda entry: entry[0])


def rescored(search: Search, shooting: Shooting, excused: list[Excused]) -> None:
    """Put these networks in the pool, as far behind its best as their own errors leave them."""
    record, best = search.best
    own = {sizes.fit.rows.tobytes(): score for score, _, sizes in excused}
    if best.rows.tobytes() not in own:
        return
    for score, model, sizes in excused:
        key, start = sizes.fit.rows.tobytes(), model.applied(sizes, shooting.problem.flaws)[1]
        fit = search.pool[key][1] if key in search.pool else shooting.refine(start, _QUICK)
        if fit.status != FAILED and fit.k.all():
            search.pool[key] = record + score - own[best.rows.tobytes()], fit
