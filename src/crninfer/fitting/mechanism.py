"""Maximum likelihood for a given mechanism."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.assessment.adequacy import relative_misfit
from crninfer.fitting.conclusion import MAX_PROFILED_CONSTANTS, conclude, precisely
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.long_records import conclude_segments, fit_large, segments_of, shoot
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start, slowed_until_stable
from crninfer.fitting.outcome import Outcome, start_record
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import MAX_SHOOTING_SIZE, Shooting
from crninfer.fitting.residuals.weak import WeakForm, is_whole
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.results.record import misfits

DEFAULT_STARTS = 24
_MOST_STARTS = 96  # by default; they miss an optimum that draws 5% of starts once in a hundred fits
MAX_CONSTANTS = 10_000
_LARGE = 2_000  # species × constants, past which many starts of single shooting cost too much
_ROUGH = 1e-4  # the integrator's tolerance for finding an optimum
_ARRIVED, _NEAR = 0.1, 0.01  # in deviance, and as a share of each unknown: then two starts have one optimum
_SAME = 1.0  # in deviance; two ends this close fit equally well, wherever they lie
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


def _confirmed(shooting: Shooting, starts: Sequence[Fit], fits: Sequence[Fit]) -> list[Fit]:
    """Near a blow-up, a rough integration can find an optimum that a precise one cannot reach.

    Such a start is run again precisely, for as long as it is the best.
    """
    precise, found = precisely(shooting), list(fits)
    for i in np.argsort([fit.deviance for fit in fits], kind="stable").tolist():
        if min(fit.deviance for fit in found) < found[i].deviance or found[i].status == FAILED:
            break
        if np.isfinite(precise.measure(found[i]).deviance):
            break
        found[i] = descend(precise, starts[i])
    return found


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


def _is_traced(shooting: Shooting) -> bool:
    """Whether every curve is measured densely. The weak form then has one optimum, near the likelihood's."""
    problem, noise = shooting.problem, shooting.noise
    return all(is_whole(*each) for each in problem.traces) and WeakForm.alone(problem, noise) is not None


def _is_lone(fits: Sequence[Fit]) -> bool:
    """Whether only one start found the best optimum, so that a better one may well have been missed."""
    deviances = np.array([fit.deviance for fit in fits])
    return np.count_nonzero(deviances < deviances.min() + _SAME) == 1


def _from_many_starts(
    shooting: Shooting, rows: np.ndarray, count: int, n_starts: int | None, seed: int, workers: Workers
) -> tuple[list[Fit], list[Fit]]:
    """The starts, and the ends of those that were run. `count` is the number of constants."""
    problem, starts = shooting.problem, informed_starts(shooting.problem, rows)

    def draw(total: int) -> None:
        starts.extend([random_start(problem, rows, generator(seed, i)) for i in range(len(starts), total)])

    draw(wanted := n_starts or DEFAULT_STARTS)
    fits = [first := descend(shooting, starts[0])]
    if not n_starts and count > MAX_PROFILED_CONSTANTS and first.status != FAILED and _is_traced(shooting):
        wanted = 1  # if that is poor, multiple shooting follows
    while True:
        fits += workers.map(partial(descend, shooting, known=first), starts[len(fits) : wanted], "Fitting")
        if n_starts or wanted >= _MOST_STARTS or not _is_lone(fits) or _is_traced(shooting):
            return starts, _confirmed(shooting, starts, fits)
        draw(wanted := wanted + DEFAULT_STARTS)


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
    starts, fits = _from_many_starts(shooting, rows, count, n_starts, seed, workers)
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
            missed = outcome and misfits(outcome.findings)
            outcome = None if missed and best.status != FAILED else outcome
    if outcome is None and best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated: the mechanism blows up.")
    given = np.where(problem.fixed, problem.table.k, 0.0)
    records = (
        start_record(i, fit, given + fit.dense(len(given)), fit.deviance / 2) for i, fit in enumerate(fits)
    )
    outcome = outcome or conclude(shooting, best, workers, others=rivals_among(fits))
    return replace(outcome, starts=tuple(records))
