"""Maximum likelihood for a given mechanism."""

from dataclasses import dataclass, replace

import numpy as np

from crninfer.errors import ComputationError
from crninfer.fitting.adequacy import lack_of_fit
from crninfer.fitting.intervals import profile_intervals
from crninfer.fitting.levenberg import FAILED, Options
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.noise import Noise
from crninfer.fitting.noise_shape import differs, estimate_shape
from crninfer.fitting.residual import Fit
from crninfer.fitting.runs import MARGIN, separate_runs
from crninfer.fitting.shooting import Shooting
from crninfer.fitting.starts import generator, informed_starts, random_start
from crninfer.parallel import Workers
from crninfer.results.record import Inclusion, Model, NoiseEstimate, Start

DEFAULT_STARTS = 24
_MAX_PROFILED = 40  # constants


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method found; with the data and the settings, it makes a Record."""

    networks: tuple[Model, ...]
    noise: NoiseEstimate
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    starts: tuple[Start, ...] = ()
    reactions: tuple[Inclusion, ...] | None = None  # by default those of the best network, with no probability
    timed_out: bool = False


def start_record(index: int, fit: Fit, k: np.ndarray, objective: float) -> Start:
    status = ("converged", "stopped", "failed")[fit.status]
    value = None if fit.status == FAILED else float(objective)
    return Start(index, status, value, fit.iterations, tuple(k.tolist()))  # type: ignore[arg-type]


def descend(shooting: Shooting, start: Fit, patience: int = 60) -> Fit:
    """Cross the decades in ln k, then finish in k, where a constant can reach zero."""
    for _ in range(4):  # a start that blows up is slowed until it does not
        rough = shooting.refine(start, Options(log_scale=True, iterations=patience, tolerance=1e-2))
        if rough.status != FAILED:
            fit = shooting.refine(rough, Options(iterations=patience, tolerance=1e-3))
            return replace(fit, iterations=fit.iterations + rough.iterations)
        start = replace(start, k=start.k / 5)
    return rough


def settle(shooting: Shooting, fit: Fit, try_share: bool = False) -> tuple[Shooting, Fit]:
    """Alternate between the constants and the shape of the noise until neither moves."""
    for _ in range(8):
        fit = shooting.refine(fit, Options(iterations=200, tolerance=1e-9))
        if fit.status == FAILED:
            raise ComputationError("The fitted model could not be integrated accurately.")
        predicted = shooting.evaluate(fit, derivatives=False).predicted
        old, shooting = shooting.noise, shooting.with_noise(estimate_shape(shooting.noise, predicted, try_share))
        if not differs(old, shooting.noise, predicted):
            break
    return shooting, shooting.refine(fit, Options(iterations=200, tolerance=1e-9))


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
    intervals = profile_intervals(shooting, fit, curvature, workers) if len(fit.rows) <= _MAX_PROFILED else None
    model = model_of(shooting.noise, fit, found.predicted, curvature, intervals, equivalents)
    return Outcome((model,), shooting.noise.summary(found.predicted), problems_of(shooting, fit, found.predicted))


def fit_mechanism(noise: Noise, n_starts: int | None, seed: int, workers: Workers) -> Outcome:
    problem = noise.problem
    rows, shooting = np.flatnonzero(~problem.fixed), Shooting(problem, noise, rtol=1e-5)
    starts = informed_starts(problem, rows)
    count = n_starts or DEFAULT_STARTS
    starts += [random_start(problem, rows, generator(seed, i)) for i in range(len(starts), count)]
    fits = workers.map(lambda start: descend(shooting, start), starts[:count], "Fitting")
    best = min(fits, key=lambda fit: fit.deviance)
    if best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated: the mechanism blows up.")
    given = np.where(problem.fixed, problem.network.table.k, 0.0)
    records = (start_record(i, fit, given + fit.dense(len(given)), fit.deviance / 2) for i, fit in enumerate(fits))
    return replace(conclude(shooting, best, workers), starts=tuple(records))
