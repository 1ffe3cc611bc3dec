"""Which residual can search a library, and the limits of each."""

import numpy as np

from crninfer.errors import InputError, require_choice
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.residuals.quadratic import Basis
from crninfer.fitting.residuals.residual import Residual
from crninfer.fitting.residuals.shooting import MAX_SHOOTING_SIZE, Shooting
from crninfer.fitting.residuals.weak import FEWEST_SAMPLES, WeakForm
from crninfer.network.libraries.candidates import NARROW
from crninfer.problem.problem import Problem
from crninfer.selection.search.survey import MOST_COVERED

# A direction is a candidate, or a pair of a reactant complex and a species where those are fewer.
MAX_DIRECTIONS = 4_000
MAX_WEAK_SIZE = 100_000_000  # samples × reactant complexes / 10, and the sum over species of (its complexes)²
_PREFER_WEAK = 30  # species


def choose_residual(problem: Problem, noise: Noise, kind: str = "auto", screens: bool = False) -> Residual:
    """Shooting where it is affordable, else the weak form. Refuses at once what neither can hold.

    A method that `screens` the library covers only part of it at a time. It needs the weak form for its seeds.
    """
    require_choice("residual", kind, ("auto", "shooting", "weak"))
    table = problem.table
    basis = Basis.of(table)
    directions = min(len(basis.term), len(table.term))
    screens = (
        screens and table.n_species <= _PREFER_WEAK and len(problem.observation.direct) == table.n_species
    )
    covered = min(directions, MOST_COVERED) if screens else directions
    can_shoot = covered <= MAX_DIRECTIONS and covered * problem.data.n_values <= MAX_SHOOTING_SIZE
    if kind == "shooting" or (kind == "auto" and can_shoot and table.n_species <= _PREFER_WEAK):
        weak = None
    else:
        frames = sum(len(run.times) for run in problem.data.runs)
        size = max(frames * len(table.kind) // 10, int((np.bincount(basis.species) ** 2).sum()))
        weak = WeakForm.alone(problem, noise) if size <= MAX_WEAK_SIZE else None
    if weak is not None:
        return weak
    if can_shoot and kind != "weak":
        return Shooting(
            problem, noise, rtol=1e-5, max_steps=3_000 + 20 * max(len(t) for t, _ in problem.traces)
        )
    needs = f"every species measured, and at least {FEWEST_SAMPLES} samples a run"
    if kind == "weak" and size <= MAX_WEAK_SIZE:
        raise InputError(f"{problem.data.source}: the weak form needs {needs}.")
    raise InputError(
        f"{len(table.term):,} candidates ({directions:,} directions) on {problem.data.n_values:,} values cannot be "
        f"searched. Shooting takes {MAX_DIRECTIONS:,} directions and {MAX_SHOOTING_SIZE:,} directions × values; "
        f"the weak form needs {needs}, and takes "
        f"{10 * MAX_WEAK_SIZE:,} samples × complexes. {NARROW}"
    )
