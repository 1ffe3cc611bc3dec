"""Maximum likelihood for a given mechanism."""

from dataclasses import replace

import numpy as np

from crninfer.errors import ComputationError, InputError
from crninfer.fitting.assessment.adequacy import lack_of_fit, relative_misfit
from crninfer.fitting.assessment.intervals import profile_intervals
from crninfer.fitting.assessment.runs import MARGIN, separate_runs
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape
from crninfer.fitting.long_records import conclude_segments, fit_large, segments_of, shoot
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start, slowed_until_stable
from crninfer.fitting.outcome import Outcome, start_record
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import MAX_SHOOTING_SIZE, Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.parallel import Workers

DEFAULT_STARTS = 24
MAX_CONSTANTS = 10_000
MAX_PROFILED = 40  # constants
_LARGE = 2_000  # species × constants, past which many starts of single shooting cost too much


def descend(shooting: Shooting, start: Fit, patience: int = 60) -> Fit:
    """Cross the decades in ln k, then finish in k, where a constant can reach zero."""
    options = Options(log_scale=True, iterations=patience, tolerance=1e-2)
    rough = slowed_until_stable(lambda fit: shooting.refine(fit, options), start)
    if rough.status == FAILED:
        return rough
    fit = shooting.refine(rough, Options(iterations=patience, tolerance=1e-3))
    return replace(fit, iterations=fit.iterations + rough.iterations)


def settle(
    shooting: Shooting, fit: Fit, try_share: bool = False, tolerance: float = 1e-9
) -> tuple[Shooting, Fit]:
    """Alternate between the constants and the shape of the noise until neither moves."""
    options = Options(iterations=200, tolerance=tolerance)
    for _ in range(8):
        fit = shooting.refine(fit, options)
        if fit.status == FAILED:
            raise ComputationError("The fitted model could not be integrated accurately.")
        predicted = shooting.evaluate(fit, derivatives=False).predicted
        old = shooting.noise
        shooting = shooting.with_noise(estimate_shape(old, predicted, try_share))
        if not differs(old, shooting.noise, predicted):
            break
    return shooting, shooting.refine(fit, options)


def problems_of(shooting: Shooting, fit: Fit, predicted: np.ndarray) -> tuple[str, ...]:
    reason = lack_of_fit(shooting.noise, predicted, len(fit.rows) + len(fit.nuisance))
    problems = [f"The mechanism does not fit the data: {reason}."] if reason else []
    if len(shooting.problem.data.runs) > 1 and len(fit.rows):
        runs = separate_runs(shooting, fit, white=reason is not None)
        if runs.score(fit) < runs.shared(fit) - MARGIN:
            problems.insert(0, runs.describe(fit))
    return tuple(problems)


def conclude(
    shooting: Shooting, fit: Fit, workers: Workers, equivalents: dict[int, tuple[str, ...]] | None = None
) -> Outcome:
    """Polish a fit, and find its intervals and whether it is adequate."""
    shooting, fit = settle(replace(shooting, rtol=1e-8, max_steps=200_000), fit)
    found = shooting.evaluate(fit)
    curvature = curvature_of(shooting.noise, fit, found.hessian)
    intervals = (
        profile_intervals(shooting, fit, curvature, workers) if len(fit.rows) <= MAX_PROFILED else None
    )
    model = model_of(shooting.noise, fit, found.predicted, curvature, intervals, equivalents)
    return Outcome(
        (model,), shooting.noise.summary(found.predicted), problems_of(shooting, fit, found.predicted)
    )


def _misfit_of(shooting: Shooting, fit: Fit) -> np.ndarray:
    if fit.status == FAILED:
        return np.full(len(shooting.problem.data.columns), np.inf)
    return relative_misfit(shooting.problem, shooting.evaluate(fit, derivatives=False).predicted)


def is_poor(shooting: Shooting, fit: Fit) -> bool:
    """Whether a record with many samples is missed by much more than its roughness."""
    problem = shooting.problem
    if max(len(times) for times, _ in problem.traces) < 20:
        return False
    return bool((_misfit_of(shooting, fit) > np.fmax(2 * problem.roughness / problem.data.scale, 0.05)).any())


def fit_mechanism(noise: Noise, n_starts: int | None, seed: int, workers: Workers) -> Outcome:
    """Single shooting from many starts; the weak form and multiple shooting where that is too slow or fails."""
    problem = noise.problem
    rows, shooting = np.flatnonzero(~problem.fixed), Shooting(problem, noise, rtol=1e-4)
    too_big = (len(rows) + len(problem.scale)) * problem.data.n_values > MAX_SHOOTING_SIZE
    if len(rows) > MAX_CONSTANTS:
        raise InputError(
            f"The mechanism has {len(rows):,} constants to fit, and the limit is {MAX_CONSTANTS:,}."
        )
    if (too_big or len(rows) * len(problem.scale) > _LARGE) and (weak := WeakForm.alone(noise)):
        return fit_large(weak, noise, workers)
    if too_big:
        raise InputError(
            f"With unmeasured species or short runs, the limit is {MAX_SHOOTING_SIZE:,} values × unknowns."
        )
    starts, count = informed_starts(problem, rows), n_starts or DEFAULT_STARTS
    starts += [random_start(problem, rows, generator(seed, i)) for i in range(len(starts), count)]
    fits = workers.map(lambda start: descend(shooting, start), starts[:count], "Fitting")
    best, outcome = min(fits, key=lambda fit: fit.deviance), None
    if len(rows) and is_poor(shooting, best):
        segments, flat = segments_of(noise, Workers()), LogPrior.flat(len(rows))
        seeds = [*starts[:6], best]
        paths = workers.map(lambda start: shoot(segments, start, flat, 15), seeds, "Multiple shooting")
        fits += workers.map(lambda path: descend(shooting, path.fit), paths)
        best = min(fits, key=lambda fit: fit.deviance)
        closest = min(paths, key=lambda path: segments.merit(path, 1e-3, flat))
        if closest.fit.status != FAILED:  # under chaos the segments can fit where no single trajectory does
            closer = 3 * relative_misfit(problem, closest.predicted).sum() < _misfit_of(shooting, best).sum()
            outcome = conclude_segments(segments, closest, flat) if closer else None
            outcome = None if outcome and outcome.problems and best.status != FAILED else outcome
    if outcome is None and best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated: the mechanism blows up.")
    given = np.where(problem.fixed, problem.network.table.k, 0.0)
    records = (
        start_record(i, fit, given + fit.dense(len(given)), fit.deviance / 2) for i, fit in enumerate(fits)
    )
    return replace(outcome or conclude(shooting, best, workers), starts=tuple(records))
