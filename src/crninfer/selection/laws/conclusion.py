"""From a finished search of laws to an outcome: the credible mechanisms, their claims and the verdict."""

from dataclasses import replace

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.intervals import Intervals, profile_intervals
from crninfer.fitting.assessment.verdict import judge
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import with_doubts, with_flaws
from crninfer.results.record import Model
from crninfer.selection.inexact import ordinary
from crninfer.selection.laws.claims import claims_of, open_questions, orders_of
from crninfer.selection.laws.search import LawSearch
from crninfer.selection.search.posterior import inclusions, odds_of

_MOST_LISTED = 20


def _model(shooting: Shooting, fit: Fit, found: Intervals | None = None) -> Model:
    evaluation, report = shooting.evaluate(fit), Report(shooting.problem, fit)
    return report.model(
        shooting.noise,
        evaluation.predicted,
        found or report.wald(Curvature.at(shooting, fit.point, evaluation)),
    )


def conclude_laws(laws: LawSearch) -> Outcome:
    """The credible mechanisms, all on the same species and with the errors that the best one leaves in doubt."""
    ranked, space = laws.ranked(), laws.space
    weights = odds_of([tried.score for tried in ranked])
    count = min(int(np.searchsorted(np.cumsum(weights), 0.99 * weights.sum())) + 1, _MOST_LISTED)
    hidden = np.array([space.has_intermediate(tried.mechanism) for tried in ranked[:count]])
    # An intermediate becomes a species of the result, which a remote chance of it does not warrant.
    wide = bool(hidden[0] or weights[:count] @ hidden > 0.1 * weights.sum())
    chosen = [(tried, weight) for tried, weight, own in zip(ranked, weights, hidden) if wide or not own]
    listed = [laws.fitted(t.mechanism, t.values, t, wide=True) if wide else t for t, _ in chosen]
    kept = [(tried, weight) for tried, (_, weight) in zip(listed, chosen) if tried]
    best = kept[0][0]
    fit = best.shooting.refine(best.fit, Options(True, tolerance=1e-5))
    verdict = judge(best.shooting, fit)
    flaws = with_doubts(best.shooting, fit)[0].problem.flaws
    wary, fit = with_flaws(best.shooting, fit, ordinary(flaws))
    fit = wary.refine(fit, Options(True, tolerance=1e-5))
    report = Report(wary.problem, fit)
    found = profile_intervals(wary, report.targets, report.formulas, fit, laws.workers, final=True)
    models = [_model(wary, fit, found if isinstance(found, Intervals) else None)]
    for tried, _ in kept[1:]:
        shooting, start = with_flaws(tried.shooting, tried.fit, wary.problem.flaws)
        refit = shooting.refine(start, Options(True, iterations=10, tolerance=1e-2))
        models.append(_model(shooting, start if refit.status == FAILED else refit))
    total, initial = sum(weight for _, weight in kept), ((space.intermediate, 0.0),) * wide
    models = [
        replace(
            model,
            network=replace(model.network, initial=initial),
            probability=float(weight / total),
            score=tried.score,
        )
        for model, (tried, weight) in zip(models, kept)
    ]
    mechanisms = [tried.mechanism for tried, _ in kept]
    claims = claims_of(space, mechanisms, models)
    notes = [f"Probabilities compare the {laws.fits:,} mechanisms and rate laws that the search fitted."]
    if laws.exhausted:
        notes.append("The search of rate laws reached its limit of fits, so it may have missed a better law.")
    if wary.noise.temperature > 1:
        notes.append(
            f"The residuals are smooth, so every {wary.noise.temperature:.2g} values were counted as one, "
            "in the probabilities and in the intervals."
        )
    return Outcome(
        tuple(models),
        wary.noise.summary(wary.predicted(fit), flaws),
        (*verdict.findings, *open_questions(wary.problem, space, best.mechanism, claims)),
        tuple(notes),
        reactions=inclusions(
            [[e.reaction.equation for e in m.estimates] for m in models],
            [m.probability or 0.0 for m in models],
        ),
        claims=claims,
        orders=orders_of(wary.problem, space, models),
        held_out=verdict.held_out,
        timed_out=laws.timed_out,
    )
