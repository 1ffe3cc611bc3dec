"""Alternate between a fit and its errors until neither moves."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from crninfer.errors import ComputationError
from crninfer.fitting.flaw_sizes import FlawModel, flaws_differ
from crninfer.fitting.likelihood.noise_shape import differs, estimate_shape
from crninfer.fitting.likelihood.outliers import find_outliers
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.problem.flaws import Flaws

_ROUNDS = 14
# The power of Student's widening that is left to add, since the prior on an error's size does the rest.
# Without it, three runs that differed by 10% gave intervals that held in 88% of cases.
_LUCK = 0.7


def with_flaws(shooting: Shooting, fit: Fit, flaws: Flaws) -> tuple[Shooting, Fit]:
    problem = shooting.problem.with_flaws(flaws)
    theta = problem.parameters.carried(fit.theta, shooting.problem.parameters)
    return replace(shooting, problem=problem), replace(fit, theta=theta)


def _relearnt(shooting: Shooting, fit: Fit, by: float, flaws_known: bool) -> tuple[Shooting, Fit, bool]:
    """One change to the errors, and whether it calls for a refit.

    The plainest causes come first, since a stray point feeds the flaws, and a flaw would pass for correlation.
    """
    noise, predicted = shooting.noise, shooting.predicted(fit)
    if noise.robust and ((dropped := find_outliers(noise, predicted)) != noise.dropped).any():
        # Noise that grows with the signal shows most in its largest errors, and could not be learnt without them.
        shaped = noise if noise.share else estimate_shape(noise, predicted)
        explained = (
            shaped.share > noise.share and not (find_outliers(shaped, predicted) & ~noise.dropped).any()
        )
        return shooting.with_noise(shaped if explained else replace(noise, dropped=dropped)), fit, True
    if noise.flaws and not flaws_known:
        sizes = (model := FlawModel(shooting)).sizes(fit)
        if flaws_differ(shooting.problem.flaws, sizes.flaws):
            return *model.applied(sizes, sizes.flaws), True
    shaped = estimate_shape(noise, predicted)
    return shooting.with_noise(shaped), fit, differs(noise, shaped, predicted, by)


def settle(
    shooting: Shooting, fit: Fit, tolerance: float = 1e-9, by: float = 0.05, flaws_known: bool = False
) -> tuple[Shooting, Fit]:
    """Until no value's weight changes `by` that share. With `flaws_known`, they were just learnt at this fit."""
    # While the errors still move, a rough fit is enough to learn them from.
    rough = Options(iterations=40, tolerance=max(tolerance, 1e-4))
    for count in range(_ROUNDS):
        shooting, fit, moved = _relearnt(
            shooting, _refined(shooting, fit, rough), by, flaws_known and count == 0
        )
        if not moved:
            break
    fit = _refined(shooting, fit, Options(iterations=200, tolerance=tolerance))
    return shooting.at(fit), fit


def _refined(shooting: Shooting, fit: Fit, options: Options) -> Fit:
    fit = shooting.refine(fit, options)
    if fit.status == FAILED or not np.isfinite(fit.deviance):
        raise ComputationError("The fitted model could not be integrated accurately.")
    return fit


def with_doubts(shooting: Shooting, fit: Fit) -> tuple[Shooting, Fit]:
    """Refitted with the flaws that are merely possible too, so that intervals and bands allow for them."""
    if not shooting.noise.flaws or not (any(shooting.problem.flaws) or len(shooting.problem.data.runs) > 1):
        return shooting, fit
    sizes = FlawModel(shooting).sizes(fit)
    doubts, runs = Flaws(*map(max, sizes.doubts, shooting.problem.flaws)), len(shooting.problem.data.runs)
    if shooting.problem.flaws.speed:  # a few runs may agree by luck, and then every constant is off alike
        doubts = doubts._replace(speed=doubts.speed * float(stdtrit(runs - 1, 0.975) / 1.96) ** _LUCK)
    wary, start = with_flaws(shooting, fit, doubts)
    refit = wary.refine(start, Options(tolerance=1e-6))
    return (shooting, fit) if refit.status == FAILED else (wary, refit)
