"""SciPy's BFGS in place of ours: the same loss, barrier and steps, with its own line search and update."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.optimize import minimize

from crninfer.fitting.optimisers.barrier import BARRIER_WEIGHTS
from crninfer.fitting.optimisers.levenberg import FAILED, STOPPED
from crninfer.fitting.optimisers.penalties import LARGEST, SMALLEST, penalise
from crninfer.fitting.optimisers.starts import slowed_until_stable
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.selection.penalised.objective import BFGS_STEPS, Objective


def scipy_bfgs(objective: Objective, start: Fit, rng: np.random.Generator) -> Fit:
    """Only the constants vary."""
    shooting, log = cast(Shooting, objective.residual), objective.log_scale
    unit, price = objective.unit[start.rows], objective.price[start.rows]
    lower, upper = np.log([SMALLEST, LARGEST]) if log else (SMALLEST, LARGEST)

    def fit_at(u: np.ndarray) -> Fit:
        return replace(start, k=unit * (np.exp(u) if log else u))

    def loss(u: np.ndarray, weight: float) -> tuple[float, np.ndarray]:
        if not np.all((lower < u) & (u < upper)):
            return np.inf, np.zeros(len(u))
        fit = fit_at(u)
        found, scaled = shooting.evaluate(fit), fit.k / unit
        penalty, slope = price * np.array([penalise(objective.penalty, k) for k in scaled]).T
        value = found.deviance / 2 + penalty.sum() - weight * np.log((u - lower) * (upper - u)).sum()
        gradient = (found.gradient[: len(u)] * unit + slope) * (scaled if log else 1.0)
        return value, gradient - weight * (1 / (u - lower) - 1 / (upper - u))

    def optimise(fit: Fit) -> Fit:
        if shooting.measure(fit).deviance == np.inf:
            return replace(fit, status=FAILED)
        u, steps = np.log(fit.k / unit) if log else fit.k / unit, 0
        for weight in BARRIER_WEIGHTS:
            with np.errstate(all="ignore"):  # its line search interpolates through infinite losses
                found = minimize(loss, u, (weight,), "BFGS", jac=True, options={"maxiter": BFGS_STEPS})
            u, steps = found.x if found.fun < np.inf else u, steps + found.nit
        return replace(shooting.measure(fit_at(u)), status=STOPPED, iterations=steps)

    return slowed_until_stable(shooting.problem, optimise, start)
