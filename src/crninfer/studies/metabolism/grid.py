"""The metabolic study's grid of activity rank × noise × seed, and its ranks beside the published ones."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError
from crninfer.fitting.homeostasis import with_homeostasis
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.stoichiometry import fit_stoichiometry
from crninfer.network.model import Network
from crninfer.parallel import team
from crninfer.problem.pose import Measurements
from crninfer.studies.metabolic import PRESETS, PUBLISHED_RANKS, Metabolism, generate
from crninfer.studies.metabolism.scores import constants_r2, graph_of, stoichiometry_scores

_SCORES = (
    "r2_constants",
    "r2_stoichiometry",
    "exact_products",
    "determined_products",
    "wrongly_determined",
    "cpu_seconds",
)


@dataclass(frozen=True)
class Cell:
    """One simulated data set. Its runs share `frames`."""

    preset: str
    noise: float
    seed: int
    runs: int
    metabolites: int
    frames: int

    def generate(self, **form: Any) -> Metabolism:
        """Whole cycles, with as many reactions a metabolite as the preset has."""
        preset = PRESETS[self.preset]
        cycles = round(preset.n_reactions / 3 * self.metabolites / preset.n_metabolites)
        size: dict[str, Any] = {"n_metabolites": self.metabolites, "n_reactions": 3 * cycles}
        return generate(
            self.preset, self.noise, self.runs, self.frames // self.runs, self.seed, **size, **form
        )


def cells_of(presets: Sequence[str], axes: Mapping[str, Any]) -> Iterator[Cell]:
    """Every combination in a section of the configuration."""
    for preset, noise, seed, runs in itertools.product(presets, axes["noise"], axes["seeds"], axes["runs"]):
        yield Cell(preset, float(noise), seed, runs, axes["metabolites"], axes["frames"])


def _fit(method: Callable[..., Outcome], measured: Measurements, network: Network, seed: int) -> Outcome:
    with team(1) as workers:
        problem = measured.pose(with_homeostasis(network, measured.species))
        return method(problem, Noise.of(problem.samples), None, seed, workers)


def _recover(made: Metabolism, seed: int) -> tuple[dict[str, Any], np.ndarray]:
    """The scores, and the constants with S given. A fit that fails leaves its scores empty, and says why."""
    measured, k = Measurements.of(made.data), np.full(len(made.k), np.nan)
    scores: dict[str, Any] = dict.fromkeys(_SCORES, np.nan) | {"failure": ""}
    try:
        began = time.process_time()
        estimates = _fit(fit_mechanism, measured, made.bare, seed).networks[0].estimates
        k = np.array([estimate.reaction.k for estimate in estimates[: len(k)]])
        scores |= {"r2_constants": constants_r2(made.k, k), "cpu_seconds": time.process_time() - began}
        outcome = _fit(fit_stoichiometry, measured, graph_of(made.reactions), seed)
        learnt = [estimate.reaction for estimate in outcome.networks[0].estimates]
        scores |= stoichiometry_scores(made.reactions, learnt, outcome.extras["stoichiometry"])
    except ComputationError as error:
        scores["failure"] = str(error)
    return scores, k


def recover_cells(cells: Iterable[Cell]) -> dict[str, pd.DataFrame]:
    """The tables `grid`, with a row a cell, and `constants`, with a row for each of its reactions."""
    grid, constants = [], []
    for cell in cells:
        made = cell.generate()
        scores, k = _recover(made, cell.seed)
        grid.append(asdict(cell) | {"reactions": len(k), "rank": made.rank} | scores)
        equations = [reaction.equation for reaction in made.reactions.reactions]
        constants.append(pd.DataFrame(asdict(cell) | {"reaction": equations, "true_k": made.k, "k": k}))
    return {"grid": pd.DataFrame(grid), "constants": pd.concat(constants, ignore_index=True)}


def _rank(preset: str, integrator: str, homeostasis: bool, seed: int) -> int | None:
    types = None if homeostasis else ()
    try:
        return generate(preset, seed=seed, published=True, integrator=integrator, types=types).rank
    except ComputationError:
        return None


def measure_ranks(presets: Sequence[str], seeds: Sequence[int]) -> pd.DataFrame:
    """The rank of each network under both integrators, with and without homeostasis; empty if it diverged.

    The networks have the published size and may hold duplicates, as the published ones do.
    """
    cases = itertools.product(presets, ("euler", "accurate"), (True, False), seeds)
    rows = [(*case, _rank(*case), PUBLISHED_RANKS[case[0]]) for case in cases]
    columns = ["preset", "integrator", "homeostasis", "seed", "rank", "published"]
    return pd.DataFrame(rows, columns=columns).astype({"rank": "Int64"})
