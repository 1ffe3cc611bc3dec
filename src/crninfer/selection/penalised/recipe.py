"""The published recipe: penalised fits from many starts, then a cutoff on the best one."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from crninfer.errors import ComputationError, require_choice
from crninfer.fitting.conclusion import conclude
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.long_records import conclude_weak
from crninfer.fitting.optimisers.levenberg import FAILED, Options
from crninfer.fitting.optimisers.penalties import PENALTIES, make_penalty
from crninfer.fitting.outcome import Outcome, start_record
from crninfer.fitting.residuals.residual import Fit, Residual
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.fitting.residuals.weak import WeakForm
from crninfer.network.libraries.candidates import Candidates
from crninfer.parallel import Workers
from crninfer.results.record import Start
from crninfer.selection.penalised.cutoffs import CUTOFFS, DEFAULT_THRESHOLD
from crninfer.selection.penalised.objective import OPTIMISERS, Objective, penalised_fits

_UNIT = 10.0  # natural constants; starts on (0, 1) and the bound of 100 then cover the plausible range


@dataclass(frozen=True)
class Recipe:
    penalty: str = "log-l1"
    strength: float | None = None  # by default the published one
    optimiser: str = "gauss-newton"
    scale: str = "log"
    raw_units: bool = False
    starts: int = 15

    def __post_init__(self) -> None:
        require_choice("penalty", self.penalty, PENALTIES)
        require_choice("optimiser", self.optimiser, OPTIMISERS)
        require_choice("scale", self.scale, ("log", "linear"))
        make_penalty(self.penalty, self.strength, 2)

    def objective(self, residual: Residual, n_kept: int = 0) -> Objective:
        problem = residual.problem
        unit = np.ones(len(problem.network)) if self.raw_units else _UNIT * problem.natural_k
        penalty = make_penalty(self.penalty, self.strength, problem.data.n_values)
        return Objective(residual, penalty, unit, self.scale == "log", n_kept)

    def run(self, objective: Objective, seed: int, workers: Workers) -> tuple[list[Fit], tuple[Start, ...]]:
        """Every start's fit, and its record, which holds a constant for each candidate."""
        fits = penalised_fits(objective, OPTIMISERS[self.optimiser], self.starts, seed, workers)
        count = len(objective.unit)
        return fits, tuple(
            start_record(i, fit, fit.dense(count), objective.value(fit)) for i, fit in enumerate(fits)
        )


def infer_by_cutoff(
    residual: Residual,
    noise: Noise,
    candidates: Candidates,
    recipe: Recipe,
    cutoff: str,
    threshold: float | None,
    seed: int,
    workers: Workers,
) -> Outcome:
    """One network. The reactions above the cutoff are refitted without the penalty."""
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    objective, n_kept = recipe.objective(residual, candidates.n_kept), candidates.n_kept
    fits, starts = recipe.run(objective, seed, workers)
    best = min(fits, key=objective.value)
    if best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated.")
    k = best.dense(len(objective.unit))
    chosen = np.append(np.ones(n_kept, bool), CUTOFFS[cutoff]((k / objective.unit)[n_kept:], threshold))
    rows = np.flatnonzero(chosen & ~residual.problem.fixed)
    fit = residual.refine(Fit(rows, k[rows], best.theta), Options())
    if fit.status == FAILED:
        raise ComputationError("The network above the cutoff blows up; try another penalty, or the search.")
    fit = fit.select((fit.k > 0) | (fit.rows < n_kept))
    if isinstance(residual, WeakForm):
        weak = residual.guided(fit)
        outcome = conclude_weak(weak, noise, weak.refine(fit, Options()), workers, candidates.equivalents)
    else:
        outcome = conclude(cast(Shooting, residual), fit, workers, candidates.equivalents)
    note = "One penalised fit and a cutoff chose this network, so its probability of 1 weighs no rivals."
    model = replace(outcome.networks[0], probability=1.0)
    return replace(outcome, networks=(model,), starts=starts, notes=(*outcome.notes, note))
