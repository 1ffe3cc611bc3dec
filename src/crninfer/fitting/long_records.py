"""Fits that single shooting cannot make: large networks, and long or oscillating records."""

from dataclasses import replace

import numpy as np

from crninfer.data.roughness import looks_noisy
from crninfer.errors import ComputationError, roughly
from crninfer.fitting.assessment.adequacy import relative_misfit
from crninfer.fitting.assessment.curvature import Curvature, SparseCurvature
from crninfer.fitting.assessment.verdict import judge_curves
from crninfer.fitting.homeostasis import with_homeostasis
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape
from crninfer.fitting.models import Report
from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.optimisers.shrinkage import LogPrior
from crninfer.fitting.optimisers.starts import weak_estimate
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.segments import Path, Segments
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.steps import with_steps
from crninfer.fitting.residuals.weak import MAX_DENSE, MISFIT, WeakForm, is_whole
from crninfer.parallel import Workers
from crninfer.problem.problem import Problem
from crninfer.results.record import misfits

_DOUBT = 10.0  # noise in the measured curves biases the weak form, so its information counts for less
_MOST_DRIFT = 0.05  # of a species' scale: twice the misfit that is serious, since noise moves the gaps too
# Of a column's scale. The likelihood's own cap is lower, but it shapes only a prior, while this sd is held.
_ROUGHEST = 0.1
_WIDEST_GAP = 0.3  # in a logarithm: so loose that each segment first follows its own data
_NARROWEST_GAP = 1e-3  # or a third of the noise, if that is less, so that no misfit can hide in one
_SLOWEST = 1e-4  # of its natural size, from where a constant that started at zero can still grow
MAX_SEGMENTED = 1e9  # values × constants; past it the weak form stands alone


def segments_of(problem: Problem, noise: Noise, workers: Workers, step: float = 0.0) -> Segments:
    """Segments under the noise that the data's roughness suggests."""
    scale = problem.data.scale
    sd = np.maximum(np.fmin(problem.samples.roughness, _ROUGHEST * scale), RESOLUTION * scale)
    level = np.median(sd / scale)
    if noise.logarithmic:
        sd = 2 * sd / scale  # a typical value is half the largest
    if noise.model == "shared":
        sd = np.full(len(sd), np.sqrt(np.mean(sd**2)))
    shooting = Shooting(problem, noise, rtol=float(np.clip(level / 100, 1e-7, 1e-4)), max_steps=2_000)
    return Segments(shooting, workers, np.where(noise.known, 1.0, sd / noise.floor), step)


def _final_gap(segments: Segments) -> float:
    noise = segments.shooting.noise
    shares = segments.multiplier * noise.floor / (2.0 if noise.logarithmic else noise.samples.data.scale)
    return min(_NARROWEST_GAP, float(np.median(shares)) / 3)


def shoot(segments: Segments, start: Fit, prior: LogPrior, patience: int) -> Path:
    """Close the gaps from a start, with `patience` extra steps at the widest and at the narrowest."""
    start = replace(start, k=np.maximum(start.k, _SLOWEST * segments.shooting.problem.natural_k[start.rows]))
    final = _final_gap(segments)
    widths = np.geomspace(_WIDEST_GAP, final, 1 + round(np.log(_WIDEST_GAP / final) / np.log(4))).tolist()
    gaps = [_WIDEST_GAP] * (patience // 3) + widths[:-1] + [final] * patience
    nodes = segments.first_nodes(start, looks_noisy(segments.shooting.problem.data))
    return segments.close(start, nodes, gaps, prior)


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
        (starts[runs == r] + t0, path.nodes[runs == r]) for r, t0 in enumerate(problem.samples.start_times)
    )
    report = Report(problem, path.fit)
    model = report.model(noise, predicted, report.wald(curvature), equivalents, with_spread=False)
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
    size = segments.sizes(path.fit)
    information = segments.eliminate(path, gap, 1e-6)[0] / size / size[:, None]
    note = "The constants come from multiple shooting"
    note += (
        ", with a weak prior that keeps barely seen ones near others of their order."
        if prior.precision.any()
        else "."
    )
    curvature = Curvature(path.fit.point, information, noise.n_values, bool(noise.known.all()))
    outcome = describe(segments, path, curvature, note, None)
    drifts = segments.drift(path) > _MOST_DRIFT
    reason = "Its segments fit only because the gaps between them all lean one way" if drifts else None
    return replace(outcome, findings=judge_curves(noise, path.predicted, len(size), reason).findings)


def conclude_weak(
    weak: WeakForm,
    noise: Noise,
    fit: Fit,
    workers: Workers,
    equivalents: dict[int, tuple[str, ...]] | None = None,
    searched: bool = True,
) -> Outcome:
    """A weak-form fit as it stands, integrated over short segments to see that it follows the data.

    Whether homeostasis would mend a network that was `searched` for takes another search, so it is only suggested.
    """
    problem, segments = weak.problem, segments_of(weak.problem, noise, workers, weak.step)
    path = segments.at(fit, segments.first_nodes(fit, looks_noisy(problem.data)))
    outcome = describe(
        segments, path, weak_curvature(weak, fit), "The constants come from the weak form.", equivalents
    )
    misfit = np.median(relative_misfit(noise, path.predicted))
    if unused := [run.name for run, trace in zip(problem.data.runs, problem.traces) if not is_whole(*trace)]:
        note = f"The weak form needs every species, so these runs did not count: {', '.join(unused)}."
        outcome = replace(outcome, notes=(note, *outcome.notes))
    if weak.dispersion > MISFIT and misfit > 1e-3:
        reason = f"Its rate equations are {roughly(np.sqrt(weak.dispersion))} times further off than the noise explains"
        if searched and all(problem.network.reactions[row].reactants for row in fit.rows):
            reason += ". If species are supplied or drained, add --homeostasis"
        outcome = replace(
            outcome, findings=judge_curves(noise, path.predicted, len(fit.rows), reason).findings
        )
    return outcome


def weak_curvature(weak: WeakForm, fit: Fit) -> Curvature:
    if len(fit.rows) > MAX_DENSE:
        return SparseCurvature(fit.point, weak.sparse_information(fit.rows), weak.n_values)
    return Curvature(fit.point, weak.information(fit), weak.n_values)


def _shared_out(weak: WeakForm, fit: Fit, prior: LogPrior) -> Fit:
    """Even clean data fix only the sum or the difference of twins. The prior picks among those equal fits."""
    twins = np.flatnonzero(weak.basis.overlapping(fit.rows) & (prior.precision > 0))
    if not 0 < len(twins) <= MAX_DENSE:
        return fit
    k, information = fit.k.copy(), weak.sparse_information(fit.rows[twins]).toarray()
    k[twins] = prior.part(twins).shrink(k[twins], information, tolerance=1e-6)
    return replace(fit, k=k)


def _fits_if_open(problem: Problem, noise: Noise, workers: Workers) -> bool:
    """Whether a mechanism that lacks homeostasis would fit with it."""
    network = with_homeostasis(problem.network, ())
    if len(network) == len(problem.network):
        return False
    try:
        weak = WeakForm.alone(problem.with_network(network, problem.flaws), noise)
        return weak is not None and not misfits(_fit_large(weak, noise, workers).findings)
    except ComputationError:
        return False


def fit_large(weak: WeakForm, noise: Noise, workers: Workers) -> Outcome:
    """The given mechanism's fit. If it misses only for want of homeostasis, the finding says so."""
    outcome = _fit_large(weak, noise, workers)
    if not (misfits(outcome.findings) and _fits_if_open(weak.problem, noise, workers)):
        return outcome
    cause = (
        " The mechanism does fit once its species are also supplied and drained, which --homeostasis adds."
    )
    findings = (replace(f, message=f.message + cause) if f.kind == "misfit" else f for f in outcome.findings)
    return replace(outcome, findings=tuple(findings))


def _fit_large(weak: WeakForm, noise: Noise, workers: Workers) -> Outcome:
    """The weak form, which is exact enough for clean data, and then multiple shooting for noisy data."""
    problem = weak.problem
    weak, fit = weak_estimate(weak, np.flatnonzero(~problem.fixed))
    affordable = len(fit.rows) <= MAX_DENSE and len(fit.rows) * problem.data.n_values <= MAX_SEGMENTED
    clean = np.median(problem.samples.roughness / problem.data.scale) < 1e-4 and weak.dispersion < 3
    prior = LogPrior.learnt(problem, fit)
    if clean or not affordable:
        outcome = conclude_weak(weak, noise, _shared_out(weak, fit, prior), workers, searched=False)
    else:
        segments, floor = (
            segments_of(problem, noise, workers, weak.step),
            _SLOWEST * problem.natural_k[fit.rows],
        )
        start = replace(fit, k=prior.shrink(np.maximum(fit.k, floor), weak.information(fit) / _DOUBT))
        outcome = conclude_segments(segments, shoot(segments, start, prior, patience=5), prior)
    return with_steps(outcome, weak.step)
