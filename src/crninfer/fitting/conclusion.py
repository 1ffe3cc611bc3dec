"""From an optimum to an outcome: its errors, its verdict and its intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.findings import outlier_findings
from crninfer.fitting.assessment.intervals import Intervals, profile_intervals
from crninfer.fitting.assessment.verdict import judge, unexcused
from crninfer.fitting.likelihood.outliers import zigzags
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import settle, with_doubts, with_flaws
from crninfer.parallel import Workers
from crninfer.problem.flaws import NO_FLAWS
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding, Model

MAX_PROFILED_CONSTANTS = 40  # past this, a profile's many refits would take minutes
_PROFILE_STEPS = 3_000, 12_000, 48_000
_RESTARTS = 8  # from better optima that the profiles turn up
_PRECISE = 1e-8  # the integrator's tolerance for what is reported


def precisely(shooting: Shooting) -> Shooting:
    return replace(shooting, rtol=_PRECISE, max_steps=200_000)


def _polish(shooting: Shooting, fit: Fit) -> Fit:
    """Along a valley that is curved in one scale and straight in the other."""
    valley = shooting.refine(fit, Options(log_scale=True, iterations=200, tolerance=1e-4))
    return shooting.refine(
        valley if valley.deviance < fit.deviance else fit, Options(iterations=200, tolerance=1e-6)
    )


def assess(
    shooting: Shooting, fit: Fit, workers: Workers, others: Sequence[Fit] = ()
) -> tuple[Shooting, Report, Intervals]:
    """Its intervals. Whenever they turn up a better optimum, the fit goes on from there."""
    for _ in range(_RESTARTS):
        report = Report(shooting.problem, fit)
        found = profile_intervals(
            _quick(shooting, fit), report.targets, report.formulas, fit, workers, others
        )
        if isinstance(found, Intervals):
            return shooting, report, found
        if (better := _polish(shooting, found)).status == FAILED:  # it was better only by the solver's error
            break
        old, others = shooting.problem, [*others, fit]
        shooting, fit = with_doubts(*settle(shooting, better))
        others = [_carried(other, old, shooting.problem) for other in others]
    report = Report(shooting.problem, fit)
    found = profile_intervals(
        _quick(shooting, fit), report.targets, report.formulas, fit, workers, final=True
    )
    assert isinstance(found, Intervals)
    return shooting, report, found


def _quick(shooting: Shooting, fit: Fit) -> Shooting:
    """Precise enough for profiles, whose ends are found to 2%.

    They stray to where a model oscillates or is very stiff, so they get only a few times the steps that the fit needs.
    """
    quick = replace(shooting, rtol=max(shooting.rtol, 1e-7))
    for steps in _PROFILE_STEPS:
        if np.isfinite(replace(quick, max_steps=steps // 4).measure(fit).deviance):
            return replace(quick, max_steps=min(steps, quick.max_steps))
    return quick


def _carried(fit: Fit, old: Problem, new: Problem) -> Fit:
    return replace(fit, theta=new.parameters.carried(fit.theta, old.parameters))


def ambiguity(model: Model) -> list[Finding]:
    if not model.optima:
        return []
    named = [
        (f"k of {e.reaction.equation}", [o.k[i] for o in model.optima])
        for i, e in enumerate(model.estimates)
        if e.status == "ambiguous"
    ]
    named += [
        (p.name, [o.parameters[i] for o in model.optima])
        for i, p in enumerate(model.parameters)
        if p.status == "ambiguous"
    ]
    listed = "; ".join(
        f"{name} is {' or '.join(f'{x:.3g}' for x in values if x is not None)}" for name, values in named[:6]
    )
    message = f"{len(model.optima)} sets of values fit equally well, and the intervals span them all"
    return [Finding("ambiguous", f"{message}: {listed}.")]


def _strictly(shooting: Shooting, fit: Fit) -> tuple[Shooting, Fit]:
    """Errors must not bend a wrong model, and it can tell only those outliers that show without a model."""
    noise = shooting.noise
    strict = replace(noise, flaws=(), dropped=noise.dropped & (noise.samples.absurd | zigzags(noise)))
    return settle(*with_flaws(shooting.with_noise(strict), fit, NO_FLAWS))


def conclude(
    shooting: Shooting,
    fit: Fit,
    workers: Workers,
    equivalents: dict[int, tuple[str, ...]] | None = None,
    others: Sequence[Fit] = (),
    settled: bool = False,
    profile: bool = True,
) -> Outcome:
    """Polish a fit, learn its errors, judge it, and find its intervals.

    `others` are where other starts ended. If the errors are `settled`, they were learnt at this fit.
    """
    first = shooting.problem
    if settled:
        fit = shooting.refine(fit, Options(tolerance=1e-6))
    else:
        shooting, fit = settle(precisely(shooting), fit, by=0.01)
    verdict = judge(shooting, fit)
    if verdict.has("misfit", serious=True) and (
        any(shooting.problem.flaws) or np.any(shooting.noise.dropped)
    ):
        shooting, fit = _strictly(shooting, fit)
        strays = outlier_findings(shooting.noise, shooting.predicted(fit))
        verdict = verdict._replace(
            findings=(*(each for each in verdict.findings if each.kind != "outlier"), *strays)
        )
    elif verdict.has("runs", serious=True):
        shooting, fit = unexcused(shooting, fit)
    else:
        shooting, fit = with_doubts(shooting, fit)
    if profile and len(fit.rows) <= MAX_PROFILED_CONSTANTS:
        shooting, report, found = assess(
            shooting, fit, workers, [_carried(each, first, shooting.problem) for each in others]
        )
    else:
        report = Report(shooting.problem, fit)
        found = report.wald(Curvature.at(shooting, fit.point, shooting.evaluate(fit)))
    verdict = verdict if report.fit is fit else judge(*settle(shooting, report.fit))
    predicted = shooting.predicted(report.fit)
    model = report.model(shooting.noise, predicted, found, equivalents)
    noise = shooting.noise.summary(predicted, shooting.problem.flaws)
    return Outcome((model,), noise, (*verdict.findings, *ambiguity(model)), held_out=verdict.held_out)
