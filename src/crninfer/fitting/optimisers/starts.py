"""Starting points that need no guess from the user."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.residuals.residual import Fit
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.problem.problem import Problem


def generator(seed: int, *purpose: int) -> np.random.Generator:
    """Each start has its own stream, so that none depends on which worker ran what."""
    return np.random.default_rng([seed, *purpose])


def random_start(problem: Problem, rows: np.ndarray, rng: np.random.Generator) -> Fit:
    """Constants log-uniform around their natural sizes, and the nuisance near its guess."""
    level = rng.uniform(0.0, 1.5)
    faster = max(
        np.log10(problem.resolution) - 2.5, 0.0
    )  # decades, where early samples resolve fast steps too
    k = problem.natural_k[rows] * 10 ** (level + rng.uniform(-1.0, 1.0 + faster * rng.random(), len(rows)))
    unseen = np.array([np.isnan(x[0]) for _, x in problem.traces])[problem.initial.free]
    unsure = np.append(np.ones(problem.observation.n_scales, bool), unseen)
    return Fit(rows, k, problem.nuisance_guess * 10 ** (unsure * rng.uniform(-1.0, 0.5, len(unsure))))


def slowed_until_stable(optimise: Callable[[Fit], Fit], start: Fit) -> Fit:
    """Optimise from a start; while that blows up at once, try again with slower reactions."""
    for _ in range(6):
        if (fit := optimise(start)).status != FAILED:
            break
        start = replace(start, k=start.k / 4)
    return fit


def weak_start(weak: WeakForm, rows: np.ndarray) -> tuple[WeakForm, Fit]:
    """The weak form's estimate, refitted once with the noise that its rates pass on."""
    rough = weak.refine(Fit(rows, weak.problem.natural_k[rows], weak.problem.nuisance_guess), Options())
    weak = weak.guided(rough)
    return weak, weak.refine(rough, Options())


def informed_starts(problem: Problem, rows: np.ndarray) -> list[Fit]:
    """The user's constants, where any are given, and the weak form's, where every species is measured."""
    starts, natural = [], problem.natural_k[rows]
    if (weak := WeakForm.of(problem)) is not None:
        starts.append(weak_start(weak, rows)[1].k)
    given = problem.network.table.k[rows]
    if np.isfinite(given).any():
        starts.append(np.where(np.isfinite(given), given, starts[0] if starts else natural))
    return [Fit(rows, np.where(k > 0, k, 1e-3 * natural), problem.nuisance_guess) for k in starts]
