"""Fits that single shooting cannot make: large networks, and long or oscillating records."""

from dataclasses import replace

import numpy as np

from crninfer.data.roughness import looks_noisy
from crninfer.errors import ComputationError
from crninfer.fitting.assessment.adequacy import lack_of_fit, relative_misfit
from crninfer.fitting.assessment.intervals import Curvature, SparseCurvature
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape
from crninfer.fitting.models import curvature_of, model_of
from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import weak_start
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.segments import Path, Segments
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import MAX_DENSE, MISFIT, WeakForm, is_whole
from crninfer.parallel import Workers

_DOUBT = 10.0  # noise in the measured curves biases the weak form, so its information counts for less
_MOST_DRIFT = 0.05
MAX_SEGMENTED = 1e9  # values × constants; past it the weak form stands alone


def segments_of(noise: Noise, workers: Workers) -> Segments:
    """Segments under the noise that the data's roughness suggests."""
    problem = noise.problem
    sd = np.maximum(np.fmin(problem.roughness, 0.1 * problem.data.scale), RESOLUTION * problem.data.scale)
    level = np.median(sd / problem.data.scale)
    if noise.model == "shared":
        sd = np.full(len(sd), np.sqrt(np.mean(sd**2)))
    shooting = Shooting(problem, noise, rtol=float(np.clip(level / 100, 1e-7, 1e-4)), max_steps=2_000)
    return Segments(shooting, workers, np.where(noise.known, 1.0, sd / noise.floor))


def _final_gap(segments: Segments) -> float:
    noise = segments.shooting.noise
    return float(min(1e-3, np.median(segments.multiplier * noise.floor / noise.problem.data.scale) / 3))


def shoot(segments: Segments, start: Fit, prior: LogPrior, patience: int) -> Path:
    """Close the gaps from a start, with `patience` extra steps at the widest and at the narrowest."""
    start = replace(start, k=np.maximum(start.k, 1e-4 * segments.shooting.problem.natural_k[start.rows]))
    final = _final_gap(segments)
    widths = np.geomspace(0.3, final, 1 + round(np.log(0.3 / final) / np.log(4))).tolist()
    nodes = segments.first_nodes(start, looks_noisy(segments.shooting.problem.data))
    return segments.close(start, nodes, [0.3] * (patience // 3) + widths[:-1] + [final] * patience, prior)


def describe(
    segments: Segments,
    path: Path,
    curvature: Curvature,
    note: str,
    equivalents: dict[int, tuple[str, ...]] | None,
) -> Outcome:
    noise, problem, predicted = segments.shooting.noise, segments.shooting.problem, path.predicted
    if path.fit.deviance == np.inf:
        raise ComputationError("The fitted model blows up, even over short segments of the record.")
    runs, starts = np.array([(part.run, part.start) for part in segments.parts]).T
    pieces = tuple(
        (starts[runs == r] + t0, path.nodes[runs == r]) for r, t0 in enumerate(problem.initial.times)
    )
    model = model_of(noise, path.fit, predicted, curvature, equivalents=equivalents, with_spread=False)
    notes = (note, f"Trajectories and residuals restart at each of {len(starts):,} segments.")
    return Outcome((replace(model, segments=pieces),), noise.summary(predicted), notes=notes)


def conclude_segments(segments: Segments, path: Path, prior: LogPrior) -> Outcome:
    """Learn the noise from a closed path, and find the intervals and whether the model is adequate."""
    gap, old = _final_gap(segments), segments.shooting.noise
    if path.fit.status == FAILED:
        raise ComputationError("The mechanism blows up, even over short segments of the record.")
    noise = estimate_shape(old, path.predicted)
    multiplier = noise.multiplier(path.predicted)
    stale = (
        differs(old, noise, path.predicted) or np.abs(np.log(multiplier / segments.multiplier)).mean() > 0.1
    )
    segments = replace(segments, shooting=segments.shooting.with_noise(noise), multiplier=multiplier)
    if stale:
        path = segments.close(path.fit, path.nodes, [gap] * 3, prior)
    k = path.fit.k
    size = np.append(k, np.abs(path.fit.nuisance[: noise.problem.observation.n_scales]))
    information = segments.eliminate(path, gap, 1e-6)[0] / size / size[:, None]
    note = "The constants come from multiple shooting"
    note += (
        ", with a weak prior that keeps barely seen ones near others of their order."
        if prior.precision.any()
        else "."
    )
    outcome = describe(segments, path, curvature_of(noise, path.fit, information), note, None)
    reason = lack_of_fit(noise, path.predicted, len(k))
    if reason is None and segments.drift(path) > _MOST_DRIFT:
        reason = "its segments fit only because the gaps between them all lean one way"
    return replace(outcome, problems=(f"The mechanism does not fit the data: {reason}.",) if reason else ())


def conclude_weak(
    weak: WeakForm,
    noise: Noise,
    fit: Fit,
    workers: Workers,
    equivalents: dict[int, tuple[str, ...]] | None = None,
) -> Outcome:
    """A weak-form fit as it stands, integrated over short segments to see that it follows the data."""
    segments = segments_of(noise, workers)
    path = segments.at(fit, segments.first_nodes(fit, looks_noisy(noise.problem.data)))
    outcome = describe(
        segments, path, weak_curvature(weak, fit), "The constants come from the weak form.", equivalents
    )
    misfit = np.median(relative_misfit(noise.problem, path.predicted))
    if unused := [
        run.name for run, trace in zip(noise.problem.data.runs, noise.problem.traces) if not is_whole(*trace)
    ]:
        note = f"The weak form needs every species, so these runs did not count: {', '.join(unused)}."
        outcome = replace(outcome, notes=(note, *outcome.notes))
    if weak.dispersion > MISFIT and misfit > 1e-3:
        reason = (
            f"its rate equations are {np.sqrt(weak.dispersion):.2g} times further off than the noise explains"
        )
        hint = "If species are supplied or drained, add --homeostasis."
        outcome = replace(outcome, problems=(f"The network does not fit the data: {reason}. {hint}",))
    return outcome


def weak_curvature(weak: WeakForm, fit: Fit) -> Curvature:
    if len(fit.rows) > MAX_DENSE:
        return SparseCurvature(fit.k, weak.sparse_information(fit.rows), weak.n_values)
    return Curvature(fit.k, weak.information(fit), weak.n_values)


def fit_large(weak: WeakForm, noise: Noise, workers: Workers) -> Outcome:
    """The weak form, which is exact enough for clean data, and then multiple shooting for noisy data."""
    problem = noise.problem
    weak, fit = weak_start(weak, np.flatnonzero(~problem.fixed))
    affordable = len(fit.rows) <= MAX_DENSE and len(fit.rows) * problem.data.n_values <= MAX_SEGMENTED
    clean = np.median(problem.roughness / problem.data.scale) < 1e-4 and weak.dispersion < 3
    if clean or not affordable:
        return conclude_weak(weak, noise, fit, workers)
    prior, segments = LogPrior.learnt(problem, fit), segments_of(noise, workers)
    floor = 1e-4 * problem.natural_k[fit.rows]
    start = replace(fit, k=prior.pull_in(np.maximum(fit.k, floor), weak.information(fit) / _DOUBT))
    return conclude_segments(segments, shoot(segments, start, prior, patience=5), prior)
