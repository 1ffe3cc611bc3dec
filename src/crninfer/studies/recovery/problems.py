"""Simulated problems with a known answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.files import PathLike
from crninfer.network.libraries.candidates import library
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction
from crninfer.network.read import read_network
from crninfer.ode.simulate import simulate
from crninfer.studies.cells import write_cell
from crninfer.studies.grids import Parameters, cell_name, cell_seed


@dataclass(frozen=True, eq=False)
class Simulation:
    truth: Network
    candidates: Network  # over the same species, in the same order
    initial: np.ndarray  # [run, species]
    times: np.ndarray


def case_study(cell: Parameters, rng: np.random.Generator) -> Simulation:
    """Three reactions among 30 candidates (Foo, Zanca, Flegg and Siekmann, arXiv 2505.15653)."""
    truth = read_network([f"X1 -> X2; {cell['k1']}", f"X1 + X2 -> X3; {cell['k18']}", "X3 -> X1 + X2; 1"])
    candidates = library(truth.species, between=["X1", "X2", "X3", "X1 + X2", "X2 + X3", "X1 + X3"])
    return Simulation(truth, candidates, np.array([[0.0, 0.0, 1.0]]), np.linspace(0, 10, 101))


def random_network(cell: Parameters, rng: np.random.Generator) -> Simulation:
    """Mass-balanced reactions, by default as many as species, among all of up to two molecules a side."""
    size = int(cell["species"])
    count = cell.get("reactions", size)
    candidates = library([f"X{i + 1}" for i in range(size)])

    def conserves(reaction: Reaction, mass: dict[str, int]) -> bool:
        balanced = sum(mass[name] * count for name, count in reaction.change.items()) == 0
        return balanced and dict(reaction.reactants).keys().isdisjoint(dict(reaction.products))

    drawn = Network((), ())
    while len(drawn) < count or len(drawn.species) < size:
        mass = dict(zip(candidates.species, rng.integers(1, 4, size).tolist()))
        allowed = [reaction for reaction in candidates.reactions if conserves(reaction, mass)]
        drawn = Network.of(allowed[row] for row in rng.permutation(len(allowed))[:count])
    truth = Network(candidates.species, drawn.reactions).with_k(
        np.exp(rng.uniform(np.log(0.1), np.log(2), count))
    )
    return Simulation(truth, candidates, rng.uniform(0.1, 1.5, (cell["runs"], size)), np.linspace(0, 8, 41))


PROBLEMS = {"case-study": case_study, "random": random_network}


def simulate_cells(cells: Iterable[Parameters], batch: PathLike) -> None:
    """Write each cell as a folder of `batch`, with Gaussian noise of the cell's sd."""
    for cell in cells:
        seed = cell_seed(cell)
        rng = np.random.default_rng(seed).spawn(1)[0]  # not a stream that the starts draw from
        made = PROBLEMS[cell["problem"]](cell, rng)
        species, labels = list(made.truth.species), [f"run{i + 1}" for i in range(len(made.initial))]
        data = pd.concat(
            simulate(made.truth, start, made.times).to_frame().assign(experiment=label)
            for label, start in zip(labels, made.initial)
        )
        data[species] += rng.normal(0, cell["noise"], (len(data), len(species)))
        initial = pd.DataFrame(made.initial, columns=species).assign(experiment=labels)
        folder = Path(batch) / cell_name(cell)
        parameters = {**cell, "species": len(species), "runs": len(labels)}
        write_cell(folder, data, initial, made.candidates, made.truth, cell["noise"], seed, parameters)
