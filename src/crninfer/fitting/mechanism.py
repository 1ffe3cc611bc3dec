"""Maximum likelihood for a given mechanism."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.assessment.adequacy import relative_misfit
from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.findings import outlier_findings
from crninfer.fitting.assessment.intervals import Intervals, profile_intervals
from crninfer.fitting.assessment.verdict import judge, unexcused
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.likelihood.outliers import zigzags
from crninfer.fitting.long_records import conclude_segments, fit_large, segments_of, shoot
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start, slowed_until_stable
from crninfer.fitting.outcome import Outcome, start_record
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import MAX_SHOOTING_SIZE, Shooting
from crninfer.fitting.residuals.weak import WeakForm, is_whole
from crninfer.fitting.settling import settle, with_doubts, with_flaws
from crninfer.parallel import Workers
from crninfer.problem.flaws import NO_FLAWS
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding, Model

DEFAULT_STARTS = 24
MAX_CONSTANTS = 10_000
_LARGE = 2_000  # species × constants, past which many starts of single shooting cost too much
MAX_PROFILED_CONSTANTS = 40  # past this, a profile's many refits would take minutes
_PROFILE_STEPS = 3_000, 12_000, 48_000
_RESTARTS = 8  # from better optima that the profiles turn up
_ROUGH, _PRECISE = 1e-4, 1e-8  # the integrator's tolerances: for finding an optimum, and for what is reported
_ARRIVED, _NEAR = 0.1, 0.01  # in deviance, and as a share of each unknown: then two starts have one optimum
_RIVAL = 15.0  # in deviance; a start that ends further behind will not catch up once the noise is learnt


def descend(shooting: Shooting, start: Fit, patience: int = 60, known: Fit | None = None) -> Fit:
    """Cross the decades in ln k, then finish in k, where a constant can reach zero.

    One that arrives at a `known` optimum ends there.
    """
    options = Options(log_scale=True, iterations=patience, tolerance=1e-2)
    rough = slowed_until_stable(shooting.problem, lambda fit: shooting.refine(fit, options), start)
    if rough.status == FAILED:
        return rough
    if (
        known
        and abs(rough.deviance - known.deviance) < _ARRIVED
        and (np.abs(rough.point - known.point) <= _NEAR * np.abs(known.point)).all()
    ):
        return replace(known, iterations=rough.iterations)
    fit = shooting.refine(rough, Options(iterations=patience, tolerance=1e-3))
    return replace(fit, iterations=fit.iterations + rough.iterations)


def _precise(shooting: Shooting) -> Shooting:
    return replace(shooting, rtol=_PRECISE, max_steps=200_000)


def _confirmed(shooting: Shooting, starts: Sequence[Fit], fits: Sequence[Fit]) -> list[Fit]:
    """Near a blow-up, a rough integration can find an optimum that a precise one cannot reach.

    Such a start is run again precisely, for as long as it is the best.
    """
    precise, found = _precise(shooting), list(fits)
    for i in np.argsort([fit.deviance for fit in fits], kind="stable").tolist():
        if min(fit.deviance for fit in found) < found[i].deviance or found[i].status == FAILED:
            break
        if np.isfinite(precise.measure(found[i]).deviance):
            break
        found[i] = descend(precise, starts[i])
    return found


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
        shooting, fit = settle(_precise(shooting), fit, by=0.01)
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


def rivals_among(fits: Sequence[Fit]) -> list[Fit]:
    """Those after the best that may yet catch up with it, best first."""
    best, *others = sorted(
        {fit.point.tobytes(): fit for fit in fits if fit.status != FAILED}.values(),
        key=lambda fit: fit.deviance,
    )
    return [fit for fit in others if fit.deviance < best.deviance + _RIVAL]


def _misfit_of(shooting: Shooting, fit: Fit) -> np.ndarray:
    if fit.status == FAILED:
        return np.full(len(shooting.problem.data.columns), np.inf)
    return relative_misfit(shooting.noise, shooting.predicted(fit))


def is_poor(shooting: Shooting, fit: Fit) -> bool:
    """Whether a record with many samples is missed by much more than its roughness, so that segments may help."""
    problem = shooting.problem
    if (
        max(len(times) for times, _ in problem.traces) < 20
        or problem.observation.periods.any()
        or problem.breaks
    ):
        return False
    return bool(
        (_misfit_of(shooting, fit) > np.fmax(2 * problem.samples.roughness / problem.data.scale, 0.05)).any()
    )


def _is_traced(problem: Problem, noise: Noise) -> bool:
    """Whether every curve is measured densely. The weak form then has one optimum, near the likelihood's."""
    return all(is_whole(*each) for each in problem.traces) and WeakForm.alone(problem, noise) is not None


def fit_mechanism(
    problem: Problem, noise: Noise, n_starts: int | None, seed: int, workers: Workers
) -> Outcome:
    """Single shooting from many starts; the weak form and multiple shooting where that is too slow or fails."""
    rows, shooting = np.flatnonzero(~problem.fixed), Shooting(problem, noise, rtol=_ROUGH)
    count = len(rows) + int(problem.parameters.having("rate")[: problem.parameters.n_shared].sum())
    too_big = (count + len(problem.scale)) * problem.data.n_values > MAX_SHOOTING_SIZE
    if count > MAX_CONSTANTS:
        raise InputError(f"The mechanism has {count:,} constants to fit, and the limit is {MAX_CONSTANTS:,}.")
    if (too_big or count * len(problem.scale) > _LARGE) and (weak := WeakForm.alone(problem, noise)):
        return fit_large(weak, noise, workers)
    if too_big:
        raise InputError(
            f"With unmeasured species, short runs or fitted laws, the limit is {MAX_SHOOTING_SIZE:,} values × unknowns."
        )
    starts, wanted = informed_starts(problem, rows), n_starts or DEFAULT_STARTS
    starts += [random_start(problem, rows, generator(seed, i)) for i in range(len(starts), wanted)]
    first = descend(shooting, starts[0])
    if (
        not n_starts
        and count > MAX_PROFILED_CONSTANTS
        and first.status != FAILED
        and _is_traced(problem, noise)
    ):
        wanted = 1  # if that is poor, multiple shooting follows
    fits = [
        first,
        *workers.map(lambda start: descend(shooting, start, known=first), starts[1:wanted], "Fitting"),
    ]
    fits = _confirmed(shooting, starts, fits)
    best, outcome = min(fits, key=lambda fit: fit.deviance), None
    if count and is_poor(shooting, best):
        segments, flat = segments_of(problem, noise, Workers()), LogPrior.flat(len(rows))
        seeds = [*starts[:6], best]
        paths = workers.map(lambda start: shoot(segments, start, flat, 15), seeds, "Multiple shooting")
        fits += workers.map(lambda path: descend(shooting, path.fit), paths)
        best = min(fits, key=lambda fit: fit.deviance)
        closest = min(paths, key=lambda path: segments.merit(path, 1e-3, flat))
        # Under chaos the segments can fit where no single trajectory does. Of a run's own, they fit only starts.
        only_starts = problem.parameters.having("estimate")[problem.parameters.n_shared :].all()
        if closest.fit.status != FAILED and only_starts:
            closer = 3 * relative_misfit(noise, closest.predicted).sum() < _misfit_of(shooting, best).sum()
            outcome = conclude_segments(segments, closest, flat) if closer else None
            missed = outcome and any(finding.kind == "misfit" for finding in outcome.findings)
            outcome = None if missed and best.status != FAILED else outcome
    if outcome is None and best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated: the mechanism blows up.")
    given = np.where(problem.fixed, problem.table.k, 0.0)
    records = (
        start_record(i, fit, given + fit.dense(len(given)), fit.deviance / 2) for i, fit in enumerate(fits)
    )
    outcome = outcome or conclude(shooting, best, workers, others=rivals_among(fits))
    return replace(outcome, starts=tuple(records))
