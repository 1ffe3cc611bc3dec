"""Fill the kernels' disk cache."""

import numpy as np

from crninfer.data.read import read_data
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.network.libraries.candidates import Candidates, library
from crninfer.network.read import read_network
from crninfer.ode.simulate import simulate
from crninfer.parallel import Workers
from crninfer.problem.pose import Measurements
from crninfer.selection.inference import infer_by_search
from crninfer.selection.penalised.recipe import Recipe
from crninfer.selection.residuals import choose_residual


def compile_kernels() -> None:
    """Run each method once on a small problem."""
    network, initial = read_network(["A -> B; 1"]), {"A": 1.0, "B": 0.0}
    solution = simulate(network, initial, np.linspace(0, 4, 41))
    solution.values += np.random.default_rng(0).normal(0, 0.01, solution.values.shape)
    measured = Measurements.of(read_data(solution.to_frame()))
    candidates = Candidates.of(library(network.species))
    problem = measured.pose(network, initial)
    noise = Noise.of(problem.samples)
    fit_mechanism(problem, noise, 2, 0, Workers())
    problem = measured.pose(candidates.network, initial)
    infer_by_search(choose_residual(problem, noise), noise, candidates, None, 0, Workers())
    for kind, optimiser in (("shooting", "bfgs"), ("shooting", "gauss-newton"), ("weak", "gauss-newton")):
        recipe, residual = Recipe(optimiser=optimiser, starts=2), choose_residual(problem, noise, kind)
        recipe.run(recipe.objective(residual), 0, Workers())
