"""The networks that the speed benchmarks run on."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import crninfer
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction, side
from crninfer.studies.recovery.problems import case_study

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    network: Network
    x0: np.ndarray
    times: np.ndarray
    stiff: bool = False

    @property
    def factors(self) -> np.ndarray:
        """[reaction, 2] The species in each rate, where one past the last stands for the number 1."""
        index, one = self.network.index, len(self.x0)
        rows = (
            [index[name] for name, n in r.orders.items() for _ in range(int(n))]
            for r in self.network.reactions
        )
        return np.array([[*row, one, one][:2] for row in rows])


def library_case(rng: np.random.Generator) -> Case:
    made = case_study({"k1": 1, "k18": 1}, rng)
    return Case("Case study", made.candidates.with_k(rng.random(30)), made.initial[0], made.times)


def random_case(n: int, samples: int, stiff: bool, rng: np.random.Generator) -> Case:
    """2n reactions that keep the count of molecules, with constants over one decade, or six if stiff."""
    names, reactions = [f"X{i}" for i in range(n)], []
    for i in range(2 * n):
        size = 1 if i < n or n < 4 else 2
        picks = [i, (i + 1) % n] if i < n else rng.permutation(n)[: 2 * size]
        left, right = (side(names[j] for j in part) for part in (picks[:size], picks[size:]))
        reactions.append(Reaction(left, right, 10 ** rng.uniform(-1, 5 if stiff else 0)))
    name = f"{n} species{', stiff' * stiff}"
    return Case(
        name,
        Network(tuple(names), tuple(reactions)),
        rng.uniform(0.1, 1, n),
        np.linspace(0, 10, samples),
        stiff,
    )


def cases(seed: int) -> list[Case]:
    rng = np.random.default_rng(seed)
    sizes = [
        (3, 10, False),
        (3, 10_000, False),
        (10, 100, False),
        (10, 100, True),
        (30, 1000, False),
        (100, 100, False),
        (100, 10, True),
    ]
    made = [library_case(rng), *itertools.starmap(lambda *size: random_case(*size, rng), sizes)]
    if (folder := SHARED / "data" / "stiff").is_dir():
        network, state = (
            crninfer.read_network(folder / "pollu.txt"),
            pd.read_csv(folder / "pollu_state.csv", index_col=0),
        )
        made.append(
            Case(
                "POLLU",
                network,
                state["initial"][list(network.species)].to_numpy(),
                np.linspace(0, 60, 61),
                True,
            )
        )
    return made


def study_data(index: int, seed: int) -> tuple[Case, Network, pd.DataFrame]:
    """One of the 25 study cases: its truth, its library, and data with noise of sd 0.01."""
    rng, grid = np.random.default_rng([seed, index]), (0.1, 0.3, 1, 3, 10)
    made = case_study({"k1": grid[index % 5], "k18": grid[index // 5 % 5]}, rng)
    data = crninfer.simulate(made.truth, made.initial[0], made.times).to_frame()
    data.iloc[:, 1:] += rng.normal(0, 0.01, (len(data), 3))
    return Case("Study case", made.truth, made.initial[0], made.times), made.candidates, data
