"""From a numerical fit to the Model that a result holds."""

from collections.abc import Mapping, Sequence

import numpy as np

from crninfer.fitting.assessment.intervals import Curvature, Interval
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.residuals.residual import Fit
from crninfer.results.record import Estimate, Model, Status


def curvature_of(noise: Noise, fit: Fit, information: np.ndarray) -> Curvature:
    return Curvature(fit.k, information, noise.n_values, bool(noise.known.all()))


def _spread(noise: Noise, curvature: Curvature, places: np.ndarray, count: int) -> np.ndarray:
    """The curvature's shifts, laid out as the model's constants and then all its initial values."""
    problem, shifts = noise.problem, curvature.spread
    spread = np.zeros((len(shifts), count + problem.initial.values.size))
    spread[:, places] = shifts[:, : len(places)]
    free = shifts[:, len(places) + problem.observation.n_scales :]
    spread[:, count + np.flatnonzero(problem.initial.free)] = free
    return spread


def model_of(
    noise: Noise,
    fit: Fit,
    predicted: np.ndarray,
    curvature: Curvature,
    intervals: Sequence[Interval] | None = None,
    equivalents: Mapping[int, tuple[str, ...]] | None = None,
    with_spread: bool = True,
) -> Model:
    """The fit's reactions and the fixed ones, in the order of the problem's network."""
    problem, groups = noise.problem, curvature.inseparable()
    reactions, grouped = problem.network.reactions, {index for group in groups for index in group}
    estimates = {
        row: Estimate(reactions[row], reactions[row].k, reactions[row].k, "fixed")
        for row in np.flatnonzero(problem.fixed).tolist()
    }
    bounds = curvature.wald() if intervals is None else intervals
    for index, (row, k, (low, high)) in enumerate(zip(fit.rows.tolist(), fit.k, bounds)):
        status: Status = (
            "inseparable" if index in grouped else "unbounded" if None in (low, high) else "estimated"
        )
        estimates[row] = Estimate(
            reactions[row].with_k(k), low, high, status, (equivalents or {}).get(row, ())
        )
    order = sorted(estimates)
    places = np.searchsorted(order, fit.rows)
    return Model(
        estimates=tuple(estimates[row] for row in order),
        initial=problem.initial_state(fit.nuisance),
        observation=problem.observation.matrix(fit.nuisance[: problem.observation.n_scales]),
        sse=float(np.sum((noise.standardised(predicted) * noise.sd) ** 2)),
        log_likelihood=noise.log_likelihood(predicted),
        inseparable=tuple(tuple(places[list(group)].tolist()) for group in groups),
        spread=_spread(noise, curvature, places, len(order)) if with_spread else None,
    )
