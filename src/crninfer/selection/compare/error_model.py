"""The errors under which all models are ranked, learnt from one of them."""

from dataclasses import replace

import numpy as np

from crninfer.fitting.assessment.adequacy import lack_of_fit
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.settling import settle
from crninfer.problem.flaws import Flaws
from crninfer.selection.inexact import errors_at, ordinary

_FREEDOM = 3  # the fewest values beyond the unknowns whose residuals say something of the noise


def with_prior_at(shooting: Shooting, fit: Fit) -> Noise:
    """The noise's prior is the data's roughness, but between a few samples that is mostly curvature.

    It would blur the models' differences, so the residuals of a close fit take its place.
    """
    noise = shooting.noise
    if (freedom := noise.n_values - len(fit.point)) < _FREEDOM:
        return noise
    squares, counts = (
        np.bincount(noise.samples.column, noise.counts * each, len(noise.prior))
        for each in (noise.standardised(shooting.predicted(fit)) ** 2, 1.0)
    )
    sd = np.sqrt(squares / np.maximum(counts, 1) * noise.n_values / freedom)
    return replace(noise, prior=np.minimum(noise.prior, sd))


def shared_errors(shooting: Shooting, fit: Fit) -> tuple[Noise, Flaws]:
    """As `fit` learns them. But a smooth misfit is a few errors, not many, and must not make a ranking sure."""
    learnt, settled = settle(shooting, fit, tolerance=1e-2)
    noise = learnt.noise
    if noise.may_correlate and lack_of_fit(noise, learnt.predicted(settled), len(settled.point)):
        return errors_at(shooting.with_noise(replace(shooting.noise, may_correlate=False)), fit)
    return noise, ordinary(learnt.problem.flaws)
