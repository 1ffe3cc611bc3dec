"""The default inference: search the structures, learn the noise on the way, and weigh the rivals."""

import time
from dataclasses import replace
from typing import cast

import numpy as np

from crninfer.fitting.assessment.intervals import profile_intervals
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape
from crninfer.fitting.long_records import conclude_weak
from crninfer.fitting.mechanism import MAX_PROFILED, settle
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.optimisers.levenberg import Options
from crninfer.fitting.optimisers.starts import generator
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import MISFIT, WeakForm
from crninfer.network.libraries.candidates import Candidates
from crninfer.parallel import Workers
from crninfer.selection.penalised.cutoffs import ratio_cutoff
from crninfer.selection.penalised.recipe import Recipe
from crninfer.selection.search.evidence import refined
from crninfer.selection.search.pool import Search
from crninfer.selection.search.posterior import Rival, alternatives, inclusions, rivals_of
from crninfer.selection.search.prior import Prior
from crninfer.selection.search.proposals import Proposer
from crninfer.selection.search.verdict import FEATURES, judge

_MOST_LISTED, _MOST_LISTED_WEAK = 200, 10
_WEAK_DOUBT = 1.5  # the weak form ignores the noise that species share, which makes its deviance too sure
_WITH_SPREAD = 20  # networks whose constants' uncertainty is saved, for bands

Findings = tuple[Outcome, list[Rival], float]
"""The models, in the order of their rivals, and the share of the probability that those hold."""


def _relearnt(search: Search, shooting: Shooting) -> Shooting | None:
    """The residual under the noise that the best network implies; None if the present one can stand."""
    predicted = shooting.evaluate(search.best[1], derivatives=False).predicted
    noise = estimate_shape(shooting.noise, predicted, try_share=True)
    errors = (predicted - shooting.design.value) / shooting.problem.data.scale[shooting.design.column]
    rtol = 1e-5 if np.mean(errors**2) > 2e-3**2 else 1e-7  # integration error must stay well under the noise
    if rtol >= shooting.rtol and not differs(shooting.noise, noise, predicted):
        return None
    return replace(shooting, noise=noise, rtol=min(rtol, shooting.rtol))


def _by_shooting(search: Search, shooting: Shooting, candidates: Candidates) -> Findings:
    patience = 4 + len(shooting.problem.scale) // 2
    search.sow(patience)
    search.explore(1)
    search.untangle()
    for attempt in range(6):
        learnt = _relearnt(search, shooting)
        if attempt == 0 and learnt and (learnt.noise.correlated_share or learnt.noise.share):
            # Such noise would excuse a wrong network, so before it is believed the search tries much harder.
            search.scatter(3 * patience)
            search.explore(patience)
            learnt = _relearnt(search, shooting)
        if learnt:
            shooting = settle(learnt, search.best[1], try_share=True, tolerance=1e-2)[0]
            search.change_residual(shooting)
        before = search.best[1]
        search.explore(patience)
        search.persist()
        if search.best[1] is before:
            break
    shooting, ranked, problems = judge(search, shooting, patience)
    ranked = ranked if problems else refined(shooting, ranked, search.workers)
    rivals, share = rivals_of(candidates.network, ranked, _MOST_LISTED)
    models, noise = [], shooting.noise
    for rank, rival in enumerate(rivals):
        fit = rival.fit if rank else shooting.refine(rival.fit, Options(tolerance=1e-6))
        found = shooting.evaluate(fit)
        curvature, intervals = curvature_of(noise, fit, found.hessian), None
        if rank == 0:
            summary = noise.summary(found.predicted)
            if len(fit.rows) <= MAX_PROFILED and not search.timed_out:
                intervals = profile_intervals(shooting, fit, curvature, search.workers)
        spread = rank < _WITH_SPREAD
        models.append(
            model_of(noise, fit, found.predicted, curvature, intervals, candidates.equivalents, spread)
        )
    return Outcome(tuple(models), summary, tuple(problems)), rivals, share


def _by_weak_form(search: Search, weak: WeakForm, noise: Noise, candidates: Candidates) -> Findings:
    search.change_residual(weak := search.proposer.guide(weak, generator(search.seed)))
    search.sow(2)
    weak = replace(weak.guided(search.best[1]), temperature=_WEAK_DOUBT)
    if (
        misfit := weak.dispersion > MISFIT
    ):  # a smooth misfit is a few errors a series, and must not buy reactions
        windows = len(weak.change) / len(weak.problem.data.runs)
        weak = replace(weak, temperature=_WEAK_DOUBT * weak.dispersion * max(windows / FEATURES, 1.0))
    search.change_residual(weak)
    if misfit:
        search.sow(1)
    search.explore(2, jumps=False)
    rivals, share = rivals_of(candidates.network, search.ranked(), _MOST_LISTED_WEAK)
    outcomes = [
        conclude_weak(weak, noise, rival.fit, search.workers, candidates.equivalents) for rival in rivals
    ]
    note = (
        "Probabilities rest on the weak form, which takes the measured curves for the true ones, and compare only "
        "near neighbours of the best network. They rank doubtful reactions, but they are not calibrated odds."
    )
    models = tuple(outcome.networks[0] for outcome in outcomes)
    return replace(outcomes[0], networks=models, notes=(note, *outcomes[0].notes)), rivals, share


def infer_by_search(
    residual: Residual,
    noise: Noise,
    candidates: Candidates,
    time_limit: float | None,
    seed: int,
    workers: Workers,
    recipe: Recipe | None = None,
) -> Outcome:
    """The penalised fits of a `recipe` join the search's own seeds."""
    network, fixed = candidates.network, residual.problem.fixed
    proposer = Proposer(residual.problem, Prior.of(residual.problem, candidates, residual.n_values))
    search = Search(residual, proposer, workers, seed, time.monotonic() + (time_limit or np.inf))
    fits, starts = (
        recipe.run(recipe.objective(residual, candidates.n_kept), seed, workers) if recipe else ([], ())
    )
    for fit in fits:
        k = fit.dense(len(network))
        search.refit(
            [(-np.inf, proposer.start(k * ratio_cutoff(k / residual.problem.natural_k), fit.nuisance))]
        )
    if isinstance(residual, WeakForm):
        outcome, rivals, share = _by_weak_form(search, residual, noise, candidates)
    else:
        outcome, rivals, share = _by_shooting(search, cast(Shooting, residual), candidates)
    models = tuple(
        replace(
            model,
            probability=rival.probability,
            score=rival.score,
            alternatives=alternatives(network, rival, fixed),
        )
        for model, rival in zip(outcome.networks, rivals)
    )
    notes = [
        *outcome.notes,
        f"Probabilities compare the {len(search.pool):,} networks that the search fitted.",
    ]
    if share < 0.99:
        notes.append(
            f"The {len(rivals)} networks listed hold {share:.0%} of the probability, scaled up here to 100%."
        )
    if search.timed_out:
        notes.insert(
            0,
            f"The time limit of {time_limit:g} s stopped the search; this is the best so far, "
            "and its probability weighs only the rivals seen.",
        )
    reactions = inclusions(network, rivals, fixed)
    return replace(
        outcome,
        networks=models,
        notes=tuple(notes),
        reactions=reactions,
        starts=starts,
        timed_out=search.timed_out,
    )
