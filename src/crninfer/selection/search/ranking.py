"""Before a ranking is believed: does the best network fit, and do the runs agree on its constants?"""

from dataclasses import replace

import numpy as np

from crninfer.fitting.assessment.adequacy import lack_of_fit
from crninfer.fitting.assessment.runs import MARGIN, SeparateRuns, separate_runs
from crninfer.fitting.assessment.verdict import judge, unexcused, without_shape
from crninfer.fitting.flaw_sizes import are_unusual
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import with_flaws
from crninfer.selection.search.pool import Scored, Search

FEATURES = 5  # independent values that a series is worth when its residuals are a smooth misfit


def _by_separate_constants(search: Search, runs: SeparateRuns) -> list[Scored] | None:
    """The networks ranked with constants that differ by run, if that explains the data much better.

    Spurious reactions can patch a disagreement, so smaller networks get the chance too.
    """
    best, cost, n_kept = search.best[1], search.proposer.cost, search.proposer.rules.n_kept
    to_beat = runs.shared(best) + cost(best.rows) - MARGIN
    scored: dict[bytes, Scored] = {}

    def score(fits: list[Fit]) -> Scored:
        fresh = {
            fit.rows.tobytes(): fit for fit in fits if fit.rows.tobytes() not in scored and not search.late()
        }
        for (key, fit), value in zip(fresh.items(), search.workers.map(runs.score, fresh.values())):
            scored[key] = value + cost(fit.rows), fit
        return min(scored.values(), key=lambda entry: entry[0], default=(np.inf, best))

    def drops(fit: Fit) -> list[Fit]:
        return [fit.select(fit.rows != row) for row in fit.rows if row >= n_kept]

    by_size = {
        len(fit.rows): fit for _, fit in reversed(search.ranked()) if 0 < len(fit.rows) <= len(best.rows)
    }
    value, leader = score([best, *by_size.values()])
    if value > to_beat + MARGIN + 6:
        return None
    while not search.late():
        q = search.model_near(leader)
        moves = [move for _, move in search.proposer.near(q, leader, 0.0, 40)]
        others = [fit for _, fit in search.ranked() if len(fit.rows) <= len(leader.rows)][:30]
        better, leader = score(drops(leader) + moves + others)
        if not better < value:
            break
        value = better
    if not value < to_beat:
        return None
    ranked = sorted(scored.values(), key=lambda entry: entry[0])[:50]
    return [(value, search.residual.refine(fit, Options(tolerance=1e-3))) for value, fit in ranked]


def final_ranking(search: Search, shooting: Shooting, patience: int) -> tuple[Shooting, list[Scored], bool]:
    """The networks in order, the residual that ranked them, and whether the best explains the data."""
    best, problem = search.best[1], shooting.problem
    verdict = judge(shooting, best, held_out=False)
    missed = verdict.has("misfit")
    if len(problem.data.runs) > 1 and len(best.rows):
        runs = separate_runs(without_shape(shooting) if missed else shooting, best)
        ranked = _by_separate_constants(search, runs)
        if ranked and not (
            missed and lack_of_fit(shooting.noise, runs.predicted(ranked[0][1]), len(best.rows))
        ):
            return shooting, ranked, False
    if not missed:
        return shooting, search.ranked(), True
    # A smooth misfit is a few errors, not many independent ones, so it should not buy reactions as if it were.
    if are_unusual(flaws := problem.flaws):  # then the starting amounts, too, were bent to hide the misfit
        shooting, best = with_flaws(shooting, best, flaws._replace(weighed=0.0))
        best = shooting.refine(best, Options())
    bare, best = unexcused(shooting, best)
    noise = replace(bare.noise, correlated_share=0.0, correlation_time=0.0)
    series = len(problem.data.runs) * len(problem.data.columns)
    excess = np.mean(noise.standardised(bare.predicted(best)) ** 2) if noise.known.all() else 1.0
    shooting = bare.with_noise(
        noise.tempered(max(1.0, excess) * max(1.0, noise.n_values / (FEATURES * series)))
    )
    search.change_residual(shooting)
    search.explore(patience)
    return shooting, search.ranked(), False
