"""The default inference: search the structures, learn the noise on the way, and test the winner."""

import time
from dataclasses import replace

import numpy as np

from crninfer.errors import InputError
from crninfer.fitting.adequacy import lack_of_fit
from crninfer.fitting.intervals import profile_intervals
from crninfer.fitting.levenberg import Options
from crninfer.fitting.mechanism import Outcome
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.noise import Noise
from crninfer.fitting.noise_shape import differs, estimate_shape
from crninfer.fitting.residual import Fit, Residual
from crninfer.fitting.runs import MARGIN, SeparateRuns, separate_runs
from crninfer.fitting.shooting import Shooting
from crninfer.network.library import Candidates
from crninfer.parallel import Workers
from crninfer.results.record import Model
from crninfer.selection.posterior import Rival, alternatives, inclusions, rivals_of
from crninfer.selection.proposals import Proposer, bic_rules
from crninfer.selection.search import Scored, Search

_WITH_SPREAD = 20  # networks whose constants' uncertainty is saved, for bands
_FEATURES_A_SERIES = 5  # independent values that a series is worth when its residuals are a smooth misfit
import os
PAT=int(os.environ.get("PAT",4)); JUMPS=int(os.environ.get("JUMPS",4)); SEEDS=int(os.environ.get("SEEDS",4))


def _learn_noise(search: Search, shooting: Shooting) -> Shooting:
    """Re-estimate the noise from the best network. Returns the same object when the search can stand."""
    predicted = shooting.evaluate(search.best[1], derivatives=False).predicted
    noise = estimate_shape(shooting.noise, predicted, try_share=True)
    errors = (predicted - shooting.problem.samples.value) / shooting.problem.data.scale[shooting.design.column]
    rtol = 1e-5 if np.mean(errors**2) > 2e-3**2 else 1e-7  # integration error must stay well under the noise
    if rtol >= shooting.rtol and not differs(shooting.noise, noise, predicted):
        return shooting
    search.change_residual(shooting := replace(shooting, noise=noise, rtol=min(rtol, shooting.rtol)))
    return shooting


def _by_separate_constants(search: Search, runs: SeparateRuns) -> list[Scored] | None:
    """The networks ranked with constants that differ by run, if that explains the data much better.

    Spurious reactions can patch a disagreement, so smaller networks get the chance too.
    """
    best, cost, n_kept = search.best[1], search.proposer.cost, search.proposer.rules.n_kept
    to_beat = runs.shared(best) + cost(best.rows) - MARGIN
    scored: dict[bytes, Scored] = {}

    def score(fits: list[Fit]) -> Scored:
        fresh = {fit.rows.tobytes(): fit for fit in fits if fit.rows.tobytes() not in scored and not search.late()}
        for (key, fit), value in zip(fresh.items(), search.workers.map(runs.score, fresh.values())):
            scored[key] = value + cost(fit.rows), fit
        return min(scored.values(), key=lambda entry: entry[0], default=(np.inf, best))

    def drops(fit: Fit) -> list[Fit]:
        return [fit.select(fit.rows != row) for row in fit.rows if row >= n_kept]

    by_size = {len(fit.rows): fit for _, fit in reversed(search.ranked()) if 0 < len(fit.rows) <= len(best.rows)}
    value, leader = score([best, *by_size.values()])
    if value > to_beat + MARGIN + 6:
        return None
    while not search.late():
        q = search.residual.linearise(leader)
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


def _judge(search: Search, shooting: Shooting, patience: int) -> tuple[Shooting, list[Scored], list[str]]:
    """The final ranking, and any reasons not to trust it."""
    best, problem = search.best[1], shooting.problem
    predicted = shooting.evaluate(best, derivatives=False).predicted
    reason = lack_of_fit(shooting.noise, predicted, len(best.rows) + len(best.nuisance))
    if len(problem.data.runs) > 1 and len(best.rows):
        runs = separate_runs(shooting, best, white=reason is not None)
        if ranked := _by_separate_constants(search, runs):
            advice = " Networks are ranked with separate constants for each run; those shown are a compromise."
            return shooting, ranked, [runs.describe(ranked[0][1]) + advice]
    if reason is None:
        return shooting, search.ranked(), []
    # A smooth misfit is a few errors, not many independent ones, so it should not buy reactions as if it were.
    series = len(problem.data.runs) * len(problem.data.columns)
    noise = replace(shooting.noise, correlated_share=0.0, correlation_time=0.0)
    excess = np.mean(noise.standardised(predicted) ** 2) if noise.known.all() else 1.0
    shooting = shooting.with_noise(noise.tempered(max(1.0, excess) * max(1.0, noise.n_values / (_FEATURES_A_SERIES * series))))
    search.change_residual(shooting)
    search.explore(patience, JUMPS)
    message = f"No candidate network fits the data. For the closest one, {reason}. The ranking below is only a hint."
    return shooting, search.ranked(), [message]


def _model(shooting: Shooting, candidates: Candidates, rival: Rival, rank: int, workers: Workers) -> Model:
    fit = shooting.refine(rival.fit, Options(tolerance=1e-6)) if rank == 0 else rival.fit
    found = shooting.evaluate(fit)
    curvature = curvature_of(shooting.noise, fit, found.hessian)
    intervals = profile_intervals(shooting, fit, curvature, workers) if rank == 0 and len(fit.rows) <= 40 else None
    model = model_of(shooting.noise, fit, found.predicted, curvature, intervals, candidates.equivalents, rank < _WITH_SPREAD)
    others = alternatives(candidates.network, rival, shooting.problem.fixed)
    return replace(model, probability=rival.probability, score=rival.score, alternatives=others)


def infer_by_search(
    residual: Residual, noise: Noise, candidates: Candidates, time_limit: float | None, seed: int, workers: Workers
) -> Outcome:
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"The time limit must be a positive number of seconds, not {time_limit}.")
    problem = residual.problem
    proposer = Proposer(problem, bic_rules(problem, candidates, residual.n_values))
    search = Search(residual, proposer, workers, seed, time.monotonic() + (time_limit or np.inf))
    assert isinstance(residual, Shooting)
    shooting, n = residual, len(problem.network.species)
    search.sow(SEEDS + n // 2)
    shooting = _learn_noise(search, shooting)
    patience = PAT + n // 2
    for _ in range(6):
        search.explore(1, JUMPS)
        if (learnt := _learn_noise(search, shooting)) is shooting:
            before = search.best[1]
            search.explore(patience, JUMPS)
            if search.best[1] is before or (learnt := _learn_noise(search, shooting)) is shooting:
                break
        shooting = learnt
    else:
        search.explore(patience, JUMPS)
    shooting, ranked, problems = _judge(search, shooting, patience)
    rivals, share = rivals_of(candidates.network, ranked)
    models = [_model(shooting, candidates, rivals[0], 0, workers)]
    models += [_model(shooting, candidates, rival, rank, workers) for rank, rival in enumerate(rivals) if rank]
    notes = [f"Probabilities compare the {len(search.pool):,} networks that the search fitted."]
    if share < 0.99:
        notes.append(f"The {len(rivals)} networks listed hold only {share:.0%} of the probability, and are scaled up to 100%.")
    if search.timed_out:
        notes.insert(0, f"The time limit of {time_limit:g} s stopped the search; this is the best so far.")
    predicted = shooting.evaluate(rivals[0].fit, derivatives=False).predicted
    reactions = inclusions(candidates.network, rivals, problem.fixed)
    return Outcome(tuple(models), shooting.noise.summary(predicted), tuple(problems), tuple(notes), (), reactions, search.timed_out)
