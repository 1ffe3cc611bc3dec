"""The errors of a model that may be only nearly right, under which rate laws and given mechanisms are ranked."""

from dataclasses import replace

import numpy as np

from crninfer.fitting.flaw_sizes import FlawModel, flaws_differ
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape, without_share
from crninfer.fitting.likelihood.outliers import find_outliers
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.problem.flaws import Flaws

LAW_FIT = Options(log_scale=True, iterations=25, tolerance=0.02)
_ALIKE = 0.015  # of a column's range: two laws that differ by less are the same to a chemist
_INEXACT_PACE = 0.1  # about how well published rate constants repeat
_LARGEST_FLAWS = Flaws(weighed=0.06, speed=0.15, delay=np.inf, gain=0.1, offset=0.08)
_A_RUN = 12.0  # independent values that a run is worth at most, where misfit outweighs noise
_FEWEST = 5.0  # independent values that a series is worth, however smooth its misfit


def _smoothness(noise: Noise, predicted: np.ndarray) -> float:
    """How many values make one independent one, from the correlation of neighbouring residuals.

    What a law leaves over is smooth, and more samples of the same run must not buy more parameters.
    """
    samples = noise.samples
    order = np.argsort(samples.series, kind="stable")
    z = (noise.standardised(predicted) / noise.multiplier(predicted)[samples.column] * np.sqrt(noise.counts))[
        order
    ]
    correlation = (z[1:] * z[:-1]) @ (np.diff(samples.series[order]) == 0) / max(z @ z, 1e-300)
    if correlation < 2.5 / np.sqrt(noise.n_values):  # as much as chance gives
        return 1.0
    length = len(z) / len(np.unique(samples.series))
    least = noise.n_values / len(samples.data.runs) / _A_RUN if correlation > 0.5 else 1.0
    return max(
        least, float(np.clip((1 + correlation) / max(1 - correlation, 1e-3), 1.0, max(length / _FEWEST, 1.0)))
    )


def _noise_at(noise: Noise, predicted: np.ndarray, shaped: bool) -> Noise:
    """Where the residuals are a smooth misfit, their size says nothing of the noise's shape, and there is a floor."""
    dropped = find_outliers(noise, predicted) if noise.robust else noise.dropped
    plain = replace(noise, dropped=dropped, temperature=1.0, resolution=RESOLUTION)
    if (temperature := _smoothness(plain, predicted)) == 1:
        return estimate_shape(plain, predicted) if shaped else plain
    return replace(without_share(plain), aliquot=0.0, temperature=temperature, resolution=_ALIKE)


def _at_least(flaws: Flaws, noise: Noise) -> Flaws:
    """A law that is only nearly right misjudges each run's pace a little, and a new run's too."""
    inexact = noise.temperature > 1 and noise.flaws and len(noise.samples.data.runs) > 1
    return flaws._replace(speed=max(flaws.speed, _INEXACT_PACE)) if inexact else flaws


def ordinary(flaws: Flaws) -> Flaws:
    """No larger than a laboratory's. Differences between runs are what orders are read from, and must count."""
    return Flaws(*map(min, flaws, _LARGEST_FLAWS))


def errors_at(shooting: Shooting, fit: Fit) -> tuple[Noise, Flaws]:
    """The errors of a law that may be only nearly right."""
    noise, flaws = shooting.noise, shooting.problem.flaws
    for count in range(4):  # the flaws come first, since a shape of the noise would hide them
        predicted, before = shooting.predicted(fit), noise
        shooting = shooting.with_noise(noise := _noise_at(noise, predicted, count > 0))
        learnt = (sizes := (model := FlawModel(shooting)).sizes(fit)).flaws if noise.flaws else flaws
        if flaws_differ(flaws, learnt := ordinary(_at_least(learnt, noise))):
            (shooting, fit), flaws = model.applied(sizes, learnt), learnt
        elif count and not noise_differs(before, noise, predicted):
            break
        fit = refit if (refit := shooting.refine(fit, LAW_FIT)).status != FAILED else fit
    return noise, flaws


def noise_differs(old: Noise, new: Noise, predicted: np.ndarray) -> bool:
    changed = np.any(old.dropped != new.dropped) or abs(np.log(old.temperature / new.temperature)) > 0.25
    return bool(changed) or differs(old, new, predicted, 0.15)
