"""From fitted mechanisms to an outcome: each one's probability, and the verdict on the best."""

from dataclasses import replace
from typing import Any

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.intervals import Interval
from crninfer.fitting.assessment.targets import unknown
from crninfer.fitting.conclusion import conclude
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import with_flaws
from crninfer.problem.flaws import Flaws
from crninfer.results.record import Model
from crninfer.selection.compare.contest import Contest
from crninfer.selection.compare.hypotheses import on_same_species
from crninfer.selection.compare.scores import Entry, ranking
from crninfer.selection.search.posterior import inclusions, odds_of

_PRECISE: dict[str, Any] = {"rtol": 1e-7, "max_steps": 5_000}


def _model(shooting: Shooting, fit: Fit) -> Model:
    """With Wald's intervals. Of a loose magnitude that is large, such as an idle Ki, they hold for its inverse."""
    evaluation, report = shooting.evaluate(fit), Report(shooting.problem, fit)
    found, theta = report.wald(Curvature.at(shooting, fit.point, evaluation)), shooting.problem.parameters
    for place in (np.flatnonzero(theta.positive & (fit.theta > theta.size)) + len(fit.k)).tolist():
        value, low, high = found.of.get(unknown(place), (0.0, None, None))
        if low is None and high is not None:
            found.of[unknown(place)] = Interval(value, value**2 / high, None)
    return report.model(shooting.noise, evaluation.predicted, found)


def _rival(entry: Entry, flaws: Flaws) -> Model:
    """With the errors that the best model's intervals allow for, so that their sums of squares compare."""
    shooting, start = with_flaws(replace(entry.shooting, **_PRECISE), entry.fit, flaws)
    fit = shooting.refine(start, Options(log_scale=True, iterations=10, tolerance=1e-2))
    return _model(entry.shooting, entry.fit) if fit.status == FAILED else _model(shooting, fit)


def conclude_contest(contest: Contest) -> Outcome:
    ranked, entries = zip(*ranking(contest.entries).items())
    shooting, others = replace(entries[0].shooting, **_PRECISE), contest.others(ranked[0])
    outcome = conclude(shooting, entries[0].fit, contest.workers, others=others, settled=True)
    flaws = Flaws(*(outcome.noise.flaws.get(kind, 0.0) for kind in Flaws._fields))
    rivals = contest.workers.map(lambda entry: _rival(entry, flaws), entries[1:])
    weights = odds_of([entry.score for entry in entries])
    shares = (weights / weights.sum()).tolist()
    fitted = on_same_species([*outcome.networks, *rivals])
    models = tuple(
        replace(model, name=name, probability=share, score=entry.score)
        for model, name, share, entry in zip(fitted, ranked, shares, entries)
    )
    lead = f"None of the {len(models)} models fits the data, so the ranking is only a hint."
    findings = tuple(
        replace(each, message=f"{lead} {each.message}") if each.serious and each.kind == "misfit" else each
        for each in outcome.findings
    )
    notes = [f"Probabilities compare these {len(models)} models alone."]
    if (temperature := shooting.noise.temperature) > 1:
        notes.append(f"The residuals are smooth, so every {temperature:.2g} values were counted as one.")
    notes += (
        f"Model {name!r} could not be integrated from any start, so it was left out."
        for name in contest.shootings
        if name not in ranked
    )
    held = [[estimate.reaction.equation for estimate in model.estimates] for model in models]
    return replace(
        outcome, networks=models, findings=findings, notes=tuple(notes), reactions=inclusions(held, shares)
    )
